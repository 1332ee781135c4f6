//! Facts about all the pairs of a model.

use super::layout::{Kind, StagedRow};
use crate::scalar::{Arithmetic, Scalar};

/// Facts about all the pairs, gathered as they are added.
#[derive(Clone, Debug)]
pub(crate) struct Summary<T> {
    pub(crate) zero: T,
    pub(crate) least_reward: T,
    pub(crate) greatest_reward: T,
    pub(crate) least_radius: T,
    pub(crate) greatest_radius: T,
    pub(crate) bounded: bool,
    pub(crate) transitions: usize,
    /// The most entries in a row of each kind.
    pub(crate) widest_short: usize,
    pub(crate) widest_sparse: usize,
    pub(crate) widest_dense: usize,
}

impl<T: Scalar> Summary<T> {
    pub(super) fn new(reward: &T, radius: &T, bounded: bool) -> Self {
        let zero = reward.constant(0.0);
        Self {
            least_reward: reward.plus(&zero),
            greatest_reward: reward.plus(&zero),
            least_radius: radius.clone(),
            greatest_radius: radius.clone(),
            zero,
            bounded,
            transitions: 0,
            widest_short: 0,
            widest_sparse: 0,
            widest_dense: 0,
        }
    }

    pub(super) fn count(&mut self, reward: &T, radius: &T, listed: usize, row: &StagedRow) {
        let ranges = [
            (reward, &mut self.least_reward, &mut self.greatest_reward),
            (radius, &mut self.least_radius, &mut self.greatest_radius),
        ];
        for (value, least, greatest) in ranges {
            if value < least {
                least.clone_from(value);
            } else if value > greatest {
                greatest.clone_from(value);
            }
        }
        let widest = match row {
            StagedRow::Short(_) => &mut self.widest_short,
            StagedRow::Long(long) if long.kind == Kind::Dense => &mut self.widest_dense,
            StagedRow::Long(_) => &mut self.widest_sparse,
        };
        *widest = listed.max(*widest);
        self.transitions += listed;
    }

    pub(crate) fn widest(&self) -> usize {
        self.widest_short.max(self.widest_sparse).max(self.widest_dense)
    }
}
