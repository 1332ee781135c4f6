//! Whether a float run's policy and rows are those of exact arithmetic.

use std::cell::OnceCell;

use super::prepared::Prepared;
use super::structure::lump;
use crate::error::Doubt;

use crate::model::{ModelView, Pair, Set, budget};
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sets::{ConfidenceSet, Ranking};
use crate::solve::Solution;
use crate::sweep::Sweep;

/// What is known of the exact order of the states. Clusters are in their true order, and the
/// states of a class are truly tied; a cluster of several classes is in doubt.
struct KnownOrder {
    cluster: Vec<u32>,
    /// The highest member of each state's class.
    class: Vec<u32>,
    /// By cluster.
    doubtful: Vec<bool>,
}

impl KnownOrder {
    fn new<T: Scalar>(prepared: &Prepared<'_>, bias: &[T], margin: &T, first_sweep: bool) -> Self {
        let mut sorted: Vec<(T, u32)> = bias.iter().cloned().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
        let states: Vec<u32> = sorted.iter().map(|entry| entry.1).collect();
        let (mut cluster, mut class, mut groups) =
            (vec![0; bias.len()], vec![0; bias.len()], Vec::new());
        let (mut start, mut count) = (0, 0);
        for close in sorted.chunk_by(|low, high| high.0.minus(&low.0) <= *margin) {
            let members = &states[start..start + close.len()];
            for &state in members {
                (cluster[state as usize], class[state as usize]) =
                    (count, members[members.len() - 1]);
            }
            if members.len() > 1 {
                groups.push(members);
            }
            (start, count) = (start + close.len(), count + 1);
        }
        if !first_sweep && !groups.is_empty() {
            prepared.structure().refine(prepared.exact(), groups.iter().copied(), &mut class);
        }
        let mut doubtful = vec![false; count as usize];
        for group in groups {
            let first = group[0] as usize;
            doubtful[cluster[first] as usize] =
                group.iter().any(|&state| class[state as usize] != class[first]);
        }
        Self { cluster, class, doubtful }
    }

    /// Whether every order that remains possible gives the pair the same row.
    fn fixes_row(&self, pair: &Pair<'_, Rational>) -> bool {
        if pair.radius == pair.zero {
            return true;
        } else if self.doubtful.last() == Some(&true) {
            return false;
        }
        let (mut left, by_cluster) = (budget(pair.radius), lump(pair.transitions(), &self.cluster));
        for (cluster, mass) in by_cluster {
            if mass > left {
                // The budget ends in this cluster, so its order matters if the row has two classes in it.
                let mut classes = pair
                    .transitions()
                    .filter(|(next, _)| self.cluster[*next] == cluster)
                    .map(|(next, _)| self.class[next]);
                let first = classes.next();
                return left == *pair.zero || classes.all(|class| Some(class) == first);
            }
            left -= &mass;
        }
        true
    }
}

/// The last sweep of a float run. Two of its states, or two actions, are in their true order if
/// they are more than `margin` apart.
pub(super) struct LastSweep<'a, T: Scalar> {
    pub(super) model: &'a ModelView<'a, T>,
    pub(super) sweep: &'a Sweep<T>,
    pub(super) margin: T,
}

/// Whether any tie had to be proved from the structure of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ties {
    None,
    Proved,
}

/// Makes the solution's policy the exact one, and its bias one that gives the exact rows, or says
/// what cannot be told.
pub(super) fn settle<T: Scalar>(
    prepared: &Prepared<'_>,
    LastSweep { model, sweep, margin }: &LastSweep<'_, T>,
    solution: &mut Solution<T>,
) -> Result<Ties, Doubt> {
    let order = KnownOrder::new(prepared, sweep.bias(), margin, solution.iterations == 1);
    let mut tied = false;
    for (state, &class) in
        order.class.iter().enumerate().filter(|(state, class)| *state != **class as usize)
    {
        solution.bias[state] = solution.bias[class as usize].clone();
        if let Some(values) = &mut solution.findings.values {
            values[state] = values[class as usize].clone();
        }
        tied = solution.iterations > 1;
    }

    let any_doubt = order.doubtful.contains(&true);
    let (values, ranking) = (OnceCell::new(), OnceCell::new());
    let lumped_row = |pair: &Pair<'_, Rational>| {
        let values: &Vec<Rational> =
            values.get_or_init(|| solution.bias.iter().map(T::exact).collect());
        let mut row = Vec::new();
        Set::L1.maximizer(
            pair,
            ranking.get_or_init(|| Ranking::new(values, &model.state_rank)),
            &mut row,
        );
        (!any_doubt || order.fixes_row(pair))
            .then(|| lump(row.iter().map(|(next, mass)| (*next, mass)), &order.class))
    };
    for (state, best) in sweep.best().iter().enumerate() {
        // Rounding can reorder the slots, but both models list a state's actions alike.
        let choices = model.layout.choices(state);
        let exact_choice = |at: usize| prepared.exact().layout.choices(state)[at];
        let exact = |at: usize| prepared.exact().chosen(state, exact_choice(at));
        let is_saturated = |at: usize| prepared.structure().is_saturated(exact_choice(at));
        let mut close =
            (0..choices.len()).filter(|&at| best.minus(sweep.bound(choices[at])) <= *margin);
        let mut leader = close.next().ok_or(Doubt::Action { state })?;
        for rival in close {
            // If two rows give each class the same mass, the rewards decide.
            let alike = (is_saturated(leader) && is_saturated(rival))
                || lumped_row(&exact(leader))
                    .is_some_and(|row| Some(row) == lumped_row(&exact(rival)));
            if !alike {
                return Err(Doubt::Action { state });
            } else if exact(rival).reward > exact(leader).reward {
                leader = rival;
            }
            tied = true;
        }
        if any_doubt && !order.fixes_row(&exact(leader)) {
            return Err(Doubt::Row { state });
        }
        solution.policy[state] = choices[leader].action as usize;
    }
    Ok(if tied { Ties::Proved } else { Ties::None })
}
