//! Methods that solve linear systems, for small and medium models.

mod chain;
mod diameter;
mod improve;

use nalgebra::DVector;

pub use diameter::{diameter, is_communicating};
use improve::{EVALUATIONS, Optimised, gain_and_bias, optimise};

use crate::error::{Error, Outcome, Result, check_limit, check_shape, shown};
use crate::limits;
use crate::model::{Model, Pair};
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{AnySet, ConfidenceSet, Ranking};
use crate::solve::guard::Errors;
use crate::solve::solution::{converged, unknown_action};
use crate::solve::{Settings, Solution, SolveError, Solver};
use crate::sweep::Sweep;

fn check_size<T: Scalar>(model: &Model<T>) -> Result<()> {
    let limit = if model.format().at_most(256) {
        limits::LINEAR_STATES
    } else {
        limits::COSTLY_LINEAR_STATES
    };
    Ok(check_limit("states in a linear solve", model.state_count(), limit)?)
}

/// Policy iteration over actions and vertices of their L1 balls. Its time does not depend on how
/// slowly the model mixes, and it answers periodic chains. In exact arithmetic both ends of the
/// gain interval are the optimal gain.
///
/// The solution is one backup of the final bias, held to the same span test and rounding guard as
/// [`solve`](crate::solve). Its iterations count the policies that were evaluated, 10,000 at most
/// by default, and its values are its bias.
///
/// ```
/// let solution = evi::policy_iteration(&evi::standard::river_swim(6)?, &evi::Settings::new(1e-9))?;
/// assert_eq!(solution.gain().unwrap().0.to_string(), "7203/16805");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the settings ask for another set, pessimism, a discount or a horizon; the model is past the
/// [limit](limits::LINEAR_STATES); the optimal gain differs between states; or the scalar cannot
/// resolve epsilon.
pub fn policy_iteration<T: Scalar, S: ConfidenceSet>(
    model: &Model<T>,
    settings: &Settings<S>,
) -> Result<Solution<T>, SolveError<T>> {
    settings.options.terms(model, &AnySet::new(&settings.set))?;
    let mut plain = settings.clone();
    plain.options.aperiodicity = None;
    plain.require_specification("policy iteration")?;
    check_size(model)?;

    let Optimised { gain, bias, evaluations, outcome } =
        optimise(model, settings.options.max_iterations.unwrap_or(EVALUATIONS));
    let mut solver = Solver::new(&plain.max_iterations(1));
    let mut run = solver.start_from(model, &bias)?;
    if run.step() != Some(Outcome::Converged)
        && let Some(states) = separated(model, &run.iteration.sweep, &gain)
    {
        let gains = states.map(|state| shown(&gain[state].plus(&model.summary.greatest_reward)));
        return Err(Error::UnequalGains { states, gains }.into());
    }
    let mut solution = Solution { iterations: evaluations, ..run.stop().clone() };
    if outcome != Outcome::Converged {
        solution.outcome = outcome;
    } else if solution.outcome != Outcome::Converged {
        solution.outcome = Outcome::PrecisionLimit;
    }
    converged(solution)
}

/// A state of high gain and one of low gain, if rounding is not what parts them: no action leaves
/// the states of least gain, and their increments, which bound their gain, stay below the greatest.
fn separated<T: Scalar>(model: &Model<T>, sweep: &Sweep<T>, gain: &[T]) -> Option<[usize; 2]> {
    let order = Ranking::new(gain, &[]);
    let (high, low) = (order.top(), order.ascending()[0]);
    let error = Errors::of(model, sweep, Magnitude::ZERO).total() * 2.0;
    let mut poorest = (0..gain.len()).filter(|&state| gain[state] == gain[low]);
    let trapped = poorest.all(|state| {
        let lead = gain[high].minus(&sweep.best()[state].minus(&sweep.bias()[state]));
        let stays = |pair: Pair<'_, T>| {
            pair.radius == pair.zero && pair.transitions().all(|(next, _)| gain[next] == gain[low])
        };
        lead > *model.zero()
            && error.is_below(Magnitude::of(&lead))
            && model.pairs(state).all(stays)
    });
    let way_out_lost = model.rounding.support_lost || !model.rounding.radius.relative.is_finite();
    (trapped && gain[high] > gain[low] && !way_out_lost).then_some([high, low])
}

/// Which row of each confidence set a policy is [evaluated](evaluate) on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nature {
    /// The centre.
    Nominal,
    /// The rows of the L1 balls that serve the policy best.
    Optimistic,
}

/// What a fixed policy earns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation<T: Scalar> {
    /// The long-run average reward from each state.
    pub gain: DVector<T>,
    /// The bias, less its greatest entry.
    pub bias: DVector<T>,
}

/// Evaluates a policy that gives an action number for each state. In floats the result is as
/// computed, with no bound on its error.
///
/// ```
/// let always_left = evi::evaluate(&evi::standard::river_swim(6)?, &[0; 6], evi::Nature::Nominal)?;
/// assert_eq!(always_left.gain[5].to_string(), "1/200");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If a state lacks its action, the model is past the [limit](limits::LINEAR_STATES), or the bias
/// overflows.
pub fn evaluate<T: Scalar>(
    model: &Model<T>,
    policy: &[usize],
    nature: Nature,
) -> Result<Evaluation<T>> {
    check_size(model)?;
    check_shape("actions, one for each state", model.state_count(), policy.len())?;
    let pair =
        |(state, &action)| model.pair(state, action).ok_or_else(|| unknown_action(state, action));
    let pairs = policy.iter().enumerate().map(pair).collect::<Result<Vec<_>>>()?;
    let (gain, bias) = match nature {
        Nature::Nominal => {
            let rows: Vec<_> = pairs
                .iter()
                .map(|pair| pair.transitions().map(|(next, p)| (next, p.clone())).collect())
                .collect();
            let rewards: Vec<T> = pairs.iter().map(|pair| pair.reward.clone()).collect();
            gain_and_bias(&rows, &rewards, model.zero())
                .ok_or(Error::Unconverged { outcome: Outcome::Overflow, iterations: 1 })?
        }
        Nature::Optimistic => {
            optimal(&model.rebuild::<T>(model.precision(), None, pairs.into_iter())?)?
        }
    };
    Ok(Evaluation { gain: gain.into(), bias: bias.into() })
}

/// The optimal gain from each state, and the bias.
fn optimal<T: Scalar>(model: &Model<T>) -> Result<(Vec<T>, Vec<T>)> {
    match optimise(model, EVALUATIONS) {
        Optimised { gain, bias, outcome: Outcome::Converged, .. } => {
            Ok((gain.iter().map(|gain| gain.plus(&model.summary.greatest_reward)).collect(), bias))
        }
        Optimised { outcome, evaluations, .. } => {
            Err(Error::Unconverged { outcome, iterations: evaluations })
        }
    }
}
