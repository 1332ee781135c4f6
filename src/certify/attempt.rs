//! One run in a float, with a bound on how far each of its numbers is from the exact run's.
//! `docs/certified.md` has the argument.

use super::decisions::{self, Ties};
use super::prepared::Prepared;
use crate::criteria::{SpanTest, Stop};
use crate::error::{Doubt, Outcome};
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Magnitude, SAFETY, Scalar};
use crate::solve::{Run, Solution, Solver};
use crate::sweep::Sizes;

/// An error in each entry is twice as large in a difference of two.
const TWO_ENTRIES: f64 = 2.0;

/// Rounding epsilon, the span, and their difference, with one to spare.
const TEST_ROUNDINGS: f64 = 4.0;

/// A float run that has ended.
pub(super) struct Attempt<T: Scalar> {
    pub(super) solution: Solution<T>,
    pub(super) finding: Finding,
}

pub(super) enum Finding {
    /// The solution has been given exact arithmetic's decisions.
    Proved(Ties),
    Doubted(Doubt),
}

/// What a whole run has been through.
struct History<T> {
    outcome: Outcome,
    /// No best value, and no span of a bias, has exceeded this.
    size: Magnitude,
    /// The span at the last sweep but one.
    previous_span: T,
}

impl<T: Scalar> History<T> {
    fn of(run: &mut Run<'_, '_, T>, zero: &T) -> Self {
        let [mut lowest, mut highest, mut previous_span] = [(); 3].map(|()| zero.clone());
        loop {
            previous_span.clone_from(&run.iteration.span);
            let outcome = run.step();
            let extremes = run.iteration.sweep.extremes();
            if extremes.bottom < lowest {
                lowest.clone_from(&extremes.bottom);
            }
            if extremes.top > highest {
                highest.clone_from(&extremes.top);
            }
            if let Some(outcome) = outcome {
                return Self {
                    outcome,
                    size: Magnitude::of(&(highest - lowest)) * SAFETY,
                    previous_span,
                };
            }
        }
    }
}

impl Prepared<'_> {
    /// Runs the model's rounding to a float; `None` if the settings do not suit that.
    pub(super) fn attempt<T: Scalar>(
        &self,
        rounded: &ModelView<'_, T>,
        solver: &mut Solver<T>,
    ) -> Option<Attempt<T>> {
        let mut run = solver.start(rounded).ok()?;
        let history = History::of(&mut run, rounded.zero());
        let (iteration, format) = (&mut *run.iteration, rounded.format());
        let mut solution = iteration.solution()?.clone();
        let Stop::WhenFlat(SpanTest { threshold, tolerance }) = iteration.criterion.stop() else {
            return None;
        };

        // δ, and the drift E of the bias that the last sweep starts from.
        let sizes = Sizes { span: history.size, best: history.size };
        let delta = iteration.sweep.error_within(rounded, sizes).total();
        let each_sweep = (delta + history.size * format.compounded(1.0)) * TWO_ENTRIES;
        let drift = each_sweep * (iteration.count as f64 - 1.0).min(SAFETY / self.eta);

        let span_error = (drift + delta) * TWO_ENTRIES
            + *tolerance * format.compounded(TEST_ROUNDINGS)
            + format.underflow();
        let is_clear = |span: &T| span_error.is_below(Magnitude::of(&span.minus(threshold)));
        let stop_is_sure = history.outcome == Outcome::Converged
            && is_clear(&iteration.span)
            && (iteration.count == 1 || is_clear(&history.previous_span));

        // Two states, or two actions, are in their true order if they are further apart than this.
        let margin = ((drift + delta * TWO_ENTRIES) * SAFETY).to_scalar(rounded.precision());
        let finding = match margin.filter(|_| stop_is_sure && solution.values().is_some()) {
            Some(margin) => {
                iteration.sweep.resolve(rounded, Some(&margin));
                let last = decisions::LastSweep { model: rounded, sweep: &iteration.sweep, margin };
                decisions::settle(self, &last, &mut solution)
                    .map_or_else(Finding::Doubted, Finding::Proved)
            }
            None => Finding::Doubted(Doubt::StoppingIndex),
        };
        Some(Attempt { solution, finding })
    }
}
