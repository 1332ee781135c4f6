//! A first guess at the totals, on which the number of policies depends more than on anything else.

use super::Sign;
use super::arena::Arena;
use super::region::Fate;
use crate::model::Graph;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// A step towards where the agent wants to be counts for this many of the largest rewards.
const STEP_WEIGHT: f64 = 1024.0;

/// Totals whose best actions head for the goal, or the best reward if totals are positive, or else an end.
pub(super) fn heading<T: Scalar>(arena: &Arena<'_, T>, sign: Sign) -> Vec<T> {
    let (model, fates, summary) = (arena.model, &arena.region.fates, arena.model.summary());
    let has_goals = !arena.region.sure.members.is_empty();
    let is_wanted = |&state: &usize| match sign {
        _ if has_goals => fates[state] == Fate::Goal,
        Sign::Plus => model.pairs(state).any(|pair| *pair.reward == summary.greatest_reward),
        Sign::Minus => fates[state] == Fate::Nothing,
    };
    let distances = arena.ways.sources.distances((0..fates.len()).filter(is_wanted));
    let beyond = distances
        .iter()
        .filter(|&&distance| distance != Graph::FAR)
        .max()
        .map_or(1, |furthest| furthest + 1);
    let largest = Magnitude::largest([&summary.least_reward, &summary.greatest_reward]);
    let step = match (largest * STEP_WEIGHT).to_scalar::<T>(model.precision()) {
        _ if has_goals => arena.payoff.over(&arena.payoff.constant(beyond.into())),
        Some(step) if (step.constant(f64::from(beyond) * STEP_WEIGHT) * &step).is_finite() => step,
        _ => model.zero().clone(),
    };
    let level = if has_goals || sign == Sign::Plus { f64::from(beyond) } else { 0.0 };
    let total = |(fate, &distance): (&Fate, &u32)| match fate {
        Fate::Open => step.constant(level - f64::from(distance.min(beyond))) * &step,
        Fate::Goal => arena.payoff.clone(),
        Fate::Nothing | Fate::Infinite => model.zero().clone(),
    };
    fates.iter().zip(&distances).map(total).collect()
}
