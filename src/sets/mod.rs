//! The maximum over one confidence set: the row that attains it.

mod chooser;
mod interval;
mod kl;
mod l1;
mod ranking;
mod single;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

pub(crate) use chooser::{Chooser, Workspace};
pub use ranking::Ranking;
pub use single::{Optimum, maximize_box, minimize_box, span, transfer};

use crate::error::{Error, Result};
pub(crate) use crate::model::Set;
use crate::model::{Model, Pair};
use crate::scalar::Scalar;

/// A family of sets of transition rows, one round each pair's centre. Implement it to plan over a
/// set of your own, in every scalar, direction and criterion; `examples/own_set.rs` does.
///
/// ```
/// use evi::{ConfidenceSet, Set};
///
/// let worst = Set::L1.minimize(&[0.25, 0.75], &0.5, &[0.0, 1.0])?;
/// assert_eq!((worst.row.as_slice(), worst.value), (&[0.5, 0.5][..], 0.5));
/// # Ok::<(), evi::Error>(())
/// ```
pub trait ConfidenceSet: Clone + Debug + Send + Sync + 'static {
    /// Pushes onto `row`, which is empty, a distribution in the pair's set that maximises the
    /// expected value, as `(state, probability)`. To minimise, the library negates the values.
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    );

    /// A bound on the error of that row's expected value, for centres of at most `entries`
    /// entries, in units of the span of the values times the unit roundoff. It must cover the
    /// rounding of the centre and the radius too. The guarantees are only as good as this figure.
    fn roundoff(&self, entries: usize) -> f64;

    /// The greatest expected value over the one set with this centre and radius, and its row.
    ///
    /// # Errors
    /// If the lengths differ, a number is not finite, the centre is no distribution, the radius is
    /// negative, or the set needs a logarithm that the scalar lacks.
    fn maximize<T: Scalar>(&self, centre: &[T], radius: &T, values: &[T]) -> Result<Optimum<T>> {
        single::over_ball(self, centre, radius, values, false)
    }

    /// The least expected value, likewise.
    ///
    /// # Errors
    /// As for [`maximize`](Self::maximize).
    fn minimize<T: Scalar>(&self, centre: &[T], radius: &T, values: &[T]) -> Result<Optimum<T>> {
        single::over_ball(self, centre, radius, values, true)
    }
}

impl ConfidenceSet for Set {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        match self {
            Self::L1 => l1::transfer(pair, ranking, ranking.top(), row),
            Self::L1Support => {
                let top = pair.support().max_by(|&a, &b| ranking.compare(a, b));
                l1::transfer(pair, ranking, top.unwrap_or_default(), row);
            }
            Self::Box => interval::fill(pair, ranking, row),
            Self::Kl => kl::tilt(pair, ranking, row),
        }
    }

    /// For sets that build on these. The library's own sweeps have sharper bounds.
    fn roundoff(&self, entries: usize) -> f64 {
        (entries as f64 + 8.0) * if *self == Self::Kl { 1000.0 } else { 8.0 }
    }
}

/// A user's set for one scalar type.
pub(crate) trait Custom<T>: Debug + Send + Sync {
    fn row(&self, pair: &Pair<'_, T>, ranking: &Ranking<'_, T>, row: &mut Vec<(usize, T)>);
    fn declared_roundoff(&self, entries: usize) -> f64;
}

impl<T: Scalar, S: ConfidenceSet> Custom<T> for S {
    fn row(&self, pair: &Pair<'_, T>, ranking: &Ranking<'_, T>, row: &mut Vec<(usize, T)>) {
        self.maximizer(pair, ranking, row);
    }

    fn declared_roundoff(&self, entries: usize) -> f64 {
        self.roundoff(entries)
    }
}

/// Any set, so that solvers and solutions need no type parameter for it.
#[derive(Clone, Debug)]
pub(crate) enum AnySet<T> {
    BuiltIn(Set),
    Custom(Arc<dyn Custom<T>>),
}

/// The set, if it is one of the library's.
pub(crate) fn built_in(set: &impl ConfidenceSet) -> Option<Set> {
    (set as &dyn Any).downcast_ref().copied()
}

pub(crate) const STRAY_ROW: Error = Error::Unsupported {
    method: "a confidence set",
    what: "rows with unknown states or numbers that are not finite",
};

impl<T: Scalar> AnySet<T> {
    pub(crate) fn new(set: &impl ConfidenceSet) -> Self {
        built_in(set).map_or_else(|| Self::Custom(Arc::new(set.clone())), Self::BuiltIn)
    }

    pub(crate) fn built_in(&self) -> Option<Set> {
        if let Self::BuiltIn(set) = self { Some(*set) } else { None }
    }

    /// Whether a pair asks more of the set than the specification's centre, radius and one
    /// reward. None does whose set is a single row.
    pub(crate) fn goes_beyond(&self, pair: &Pair<'_, T>, states: usize) -> bool {
        let (rewards, zeros) = (!pair.rewards.is_empty(), !pair.zeros.is_empty());
        let movable = pair.radius > pair.zero;
        match self.built_in() {
            Some(Set::L1Support) => {
                movable && (zeros || (rewards && pair.support().nth(1).is_some()))
            }
            Some(Set::Box) if pair.stored.bounded() => {
                rewards && !interval::holds_only_centre(pair, states)
            }
            Some(_) => rewards && movable,
            None => rewards,
        }
    }

    /// Whether some pair of a model [does](Self::goes_beyond).
    pub(crate) fn any_goes_beyond(&self, model: &Model<T>) -> bool {
        model.has_side_lists()
            && model.all_pairs().any(|pair| self.goes_beyond(&pair, model.state_count()))
    }

    /// Checks that the scalar of `zero` can compute this set.
    pub(crate) fn check(&self, zero: &T) -> Result<()> {
        if self.built_in() == Some(Set::Kl) && zero.ln_1p().and(zero.exp_m1()).is_none() {
            return Err(Error::Unsupported {
                method: "the KL set",
                what: "scalars without a logarithm, such as rationals",
            });
        }
        Ok(())
    }

    /// Replaces `row` with the maximiser, in state order.
    pub(crate) fn maximizer(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) -> Result<()> {
        row.clear();
        match self {
            Self::BuiltIn(set) => set.maximizer(pair, ranking, row),
            Self::Custom(set) => {
                set.row(pair, ranking, row);
                if !row.iter().all(|(state, q)| *state < ranking.values().len() && q.is_finite()) {
                    return Err(STRAY_ROW);
                }
                merge_masses(row);
            }
        }
        Ok(())
    }
}

/// Sorts masses by their keys, and adds up those with equal keys.
pub(crate) fn merge_masses<K: Copy + Ord, T: Scalar>(masses: &mut Vec<(K, T)>) {
    masses.sort_by_key(|entry| entry.0);
    masses.dedup_by(|later, earlier| {
        let repeated = later.0 == earlier.0;
        if repeated {
            earlier.1 += &later.1;
        }
        repeated
    });
}

/// Adds mass to one state of a row that is in state order.
fn add_mass<T: Scalar>(row: &mut Vec<(usize, T)>, state: usize, mass: T) {
    match row.binary_search_by_key(&state, |entry| entry.0) {
        Ok(at) => row[at].1 += &mass,
        Err(at) => row.insert(at, (state, mass)),
    }
}
