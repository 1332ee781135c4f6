//! Rough costs of a sweep: to share it between threads, and to cap a run.

use crate::kernel::has_vectors;
use crate::model::ModelView;
use crate::scalar::{Format, Scalar, Vectors};

/// A sweep has steps of its own that cost as much as this many transitions in vectors.
const VECTOR_OVERHEAD: u64 = 1024;

/// The same for other scalars. It is set high, so that a small model meets its cap in a minute.
const SCALAR_OVERHEAD: u64 = 32;

/// What building a row costs for each transition, where a kernel in vectors costs 1.
const BUILT_ROW: u64 = 64;

/// Nanoseconds for an entry that is read, beside 1 in a panel: in a long sparse row, in one lane,
/// in a dense row in one lane, and in a row that is built.
const LONG_SPARSE: u64 = 3;
const ONE_LANE: u64 = 20;
const ONE_LANE_DENSE: u64 = 5;
const BUILT_ENTRY: u64 = 30;

/// Rounding after each operation makes vectors about this many times slower.
const ROUNDED: u64 = 4;

/// The bytes of dense rows that vectors get through in a nanosecond.
const BYTES_STREAMED: u64 = 64;

/// The work of an operation on a number in software: on the stack; on the heap, with the factor
/// for its words to the power 1.5; and as a fraction, with the factor for its words.
const PLAIN_OPERATION: u64 = 32;
const BIG_OPERATION: u64 = 128;
const BIG_WORDS: u64 = 32;
const EXACT_OPERATION: u64 = 256;
const EXACT_WORD: u64 = 16;

/// The operations for an entry of a search that takes logarithms, with one more for this many bits.
const SEARCH: u64 = 256;
const SEARCH_BITS: u64 = 4;

/// What such a search costs in vectors, beside 1 for an L1 ball.
const SEARCH_IN_VECTORS: u64 = 16;

/// The time of one sweep in nanoseconds, if `built_pairs` pairs build their rows, and with
/// logarithms if asked.
pub(super) fn nanoseconds<T: Scalar>(
    model: &ModelView<'_, T>,
    built_pairs: usize,
    logarithms: bool,
) -> u64 {
    let summary = model.summary();
    // Of the long rows, little more than one in each state is read.
    let each_state = ((summary.sparse.rows + summary.dense.rows) / model.state_count()).max(1);
    let [short, sparse, dense] = [
        summary.short.entries / 2,
        summary.sparse.entries / each_state,
        summary.dense.entries / each_state,
    ]
    .map(|n| n as u64);
    let in_vectors = short + LONG_SPARSE * sparse + dense * size_of::<T>() as u64 / BYTES_STREAMED;
    let kernels = match T::VECTORS {
        _ if has_vectors::<T>() => in_vectors,
        Vectors::Rounded => ROUNDED * in_vectors,
        _ => ONE_LANE * (short + sparse) + ONE_LANE_DENSE * dense,
    };
    let built = (short + sparse + dense) * built_pairs as u64 / model.pair_count() as u64;
    kernels * if logarithms { SEARCH_IN_VECTORS } else { 1 } + BUILT_ENTRY * built
}

/// The work of a multiplication and an addition, in the units of [`limits::WORK`](crate::limits::WORK).
/// `size` is the bits in an exact number.
pub(crate) fn of_operation<T: Scalar>(format: Format, size: u64) -> u64 {
    let words = format.bits().map_or(size, u64::from).div_ceil(u64::BITS.into());
    match format {
        _ if has_vectors::<T>() => 1,
        // Long numbers are multiplied by the model's, which are mostly short.
        Format::Exact => EXACT_OPERATION + EXACT_WORD * words,
        Format::Float { .. } if std::mem::needs_drop::<T>() => {
            BIG_OPERATION + BIG_WORDS * words * words.isqrt()
        }
        Format::Float { .. } => PLAIN_OPERATION,
    }
}

/// The work of one sweep, if `built_pairs` pairs build their rows, and with logarithms if asked.
pub(super) fn work<T: Scalar>(
    model: &ModelView<'_, T>,
    built_pairs: usize,
    logarithms: bool,
    size: u64,
) -> u64 {
    let (format, transitions) = (model.format(), model.transition_count() as u64);
    let operation = of_operation::<T>(format, size);
    let overhead = if operation == 1 { VECTOR_OVERHEAD } else { SCALAR_OVERHEAD };
    // A logarithm takes more operations the more bits it has, and so does the search that calls it.
    let search = format
        .bits()
        .filter(|_| logarithms)
        .map(|bits| operation * (SEARCH + u64::from(bits) / SEARCH_BITS));
    let in_kernel =
        search.map_or(operation, |search| if operation == 1 { SEARCH_IN_VECTORS } else { search });
    let built = transitions * built_pairs as u64 / model.pair_count() as u64;
    let sweep = (transitions + overhead)
        .saturating_mul(operation)
        .max(transitions.saturating_mul(in_kernel));
    sweep.saturating_add(built.saturating_mul(search.unwrap_or(operation.max(BUILT_ROW))))
}

/// The work of one sweep of a model in `f64`.
pub(crate) fn in_vectors<T: Scalar>(model: &ModelView<'_, T>) -> u64 {
    model.transition_count() as u64 + VECTOR_OVERHEAD
}

/// The work of an exact sweep of a bias, in the units of [`limits::CERTIFIED_WORK`](crate::limits::CERTIFIED_WORK):
/// its transitions times the words in its numbers, with some for the rest of each operation.
pub(crate) fn in_words<T: Scalar>(model: &ModelView<'_, T>, bias: &[T]) -> u64 {
    const OVERHEAD_WORDS: u64 = 32;
    let bits = bias.iter().map(T::size_in_bits).max().unwrap_or(0);
    model.transition_count() as u64 * (bits / u64::from(u64::BITS) + OVERHEAD_WORDS)
}
