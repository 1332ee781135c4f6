#![doc = include_str!("../README.md")]

mod error;
pub mod limits;
mod model;
pub mod reference;
mod scalar;
mod sets;
mod solve;
mod sweep;

pub use error::{Error, Fault, Outcome, Result};
pub use half::{bf16, f16};
pub use model::{Model, ModelBuilder, Pair, RowSums, standard};
#[cfg(feature = "rug")]
pub use rug;
pub use scalar::{Emulated, Format, NumberError, Rational, Scalar, Simba};
pub use sets::{ConfidenceSet, Optimum, Ranking, Set, maximize_box, minimize_box, span, transfer};
pub use solve::{
    Backup, Run, Settings, Solution, SolveError, Solver, backup, iteration_bound, solve,
};
pub use {nalgebra, nalgebra_sparse};
