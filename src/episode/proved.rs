//! What a search for the totals has found, and whether that is enough.

use std::cmp::Ordering;

use super::Episode;
use super::arena::Arena;
use super::budget::Budget;
use super::duel::{Duel, Outcome};
use super::region::Fate;
use super::totals::{Sign, Totals};
use crate::chain::Rows;
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sweep::Interval;

/// With up to this many open states, linear solves take next to no time.
const SMALL: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Proved<T> {
    pub(crate) totals: Totals<T>,
    pub(crate) play: Play<T>,
    pub(crate) ending: Ending,
}

/// The action numbers of a policy that earns the lower bounds, and nature's rows for it.
#[derive(Clone, Debug)]
pub(crate) struct Play<T> {
    pub(crate) policy: Vec<usize>,
    pub(crate) rows: Rows<T>,
}

/// How a search is made.
#[derive(Clone, Copy)]
struct Approach {
    /// That which the totals are taken to have, and which decides who leads.
    sign: Sign,
    /// Whether it is under a toll.
    is_rough: bool,
}

impl<T: Scalar> Proved<T> {
    /// Large models are first solved roughly, under a toll, and small ones to the last digit. If that
    /// leaves the bounds too far apart, the other way is tried from there; and so is the other leader, if
    /// rewards have both signs.
    pub(super) fn new(
        episode: &Episode,
        arena: &Arena<'_, T>,
        guess: Option<&[T]>,
        tolerance: Magnitude,
        budget: &mut Budget<'_>,
    ) -> Result<Self, Ending> {
        let (format, may_toll) = (
            arena.model.format(),
            arena.model.format().bits().is_some() && !arena.payoff.has_dual_type(),
        );
        let is_large = may_toll && format.fits_f64() && arena.open_states().nth(SMALL).is_some();
        let first = Approach { sign: episode.sign, is_rough: is_large };
        let mut best = Self::attempt(episode, arena, guess, tolerance, first, budget);
        let ending = |best: &Result<Self, Ending>| {
            *best.as_ref().map_or_else(|end| end, |best| &best.ending)
        };
        let mut retry = |best: Result<Self, Ending>, approach| {
            let guess = best.as_ref().ok().map(|best| &best.totals.values[..]).or(guess);
            match (Self::attempt(episode, arena, guess, tolerance, approach, budget), best) {
                (Ok(other), Ok(best)) => {
                    Ok(if other.totals.error() < best.totals.error() { other } else { best })
                }
                (other, best) => other.or(best),
            }
        };
        if matches!(ending(&best), Ending::Contested) {
            best = retry(best, Approach { sign: first.sign.other(), ..first });
        }
        if may_toll
            && matches!(ending(&best), Ending::Rounding | Ending::Contested | Ending::Overflow)
        {
            best = retry(best, Approach { is_rough: !is_large, ..first });
        }
        best
    }

    fn attempt(
        episode: &Episode,
        arena: &Arena<'_, T>,
        guess: Option<&[T]>,
        tolerance: Magnitude,
        Approach { sign, is_rough }: Approach,
        budget: &mut Budget<'_>,
    ) -> Result<Self, Ending> {
        let duel = Duel::new(
            arena,
            sign,
            &episode.guess(arena, guess),
            is_rough.then_some(tolerance),
            budget,
        )?;
        let (mut values, searched) = (duel.totals(), duel.ending);
        match searched {
            Ending::Converged | Ending::Capped | Ending::Stopped => {}
            failure => return Err(failure),
        }
        let Outcome { mut plan, bounds: Interval { low, high } } =
            duel.conclude(tolerance, budget)?;
        let rows = plan.complete(arena, &episode.ends.states, episode.ends.payoff)?;
        let policy = plan
            .policy
            .iter()
            .map(|&pair| arena.model.layout.choices[pair as usize].action as usize)
            .collect();

        let failure = low.as_ref().and(high.as_ref()).err().copied();
        let unsure = episode.unsure.or(arena.nature.unsure.get());
        let zero = arena.model.zero();
        episode.infinite().iter().for_each(|&state| values[state as usize].clone_from(zero));
        let end = |proved: Result<Vec<T>, Ending>, side| {
            within_reason(episode, arena, proved.ok().filter(|_| unsure.is_none()), &values, side)
        };
        let bounds = end(low, Sign::Minus)
            .zip(end(high, Sign::Plus))
            .map(|(low, high)| Interval { low, high });
        if let Some(Interval { low, high }) = &bounds {
            for ((value, low), high) in values.iter_mut().zip(low).zip(high) {
                *value =
                    value.greater(low).lesser(high).clone().with_derivatives_of(|| value.clone());
            }
        }
        let mut infinite = episode.infinite().to_vec();
        infinite.sort_unstable();
        if let Some(state) = unsure.filter(|_| !infinite.is_empty()) {
            return Err(Ending::Unsure { state });
        }

        let totals = Totals { values, bounds, infinite, infinity: episode.sign };
        let is_contested = episode.has_both_signs()
            && arena.direction == Direction::Pessimistic
            && !arena.ways.are_all_forced()
            && totals.error()
                > Magnitude::largest(&totals.values) * arena.model.format().roundoff().sqrt();
        let ending = match (unsure, failure) {
            _ if totals.error().is_below(tolerance) => Ending::Converged,
            (Some(state), _) => Ending::Unsure { state },
            _ if !searched.is_converged() => searched,
            (_, Some(failure)) => failure,
            _ if is_contested => Ending::Contested,
            _ => Ending::Rounding,
        };
        Ok(Self { totals, play: Play { policy, rows }, ending })
    }

    pub(super) fn convert<U: Scalar>(
        self,
        precision: U::Precision,
        tolerance: Magnitude,
    ) -> Result<Proved<U>, Ending> {
        let totals = self.totals.convert::<U>(precision).ok_or(Ending::Overflow)?;
        let Play { policy, rows: Rows { graph, masses } } = self.play;
        let masses = masses.iter().map(|mass| U::from_f64(mass.to_f64(), precision)).collect();
        let is_blurred = self.ending.is_converged() && !totals.error().is_below(tolerance);
        let ending = if is_blurred { Ending::Rounding } else { self.ending };
        Ok(Proved { totals, play: Play { policy, rows: Rows { graph, masses } }, ending })
    }
}

/// The bounds on one side: those that were proved, or that the signs of the rewards give, if either do.
fn within_reason<T: Scalar>(
    episode: &Episode,
    arena: &Arena<'_, T>,
    proved: Option<Vec<T>>,
    values: &[T],
    side: Sign,
) -> Option<Vec<T>> {
    let (zero, rounding) = (arena.model.zero(), arena.model.rounding());
    let beyond = if side == Sign::Plus { Ordering::Greater } else { Ordering::Less };
    let is_whole =
        !(rounding.reward.vanished || rounding.transition_reward.vanished || rounding.lost_a_way());
    let limit = match episode.ends.goals.is_empty() {
        false => Some(if episode.ends.payoff == side { &arena.payoff } else { zero }),
        true => (is_whole && !arena.ways.has(beyond)).then_some(zero),
    };
    let bound = |(state, value): (usize, &T)| {
        let own = proved.as_ref().map(|proved| &proved[state]);
        let is_known =
            arena.region.fates[state] != Fate::Open && (own.is_some() || episode.unsure.is_none());
        let tighter = own
            .into_iter()
            .chain(limit)
            .reduce(|a, b| if a.partial_cmp(b) == Some(beyond) { b } else { a });
        Some(if is_known { value } else { tighter? }.clone().with_derivatives_of(|| value.clone()))
    };
    values.iter().enumerate().map(bound).collect()
}
