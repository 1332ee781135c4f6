//! The long-run average reward: the specification's criterion.
//!
//! A run stops when the span of F(h) - h is below epsilon. Whatever h is, the optimal gain from
//! every state lies between the least and the greatest entry of that.

use super::goal::positive;
use super::offset::Offset;
use super::{Bound, Conclusion, Criterion, Findings, Goal, Memory, SpanTest, Stop, Verdict};
use crate::error::Result;
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sweep::{Enclosure, Operator, Sweep};

#[derive(Clone, Debug)]
pub(crate) struct Average<T> {
    test: SpanTest<T>,
    offset: Offset<T>,
}

impl<T: Scalar> Average<T> {
    pub(super) fn new(goal: &Goal, test: SpanTest<T>, operator: &mut Operator<T>) -> Result<Self> {
        let zero = test.threshold.zero_like();
        if let Some(given) = &goal.aperiodicity {
            let one = Rational::from(1);
            let weight = given.get("above 0 and at most 1", |weight| {
                Rational::default() < *weight && *weight <= one
            })?;
            if *weight < one {
                operator.weight =
                    Some(positive("the aperiodicity weight", weight, zero.precision())?);
            }
        }
        Ok(Self { test, offset: Offset::new(&zero) })
    }
}

impl<T: Scalar> Criterion<T> for Average<T> {
    #[inline]
    fn stop(&self) -> Stop<'_, T> {
        Stop::WhenFlat(&self.test)
    }

    fn needs_one_gain(&self) -> bool {
        true
    }

    fn begin(
        &mut self,
        _: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        warm: bool,
        _: u64,
        _: &mut Memory<T>,
    ) -> Result<()> {
        self.offset = Offset::new(sweep.anchor());
        // Under the transform, the bias is the weight times the iterate.
        if let Some(weight) = sweep.operator.weight.as_ref().filter(|_| warm) {
            let bias: Vec<T> = sweep.bias().iter().map(|value| value.times(weight)).collect();
            sweep.load(&bias);
        }
        Ok(())
    }

    #[inline]
    fn after_advance(&mut self, model: &ModelView<'_, T>, sweep: &mut Sweep<T>) {
        self.offset.step(None, sweep.anchor(), &model.summary().greatest_reward);
    }

    fn conclude(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        done: bool,
        memory: Memory<T>,
    ) -> Conclusion<T> {
        let enclosure = Enclosure::new(model, sweep, self.test.tolerance, done);
        let values =
            memory.into_values(sweep.bias().iter().map(|h| match &sweep.operator.weight {
                Some(weight) => self.offset.restore(&h.over(weight)),
                None => self.offset.restore(h),
            }));
        let bound = enclosure.interval().map_or(Bound::Unknown, Bound::Gain);
        let verdict = if enclosure.is_within(self.test.tolerance) {
            Verdict::Accurate
        } else {
            Verdict::Inaccurate { wanted: self.test.tolerance }
        };
        Conclusion {
            findings: Findings { values, bound, stages: None },
            verdict,
            wider_policy: enclosure.wider_policy,
            play: None,
        }
    }

    fn differentiate(&self, _: &Sweep<T>, increment: &T, findings: &mut Findings<T>) {
        if let Bound::Gain(gain) = &mut findings.bound {
            for end in [&mut gain.low, &mut gain.high] {
                *end = end.clone().with_derivatives_of(|| increment.clone());
            }
        }
    }
}
