//! Where admitted pairs wait until their block of states can be laid out.

use super::draft::Draft;
use super::entries::{Entries, Pair};
use super::intake::Head;
use super::layout::{BLOCK, Layout, SHORT, Staged, StagedRow};
use super::rounding::Rounding;
use super::{Meaning, Model, Summary};
use crate::error::{Error, Fault, Result, check_count, check_index, check_limit};
use crate::limits;
use crate::scalar::Scalar;

#[derive(Clone, Debug)]
pub(super) struct Staging<T> {
    pub(super) states: usize,
    /// Whether pairs come in state order, so that each block can be laid out when it is complete.
    streaming: bool,
    layout: Layout<T>,
    staged: Vec<Staged<T>>,
    short_rows: Entries<T>,
    summary: Option<Summary<T>>,
    pub(super) rounding: Rounding,
}

impl<T: Scalar> Staging<T> {
    pub(super) fn in_any_order(states: usize) -> Result<Self> {
        check_count("states", states, limits::STATES)?;
        Ok(Self {
            states,
            streaming: false,
            layout: Layout::new(),
            staged: Vec::new(),
            short_rows: Entries::default(),
            summary: None,
            rounding: Rounding::default(),
        })
    }

    pub(super) fn in_state_order(states: usize) -> Result<Self> {
        Ok(Self { streaming: true, ..Self::in_any_order(states)? })
    }

    /// Zero at the precision of the pairs so far, if there are any.
    pub(super) fn zero(&self) -> Option<&T> {
        self.summary.as_ref().map(|summary| &summary.zero)
    }

    /// Keeps a pair whose numbers are fit to store.
    pub(super) fn push(&mut self, head: Head<T>, row: &mut Draft<T>) -> Result<()> {
        let Head { state, action, mut rewards, radius } = head;
        let (radius, bounded) = (radius.value, row.entries.bounded());
        self.check_place(state, action, bounded).map_err(|fault| fault.at(state, action))?;
        if self.streaming && state / BLOCK > self.layout.states() / BLOCK {
            self.lay_out(state - state % BLOCK)?;
        }
        let summary =
            self.summary.get_or_insert_with(|| Summary::new(&rewards.mean, &radius, bounded));
        // Adding zero turns -0 into 0.
        let reward = rewards.mean + &summary.zero;
        let pair = Pair { state, ..row.view(&radius, &summary.zero) };
        let listed = match bounded {
            true => pair.entries().count(),
            false => pair.stored.probability.iter().filter(|&p| p > pair.zero).count(),
        };
        let stored = if listed <= SHORT {
            let start = self.short_rows.len();
            pair.entries().for_each(|entry| self.short_rows.push(entry));
            StagedRow::Short(start..start + listed)
        } else {
            StagedRow::Long(self.layout.store_long(&pair, listed, self.states))
        };
        summary.count(&reward, &radius, listed, &stored);
        self.staged.push(Staged {
            state: state as u32,
            action: action as u32,
            reward,
            radius,
            row: stored,
            transition_rewards: self.layout.transition_rewards.store(&mut rewards.by_next),
            listed_zeros: self.layout.listed_zeros.store(&mut row.zeros),
        });
        Ok(())
    }

    fn check_place(&self, state: usize, action: usize, bounded: bool) -> Result<(), Fault> {
        check_index("the state", state, self.states)?;
        check_limit("as an action number", action, limits::ACTION)?;
        check_limit("pairs", self.layout.choices.len() + self.staged.len() + 1, limits::PAIRS)?;
        match &self.summary {
            Some(summary) if summary.bounded != bounded => Err(Fault::MixedBounds),
            _ => Ok(()),
        }
    }

    /// Lays out the staged pairs, which must cover the remaining states below `end`.
    fn lay_out(&mut self, end: usize) -> Result<()> {
        self.staged.sort_unstable_by_key(|pair| (pair.state, pair.action));
        let mut covered = self.layout.states();
        let mut previous = None;
        for pair in &self.staged {
            let (state, action) = (pair.state as usize, pair.action as usize);
            if previous.replace((state, action)) == Some((state, action)) {
                return Err(Fault::RepeatedPair.at(state, action));
            } else if state > covered {
                break;
            }
            covered = state + 1;
        }
        let Some(summary) = self.summary.as_ref().filter(|_| covered == end) else {
            return Err(Error::NoAction { state: covered });
        };
        for block in
            self.staged.chunk_by_mut(|a, b| a.state as usize / BLOCK == b.state as usize / BLOCK)
        {
            self.layout.push_block(block, &self.short_rows, self.states, &summary.zero);
        }
        self.staged.clear();
        self.short_rows.clear();
        Ok(())
    }

    /// The finished model, leaving this empty.
    pub(super) fn finish(&mut self) -> Result<Model<T>> {
        self.lay_out(self.states)?;
        Ok(Model {
            summary: self.summary.take().ok_or(Error::NoAction { state: 0 })?,
            layout: std::mem::replace(&mut self.layout, Layout::new()),
            rounding: std::mem::take(&mut self.rounding),
            meaning: Meaning::default(),
            state_rank: Vec::new(),
            action_order: Vec::new(),
        })
    }

    /// Starts again in the memory of a model that is no longer needed.
    pub(super) fn recycle(&mut self, model: Model<T>) {
        self.layout = model.layout;
        self.layout.clear();
    }
}
