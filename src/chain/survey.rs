//! A first guess at whether a chain is better eliminated or solved by Krylov steps. Ordering it
//! would tell for sure, but on a random graph that takes longer than the steps do.

use crate::model::{Edge, Graph};

/// With no more edges between states than this for each, a graph is mostly paths and trees.
const TREE_LIKE: f64 = 1.25;

/// A state with this many times the root of S neighbours is a hub, which the ordering puts last.
const HUB: f64 = 10.0;

/// The products of eliminating a layer are its width cubed. A good order and vectors make that this
/// many times cheaper than the same number in Krylov steps.
const DENSE_ADVANTAGE: f64 = 16.0;

/// Krylov steps for each layer and in all, at least; and their work for each state, beside its row.
const STEPS_PER_LAYER: f64 = 8.0;
const LEAST_STEPS: f64 = 40.0;
const STEP_WORK: f64 = 16.0;

/// What the layers of a breadth-first search show.
#[derive(Clone, Copy, Debug)]
pub(super) struct Survey {
    /// Whether elimination looks cheaper.
    pub(super) is_narrow: bool,
    /// The states in the widest layer, whose square the factors may well hold.
    pub(super) widest: usize,
}

impl Survey {
    pub(super) fn of(graph: &Graph) -> Self {
        let states = graph.node_count();
        let mut degrees = vec![0; states];
        let moves = graph.edges().filter(|edge| edge.from != edge.to);
        moves.clone().for_each(|Edge { from, to }| {
            degrees[from as usize] += 1;
            degrees[to as usize] += 1;
        });
        let most = (HUB * (states as f64).sqrt()) as usize;
        let hubs = degrees.iter().filter(|&&degree| degree > most).count();
        let is_plain = |state: u32| degrees[state as usize] <= most;
        let mut links = Vec::with_capacity(2 * graph.edge_count());
        moves.filter(|edge| is_plain(edge.from) && is_plain(edge.to)).for_each(|edge| {
            links.extend([edge, Edge { from: edge.to, to: edge.from }]);
        });

        let is_tree_like = (links.len() / 2) as f64 <= TREE_LIKE * states as f64;
        let widths = if is_tree_like {
            vec![1]
        } else {
            layers(&Graph::from_edges(states, links.iter().copied()))
        };
        let cubes: f64 = widths.iter().chain([&hubs]).map(|&width| (width as f64).powi(3)).sum();
        let steps = LEAST_STEPS + STEPS_PER_LAYER * widths.len() as f64;
        let krylov = steps * (graph.edge_count() as f64 + STEP_WORK * states as f64);
        Self {
            is_narrow: cubes / DENSE_ADVANTAGE <= krylov,
            widest: widths.into_iter().fold(hubs, usize::max),
        }
    }
}

/// The greatest number of states at each distance from the first of their component.
fn layers(graph: &Graph) -> Vec<usize> {
    let (mut widths, mut seen) = (Vec::new(), vec![false; graph.node_count()]);
    let (mut layer, mut next) = (Vec::new(), Vec::new());
    for first in 0..graph.node_count() as u32 {
        layer.extend((!std::mem::replace(&mut seen[first as usize], true)).then_some(first));
        let mut depth = 0;
        while !layer.is_empty() {
            widths.resize(widths.len().max(depth + 1), 0);
            widths[depth] = widths[depth].max(layer.len());
            for state in layer.drain(..) {
                let neighbours = graph.neighbours(state as usize).iter();
                next.extend(
                    neighbours.filter(|&&to| !std::mem::replace(&mut seen[to as usize], true)),
                );
            }
            std::mem::swap(&mut layer, &mut next);
            depth += 1;
        }
    }
    widths
}
