//! Bounds on the gain of each state, where no one backup gives them: because the gains differ, or
//! because the bias of states that are left for good is too large for the scalar.
//!
//! A vector U is above every gain if no move and no reply raises it on average, and if no move that
//! can recur earns more than U under some bias. The same with the signs turned, for the moves of one
//! policy, bounds what that policy earns from below. `docs/guarantees.md` has the argument.

mod bounding;
mod errors;
mod moves;
mod recurrence;

use std::sync::Arc;

use bounding::bound;
use errors::Errors;
use nalgebra::DVector;

use super::game::Game;
use super::improve::Evaluated;
use crate::criteria::{Bound, Gains};
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::scalar::{Arithmetic, Magnitude, Scalar, slices};
use crate::solve::Solution;
use crate::sweep::{Interval, Side, TOLERANCES};

/// The solution of a policy that seems optimal, if bounds can be proved for it.
pub(super) fn solution<T: Scalar>(
    game: Game<'_, T>,
    found: &Evaluated<T>,
    tolerance: Magnitude,
) -> Option<Solution<T>> {
    let (model, Evaluated { policy, values }) = (game.model, found);
    (!model.rounding().lost_a_way()).then_some(())?;
    let errors = Errors::new(game);
    let low = bound(game, &errors, found, Direction::Pessimistic, tolerance)?;
    let high = bound(game, &errors, found, Direction::Optimistic, tolerance)?;

    let (least, greatest) = (slices::least(&low), slices::greatest(&high));
    let has_one_gain =
        values.has_one_gain() || (!errors.are_none() && is_within(least, greatest, tolerance));

    let shift = &model.summary().greatest_reward;
    let shifted = |ends: &[T], side: Side| {
        let end = |(state, end): (usize, &T)| {
            Some(side.sum(shift, end)?.with_derivatives_of(|| values.gain(state).plus(shift)))
        };
        ends.iter().enumerate().map(end).collect::<Option<Vec<T>>>()
    };
    let bounds = Interval { low: shifted(&low, Side::Below)?, high: shifted(&high, Side::Above)? };
    let estimate = |state: usize| {
        let gain = values.gain(state).plus(shift).changed(T::simplify);
        gain.greater(&bounds.low[state]).lesser(&bounds.high[state]).clone()
    };
    let gains = Gains::new((0..model.state_count()).map(estimate).collect(), bounds);
    let bound = if has_one_gain { Bound::Gain(gains.hull) } else { Bound::Gains(Arc::new(gains)) };

    let actions = policy.choices.iter().map(|choice| choice.action as usize).collect();
    let mut solution = Solution::by_state(
        actions,
        policy.rows.to_matrix(),
        slices::centred(&values.bias).into(),
        bound,
        model.first_state(),
    );
    if let Some(mixture) = &game.operator.mixture {
        solution.policy = (0..model.state_count()).map(|state| mixture.likeliest(state)).collect();
    }
    Some(judged(solution, tolerance))
}

/// Says that a solution has not converged, unless the bounds that it holds are close enough.
pub(super) fn judged<T: Scalar>(mut solution: Solution<T>, tolerance: Magnitude) -> Solution<T> {
    let are_close = |(low, high): (DVector<T>, DVector<T>)| {
        low.iter().zip(&high).all(|(low, high)| is_within(low, high, tolerance))
    };
    if !solution.gain_bounds().is_some_and(are_close) {
        solution.end(Ending::Rounding, false);
    }
    solution
}

fn is_within<T: Scalar>(low: &T, high: &T, tolerance: Magnitude) -> bool {
    let width = Magnitude::of(&high.minus(low));
    (width + width * T::format(low.precision()).compounded(1.0) + low.sum_underflow())
        .is_below(tolerance * TOLERANCES)
}
