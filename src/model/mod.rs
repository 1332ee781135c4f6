//! A checked model, and the ways to make one.

mod adapted;
mod builder;
mod convert;
mod draft;
mod entries;
mod graph;
mod intake;
pub(crate) mod layout;
mod matrices;
mod meaning;
mod orders;
mod ragged;
mod repeats;
mod rounding;
mod row_sum;
mod staging;
pub mod standard;
mod summary;
mod written;

pub use builder::ModelBuilder;
pub(crate) use draft::Draft;
pub use entries::Pair;
pub(crate) use entries::{Entries, Entry};
pub(crate) use graph::Graph;
pub use graph::is_communicating;
pub(crate) use intake::Radius;
pub use meaning::Set;
pub(crate) use meaning::{Estimate, Meaning};
pub(crate) use rounding::Rounding;
pub use row_sum::RowSums;
pub(crate) use written::{Field, Place, Transcriber, Written};

use crate::error::{Error, Result};
use crate::scalar::{Arithmetic, Format, Scalar};
use layout::{Choice, Layout};
use summary::Summary;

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
    pub(crate) meaning: Meaning,
    /// Each state's place in the tie order; empty for the natural order.
    pub(crate) state_rank: Vec<u32>,
    /// Action numbers with their places in the tie order, by number; empty for the natural order.
    action_order: Vec<(u32, u32)>,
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

    /// Whether some pair's reward depends on the next state.
    ///
    /// ```
    /// let mut builder = evi::ModelBuilder::new(2)?;
    /// builder.pair_with_rewards(0, 0, 0.1, [(0, 0.5, 0.0), (1, 0.5, 4.0)])?;
    /// builder.pair(1, 0, 0.0, 0.1, [(0, 1.0)])?;
    /// let model = builder.build()?;
    /// assert!(model.has_transition_rewards() && !model.with_mean_rewards()?.has_transition_rewards());
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn has_transition_rewards(&self) -> bool {
        !self.layout.transition_rewards.is_empty()
    }

    /// Whether the probabilities were given. For a file of bounds alone they are stand-ins, which
    /// fill every interval of a row by the same share, and calls that need a nominal row refuse.
    #[must_use]
    pub fn has_centres(&self) -> bool {
        !self.meaning.centres_invented
    }

    /// The set that the model is solved over unless the settings name one: [`Set::Box`] if it has
    /// bounds, its rule's if it was made from counts, and otherwise [`Set::L1`].
    #[must_use]
    pub fn set(&self) -> Set {
        if self.has_bounds() { Set::Box } else { self.meaning.set }
    }

    /// The number that the model's file gave to its first state: 0 or 1. The library always counts
    /// from 0, so add this to report a state.
    ///
    /// ```
    /// let file = "state,action,next,probability,reward\n1,1,2,1,0\n2,1,1,1,5";
    /// let model = evi::Model::<f64>::read_csv(file.as_bytes())?;
    /// assert_eq!((model.first_state(), model.state_count()), (1, 2));
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn first_state(&self) -> usize {
        self.meaning.first_state
    }

    /// Whether the model's file ends an episode at this state. It stays where it is and pays
    /// nothing, whatever radius the other states are given.
    #[must_use]
    pub fn is_terminal(&self, state: usize) -> bool {
        u32::try_from(state).is_ok_and(|state| self.meaning.terminal.binary_search(&state).is_ok())
    }

    /// Whether some pair has transition rewards, or states of no probability in its support.
    pub(crate) fn has_side_lists(&self) -> bool {
        self.has_transition_rewards() || !self.layout.listed_zeros.is_empty()
    }

    /// Refuses a method that needs the nominal rows, if the model has none.
    pub(crate) fn require_centres(&self, method: &'static str) -> Result<()> {
        let what = "a model that has bounds but no probabilities";
        if self.has_centres() { Ok(()) } else { Err(Error::Unsupported { method, what }) }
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
        let place = self.place_of(u32::try_from(action).ok()?)?;
        let at = choices.binary_search_by_key(&Some(place), |choice| self.place_of(choice.action));
        Some(self.chosen(state, choices[at.ok()?]))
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
            rewards: layout.transition_rewards.get(slot),
            zeros: layout.listed_zeros.get(slot),
        }
    }

    /// The same model, with no spare capacity.
    fn shrunk(mut self) -> Self {
        self.layout.shrink_to_fit();
        self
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
