//! Boxes: an interval for each entry, from the radius or from the model's own bounds.

mod kernel;
mod rewarded;
mod room;
mod row;

use super::analysis::{
    PLAIN_HEADROOM, REWARD_ROUNDINGS, Shape, concave_in_radius, polytope_roundoff,
};
use super::{Allowed, Analysis, ConfidenceSet, Properties, Ranking, Room, SetKernel, set_kernel};
use crate::kernel::Sorting;
use crate::model::layout::SHORT;
use crate::model::{ModelView, Pair};
use crate::scalar::{Arithmetic, Scalar};
use kernel::Interval;

#[derive(Clone, Debug)]
pub(super) struct Boxes;

impl ConfidenceSet for Boxes {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        row::fill(pair, ranking, row);
    }

    fn roundoff(&self, entries: usize) -> f64 {
        polytope_roundoff(entries)
    }

    fn properties(&self) -> Properties {
        Properties {
            exact_rows: true,
            needs_logarithm: false,
            follows_order: true,
            depends_on_support: false,
            needs_centre: false,
            radius_cap: 1.0,
        }
    }

    /// Every row can give its radius to the same top state, unless it has bounds of its own.
    fn contraction<T: Scalar>(&self, model: &ModelView<'_, T>) -> T {
        let one = model.zero().one_like();
        if model.has_bounds() { model.zero() } else { model.summary().least_radius.lesser(&one) }
            .clone()
    }

    fn is_single_row<T: Scalar>(&self, pair: &Pair<'_, T>, states: usize) -> bool {
        if pair.row.is_bounded() {
            row::holds_only_centre(pair, states)
        } else {
            pair.radius == pair.zero
        }
    }

    fn reach<T: Scalar>(&self, pair: &Pair<'_, T>) -> Option<Vec<usize>> {
        if !pair.row.is_bounded() {
            return pair.unmoved_reach();
        }
        let open = pair.bounds().filter(|(_, _, upper)| *upper > pair.zero);
        (pair.radius == pair.zero).then(|| open.map(|(next, ..)| next).collect())
    }

    fn room<T: Scalar>(&self, pair: &Pair<'_, T>, allowed: Allowed<'_>) -> Option<Room<T>> {
        Some(row::room(pair, allowed))
    }

    fn free_mass<T: Scalar>(&self, pair: &Pair<'_, T>) -> Option<T> {
        let left = || pair.bounds().fold(pair.zero.one_like(), |left, (_, lower, _)| left - lower);
        pair.row.is_bounded().then(left)
    }

    fn kernel<T: Scalar>(&self, model: &ModelView<'_, T>) -> Option<SetKernel<T>> {
        let tabulated = table_ranks(model);
        let sorted = if model.summary().dense.widest > 0 { model.state_count() } else { tabulated };
        let sorting = Sorting { top_first: true, sorted, tabulated };
        let kernel = match model.has_bounds() {
            true => set_kernel!(Interval<true>, sorting),
            false => set_kernel!(Interval<false>, sorting),
        };
        Some(SetKernel { longest_rewarded: SHORT, ..kernel })
    }

    fn analysis<T: Scalar>(&self, model: &ModelView<'_, T>, with_rewards: bool) -> Analysis {
        /// Mass that an error takes from one entry goes to another.
        const BOTH_ENTRIES: f64 = 2.0;
        let (shape, rounding, ranks) = (Shape::of(model), model.rounding(), table_ranks(model));
        let growth = 1.0 + cancelling_room(model, &shape, with_rewards);
        let moving = if with_rewards { moving_roundings(&shape) } else { 0.0 };
        let in_kernel = (kernel_roundings(&shape, ranks as f64) + moving) * growth;
        let table_fits = model.zero().constant(ranks.next_power_of_two() as f64).is_finite();
        Analysis {
            roundings: if with_rewards {
                in_kernel.max(built_row_roundings(model, &shape))
            } else {
                in_kernel
            },
            from_rows: rounding.row * BOTH_ENTRIES,
            from_defect: rounding.defect * BOTH_ENTRIES,
            from_radii: concave_in_radius(model, rounding.radius.absolute * shape.states),
            from_underflow: model.format().underflow(),
            products: shape.all_products(),
            headroom: if table_fits { PLAIN_HEADROOM * growth } else { f64::INFINITY },
        }
    }
}

/// K: how many of the top states a box in a short or sparse row can give mass to.
fn table_ranks<T: Scalar>(model: &ModelView<'_, T>) -> usize {
    let summary = model.summary();
    let entries = summary.short.widest.max(summary.sparse.widest);
    let only_listed = entries == 0 || summary.greatest_radius == *model.zero();
    let ranks = if summary.sparse.widest == 0 && only_listed {
        0
    } else if model.has_bounds() {
        // The listed states may have no room at all, and rounding may call for two more.
        ((1.0 / summary.least_radius.to_f64()) as usize).saturating_add(entries + 2)
    } else {
        // Each entry frees at most the radius, and each state can take at least that, unless its
        // reward has moved it down. Rounding may then call for two more.
        if summary.has_rewards { 2 * entries + 2 } else { entries }
    };
    ranks.min(model.state_count())
}

/// 2kb. With bounds or rewards, up to k listed states are counted once with the room b of an unlisted one,
/// and once to take it back, so the sums pass through masses that much above 1.
fn cancelling_room<T: Scalar>(model: &ModelView<'_, T>, shape: &Shape, with_rewards: bool) -> f64 {
    let entries = match (model.has_bounds(), with_rewards) {
        (true, _) => shape.entries,
        (false, true) => model.summary().short.widest as f64,
        (false, false) => 0.0,
    };
    2.0 * entries * shape.greatest_radius.min(1.0)
}

/// n + 12, for moving the room of short rows' states by their rewards.
fn moving_roundings(shape: &Shape) -> f64 {
    /// Beside the sum of the moved room: forming a moved term, and the table's part below the ceiling.
    const STEPS: f64 = 8.0;
    shape.listed_depth + STEPS + REWARD_ROUNDINGS
}

/// 4n + 3d + K + 24.
fn kernel_roundings(shape: &Shape, table_ranks: f64) -> f64 {
    /// The free mass, the room at the threshold, the lower bounds' moment and the extra room's.
    const ROW_SUMS: f64 = 4.0;
    /// A dense row's walk has a mass, a moment and an end.
    const WALK_SUMS: f64 = 3.0;
    /// Forming a term of one of the row's sums, and joining that sum to the rest.
    const AROUND_A_SUM: f64 = 5.0;
    /// A table entry's difference and product, its product with b, and adding that on.
    const AROUND_THE_TABLE: f64 = 4.0;
    let row = ROW_SUMS * shape.listed_depth.max(shape.dense_depth);
    row + WALK_SUMS * shape.walk_depth + table_ranks + (ROW_SUMS * AROUND_A_SUM + AROUND_THE_TABLE)
}

/// 5k + 3m + 12, for a row that is built and fills up to m unlisted states.
fn built_row_roundings<T: Scalar>(model: &ModelView<'_, T>, shape: &Shape) -> f64 {
    /// Its lower bound, its room, the mass left before and after it, and the expectation.
    const EACH_LISTED: f64 = 5.0;
    /// The mass left after it, which errs at both ends, and the expectation.
    const EACH_UNLISTED: f64 = 3.0;
    /// The last state to get mass, which is filled in part.
    const LAST_STATE: f64 = 8.0;
    let summary = model.summary();
    let unlisted = match (model.has_bounds(), summary.greatest_radius > *model.zero()) {
        (false, _) => shape.entries,
        (true, true) => (1.0 / summary.least_radius.to_f64() + 2.0).min(shape.states),
        (true, false) => 0.0,
    };
    EACH_LISTED * shape.entries + EACH_UNLISTED * unlisted + (LAST_STATE + REWARD_ROUNDINGS)
}
