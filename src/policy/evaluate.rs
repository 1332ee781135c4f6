//! What a given policy earns: the optimum of the model that has no other actions.

use std::fmt::Display;
use std::sync::Arc;

use nalgebra::DVector;

use super::driver::{Wanted, check_states, drive};
use super::unwatched;
use super::verified::Inquiry;
use crate::chain::Values;
use crate::error::{Error, Fault, Result, check_number, check_shape, shown};
use crate::kernel::Direction;
use crate::model::{AsView, Model, ModelView, Pair, REPAIRABLE};
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::ConfidenceSet;
use crate::solve::{Settings, Solution, SolveError, Solver};
use crate::sweep::{Mixture, Share};

/// The gain or the values of a policy that gives an action number for each state, under any
/// settings. Nature still picks its rows, so under pessimism this is the policy's worst case. The
/// bounds and the outcome mean what they do for a [solve](crate::solve).
///
/// ```
/// use evi::{Set, Settings, standard};
///
/// let model = standard::river_swim(6)?.convert::<f64>()?.with_radius(0.1)?;
/// let worst = Settings::new(1e-9).set(Set::L1Support).pessimistic().discount(0.5);
/// let (low, high) = evi::evaluate_policy(&model, &[0; 6], &worst)?.value_bounds().unwrap();
/// assert!(low[0] <= 0.01 && 0.01 <= high[0]);
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If a state lacks its action, and as for [`policy_iteration`](crate::policy_iteration), except
/// that there may be a horizon.
pub fn evaluate_policy<T: Scalar, S: ConfidenceSet>(
    model: &impl AsView<T>,
    policy: &[usize],
    settings: &Settings<S>,
) -> Result<Solution<T>, SolveError<T>> {
    let model = model.as_view();
    check_size(model, settings)?;
    solved(&following(model, policy)?, solver_for(model, settings)?)
}

/// [`evaluate_policy`] for a policy that draws its action. There is a probability for each pair, by
/// state and then by action number, as [`Model::from_slices`] takes rewards. Each state's must sum
/// to 1 within 1e-5 or their rounding, and are divided by their sum.
///
/// Nature sees the action that is drawn. The solution's policy is each state's likeliest action, and
/// its rows are those of the mixture.
///
/// ```
/// let model = evi::Model::from_slices(1, 2, &[1.0, 1.0], &[4.0, 8.0], &[0.0; 2])?;
/// let solution = evi::evaluate_randomized(&model, &[0.75, 0.25], &evi::Settings::new(1e-9))?;
/// let (low, high) = solution.gain().unwrap();
/// assert!(*low <= 5.0 && 5.0 <= *high);
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If there is not one probability for each pair, or a state's are no distribution; and as for
/// `evaluate_policy`.
pub fn evaluate_randomized<T: Scalar, S: ConfidenceSet>(
    model: &impl AsView<T>,
    probabilities: &[T],
    settings: &Settings<S>,
) -> Result<Solution<T>, SolveError<T>> {
    let model = model.as_view();
    check_size(model, settings)?;
    let mixture = Arc::new(mixture(model, probabilities)?);
    let taken = mixing(model, &mixture)?;
    let mut solver = solver_for(model, settings)?;
    solver.mixture = Some(mixture);
    solved(&taken, solver)
}

/// A state where only the policy stays put is no end, so the ends are those of the whole model.
fn solver_for<T: Scalar, S: ConfidenceSet>(
    model: &ModelView<'_, T>,
    settings: &Settings<S>,
) -> Result<Solver<T>> {
    let mut solver = Solver::new(settings);
    let quest = &mut solver.options.goal.quest;
    if quest.is_episodic() && quest.goals.is_none() {
        quest.goals = Some(quest.ends(model)?.states.into_iter().map(|end| end as usize).collect());
    }
    Ok(solver)
}

/// A horizon needs no linear solve, and has its own limit.
fn check_size<T: Scalar, S>(model: &ModelView<'_, T>, settings: &Settings<S>) -> Result<()> {
    match settings.options.goal.horizon {
        Some(_) => Ok(()),
        None => check_states(model.state_count(), model.format()),
    }
}

fn solved<T: Scalar>(
    model: &Model<T>,
    mut solver: Solver<T>,
) -> Result<Solution<T>, SolveError<T>> {
    match solver.options.goal.horizon {
        Some(_) => solver.solve(model).cloned(),
        None => drive(model, solver, Wanted::Convergence, &mut unwatched)?.converged(),
    }
}

/// The model with only a policy's actions.
pub(crate) fn following<T: Scalar>(model: &ModelView<'_, T>, policy: &[usize]) -> Result<Model<T>> {
    check_shape("actions, one for each state", model.state_count(), policy.len())?;
    let pair = |(state, &action)| {
        model.pair(state, action).ok_or_else(|| Error::unknown_action(state, action))
    };
    let pairs = policy.iter().enumerate().map(pair).collect::<Result<Vec<_>>>()?;
    model.rebuild(model.precision(), None, pairs.into_iter())
}

/// The model with only the actions that a mixture may draw.
pub(super) fn mixing<T: Scalar>(
    model: &ModelView<'_, T>,
    mixture: &Mixture<T>,
) -> Result<Model<T>> {
    let is_taken = |pair: &Pair<'_, T>| {
        mixture
            .of_state(pair.state)
            .binary_search_by_key(&pair.action, |share| share.action)
            .is_ok()
    };
    model.rebuild(model.precision(), None, model.all_pairs().filter(is_taken))
}

fn mixture<T: Scalar>(model: &ModelView<'_, T>, probabilities: &[T]) -> Result<Mixture<T>> {
    check_shape("probabilities, one for each pair", model.pair_count(), probabilities.len())?;
    let (zero, mut given, mut mixture) = (model.zero(), probabilities.iter(), Mixture::new());
    for state in 0..model.state_count() {
        let (actions, mut shares) = (model.actions_by_number(state), Vec::new());
        for (&action, probability) in actions.iter().zip(&mut given) {
            let what = "the policy's probability";
            check_number(what, probability, model.precision())
                .map_err(|fault| fault.at(state, action))?;
            if probability < zero {
                return Err(Fault::value(what, shown(probability), "at least 0").at(state, action));
            } else if probability > zero {
                shares.push(Share { action, probability: probability.clone() });
            } else if !probability.is_constant() {
                let reason = "it is 0; use a tiny positive one";
                return Err(Fault::Derivative { what, reason }.at(state, action));
            }
        }
        let sum = shares.iter().fold(zero.clone(), |sum, share| sum + &share.probability);
        let what = format_args!("the policy's probabilities in state {state}");
        check_total(what, &sum, model.format().compounded(2.0 * shares.len() as f64))?;
        mixture.push(&shares, &sum);
    }
    Ok(mixture)
}

/// Checks that some probabilities sum to 1, as nearly as a model's row must or as their rounding allows.
pub(super) fn check_total<T: Scalar>(
    what: impl Display,
    sum: &T,
    rounding: Magnitude,
) -> Result<()> {
    let allowed = rounding.max(Magnitude::new(REPAIRABLE)).min(Magnitude::new(0.5));
    match Magnitude::of(&sum.minus(&sum.one_like())) > allowed {
        true => Err(Fault::value(format_args!("the sum of {what}"), shown(sum), "1").into()),
        false => Ok(()),
    }
}

/// Which row of each confidence set a policy is [evaluated](evaluate) on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nature {
    /// The centre.
    Nominal,
    /// The rows of the model's own sets that serve the policy best.
    Optimistic,
    /// Those that serve it worst.
    Pessimistic,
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

/// The gains of a policy, with no epsilon to choose: they are right to half the digits of the
/// scalar, and the work is redone with more bits if need be.
///
/// ```
/// let always_left = evi::evaluate(&evi::standard::river_swim(6)?, &[0; 6], evi::Nature::Nominal)?;
/// assert_eq!(always_left.gain[5].to_string(), "1/200");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If a state lacks its action, the model is past the [limit](crate::limits::LINEAR_STATES), or was
/// rounded too coarsely for that, or the bias overflows. The nominal evaluation needs probabilities.
pub fn evaluate<T: Scalar>(
    model: &impl AsView<T>,
    policy: &[usize],
    nature: Nature,
) -> Result<Evaluation<T>> {
    let model = model.as_view();
    check_states(model.state_count(), model.format())?;
    let mut model = following(model, policy)?;
    let direction =
        if nature == Nature::Pessimistic { Direction::Pessimistic } else { Direction::Optimistic };
    if nature == Nature::Nominal {
        model.require_centres("a nominal evaluation")?;
        model = model.nominal()?;
    }
    let Values { gains, bias } =
        Inquiry { model: &model, direction, wanted: Wanted::Gains }.answer()?;
    Ok(Evaluation { gain: gains.into(), bias: bias.into() })
}
