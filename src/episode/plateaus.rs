//! Where totals are all but level, a play may last for longer than any error can be added up. A bound is
//! then found for a simpler problem, in which the side can only do better.

use super::budget::Toll;
use super::menu::Menu;
use super::solo::Solo;
use crate::model::{Edge, Graph};
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// A step on a plateau changes the total by no more than this share of the tolerance.
const PLATEAU: f64 = 1.0 / 4096.0;

/// Stopping after this many rounds only joins more nodes than need be.
const ROUNDS: usize = 64;

impl<T: Scalar> Solo<'_, T> {
    fn with_labels(self, labels: &[u32]) -> Self {
        let (nodes, given) = (self.nodes.joined(labels), self.state_totals());
        Solo::on(self.arena, self.side, nodes, &given)
    }

    /// Gives the ceiling to the nodes that are near it.
    pub(super) fn with_tops_ended(self, toll: Toll) -> Self {
        let Some(enough) = self.enough(Some(toll)) else { return self };
        let (sink, goal) = (self.nodes.sink(), self.nodes.goal());
        let top = if self.totals[goal] > self.totals[sink] { goal } else { sink };
        let is_top =
            |node: usize| !self.nodes.members(node).is_empty() && self.totals[node] >= enough;
        let labels: Vec<u32> = (0..self.nodes.count())
            .map(|node| if is_top(node) { top } else { node } as u32)
            .collect();
        if (0..sink).any(is_top) { self.with_labels(&labels) } else { self }
    }

    /// Joins the nodes that lead to each other for nothing and have nearly the same total.
    pub(super) fn with_plateaus_joined(self, tolerance: Magnitude) -> Self {
        let (menu, sink, totals) = (&self.menu, self.nodes.sink(), &self.totals);
        let Some(height) = (tolerance * PLATEAU).to_scalar::<T>(totals[0].precision()) else {
            return self;
        };
        let is_free = |&(_, exit): &(usize, usize)| menu.rewards[exit] == *self.arena.model.zero();
        let free = || {
            (0..sink)
                .flat_map(|node| menu.exits(node).map(move |exit| (node, exit)))
                .filter(is_free)
        };
        let is_level = |edge: &Edge| {
            (edge.to as usize) < sink
                && totals[edge.to as usize].minus(&totals[edge.from as usize]).absolute() <= height
        };
        let mut level: Vec<Edge> =
            free().flat_map(|exit| edges(menu, exit)).filter(is_level).collect();
        let components =
            |edges: &[Edge]| Graph::from_edges(sink, edges.iter().copied()).components();
        if !level.is_empty() {
            let plateaus = components(&level);
            level.retain(|edge| plateaus[edge.from as usize] == plateaus[edge.to as usize]);
        }
        if level.is_empty() {
            return self;
        }

        // Moving freely on the plateaus may close cycles, which must be nodes too.
        let mut staying: Vec<_> = free()
            .filter(|&exit| edges(menu, exit).all(|edge| (edge.to as usize) < sink))
            .collect();
        let mut labels = Vec::new();
        for _ in 0..ROUNDS {
            labels = components(
                &staying
                    .iter()
                    .flat_map(|&exit| edges(menu, exit))
                    .chain(level.iter().copied())
                    .collect::<Vec<_>>(),
            );
            let before = staying.len();
            staying.retain(|&exit| {
                edges(menu, exit).all(|edge| labels[edge.from as usize] == labels[edge.to as usize])
            });
            if staying.len() == before {
                break;
            }
        }
        self.with_labels(&labels)
    }
}

/// Those of a node's exit.
fn edges<T: Scalar>(menu: &Menu<T>, (node, exit): (usize, usize)) -> impl Iterator<Item = Edge> {
    menu.rows.row(exit).map(move |(next, _)| Edge::new(node, next))
}
