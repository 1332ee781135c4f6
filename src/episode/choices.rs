//! One exit for each node: making it better, making it end, and what it is worth.

use super::menu::Menu;
use crate::chain::{ChainSolver, Rows, Values};
use crate::ending::Ending;
use crate::model::{Edge, Graph};
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// A switch must gain this many roundoffs of the numbers that it compares.
pub(super) const ROOM: f64 = 16.0;

/// The transitions of a sweep that one entry of a pass, or of a chain, costs as much as.
pub(super) const ENTRY_WORK: u64 = 40;

/// A menu with some rewards, one for each exit.
pub(super) struct Offer<'a, T> {
    pub(super) menu: &'a Menu<T>,
    pub(super) rewards: &'a [T],
    /// A node whose exit is worth this much keeps it.
    pub(super) enough: Option<&'a T>,
}

impl<'a, T: Scalar> Offer<'a, T> {
    pub(super) fn new(menu: &'a Menu<T>, rewards: &'a [T]) -> Self {
        Self { menu, rewards, enough: None }
    }

    #[inline(always)]
    pub(super) fn worth(&self, exit: usize, totals: &[T], term: &mut T) -> T {
        let mut worth = self.rewards[exit].clone();
        for (next, mass) in self.menu.rows.row(exit) {
            worth.add_product(mass, &totals[next], term);
        }
        worth
    }
}

/// By node. The last but one is the sink.
#[derive(Clone, Debug)]
pub(super) struct Choices(Vec<u32>);

impl Choices {
    pub(super) fn none(nodes: usize) -> Self {
        Self(vec![u32::MAX; nodes])
    }

    #[inline]
    pub(super) fn of(&self, node: usize) -> usize {
        self.0[node] as usize
    }

    /// A node's exit, if it has one that leaves.
    #[inline]
    pub(super) fn held<T: Scalar>(&self, menu: &Menu<T>, node: usize) -> Option<usize> {
        Some(self.of(node)).filter(|exit| menu.exits(node).contains(exit) && menu.leaves(*exit))
    }

    fn sink(&self) -> usize {
        self.0.len() - 2
    }

    /// Takes a node's best exit if that gains more than rounding and the `least`. Gives what the
    /// exit that it then holds is worth, and whether it has switched.
    #[inline(always)]
    pub(super) fn improve_one<T: Scalar>(
        &mut self,
        offer: &Offer<'_, T>,
        node: usize,
        totals: &[T],
        least: Magnitude,
        term: &mut T,
    ) -> Option<(T, bool)> {
        let (menu, held) = (offer.menu, self.of(node));
        let mut leader = self.held(menu, node).map(|held| (offer.worth(held, totals, term), false));
        if leader.as_ref().zip(offer.enough).is_some_and(|((worth, _), enough)| worth >= enough) {
            return leader;
        }
        for exit in menu.exits(node).filter(|&exit| exit != held && menu.leaves(exit)) {
            let worth = offer.worth(exit, totals, term);
            let beats = |(best, _): &(T, bool)| {
                worth > *best && {
                    let size = Magnitude::of(best) + Magnitude::of(&offer.rewards[exit]);
                    Magnitude::of(&worth.minus(best))
                        > least + size * T::format(best.precision()).roundoff() * ROOM
                }
            };
            if leader.as_ref().is_none_or(beats) {
                (leader, self.0[node]) = (Some((worth, true)), exit as u32);
            }
        }
        leader
    }

    /// Takes the best exits against some totals, and says whether any has changed.
    pub(super) fn improve<T: Scalar>(
        &mut self,
        offer: &Offer<'_, T>,
        totals: &[T],
        least: Magnitude,
    ) -> bool {
        let mut term = totals[0].zero_like();
        let switched = (0..self.0.len())
            .filter_map(|node| self.improve_one(offer, node, totals, least, &mut term));
        switched.fold(false, |any, (_, switched)| any | switched)
    }

    /// For each node, those whose exits lead there.
    fn sources<T: Scalar>(&self, menu: &Menu<T>) -> Graph {
        let chosen = (0..self.0.len())
            .filter(|&node| node != self.sink() && menu.exits(node).contains(&self.of(node)));
        let entering = |node| {
            menu.rows
                .graph
                .neighbours(self.of(node))
                .iter()
                .map(move |&next| Edge::new(next as usize, node))
        };
        Graph::from_edges(self.0.len(), chosen.flat_map(entering))
    }

    /// Gives other exits to the nodes that never get to the sink. Fails with whether each does now.
    pub(super) fn make_ending<T: Scalar>(&mut self, menu: &Menu<T>) -> Result<Ended, Vec<bool>> {
        let sources = self.sources(menu);
        let mut ends: Vec<bool> =
            sources.distances([self.sink()]).iter().map(|&far| far != Graph::FAR).collect();
        if !ends.contains(&false) {
            return Ok(Ended { sources });
        }
        let stuck = (0..ends.len()).filter(|&node| !ends[node]).flat_map(|node| menu.exits(node));
        let entering = |exit| {
            menu.rows.graph.neighbours(exit).iter().map(move |&next| Edge::new(next as usize, exit))
        };
        let entering = Graph::from_edges(ends.len(), stuck.flat_map(entering));
        let mut queue: std::collections::VecDeque<usize> =
            (0..ends.len()).filter(|&node| ends[node]).collect();
        while let Some(reached) = queue.pop_front() {
            for node in entering.neighbours(reached).iter().map(|&exit| menu.node_of(exit as usize))
            {
                if !ends[node] {
                    // A chance that is too small for `f64` still beats none.
                    let chance = |exit| {
                        let masses = menu
                            .rows
                            .row(exit)
                            .filter(|(next, _)| ends[*next])
                            .map(|(_, mass)| mass.to_f64());
                        masses.reduce(|a, b| a + b).unwrap_or(-1.0)
                    };
                    let best =
                        menu.exits(node).rev().max_by(|&a, &b| chance(a).total_cmp(&chance(b)));
                    (self.0[node], ends[node]) = (best.unwrap_or_default() as u32, true);
                    queue.push_back(node);
                }
            }
        }
        if ends.contains(&false) { Err(ends) } else { Ok(Ended { sources: self.sources(menu) }) }
    }

    /// The totals of these choices. Krylov steps start from the `earlier` ones.
    pub(super) fn evaluate<T: Scalar>(
        &self,
        offer: &Offer<'_, T>,
        ended: Ended,
        earlier: &[T],
        chains: &mut ChainSolver,
    ) -> Result<Vec<T>, Ending> {
        let (menu, count, zero) = (offer.menu, self.0.len(), earlier[0].zero_like());
        chains.allowance.pay(ENTRY_WORK * (menu.rows.masses.len() + count) as u64)?;
        if let Some(order) = self.order_without_cycles(menu, &ended.sources) {
            let (mut totals, mut term) = (vec![zero.clone(); count], zero);
            for node in order[1..].iter().map(|&node| node as usize) {
                totals[node] = offer.worth(self.of(node), &totals, &mut term).changed(T::simplify);
            }
            return totals.iter().all(T::is_finite).then_some(totals).ok_or(Ending::Overflow);
        }
        let (mut rows, mut row) =
            (Rows::with_capacity(count, ended.sources.edge_count() + 1), Vec::new());
        for node in 0..count {
            row.extend(menu.rows.row(self.of(node)).map(|(next, mass)| (next, mass.clone())));
            rows.push(&mut row);
        }
        let rewards: Vec<T> =
            self.0.iter().map(|&exit| offer.rewards[exit as usize].clone()).collect();
        rewards.iter().all(T::is_finite).then_some(()).ok_or(Ending::Overflow)?;
        let earlier = Values { gains: vec![zero], bias: earlier.to_vec() };
        Ok(chains.values(&rows, &rewards, None, Some(&earlier))?.bias)
    }

    /// The nodes from the sink on, each after all that it leads to, if there is such an order.
    fn order_without_cycles<T: Scalar>(&self, menu: &Menu<T>, sources: &Graph) -> Option<Vec<u32>> {
        let mut waiting_for: Vec<u32> =
            self.0.iter().map(|&exit| menu.rows.graph.range(exit as usize).len() as u32).collect();
        let (mut order, mut done) = (vec![self.sink() as u32], 0);
        while let Some(&node) = order.get(done) {
            done += 1;
            for &source in sources.neighbours(node as usize) {
                waiting_for[source as usize] -= 1;
                order.extend((waiting_for[source as usize] == 0).then_some(source));
            }
        }
        (order.len() == self.0.len()).then_some(order)
    }
}

/// Shows that every node gets to the sink.
pub(super) struct Ended {
    sources: Graph,
}
