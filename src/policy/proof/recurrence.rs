//! Which moves a play can make for ever. One that surely leaves its state's component of the graph
//! cannot, and without it the components may be smaller.

use super::moves::Examined;
use crate::model::{Edge, Graph};

/// Stopping after this many rounds only leaves more moves that may recur.
const ROUNDS: usize = 16;

pub(super) struct Recurrence {
    /// By move.
    pub(super) may_recur: Vec<bool>,
    /// By state: each class that such moves can keep to lies within one component.
    pub(super) components: Vec<u32>,
}

/// Where some moves may lead. Those that may lead anywhere go through one more node.
pub(super) fn graph<'a, T: 'a>(
    states: usize,
    moves: impl Iterator<Item = &'a Examined<T>> + Clone,
) -> Graph {
    let anywhere = [states];
    let edges = moves.flat_map(|examined| {
        let reach = examined.reach.as_deref().unwrap_or(&anywhere);
        reach.iter().map(|&next| Edge::new(examined.this.state, next))
    });
    Graph::from_edges(states + 1, edges.chain((0..states).map(|next| Edge::new(states, next))))
}

impl Recurrence {
    pub(super) fn of<T>(states: usize, moves: &[Examined<T>]) -> Self {
        let leaves_state = |examined: &Examined<T>| {
            examined
                .reach
                .as_ref()
                .is_none_or(|reach| reach.iter().any(|&next| next != examined.this.state))
        };
        let mut ways_out = vec![0_usize; states];
        moves.iter().for_each(|examined| {
            ways_out[examined.this.state] += usize::from(leaves_state(examined))
        });
        let entering = moves.iter().enumerate().flat_map(|(number, examined)| {
            let others = examined.sure.iter().filter(|&&next| next != examined.this.state);
            others.map(move |&next| Edge::new(next, number))
        });
        let entering = Graph::from_edges(states, entering);

        let mut this = Self { may_recur: vec![true; moves.len()], components: Vec::new() };
        for _ in 0..ROUNDS {
            let recurring = moves
                .iter()
                .zip(&this.may_recur)
                .filter(|(_, may)| **may)
                .map(|(examined, _)| examined);
            this.components = graph(states, recurring).components();
            let is_leaving =
                |&number: &usize| this.may_recur[number] && this.surely_leaves(&moves[number]);
            let mut leaving: Vec<usize> = (0..moves.len()).filter(is_leaving).collect();
            if leaving.is_empty() {
                break;
            }
            // A state with no way out is a component by itself, which a sure way in leaves the rest for.
            while let Some(number) = leaving.pop() {
                let state = moves[number].this.state;
                if std::mem::take(&mut this.may_recur[number]) && leaves_state(&moves[number]) {
                    ways_out[state] -= 1;
                    let cut_off =
                        entering.neighbours(state).iter().filter(|_| ways_out[state] == 0);
                    leaving.extend(cut_off.map(|&number| number as usize));
                }
            }
        }
        this
    }

    fn surely_leaves<T>(&self, examined: &Examined<T>) -> bool {
        let is_outside =
            |&next: &usize| self.components[next] != self.components[examined.this.state];
        examined.sure.iter().any(is_outside)
            || examined.reach.as_ref().is_some_and(|reach| reach.iter().all(is_outside))
    }
}
