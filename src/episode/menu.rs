//! The ways out of each node. An exit is a reward and a distribution over the other nodes, both given
//! that the node is left, so a rare exit counts as much as a likely one.

use std::ops::Range;

use super::arena::Arena;
use super::board::Steps;
use super::components::Scope;
use super::nodes::Nodes;
use super::ways::Freedom;
use crate::chain::Rows;
use crate::kernel::Direction;
use crate::scalar::{Magnitude, Scalar};
use crate::sets::{Ranking, merge_masses};

/// What an exit stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// The play ends, or stays for ever.
    Rest,
    Row {
        pair: u32,
    },
    /// Nature keeps to the node but for some mass on one state, and so gets there in the end.
    Leak {
        pair: u32,
        next: u32,
    },
}

/// A problem in which all who still have a choice are on one side.
#[derive(Clone)]
pub(super) struct Side<T> {
    /// They maximise the totals, or these negated.
    pub(super) aim: Direction,
    pub(super) in_play: Vec<bool>,
    /// By pair. If nature is free, these are its latest.
    pub(super) rows: Rows<T>,
    pub(super) is_nature_free: bool,
}

impl<T: Scalar> Side<T> {
    pub(super) fn scope<'s>(&'s self, arena: &Arena<'s, T>) -> Scope<'s> {
        let rows = (!self.is_nature_free).then_some(&self.rows.graph);
        Scope { board: arena.board(), in_play: &self.in_play, rows, steps: Steps::Free }
    }
}

#[derive(Clone)]
pub(super) struct Menu<T> {
    /// Where each node's exits begin, and where the last one's end.
    first: Vec<u32>,
    /// The rest are by exit. One that never leaves has no row, and its reward is that of one step.
    pub(super) rows: Rows<T>,
    pub(super) rewards: Vec<T>,
    pub(super) sources: Vec<Source>,
    /// The steps that it takes to leave, on average.
    pub(super) durations: Vec<Magnitude>,
}

impl<T: Scalar> Menu<T> {
    /// A free nature leaks to the best state by these `totals`, wherever it may pick any.
    pub(super) fn new(arena: &Arena<'_, T>, side: &Side<T>, nodes: &Nodes, totals: &[T]) -> Self {
        let exits = nodes.count() + side.in_play.iter().filter(|&&is| is).count();
        let entries = exits * arena.ways.listed.edge_count().div_ceil(arena.ways.pair_count());
        let menu = Self {
            first: vec![0],
            rows: Rows::with_capacity(exits, entries),
            rewards: Vec::with_capacity(exits),
            sources: Vec::with_capacity(exits),
            durations: Vec::with_capacity(exits),
        };
        let mut writer =
            Writer { arena, side, nodes, totals, best_first: Vec::new(), row: Vec::new(), menu };
        for node in 0..nodes.count() {
            writer.add_exits(node);
            writer.menu.first.push(writer.menu.rewards.len() as u32);
        }
        writer.menu
    }

    #[inline]
    pub(super) fn exits(&self, node: usize) -> Range<usize> {
        self.first[node] as usize..self.first[node + 1] as usize
    }

    pub(super) fn node_of(&self, exit: usize) -> usize {
        self.first.partition_point(|&first| first as usize <= exit) - 1
    }

    #[inline]
    pub(super) fn leaves(&self, exit: usize) -> bool {
        !self.rows.graph.range(exit).is_empty()
    }
}

struct Writer<'a, T: Scalar> {
    arena: &'a Arena<'a, T>,
    side: &'a Side<T>,
    nodes: &'a Nodes,
    totals: &'a [T],
    /// The nodes that have states, once they are needed.
    best_first: Vec<Vec<u32>>,
    row: Vec<(usize, T)>,
    menu: Menu<T>,
}

impl<T: Scalar> Writer<'_, T> {
    fn add_exits(&mut self, node: usize) {
        let (arena, side, nodes) = (self.arena, self.side, self.nodes);
        let (scope, is_block) = (side.scope(arena), nodes.is_block(node));
        for state in nodes.members(node).iter().map(|&state| state as usize) {
            for pair in arena.ways.pairs(state).filter(|&pair| side.in_play[pair]) {
                if is_block && scope.stays(pair, nodes.classes.round(state)) {
                    self.add_leaks(node, pair);
                    continue;
                }
                let reward = arena.follow(pair, &side.rows, |next, mass| {
                    self.row.extend(
                        nodes.of(next).filter(|&to| to != node).map(|to| (to, mass.clone())),
                    );
                });
                self.push(reward, Source::Row { pair: pair as u32 });
            }
        }
        if nodes.may_rest[node] || nodes.members(node).is_empty() {
            let zero = arena.model.zero();
            self.row.push((nodes.sink(), zero.one_like()));
            self.push(
                if node == nodes.goal() { &arena.payoff } else { zero }.clone(),
                Source::Rest,
            );
        }
    }

    /// The exits of a pair that can keep a play within its node for nothing.
    fn add_leaks(&mut self, node: usize, number: usize) {
        let (arena, nodes) = (self.arena, self.nodes);
        let (pair, rounding) = (arena.pair(number), arena.model.rounding());
        if rounding.reward.vanished || rounding.transition_reward.vanished {
            arena.nature.note_doubt(pair.state);
        }
        if !self.side.is_nature_free || arena.ways.is_forced(number) {
            return;
        }
        let is_exit = |&(next, sign): &(usize, std::cmp::Ordering)| {
            sign.is_ne() || nodes.of(next) != Some(node)
        };
        for (next, _) in arena.ways.steps(number).filter(is_exit) {
            self.add_leak(node, number, next, pair.reward_for(next));
        }
        if let Freedom::Anywhere(sign) = arena.ways.freedom(number) {
            let best = self.best_unlisted(node, arena.ways.listed.neighbours(number));
            // Where there is none, the exit keeps its place in the menu all the same.
            self.add_leak(
                node,
                number,
                best.unwrap_or(pair.state),
                if best.is_some() { pair.reward } else { pair.zero },
            );
            if sign.is_ne()
                && arena.board().unlisted(number, nodes.classes.round(pair.state), Steps::Any) > 0
            {
                self.add_leak(node, number, pair.state, pair.reward);
            }
        }
    }

    fn add_leak(&mut self, node: usize, pair: usize, next: usize, reward: &T) {
        if let Some(to) = self.nodes.of(next) {
            self.row.extend((to != node).then(|| (to, reward.one_like())));
            self.push(reward.clone(), Source::Leak { pair: pair as u32, next: next as u32 });
        }
    }

    /// The best state that is finite, outside a node and not listed.
    fn best_unlisted(&mut self, node: usize, listed: &[u32]) -> Option<usize> {
        let nodes = self.nodes;
        if self.best_first.is_empty() {
            let shown: Vec<T> =
                self.totals.iter().map(|total| self.side.aim.orient(total.clone())).collect();
            let (ranking, mut places) = (Ranking::new(&shown, &[]), vec![None; nodes.count()]);
            for (state, node) in ranking
                .ascending()
                .iter()
                .rev()
                .filter_map(|&state| Some((state, nodes.of(state)?)))
            {
                let place = *places[node].get_or_insert(self.best_first.len());
                self.best_first.resize_with(self.best_first.len().max(place + 1), Vec::new);
                self.best_first[place].push(state as u32);
            }
        }
        let others =
            self.best_first.iter().filter(|states| nodes.of(states[0] as usize) != Some(node));
        others
            .flatten()
            .find(|state| listed.binary_search(state).is_err())
            .map(|&state| state as usize)
    }

    /// Adds the exit whose row has been gathered.
    #[inline]
    fn push(&mut self, mut reward: T, source: Source) {
        let (menu, row, mut duration) = (&mut self.menu, &mut self.row, Magnitude::new(1.0));
        if !row.is_sorted_by(|a, b| a.0 < b.0) {
            merge_masses(row);
        }
        if let Some(leaving) = row.iter().map(|entry| entry.1.clone()).reduce(|a, b| a + b) {
            for number in row.iter_mut().map(|entry| &mut entry.1).chain([&mut reward]) {
                *number /= &leaving;
                number.simplify();
            }
            duration = duration.relative_to(Magnitude::of(&leaving));
        }
        menu.rows.push(row);
        menu.rewards.push(self.side.aim.orient(reward));
        menu.sources.push(source);
        menu.durations.push(duration);
    }
}
