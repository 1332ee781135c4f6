//! Getting exact arithmetic's decisions from floats.

mod attempt;
mod certifier;
mod decisions;
mod prepared;
mod structure;

pub use certifier::{Certified, Certifier, Settlement, certify};
pub use prepared::Certifiable;
