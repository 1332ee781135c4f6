//! Vectors that begin on a cache line, so that no load straddles two.

use std::ops::{Deref, DerefMut};

use crate::model::layout::{BLOCK, to_cache_line};

#[derive(Clone, Debug)]
pub(crate) struct Aligned<T> {
    items: Vec<T>,
    start: usize,
}

/// Makes a vector `len` zeros long in the memory that it has.
pub(crate) fn refill<T: Clone>(vector: &mut Vec<T>, len: usize, zero: &T) {
    vector.truncate(len);
    vector.iter_mut().for_each(|entry| entry.clone_from(zero));
    vector.resize(len, zero.clone());
}

impl<T: Clone> Aligned<T> {
    pub(crate) fn new() -> Self {
        Self { items: Vec::new(), start: 0 }
    }

    pub(crate) fn refill(&mut self, len: usize, zero: &T) {
        if len > 0 {
            self.items.reserve_exact((len + BLOCK).saturating_sub(self.items.len()));
        }
        self.start = if len > 0 { to_cache_line(self.items.as_ptr()) } else { 0 };
        refill(&mut self.items, self.start + len, zero);
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.start..]
    }
}
