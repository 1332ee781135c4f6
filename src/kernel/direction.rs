//! Whose side nature is on.

use super::lanes::Lanes;
use crate::scalar::Scalar;

/// Sets only maximise. The least of q·v is minus the greatest of q·(-v), so pessimism negates what
/// it shows a set and what it gets back. This file is the one place where that is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub(crate) enum Direction {
    Optimistic,
    Pessimistic,
}

impl Direction {
    /// A value as the set is to see it, or the set's answer as the agent does.
    #[inline]
    pub(crate) fn orient<T: Scalar>(self, value: T) -> T {
        match self {
            Self::Optimistic => value,
            Self::Pessimistic => -value,
        }
    }

    /// Adds oriented values to some lanes.
    #[inline(always)]
    pub(crate) fn add<T, const W: usize>(
        self,
        l: impl Lanes<T, W>,
        to: &mut [T; W],
        values: &[T; W],
    ) {
        match self {
            Self::Optimistic => l.add(to, values),
            Self::Pessimistic => l.sub(to, values),
        }
    }
}
