//! The driver of value iteration, its settings and its results.

mod bound;
mod cap;
mod compare;
mod derivatives;
mod diagnosis;
mod ending;
mod error;
mod iteration;
mod probe;
mod rows;
mod settings;
mod solution;
mod solver;
mod watch;

pub use bound::iteration_bound;
pub use compare::Numbers;
pub(crate) use ending::{Ending, linear_limit};
pub use error::SolveError;
pub(crate) use rows::{chosen_rows, unknown_action};
pub(crate) use settings::DEFAULT_MAX_BITS;
pub use settings::Settings;
pub use solution::Solution;
pub use solver::{Backup, Run, Solver, backup, solve};
