//! Nature's choice for one pair at a time.
//!
//! Where the reward depends on the next state, nature maximises q·(v + d), with d the listed
//! rewards less their mean. So any set can act on such rewards: it is shown v + d as the values.

use super::{AnySet, Ranking, STRAY_ROW};
use crate::error::Refusal;
use crate::kernel::Direction;
use crate::model::{ModelView, Pair};
use crate::scalar::{Arithmetic, Scalar};

/// A set, and the values that it maximises.
pub(crate) struct Chooser<'a, T: Scalar> {
    set: &'a AnySet<T>,
    ranking: Ranking<'a, T>,
    /// How the values have been oriented, as the rewards must be too.
    direction: Direction,
}

/// The memory of one thread.
#[derive(Clone, Debug)]
pub(crate) struct Workspace<T> {
    /// The last row that was chosen, in state order.
    pub(crate) row: Vec<(usize, T)>,
    /// A copy of the chooser's values, to which one pair at a time adds its rewards.
    values: Vec<T>,
    copied: bool,
}

impl<T> Workspace<T> {
    pub(crate) fn new() -> Self {
        Self { row: Vec::new(), values: Vec::new(), copied: false }
    }

    /// Makes it fit for another chooser.
    pub(crate) fn renew(&mut self) {
        self.copied = false;
    }
}

impl<'a, T: Scalar> Chooser<'a, T> {
    pub(crate) fn new(
        model: &'a ModelView<'a, T>,
        set: &'a AnySet<T>,
        values: &'a [T],
        direction: Direction,
    ) -> Self {
        let ranking = Ranking::new(values, &model.state_rank);
        if model.summary().dense.rows > 0 {
            // One sort then serves all the dense rows.
            _ = ranking.ascending();
        }
        Self { set, ranking, direction }
    }

    /// Chooses a pair's row.
    pub(crate) fn choose(
        &self,
        pair: &Pair<'_, T>,
        workspace: &mut Workspace<T>,
    ) -> Result<(), Refusal> {
        self.as_seen_by(pair, workspace, |ranking, row| self.set.maximizer(pair, ranking, row))
    }

    /// Chooses a pair's row, and gives what it is worth beside the pair's mean reward.
    pub(crate) fn expectation(
        &self,
        pair: &Pair<'_, T>,
        workspace: &mut Workspace<T>,
    ) -> Result<T, Refusal> {
        finite(self.as_seen_by(pair, workspace, |ranking, row| {
            self.set.maximizer(pair, ranking, row).map(|()| ranking.expect(row))
        })?)
    }

    /// Chooses a pair's row for some scores in place of its rewards. They are in state order.
    pub(crate) fn choose_by(
        &self,
        pair: &Pair<'_, T>,
        scores: &[(u32, T)],
        workspace: &mut Workspace<T>,
    ) -> Result<(), Refusal> {
        let marked = Pair { rewards: scores, reward: pair.zero, ..pair.clone() };
        self.with_rewards(&marked, workspace, |ranking, row| self.set.maximizer(pair, ranking, row))
    }

    /// The least mass that a pair's set leaves on a state. The chooser's values must all be 0.
    pub(crate) fn least_mass(
        &self,
        pair: &Pair<'_, T>,
        state: usize,
        workspace: &mut Workspace<T>,
    ) -> Result<T, Refusal> {
        let shunned = [(state as u32, -self.direction.orient(pair.zero.one_like()))];
        self.choose_by(pair, &shunned, workspace)?;
        Ok(workspace
            .row
            .iter()
            .find(|entry| entry.0 == state)
            .map_or(pair.zero, |entry| &entry.1)
            .clone())
    }

    /// How fast a pair's maximum grows with its radius; `None` if infinitely so.
    pub(crate) fn slope(
        &self,
        pair: &Pair<'_, T>,
        workspace: &mut Workspace<T>,
    ) -> Result<Option<T>, Refusal> {
        self.with_rewards(pair, workspace, |ranking, _| {
            let slope = self.set.slope(pair, ranking);
            ranking.refusal().map(|()| slope)
        })
    }

    fn as_seen_by<V>(
        &self,
        pair: &Pair<'_, T>,
        workspace: &mut Workspace<T>,
        work: impl FnOnce(&Ranking<'_, T>, &mut Vec<(usize, T)>) -> V,
    ) -> V {
        match pair.rewards.is_empty() || !self.set.goes_beyond(pair, self.ranking.values().len()) {
            true => work(&self.ranking, &mut workspace.row),
            false => self.with_rewards(pair, workspace, work),
        }
    }

    /// Does some work on the values with a pair's rewards added.
    fn with_rewards<V>(
        &self,
        pair: &Pair<'_, T>,
        workspace: &mut Workspace<T>,
        work: impl FnOnce(&Ranking<'_, T>, &mut Vec<(usize, T)>) -> V,
    ) -> V {
        let (Workspace { row, values, copied }, plain) = (workspace, self.ranking.values());
        if !std::mem::replace(copied, true) {
            plain.clone_into(values);
        }
        for (next, reward) in pair.transition_rewards() {
            values[next] = self.direction.orient(reward.minus(pair.reward)) + &plain[next];
        }
        let result = work(&self.ranking.changed(values, pair.rewards), row);
        pair.transition_rewards().for_each(|(next, _)| values[next].clone_from(&plain[next]));
        result
    }
}

/// Stops a NaN or an infinity, which would lose its comparisons unseen.
fn finite<T: Scalar>(value: T) -> Result<T, Refusal> {
    if value.is_finite() { Ok(value) } else { Err(STRAY_ROW) }
}
