//! A checked model, and the ways to make one.

mod builder;
mod convert;
mod csv;
mod draft;
mod entries;
pub(crate) mod layout;
mod matrices;
mod orders;
mod rounding;
mod row_sum;
pub mod standard;

pub use builder::ModelBuilder;
pub(crate) use builder::admit_radius;
pub(crate) use draft::Draft;
pub(crate) use entries::Entries;
pub use entries::Pair;
pub(crate) use rounding::Rounding;
pub use row_sum::RowSums;

use crate::scalar::{Arithmetic, Format, Scalar};
use layout::{Choice, Layout, StagedRow};

/// The input of extended value iteration: for each state its actions, and for each pair a reward,
/// a row of transition probabilities and the radius of a confidence set round that row. It also
/// holds the orders that break ties. Memory follows the nonzeros.
///
/// Make one with a [`ModelBuilder`], [from slices](Self::from_slices),
/// [matrices](Self::from_matrices) or [CSV](Self::read_csv), or take a [`standard`] one.
///
/// ```
/// let model = evi::standard::river_swim(6)?.convert::<f32>()?.with_radius(0.01)?;
/// assert_eq!((model.state_count(), model.pair_count(), model.transition_count()), (6, 12, 22));
/// assert_eq!(model.eta(), 0.005);
/// assert!(model.pairs(2).map(|pair| pair.action()).eq([0, 1]));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone)]
pub struct Model<T: Scalar> {
    pub(crate) layout: Layout<T>,
    pub(crate) summary: Summary<T>,
    pub(crate) rounding: Rounding,
    /// Each state's place in the tie order; empty for the natural order.
    pub(crate) state_rank: Vec<u32>,
    /// Action numbers with their places in the tie order, by number; empty for the natural order.
    action_order: Vec<(u32, u32)>,
}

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
    fn new(reward: &T, radius: &T, bounded: bool) -> Self {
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

    fn count(&mut self, reward: &T, radius: &T, listed: usize, row: &StagedRow) {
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
            StagedRow::Long(long) if long.dense => &mut self.widest_dense,
            StagedRow::Long(_) => &mut self.widest_sparse,
        };
        *widest = listed.max(*widest);
        self.transitions += listed;
    }

    pub(crate) fn widest(&self) -> usize {
        self.widest_short.max(self.widest_sparse).max(self.widest_dense)
    }
}

impl<T: Scalar> Model<T> {
    /// The number of states.
    #[must_use]
    pub fn state_count(&self) -> usize {
        self.layout.states()
    }

    /// The number of state-action pairs.
    #[must_use]
    pub fn pair_count(&self) -> usize {
        self.layout.choices.len()
    }

    /// The number of transitions that have a positive probability or bounds of their own.
    #[must_use]
    pub fn transition_count(&self) -> usize {
        self.summary.transitions
    }

    /// Whether the pairs have bounds per entry.
    #[must_use]
    pub fn has_bounds(&self) -> bool {
        self.summary.bounded
    }

    /// The precision of the model's numbers.
    #[must_use]
    pub fn precision(&self) -> T::Precision {
        self.summary.zero.precision()
    }

    /// A state's pairs in tie order; none if there is no such state.
    pub fn pairs(&self, state: usize) -> impl Iterator<Item = Pair<'_, T>> {
        let choices = if state < self.state_count() { self.layout.choices(state) } else { &[] };
        choices.iter().map(move |&choice| self.chosen(state, choice))
    }

    /// One pair, if the model has it.
    #[must_use]
    pub fn pair(&self, state: usize, action: usize) -> Option<Pair<'_, T>> {
        let choices = (state < self.state_count()).then(|| self.layout.choices(state))?;
        let choice = choices.iter().find(|choice| choice.action as usize == action)?;
        Some(self.chosen(state, *choice))
    }

    /// The least budget min(1, b/2) of any pair. Over L1 balls, each sweep shrinks the span of the
    /// increments by a factor of at least 1 - eta.
    #[must_use]
    pub fn eta(&self) -> T {
        budget(&self.summary.least_radius)
    }

    pub(crate) fn all_pairs(&self) -> impl Iterator<Item = Pair<'_, T>> {
        (0..self.state_count()).flat_map(|state| self.pairs(state))
    }

    #[inline]
    pub(crate) fn chosen(&self, state: usize, choice: Choice) -> Pair<'_, T> {
        let (slot, layout) = (choice.slot as usize, &self.layout);
        let (stored, extent) = layout.row(state, slot);
        let (reward, radius) = (&layout.reward[slot], &layout.radius[slot]);
        Pair {
            state,
            action: choice.action as usize,
            reward,
            radius,
            zero: self.zero(),
            stored,
            extent,
        }
    }

    pub(crate) fn zero(&self) -> &T {
        &self.summary.zero
    }

    pub(crate) fn format(&self) -> Format {
        T::format(self.precision())
    }
}

/// The mass that an L1 ball lets move: min(1, b/2).
pub(crate) fn budget<T: Scalar>(radius: &T) -> T {
    radius.times(&radius.constant(0.5)).lesser(&radius.constant(1.0)).clone()
}

/// Models are equal if their numbers and tie orders are.
impl<T: Scalar> PartialEq for Model<T> {
    fn eq(&self, other: &Self) -> bool {
        self.state_rank == other.state_rank && self.all_pairs().eq(other.all_pairs())
    }
}

impl<T: Scalar> std::fmt::Debug for Model<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("states", &self.state_count())
            .field("pairs", &self.pair_count())
            .field("transitions", &self.transition_count())
            .finish_non_exhaustive()
    }
}
