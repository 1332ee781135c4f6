//! The pairs that no kernel computes: all those of KL balls and of users' sets, and those whose
//! reward depends on the next state. Each builds its row.

use super::kernel::Buffers;
use crate::model::Model;
use crate::model::layout::Choice;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{AnySet, Chooser, Set};

/// Which pairs those are.
#[derive(Clone, Debug)]
pub(super) struct Singles<T> {
    /// By slot, the action of each. Empty if there are none.
    actions: Vec<Option<u32>>,
    pub(super) count: usize,
    /// D, the widest range of one pair's rewards that nature may act on.
    pub(super) reward_spread: T,
    /// Whether some pair goes beyond the specification.
    pub(super) beyond: bool,
}

impl<T: Scalar> Singles<T> {
    pub(super) fn new(zero: &T) -> Self {
        Self { actions: Vec::new(), count: 0, reward_spread: zero.clone(), beyond: false }
    }

    pub(super) fn reset(&mut self, model: &Model<T>, set: &AnySet<T>) {
        let all = matches!(set.built_in(), Some(Set::Kl) | None);
        self.actions.clear();
        (self.count, self.beyond) = (0, false);
        self.reward_spread.clone_from(model.zero());
        if !all && !model.has_side_lists() {
            return;
        }
        // Rounding may have shrunk a set to the single row that the stored pair has.
        let shrunk =
            model.rounding.lost_a_way() || (model.has_bounds() && model.rounding.rows_rounded);
        self.actions.resize(model.layout.reward.len(), None);
        for state in 0..model.state_count() {
            for &choice in model.layout.choices(state) {
                let pair = model.chosen(state, choice);
                let beyond = set.goes_beyond(&pair, model.state_count());
                if all || beyond {
                    self.actions[choice.slot as usize] = Some(choice.action);
                    self.count += 1;
                }
                if beyond || (shrunk && !pair.rewards.is_empty()) {
                    let (least, greatest) = pair.transition_rewards().fold(
                        (pair.reward, pair.reward),
                        |(least, greatest), (_, reward)| {
                            (least.lesser(reward), greatest.greater(reward))
                        },
                    );
                    self.reward_spread = self.reward_spread.greater(&greatest.minus(least)).clone();
                    self.beyond = true;
                }
            }
        }
    }
}

/// Computes them in one sweep.
pub(super) struct Singly<'a, T: Scalar> {
    pub(super) model: &'a Model<T>,
    pub(super) singles: &'a Singles<T>,
    pub(super) chooser: Chooser<'a, T>,
}

impl<T: Scalar> Singly<'_, T> {
    #[inline]
    pub(super) fn covers(&self, slot: usize) -> bool {
        self.singles.actions[slot].is_some()
    }

    /// Replaces the maxima of those that it covers, among neighbouring states and slots.
    #[cold]
    #[inline(never)]
    pub(super) fn replace(
        &self,
        state: usize,
        slot: usize,
        maxima: &mut [T],
        buffers: &mut Buffers<T>,
    ) {
        for (lane, maximum) in maxima.iter_mut().enumerate() {
            let Some(action) = self.singles.actions[slot + lane] else { continue };
            let pair =
                self.model.chosen(state + lane, Choice { action, slot: (slot + lane) as u32 });
            *maximum = self.chooser.maximum(&pair, &mut buffers.workspace).unwrap_or_else(|_| {
                buffers.strayed = true;
                pair.zero.clone()
            });
        }
    }
}
