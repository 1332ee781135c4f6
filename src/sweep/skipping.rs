//! What one sweep tells the next about which actions cannot win.
//!
//! An action's value moves by no more than the greatest change in the bias, and no less than the
//! least. With a slack for rounding, that is the drift that the sweep adds to each old value.

use super::roundoff::Roundoff;
use crate::kernel::{Drift, Extremes};
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// Each of two sweeps errs by the kernel's share of its own span. This leaves half as much again.
const KERNEL_MARGIN: f64 = 1.5;

/// The roundings outside the kernels in two sweeps and the step between, for the span of the bias
/// and for the range of the rewards; and the underflows likewise.
const SPAN_ROUNDINGS: f64 = 24.0;
const REWARD_ROUNDINGS: f64 = 16.0;
const UNDERFLOWS: f64 = 4.0;

/// A slack of this share of the span would leave nothing to skip.
const USELESS_SLACK: f64 = 0.125;

/// What rounding can add to the change in an action's value between two sweeps.
#[derive(Clone, Debug)]
enum Slack<T> {
    None,
    /// At most `factor` times the sum of the two spans of the bias, plus `constant`.
    Linear {
        factor: T,
        constant: T,
    },
    /// Too much for any action to be skipped.
    Unbounded,
}

impl<T: Scalar> Slack<T> {
    fn new(model: &ModelView<'_, T>, roundoff: &Roundoff, range: &T, spread: &T) -> Option<Self> {
        let (format, u) = (model.format(), model.format().roundoff());
        let factor = (roundoff.kernel + roundoff.defect) * KERNEL_MARGIN + u * SPAN_ROUNDINGS;
        if factor.is_zero() {
            return Some(Self::None);
        }
        let all_rewards = range.plus(spread);
        // A value that has overflowed is no bound on a later one.
        if factor.to_f64() >= USELESS_SLACK
            || !roundoff.flushing.is_zero()
            || !all_rewards.plus(&all_rewards).is_finite()
        {
            return None;
        }
        // An unbounded format's underflow is far below the rest of the slack, and slow to convert.
        let constant = match all_rewards == *model.zero() && !format.fits_f64() {
            true => Magnitude::ZERO,
            false => {
                let of_spread = factor * Magnitude::of(spread);
                u * REWARD_ROUNDINGS * Magnitude::of(range)
                    + of_spread
                    + of_spread
                    + roundoff.underflow * UNDERFLOWS
            }
        };
        Some(Self::Linear {
            factor: factor.to_scalar(model.precision())?,
            constant: constant.to_scalar(model.precision())?,
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Skipping<T> {
    pub(super) drift: Drift<T>,
    slack: Slack<T>,
    /// The floor of the last bias, and then the slack itself.
    temporary: T,
}

impl<T: Scalar> Skipping<T> {
    /// For a model whose mean rewards have this range, and a pair's own this spread.
    pub(super) fn new(
        model: &ModelView<'_, T>,
        roundoff: &Roundoff,
        range: &T,
        spread: &T,
    ) -> Self {
        let zero = model.zero();
        Self {
            drift: Drift { known: false, rise: zero.clone(), fall: zero.clone() },
            slack: Slack::new(model, roundoff, range, spread).unwrap_or(Slack::Unbounded),
            temporary: zero.clone(),
        }
    }

    /// Starts from the increments of a sweep of a bias with this floor.
    #[inline]
    pub(super) fn begin(&mut self, increments: &Extremes<T>, floor: &T) {
        self.drift.rise.clone_from(&increments.high);
        self.drift.fall.clone_from(&increments.low);
        self.temporary.clone_from(floor);
    }

    /// Does to both ends of the drift what is done to the bias.
    #[inline]
    pub(super) fn follow(&mut self, change: impl Fn(&mut T)) {
        change(&mut self.drift.rise);
        change(&mut self.drift.fall);
    }

    /// Widens the drift by the slack, once the new bias has this floor.
    #[inline]
    pub(super) fn finish(&mut self, floor: &T) {
        let (drift, slack) = (&mut self.drift, &mut self.temporary);
        match &self.slack {
            Slack::Linear { factor, constant } => {
                // Floors are negative, so this is minus the slack.
                *slack += floor;
                *slack *= factor;
                *slack -= constant;
                drift.rise -= &*slack;
                drift.fall += &*slack;
            }
            Slack::None => {
                // Short bounds are far cheaper to add to long exact numbers.
                let (rise, fall) = (drift.rise.to_f64().next_up(), drift.fall.to_f64().next_down());
                for (change, near) in [(&mut drift.rise, rise), (&mut drift.fall, fall)] {
                    if near.is_normal() {
                        *change = change.constant(near);
                    }
                }
            }
            Slack::Unbounded => {}
        }
        drift.known = !matches!(self.slack, Slack::Unbounded)
            && drift.rise.is_finite()
            && drift.fall.is_finite();
    }
}
