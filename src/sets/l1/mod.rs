//! L1 balls: the specification's set, and its part within the support.

mod aim;
mod kernel;
mod row;

use super::analysis::{
    PLAIN_HEADROOM, REWARD_ROUNDINGS, Shape, concave_in_radius, polytope_roundoff,
};
use super::{
    Allowed, Analysis, ConfidenceSet, Properties, Ranking, Room, SetKernel, longest_in_outlook,
    set_kernel,
};
use crate::kernel::{Reach, Sorting};
use crate::model::{ModelView, Pair, budget};
use crate::scalar::{Magnitude, Scalar};
use kernel::{L1, LEAST_GUESS};

/// No two distributions are further apart than this.
const WHOLE_SIMPLEX: f64 = 2.0;

#[derive(Clone, Debug)]
pub(super) struct L1Balls<const ON_SUPPORT: bool>;

impl<const ON_SUPPORT: bool> ConfidenceSet for L1Balls<ON_SUPPORT> {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        let receiver = match ON_SUPPORT {
            true => pair.support().max_by(|&a, &b| ranking.compare(a, b)).unwrap_or_default(),
            false => ranking.top(),
        };
        row::transfer(pair, ranking, receiver, row);
    }

    fn roundoff(&self, entries: usize) -> f64 {
        polytope_roundoff(entries)
    }

    fn properties(&self) -> Properties {
        Properties {
            exact_rows: true,
            needs_logarithm: false,
            follows_order: true,
            depends_on_support: ON_SUPPORT,
            needs_centre: true,
            radius_cap: WHOLE_SIMPLEX,
        }
    }

    /// Every row can put its budget on the same top state, unless the supports keep it from that.
    fn contraction<T: Scalar>(&self, model: &ModelView<'_, T>) -> T {
        if ON_SUPPORT { model.zero().clone() } else { model.eta() }
    }

    fn is_single_row<T: Scalar>(&self, pair: &Pair<'_, T>, _: usize) -> bool {
        pair.radius == pair.zero || (ON_SUPPORT && pair.support().nth(1).is_none())
    }

    fn reach<T: Scalar>(&self, pair: &Pair<'_, T>) -> Option<Vec<usize>> {
        pair.unmoved_reach().or_else(|| ON_SUPPORT.then(|| pair.support().collect()))
    }

    fn room<T: Scalar>(&self, pair: &Pair<'_, T>, allowed: Allowed<'_>) -> Option<Room<T>> {
        let shut = pair.transitions().filter(|(next, _)| !(allowed.has)(*next));
        Some(match shut.map(|(_, p)| p.clone()).reduce(|a, b| a + b) {
            None => Room::Enough,
            Some(_) if allowed.count == 0 => Room::Lacking,
            Some(mass) => Room::Spare(budget(pair.radius) - mass),
        })
    }

    fn kernel<T: Scalar>(&self, model: &ModelView<'_, T>) -> Option<SetKernel<T>> {
        let sorting = match model.summary().dense.rows {
            0 if ON_SUPPORT => Sorting::default(),
            0 => Sorting::for_rewards(model),
            // Dense rows walk through all the states, lowest first.
            _ => Sorting { top_first: false, sorted: model.state_count(), tabulated: 0 },
        };
        let kernel = match ON_SUPPORT || model.has_transition_rewards() {
            true => set_kernel!(L1<true>, sorting),
            false => set_kernel!(L1<false>, sorting),
        };
        let reach = if ON_SUPPORT { Reach::Support } else { Reach::Anywhere };
        Some(SetKernel { reach, longest_rewarded: longest_in_outlook(model), ..kernel })
    }

    fn analysis<T: Scalar>(&self, model: &ModelView<'_, T>, with_rewards: bool) -> Analysis {
        let (shape, rounding) = (Shape::of(model), model.rounding());
        let centring = if ON_SUPPORT || with_rewards { OWN_TOP_ROUNDINGS } else { 0.0 };
        let in_kernel = listed_roundings(&shape).max(dense_roundings(&shape)) + centring;
        Analysis {
            roundings: if with_rewards {
                (in_kernel + REWARD_ROUNDINGS).max(built_row_roundings(&shape))
            } else {
                in_kernel
            },
            from_rows: rounding.row,
            from_defect: rounding.defect,
            // The budget is half the radius, and moves the maximum by at most V for each unit.
            from_radii: concave_in_radius(model, rounding.radius.absolute * Magnitude::new(0.5)),
            from_underflow: model.format().underflow(),
            products: if ON_SUPPORT { shape.all_products() } else { shape.listed_products() },
            headroom: PLAIN_HEADROOM,
        }
    }
}

/// Centring the values on the row's own top, and adding it back, for both ends of the sum.
const OWN_TOP_ROUNDINGS: f64 = 4.0;

/// The product, the budget's term and their difference, with one for the budget itself.
const LAST_STEPS: f64 = 4.0;

/// For short and sparse rows: 2n + 4.
fn listed_roundings(shape: &Shape) -> f64 {
    let (choosing_threshold, evaluating) = (shape.listed_depth, shape.listed_depth + LAST_STEPS);
    choosing_threshold + evaluating
}

/// For dense rows: 3(n + dβ) + 10, where the walk covers a mass of β.
fn dense_roundings(shape: &Shape) -> f64 {
    /// The mass, the moment, and the place where the walk ends.
    const SUMS: f64 = 3.0;
    /// The last steps, and two for joining each of those sums to the row's pass.
    const JOINS: f64 = LAST_STEPS + 2.0 * SUMS;
    let budget = (shape.greatest_radius / WHOLE_SIMPLEX).min(1.0);
    let starts_from_guess = budget * shape.states >= LEAST_GUESS as f64;
    let walked = if starts_from_guess { 1.0 } else { budget };
    if shape.dense_depth == 0.0 {
        0.0
    } else {
        SUMS * (shape.dense_depth + shape.walk_depth * walked) + JOINS
    }
}

/// For a row that is built: 3k + 10.
fn built_row_roundings(shape: &Shape) -> f64 {
    // The mass that moves is a sum over the entries, and errs at its giver and at its receiver.
    let (each_end, expectation) = (shape.entries + 2.0, shape.entries + 2.0);
    each_end + each_end + expectation + REWARD_ROUNDINGS
}
