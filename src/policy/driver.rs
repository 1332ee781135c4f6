//! From a model and settings to a solution: sweeps if they will do, or else a search whose bias an
//! ordinary backup certifies.

use std::ops::ControlFlow;

use super::game::Game;
use super::improve::Evaluated;
use super::proof;
use super::search::{Budget, Found, Search, Watcher};
use super::start::{head_for_best, shared_graph};
use super::{Progress, sweeping};
use crate::chain::{Allowance, Values};
use crate::criteria::Stop;
use crate::error::{Error, Outcome, Result, check_limit};
use crate::limits;
use crate::model::layout::Choice;
use crate::model::{Model, ModelView};
use crate::scalar::{Arithmetic, Format, Scalar};
use crate::solve::{Ending, Solution, Solver};
use crate::sweep::{Operator, Sweep};

/// The sweeps that a rounded bias gets, in which to find neighbours that pass the test.
const POLISHING_SWEEPS: u64 = 64;

/// What a caller will take for an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    /// A solution that has converged, by whatever means.
    Convergence,
    /// The search's best bounds on the gains. The caller has more bits to turn to.
    Gains,
    /// The same from an ordinary backup alone, which says that the bias is right too.
    Bias,
}

pub(super) type Observer<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

/// The last solution, whatever its outcome. The solver holds the settings.
pub(super) fn drive<T: Scalar>(
    model: &ModelView<'_, T>,
    mut solver: Solver<T>,
    wanted: Wanted,
    observer: Observer<'_>,
) -> Result<Solution<T>> {
    let is_exact = model.format() == Format::Exact;
    let most = if is_exact { limits::COSTLY_LINEAR_STATES } else { limits::LINEAR_STATES };
    check_limit("states in policy iteration", model.state_count(), most)?;
    let given = solver.options.clone();
    if given.goal.aperiodicity.is_some() || given.max_iterations == Some(0) {
        solver.start(model)?;
    }
    (solver.options.goal.aperiodicity, solver.options.settle_derivatives) = (None, false);
    solver.options.max_iterations = Some(if is_exact { 1 } else { POLISHING_SWEEPS });

    let mut run = solver.start(model)?;
    let Stop::WhenFlat(test) = run.iteration.criterion.stop() else {
        return Err(Error::Unsupported {
            method: "policy iteration",
            what: "a horizon; `solve` does",
        });
    };
    let (tolerance, sweep) = (test.tolerance, &mut run.iteration.sweep);
    if sweeping::settles(model, sweep, tolerance) && run.step() == Some(Outcome::Converged) {
        return Ok(counted(run.stop().clone(), 1));
    }

    let operator = run.iteration.sweep.operator.clone();
    let work = if given.max_iterations.is_some() { u64::MAX } else { limits::WORK };
    let mut budget = Budget::new(Allowance { max_bits: given.max_bits, work }, tolerance);
    budget.most_policies = given.max_iterations.unwrap_or(budget.most_policies);

    budget.takes_proof = wanted != Wanted::Bias && !is_exact;
    let proposal = Proposal::new(Game { model, operator: &operator }, &mut budget, observer);

    let mut solution = proposal.certified(model, &operator, &mut solver, &budget, wanted)?;
    let has_tried_all =
        matches!(proposal.ending(), Ending::Converged | Ending::Overflow | Ending::Unfactored);
    if solution.outcome() != Outcome::Converged
        && wanted == Wanted::Convergence
        && has_tried_all
        && !is_exact
    {
        (solver.options, solver.options.max_iterations) = (given, Some(u64::MAX));
        let iterated = sweeping::last_resort(model, solver.start(model)?, tolerance);
        if iterated.outcome() == Outcome::Converged {
            solution = iterated.clone();
        } else {
            solution.findings.bound.tighten(&iterated.findings.bound);
        }
    }
    solution.check_set()?;
    Ok(counted(solution, budget.policies.max(1)))
}

/// Gives a solution its count of policies. Under the average reward, its values are its bias.
fn counted<T: Scalar>(mut solution: Solution<T>, policies: u64) -> Solution<T> {
    solution.iterations = policies;
    if solution.discount().is_none() {
        solution.findings.values = Some(solution.bias.clone());
    }
    solution
}

/// What the searches have found.
enum Proposal<T: Scalar> {
    InOwn(Found<T>),
    /// A narrow scalar is searched in `f64` alone.
    InDouble(Box<Double>),
}

/// A problem in `f64`, and its search.
struct Double {
    model: Model<f64>,
    operator: Operator<f64>,
    found: Found<f64>,
}

impl<T: Scalar> Proposal<T> {
    fn new(game: Game<'_, T>, budget: &mut Budget, observer: Observer<'_>) -> Self {
        let (model, is_dual) = (game.model, game.model.zero().has_dual_type());
        let converted = (model.format() != f64::format(()) || is_dual)
            .then(|| model.convert::<f64>().ok())
            .flatten();
        let double = converted.map(|model| {
            let operator = game.operator.with_set(game.operator.set.in_f64());
            let found =
                search(Game { model: &model, operator: &operator }, budget, &mut watcher(observer));
            Double { model, operator, found }
        });
        let has_underflowed = |double: &Double| {
            double.model.rounding().lost_a_way()
                || !double.model.rounding().reward.relative.is_finite()
        };
        let is_in_range =
            model.format().fits_f64() || !double.as_ref().is_some_and(has_underflowed);
        let is_narrow = model.format().is_within_double() && is_in_range && !is_dual;
        let last = match double {
            Some(double) if is_narrow || matches!(double.found.ending, Ending::Stopped) => {
                return Self::InDouble(Box::new(double));
            }
            Some(Double { found, .. }) => found.last,
            None => None,
        };
        let Some(Evaluated { policy, values }) = last else {
            return Self::InOwn(search(game, budget, &mut watcher(observer)));
        };
        // The last policy is only evaluated again.
        budget.policies -= 1;
        let choice =
            |(state, choice): (usize, &Choice)| model.choice(state, choice.action as usize);
        let choices: Vec<_> = policy.choices.iter().enumerate().filter_map(choice).collect();
        let search = Search::new(game, Sweep::new(model, game.operator.clone()), budget);
        let values = Values {
            gains: from_doubles(model, &values.gains),
            bias: from_doubles(model, &values.bias),
        };
        Self::InOwn(search.run_from(&choices, &values, &mut watcher(observer)))
    }

    fn ending(&self) -> Ending {
        match self {
            Self::InOwn(found) => found.ending,
            Self::InDouble(double) => double.found.ending,
        }
    }

    /// The solution that an ordinary backup makes of it or, if that has not converged, a better one
    /// from bounds for each state.
    fn certified(
        &self,
        model: &ModelView<'_, T>,
        operator: &Operator<T>,
        solver: &mut Solver<T>,
        budget: &Budget,
        wanted: Wanted,
    ) -> Result<Solution<T>> {
        let has_one_gain = match self {
            Self::InOwn(found) => found.last.as_ref().is_none_or(|last| last.values.has_one_gain()),
            Self::InDouble(double) => {
                double.found.last.as_ref().is_none_or(|last| last.values.has_one_gain())
            }
        };
        let backed_up = has_one_gain.then(|| self.backed_up(model, solver)).transpose()?;
        let is_settled =
            backed_up.as_ref().is_some_and(|solution| solution.outcome() == Outcome::Converged);
        let may_prove = !is_settled
            && wanted != Wanted::Bias
            && operator.discount.is_none()
            && self.ending().is_converged();
        let by_state = may_prove.then(|| match self {
            Self::InOwn(found) => {
                proof::solution(Game { model, operator }, found.last.as_ref()?, budget.tolerance)
            }
            Self::InDouble(double) => {
                let game = Game { model: &double.model, operator: &double.operator };
                proof::solution(game, double.found.last.as_ref()?, budget.tolerance)?
                    .convert_at(model.precision())
                    .ok()
            }
        });
        match (by_state.flatten(), backed_up) {
            (Some(by_state), Some(_)) if by_state.outcome() == Outcome::Converged => Ok(by_state),
            (_, Some(solution)) | (Some(solution), None) => Ok(solution),
            (None, None) => {
                let mut solution = self.backed_up(model, solver)?;
                if may_prove && solution.outcome() == Outcome::PrecisionLimit {
                    solution.end(Ending::Unproved, false);
                }
                Ok(solution)
            }
        }
    }

    fn backed_up(&self, model: &ModelView<'_, T>, solver: &mut Solver<T>) -> Result<Solution<T>> {
        let rounded;
        let bias = match self {
            Self::InOwn(found) => found.last.as_ref().map(|last| &last.values.bias),
            Self::InDouble(double) => {
                rounded = double.found.last.as_ref().map(
                    |Evaluated { values: Values { bias, .. }, .. }| {
                        let top = bias.iter().copied().fold(bias[0], f64::max);
                        from_doubles(model, &bias.iter().map(|h| h - top).collect::<Vec<_>>())
                    },
                );
                rounded.as_ref()
            }
        };
        // Dual numbers that no elimination has given their derivatives get them from sweeps.
        let mut ending = self.ending();
        solver.options.settle_derivatives = !ending.is_converged();
        if matches!(ending, Ending::Stopped) {
            solver.options.max_iterations = Some(1);
        }
        let mut solution = match bias.map(|bias| solver.start_from(model, bias)) {
            Some(Ok(run)) => run.conclude().clone(),
            overflowed => {
                ending = if overflowed.is_some() { Ending::Overflow } else { ending };
                solver.start(model)?.conclude().clone()
            }
        };
        let promises_optimum = model.format() == Format::Exact && !ending.is_converged();
        match solution.outcome() {
            Outcome::Converged if !promises_optimum => {}
            Outcome::SetFailed => {}
            Outcome::Overflow if ending.is_converged() => {}
            _ => solution.end(if ending.is_converged() { Ending::Rounding } else { ending }, false),
        }
        Ok(solution)
    }
}

/// A search from the start.
pub(super) fn search<T: Scalar>(
    game: Game<'_, T>,
    budget: &mut Budget,
    watcher: Watcher<'_, T>,
) -> Found<T> {
    let (shared, mut sweep) =
        (shared_graph(game.model), Sweep::new(game.model, game.operator.clone()));
    let best = head_for_best(game, shared.as_ref(), &mut sweep);
    budget.chains.expect(shared, best);
    Search::new(game, sweep, budget).run(watcher)
}

fn watcher<T: Scalar>(
    observer: Observer<'_>,
) -> impl FnMut(u64, Option<&Sweep<T>>) -> ControlFlow<()> {
    |policies, sweep| {
        let span = sweep.map(|sweep| sweep.extremes().high.minus(&sweep.extremes().low).to_f64());
        observer(Progress { policies, span })
    }
}

fn from_doubles<T: Scalar>(model: &ModelView<'_, T>, numbers: &[f64]) -> Vec<T> {
    numbers.iter().map(|&number| T::from_f64(number, model.precision())).collect()
}
