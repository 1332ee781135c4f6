//! Value iteration: settings, stopping, the guard against false convergence, and solutions.

mod derivatives;
pub(crate) mod ending;
pub(crate) mod guard;
mod iteration;
mod offset;
mod probe;
pub(crate) mod settings;
pub(crate) mod solution;
mod solver;
pub(crate) mod terms;
mod watch;

pub use settings::Settings;
pub use solution::{Solution, SolveError};
pub use solver::{Backup, Run, Solver, backup, solve};
pub use terms::iteration_bound;
