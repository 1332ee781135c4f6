//! Whether nature can keep a row to some states.

/// The states that a row may give mass to.
#[derive(Clone, Copy)]
pub struct Allowed<'a> {
    pub(crate) has: &'a dyn Fn(usize) -> bool,
    /// How many of them the pair's set can reach.
    pub(crate) count: usize,
}

impl std::fmt::Debug for Allowed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Allowed").field("count", &self.count).finish_non_exhaustive()
    }
}

/// A set's answer. If it has such a row, then it also has one that keeps to the same states and gives
/// mass to any one of them within its reach.
#[derive(Debug)]
pub enum Room<T> {
    Enough,
    Lacking,
    /// There is such a row unless this is negative. It is a sum of the pair's probabilities and bounds
    /// and of a multiple of its radius, which is at most 2 wherever the sum is near 0.
    Spare(T),
}
