//! How a run can end.

use std::fmt;

/// How a run ended. Only [`Converged`](Self::Converged) is success.
///
/// ```
/// assert_eq!(evi::Outcome::PrecisionLimit.name(), "precision_limit");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub enum Outcome {
    /// The span test passed, and rounding is not the reason.
    Converged,
    /// The type cannot resolve epsilon on this model: rounding passed the test, or keeps it from
    /// passing. In exact arithmetic, the numbers outgrew [`max_bits`](crate::Settings::max_bits).
    PrecisionLimit,
    /// The iterates repeat with a span that rounding does not explain.
    Cycle,
    /// The optimal gain differs between states by epsilon or more, so the test can never pass.
    UnequalGains,
    /// The cap on iterations was reached.
    IterationLimit,
    /// The span of the iterate left the range of the type.
    Overflow,
    /// The caller stopped the run.
    Stopped,
    /// The confidence set gave a row that is not one, or cannot work in this scalar. Only a run
    /// that is stepped by hand shows this: the other calls return the error.
    SetFailed,
}

impl Outcome {
    /// The name in snake case, for tables and files.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::PrecisionLimit => "precision_limit",
            Self::Cycle => "cycle",
            Self::UnequalGains => "unequal_gains",
            Self::IterationLimit => "iteration_limit",
            Self::Overflow => "overflow",
            Self::Stopped => "stopped",
            Self::SetFailed => "set_failed",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::PrecisionLimit => "the precision limit was reached",
            Self::Cycle => "the iterates cycle",
            Self::UnequalGains => "the optimal gain differs between states",
            Self::IterationLimit => "the iteration limit was reached",
            Self::Overflow => "the values overflow the scalar type",
            Self::Stopped => "the caller stopped the run",
            Self::SetFailed => "the confidence set failed",
        })
    }
}
