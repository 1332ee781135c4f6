//! Where each pair may lead, and whether a step there pays. Pairs are numbered as the model lists them.

use std::cmp::Ordering;
use std::ops::Range;

use super::nature::Nature;
use crate::error::{Result, check_limit};
use crate::limits;
use crate::model::{Edge, Graph, Pair};
use crate::scalar::Scalar;

/// What nature may do with a pair's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Freedom {
    /// Nothing. Every step counts as paying the mean.
    Forced,
    /// It chooses among the listed states.
    Listed,
    /// It may also give mass to any other state, for a reward of this sign.
    Anywhere(Ordering),
}

#[derive(Clone, Debug)]
pub(super) struct Ways {
    first_pair: Vec<u32>,
    /// By pair. Those of an end list no state.
    owners: Vec<u32>,
    freedoms: Vec<Freedom>,
    pub(super) listed: Graph,
    /// By edge of that: the sign of its reward.
    signs: Vec<Ordering>,
    /// The states that list each state.
    pub(super) sources: Graph,
    /// The states that have a pair which may lead anywhere.
    pub(super) roaming: Vec<u32>,
    are_all_forced: bool,
}

fn sign<T: Scalar>(reward: &T, zero: &T) -> Ordering {
    reward.partial_cmp(zero).unwrap_or(Ordering::Equal)
}

impl Ways {
    /// The `ends` are in order.
    pub(super) fn new<T: Scalar>(nature: &Nature<'_, T>, ends: &[u32]) -> Result<Self> {
        let (model, mut ends) = (nature.model, ends.iter().peekable());
        let (states, pairs, entries) =
            (model.state_count(), model.pair_count(), model.transition_count());
        let mut ways = Self {
            first_pair: model.layout.first_choice.clone(),
            owners: Vec::with_capacity(pairs),
            freedoms: Vec::with_capacity(pairs),
            listed: Graph::with_capacity(pairs, entries),
            signs: Vec::with_capacity(entries),
            sources: Graph::with_capacity(0, 0),
            roaming: Vec::new(),
            are_all_forced: true,
        };
        let mut reach = Vec::new();
        for state in 0..states {
            let is_end = ends.next_if(|&&end| end as usize == state).is_some();
            for pair in model.pairs(state) {
                let freedom =
                    if is_end { Freedom::Forced } else { list(nature, &pair, &mut reach) };
                let reward = |&next: &u32| match freedom {
                    Freedom::Forced => pair.reward,
                    _ => pair.reward_for(next as usize),
                };
                check_limit(
                    "ways on from all pairs",
                    ways.signs.len() + reach.len(),
                    limits::ENTRIES,
                )?;
                ways.signs.extend(reach.iter().map(|next| sign(reward(next), pair.zero)));
                ways.listed.push(reach.drain(..));
                ways.owners.push(state as u32);
                ways.freedoms.push(freedom);
                ways.are_all_forced &= freedom == Freedom::Forced;
                if matches!(freedom, Freedom::Anywhere(_))
                    && ways.roaming.last() != Some(&(state as u32))
                {
                    ways.roaming.push(state as u32);
                }
            }
        }
        let backwards = |Edge { from, to }| Edge { from: to, to: ways.owners[from as usize] };
        ways.sources = Graph::from_edges(states, ways.listed.edges().map(backwards));
        Ok(ways)
    }

    pub(super) fn state_count(&self) -> usize {
        self.first_pair.len() - 1
    }

    pub(super) fn pair_count(&self) -> usize {
        self.owners.len()
    }

    /// A state's pairs, in tie order.
    #[inline]
    pub(super) fn pairs(&self, state: usize) -> Range<usize> {
        self.first_pair[state] as usize..self.first_pair[state + 1] as usize
    }

    #[inline]
    pub(super) fn owner(&self, pair: usize) -> usize {
        self.owners[pair] as usize
    }

    #[inline]
    pub(super) fn freedom(&self, pair: usize) -> Freedom {
        self.freedoms[pair]
    }

    #[inline]
    pub(super) fn is_forced(&self, pair: usize) -> bool {
        self.freedoms[pair] == Freedom::Forced
    }

    pub(super) fn are_all_forced(&self) -> bool {
        self.are_all_forced
    }

    /// A pair's listed states, in order, with the signs of their rewards.
    #[inline]
    pub(super) fn steps(&self, pair: usize) -> impl Iterator<Item = (usize, Ordering)> {
        self.listed.weighted(pair, &self.signs).map(|(next, sign)| (next, *sign))
    }

    /// The sign of the reward for a step to a state, if a pair may lead there.
    #[inline]
    pub(super) fn sign_of_step(&self, pair: usize, next: usize) -> Option<Ordering> {
        match (self.listed.neighbours(pair).binary_search(&(next as u32)), self.freedom(pair)) {
            (Ok(at), _) => Some(self.signs[self.listed.range(pair).start + at]),
            (_, Freedom::Anywhere(sign)) => Some(sign),
            _ => None,
        }
    }

    /// Whether some step has a reward of this sign.
    pub(super) fn has(&self, sign: Ordering) -> bool {
        self.signs.contains(&sign) || self.freedoms.contains(&Freedom::Anywhere(sign))
    }

    /// The work of one pass over all pairs, in the units of [`limits::WORK`].
    pub(super) fn work(&self) -> u64 {
        /// A step of a graph search takes as long as this many transitions of a sweep.
        const EACH_STEP: u64 = 100;
        EACH_STEP * (self.listed.edge_count() + self.state_count()) as u64
    }
}

/// Lists the states that a pair may lead to, unless they are all but alike.
fn list<T: Scalar>(nature: &Nature<'_, T>, pair: &Pair<'_, T>, reach: &mut Vec<u32>) -> Freedom {
    if nature.is_forced(pair) {
        reach.extend(pair.transitions().map(|(next, _)| next as u32));
        return Freedom::Forced;
    }
    let (mean, states) = (sign(pair.reward, pair.zero), nature.model.state_count());
    let mut closed = Vec::new();
    if let Some(known) = nature.reach(pair) {
        reach.extend(known.into_iter().filter(|&next| next < states).map(|next| next as u32));
    } else {
        closed = nature.closed(pair);
        // An unlisted state must offer all that a listed one does, since it stands for any state.
        let is_uneven = !closed.is_empty() || (mean.is_eq() && !pair.rewards.is_empty());
        if !is_uneven {
            reach.extend(pair.entries().map(|entry| entry.next as u32));
            reach.extend(pair.rewards.iter().map(|listed| listed.0));
            reach.sort_unstable();
            reach.dedup();
            return if reach.len() < states { Freedom::Anywhere(mean) } else { Freedom::Listed };
        }
        reach.extend(0..states as u32);
    }
    reach.retain(|next| closed.binary_search(next).is_err());
    reach.sort_unstable();
    reach.dedup();
    Freedom::Listed
}
