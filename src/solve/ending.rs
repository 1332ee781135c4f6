//! How a run ended, and what to do about it.

use super::probe::Gap;
use crate::error::Outcome;
use crate::limits;
use crate::model::Model;
use crate::scalar::Scalar;
use crate::sets::Set;
use crate::sweep::Rule;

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
}

impl Ending {
    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::Converged => Outcome::Converged,
            Self::Rounding | Self::Outgrown(_) => Outcome::PrecisionLimit,
            Self::Cycle => Outcome::Cycle,
            Self::UnequalGains(_) => Outcome::UnequalGains,
            Self::Capped | Self::Unsettled => Outcome::IterationLimit,
            Self::Overflow => Outcome::Overflow,
            Self::Stopped => Outcome::Stopped,
        }
    }

    /// The cause, and the remedies that exist for it. States have the numbers of the model's file.
    pub(crate) fn explain(self, first_state: usize, policy_iteration_helps: bool) -> String {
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
    let decimals = (3.0 - libm::log10(gap).floor()).max(0.0);
    let scale = libm::exp10(decimals);
    match decimals <= 12.0 && bound.abs() * scale < 1e15 {
        true => format!("{:.*}", decimals as usize, outwards(bound * scale) / scale + 0.0),
        false => format!("{bound:e}"),
    }
}

/// Whether policy iteration takes this problem.
pub(super) fn suits_policy_iteration<T: Scalar>(model: &Model<T>, rule: &Rule<T>) -> bool {
    rule.set.built_in() == Some(Set::L1)
        && !rule.pessimistic
        && rule.discount.is_none()
        && !rule.set.any_goes_beyond(model)
        && model.state_count() <= linear_limit(model)
}

/// The most states in a linear solve.
pub(crate) fn linear_limit<T: Scalar>(model: &Model<T>) -> usize {
    if model.format().at_most(256) { limits::LINEAR_STATES } else { limits::COSTLY_LINEAR_STATES }
}
