#![doc = include_str!("../README.md")]

mod error;
pub mod learn;
pub mod limits;
mod model;
mod policy;
mod precision;
pub mod reference;
mod scalar;
mod sets;
mod solve;
mod sweep;

pub use error::{Doubt, Error, Fault, Outcome, Result};
pub use half::{bf16, f16};
pub use model::{Model, ModelBuilder, Pair, RowSums, standard};
pub use policy::{Evaluation, Nature, diameter, evaluate, is_communicating, policy_iteration};
pub use precision::{
    Agreement, Cause, Certified, Certifier, Decision, Difference, FewestBits, Literal, Precision,
    Settlement, Study, Trial, certify,
};
#[cfg(feature = "rug")]
pub use rug;
pub use scalar::{Emulated, Format, NumberError, Rational, Scalar, Simba};
pub use sets::{ConfidenceSet, Optimum, Ranking, Set, maximize_box, minimize_box, span, transfer};
pub use solve::{
    Backup, Run, Settings, Solution, SolveError, Solver, backup, iteration_bound, solve,
};
pub use {nalgebra, nalgebra_sparse};
