//! Transitions stored column by column, and the view of one pair in them.

use super::layout::{BLOCK, to_cache_line};
use crate::scalar::{Arithmetic, Scalar};

/// Parallel columns. `next` is empty where rows are dense; the bounds are empty if there are none.
/// A negative upper bound marks a state that is not listed.
#[derive(Clone, Debug)]
pub(crate) struct Entries<T> {
    pub(crate) next: Vec<u32>,
    pub(crate) probability: Vec<T>,
    pub(crate) lower: Vec<T>,
    pub(crate) upper: Vec<T>,
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self { next: Vec::new(), probability: Vec::new(), lower: Vec::new(), upper: Vec::new() }
    }
}

impl<T: Scalar> Entries<T> {
    pub(crate) fn len(&self) -> usize {
        self.probability.len()
    }

    pub(crate) fn bounded(&self) -> bool {
        !self.upper.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.next.clear();
        self.probability.clear();
        self.lower.clear();
        self.upper.clear();
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.next.shrink_to_fit();
        self.probability.shrink_to_fit();
        self.lower.shrink_to_fit();
        self.upper.shrink_to_fit();
    }

    #[inline]
    pub(crate) fn push(&mut self, entry: Entry<'_, T>) {
        self.next.push(entry.next as u32);
        self.probability.push(entry.probability.clone());
        if let Some((lower, upper)) = entry.bounds {
            self.lower.push(lower.clone());
            self.upper.push(upper.clone());
        }
    }

    /// Grows the numbers to `len` with entries that mean "not listed".
    pub(super) fn pad(&mut self, len: usize, zero: &T, bounded: bool) {
        self.probability.resize(len, zero.clone());
        if bounded {
            self.lower.resize(len, zero.clone());
            self.upper.resize(len, zero.constant(-1.0));
        }
    }

    /// Makes room for `len` more entries, and pads so that their probabilities begin aligned. Large
    /// allocations keep their alignment as they grow, so there is next to no padding.
    pub(super) fn align(&mut self, len: usize, zero: &T, bounded: bool, has_next: bool) -> usize {
        self.probability.reserve(len + BLOCK);
        let start = self.len() + to_cache_line(self.probability.as_ptr_range().end);
        self.pad(start, zero, bounded);
        if has_next {
            self.next.resize(start, 0);
        }
        start
    }

    /// Overwrites the numbers at one position.
    #[inline]
    pub(super) fn put(&mut self, at: usize, entry: Entry<'_, T>) {
        self.probability[at].clone_from(entry.probability);
        if let Some((lower, upper)) = entry.bounds {
            self.lower[at].clone_from(lower);
            self.upper[at].clone_from(upper);
        }
    }

    #[inline]
    pub(super) fn get(&self, at: usize, next: usize) -> Entry<'_, T> {
        let bounds = self.lower.get(at).zip(self.upper.get(at));
        Entry { next, probability: &self.probability[at], bounds }
    }
}

/// One transition.
pub(crate) struct Entry<'a, T> {
    pub(crate) next: usize,
    pub(crate) probability: &'a T,
    pub(crate) bounds: Option<(&'a T, &'a T)>,
}

/// Where a row lies in some [`Entries`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) start: usize,
    pub(crate) len: usize,
    pub(crate) stride: usize,
}

/// One state-action pair of a [`Model`](super::Model).
///
/// ```
/// let model = evi::standard::river_swim(6)?.convert::<f64>()?;
/// let right = model.pair(0, 1).unwrap();
/// assert!(right.transitions().eq([(0, &0.4), (1, &0.6)]));
/// assert_eq!((right.reward(), right.radius()), (&0.0, &0.0));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone)]
pub struct Pair<'a, T> {
    pub(crate) state: usize,
    pub(crate) action: usize,
    pub(crate) reward: &'a T,
    pub(crate) radius: &'a T,
    pub(crate) zero: &'a T,
    pub(crate) stored: &'a Entries<T>,
    pub(crate) extent: Extent,
    /// The reward of each listed state, in order; empty if they agree.
    pub(crate) rewards: &'a [(u32, T)],
    /// The states that are in the support although they have no probability.
    pub(crate) zeros: &'a [u32],
}

impl<'a, T: Scalar> Pair<'a, T> {
    /// The state.
    #[must_use]
    pub fn state(&self) -> usize {
        self.state
    }

    /// The action number.
    #[must_use]
    pub fn action(&self) -> usize {
        self.action
    }

    /// The reward or, if that depends on the next state, its mean under the centre.
    #[must_use]
    pub fn reward(&self) -> &'a T {
        self.reward
    }

    /// If the reward depends on the next state, each listed state with its reward. The other
    /// states pay the [mean](Self::reward).
    pub fn transition_rewards(&self) -> impl Iterator<Item = (usize, &'a T)> + use<'a, T> {
        self.rewards.iter().map(|(next, reward)| (*next as usize, reward))
    }

    /// The reward for moving to a state.
    pub(crate) fn reward_for(&self, next: usize) -> &'a T {
        let found = self.rewards.binary_search_by_key(&next, |listed| listed.0 as usize);
        found.map_or(self.reward, |at| &self.rewards[at].1)
    }

    /// The states of positive probability, then any that a file in CRAAM's form lists with none.
    pub fn support(&self) -> impl Iterator<Item = usize> + use<'a, T> {
        self.transitions().map(|(next, _)| next).chain(self.zeros.iter().map(|&next| next as usize))
    }

    /// The radius b of the confidence set. With bounds per entry, it is the upper bound of every
    /// entry that is not listed.
    #[must_use]
    pub fn radius(&self) -> &'a T {
        self.radius
    }

    /// The centre of the confidence set: its positive probabilities, by state number.
    pub fn transitions(&self) -> impl Iterator<Item = (usize, &'a T)> + use<'a, T> {
        let zero = self.zero;
        self.stored().map(|entry| (entry.next, entry.probability)).filter(move |(_, p)| *p > zero)
    }

    /// Each listed state with its lower and upper bound; nothing if the model has no bounds.
    pub fn bounds(&self) -> impl Iterator<Item = (usize, &'a T, &'a T)> + use<'a, T> {
        self.entries().filter_map(|entry| entry.bounds.map(|(low, high)| (entry.next, low, high)))
    }

    /// The states of positive probability, if the radius is zero and so lets no mass go elsewhere.
    pub(crate) fn unmoved_reach(&self) -> Option<Vec<usize>> {
        (self.radius == self.zero).then(|| self.transitions().map(|(next, _)| next).collect())
    }

    /// The entries that have a positive probability or bounds of their own.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'a, T>> + use<'a, T> {
        let zero = self.zero;
        self.stored().filter(move |entry| {
            entry.bounds.map_or(entry.probability > zero, |(_, upper)| upper >= zero)
        })
    }

    /// A dense row's probabilities, one for each state.
    pub(crate) fn dense(&self) -> Option<&'a [T]> {
        let Extent { start, len, .. } = self.extent;
        self.stored.next.is_empty().then(|| &self.stored.probability[start..start + len])
    }

    fn stored(&self) -> impl Iterator<Item = Entry<'a, T>> + use<'a, T> {
        let (stored, Extent { start, len, stride }) = (self.stored, self.extent);
        (0..len).map(move |index| {
            let at = start + index * stride;
            stored.get(at, stored.next.get(at).map_or(index, |&next| next as usize))
        })
    }
}

/// A mean of transition rewards is derived from the rest, and its last bit is not compared.
impl<T: Scalar> PartialEq for Pair<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        let head = |pair: &Self| (pair.state, pair.action, pair.radius, pair.rewards, pair.zeros);
        head(self) == head(other)
            && (self.reward == other.reward || !self.rewards.is_empty())
            && self.transitions().eq(other.transitions())
            && self.bounds().eq(other.bounds())
    }
}

impl<T: Scalar> std::fmt::Debug for Pair<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pair")
            .field("state", &self.state)
            .field("action", &self.action)
            .field("reward", self.reward)
            .field("radius", self.radius)
            .field("transitions", &self.transitions().collect::<Vec<_>>())
            .field("transition_rewards", &self.rewards)
            .field("bounds", &self.bounds().collect::<Vec<_>>())
            .finish()
    }
}
