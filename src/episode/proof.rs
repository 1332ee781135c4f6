//! A bound on what one side can get. With free cycles joined into nodes, any vector that no exit
//! exceeds is above the totals. It is found as the computed totals plus those of a second problem,
//! whose rewards are the exits' excesses and a little to spare.

use super::choices::Offer;
use super::excess::{Errors, Gauge, Split};
use super::solo::{Budget, Solo};
use crate::ending::Ending;
use crate::model::{Edge, Graph};
use crate::scalar::{Arithmetic, Magnitude, Scalar, slices};
use crate::sets::Ranking;
use crate::sweep::Side;

/// The most policies of the second problem. One or two are usual.
const ROUNDS: u32 = 48;

/// What each step has to spare, as a share of the greatest excess. The first settles ties at once, and
/// the second suits plays that last very long.
const GENEROUS: f64 = 1.0;
const THRIFTY: f64 = 1e-9;

/// Where the linear solve has left an excess, this many times that is spared. It is done so often at most.
const GROWTH: f64 = 4.0;
const GROWINGS: u32 = 6;

/// The share of the tolerance that one bound may take, and that a plateau's totals lie within.
const SHARE: f64 = 0.5;
const PLATEAU: f64 = 0.25;

impl<T: Scalar> Solo<'_, T> {
    /// For each state, a total that the side cannot beat: as near as the tolerance asks, if it can be.
    pub(super) fn bound(
        mut self,
        errors: Errors,
        tolerance: Magnitude,
        budget: &mut Budget<'_>,
    ) -> Result<Vec<T>, Ending> {
        let (aim, given) = (self.side.aim, self.state_totals());
        let is_near = |best: &Result<Vec<T>, Ending>| {
            let is_near = |bound: &[T], state: usize| {
                Magnitude::of(&bound[state].minus(&given[state])) < tolerance * SHARE
            };
            best.as_ref()
                .is_ok_and(|bound| self.arena.open_states().all(|state| is_near(bound, state)))
        };
        let tighter =
            |best: Result<Vec<T>, Ending>, other: Result<Vec<T>, Ending>| match (best, other) {
                (Ok(best), Ok(other)) => {
                    let lesser = |(a, b): (T, T)| {
                        if aim.orient(b.minus(&a)) < a.zero_like() { b } else { a }
                    };
                    Ok(best.into_iter().zip(other).map(lesser).collect())
                }
                (best, other) => other.or(best),
            };
        let mut best = self.attempt(errors, GENEROUS, budget);
        if !is_near(&best) {
            best = tighter(best, self.attempt(errors, THRIFTY, budget));
        }
        if !is_near(&best) {
            let nodes = self.nodes.joined(&self.plateaus(tolerance * PLATEAU));
            best = tighter(
                best,
                Solo::on(self.arena, self.side, nodes, &given).attempt(errors, THRIFTY, budget),
            );
        }
        best
    }

    /// Labels alike the nodes that lead to each other and have nearly the same total. A play may stay among
    /// them for longer than any error can be added up. Joining them only helps the side.
    fn plateaus(&self, height: Magnitude) -> Vec<u32> {
        let (ranking, mut levels) = (Ranking::new(&self.totals, &[]), vec![0; self.totals.len()]);
        let mut top = ranking.top();
        for &node in ranking.ascending().iter().rev() {
            if Magnitude::of(&self.totals[top].minus(&self.totals[node])) > height {
                top = node;
            }
            levels[node] = top;
        }
        let onwards = |node| {
            self.menu.exits(node).flat_map(move |exit| {
                self.menu.rows.row(exit).map(move |(next, _)| Edge::new(node, next))
            })
        };
        let level = (0..levels.len())
            .flat_map(onwards)
            .filter(|edge| levels[edge.from as usize] == levels[edge.to as usize]);
        Graph::from_edges(levels.len(), level.collect::<Vec<_>>().into_iter()).components()
    }

    fn excesses(&self, errors: Errors, rest: Option<&[T]>) -> Result<Vec<T>, Ending> {
        let (gauge, mut all) = (
            Gauge::new(self, errors, Split { base: &self.totals, rest }),
            Vec::with_capacity(self.menu.rewards.len()),
        );
        for node in 0..self.nodes.sink() {
            for exit in self.menu.exits(node) {
                let excess = gauge.excess(node, exit).ok_or(Ending::Rounding)?;
                // No totals can help an exit that does not leave.
                (self.menu.leaves(exit) || excess <= excess.zero_like())
                    .then_some(())
                    .ok_or(Ending::Rounding)?;
                all.push(excess);
            }
        }
        // The totals of the ends are exact.
        all.resize(self.menu.rewards.len(), self.arena.model.zero().clone());
        Ok(all)
    }

    fn attempt(
        &mut self,
        errors: Errors,
        share: f64,
        budget: &mut Budget<'_>,
    ) -> Result<Vec<T>, Ending> {
        let (zero, is_free) = (self.arena.model.zero(), self.side.is_nature_free);
        let (mut rest, mut excesses) = (vec![zero.clone(); self.nodes.count()], Vec::new());
        let (mut spare, mut growings, mut work) = (Magnitude::ZERO, 0, 0);
        self.announce(&mut budget.chains);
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

            spare = if round == 0 { Magnitude::of(&worst) * share } else { spare };
            let mut rewards = self.with_spare(&excesses, spare)?;
            let least = spare * SHARE;
            let has_switched =
                self.choices.improve(&Offer { menu: &self.menu, rewards: &rewards }, &rest, least);
            if round > 0 && has_switched {
                self.look_ahead(Some([&rewards, &rest]), least, work);
            } else if round > 0 {
                growings += 1;
                (growings <= GROWINGS).then_some(()).ok_or(Ending::Rounding)?;
                spare = spare.max(Magnitude::of(&worst)) * GROWTH;
                rewards = self.with_spare(&excesses, spare)?;
            }
            let ended = self.choices.make_ending(&self.menu).or(Err(Ending::Rounding))?;
            work = budget.chains.allowance.work;
            rest = self.choices.evaluate(
                &Offer { menu: &self.menu, rewards: &rewards },
                ended,
                &rest,
                &mut budget.chains,
            )?;
            work -= budget.chains.allowance.work;
            // The totals of the ends are known.
            rest[self.nodes.sink()..].fill(zero.clone());
        }
        Err(Ending::Rounding)
    }

    /// Nothing is spared at the ends, whose totals are exact.
    fn with_spare(&self, excesses: &[T], spare: Magnitude) -> Result<Vec<T>, Ending> {
        let (model, of_ends) = (self.arena.model, self.menu.exits(self.nodes.sink()).start);
        let spare: T = spare.to_scalar(model.precision()).ok_or(Ending::Overflow)?;
        let mut rewards: Vec<T> = excesses.iter().map(|excess| excess.plus(&spare)).collect();
        rewards[of_ends..].fill(model.zero().clone());
        Ok(rewards)
    }
}
