//! Noticing that a run has stopped making progress.

use crate::kernel::refill;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// Why more sweeps may not help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symptom {
    /// The bias is one that the run has had before.
    Repeats,
    /// In the latter half of the run the span has set no new low, and the bias has gone nowhere.
    Stalls,
    /// The span has not halved in the latter half of the run.
    Lingers,
}

/// A run is not said to stall or linger before this many sweeps.
pub(super) const PATIENCE: u64 = 256;

/// A span that is real moves the bias by that much at every sweep, and one that is rounding does
/// not add up. The bias has gone nowhere if it has moved by less than this share of that.
const HEADWAY: f64 = 0.125;

/// Finds cycles as Brent's method does: the bias is saved at powers of two, and compared with every
/// later one. The slower symptoms are looked for only at those sweeps.
#[derive(Clone, Debug)]
pub(super) struct Watch<T> {
    pub(super) least_span: T,
    /// The sweep of the least span.
    least_at: u64,
    saved: Vec<T>,
    saved_span: T,
    saved_at: u64,
    pub(super) first_span: T,
    /// The span at the last power of two, from half the patience on.
    pub(super) earlier_span: Magnitude,
}

impl<T: Scalar> Watch<T> {
    /// Starts afresh, in the memory of any earlier watch at this precision.
    pub(super) fn new(states: usize, zero: &T, earlier: Option<Self>) -> Self {
        let reusable = earlier.filter(|earlier| earlier.least_span.precision() == zero.precision());
        let mut saved = reusable.map_or_else(Vec::new, |earlier| earlier.saved);
        refill(&mut saved, states, zero);
        // No run that is still going has a span of zero, so nothing counts as saved yet.
        let (saved_span, least_span) = (zero.clone(), zero.clone());
        Self {
            least_span,
            least_at: 0,
            saved,
            saved_span,
            saved_at: 0,
            first_span: zero.clone(),
            earlier_span: Magnitude::ZERO,
        }
    }

    #[inline]
    pub(super) fn observe(&mut self, iteration: u64, span: &T, bias: &[T]) -> Option<Symptom> {
        if iteration == 1 {
            self.first_span.clone_from(span);
        }
        if iteration == 1 || *span < self.least_span {
            self.least_span.clone_from(span);
            self.least_at = iteration;
        } else if *span == self.saved_span && bias == self.saved {
            return Some(Symptom::Repeats);
        }
        if iteration.is_power_of_two() { self.review(iteration, span, bias) } else { None }
    }

    /// Compares the run with itself at half as many sweeps, and saves it for the next review.
    fn review(&mut self, iteration: u64, span: &T, bias: &[T]) -> Option<Symptom> {
        let is_late = iteration >= PATIENCE;
        let stalls =
            is_late && self.least_at <= iteration / 2 && self.has_gone_nowhere(iteration, bias);
        let lingers = is_late && self.earlier_span < Magnitude::of(span) * 2.0;
        // A run that has just set a new low is in no cycle yet.
        if self.least_at < iteration {
            self.saved.clone_from_slice(bias);
            self.saved_span.clone_from(span);
            self.saved_at = iteration;
        }
        if iteration >= PATIENCE / 2 {
            self.earlier_span = Magnitude::of(span);
        }
        if stalls { Some(Symptom::Stalls) } else { lingers.then_some(Symptom::Lingers) }
    }

    fn has_gone_nowhere(&self, iteration: u64, bias: &[T]) -> bool {
        let moves = bias.iter().zip(&self.saved).map(|(now, then)| Magnitude::of(&now.minus(then)));
        let sweeps = (iteration - self.saved_at) as f64;
        moves.fold(Magnitude::ZERO, Magnitude::max)
            < Magnitude::of(&self.least_span) * (HEADWAY * sweeps)
    }
}
