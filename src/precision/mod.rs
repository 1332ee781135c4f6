//! Comparing precisions, and getting exact arithmetic's decisions from floats.

mod certifier;
mod decisions;
mod judge;
mod kind;
mod structure;
mod study;
mod trace;
mod trial;

pub use certifier::{Certified, Certifier, Settlement, certify};
pub use kind::Precision;
pub use study::Study;
pub use trial::{Agreement, Cause, Decision, Difference, FewestBits, Literal, Trial};

use crate::model::Model;
use crate::scalar::{Scalar, Wide};

/// The work of an exact sweep: its transitions times the 64-bit words in its numbers, plus 32.
fn exact_work<T: Scalar>(model: &Model<T>, bias: &[T]) -> u64 {
    let bits = bias.iter().map(T::size_in_bits).max().unwrap_or(0);
    model.transition_count() as u64 * (bits / 64 + 32)
}
