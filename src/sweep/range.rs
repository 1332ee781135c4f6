//! Keeping a sweep within the range of its scalar, so that no infinity or NaN decides a comparison.

use crate::model::ModelView;
use crate::scalar::{Arithmetic, Scalar};

#[derive(Clone, Debug)]
pub(super) struct Range<T> {
    /// The greatest mean reward less the least, which may have overflowed.
    pub(super) of_rewards: T,
    /// D, the widest range of one pair's rewards.
    pub(super) spread: T,
    /// No sum in a kernel overflows while this times V + D is finite.
    headroom: T,
}

impl<T: Scalar> Range<T> {
    pub(super) fn new(model: &ModelView<'_, T>, spread: Option<&T>, headroom: f64) -> Self {
        Self {
            of_rewards: model.summary().greatest_reward.minus(&model.summary().least_reward),
            spread: spread.unwrap_or(model.zero()).clone(),
            headroom: model.zero().constant(headroom),
        }
    }

    /// Whether a bias from `bottom` to `top` can be backed up. `size` is a temporary.
    #[inline]
    pub(super) fn holds(&self, bottom: &T, top: &T, size: &mut T) -> bool {
        size.clone_from(top);
        *size -= bottom;
        *size += &self.spread;
        *size *= &self.headroom;
        size.is_finite()
    }

    /// Whether every action whose reward overflowed when it was shifted has truly lost, in a
    /// sweep whose least best value is `bottom`.
    #[inline]
    pub(super) fn overflows_lose(&self, bottom: &T, lift: &T) -> bool {
        self.of_rewards.is_finite() || (bottom.plus(lift) - &self.spread).is_finite()
    }

    /// Sets a number to one below every action's value, for a bias with this floor.
    pub(super) fn below_all(&self, lowest: &mut T, floor: &T, [one, two]: [&T; 2]) {
        lowest.clone_from(floor);
        *lowest -= &self.of_rewards;
        *lowest -= &self.spread;
        *lowest *= two;
        *lowest -= one;
    }
}
