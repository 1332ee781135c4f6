//! Which states can reach which.

use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{AsView, ModelView};
use crate::scalar::Scalar;

/// A directed graph, stored node by node.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Graph {
    /// Where each node's edges begin, and where the last one's end.
    starts: Vec<usize>,
    ends: Vec<u32>,
}

/// One edge of a [`Graph`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: u32,
    pub(crate) to: u32,
}

impl Edge {
    pub(crate) fn new(from: usize, to: usize) -> Self {
        Self { from: from as u32, to: to as u32 }
    }
}

impl Graph {
    /// The distance of a node that cannot be reached.
    pub(crate) const FAR: u32 = u32::MAX;

    /// A graph with no nodes yet, and room for these.
    pub(crate) fn with_capacity(nodes: usize, edges: usize) -> Self {
        let mut starts = Vec::with_capacity(nodes + 1);
        starts.push(0);
        Self { starts, ends: Vec::with_capacity(edges) }
    }

    /// Adds a node.
    #[inline]
    pub(crate) fn push(&mut self, neighbours: impl IntoIterator<Item = u32>) {
        self.ends.extend(neighbours);
        self.starts.push(self.ends.len());
    }

    /// The graph in which `list` gives each node's neighbours. They are sorted, without repeats.
    pub(crate) fn from_lists(nodes: usize, mut list: impl FnMut(usize, &mut Vec<u32>)) -> Self {
        let (mut graph, mut listed) = (Self::with_capacity(nodes, nodes), Vec::new());
        let mut last_listed_by = vec![u32::MAX; nodes];
        for node in 0..nodes as u32 {
            list(node as usize, &mut listed);
            listed.retain(|&to| std::mem::replace(&mut last_listed_by[to as usize], node) != node);
            listed.sort_unstable();
            graph.push(listed.drain(..));
        }
        graph
    }

    /// Each node's edges keep their order, and their repeats.
    pub(crate) fn from_edges(nodes: usize, edges: impl Iterator<Item = Edge> + Clone) -> Self {
        // Each node's entry is one place late, and counts up to the next node's as it fills.
        let mut starts = vec![0; nodes + 2];
        edges.clone().for_each(|edge| starts[edge.from as usize + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut ends = vec![0; starts.pop().unwrap_or(0)];
        edges.for_each(|edge| {
            let next = &mut starts[edge.from as usize + 1];
            ends[*next] = edge.to;
            *next += 1;
        });
        Self { starts, ends }
    }

    /// Where some action's centre leads from each state.
    pub(crate) fn of_centres<T: Scalar>(model: &ModelView<'_, T>) -> Self {
        Self::from_lists(model.state_count(), |state, listed| {
            for pair in model.pairs(state) {
                pair.transitions().for_each(|(next, _)| listed.push(next as u32));
            }
        })
    }

    pub(crate) fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn edge_count(&self) -> usize {
        self.ends.len()
    }

    /// The numbers of a node's edges.
    #[inline]
    pub(crate) fn range(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    #[inline]
    pub(crate) fn neighbours(&self, node: usize) -> &[u32] {
        &self.ends[self.range(node)]
    }

    /// A node's neighbours, each with its edge's entry in a list of all edges.
    #[inline]
    pub(crate) fn weighted<'a, T>(
        &'a self,
        node: usize,
        weights: &'a [T],
    ) -> impl Iterator<Item = (usize, &'a T)> + Clone {
        self.neighbours(node).iter().map(|&next| next as usize).zip(&weights[self.range(node)])
    }

    /// The row offsets of the adjacency matrix.
    pub(crate) fn offsets(&self) -> &[usize] {
        &self.starts
    }

    /// Its column indices.
    pub(crate) fn columns(&self) -> Vec<usize> {
        self.ends.iter().map(|&end| end as usize).collect()
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = Edge> + Clone {
        (0..self.node_count() as u32).flat_map(|from| {
            self.neighbours(from as usize).iter().map(move |&to| Edge { from, to })
        })
    }

    pub(crate) fn reversed(&self) -> Self {
        let edges = self.edges().map(|Edge { from, to }| Edge { from: to, to: from });
        Self::from_edges(self.node_count(), edges)
    }

    /// Whether every edge of another graph is one of these, or a loop. Both must have sorted neighbours.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        (0..self.node_count()).all(|node| {
            let mut own = self.neighbours(node).iter();
            other
                .neighbours(node)
                .iter()
                .all(|&next| next as usize == node || own.any(|&own| own == next))
        })
    }

    /// The edges of both graphs.
    pub(crate) fn union(&self, other: &Self) -> Self {
        Self::from_lists(self.node_count(), |node, listed| {
            listed.extend(self.neighbours(node).iter().chain(other.neighbours(node)));
        })
    }

    /// Gives a label to a node and to all that it reaches through unlabelled ones, if it has none.
    pub(crate) fn flood<L: Clone>(&self, from: usize, label: &L, labels: &mut [Option<L>]) {
        let mut frontier = vec![from as u32];
        while let Some(node) = frontier.pop() {
            if labels[node as usize].is_none() {
                labels[node as usize] = Some(label.clone());
                frontier.extend(self.neighbours(node as usize));
            }
        }
    }

    /// The fewest edges from any of some nodes to each node, or [`FAR`](Self::FAR).
    pub(crate) fn distances(&self, from: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let mut distances = vec![Self::FAR; self.node_count()];
        let mut queue: Vec<u32> = from.into_iter().map(|node| node as u32).collect();
        queue.iter().for_each(|&node| distances[node as usize] = 0);
        let mut done = 0;
        while let Some(&node) = queue.get(done) {
            done += 1;
            for &next in self.neighbours(node as usize) {
                if distances[next as usize] == Self::FAR {
                    distances[next as usize] = distances[node as usize] + 1;
                    queue.push(next);
                }
            }
        }
        distances
    }

    /// Whether a node reaches every other.
    pub(crate) fn spreads_from(&self, node: usize) -> bool {
        !self.distances([node]).contains(&Self::FAR)
    }

    /// The number of each node's strongly connected component.
    pub(crate) fn components(&self) -> Vec<u32> {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.node_count(), self.edge_count());
        (0..self.node_count()).for_each(|_| _ = graph.add_node(()));
        self.edges().for_each(|Edge { from, to }| _ = graph.add_edge(from.into(), to.into(), ()));
        let mut numbers = vec![0; self.node_count()];
        for (component, number) in kosaraju_scc(&graph).iter().zip(0..) {
            component.iter().for_each(|node| numbers[node.index()] = number);
        }
        numbers
    }
}

/// Whether, on the stored centres, some policy leads from each state to each other one.
///
/// ```
/// assert!(evi::is_communicating(&evi::standard::river_swim(6)?));
/// # Ok::<(), evi::Error>(())
/// ```
#[must_use]
pub fn is_communicating<T: Scalar>(model: &impl AsView<T>) -> bool {
    let forward = Graph::of_centres(model.as_view());
    forward.spreads_from(0) && forward.reversed().spreads_from(0)
}
