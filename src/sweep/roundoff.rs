//! Bounds on the error of one backup. `docs/guarantees.md` derives them.

use super::l1::LEAST_GUESS;
use super::ranked::box_depth;
use super::sums::{LEG, STRANDS, STRIDE};
use crate::model::Model;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{AnySet, Set};

/// The error of a set's maximum, per unit of V, the span of the values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Roundoff {
    /// From the kernel's arithmetic.
    pub(crate) kernel: Magnitude,
    /// From the stored rows' sums not being 1.
    pub(crate) defect: Magnitude,
    /// From the stored rows and radii not being the true ones, their sums included.
    pub(crate) input: Magnitude,
    /// From underflow. This one is absolute, and vanishes if V does.
    pub(crate) underflow: Magnitude,
}

impl Roundoff {
    pub(super) fn new<T: Scalar>(model: &Model<T>, set: &AnySet<T>, beyond: bool) -> Self {
        let (format, rounding, summary) = (model.format(), &model.rounding, &model.summary);
        let (states, widest) = (model.state_count() as f64, summary.widest() as f64);
        let roundings = roundings(model, set).max(if beyond { built_row(model, set) } else { 0.0 });
        // With rewards added, the greatest value is not 0, so a row's defect counts twice.
        let uncentred = |error: Magnitude| if beyond { error * 2.0 } else { error };
        let tiny = format.underflow();
        let (radius, half) = (rounding.radius, Magnitude::new(0.5));
        // The maximum is concave in the radius, so a relative error moves it by that share of V.
        let (from_rows, from_radius): (&dyn Fn(Magnitude) -> Magnitude, _) = match set.built_in() {
            Some(Set::L1 | Set::L1Support) => (&|error| error, radius.absolute * half),
            Some(Set::Box) => (&|error| error * 2.0, radius.absolute * states),
            Some(Set::Kl) => {
                (&|error| error * (8.0 - 4.0 * error.ln().min(0.0)), radius.absolute.sqrt())
            }
            None => (&|error| error * roundings, radius.relative * roundings),
        };
        let mut input = from_rows(rounding.row)
            + from_radius
                .min(radius.relative * if set.built_in().is_some() { 1.0 } else { roundings });
        if rounding.support_lost && matches!(set.built_in(), None | Some(Set::L1Support)) {
            input = input + Magnitude::new(1.0);
        }
        // KL divides its sums by a tilt that may be as small as the roundoff.
        let scaled_underflow = match set.built_in() {
            Some(Set::Kl) => (tiny * (4.0 * widest)).relative_to(format.roundoff()),
            _ => tiny,
        };
        Self {
            kernel: format.compounded(roundings) + scaled_underflow,
            defect: uncentred(from_rows(rounding.defect)),
            input: uncentred(
                input + from_rows(rounding.defect) * if summary.bounded { 1.0 } else { 0.0 },
            ),
            underflow: tiny
                * (2.0 * widest
                    + 16.0
                    + if set.built_in() == Some(Set::L1) { 0.0 } else { states }),
        }
    }
}

/// The factor by which a sum in the set's kernel may exceed V + D.
pub(super) fn headroom<T: Scalar>(model: &Model<T>, set: &AnySet<T>) -> f64 {
    match set.built_in() {
        Some(Set::Box)
            if !model.zero().constant(box_depth(model).next_power_of_two() as f64).is_finite() =>
        {
            f64::INFINITY
        }
        Some(Set::Box) => 2.0 * (1.0 + cancelling(model)),
        _ => 2.0,
    }
}

/// With bounds, the room of the listed states can cancel against the radius by this much.
fn cancelling<T: Scalar>(model: &Model<T>) -> f64 {
    let (summary, radius) = (&model.summary, model.summary.greatest_radius.to_f64());
    if summary.bounded { 2.0 * summary.widest() as f64 * radius.min(1.0) } else { 0.0 }
}

/// The roundings, each of a number up to V + D, in adding a pair's rewards to the values, building
/// its row and taking the expectation.
fn built_row<T: Scalar>(model: &Model<T>, set: &AnySet<T>) -> f64 {
    let (summary, listed) = (&model.summary, model.summary.widest() as f64);
    let receivers = match set.built_in() {
        Some(Set::Box) if !summary.bounded => listed,
        Some(Set::Box) if summary.greatest_radius > summary.zero => {
            (1.0 / summary.least_radius.to_f64() + 2.0).min(model.state_count() as f64)
        }
        Some(Set::Box) => 0.0,
        Some(Set::L1 | Set::L1Support) => return 3.0 * listed + 10.0,
        Some(Set::Kl) | None => return roundings(model, set) + 4.0,
    };
    5.0 * listed + 3.0 * receivers + 12.0
}

/// How many roundings, each of a number up to V, bound the error of the set's kernel.
fn roundings<T: Scalar>(model: &Model<T>, set: &AnySet<T>) -> f64 {
    let (summary, states) = (&model.summary, model.state_count());
    let (widest, radius) = (summary.widest() as f64, summary.greatest_radius.to_f64());
    let strand = |len: usize| if len == 0 { 0.0 } else { (len.div_ceil(STRANDS) + 4) as f64 };
    let listed = strand(summary.widest_sparse).max(summary.widest_short as f64);
    let (dense, walk) = match summary.widest_dense {
        0 => (0.0, 0.0),
        _ => (strand(states), (states / LEG + states.min(LEG) / STRIDE + 2 * STRIDE) as f64),
    };
    // Without a guess, a walk sums no more mass than the budget.
    let budget = (radius / 2.0).min(1.0);
    let walked = if budget * (states as f64) < LEAST_GUESS as f64 { budget } else { 1.0 };
    let l1 = (2.0 * listed + 4.0).max(3.0 * (dense + walk * walked) + 10.0 * dense.min(1.0));
    match set {
        AnySet::BuiltIn(Set::L1) => l1,
        AnySet::BuiltIn(Set::L1Support) => l1 + 4.0,
        AnySet::BuiltIn(Set::Box) => {
            (4.0 * listed.max(dense) + 3.0 * walk + box_depth(model) as f64 + 24.0)
                * (1.0 + cancelling(model))
        }
        AnySet::BuiltIn(Set::Kl) => {
            (widest + 8.0) * (0.7 * f64::from(model.format().bits().unwrap_or(0)) + 4.0) + 32.0
        }
        AnySet::Custom(set) => {
            let declared = set.declared_roundoff(summary.widest());
            // A row may list every state, and its expectation is summed in sequence.
            if declared >= 0.0 { declared + states as f64 + 1.0 } else { f64::INFINITY }
        }
    }
}
