//! The order of the states under a value vector.

use std::cmp::Ordering;
use std::sync::OnceLock;

use crate::scalar::{Arithmetic, Scalar};

/// A value for each state, with the model's state order to break ties.
///
/// ```
/// use evi::{Pair, Ranking, Scalar};
///
/// /// The best state that a pair is known to reach.
/// fn best_successor<T: Scalar>(pair: &Pair<T>, ranking: &Ranking<T>) -> Option<usize> {
///     pair.transitions().map(|(next, _)| next).max_by(|&a, &b| ranking.compare(a, b))
/// }
/// ```
#[derive(Debug)]
pub struct Ranking<'a, T> {
    values: &'a [T],
    /// Each state's place in the state order; empty for the natural order.
    places: &'a [u32],
    top: usize,
    ascending: OnceLock<Vec<usize>>,
}

impl<'a, T: Scalar> Ranking<'a, T> {
    pub(crate) fn new(values: &'a [T], places: &'a [u32]) -> Self {
        let ranking = Self { values, places, top: 0, ascending: OnceLock::new() };
        let top = (0..values.len()).max_by(|&a, &b| ranking.compare(a, b)).unwrap_or_default();
        Self { top, ..ranking }
    }

    /// The value of each state. Only their differences mean anything.
    #[must_use]
    pub fn values(&self) -> &'a [T] {
        self.values
    }

    /// The state of greatest value; of several, the last in the state order.
    #[must_use]
    pub fn top(&self) -> usize {
        self.top
    }

    /// Orders two states by value, then by the state order. A number that is no state comes first.
    #[must_use]
    #[inline]
    pub fn compare(&self, a: usize, b: usize) -> Ordering {
        let place = |state: usize| self.places.get(state).map_or(state, |&place| place as usize);
        let by_value = self.values.get(a).partial_cmp(&self.values.get(b));
        by_value.unwrap_or(Ordering::Equal).then_with(|| place(a).cmp(&place(b)))
    }

    /// Every state, lowest first. The first call sorts them.
    #[must_use]
    pub fn ascending(&self) -> &[usize] {
        self.ascending.get_or_init(|| {
            let mut states: Vec<usize> = (0..self.values.len()).collect();
            states.sort_unstable_by(|&a, &b| self.compare(a, b));
            states
        })
    }

    /// The expected value under a row.
    pub(crate) fn expect(&self, row: &[(usize, T)]) -> T {
        let mut sum = self.values[0].constant(0.0);
        row.iter().for_each(|(state, q)| sum += &q.times(&self.values[*state]));
        sum
    }
}
