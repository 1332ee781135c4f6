//! Rough times of a study's runs. They come from the sizes alone, so that no result depends on the clock.

use crate::model::ModelView;
use crate::precision::Precision;
use crate::scalar::{Rational, soft::Way};

/// Nanoseconds for a transition in a sweep: in `f64`, in vectors that round quickly or in any mode, and
/// in a big float, with what each of its words adds.
const IN_DOUBLE: f64 = 1.0;
const ROUNDED_QUICKLY: f64 = 5.0;
const ROUNDED_IN_ANY_MODE: f64 = 20.0;
const IN_BIG_FLOAT: f64 = 50.0;
const EACH_WORD: f64 = 8.0;

/// A set that takes logarithms costs this many times as much in vectors, and in big floats this many
/// for the square of its words, since a logarithm's series and the search both grow with the digits.
const LOGARITHMS_IN_VECTORS: f64 = 16.0;
const LOGARITHMS_IN_BIG_FLOAT: f64 = 300.0;

/// A sweep's own steps, and following it, cost as much as this many transitions.
const OVERHEAD: f64 = 200.0;

/// The words that exact arithmetic gets through in a second.
const EXACT_WORDS: f64 = 1e8;

/// The exact numbers of a run are taken to grow by a word in each sweep.
const GROWTH_BITS: f64 = 64.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Effort {
    /// What one run that only serves to measure others may take.
    pub(super) seconds: f64,
    transitions: f64,
    logarithms: bool,
}

impl Effort {
    pub(super) fn new(model: &ModelView<'_, Rational>, logarithms: bool, seconds: f64) -> Self {
        Self { seconds, transitions: model.transition_count() as f64, logarithms }
    }

    /// The time of so many sweeps.
    pub(super) fn of(self, precision: Precision, sweeps: u64) -> f64 {
        let big = |bits: f64| {
            let words = bits / f64::from(u64::BITS);
            (IN_BIG_FLOAT + EACH_WORD * words, LOGARITHMS_IN_BIG_FLOAT * words.max(2.0).powi(2))
        };
        let (each, with_logarithms) = match precision {
            Precision::F32 | Precision::F64 => (IN_DOUBLE, LOGARITHMS_IN_VECTORS),
            Precision::Soft(format) if Way::of(format) != Way::Nearest => {
                (ROUNDED_IN_ANY_MODE, LOGARITHMS_IN_VECTORS)
            }
            Precision::Soft(_) | Precision::F16 | Precision::Bf16 => {
                (ROUNDED_QUICKLY, LOGARITHMS_IN_VECTORS)
            }
            Precision::Bits(bits) => big(bits.into()),
            Precision::Exact => big(GROWTH_BITS * sweeps as f64),
        };
        let factor = if self.logarithms { with_logarithms } else { 1.0 };
        (self.transitions * each * factor + OVERHEAD) * sweeps as f64 * 1e-9
    }

    pub(super) fn affords(self, precision: Precision, sweeps: u64) -> bool {
        self.of(precision, sweeps) <= self.seconds
    }

    /// The sweeps that it affords.
    pub(super) fn sweeps(self, precision: Precision) -> u64 {
        (self.seconds / self.of(precision, 1)) as u64
    }

    /// The exact work that it affords, as [`cost::in_words`](crate::sweep::cost::in_words) counts it.
    pub(super) fn exact_work(self) -> u64 {
        (self.seconds * EXACT_WORDS) as u64
    }

    pub(super) fn share(self, share: f64) -> Self {
        Self { seconds: self.seconds * share, ..self }
    }
}
