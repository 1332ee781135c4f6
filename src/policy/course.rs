//! How a search has gone so far, and so whether it should go on.

use std::collections::HashSet;

use super::improve::Evaluated;
use crate::scalar::{Magnitude, Scalar};

/// Once the test has passed, this many more policies may bring the gain to full precision.
const EXTRA_POLICIES: u64 = 3;

/// Both players switch at once until the span has set no new low for this many policies.
const BOLD_POLICIES: u64 = 6;

/// Where no backup can pass the test, a proof is tried once the gains have stood still for this many
/// policies, and then for twice as many. The bias may take far longer to settle, and is not needed.
const STILL_POLICIES: u64 = 8;

pub(super) struct Course<T> {
    /// Whether sweeps look ahead, and whether both players switch at once.
    pub(super) is_bold: bool,
    seen: HashSet<u64>,
    /// The least span so far, and the policies since that was reached.
    least_span: Magnitude,
    since_least: u64,
    /// The best policy that has passed the test, and the policies since the first did.
    pub(super) passed: Option<Evaluated<T>>,
    since_passed: u64,
    /// The policies for which the gains have not changed.
    still: u64,
}

/// What is known of the latest policy.
pub(super) struct News {
    /// The span of its increments, if it has one gain.
    pub(super) span: Option<Magnitude>,
    pub(super) passes: bool,
    pub(super) has_same_gains: bool,
}

impl<T: Scalar> Course<T> {
    pub(super) fn new() -> Self {
        let (seen, least_span) = (HashSet::new(), Magnitude::INFINITE);
        Self {
            is_bold: true,
            seen,
            least_span,
            since_least: 0,
            passed: None,
            since_passed: 0,
            still: 0,
        }
    }

    /// Takes note of a policy, and says whether more are worth trying. In a `game`, the agent and
    /// nature want opposite things.
    pub(super) fn goes_on(&mut self, current: &Evaluated<T>, news: &News, is_game: bool) -> bool {
        self.still = if news.has_same_gains { self.still + 1 } else { 0 };
        self.since_passed += u64::from(self.passed.is_some());
        self.since_least += 1;
        if let Some(span) = news.span.filter(|span| *span < self.least_span) {
            (self.least_span, self.since_least) = (span, 0);
            if news.passes {
                self.passed = Some(current.clone());
            }
        }

        // Policies that differ only beyond the digits of an `f64` look alike, but lower the span.
        let has_come_round =
            !self.seen.insert(current.policy.fingerprint()) && self.since_least > 0;
        let is_wandering = is_game && self.since_least >= BOLD_POLICIES;
        let turns_cautious = self.is_bold && (has_come_round || is_wandering);
        if turns_cautious {
            self.is_bold = false;
            self.seen.clear();
        }
        self.since_passed < EXTRA_POLICIES && (turns_cautious || !has_come_round)
    }

    pub(super) fn is_proof_due(&self) -> bool {
        self.still >= STILL_POLICIES && self.still.is_power_of_two()
    }
}
