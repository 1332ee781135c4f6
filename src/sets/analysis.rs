//! What a set says about its own errors. `docs/guarantees.md` derives each set's terms.

use crate::kernel::{strand_depth, walk_depth};
use crate::model::ModelView;
use crate::scalar::{Magnitude, Scalar};

/// Bounds on the error of a set's maximum. All but the counts are shares of V, the span of the
/// values plus any spread of a pair's rewards.
#[derive(Clone, Copy, Debug)]
pub struct Analysis {
    /// c: the arithmetic errs by no more than this many roundings of a number up to V.
    pub(crate) roundings: f64,
    /// From the stored rows not being the true ones.
    pub(crate) from_rows: Magnitude,
    /// From their sums not being 1.
    pub(crate) from_defect: Magnitude,
    /// From the stored radii not being the true ones.
    pub(crate) from_radii: Magnitude,
    /// From underflow in numbers that do not scale with the values.
    pub(crate) from_underflow: Magnitude,
    /// How many products may underflow.
    pub(crate) products: f64,
    /// No sum overflows while this times V is finite.
    pub(crate) headroom: f64,
}

/// A difference of two values is up to V, and its rounding may double it.
pub(super) const PLAIN_HEADROOM: f64 = 2.0;

/// Adding a pair's rewards to the values, and taking their mean off again, rounds this often.
pub(super) const REWARD_ROUNDINGS: f64 = 4.0;

/// Products beside those of a row's entries: in the last steps of a kernel, and in the discount.
const OTHER_PRODUCTS: f64 = 16.0;

/// The sizes of a model that its errors depend on.
pub(super) struct Shape {
    /// S.
    pub(super) states: f64,
    /// k, the most entries in a row.
    pub(super) entries: f64,
    /// n for short and sparse rows: the most roundings that a term of a row's sum meets.
    pub(super) listed_depth: f64,
    /// n and d for dense rows, in their sums and their walks; 0 if there are none.
    pub(super) dense_depth: f64,
    pub(super) walk_depth: f64,
    pub(super) greatest_radius: f64,
}

impl Shape {
    pub(super) fn of<T: Scalar>(model: &ModelView<'_, T>) -> Self {
        let (summary, states) = (model.summary(), model.state_count());
        let has_dense = summary.dense.widest > 0;
        Self {
            states: states as f64,
            entries: summary.widest() as f64,
            listed_depth: strand_depth(summary.sparse.widest).max(summary.short.widest as f64),
            dense_depth: if has_dense { strand_depth(states) } else { 0.0 },
            walk_depth: if has_dense { walk_depth(states) } else { 0.0 },
            greatest_radius: summary.greatest_radius.to_f64(),
        }
    }

    /// The products for a row's own entries, two each, and the others.
    pub(super) fn listed_products(&self) -> f64 {
        2.0 * self.entries + OTHER_PRODUCTS
    }

    /// The same if every state may get a product too.
    pub(super) fn all_products(&self) -> f64 {
        self.listed_products() + self.states
    }
}

/// The effect of rounding the radii, for a set whose maximum is concave in its radius: a relative
/// error moves it by no more than that share of V. `absolute` is the set's own bound.
pub(super) fn concave_in_radius<T: Scalar>(
    model: &ModelView<'_, T>,
    absolute: Magnitude,
) -> Magnitude {
    const SHARE_OF_SPAN: f64 = 1.0;
    absolute.min(model.rounding().radius.relative * SHARE_OF_SPAN)
}

impl Analysis {
    /// For a set that builds its rows, and declares that one figure covers every relative error.
    pub(super) fn declared<T: Scalar>(
        model: &ModelView<'_, T>,
        roundoff: f64,
        with_rewards: bool,
    ) -> Self {
        let (shape, rounding) = (Shape::of(model), model.rounding());
        // A row may list every state, and its expectation is summed in sequence.
        let own = if roundoff >= 0.0 { roundoff + shape.states + 1.0 } else { f64::INFINITY };
        let roundings = own + if with_rewards { REWARD_ROUNDINGS } else { 0.0 };
        // A radius that was too large to store has been refused, or is past the set's cap.
        let large =
            if rounding.large_radius.is_finite() { rounding.large_radius } else { Magnitude::ZERO };
        Self {
            roundings,
            from_rows: rounding.row * roundings,
            from_defect: rounding.defect * roundings,
            from_radii: rounding.radius.relative.max(large) * roundings,
            from_underflow: model.format().underflow(),
            products: shape.all_products(),
            headroom: PLAIN_HEADROOM,
        }
    }
}

/// What a polytope's `maximizer` declares to a set that builds on it: a few roundings for each
/// entry and for the steps between. The library's own sweeps have sharper bounds.
pub(super) fn polytope_roundoff(entries: usize) -> f64 {
    const STEPS: f64 = 8.0;
    const ROUNDINGS_EACH: f64 = 8.0;
    (entries as f64 + STEPS) * ROUNDINGS_EACH
}
