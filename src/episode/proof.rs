//! A bound on what one side can get. With free cycles joined into nodes, any vector that no exit
//! exceeds is above the totals. It is found as the computed totals plus those of a second problem,
//! whose rewards are the exits' excesses and a little to spare.

use super::budget::{Budget, Toll};
use super::choices::{ENTRY_WORK, Offer};
use super::excess::{Errors, Gauge, Split};
use super::search::{ACCURACY, RELAXED_ROUNDS};
use super::solo::Solo;
use crate::ending::Ending;
use crate::scalar::{Arithmetic, Magnitude, Scalar, slices};
use crate::sweep::Side;

/// The most checks of one attempt. Two or three are usual.
const ROUNDS: u32 = 48;

/// Where a linear solve has left an excess, this many times that is spared. It is done so often at most.
const GROWTH: f64 = 4.0;
const GROWINGS: u32 = 6;

/// The share of the tolerance that one bound may take.
const SHARE: f64 = 0.5;

/// What each step has to spare.
#[derive(Clone, Copy)]
enum Spare {
    /// As much as a toll, which passes alone can be accurate to.
    Toll(Toll),
    /// A share of the greatest excess.
    Share(f64),
}

/// The first settles ties at once, and the second suits plays that last very long.
const GENEROUS: Spare = Spare::Share(1.0);
const THRIFTY: Spare = Spare::Share(1e-9);

/// What is asked of a bound.
#[derive(Clone, Copy)]
pub(super) struct Demand<'a, T> {
    pub(super) errors: &'a Errors<T>,
    pub(super) tolerance: Magnitude,
    /// The one that the totals were found under.
    pub(super) toll: Option<Toll>,
}

type Bound<T> = Result<Vec<T>, Ending>;

impl<T: Scalar> Solo<'_, T> {
    /// For each state, a total that the side cannot beat: as near as the tolerance asks, if it can be.
    pub(super) fn bound(
        mut self,
        Demand { errors, tolerance, toll }: Demand<'_, T>,
        budget: &mut Budget<'_>,
    ) -> Bound<T> {
        let (arena, aim) = (self.arena, self.side.aim);
        if let Some(toll) = toll {
            let mut solo = if toll.payer == aim {
                self.with_tops_ended(toll).with_plateaus_joined(tolerance)
            } else {
                self
            };
            return solo.attempt(errors, Spare::Toll(toll), budget);
        }
        let given = self.state_totals();
        let is_near = |best: &Bound<T>| {
            let is_near = |bound: &[T], state: usize| {
                Magnitude::of(&bound[state].minus(&given[state])) < tolerance * SHARE
            };
            best.as_ref().is_ok_and(|bound| arena.open_states().all(|state| is_near(bound, state)))
        };
        let tighter = |best: Bound<T>, other: Bound<T>| match (best, other) {
            (Ok(best), Ok(other)) => {
                let lesser =
                    |(a, b): (T, T)| if aim.orient(b.minus(&a)) < a.zero_like() { b } else { a };
                Ok(best.into_iter().zip(other).map(lesser).collect())
            }
            (best, other) => other.or(best),
        };
        let mut best = self.attempt(errors, GENEROUS, budget);
        if !is_near(&best) {
            best = tighter(best, self.attempt(errors, THRIFTY, budget));
        }
        if !is_near(&best) {
            best = tighter(
                best,
                self.with_plateaus_joined(tolerance).attempt(errors, THRIFTY, budget),
            );
        }
        best
    }

    fn excesses(&self, errors: &Errors<T>, rest: Option<&[T]>) -> Bound<T> {
        let (gauge, zero) =
            (Gauge::new(self, errors, Split { base: &self.totals, rest }), self.arena.model.zero());
        let mut all = Vec::with_capacity(self.menu.rewards.len());
        for node in 0..self.nodes.sink() {
            for exit in self.menu.exits(node) {
                let excess = gauge.excess(node, exit).ok_or(Ending::Rounding)?;
                // No totals can help an exit that does not leave.
                (self.menu.leaves(exit) || excess <= *zero)
                    .then_some(())
                    .ok_or(Ending::Rounding)?;
                all.push(excess);
            }
        }
        // The totals of the ends are exact.
        all.resize(self.menu.rewards.len(), zero.clone());
        Ok(all)
    }

    fn attempt(&mut self, errors: &Errors<T>, kind: Spare, budget: &mut Budget<'_>) -> Bound<T> {
        let (zero, is_free) = (self.arena.model.zero(), self.side.is_nature_free);
        let (mut rest, mut excesses) = (vec![zero.clone(); self.nodes.count()], Vec::new());
        let (mut spare, mut growings, mut work) = (Magnitude::ZERO, 0, 0);
        let mut may_relax = matches!(kind, Spare::Toll(_));
        for round in 0..ROUNDS {
            if is_free {
                self.reply(&self.by_state(|node| self.totals[node].plus(&rest[node])))?;
            }
            if is_free || round == 0 {
                excesses = self.excesses(errors, None)?;
            }
            let worst = match round {
                0 => slices::greatest(&excesses).clone(),
                _ => slices::greatest(&self.excesses(errors, Some(&rest))?).clone(),
            };
            if worst <= *zero {
                let sums =
                    self.totals.iter().zip(&rest).map(|(base, rest)| Side::Above.sum(base, rest));
                let sums: Vec<T> = sums.collect::<Option<_>>().ok_or(Ending::Overflow)?;
                return Ok(self.by_state(|node| sums[node].clone()));
            }

            spare = match kind {
                _ if round > 0 => spare,
                Spare::Toll(toll) => toll.size(&self.totals),
                Spare::Share(share) => Magnitude::of(&worst) * share,
            };
            let (mut rewards, least) = (self.with_spare(&excesses, spare)?, spare * ACCURACY);
            let has_switched =
                self.choices.improve(&Offer::new(&self.menu, &rewards), &rest, least);
            if round > 0 && !has_switched && !(is_free && self.has_moved(&rewards, &rest, least)) {
                growings += 1;
                (growings <= GROWINGS).then_some(()).ok_or(Ending::Rounding)?;
                spare = spare.max(Magnitude::of(&worst)) * GROWTH;
                rewards = self.with_spare(&excesses, spare)?;
            }
            may_relax =
                may_relax && self.relax_rest(&rewards, &mut rest, spare * ACCURACY, budget)?;
            if !may_relax {
                if round > 0 && has_switched {
                    self.look_ahead(&rewards, None, rest.clone(), least, work);
                }
                self.announce(&mut budget.chains);
                let ended = self.choices.make_ending(&self.menu).or(Err(Ending::Rounding))?;
                work = budget.chains.allowance.work;
                rest = self.choices.evaluate(
                    &Offer::new(&self.menu, &rewards),
                    ended,
                    &rest,
                    &mut budget.chains,
                )?;
                work -= budget.chains.allowance.work;
                rest[self.nodes.sink()..].fill(zero.clone());
            }
        }
        Err(Ending::Rounding)
    }

    /// Whether passes alone have solved the second problem.
    fn relax_rest(
        &mut self,
        rewards: &[T],
        rest: &mut [T],
        accuracy: Magnitude,
        budget: &mut Budget<'_>,
    ) -> Result<bool, Ending> {
        let Some(mut relaxation) = self.relaxation() else { return Ok(false) };
        let offer = Offer::new(&self.menu, rewards);
        relaxation.sort(&self.totals);
        for _ in 0..RELAXED_ROUNDS {
            let change = relaxation.improve(&mut self.choices, &offer, rest, accuracy).change;
            if change <= accuracy || relaxation.is_slow() {
                return Ok(change <= accuracy);
            }
            let entries =
                relaxation.settle(&self.choices, &offer, rest, change, accuracy * ACCURACY);
            budget
                .chains
                .allowance
                .pay(ENTRY_WORK * (entries + self.menu.rows.masses.len() as u64))?;
        }
        Ok(false)
    }

    fn with_spare(&self, excesses: &[T], spare: Magnitude) -> Bound<T> {
        let spare: T = spare.to_scalar(self.arena.model.precision()).ok_or(Ending::Overflow)?;
        let mut rewards: Vec<T> = excesses.iter().map(|excess| excess.plus(&spare)).collect();
        // A node with no states has its total exactly.
        let stateless = (0..self.nodes.count()).filter(|&node| self.nodes.members(node).is_empty());
        stateless.for_each(|node| rewards[self.menu.exits(node)].fill(spare.zero_like()));
        Ok(rewards)
    }
}
