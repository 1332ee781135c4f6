//! The fixed orders that break ties.

use super::{Model, ModelView};
use crate::error::{Error, Result};
use crate::scalar::Scalar;

impl<T: Scalar> Model<T> {
    /// Sets the state order, first to last. Of the states tied for the top value, the last
    /// receives the mass that moves; of those tied lower down, the first gives it up first.
    ///
    /// ```
    /// let model = evi::standard::river_swim(3)?.with_state_order(&[2, 0, 1])?;
    /// assert!(model.with_state_order(&[2, 0]).is_err());
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the order lists each state once.
    pub fn with_state_order(mut self, order: &[usize]) -> Result<Self> {
        self.view = self.view.with_state_order(order)?;
        Ok(self)
    }

    /// Sets the action order, first to last. Of the actions tied for best, the first is chosen.
    ///
    /// ```
    /// let model = evi::standard::river_swim(3)?.with_action_order(&[1, 0])?;
    /// assert!(model.pairs(0).map(|pair| pair.action()).eq([1, 0]));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the order lists once each action number that the model uses.
    pub fn with_action_order(mut self, order: &[usize]) -> Result<Self> {
        self.view = self.view.with_action_order(order)?;
        Ok(self)
    }
}

impl<T: Scalar> ModelView<'_, T> {
    /// [`Model::with_state_order`] for a view.
    ///
    /// # Errors
    /// As for that.
    pub fn with_state_order(mut self, order: &[usize]) -> Result<Self> {
        let states: Vec<u32> = (0..self.state_count() as u32).collect();
        self.state_rank = places("state", &states, order)?;
        if self.state_rank == states {
            self.state_rank.clear();
        }
        Ok(self)
    }

    /// [`Model::with_action_order`] for a view.
    ///
    /// # Errors
    /// As for that.
    pub fn with_action_order(mut self, order: &[usize]) -> Result<Self> {
        let mut actions: Vec<u32> =
            self.layout.choices.iter().map(|choice| choice.action).collect();
        actions.sort_unstable();
        actions.dedup();
        let places = places("action", &actions, order)?;
        self.action_order = actions.into_iter().zip(places).collect();
        self.sort_choices();
        Ok(self)
    }

    /// Takes the orders of a model that has the same states and at least these actions.
    pub(super) fn copy_orders<S: Scalar>(&mut self, source: &ModelView<'_, S>) {
        self.state_rank.clone_from(&source.state_rank);
        self.action_order.clone_from(&source.action_order);
        if !self.action_order.is_empty() {
            self.sort_choices();
        }
    }

    /// An action's place in the tie order, unless that order lacks it.
    #[inline]
    pub(super) fn place_of(&self, action: u32) -> Option<u32> {
        if self.action_order.is_empty() {
            return Some(action);
        }
        let at = self.action_order.binary_search_by_key(&action, |known| known.0).ok()?;
        Some(self.action_order[at].1)
    }

    fn sort_choices(&mut self) {
        let order = &self.action_order;
        for range in self.layout.first_choice.windows(2) {
            self.layout.choices[range[0] as usize..range[1] as usize].sort_unstable_by_key(
                |choice| order[order.partition_point(|known| known.0 < choice.action)].1,
            );
        }
    }
}

/// The place in `order` of each of the sorted `items`.
fn places(what: &'static str, items: &[u32], order: &[usize]) -> Result<Vec<u32>> {
    let fail = |problem, item| Error::Order { what, problem, item };
    let mut places = vec![None; items.len()];
    for (&item, place) in order.iter().zip(0..) {
        let index = items.binary_search_by_key(&item, |&known| known as usize);
        if places[index.map_err(|_| fail("has the unknown", item))?].replace(place).is_some() {
            return Err(fail("repeats", item));
        }
    }
    places
        .iter()
        .zip(items)
        .map(|(place, &item)| place.ok_or_else(|| fail("lacks", item as usize)))
        .collect()
}
