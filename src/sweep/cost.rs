//! Rough costs of a sweep: to share it between threads, and to cap a run.

use super::dispatch::Passes;
use crate::model::Model;
use crate::scalar::{Format, Scalar};

/// A sweep has steps of its own that cost as much as this many transitions in vectors.
const VECTOR_OVERHEAD: u64 = 1024;

/// The same for other scalars. It is set high, so that a small model meets its cap in a minute.
const SCALAR_OVERHEAD: u64 = 32;

/// What building a row costs for each transition, where a kernel in vectors costs 1.
const BUILT_ROW: u64 = 64;

/// The time of one sweep in nanoseconds, if `singles` pairs build their rows.
pub(super) fn nanoseconds<T: Scalar>(model: &Model<T>, singles: usize) -> u64 {
    let layout = &model.layout;
    // Of the long rows, little more than one in each state is read.
    let read = |entries: usize| entries / (layout.longs.len() / model.state_count()).max(1);
    let [short, sparse, dense] =
        [layout.short.len() / 2, read(layout.sparse.len()), read(layout.dense.len())]
            .map(|n| n as u64);
    let kernels = match Passes::<T>::vectors() {
        Some(_) => short + 3 * sparse + dense * size_of::<T>() as u64 / 64,
        None => 20 * (short + sparse) + 5 * dense,
    };
    kernels
        + 30 * (short + sparse + dense) / (model.pair_count() / singles.max(1)) as u64
            * u64::from(singles > 0)
}

/// The work of a multiplication and an addition, in the units of [`limits::WORK`](crate::limits::WORK).
/// `size` is the bits in an exact number.
pub(crate) fn of_operation<T: Scalar>(format: Format, size: u64) -> u64 {
    let words = format.bits().map_or(size, u64::from).div_ceil(64);
    match format {
        _ if Passes::<T>::vectors().is_some() => 1,
        // Long numbers are multiplied by the model's, which are mostly short.
        Format::Exact => 256 + 16 * words,
        Format::Float { .. } if std::mem::needs_drop::<T>() => 128 + 32 * words * words.isqrt(),
        Format::Float { .. } => 32,
    }
}

/// The work of one sweep, if `singles` pairs build their rows, and with logarithms if asked.
pub(super) fn work<T: Scalar>(
    model: &Model<T>,
    singles: usize,
    logarithms: bool,
    size: u64,
) -> u64 {
    let (format, transitions) = (model.format(), model.transition_count() as u64);
    let operation = of_operation::<T>(format, size);
    let overhead = if operation == 1 { VECTOR_OVERHEAD } else { SCALAR_OVERHEAD };
    // A logarithm takes more operations the more bits it has, and so does the search that calls it.
    let built_row = match format.bits() {
        Some(bits) if logarithms => operation * (4 * BUILT_ROW + u64::from(bits) / 4),
        _ => operation.max(BUILT_ROW),
    };
    let built = transitions * singles as u64 / model.pair_count() as u64;
    (transitions + overhead)
        .saturating_mul(operation)
        .saturating_add(built.saturating_mul(built_row))
}

/// The work of one sweep of a model in `f64`.
pub(crate) fn in_vectors<T: Scalar>(model: &Model<T>) -> u64 {
    model.transition_count() as u64 + VECTOR_OVERHEAD
}
