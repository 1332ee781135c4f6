//! The searches for one problem, in `f64` and in its own scalar, and the solutions that are made of
//! their last policy.

use std::ops::ControlFlow;

use super::game::Game;
use super::search::{Budget, Found, search, search_on};
use super::{Observer, Progress, proof};
use crate::ending::Ending;
use crate::error::{Outcome, Result};
use crate::model::{Model, ModelView};
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar, slices};
use crate::solve::{Solution, Solver};
use crate::sweep::{Operator, Sweep};

/// The sweeps that a rounded bias gets, in which to find neighbours that pass the test.
const POLISHING_SWEEPS: u64 = 64;

pub(super) enum Proposal<T: Scalar> {
    InOwn(Found<T>),
    /// A narrow scalar is searched in `f64` alone.
    InDouble(Box<DoubleSearch>),
}

/// A problem in `f64`, and its search.
pub(super) struct DoubleSearch {
    model: Model<f64>,
    operator: Operator<f64>,
    found: Found<f64>,
}

impl DoubleSearch {
    /// `None` if the model overflows `f64`.
    fn new<T: Scalar>(
        game: Game<'_, T>,
        budget: &mut Budget,
        observer: Observer<'_>,
    ) -> Option<Self> {
        let (model, operator) =
            (game.model.convert::<f64>().ok()?, game.operator.with_set(game.operator.set.in_f64()));
        let found =
            search(Game { model: &model, operator: &operator }, budget, &mut watcher(observer));
        Some(Self { model, operator, found })
    }

    /// Whether a search in a model's own scalar could find nothing more.
    fn stands_for<T: Scalar>(&self, model: &ModelView<'_, T>) -> bool {
        let (format, rounding) = (model.format(), self.model.rounding());
        let has_underflowed =
            !format.fits_f64() && (rounding.lost_a_way() || !rounding.reward.relative.is_finite());
        format.is_within_double() && !has_underflowed && !model.zero().has_dual_type()
    }
}

impl<T: Scalar> Proposal<T> {
    pub(super) fn new(game: Game<'_, T>, budget: &mut Budget, observer: Observer<'_>) -> Self {
        let is_double =
            game.model.format() == f64::format(()) && !game.model.zero().has_dual_type();
        let last = match (!is_double).then(|| DoubleSearch::new(game, budget, observer)).flatten() {
            Some(double)
                if double.stands_for(game.model)
                    || matches!(double.found.ending, Ending::Stopped) =>
            {
                return Self::InDouble(Box::new(double));
            }
            double => double.and_then(|double| double.found.last),
        };
        Self::InOwn(match last {
            Some(last) => search_on(game, &last, budget, &mut watcher(observer)),
            None => search(game, budget, &mut watcher(observer)),
        })
    }

    pub(super) fn ending(&self) -> Ending {
        match self {
            Self::InOwn(found) => found.ending,
            Self::InDouble(double) => double.found.ending,
        }
    }

    pub(super) fn has_one_gain(&self) -> bool {
        match self {
            Self::InOwn(found) => found.has_one_gain(),
            Self::InDouble(double) => double.found.has_one_gain(),
        }
    }

    /// The solution with bounds for each state, if those can be proved.
    pub(super) fn proved(&self, game: Game<'_, T>, tolerance: Magnitude) -> Option<Solution<T>> {
        match self {
            Self::InOwn(found) => proof::solution(game, found.last.as_ref()?, tolerance),
            Self::InDouble(double) => {
                let DoubleSearch { model, operator, found } = &**double;
                let solution =
                    proof::solution(Game { model, operator }, found.last.as_ref()?, tolerance)?;
                Some(proof::judged(solution.convert_at(game.model.precision()).ok()?, tolerance))
            }
        }
    }

    /// The solution that ordinary backups make of the bias.
    pub(super) fn backed_up(
        &self,
        model: &ModelView<'_, T>,
        solver: &mut Solver<T>,
    ) -> Result<Solution<T>> {
        let (mut ending, is_exact) = (self.ending(), model.format() == Format::Exact);
        // Dual numbers that no elimination has given their derivatives get them from sweeps.
        solver.options.settle_derivatives = !ending.is_converged();
        let is_polished = !is_exact && !matches!(ending, Ending::Stopped);
        solver.options.max_iterations = Some(if is_polished { POLISHING_SWEEPS } else { 1 });
        let mut solution = match self.bias(model).map(|bias| solver.start_from(model, &bias)) {
            Some(Ok(run)) => run.conclude().clone(),
            overflowed => {
                ending = if overflowed.is_some() { Ending::Overflow } else { ending };
                solver.start(model)?.conclude().clone()
            }
        };
        match solution.outcome() {
            // Exact arithmetic promises the optimum, and not just epsilon.
            Outcome::Converged if !is_exact || ending.is_converged() => {}
            Outcome::Overflow if ending.is_converged() => {}
            Outcome::SetFailed => {}
            _ => solution.end(if ending.is_converged() { Ending::Rounding } else { ending }, false),
        }
        Ok(solution)
    }

    fn bias(&self, model: &ModelView<'_, T>) -> Option<Vec<T>> {
        Some(match self {
            Self::InOwn(found) => found.last.as_ref()?.values.bias.clone(),
            Self::InDouble(double) => {
                // It is centred first, so as to be rounded once.
                let bias = slices::centred(&double.found.last.as_ref()?.values.bias);
                bias.into_iter().map(|h| model.zero().constant(h)).collect()
            }
        })
    }
}

fn watcher<T: Scalar>(
    observer: Observer<'_>,
) -> impl FnMut(u64, Option<&Sweep<T>>) -> ControlFlow<()> {
    |policies, sweep| {
        let span = sweep.map(|sweep| sweep.extremes().span().to_f64());
        observer(Progress { policies, span })
    }
}
