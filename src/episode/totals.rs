//! The total from each state, with its bounds.

use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sweep::{Interval, Side};

/// The sign of a total, as the agent who maximises sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub(crate) enum Sign {
    Plus,
    Minus,
}

impl Sign {
    pub(crate) fn other(self) -> Self {
        if self == Self::Plus { Self::Minus } else { Self::Plus }
    }

    pub(crate) fn unit(self) -> f64 {
        if self == Self::Plus { 1.0 } else { -1.0 }
    }
}

/// The total from one state, as [`Solution::total`](crate::Solution::total) shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Total<'a, T> {
    /// A number.
    Finite {
        /// What was computed.
        value: &'a T,
        /// Numbers below and above the true total, unless none could be proved.
        bounds: Option<(&'a T, &'a T)>,
    },
    /// Rewards add up without end.
    PlusInfinity,
    /// Negative ones do.
    MinusInfinity,
}

#[derive(Clone, Debug)]
pub(crate) struct Totals<T> {
    /// These and their bounds are 0 where the total is infinite.
    pub(crate) values: Vec<T>,
    pub(crate) bounds: Option<Interval<Vec<T>>>,
    /// Those states in order, and the sign that they share.
    pub(crate) infinite: Vec<u32>,
    pub(crate) infinity: Sign,
}

impl<T: Scalar> Totals<T> {
    pub(crate) fn of_state(&self, state: usize) -> Option<Total<'_, T>> {
        let value = self.values.get(state)?;
        Some(match (self.infinite.binary_search(&(state as u32)), self.infinity) {
            (Ok(_), Sign::Plus) => Total::PlusInfinity,
            (Ok(_), Sign::Minus) => Total::MinusInfinity,
            _ => Total::Finite {
                value,
                bounds: self.bounds.as_ref().map(|ends| (&ends.low[state], &ends.high[state])),
            },
        })
    }

    /// In another scalar, with the bounds rounded outwards. `None` if a value overflows.
    pub(crate) fn convert<U: Scalar>(&self, precision: U::Precision) -> Option<Totals<U>> {
        let outwards = |ends: &[T], side: Side| {
            ends.iter().map(|end| side.round(end, precision)).collect::<Option<_>>()
        };
        let bounds = |Interval { low, high }: &Interval<Vec<T>>| {
            Some(Interval { low: outwards(low, Side::Below)?, high: outwards(high, Side::Above)? })
        };
        Some(Totals {
            values: self
                .values
                .iter()
                .map(|value| Some(value.round_to(precision)?.0))
                .collect::<Option<_>>()?,
            bounds: self.bounds.as_ref().and_then(bounds),
            infinite: self.infinite.clone(),
            infinity: self.infinity,
        })
    }

    /// Some of these vectors with their infinities, unless the scalar has none.
    pub(crate) fn with_infinities(&self, finite: &[T]) -> Option<Vec<T>> {
        let (infinity, mut all) =
            (finite[0].constant(self.infinity.unit() * f64::INFINITY), finite.to_vec());
        self.infinite.iter().for_each(|&state| all[state as usize].clone_from(&infinity));
        let is_held = !infinity.is_finite() && infinity.to_f64().is_infinite();
        (self.infinite.is_empty() || is_held).then_some(all)
    }

    /// The furthest that a number for one state may be from its total.
    #[inline]
    pub(crate) fn distance(&self, state: usize, value: &T) -> Magnitude {
        let Some(Interval { low, high }) = &self.bounds else { return Magnitude::INFINITE };
        let apart =
            Magnitude::of(&high[state].minus(value)).max(Magnitude::of(&value.minus(&low[state])));
        apart + apart * T::format(value.precision()).compounded(1.0) + value.sum_underflow()
    }

    /// The furthest that any value may be from its total.
    pub(crate) fn error(&self) -> Magnitude {
        self.values
            .iter()
            .enumerate()
            .map(|(state, value)| self.distance(state, value))
            .fold(Magnitude::ZERO, Magnitude::max)
    }

    /// Takes other values for some states, and widens the bounds to hold them.
    pub(crate) fn replace_values(&mut self, values: impl Iterator<Item = (usize, T)>) {
        for (state, value) in values {
            self.values[state] = value.with_derivatives_of(|| self.values[state].clone());
        }
        if let Some(Interval { low, high }) = &mut self.bounds {
            for ((low, high), value) in low.iter_mut().zip(high).zip(&self.values) {
                (*low, *high) = (low.lesser(value).clone(), high.greater(value).clone());
            }
        }
    }

    pub(crate) fn negated(&self) -> Self {
        Self {
            values: self.values.iter().map(T::negated).collect(),
            bounds: self.bounds.as_ref().map(Interval::negated_each),
            infinite: self.infinite.clone(),
            infinity: self.infinity.other(),
        }
    }
}
