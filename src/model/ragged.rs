//! Short lists that only some pairs have.

use std::ops::Range;

/// A list for each slot. It takes no memory while all are empty.
#[derive(Clone, Debug)]
pub(crate) struct Ragged<X> {
    ranges: Vec<Range<usize>>,
    items: Vec<X>,
}

impl<X> Default for Ragged<X> {
    fn default() -> Self {
        Self { ranges: Vec::new(), items: Vec::new() }
    }
}

impl<X> Ragged<X> {
    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub(crate) fn get(&self, slot: usize) -> &[X] {
        self.ranges.get(slot).map_or(&[], |range| &self.items[range.clone()])
    }

    /// Stores a list whose slot is not known yet.
    #[inline]
    pub(super) fn store(&mut self, list: &mut Vec<X>) -> Range<usize> {
        let start = self.items.len();
        self.items.append(list);
        start..self.items.len()
    }

    /// Gives a stored list its slot.
    #[inline]
    pub(super) fn place(&mut self, slot: usize, range: &Range<usize>) {
        if !range.is_empty() {
            self.ranges.resize(self.ranges.len().max(slot + 1), 0..0);
            self.ranges[slot] = range.clone();
        }
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.ranges.shrink_to_fit();
        self.items.shrink_to_fit();
    }
}
