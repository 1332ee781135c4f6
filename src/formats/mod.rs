//! Model files. A reader only turns its syntax into pairs.

mod csv;
#[cfg(feature = "npz")]
mod npz;
#[cfg(feature = "prism")]
mod prism;
mod text;

#[cfg(feature = "npz")]
pub use npz::Axes;
#[cfg(feature = "prism")]
pub use prism::{Names, Prism};

use crate::error::Error;

fn at_line(line: u64, cause: impl Into<Error>) -> Error {
    Error::Line { line, cause: Box::new(cause.into()) }
}
