//! A solution in another scalar.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::origin::{Origin, rounded_rows};
use super::solution::Solution;
use crate::criteria::{Bound, Findings, Gains};
use crate::error::{Fault, Result, check_format};
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sweep::{Interval, Side};

impl<T: Scalar> Solution<T> {
    /// The same solution in another scalar. Each number is rounded once, and the gain interval and
    /// the bounds on the values outwards, so that they still hold the truth. The outcome stays that
    /// of the run, although a narrow type may widen them beyond epsilon.
    ///
    /// ```
    /// let exact = evi::policy_iteration(&evi::standard::river_swim(6)?, &evi::Settings::new(1e-9))?;
    /// let single = exact.convert::<f32>()?;
    /// let (low, high) = single.gain().unwrap();
    /// assert!(f64::from(*low) < 7203.0 / 16805.0 && 7203.0 / 16805.0 < f64::from(*high));
    /// println!("{single}");
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the bias overflows the new type. Values or bounds that overflow become `None`.
    pub fn convert<U: Scalar<Precision = ()>>(&self) -> Result<Solution<U>> {
        self.convert_at(())
    }

    /// [`convert`](Self::convert) for a scalar whose precision is chosen at run time.
    ///
    /// # Errors
    /// As for `convert`, and if the precision is outside the [limits](crate::limits).
    pub fn convert_at<U: Scalar>(&self, precision: U::Precision) -> Result<Solution<U>> {
        check_format(U::format(precision))?;
        let origin = match &self.origin {
            Origin::Rows(rows) => {
                Origin::Rows(Arc::new(rounded_rows(CsrMatrix::clone(rows), precision)?))
            }
            _ => Origin::Converted(Arc::new(self.clone())),
        };
        self.with_numbers_in(precision, origin)
    }

    /// The same numbers as rationals. A set that has exact rows gives those.
    pub(crate) fn to_exact(&self) -> Solution<Rational> {
        let exact = match &self.origin {
            Origin::Operator(operator) if operator.set.properties.exact_rows => self
                .with_numbers_in(
                    (),
                    Origin::Operator(operator.with_set(operator.set.in_rationals())),
                ),
            _ => self.convert(),
        };
        exact.unwrap_or_else(|_| unreachable!("a bias is finite, and a rational holds any such"))
    }

    fn with_numbers_in<U: Scalar>(
        &self,
        precision: U::Precision,
        origin: Origin<U>,
    ) -> Result<Solution<U>> {
        let too_large = || Fault::too_large("the bias");
        let bias =
            Rounded::new(self.bias.as_slice(), precision).ok_or_else(too_large)?.numbers.into();
        let values =
            self.values().and_then(|values| Rounded::<U>::new(values.as_slice(), precision));
        let outwards = |end: &T, side: Side| side.round::<T, U>(end, precision);
        let bound = || {
            Some(match &self.findings.bound {
                Bound::Unknown => Bound::Unknown,
                Bound::Gain(gain) => Bound::Gain(Interval {
                    low: outwards(&gain.low, Side::Below)?,
                    high: outwards(&gain.high, Side::Above)?,
                }),
                Bound::Gains(gains) => {
                    let all = |ends: &[T], side| {
                        ends.iter().map(|end| outwards(end, side)).collect::<Option<_>>()
                    };
                    let (low, high) = (
                        all(&gains.bounds.low, Side::Below)?,
                        all(&gains.bounds.high, Side::Above)?,
                    );
                    let estimates = Rounded::new(&gains.estimates, precision)?.numbers;
                    Bound::Gains(Arc::new(Gains::new(estimates, Interval { low, high })))
                }
                Bound::Totals(totals) => Bound::Totals(Arc::new(totals.convert(precision)?)),
                Bound::Values { error } => {
                    let added = values.as_ref()?.error.to_scalar(precision)?;
                    Bound::Values {
                        error: Side::Above.widen(&outwards(error, Side::Above)?, &added)?,
                    }
                }
            })
        };
        let (bound, stages) = (bound().unwrap_or(Bound::Unknown), self.findings.stages.clone());
        let values = match &bound {
            Bound::Totals(totals) => totals.with_infinities(&totals.values),
            _ => values.map(|values| values.numbers),
        };
        Ok(Solution {
            outcome: self.outcome,
            refusal: self.refusal,
            explanation: self.explanation.clone(),
            iterations: self.iterations,
            policy: self.policy.clone(),
            bias,
            findings: Findings { values: values.map(Into::into), bound, stages },
            origin,
            first_state: self.first_state,
        })
    }
}

/// Numbers in another scalar, with the largest error of rounding them.
pub(super) struct Rounded<U> {
    pub(super) numbers: Vec<U>,
    error: Magnitude,
}

impl<U: Scalar> Rounded<U> {
    pub(super) fn new<T: Scalar>(numbers: &[T], precision: U::Precision) -> Option<Self> {
        let mut rounded =
            Self { numbers: Vec::with_capacity(numbers.len()), error: Magnitude::ZERO };
        for number in numbers {
            let (near, error) = number.round_to(precision)?;
            rounded.numbers.push(near);
            rounded.error = rounded.error.max(error);
        }
        Some(rounded)
    }
}
