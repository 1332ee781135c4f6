//! Both sides' best play, and the bounds that hold the totals between them.
//!
//! Against a hostile nature, one side leads: it changes its choices only where that strictly gains, and
//! the other answers in full. The leader is the side that gains by getting on, since it is the one that
//! could be lured into idling on a tie.

use super::Sign;
use super::arena::Arena;
use super::budget::{Budget, Patience, Toll, noise};
use super::choices::ROOM;
use super::excess::Errors;
use super::menu::{Side, Source};
use super::plan::Plan;
use super::proof::Demand;
use super::solo::Solo;
use crate::chain::Rows;
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sweep::Interval;

/// The choice that is held gains its toll, so another must gain this many.
const LEAST_TOLLS: f64 = 2.0;

/// The answering side's last problem, which holds the leader's choices.
pub(super) struct Duel<'a, T: Scalar> {
    answer: Solo<'a, T>,
    /// Why the search was cut short, if it was.
    pub(super) ending: Ending,
    is_contested: bool,
    toll: Option<Toll>,
}

/// When the leader switches.
#[derive(Clone, Copy)]
struct Fuss<'a> {
    /// What that must gain.
    least: Magnitude,
    /// Whether a state's total is good enough as it is.
    is_content: &'a dyn Fn(usize) -> bool,
}

pub(super) struct Outcome<T> {
    pub(super) plan: Plan<T>,
    pub(super) bounds: Interval<Result<Vec<T>, Ending>>,
}

impl<'a, T: Scalar> Arena<'a, T> {
    /// The problem of a side that plays these pairs, along with nature if `rows` are not given.
    fn side(
        &self,
        aim: Direction,
        in_play: Vec<bool>,
        rows: Option<Rows<T>>,
        totals: &[T],
    ) -> Result<Side<T>, Ending> {
        let is_nature_free = rows.is_none() && !self.ways.are_all_forced();
        let rows = rows.map_or_else(|| self.best_rows(&in_play, totals), Ok)?;
        Ok(Side { aim, in_play, rows, is_nature_free })
    }

    /// What the agent can get with nature's help, or against its given rows.
    pub(super) fn agents_side(
        &self,
        rows: Option<Rows<T>>,
        totals: &[T],
    ) -> Result<Side<T>, Ending> {
        self.side(Direction::Optimistic, self.region.in_play.clone(), rows, totals)
    }

    /// What a policy earns against nature, or with its given rows.
    fn policys_side(
        &self,
        policy: &[u32],
        rows: Option<Rows<T>>,
        totals: &[T],
    ) -> Result<Side<T>, Ending> {
        self.side(Direction::Pessimistic, self.following(policy), rows, totals)
    }

    /// A better guess, from both sides switching at once. That is quick, but may go in circles.
    fn warm_up(&'a self, guess: &[T], toll: Toll, budget: &mut Budget<'_>) -> Option<Vec<T>> {
        let side = self
            .agents_side(Some(self.best_rows(&self.region.in_play, guess).ok()?), guess)
            .ok()?;
        let mut solo = Solo::new(self, side, guess, budget).ok()?;
        solo.choose().and_then(|()| solo.relax(Some(toll), true, budget)).ok()?;
        Some(solo.state_totals())
    }

    /// What a pair gains on its state's total, given that it leaves the state.
    fn advantage(&self, pair: usize, rows: &Rows<T>, totals: &[T]) -> Option<T> {
        let (state, zero) = (self.ways.owner(pair), self.model.zero());
        let (mut rise, mut leaving, mut term) = (zero.clone(), zero.clone(), zero.clone());
        let reward = self.follow(pair, rows, |next, mass| {
            if next != state {
                rise.add_weighted_difference(mass, &totals[next], &totals[state], &mut term);
                leaving += mass;
            }
        });
        (leaving > *zero || reward != *zero)
            .then(|| if leaving > *zero { (rise + reward) / leaving } else { reward })
    }

    /// Switches to each state's best pair where that is worth the fuss, or anyhow.
    fn improve_policy(
        &self,
        policy: &mut [u32],
        totals: &[T],
        fuss: Option<Fuss<'_>>,
    ) -> Result<bool, Ending> {
        let (rows, mut has_switched) = (self.best_rows(&self.region.in_play, totals)?, false);
        for state in self.open_states() {
            let mut in_play = self.ways.pairs(state).filter(|&pair| self.region.in_play[pair]);
            let offers = in_play
                .clone()
                .filter_map(|pair| Some((self.advantage(pair, &rows, totals)?, pair)));
            let best = offers.reduce(|best, other| if other.0 > best.0 { other } else { best });
            let pair = match fuss {
                None => best.map(|best| best.1).or(in_play.next()),
                Some(Fuss { is_content, .. }) if is_content(state) => None,
                Some(Fuss { least, .. }) => best
                    .filter(|(gain, _)| gain > self.model.zero() && Magnitude::of(gain) > least)
                    .map(|best| best.1),
            };
            has_switched |= pair.is_some_and(|pair| {
                std::mem::replace(&mut policy[state], pair as u32) != pair as u32
            });
        }
        Ok(has_switched)
    }

    /// A hostile nature's rows, each changed if another is clearly worse for the agent. `None` if none is.
    fn improve_rows(
        &self,
        held: &Rows<T>,
        totals: &[T],
        Fuss { least, is_content }: Fuss<'_>,
    ) -> Result<Option<Rows<T>>, Ending> {
        let (in_play, mut has_switched) = (&self.region.in_play, false);
        let (fresh, zero) = (self.best_rows(in_play, totals)?, self.model.zero());
        let rows = self.rows(in_play, |pair, row| {
            let [old, new] = [held, &fresh]
                .map(|rows| self.advantage(pair, rows, totals).unwrap_or_else(|| zero.clone()));
            let size = Magnitude::of(&old) * self.model.format().roundoff() * ROOM;
            let is_better = !is_content(self.ways.owner(pair))
                && new < old
                && Magnitude::of(&old.minus(&new)) > least + size;
            // A change to a pair that the agent would not play anyhow is no news.
            has_switched |= is_better && old.negated() <= old.minus(&new);
            row.extend(
                if is_better { &fresh } else { held }
                    .row(pair)
                    .map(|(next, mass)| (next, mass.clone())),
            );
            Ok(())
        })?;
        Ok(has_switched.then_some(rows))
    }
}

impl<'a, T: Scalar> Duel<'a, T> {
    /// Plays from a guess at the totals, which are mostly of one `sign`. To find them only `roughly`, to a
    /// tolerance, the leader pays a toll.
    pub(super) fn new(
        arena: &'a Arena<'a, T>,
        sign: Sign,
        guess: &[T],
        roughly: Option<Magnitude>,
        budget: &mut Budget<'_>,
    ) -> Result<Self, Ending> {
        let is_contested =
            arena.direction == Direction::Pessimistic && !arena.ways.are_all_forced();
        let leader = if is_contested && sign == Sign::Minus {
            Direction::Pessimistic
        } else {
            Direction::Optimistic
        };
        let ceiling = (!arena.region.sure.members.is_empty())
            .then(|| leader.orient(arena.payoff.to_f64()).max(0.0));
        let toll = roughly.map(|tolerance| Toll { payer: leader, tolerance, ceiling });
        let enough = toll.and_then(|toll| toll.enough(arena.model.zero()));
        let warm =
            toll.filter(|_| is_contested).and_then(|toll| arena.warm_up(guess, toll, budget));
        let (guess, mut policy) = (warm.as_deref().unwrap_or(guess), arena.region.earners.clone());
        let mut side = match (is_contested, sign) {
            (false, _) => arena.agents_side(None, guess)?,
            (_, Sign::Minus) => {
                arena.agents_side(Some(arena.best_rows(&arena.region.in_play, guess)?), guess)?
            }
            (_, Sign::Plus) => {
                arena.improve_policy(&mut policy, guess, None)?;
                arena.policys_side(&policy, None, guess)?
            }
        };
        let (mut totals, mut patience) = (guess.to_vec(), Patience::default());
        for round in 0.. {
            let mut answer = Solo::new(arena, side, &totals, budget)?;
            let ending = answer.solve(toll, budget).err().unwrap_or(Ending::Converged);
            let earlier = std::mem::replace(&mut totals, answer.state_totals());
            let is_content = |state: usize| {
                enough
                    .as_ref()
                    .is_some_and(|enough| leader.orient(totals[state].clone()) >= *enough)
            };
            let least = noise(&totals)
                .max(toll.map_or(Magnitude::ZERO, |toll| toll.size(&totals) * LEAST_TOLLS));
            let goes_on = is_contested
                && ending.is_converged()
                && (round == 0 || patience.lasts(&earlier, &totals, leader));
            let next = match sign {
                _ if !goes_on => None,
                Sign::Minus => arena
                    .improve_rows(
                        &answer.side.rows,
                        &totals,
                        Fuss { least, is_content: &is_content },
                    )?
                    .map(|rows| arena.agents_side(Some(rows), &totals)),
                Sign::Plus => arena
                    .improve_policy(
                        &mut policy,
                        &totals,
                        Some(Fuss { least, is_content: &is_content }),
                    )?
                    .then(|| arena.policys_side(&policy, None, &totals)),
            };
            match next {
                Some(next) => side = next?,
                None => return Ok(Self { answer, ending, is_contested, toll }),
            }
        }
        unreachable!("the policies are capped")
    }

    pub(super) fn totals(&self) -> Vec<T> {
        self.answer.state_totals()
    }

    /// The lower bound is on what the plan's policy earns.
    pub(super) fn conclude(
        self,
        tolerance: Magnitude,
        budget: &mut Budget<'_>,
    ) -> Result<Outcome<T>, Ending> {
        let (totals, Self { answer, ending, is_contested, toll }) = (self.totals(), self);
        let (arena, errors) = (answer.arena, Errors::new(answer.arena, Magnitude::ZERO));
        let bound = |solo: Result<Solo<'a, T>, Ending>, budget: &mut Budget<'_>| match ending {
            Ending::Stopped => Err(ending),
            _ => solo?.bound(Demand { errors: &errors, tolerance, toll }, budget),
        };

        if answer.side.aim == Direction::Pessimistic {
            let mut policy = arena.region.earners.clone();
            let played = (0..arena.ways.pair_count()).filter(|&pair| answer.side.in_play[pair]);
            played.for_each(|pair| policy[arena.ways.owner(pair)] = pair as u32);
            let rows = arena.best_rows(&arena.region.in_play, &totals)?;
            let above =
                Solo::new(arena, arena.agents_side(Some(rows.clone()), &totals)?, &totals, budget);
            let bounds = Interval { low: bound(Ok(answer), budget), high: bound(above, budget) };
            return Ok(Outcome { plan: Plan { policy, rows }, bounds });
        }

        let plan = answer.plan()?;
        let below = if is_contested {
            Solo::new(arena, arena.policys_side(&plan.policy, None, &totals)?, &totals, budget)
        } else {
            let mut nodes = answer.nodes.clone();
            for (node, may_rest) in nodes.may_rest.iter_mut().enumerate() {
                *may_rest &= answer.menu.sources[answer.choices.of(node)] == Source::Rest;
            }
            Ok(Solo::on(
                arena,
                arena.policys_side(&plan.policy, Some(plan.rows.clone()), &totals)?,
                nodes,
                &totals,
            ))
        };
        Ok(Outcome {
            bounds: Interval { high: bound(Ok(answer), budget), low: bound(below, budget) },
            plan,
        })
    }
}
