//! The sweeps that come before any policy, and that are all a quickly mixing model needs.

use crate::kernel::has_vectors;
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};
use crate::sweep::Sweep;

/// Sweeps go on while the test is in sight within this many, which is about what a search costs.
/// Other scalars are searched in `f64`, and that is fewer of their own sweeps.
const IN_VECTORS: u64 = 512;
const IN_ONE_LANE: u64 = 32;

/// The first look ahead is after this share of those, when the first transients have died out.
const FIRST_LOOK: u64 = 32;
const EARLIEST_LOOK: u64 = 4;

/// Past the test, they go on towards full precision until they are this many times as many.
const OVERRUN: f64 = 2.25;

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
    let most = if has_vectors::<T>() { IN_VECTORS } else { IN_ONE_LANE };
    let (mut earlier, mut end, mut temporary) = (Magnitude::INFINITE, None, model.zero().clone());
    for count in 1_u64.. {
        sweep.apply(model);
        if !(sweep.is_sound() && sweep.next_fits(&mut temporary)) {
            break;
        }
        let span = Magnitude::of(&sweep.extremes().high.minus(&sweep.extremes().low));
        if end.is_none() && span < tolerance {
            end = Some(End {
                sweeps: (OVERRUN * count as f64) as u64,
                span: sweep.error(model).arithmetic,
            });
        } else if end.is_none() && count.is_power_of_two() {
            let each = (earlier.ln() - span.ln()) / (count as f64 / 2.0);
            let is_in_sight = span.ln() - tolerance.ln() < each * (most as f64 - count as f64);
            if count >= (most / FIRST_LOOK).max(EARLIEST_LOOK) && (!is_in_sight || count >= most) {
                break;
            }
            earlier = span;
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
