//! Noticing that a run has stopped making progress.

use crate::scalar::Scalar;
use crate::sweep::refill;

/// Why more sweeps may not help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symptom {
    /// The bias is one that the run has had before.
    Repeats,
    /// The span has set no new low in the latter half of the run.
    Stalls,
}

/// A run is not said to stall before this many sweeps.
const PATIENCE: u64 = 256;

/// Brent's cycle finding: the bias is saved at powers of two and compared with every later one.
#[derive(Clone, Debug)]
pub(super) struct Watch<T> {
    pub(super) least_span: T,
    /// The sweep of the least span.
    least_at: u64,
    saved: Vec<T>,
    saved_span: T,
}

impl<T: Scalar> Watch<T> {
    pub(super) fn new(zero: &T) -> Self {
        Self { least_span: zero.clone(), least_at: 0, saved: Vec::new(), saved_span: zero.clone() }
    }

    pub(super) fn reset(&mut self, states: usize, zero: &T) {
        refill(&mut self.saved, states, zero);
        // No run that is still going has a span of zero.
        self.saved_span.clone_from(zero);
    }

    #[inline]
    pub(super) fn observe(&mut self, iteration: u64, span: &T, bias: &[T]) -> Option<Symptom> {
        if iteration == 1 || *span < self.least_span {
            self.least_span.clone_from(span);
            self.least_at = iteration;
        } else if *span == self.saved_span && bias == self.saved {
            return Some(Symptom::Repeats);
        } else if iteration.is_power_of_two() {
            self.saved.clone_from_slice(bias);
            self.saved_span.clone_from(span);
            return (iteration >= PATIENCE && self.least_at <= iteration / 2)
                .then_some(Symptom::Stalls);
        }
        None
    }
}
