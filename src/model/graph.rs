//! Which states can reach which.

use super::AsView;
use crate::scalar::Scalar;

/// A directed graph on the states.
pub(crate) struct Graph {
    neighbours: Vec<Vec<u32>>,
}

impl Graph {
    pub(crate) fn new(states: usize) -> Self {
        Self { neighbours: vec![Vec::new(); states] }
    }

    pub(crate) fn link(&mut self, from: usize, to: usize) {
        if self.neighbours[from].last() != Some(&(to as u32)) {
            self.neighbours[from].push(to as u32);
        }
    }

    /// Marks a state, and all that it reaches through unmarked ones.
    pub(crate) fn flood(&self, from: usize, marked: &mut [bool]) {
        let mut frontier = vec![from as u32];
        while let Some(state) = frontier.pop() {
            if !std::mem::replace(&mut marked[state as usize], true) {
                frontier.extend(
                    self.neighbours[state as usize].iter().filter(|&&next| !marked[next as usize]),
                );
            }
        }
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
    let model = model.as_view();
    let states = model.state_count();
    let (mut forward, mut backward) = (Graph::new(states), Graph::new(states));
    for pair in model.all_pairs() {
        for (next, _) in pair.transitions() {
            forward.link(pair.state, next);
            backward.link(next, pair.state);
        }
    }
    [forward, backward].iter().all(|graph| {
        let mut reached = vec![false; states];
        graph.flood(0, &mut reached);
        !reached.contains(&false)
    })
}
