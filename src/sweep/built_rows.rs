//! The pairs that no kernel computes, each of which builds its row: all those of a set that has no
//! kernel, and those that ask more of a set than its kernel knows.

use crate::error::Refusal;
use crate::kernel::BuiltRows;
use crate::model::ModelView;
use crate::model::layout::{BLOCK, Choice};
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{AnySet, Chooser, SetKernel, Workspace};

/// Which pairs those are.
#[derive(Clone, Debug)]
pub(super) struct Built<T> {
    /// By panel, a bit for each; and by slot, their states and actions. Empty if there are none.
    pub(super) lanes: Vec<u8>,
    owners: Vec<Owner>,
    pub(super) count: usize,
    /// By slot, 1 for the pairs whose transition rewards the kernel adds. Empty if there are none.
    pub(super) rewarded: Vec<T>,
    /// D, the widest range of one pair's rewards that nature may act on; `None` if no pair goes
    /// beyond the specification.
    pub(super) reward_spread: Option<T>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Owner {
    state: u32,
    action: u32,
}

impl<T: Scalar> Built<T> {
    pub(super) fn new() -> Self {
        Self {
            lanes: Vec::new(),
            owners: Vec::new(),
            count: 0,
            rewarded: Vec::new(),
            reward_spread: None,
        }
    }

    pub(super) fn reset(
        &mut self,
        model: &ModelView<'_, T>,
        set: &AnySet<T>,
        kernel: Option<&SetKernel<T>>,
    ) {
        self.lanes.clear();
        self.rewarded.clear();
        (self.count, self.reward_spread) = (0, None);
        if kernel.is_some() && !model.has_side_lists() {
            return;
        }
        // Rounding may have shrunk a set to the single row that the stored pair has.
        let shrunk =
            model.rounding().lost_a_way() || (model.has_bounds() && model.rounding().rows_rounded);
        let longest_rewarded = kernel.map_or(0, |kernel| kernel.longest_rewarded);
        for state in 0..model.state_count() {
            for &choice in model.layout.choices(state) {
                let (pair, slot) = (model.chosen(state, choice), choice.slot as usize);
                let beyond = set.goes_beyond(&pair, model.state_count());
                let suits_kernel = pair.rewards.len() <= longest_rewarded
                    && model.layout.has_premiums(slot)
                    && pair.zeros.is_empty();
                if beyond && suits_kernel {
                    self.rewarded.resize(model.layout.reward.len(), pair.zero.clone());
                    self.rewarded[slot] = pair.zero.one_like();
                } else if beyond || kernel.is_none() {
                    self.lanes.resize(model.layout.panels.len(), 0);
                    self.owners.resize(model.layout.reward.len(), Owner::default());
                    self.lanes[slot / BLOCK] |= 1 << (slot % BLOCK);
                    self.owners[slot] = Owner { state: state as u32, action: choice.action };
                    self.count += 1;
                }
                if beyond || (shrunk && !pair.rewards.is_empty()) {
                    let spread = self.reward_spread.get_or_insert_with(|| pair.zero.clone());
                    if let Some(range) =
                        model.layout.extras(slot).and_then(|extras| extras.range.as_ref())
                    {
                        *spread = spread.greater(range).clone();
                    }
                }
            }
        }
    }
}

/// What all threads need in order to build those rows in one sweep.
pub(super) struct Builders<'a, T: Scalar> {
    pub(super) model: &'a ModelView<'a, T>,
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
    fn maximum(&mut self, slot: usize) -> T {
        let Builders { model, built, chooser } = self.shared;
        let Owner { state, action } = built.owners[slot];
        let pair = model.chosen(state as usize, Choice { action, slot: slot as u32 });
        chooser.expectation(&pair, self.workspace).unwrap_or_else(|refusal| {
            self.refusal.get_or_insert(refusal);
            pair.zero.clone()
        })
    }
}
