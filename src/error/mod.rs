//! What can go wrong, with the place and the cause.

mod checks;
mod outcome;

use std::fmt;

pub(crate) use checks::*;
pub use outcome::Outcome;

/// A result whose error is this library's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// ```
/// use evi::{Error, Fault, ModelBuilder};
///
/// let mut builder = ModelBuilder::new(2)?;
/// let error = builder.pair(1, 0, 0.5, 0.1, [(0, 0.5), (1, 0.25)]).unwrap_err();
/// assert!(matches!(error, Error::Pair { state: 1, action: 0, fault: Fault::RowSum { .. } }));
/// assert_eq!(error.to_string(), "state 1, action 0: the probabilities sum to 0.75, not 1");
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named by the messages")]
pub enum Error {
    /// The data of one state-action pair is wrong.
    #[error("state {state}, action {action}: {fault}")]
    Pair { state: usize, action: usize, fault: Fault },
    /// An argument that belongs to no pair is wrong.
    #[error(transparent)]
    Input(#[from] Fault),
    /// A state has no action.
    #[error(
        "state {state} has no action; if nothing follows it, give it one that stays there and pays 0"
    )]
    NoAction { state: usize },
    /// A tie order is not a permutation.
    #[error("the {what} order {problem} {what} {item}")]
    Order { what: &'static str, problem: &'static str, item: usize },
    /// A model file is wrong at this line, counted from 1.
    #[error("line {line}: {cause}")]
    Line { line: u64, cause: Box<Error> },
    /// One of a model's several files, or one array of a file, is wrong.
    #[error("{name}: {cause}")]
    Part { name: String, cause: Box<Error> },
    /// A cell of a model file cannot be read.
    #[error("column `{column}` holds {text:?}: {cause}")]
    Cell { column: String, text: String, cause: String },
    /// A model file is not laid out as a model.
    #[error("{0}")]
    Layout(String),
    /// A method does not cover what it was asked for.
    #[error("{method} does not cover {what}")]
    Unsupported { method: &'static str, what: &'static str },
    /// A run ended without converging. [`SolveError`](crate::SolveError) has the last iterate.
    #[error("no convergence after {iterations} iterations: {explanation}")]
    Unconverged { outcome: Outcome, iterations: u64, explanation: String },
    /// The certified solver ran out of budget.
    #[error("the certified solver could not decide {0} within its budget")]
    Undecided(Doubt),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn unknown_action(state: usize, action: usize) -> Self {
        Fault::value("the action", action, "one that the state has").at(state, action)
    }

    /// The same error with states numbered as in a file that counts them from `first_state`.
    /// Errors from reading a file have its numbers already.
    ///
    /// ```
    /// let error = evi::ModelBuilder::<f64>::new(1)?.build().unwrap_err();
    /// assert!(error.counted_from(1).to_string().starts_with("state 1 has no action"));
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn counted_from(mut self, first_state: usize) -> Self {
        if let Self::Pair { state, .. }
        | Self::NoAction { state }
        | Self::Order { what: "state", item: state, .. }
        | Self::Undecided(Doubt::Action { state } | Doubt::Row { state }) = &mut self
        {
            *state = state.wrapping_add(first_state);
        }
        self
    }
}

/// What a confidence set has found that it cannot do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub(crate) method: &'static str,
    pub(crate) what: &'static str,
}

impl From<Refusal> for Error {
    fn from(Refusal { method, what }: Refusal) -> Self {
        Self::Unsupported { method, what }
    }
}

/// The remedy for the ways in which other tools mark an action as not allowed.
pub(crate) const LEAVE_OUT: &str = "if the action is not allowed in this state, leave the pair out";

/// What is wrong with a number, a row or a shape.
///
/// ```
/// let error = evi::transfer(&[0.5, 0.5], &-1.0, &[0.0, 1.0]).unwrap_err();
/// assert!(matches!(error, evi::Error::Input(evi::Fault::Value { .. })));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named by the messages")]
pub enum Fault {
    /// A number is outside its range.
    #[error("{what} is {value}, but must be {expected}")]
    Value { what: String, value: String, expected: String },
    /// A slice or matrix has the wrong size.
    #[error("expected {expected} {what}, found {found}")]
    Shape { what: &'static str, expected: usize, found: usize },
    /// One of the [`limits`](crate::limits) is passed.
    #[error("{found} {what} is more than the limit of {limit}")]
    Limit { what: &'static str, found: u64, limit: u64 },
    /// A row is not a probability distribution.
    #[error("the probabilities sum to {sum}, not 1{}", if .sum == "0" { format!("; {LEAVE_OUT}") } else { String::new() })]
    RowSum { sum: String },
    /// A number carries a derivative that no result could follow.
    #[error("{what} carries a derivative, but {reason}")]
    Derivative { what: &'static str, reason: &'static str },
    /// A pair is given twice.
    #[error("the pair is given twice")]
    RepeatedPair,
    /// No distribution lies within a box's bounds.
    #[error("the box is empty: its {side} bounds sum to {sum}")]
    EmptySet { side: &'static str, sum: String },
    /// Some pairs of a model have bounds per entry and some do not.
    #[error("either every pair has bounds per entry or none does")]
    MixedBounds,
    /// The memory for a result cannot be had.
    #[error("{what} need {bytes} bytes, which are not available")]
    Memory { what: &'static str, bytes: u64 },
}

impl Fault {
    pub(crate) fn value(
        what: impl fmt::Display,
        value: impl fmt::Display,
        expected: impl fmt::Display,
    ) -> Self {
        Self::Value {
            what: what.to_string(),
            value: value.to_string(),
            expected: expected.to_string(),
        }
    }

    pub(crate) fn too_large(what: &str) -> Self {
        Self::value(what, "too large", "within the range of the scalar type")
    }

    pub(crate) fn at(self, state: usize, action: usize) -> Error {
        Error::Pair { state, action, fault: self }
    }
}

/// The first decision that the certified solver could not prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named by the messages")]
pub enum Doubt {
    /// Where the span test first passes, if it ever does.
    #[error("the stopping index")]
    StoppingIndex,
    /// Which action is best in a state.
    #[error("the action of state {state}")]
    Action { state: usize },
    /// Which states give and receive mass in a state's row.
    #[error("the row of state {state}")]
    Row { state: usize },
}
