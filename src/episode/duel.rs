//! Both sides' best play, and the bounds that hold the totals between them.
//!
//! Against a hostile nature, one side leads: it changes its choices only where that strictly gains, and
//! the other answers in full. The leader is the side that gains by getting on, since it is the one that
//! could be lured into idling on a tie.

use super::Sign;
use super::arena::Arena;
use super::choices::ROOM;
use super::excess::Errors;
use super::menu::{Side, Source};
use super::plan::Plan;
use super::solo::{Budget, Patience, Solo, noise};
use crate::chain::Rows;
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sweep::Interval;

/// The answering side's last problem, which holds the leader's choices.
pub(super) struct Duel<'a, T: Scalar> {
    answer: Solo<'a, T>,
    /// Why the search was cut short, if it was.
    pub(super) ending: Ending,
    is_contested: bool,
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

    /// Switches to each state's best pair where that gains more than the `least`, or anyhow.
    fn improve_policy(
        &self,
        policy: &mut [u32],
        totals: &[T],
        least: Option<Magnitude>,
    ) -> Result<bool, Ending> {
        let (rows, mut has_switched) = (self.best_rows(&self.region.in_play, totals)?, false);
        for state in self.open_states() {
            let mut in_play = self.ways.pairs(state).filter(|&pair| self.region.in_play[pair]);
            let offers = in_play
                .clone()
                .filter_map(|pair| Some((self.advantage(pair, &rows, totals)?, pair)));
            let best = offers.reduce(|best, other| if other.0 > best.0 { other } else { best });
            let pair = match least {
                None => best.map(|best| best.1).or(in_play.next()),
                Some(least) => best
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
    fn improve_rows(&self, held: &Rows<T>, totals: &[T]) -> Result<Option<Rows<T>>, Ending> {
        let (in_play, least, mut has_switched) = (&self.region.in_play, noise(totals), false);
        let (fresh, zero) = (self.best_rows(in_play, totals)?, self.model.zero());
        let rows = self.rows(in_play, |pair, row| {
            let [old, new] = [held, &fresh]
                .map(|rows| self.advantage(pair, rows, totals).unwrap_or_else(|| zero.clone()));
            let size = Magnitude::of(&old) * self.model.format().roundoff() * ROOM;
            let is_better = new < old && Magnitude::of(&old.minus(&new)) > least + size;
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
    /// Plays from a guess at the totals, which are mostly of one `sign`.
    pub(super) fn new(
        arena: &'a Arena<'a, T>,
        sign: Sign,
        guess: &[T],
        budget: &mut Budget<'_>,
    ) -> Result<Self, Ending> {
        let is_contested =
            arena.direction == Direction::Pessimistic && !arena.ways.are_all_forced();
        let mut policy = arena.region.earners.clone();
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
            let ending = answer.solve(budget).err().unwrap_or(Ending::Converged);
            let earlier = std::mem::replace(&mut totals, answer.state_totals());
            let leader =
                if sign == Sign::Plus { Direction::Optimistic } else { Direction::Pessimistic };
            let goes_on = is_contested
                && ending.is_converged()
                && (round == 0 || patience.lasts(&earlier, &totals, leader));
            let next = match sign {
                _ if !goes_on => None,
                Sign::Minus => arena
                    .improve_rows(&answer.side.rows, &totals)?
                    .map(|rows| arena.agents_side(Some(rows), &totals)),
                Sign::Plus => arena
                    .improve_policy(&mut policy, &totals, Some(noise(&totals)))?
                    .then(|| arena.policys_side(&policy, None, &totals)),
            };
            match next {
                Some(next) => side = next?,
                None => return Ok(Self { answer, ending, is_contested }),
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
        let (totals, Self { answer, ending, is_contested }) = (self.totals(), self);
        let (arena, errors) = (answer.arena, Errors::new(answer.arena, Magnitude::ZERO));
        let bound = |solo: Result<Solo<'a, T>, Ending>, budget: &mut Budget<'_>| match ending {
            Ending::Stopped => Err(ending),
            _ => solo?.bound(errors, tolerance, budget),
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
