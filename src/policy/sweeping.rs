//! Value iteration, before any policy for as long as its end is in sight, because that is all a
//! quickly mixing model needs; and after the last if nothing else has converged.

use std::ops::ControlFlow;

use crate::model::ModelView;
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};
use crate::solve::{Run, Solution};
use crate::sweep::Sweep;

/// Sweeps go on while the test is in sight within this many, which is about what a search costs.
/// Wider scalars are searched in `f64`, and that is fewer of their own sweeps.
const IN_DOUBLE: u64 = 512;
const IN_WIDER: u64 = 32;

/// The first look ahead is after this share of those, when the first transients have died out.
const FIRST_LOOK: u64 = 32;
const EARLIEST_LOOK: u64 = 4;

/// Past the test, they go on towards every digit of the gain, which a linear solve would give, until
/// they are this many times as many. Discounted values stop at epsilon.
const OVERRUN: f64 = 2.25;

/// A last resort looks up after this much work: some hundredths of a second.
const BETWEEN_REPORTS: u64 = 100_000_000;

/// A run's bias is never much over twice as long as one that passes the test. So none will, once the
/// model's own rounding is worth this many tolerances.
const HOPELESS: f64 = 4.0;

/// Whether sweeps alone bring the span under the tolerance. If so, the next backup is to be judged.
pub(super) fn settles<T: Scalar>(
    model: &ModelView<'_, T>,
    sweep: &mut Sweep<T>,
    tolerance: Magnitude,
) -> bool {
    // Sweeps give neither an exact gain nor, soon, derivatives.
    if model.format() == Format::Exact || model.zero().has_dual_type() {
        return false;
    }
    let most = if model.format().is_within_double() { IN_DOUBLE } else { IN_WIDER };
    let mut forecast = Forecast::new(tolerance, (most / FIRST_LOOK).max(EARLIEST_LOOK), most);
    let (mut end, mut temporary) = (None, model.zero().clone());
    for count in 1_u64.. {
        sweep.apply(model);
        if !(sweep.is_sound() && sweep.next_fits(&mut temporary)) {
            break;
        }
        let span = Magnitude::of(&sweep.extremes().span());
        if end.is_none() && span < tolerance {
            end = Some(End {
                sweeps: if sweep.operator.discount.is_none() {
                    (OVERRUN * count as f64) as u64
                } else {
                    count
                },
                span: sweep.error(model).arithmetic,
            });
        } else if end.is_none() && !forecast.is_in_sight(count, span) {
            break;
        }
        sweep.advance();
        if end.is_some_and(|end| count + 1 >= end.sweeps || span <= end.span) {
            return true;
        }
    }
    false
}

/// Where sweeps that have passed the test stop: at whichever comes first.
#[derive(Clone, Copy)]
struct End {
    sweeps: u64,
    span: Magnitude,
}

/// Runs value iteration from zero, until it ends, cannot converge, or the watcher says so of its span.
/// Where the optimal bias is too long for the scalar, that may still pass the test with a short one.
pub(super) fn last_resort<'s, T: Scalar>(
    model: &ModelView<'_, T>,
    mut run: Run<'s, '_, T>,
    tolerance: Magnitude,
    mut watcher: impl FnMut(&T) -> ControlFlow<()>,
) -> &'s Solution<T> {
    let between_reports = (BETWEEN_REPORTS / run.iteration.sweep.work(model, 0)).max(1);
    while run.step().is_none() {
        let (count, is_due) = (run.iterations(), run.iterations().is_multiple_of(between_reports));
        let is_hopeless = || run.iteration.sweep.error(model).input > tolerance * HOPELESS;
        if ((is_due || count.is_power_of_two()) && is_hopeless())
            || (is_due && watcher(&run.iteration.span).is_break())
        {
            break;
        }
    }
    run.stop()
}

/// Whether a span, falling as it has in the latter half of its run, will pass the test in time.
struct Forecast {
    tolerance: Magnitude,
    /// It is not doubted before the first of these counts of sweeps, and must pass by the second.
    patience: u64,
    most: u64,
    /// The span at the last power of two.
    earlier: Magnitude,
}

impl Forecast {
    fn new(tolerance: Magnitude, patience: u64, most: u64) -> Self {
        Self { tolerance, patience, most, earlier: Magnitude::INFINITE }
    }

    #[inline]
    fn is_in_sight(&mut self, count: u64, span: Magnitude) -> bool {
        if !count.is_power_of_two() {
            return count < self.most;
        }
        let earlier = std::mem::replace(&mut self.earlier, span);
        let fall_to_come = || {
            (earlier.ln() - span.ln()) / (count as f64 / 2.0) * (self.most as f64 - count as f64)
        };
        count < self.patience
            || (count < self.most && span.ln() - self.tolerance.ln() < fall_to_come())
    }
}
