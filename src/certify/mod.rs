//! Getting exact arithmetic's decisions from floats.

mod attempt;
mod certifier;
mod decisions;
mod structure;

pub use certifier::{Certified, Certifier, Settlement, certify};
