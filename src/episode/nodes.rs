//! The unknowns of a one-sided problem. States that a play can go round in for nothing have one total,
//! and so one node. With those joined, no cycle is free, and the backup has one fixed point.

use super::components::Classes;
use super::region::Fate;
use crate::model::{Edge, Graph};

/// A node has the number of its first state. After the states come the sink, where nothing more is
/// earned, and the goal.
#[derive(Clone, Debug)]
pub(super) struct Nodes {
    /// An infinite state has no node.
    pub(super) classes: Classes,
    /// The open states of each node.
    pub(super) members: Graph,
    /// By node: whether a play may stay there for ever.
    pub(super) may_rest: Vec<bool>,
}

impl Nodes {
    /// Each end component is one node, and each other open state another.
    pub(super) fn new(fates: &[Fate], components: &Classes) -> Self {
        let states = fates.len();
        let mut may_rest = vec![false; states + 2];
        let node = |state: usize| match (fates[state], components.of_state[state]) {
            (Fate::Nothing, _) => states as u32,
            (Fate::Goal, _) => states as u32 + 1,
            (Fate::Infinite, _) => Classes::NONE,
            (Fate::Open, Classes::NONE) => state as u32,
            (Fate::Open, component) => {
                may_rest[component as usize] = true;
                component
            }
        };
        let of_state = (0..states).map(node).collect();
        Self::assemble(of_state, may_rest)
    }

    fn assemble(of_state: Vec<u32>, may_rest: Vec<bool>) -> Self {
        let (states, count) = (of_state.len() as u32, may_rest.len());
        let open = (0..).zip(&of_state).filter(|(_, node)| **node < states);
        let members =
            Graph::from_edges(count, open.map(|(state, &node)| Edge { from: node, to: state }));
        Self { classes: Classes::new(of_state, count), members, may_rest }
    }

    /// Joins the nodes that have the same label. One that is the number of an end joins that.
    pub(super) fn joined(&self, labels: &[u32]) -> Self {
        let (mut firsts, mut may_rest) =
            (vec![Classes::NONE; self.count()], vec![false; self.count()]);
        let node =
            |&old: &u32| match labels.get(old as usize).filter(|_| (old as usize) < self.sink()) {
                Some(&label) if label as usize >= self.sink() => label,
                Some(&label) => {
                    let first = &mut firsts[label as usize];
                    *first = old.min(*first);
                    may_rest[*first as usize] |= self.may_rest[old as usize];
                    *first
                }
                None => old,
            };
        let of_state = self.classes.of_state.iter().map(node).collect();
        Self::assemble(of_state, may_rest)
    }

    pub(super) fn count(&self) -> usize {
        self.may_rest.len()
    }

    pub(super) fn sink(&self) -> usize {
        self.count() - 2
    }

    pub(super) fn goal(&self) -> usize {
        self.count() - 1
    }

    #[inline]
    pub(super) fn of(&self, state: usize) -> Option<usize> {
        Some(self.classes.of_state[state])
            .filter(|&node| node != Classes::NONE)
            .map(|node| node as usize)
    }

    #[inline]
    pub(super) fn members(&self, node: usize) -> &[u32] {
        self.members.neighbours(node)
    }

    /// Whether some pair may keep a play within a node.
    #[inline]
    pub(super) fn is_block(&self, node: usize) -> bool {
        self.may_rest[node] || self.members(node).len() > 1
    }
}
