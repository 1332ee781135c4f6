//! Measuring the error of a narrow scalar's values by solving again in `f64`.
//!
//! One backup bounds that error as if every rounding of every step had gone the same way, which
//! overstates it by up to the number of steps that count.

use super::solution::Solution;
use super::solver::Solver;
use crate::criteria::{Bound, Stop};
use crate::model::{Model, ModelView};
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sweep::Operator;

/// Under a discount it aims at this share of the first bound, in up to this many times the first
/// run's sweeps and this many more.
const AIM: f64 = 1.0 / 1024.0;
const SWEEPS_FACTOR: u64 = 4;
const EXTRA_SWEEPS: u64 = 256;

/// A run that has ended with values.
pub(super) struct First<'a, T: Scalar> {
    pub(super) model: &'a ModelView<'a, T>,
    pub(super) operator: &'a Operator<T>,
    pub(super) stop: Stop<'a, T>,
    /// The values at the end of a horizon, unless they are zero.
    pub(super) final_values: Option<&'a [T]>,
}

/// Whether `f64` can give one.
pub(super) fn is_open_to<T: Scalar>(model: &ModelView<'_, T>) -> bool {
    model.format().at_most(f64::MANTISSA_DIGITS - 1) && !model.zero().has_dual_type()
}

impl<T: Scalar> First<'_, T> {
    /// Lowers the bound on the error of a solution's values, if it can, and gives the new one.
    #[cold]
    pub(super) fn tighten(&self, solution: &mut Solution<T>) -> Option<Magnitude> {
        let (model, Bound::Values { error }) = (self.model, &solution.findings.bound) else {
            return None;
        };
        (is_open_to(model) && self.operator.set.can_be_rechecked()).then_some(())?;
        let first = Magnitude::of(error);
        let mut second = self.distance(&model.convert().ok()?, solution, first)?;
        // The lower bound must also be one on what the policy earns.
        if matches!(self.stop, Stop::WhenFlat(_)) && self.operator.mixture.is_none() {
            let taken = solution
                .policy
                .iter()
                .enumerate()
                .filter_map(|(state, &action)| model.pair(state, action));
            second = second.max(self.distance(
                &model.rebuild((), None, taken).ok()?,
                solution,
                first,
            )?);
        }
        (second < first).then_some(())?;
        solution.findings.bound = Bound::Values { error: second.to_scalar(model.precision())? };
        Some(second)
    }

    /// A bound on the distance from the solution's values to the optimal ones of a model.
    fn distance(
        &self,
        model: &Model<f64>,
        solution: &Solution<T>,
        first: Magnitude,
    ) -> Option<Magnitude> {
        let mut solver = Solver::repeating(
            &self.operator.with_set(self.operator.set.in_f64()),
            (first * AIM).to_rational()?,
        );
        let start = match self.stop {
            Stop::After(steps) => {
                solver.options.goal.horizon = Some(steps);
                self.final_values
            }
            Stop::WhenFlat(_) | Stop::WhenTold(_) => {
                solver.options.max_iterations =
                    Some(solution.iterations.saturating_mul(SWEEPS_FACTOR) + EXTRA_SWEEPS);
                Some(solution.bias.as_slice())
            }
        };
        let exactly =
            |value: &T| Some(value.to_f64()).filter(|near| value.constant(*near) == *value);
        let start = start.map_or(Some(vec![0.0; model.state_count()]), |start| {
            start.iter().map(exactly).collect()
        })?;
        let second = solver.start_from(model, &start).ok()?.conclude();
        let Bound::Values { error } = second.findings.bound else { return None };
        let apart = |(own, other): (&T, &f64)| Some(Magnitude::of(&(exactly(own)? - other)));
        let gaps = solution.values()?.iter().zip(second.values()?).map(apart);
        Some(
            gaps.collect::<Option<Vec<_>>>()?.into_iter().fold(Magnitude::ZERO, Magnitude::max)
                + Magnitude::new(error),
        )
    }
}
