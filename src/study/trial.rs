//! What a study finds, as plain data.

use std::ops::RangeInclusive;

use crate::error::Outcome;
use crate::precision::Precision;

/// One precision's run beside the reference. Errors are absolute, and the largest over the states.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The name of its [`Scheme`](crate::Scheme), or the one that it was given.
    pub name: String,
    /// The scalar that computes.
    pub precision: Precision,
    /// How the run ended.
    pub outcome: Outcome,
    /// Its stopping index.
    pub iterations: u64,
    /// How it compares, in a word.
    pub agreement: Agreement,
    /// The time of the solve alone; NaN on a target that has no clock.
    pub seconds: f64,
    /// How far the middle of its gain interval is from the [true gain](super::Study::true_gain),
    /// where that is known.
    pub gain_error: Option<f64>,
    /// The width of its gain interval.
    pub gain_width: Option<f64>,
    /// Under a discount or a horizon, how far its values are from the optimal ones, where those are known.
    pub value_error: Option<f64>,
    /// The width of the bounds on each of those values.
    pub value_width: Option<f64>,
    /// The most gain or discounted value that its policy gives up from any state, where that is known.
    pub policy_loss: Option<f64>,
    /// How far its bias is from the reference's.
    pub bias_error: f64,
    /// How far rounding the model moved the bias, over as many sweeps as this run did. This and the
    /// next are NaN if a study that is [short of time](super::Study::within) has left them out.
    pub input_error: f64,
    /// How far its arithmetic moved the bias from that of the rounded model.
    pub arithmetic_error: f64,
    /// The true span of F(h) - h at its bias h, by a backup in the reference's arithmetic.
    pub residual: f64,
    /// The states whose final action or row is not the reference's.
    pub differences: Vec<Difference>,
    /// The first sweep at which an action, a row or the stopping test is not the reference's.
    pub first_difference: Option<u64>,
    /// The span of the increments at each sweep.
    pub spans: Vec<f64>,
}

/// A state where a run decided otherwise than the reference.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The state.
    pub state: usize,
    /// What differs.
    pub decision: Decision,
    /// What the choice loses in one backup of the reference's bias.
    pub gap: f64,
    /// What that gap amounts to.
    pub cause: Cause,
}

/// What is decided in each state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The action.
    Action,
    /// The row of the same action: the mass comes from, or goes to, other states.
    Row,
}

/// Why two runs decided differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The choices are worth exactly the same, and rounding overrode the tie order.
    TrueTie,
    /// The gap is below epsilon, or below eight roundoffs of the values compared.
    NearTie,
    /// The gap is larger.
    RealError,
}

/// How a run compares with the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Agreement {
    /// It converged with the reference's stopping index, policy and rows.
    Same,
    /// It converged, truly, but one of those differs.
    Differs,
    /// It did not converge and said so, or the scalar cannot hold the model or epsilon.
    Unconverged,
    /// It met the cap on iterations, which says nothing of its precision.
    Capped,
    /// It stopped with a true residual of twice epsilon or more. Only the literal iteration does.
    FalseStop,
}

/// The literal [`reference`](crate::reference) iteration in one precision.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Literal {
    /// How it compares.
    pub agreement: Agreement,
    /// Where its test passed, if it did.
    pub iterations: Option<u64>,
    /// The true residual there.
    pub residual: Option<f64>,
}

/// How each number of bits in a range fares. Success is not monotone in bits, so "the fewest" has
/// two answers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FewestBits {
    /// The bits that were tried.
    pub bits: RangeInclusive<u32>,
    /// The result at each.
    pub agreements: Vec<Agreement>,
}

impl FewestBits {
    /// The fewest bits whose result is among those accepted.
    #[must_use]
    pub fn first(&self, accepted: &[Agreement]) -> Option<u32> {
        self.bits
            .clone()
            .zip(&self.agreements)
            .find(|tried| accepted.contains(tried.1))
            .map(|tried| tried.0)
    }

    /// The fewest bits from which every result in the range is.
    #[must_use]
    pub fn safe_from(&self, accepted: &[Agreement]) -> Option<u32> {
        let downwards = self.bits.clone().rev().zip(self.agreements.iter().rev());
        downwards.take_while(|tried| accepted.contains(tried.1)).last().map(|tried| tried.0)
    }
}
