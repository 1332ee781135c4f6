//! The order of the states under a value vector.

use std::cmp::Ordering;
use std::sync::OnceLock;

use crate::error::Refusal;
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
    change: Option<Change<'a, T>>,
    refusal: OnceLock<Refusal>,
}

/// How a ranking differs from another, whose order it can then share.
#[derive(Debug)]
struct Change<'a, T> {
    base: &'a Ranking<'a, T>,
    /// The states whose values differ, in state order, each with its reward.
    listed: &'a [(u32, T)],
}

impl<T: Scalar> Change<'_, T> {
    fn lists(&self, state: usize) -> bool {
        self.listed.binary_search_by_key(&state, |listed| listed.0 as usize).is_ok()
    }

    /// The other states, top first.
    fn unlisted(&self) -> impl Iterator<Item = usize> {
        // The top alone is mostly enough, and takes no sort.
        let rest = std::iter::once_with(|| self.base.ascending().iter().rev().skip(1)).flatten();
        std::iter::once(self.base.top).chain(rest.copied()).filter(|&state| !self.lists(state))
    }
}

impl<'a, T: Scalar> Ranking<'a, T> {
    pub(crate) fn new(values: &'a [T], places: &'a [u32]) -> Self {
        let ranking = Self {
            values,
            places,
            top: 0,
            ascending: OnceLock::new(),
            change: None,
            refusal: OnceLock::new(),
        };
        let top = (0..values.len()).max_by(|&a, &b| ranking.compare(a, b)).unwrap_or_default();
        Self { top, ..ranking }
    }

    /// The ranking under values that differ from these only at the listed states.
    pub(super) fn changed<'b>(&'b self, values: &'b [T], listed: &'b [(u32, T)]) -> Ranking<'b, T> {
        let (change, places) = (Change { base: self, listed }, self.places);
        let unlisted = (listed.len() < values.len()).then(|| change.unlisted().next()).flatten();
        let ranking = Ranking {
            values,
            places,
            top: 0,
            ascending: OnceLock::new(),
            change: Some(change),
            refusal: OnceLock::new(),
        };
        let candidates = listed.iter().map(|listed| listed.0 as usize).chain(unlisted);
        Ranking {
            top: candidates.max_by(|&a, &b| ranking.compare(a, b)).unwrap_or_default(),
            ..ranking
        }
    }

    /// The value of each state, with any reward for moving there. Only their differences mean
    /// anything.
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
            if let Some(change) = &self.change {
                // A stable sort is quick on an order that is nearly right.
                states.copy_from_slice(change.base.ascending());
            }
            states.sort_by(|&a, &b| self.compare(a, b));
            states
        })
    }

    /// The same, if they have been sorted already.
    pub(super) fn ascending_if_known(&self) -> Option<&[usize]> {
        self.ascending.get().map(Vec::as_slice)
    }

    /// Says that the set cannot give the row that was asked for. The call that asked then fails
    /// with the message "`set` does not cover `what`".
    pub fn refuse(&self, set: &'static str, what: &'static str) {
        self.refusal.get_or_init(|| Refusal { method: set, what });
    }

    pub(super) fn refusal(&self) -> Result<(), Refusal> {
        self.refusal.get().map_or(Ok(()), |refusal| Err(*refusal))
    }

    /// Every state, top first. For one pair's rewards, it sorts only the listed states.
    pub(super) fn descending(&self) -> impl Iterator<Item = usize> {
        let whole = self.change.is_none().then(|| self.ascending().iter().rev().copied());
        let merged = self.change.as_ref().map(|change| {
            let mut listed: Vec<usize> =
                change.listed.iter().map(|listed| listed.0 as usize).collect();
            listed.sort_unstable_by(|&a, &b| self.compare(a, b));
            let mut unlisted = change.unlisted().peekable();
            std::iter::from_fn(move || {
                let higher = |&other: &usize| {
                    listed.last().is_none_or(|&own| self.compare(other, own).is_gt())
                };
                unlisted.next_if(higher).or_else(|| listed.pop())
            })
        });
        whole.into_iter().flatten().chain(merged.into_iter().flatten())
    }

    /// The expected value under a row.
    pub(crate) fn expect(&self, row: &[(usize, T)]) -> T {
        let mut sum = self.values[0].constant(0.0);
        row.iter().for_each(|(state, q)| sum += &q.times(&self.values[*state]));
        sum
    }
}
