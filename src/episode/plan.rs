//! From the exits of the nodes back to a pair and a row for each state. Within a node, every state
//! heads for the one that has the exit, so none idles on a tie.

use super::Sign;
use super::arena::Arena;
use super::board::{Steps, Subset};
use super::menu::Source;
use super::region::{Fate, wanting};
use super::solo::Solo;
use super::winning::Contest;
use crate::chain::Rows;
use crate::error::Refusal;
use crate::scalar::Scalar;

pub(super) struct Plan<T> {
    /// A pair for each state.
    pub(super) policy: Vec<u32>,
    /// By pair; those of the policy, at least.
    pub(super) rows: Rows<T>,
}

/// Of some pairs, the one whose centre is expected to get furthest up the order of a set.
fn quickest<T: Scalar>(
    arena: &Arena<'_, T>,
    order: &Subset,
    pairs: impl Iterator<Item = usize>,
) -> Option<usize> {
    let rank = |pair| {
        arena
            .pair(pair)
            .transitions()
            .map(|(next, p)| p.to_f64() * order.rank(next) as f64)
            .sum::<f64>()
    };
    pairs.map(|pair| (rank(pair), pair)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pair)| pair)
}

impl<T: Scalar> Solo<'_, T> {
    pub(super) fn plan(&self) -> Result<Plan<T>, Refusal> {
        let (arena, nodes, scope) = (self.arena, &self.nodes, self.side.scope(self.arena));
        let (ways, states) = (arena.ways, nodes.sink());
        let source = |state: usize| {
            nodes.of(state).map_or(Source::Rest, |node| self.menu.sources[self.choices.of(node)])
        };
        let leaving = |state: usize| match source(state) {
            Source::Row { pair } | Source::Leak { pair, .. } => Some(pair as usize),
            Source::Rest => None,
        };

        // The order in which the states of each node are brought to its exit.
        let is_done = |&state: &usize| leaving(state).is_none_or(|pair| ways.owner(pair) == state);
        let mut order = Subset::of(states, (0..states).filter(is_done));
        let step_up = |pair: usize, is_ahead: &dyn Fn(usize) -> bool| {
            let (state, among) = (ways.owner(pair), nodes.classes.round(ways.owner(pair)));
            let exit =
                leaving(state).map(|pair| ways.owner(pair)).filter(|_| scope.roams(pair, among));
            scope
                .targets(pair, among)
                .find(|&next| is_ahead(next))
                .or(exit)
                .filter(|_| scope.stays(pair, among))
        };
        if order.members.len() < states {
            scope.board.spread(&mut order, |state, order| {
                ways.pairs(state).any(|pair| step_up(pair, &|next| order.has(next)).is_some())
            });
        }

        let mut policy = arena.region.earners.clone();
        for state in arena.open_states() {
            let pair = match leaving(state) {
                Some(pair) if ways.owner(pair) == state => Some(pair),
                Some(_) => quickest(
                    arena,
                    &order,
                    ways.pairs(state)
                        .filter(|&pair| step_up(pair, &order.before(state).has).is_some()),
                ),
                None => {
                    ways.pairs(state).find(|&pair| scope.stays(pair, nodes.classes.round(state)))
                }
            };
            policy[state] = pair.ok_or(super::nature::STRAYING)? as u32;
        }

        let rows = arena.rows(&arena.following(&policy), |pair, row| {
            let state = ways.owner(pair);
            let (own, members) =
                (nodes.classes.round(state), nodes.members(nodes.classes.of_state[state] as usize));
            let target = match source(state) {
                _ if !self.side.is_nature_free => None,
                Source::Row { pair: exit } if exit as usize == pair => None,
                Source::Leak { pair: exit, next } if exit as usize == pair => {
                    Some(Some(next as usize))
                }
                Source::Rest => Some(None),
                _ => Some(step_up(pair, &order.before(state).has)),
            };
            match target {
                Some(target) => *row = arena.towards(pair, own, Steps::Free, target, members)?,
                None => {
                    row.extend(self.side.rows.row(pair).map(|(next, mass)| (next, mass.clone())))
                }
            }
            Ok(())
        })?;
        Ok(Plan { policy, rows })
    }
}

impl<T: Scalar> Plan<T> {
    /// Adds what is done where the goal is sure, and gives each state's row.
    pub(super) fn complete(
        &mut self,
        arena: &Arena<'_, T>,
        ends: &[u32],
        payoff: Sign,
    ) -> Result<Rows<T>, Refusal> {
        let (ways, board, sure) = (arena.ways, arena.board(), &arena.region.sure);
        let contest = Contest { board, seekers: wanting(payoff, arena.direction), may_idle: false };
        let unsure = Subset::of(
            ways.state_count(),
            (0..ways.state_count()).filter(|&state| !sure.has(state)),
        );
        let (mut rows, mut row) = (Rows::with_capacity(ways.state_count(), 0), Vec::new());
        for state in 0..ways.state_count() {
            let fate = arena.region.fates[state];
            if fate != Fate::Open && ends.binary_search(&(state as u32)).is_ok() {
                row.push((state, arena.model.zero().one_like()));
            } else if fate == Fate::Goal {
                let before = sure.before(state);
                let is_good = |&pair: &usize| {
                    contest.advances(pair, before) && contest.is_safe(pair, &unsure)
                };
                let pair = quickest(arena, sure, ways.pairs(state).filter(is_good))
                    .unwrap_or(ways.pairs(state).start);
                self.policy[state] = pair as u32;
                if contest.seekers.nature && !ways.is_forced(pair) {
                    let candidates =
                        ways.listed.neighbours(pair).iter().chain(sure.members.first());
                    let target = candidates
                        .map(|&next| next as usize)
                        .find(|&next| board.allows(pair, next, before, Steps::Any));
                    row = arena.towards(pair, sure.inside(), Steps::Any, target, &sure.members)?;
                }
            } else if fate == Fate::Open {
                arena.follow(self.policy[state] as usize, &self.rows, |next, mass| {
                    row.push((next, mass.clone()))
                });
            }
            if row.is_empty() {
                arena.pair(self.policy[state] as usize).list_transitions(&mut row);
            }
            rows.push(&mut row);
        }
        Ok(rows)
    }
}
