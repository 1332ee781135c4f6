//! Numbering the state-action pairs.

use std::ops::Range;

use crate::error::{Error, Result, check_count, check_index};
use crate::limits;
use crate::model::ModelView;
use crate::scalar::Scalar;

/// Each state's action numbers, in ascending order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Actions {
    first: Vec<u32>,
    numbers: Vec<u32>,
    /// The number of actions, if every state has just `0..count`; otherwise 0.
    uniform: usize,
    /// The most actions that a state has.
    most: usize,
}

impl Actions {
    pub(super) fn uniform(states: usize, actions: usize) -> Result<Self> {
        check_count("states", states, limits::STATES)?;
        check_count("pairs", states.saturating_mul(actions), limits::PAIRS)?;
        let first = (0..=states).map(|state| (state * actions) as u32).collect();
        Ok(Self {
            first,
            numbers: (0..states).flat_map(|_| 0..actions as u32).collect(),
            uniform: actions,
            most: actions,
        })
    }

    pub(super) fn of<T: Scalar>(model: &ModelView<'_, T>) -> Self {
        let numbers = model.layout.choices.iter().map(|choice| choice.action).collect();
        Self::listed(model.layout.first_choice.clone(), numbers)
    }

    /// From every state's action numbers, and where each state's begin.
    pub(super) fn listed(first: Vec<u32>, numbers: Vec<u32>) -> Self {
        let mut actions = Self { first, numbers, uniform: 0, most: 0 };
        for state in 0..actions.states() {
            let pairs = actions.pairs(state);
            actions.most = actions.most.max(pairs.len());
            actions.numbers[pairs].sort_unstable();
        }
        let count = actions.pairs(0).len();
        if (0..actions.states())
            .all(|state| actions.numbers[actions.pairs(state)].iter().copied().eq(0..count as u32))
        {
            actions.uniform = count;
        }
        actions
    }

    #[inline]
    pub(super) fn states(&self) -> usize {
        self.first.len() - 1
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    pub(super) fn most(&self) -> usize {
        self.most
    }

    fn pairs(&self, state: usize) -> Range<usize> {
        self.first[state] as usize..self.first[state + 1] as usize
    }

    /// Every state and action, in the order of their pair numbers.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.states()).flat_map(|state| {
            self.numbers[self.pairs(state)].iter().map(move |&action| (state, action as usize))
        })
    }

    #[inline]
    pub(super) fn pair(&self, state: usize, action: usize) -> Result<usize> {
        let pair = if action < self.uniform && state < self.states() {
            Some(state * self.uniform + action)
        } else {
            self.search(state, action)
        };
        pair.ok_or_else(|| self.unknown(state, action))
    }

    fn search(&self, state: usize, action: usize) -> Option<usize> {
        let pairs = (state < self.states()).then(|| self.pairs(state))?;
        Some(pairs.start + self.numbers[pairs].binary_search(&u32::try_from(action).ok()?).ok()?)
    }

    #[cold]
    fn unknown(&self, state: usize, action: usize) -> Error {
        check_index("the state", state, self.states())
            .map_or_else(|fault| fault.at(state, action), |()| Error::unknown_action(state, action))
    }
}
