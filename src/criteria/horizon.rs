//! The sum of rewards over a fixed number of steps, discounted or not.
//!
//! A run makes one sweep for each step. F does not expand distances, so the sweeps' errors add up,
//! and their sum bounds the error of the values.

use std::sync::Arc;

use super::offset::Offset;
use super::{Bound, Conclusion, Criterion, Goal, Memory, Stop};
use crate::error::{Fault, Result, check_limit};
use crate::limits;
use crate::model::ModelView;
use crate::scalar::{Magnitude, Rational, Scalar};
use crate::sweep::{Discount, Operator, Sweep};

/// Roundings of numbers the size of one step: the centring, the anchor, its lift, the greatest
/// reward, and the part that the offset carries over.
const STEP_ROUNDINGS: f64 = 5.0;

/// Roundings of the whole offset under a discount: both of its parts are scaled, and then added.
const DISCOUNT_ROUNDINGS: f64 = 3.0;

/// Without one, the compensated sum loses this many roundoffs of a roundoff.
const COMPENSATED_ROUNDINGS: f64 = 4.0;

/// Adding both parts of the offset to the bias.
const RESTORING_ROUNDINGS: f64 = 2.0;

#[derive(Clone, Debug)]
pub(crate) struct Horizon<T> {
    steps: u64,
    epsilon: Magnitude,
    offset: Offset<T>,
    /// A bound on the error of the values so far.
    error: Magnitude,
    /// The policies so far, which nothing else shares until the run ends.
    stages: Option<Arc<Vec<usize>>>,
}

impl<T: Scalar> Horizon<T> {
    pub(super) fn new(
        goal: &Goal,
        steps: u64,
        model: &ModelView<'_, T>,
        operator: &mut Operator<T>,
    ) -> Result<Self> {
        let range = Rational::default()..=Rational::from(1);
        let gamma = goal
            .discount
            .as_ref()
            .map(|given| given.get("from 0 to 1", |gamma| range.contains(gamma)))
            .transpose()?;
        operator.discount = gamma
            .filter(|gamma| *gamma < range.end())
            .map(|gamma| Discount::new(gamma, model.precision()));
        if steps == 0 {
            return Err(Fault::value("the horizon", 0, "at least 1").into());
        }
        let actions =
            usize::try_from(steps).unwrap_or(usize::MAX).saturating_mul(model.state_count());
        check_limit("actions in the policies of all stages", actions, limits::ENTRIES)?;
        let (epsilon, offset) = (Magnitude::of(goal.epsilon()?), Offset::new(model.zero()));
        Ok(Self { steps, epsilon, offset, error: Magnitude::ZERO, stages: None })
    }
}

impl<T: Scalar> Criterion<T> for Horizon<T> {
    #[inline]
    fn stop(&self) -> Stop<'_, T> {
        Stop::After(self.steps)
    }

    fn begin(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        _: bool,
        cap: u64,
        memory: &mut Memory<T>,
    ) -> Result<()> {
        self.offset = Offset::new(sweep.anchor());
        self.error = Magnitude::of(sweep.floor()) * model.format().roundoff();

        let unshared = memory.stages.take().filter(|stages| Arc::strong_count(stages) == 1);
        let stages = Arc::make_mut(self.stages.insert(unshared.unwrap_or_default()));
        let actions = self.steps.min(cap) * model.state_count() as u64;
        stages.clear();
        let bytes = actions * size_of::<usize>() as u64;
        Ok(stages
            .try_reserve_exact(actions as usize)
            .or(Err(Fault::Memory { what: "the policies of all stages", bytes }))?)
    }

    fn after_backup(&mut self, model: &ModelView<'_, T>, sweep: &Sweep<T>, count: u64) {
        if let Some(stages) = &mut self.stages {
            Arc::make_mut(stages).extend(sweep.policy(model));
        }
        let (format, backup) = (model.format(), sweep.error(model));
        let (u, discount) = (format.compounded(1.0), sweep.operator.discount.as_ref());
        let step =
            Magnitude::of(&model.summary().greatest_reward) + backup.sizes.best + backup.sizes.span;
        let (kept, share_of_offset) = match discount {
            Some(discount) => {
                (Magnitude::of(&discount.exact), u * DISCOUNT_ROUNDINGS + discount.error)
            }
            None => (Magnitude::new(1.0), u * u * COMPENSATED_ROUNDINGS),
        };
        // Only discounting the offset can underflow, and only in a type with a narrow range.
        let may_underflow = count > 1 && discount.is_some() && format.fits_f64();
        self.error = self.error * kept
            + backup.total()
            + u * STEP_ROUNDINGS * step
            + share_of_offset * Magnitude::of(&self.offset.sum)
            + if may_underflow { format.underflow() } else { Magnitude::ZERO };
    }

    #[inline]
    fn after_advance(&mut self, model: &ModelView<'_, T>, sweep: &mut Sweep<T>) {
        self.offset.step(sweep.operator.gamma(), sweep.anchor(), &model.summary().greatest_reward);
    }

    fn conclude(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        done: bool,
        memory: Memory<T>,
    ) -> Conclusion<T> {
        let mut conclusion = Conclusion::of_values(None, Magnitude::INFINITE, self.epsilon);
        if done || (sweep.is_sound() && sweep.next_fits(&mut model.zero().clone())) {
            sweep.advance();
            self.after_advance(model, sweep);
            let values = memory.into_values(sweep.bias().iter().map(|h| self.offset.restore(h)));
            let size = Magnitude::of(&self.offset.sum) + Magnitude::of(sweep.floor());
            conclusion = Conclusion::of_values(
                values,
                self.error + size * model.format().compounded(RESTORING_ROUNDINGS),
                self.epsilon,
            );
        }
        if !done {
            // These are the values of a shorter horizon.
            conclusion.findings.bound = Bound::Unknown;
        }
        conclusion.findings.stages = self.stages.take();
        conclusion
    }
}
