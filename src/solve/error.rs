//! A solve that has no answer.

use super::solution::Solution;
use crate::error::{Doubt, Error, Result};
use crate::scalar::Scalar;

/// Why a solve has no answer: bad input, or a run that did not converge.
///
/// ```
/// use evi::{Model, Outcome, Settings, SolveError};
///
/// let two_cycle = Model::from_slices(2, 1, &[0.0, 1.0, 1.0, 0.0], &[1.0, 0.0], &[0.0; 2])?;
/// let Err(SolveError::Unconverged(last)) = evi::solve(&two_cycle, &Settings::new(0.1)) else { panic!() };
/// assert_eq!(last.outcome(), Outcome::Cycle);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum SolveError<T: Scalar> {
    /// The run could not start.
    #[error(transparent)]
    Invalid(#[from] Error),
    /// The run ended without converging. This is its last iterate, whose gain interval still holds.
    #[error("{}", .0.to_error())]
    Unconverged(Box<Solution<T>>),
    /// The certified solver ran out of budget. This is its best run, which is not certified.
    #[error("{}", Error::Undecided(*.0))]
    Undecided(Doubt, Box<Solution<T>>),
}

impl<T: Scalar> SolveError<T> {
    /// The last iterate, for callers who want it whatever the outcome:
    /// `solve(..).or_else(SolveError::last_iterate)`.
    ///
    /// # Errors
    /// If the run could not start.
    pub fn last_iterate(self) -> Result<Solution<T>> {
        match self {
            Self::Invalid(error) => Err(error),
            Self::Unconverged(solution) | Self::Undecided(_, solution) => Ok(*solution),
        }
    }
}

/// Leaves out the vectors, which `unwrap` would print in full.
impl<T: Scalar> std::fmt::Debug for SolveError<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Invalid(error) => f.debug_tuple("Invalid").field(error).finish(),
            Self::Undecided(doubt, _) => {
                f.debug_tuple("Undecided").field(doubt).finish_non_exhaustive()
            }
            Self::Unconverged(last) => f
                .debug_struct("Unconverged")
                .field("outcome", &last.outcome())
                .field("iterations", &last.iterations)
                .field("explanation", &last.explanation)
                .finish_non_exhaustive(),
        }
    }
}

impl<T: Scalar> From<SolveError<T>> for Error {
    fn from(error: SolveError<T>) -> Self {
        match error {
            SolveError::Invalid(error) => error,
            SolveError::Unconverged(last) => last.to_error(),
            SolveError::Undecided(doubt, _) => Self::Undecided(doubt),
        }
    }
}
