//! What a run has found beside its policy and bias.

use std::sync::Arc;

use nalgebra::DVector;

use super::{Conclusion, Verdict};
use crate::episode::Totals;
use crate::scalar::{Arithmetic, Magnitude, Scalar, slices};
use crate::sweep::Interval;

/// What is guaranteed of the true answer.
#[derive(Clone, Debug)]
pub(crate) enum Bound<T> {
    /// Nothing: the run was cut short, or the bound overflows.
    Unknown,
    /// The optimal gain from every state lies in this interval.
    Gain(Interval<T>),
    /// The optimal gain from each state lies in an interval of its own.
    Gains(Arc<Gains<T>>),
    /// The values are within this distance of the optimal ones.
    Values { error: T },
    /// Each state's total lies in an interval of its own, if any is known.
    Totals(Arc<Totals<T>>),
}

impl<T: Scalar> Bound<T> {
    /// Whether this is an interval for the gain that says more than another bound does.
    pub(crate) fn is_closer_than(&self, other: &Self) -> bool {
        let width = |gain: &Interval<T>| gain.high.exact() - gain.low.exact();
        match (self, other) {
            (Self::Gain(own), Self::Gain(other)) => width(own) < width(other),
            (Self::Gain(_), Self::Unknown) => true,
            _ => false,
        }
    }
}

/// Gains that differ between states.
#[derive(Clone, Debug)]
pub(crate) struct Gains<T> {
    pub(crate) estimates: Vec<T>,
    pub(crate) bounds: Interval<Vec<T>>,
    /// The least lower bound and the greatest upper one.
    pub(crate) hull: Interval<T>,
}

impl<T: Scalar> Gains<T> {
    pub(crate) fn new(estimates: Vec<T>, bounds: Interval<Vec<T>>) -> Self {
        let (low, high) =
            (slices::least(&bounds.low).clone(), slices::greatest(&bounds.high).clone());
        Self { estimates, bounds, hull: Interval { low, high } }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Findings<T: Scalar> {
    /// All finite, but for infinite totals; `None` if they overflow.
    pub(crate) values: Option<DVector<T>>,
    pub(crate) bound: Bound<T>,
    /// Under a horizon, the policy of each sweep: the last stage first. Clones share it, since it
    /// may fill most of the memory.
    pub(crate) stages: Option<Arc<Vec<usize>>>,
}

impl<T: Scalar> Findings<T> {
    pub(crate) fn of_totals(totals: Totals<T>) -> Self {
        let values = totals.with_infinities(&totals.values).map(Into::into);
        Self { values, bound: Bound::Totals(Arc::new(totals)), stages: None }
    }

    /// The same for rewards of the other sign.
    pub(crate) fn negated(&self) -> Self {
        let bound = match &self.bound {
            Bound::Totals(totals) => return Self::of_totals(totals.negated()),
            Bound::Gain(gain) => Bound::Gain(gain.negated()),
            Bound::Gains(gains) => Bound::Gains(Arc::new(Gains::new(
                gains.estimates.iter().map(T::negated).collect(),
                gains.bounds.negated_each(),
            ))),
            Bound::Unknown | Bound::Values { .. } => self.bound.clone(),
        };
        let values = self
            .values
            .as_ref()
            .map(|values| values.iter().map(T::negated).collect::<Vec<T>>().into());
        Self { values, bound, stages: self.stages.clone() }
    }
}

/// The vectors of earlier findings, for new ones to be written into.
#[derive(Clone, Debug)]
pub(crate) struct Memory<T> {
    values: Vec<T>,
    pub(super) stages: Option<Arc<Vec<usize>>>,
}

impl<T> Default for Memory<T> {
    fn default() -> Self {
        Self { values: Vec::new(), stages: None }
    }
}

impl<T: Scalar> From<Findings<T>> for Memory<T> {
    fn from(findings: Findings<T>) -> Self {
        Self {
            values: findings.values.map_or_else(Vec::new, |values| values.data.into()),
            stages: findings.stages,
        }
    }
}

impl<T: Scalar> Memory<T> {
    /// A vector of values, if they are all finite.
    pub(super) fn into_values(mut self, values: impl Iterator<Item = T>) -> Option<DVector<T>> {
        self.values.clear();
        self.values.extend(values);
        self.values.iter().all(T::is_finite).then(|| self.values.into())
    }
}

impl<T: Scalar> Conclusion<T> {
    /// Optimal values with a bound on their error, which is to be below epsilon.
    pub(super) fn of_values(
        values: Option<DVector<T>>,
        error: Magnitude,
        epsilon: Magnitude,
    ) -> Self {
        let rounded = values.as_ref().and_then(|values| error.to_scalar(values[0].precision()));
        let verdict = match &values {
            None => Verdict::Overflowed,
            Some(_) if error.is_below(epsilon) => Verdict::Accurate,
            Some(_) => Verdict::Inaccurate { wanted: epsilon },
        };
        let bound = rounded.map_or(Bound::Unknown, |error| Bound::Values { error });
        Self {
            findings: Findings { values, bound, stages: None },
            verdict,
            wider_policy: None,
            play: None,
        }
    }
}
