//! The pairs that no kernel computes: all those of a set that has none, and those whose reward
//! depends on the next state. Each builds its row.

use crate::error::Refusal;
use crate::kernel::BuiltRows;
use crate::model::Model;
use crate::model::layout::Choice;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{AnySet, Chooser, Workspace};

/// Which pairs those are.
#[derive(Clone, Debug)]
pub(super) struct Built<T> {
    /// By slot, the action of each. Empty if there are none.
    actions: Vec<Option<u32>>,
    pub(super) count: usize,
    /// D, the widest range of one pair's rewards that nature may act on; `None` if no pair goes
    /// beyond the specification.
    pub(super) reward_spread: Option<T>,
}

impl<T: Scalar> Built<T> {
    pub(super) fn new() -> Self {
        Self { actions: Vec::new(), count: 0, reward_spread: None }
    }

    pub(super) fn reset(&mut self, model: &Model<T>, set: &AnySet<T>, has_kernel: bool) {
        self.actions.clear();
        (self.count, self.reward_spread) = (0, None);
        if has_kernel && !model.has_side_lists() {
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
                if beyond || !has_kernel {
                    self.actions[choice.slot as usize] = Some(choice.action);
                    self.count += 1;
                }
                if beyond || (shrunk && !pair.rewards.is_empty()) {
                    let rewards = || pair.transition_rewards().map(|(_, reward)| reward);
                    let range = rewards()
                        .fold(pair.reward, T::greater)
                        .minus(rewards().fold(pair.reward, T::lesser));
                    let spread = self.reward_spread.get_or_insert_with(|| pair.zero.clone());
                    *spread = spread.greater(&range).clone();
                }
            }
        }
    }
}

/// What all threads need in order to build those rows in one sweep.
pub(super) struct Builders<'a, T: Scalar> {
    pub(super) model: &'a Model<T>,
    pub(super) built: &'a Built<T>,
    pub(super) chooser: Chooser<'a, T>,
}

/// One thread's use of that.
pub(super) struct Builder<'a, T: Scalar> {
    pub(super) shared: &'a Builders<'a, T>,
    pub(super) workspace: &'a mut Workspace<T>,
    pub(super) refusal: &'a mut Option<Refusal>,
}

impl<T: Scalar> BuiltRows<T> for Builder<'_, T> {
    fn covers(&self, slot: usize) -> bool {
        self.shared.built.actions[slot].is_some()
    }

    fn replace(&mut self, state: usize, slot: usize, maxima: &mut [T]) {
        let Builders { model, built, chooser } = self.shared;
        for (lane, maximum) in maxima.iter_mut().enumerate() {
            let Some(action) = built.actions[slot + lane] else { continue };
            let pair = model.chosen(state + lane, Choice { action, slot: (slot + lane) as u32 });
            *maximum = chooser.maximum(&pair, self.workspace).unwrap_or_else(|refusal| {
                self.refusal.get_or_insert(refusal);
                pair.zero.clone()
            });
        }
    }
}
