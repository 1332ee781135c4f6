//! Methods that solve linear systems, for small and medium models.

mod chain;
mod diameter;
mod improve;
mod verified;

use nalgebra::DVector;

pub use diameter::diameter;
use improve::{Budget, Optimised, optimise};
use verified::Verified;

use crate::error::{Error, Outcome, Result, check_limit, check_shape, shown};
use crate::model::{AsView, Meaning, ModelView, Pair};
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{ConfidenceSet, Ranking};
use crate::solve::{Ending, Settings, Solution, SolveError, Solver, linear_limit};
use crate::sweep::Sweep;

fn check_size<T: Scalar>(model: &ModelView<'_, T>) -> Result<()> {
    Ok(check_limit("states in a linear solve", model.state_count(), linear_limit(model))?)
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
/// If the settings or the model ask for another set, pessimism, a discount, a horizon or rewards
/// that nature can move; the model is past the
/// [limit](crate::limits::LINEAR_STATES); the optimal gain differs between states; or the scalar cannot
/// resolve epsilon.
pub fn policy_iteration<T: Scalar, S: ConfidenceSet>(
    model: &impl AsView<T>,
    settings: &Settings<S>,
) -> Result<Solution<T>, SolveError<T>> {
    let model = model.as_view();
    settings.pose(model)?;
    let mut plain = settings.clone();
    (plain.options.goal.aperiodicity, plain.options.settle_derivatives) = (None, false);
    plain.require_specification("policy iteration", model)?;
    check_size(model)?;

    let mut budget = Budget::DEFAULT;
    budget.allowance.max_bits = settings.options.max_bits;
    if let Some(evaluations) = settings.options.max_iterations {
        (budget.evaluations, budget.allowance.work) = (evaluations, u64::MAX);
    }
    let Optimised { gain, bias, evaluations, ending, .. } = optimise(model, budget);
    let mut solver = Solver::new(&plain.max_iterations(1));
    let mut run = solver.start_from(model, &bias)?;
    if run.step() != Some(Outcome::Converged)
        && let Some(states) = separated(model, &run.iteration.sweep, &gain)
    {
        let gains = states.map(|state| shown(&gain[state].plus(&model.summary().greatest_reward)));
        return Err(Error::UnequalGains { states, gains }.into());
    }
    let mut solution = run.stop().clone();
    solution.iterations = evaluations;
    match (ending, solution.outcome()) {
        (Ending::Converged, Outcome::Converged) | (_, Outcome::UnequalGains) => {}
        (Ending::Converged, _) => solution.end(Ending::Rounding, false),
        _ => solution.end(ending, false),
    }
    solution.converged()
}

/// A state of high gain and one of low gain, if rounding is not what parts them: no action leaves
/// the states of least gain, and their increments, which bound their gain, stay below the greatest.
fn separated<T: Scalar>(
    model: &ModelView<'_, T>,
    sweep: &Sweep<T>,
    gain: &[T],
) -> Option<[usize; 2]> {
    let order = Ranking::new(gain, &[]);
    let (high, low) = (order.top(), order.ascending()[0]);
    let error = sweep.error(model).total() * 2.0;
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
    (trapped && gain[high] > gain[low] && !model.rounding().lost_a_way()).then_some([high, low])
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

/// Evaluates a policy that gives an action number for each state. The result is checked
/// against the optimality equations, and redone with more bits if need be, until the gains are
/// right to half the digits of the scalar.
///
/// ```
/// let always_left = evi::evaluate(&evi::standard::river_swim(6)?, &[0; 6], evi::Nature::Nominal)?;
/// assert_eq!(always_left.gain[5].to_string(), "1/200");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If a state lacks its action, the model is past the [limit](crate::limits::LINEAR_STATES), or was
/// rounded too coarsely for that, or the bias overflows. The optimistic evaluation covers only L1
/// balls and one reward for each pair, and the nominal one needs probabilities.
pub fn evaluate<T: Scalar>(
    model: &impl AsView<T>,
    policy: &[usize],
    nature: Nature,
) -> Result<Evaluation<T>> {
    let model = model.as_view();
    check_size(model)?;
    check_shape("actions, one for each state", model.state_count(), policy.len())?;
    let pair = |(state, &action)| {
        model.pair(state, action).ok_or_else(|| Error::unknown_action(state, action))
    };
    let pairs = policy.iter().enumerate().map(pair).collect::<Result<Vec<_>>>()?;
    let mut chain = model.rebuild::<T>(model.precision(), None, pairs.into_iter())?;
    if nature == Nature::Nominal {
        model.require_centres("a nominal evaluation")?;
        chain = chain.nominal().with_mean_rewards()?;
    } else {
        Settings::new(1.0).require_specification("an optimistic evaluation", &chain)?;
    }
    chain.view.meaning = Meaning::default();
    let Verified { gain, bias } = verified::optimal(&chain)?;
    Ok(Evaluation { gain: gain.into(), bias: bias.into() })
}
