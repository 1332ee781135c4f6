//! The discounted sum of rewards.
//!
//! A run stops when the span of F(h) - h is below epsilon times 1 - γ. The optimal values then lie
//! within h plus that vector's range divided by 1 - γ, and the middle of this is returned.

use super::goal::positive;
use super::{Conclusion, Criterion, Findings, Given, Memory, SpanTest, Stop};
use crate::error::Result;
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sweep::{Discount, Enclosure, Operator, Sweep};

#[derive(Clone, Debug)]
pub(crate) struct Discounted<T> {
    test: SpanTest<T>,
    epsilon: Magnitude,
    /// 1 / (1 - γ): the sum of all the discount's powers.
    total_weight: Rational,
}

impl<T: Scalar> Discounted<T> {
    pub(super) fn new(
        given: &Given,
        epsilon: &Rational,
        model: &ModelView<'_, T>,
        operator: &mut Operator<T>,
    ) -> Result<Self> {
        let (one, precision) = (Rational::from(1), model.precision());
        let gamma = given
            .get("at least 0 and below 1; for no discount, ask for the `total`", |gamma| {
                Rational::default() <= *gamma && *gamma < one
            })?;
        operator.discount = Some(Discount::new(gamma, precision));
        let tolerance = (&one - gamma) * epsilon;
        // A tolerance that underflows asks for a span of zero.
        let least = |_| {
            T::from_rational(
                &model.format().underflow().to_rational().unwrap_or_default(),
                precision,
            )
        };
        let threshold = positive("the tolerance", &tolerance, precision).unwrap_or_else(least);
        Ok(Self {
            test: SpanTest { threshold, tolerance: Magnitude::of(&tolerance) },
            epsilon: Magnitude::of(epsilon),
            total_weight: &one / (&one - gamma),
        })
    }
}

impl<T: Scalar> Criterion<T> for Discounted<T> {
    #[inline]
    fn stop(&self) -> Stop<'_, T> {
        Stop::WhenFlat(&self.test)
    }

    fn conclude(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        done: bool,
        memory: Memory<T>,
    ) -> Conclusion<T> {
        let enclosure = Enclosure::new(model, sweep, self.test.tolerance, done);
        let level = enclosure.middle().and_then(|(middle, radius)| {
            let (level, error) = (middle * &self.total_weight).round_to::<T>(model.precision())?;
            Some((level, radius * Magnitude::of(&self.total_weight) + error))
        });
        let Some((level, error)) = level else {
            return Conclusion::of_values(None, Magnitude::INFINITE, self.epsilon);
        };
        let values = memory.into_values(sweep.bias().iter().map(|h| h.plus(&level)));
        // Adding an entry to the level errs by a roundoff of the sum, and by no more than the entry.
        let span = Magnitude::of(sweep.floor());
        let adding = span.min(
            (Magnitude::of(&level) + span) * model.format().roundoff() + level.sum_underflow(),
        );
        let conclusion = Conclusion::of_values(values, error + adding, self.epsilon);
        Conclusion { wider_policy: enclosure.wider_policy, ..conclusion }
    }

    fn differentiate(&self, sweep: &Sweep<T>, increment: &T, findings: &mut Findings<T>) {
        let level = T::from_rational(&self.total_weight, increment.precision()) * increment;
        for (value, bias) in findings.values.iter_mut().flatten().zip(sweep.bias()) {
            *value = value.clone().with_derivatives_of(|| level.plus(bias));
        }
    }
}
