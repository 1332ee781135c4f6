//! How a run ended, and what to do about it.

use super::probe::Gap;
use crate::error::{Doubt, Error, Outcome, Refusal};
use crate::kernel::Direction;
use crate::limits;
use crate::model::ModelView;
use crate::scalar::Scalar;
use crate::sweep::Operator;

/// An [`Outcome`] with its cause.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    Converged,
    /// Rounding passed the test, or keeps it from passing.
    Rounding,
    /// Exact numbers have outgrown this many bits.
    Outgrown(u64),
    Cycle,
    UnequalGains(Gap),
    Capped,
    /// The values of dual numbers have converged, but their derivatives would not.
    Unsettled,
    Overflow,
    Stopped,
    SetFailed(Refusal),
    /// The certified solver has run out of budget.
    Undecided(Doubt),
}

impl Ending {
    pub(crate) fn is_converged(self) -> bool {
        matches!(self, Self::Converged)
    }

    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::Converged => Outcome::Converged,
            Self::Rounding | Self::Outgrown(_) | Self::Undecided(_) => Outcome::PrecisionLimit,
            Self::Cycle => Outcome::Cycle,
            Self::UnequalGains(_) => Outcome::UnequalGains,
            Self::Capped | Self::Unsettled => Outcome::IterationLimit,
            Self::Overflow => Outcome::Overflow,
            Self::Stopped => Outcome::Stopped,
            Self::SetFailed(_) => Outcome::SetFailed,
        }
    }

    /// The cause, and the remedies that exist for it. States have the numbers of the model's file.
    pub(super) fn explain(self, first_state: usize, policy_iteration_helps: bool) -> String {
        let outcome = self.outcome();
        let faster = if policy_iteration_helps { ", or use policy iteration" } else { "" };
        match self {
            Self::Converged | Self::Stopped => outcome.to_string(),
            Self::Rounding => format!(
                "{outcome}; use a larger epsilon, or give the model's original numbers more bits"
            ),
            Self::Outgrown(bits) => format!(
                "the exact numbers outgrew {bits} bits; allow more bits with `max_bits`, or use a float{faster}"
            ),
            Self::Cycle => format!("{outcome}; use the aperiodicity transform{faster}"),
            Self::UnequalGains(Gap { at_least, at_most }) => format!(
                "{outcome}: it is at least {} from state {} but at most {} from state {}; \
                 a discount or a horizon gives each state its own value",
                brief(at_least.gain, at_least.gain - at_most.gain, f64::floor),
                at_least.state + first_state,
                brief(at_most.gain, at_least.gain - at_most.gain, f64::ceil),
                at_most.state + first_state,
            ),
            Self::SetFailed(refusal) => Error::from(refusal).to_string(),
            Self::Undecided(doubt) => Error::Undecided(doubt).counted_from(first_state).to_string(),
            Self::Capped => format!("{outcome}; raise it with `max_iterations`{faster}"),
            Self::Unsettled => {
                "the derivatives do not settle, because the policy's chain has several \
                 recurrent classes or mixes too slowly; use a discount or a horizon"
                    .into()
            }
            Self::Overflow => format!("{outcome}; scale the rewards down, or use a wider type"),
        }
    }
}

/// A bound, rounded outwards to a thousandth of the gap or finer.
fn brief(bound: f64, gap: f64, outwards: fn(f64) -> f64) -> String {
    const DIGITS_OF_GAP: f64 = 3.0;
    /// Beyond this many digits, plain decimals are no shorter than the number itself.
    const MOST_DIGITS: f64 = 12.0;
    let decimals = (DIGITS_OF_GAP - libm::log10(gap).floor()).max(0.0);
    let scale = libm::exp10(decimals);
    match decimals <= MOST_DIGITS && bound.abs() * scale < libm::exp10(MOST_DIGITS) {
        true => format!("{:.*}", decimals as usize, outwards(bound * scale) / scale + 0.0),
        false => format!("{bound:e}"),
    }
}

/// Whether policy iteration takes this problem, if it is one of the average reward.
pub(super) fn suits_policy_iteration<T: Scalar>(
    model: &ModelView<'_, T>,
    operator: &Operator<T>,
) -> bool {
    operator.set.is_specification()
        && operator.direction == Direction::Optimistic
        && !operator.set.any_goes_beyond(model)
        && model.state_count() <= linear_limit(model)
}

/// The most states in a linear solve.
pub(crate) fn linear_limit<T: Scalar>(model: &ModelView<'_, T>) -> usize {
    /// Wider numbers than this take too much time and memory for a large square matrix.
    const CHEAP_BITS: u32 = 256;
    if model.format().at_most(CHEAP_BITS) {
        limits::LINEAR_STATES
    } else {
        limits::COSTLY_LINEAR_STATES
    }
}
