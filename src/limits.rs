//! Hard limits on input. Past them a call fails at once, before it allocates for the job.
//!
//! ```
//! assert!(evi::ModelBuilder::<f64>::new(evi::limits::STATES + 1).is_err());
//! ```

/// States in a model.
pub const STATES: usize = 100_000_000;

/// The largest action number.
pub const ACTION: usize = u32::MAX as usize;

/// State-action pairs in a model.
pub const PAIRS: usize = 250_000_000;

/// Transitions in a generated model, and actions in all the stages of a finite-horizon policy.
pub const ENTRIES: usize = 1_000_000_000;

/// Transitions that one row may list beyond one for each state. Repeats add up.
pub const REPEATS: usize = 1 << 22;

/// Significant bits of a floating-point scalar. The least is 2.
pub const PRECISION: u32 = 65_536;

/// Characters in one written number.
pub const DIGITS: usize = 400_000;

/// Magnitude of the exponent of one written number.
pub const EXPONENT: u32 = 100_000;

/// [Size](crate::Scalar::size_in_bits) of one input number.
pub const NUMBER_BITS: u64 = 1 << 21;

/// A radius that `f16` holds, and that makes every built-in set the whole simplex at any
/// permitted precision. It is stored in place of one that is infinite or overflows the scalar.
/// A format with fewer than five exponent bits stores its last power of two instead.
pub const RADIUS: f64 = 49_152.0;

/// Total work under the default iteration cap: a minute on a small model, and some minutes on a
/// large one. The unit is a transition of an L1 ball in `f64`; other scalars and sets count more.
pub const WORK: u64 = 1_000_000_000_000;

/// Work in each stage of the certified solver after the first: about a minute. An exact sweep
/// counts as its transitions times the 64-bit words in its numbers plus 32.
pub const CERTIFIED_WORK: u64 = 5_000_000_000;

/// States in policy iteration and policy evaluation.
pub const LINEAR_STATES: usize = 20_000_000;

/// The same in exact arithmetic.
pub const COSTLY_LINEAR_STATES: usize = 100_000;

pub(crate) fn linear_states(is_exact: bool) -> usize {
    if is_exact { COSTLY_LINEAR_STATES } else { LINEAR_STATES }
}

/// States times transitions in a diameter, which takes a linear solve for each state.
pub const DIAMETER_SIZE: u64 = 10_000_000_000;

/// Bytes in the factors of one Markov chain. They are counted first, and a chain whose factors would
/// take more is left to Krylov steps.
pub const FACTOR_BYTES: u64 = 1 << 32;

/// Bits in all the digits that exact policy iteration computes of one bias. Their number is not
/// known in advance, so a run ends when it gets there.
pub const EXACT_BIAS_BITS: u64 = 1 << 33;

/// An exact operation on numbers this long takes milliseconds.
pub(crate) const DEFAULT_MAX_BITS: u64 = 1 << 18;

/// The default cap on policies.
pub(crate) const DEFAULT_POLICIES: u64 = 10_000;
