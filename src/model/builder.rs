//! Building a model pair by pair.

use super::draft::{AT_ZERO, Draft};
use super::entries::{Entries, Pair};
use super::layout::{BLOCK, Layout, SHORT, Staged, StagedRow};
use super::repeats::{agree, mean};
use super::rounding::{Grain, Rounding, Slip};
use super::{Meaning, Model, RowSums, Summary};
use crate::error::{
    Error, Fault, Result, check_count, check_format, check_index, check_limit, check_number,
    check_reward, shown,
};
use crate::limits;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// Takes state-action pairs one by one, in any order, and checks each as it comes. A pair that
/// is refused leaves the builder as it was.
///
/// ```
/// let mut builder = evi::ModelBuilder::new(2)?;
/// builder.pair(0, 0, 1.0, 0.1, [(0, 0.9), (1, 0.1)])?;
/// builder.dense_pair(1, 3, 0.0, 0.1, [0.2, 0.8])?;
/// assert_eq!(builder.build()?.pair_count(), 2);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ModelBuilder<T: Scalar> {
    pub(super) states: usize,
    sums: RowSums,
    /// Whether pairs come in state order, so that each block can be laid out when it is complete.
    streaming: bool,
    layout: Layout<T>,
    staged: Vec<Staged<T>>,
    short_rows: Entries<T>,
    summary: Option<Summary<T>>,
    pub(crate) draft: Draft<T>,
    pub(crate) rounding: Rounding,
}

impl<T: Scalar> ModelBuilder<T> {
    /// A builder for a model whose states are `0..states`.
    ///
    /// # Errors
    /// If there are no states, or more than the [limit](limits::STATES).
    pub fn new(states: usize) -> Result<Self> {
        check_count("states", states, limits::STATES)?;
        Ok(Self {
            states,
            sums: RowSums::Check,
            streaming: false,
            layout: Layout::new(),
            staged: Vec::new(),
            short_rows: Entries::default(),
            summary: None,
            draft: Draft::default(),
            rounding: Rounding::default(),
        })
    }

    /// A builder for pairs that come in state order, which needs no second copy of the model.
    pub(crate) fn streaming(states: usize) -> Result<Self> {
        Ok(Self { streaming: true, ..Self::new(states)? })
    }

    /// Sets what happens to rows that do not sum to 1.
    #[must_use]
    pub fn row_sums(self, sums: RowSums) -> Self {
        Self { sums, ..self }
    }

    /// Adds a pair whose row lists `(next state, probability)`. A repeated state adds up.
    ///
    /// # Errors
    /// If a state is out of range, a number is not finite, a probability or the radius
    /// is negative, the row does not sum to 1, or precisions are mixed.
    pub fn pair(
        &mut self,
        state: usize,
        action: usize,
        reward: T,
        radius: T,
        row: impl IntoIterator<Item = (usize, T)>,
    ) -> Result<&mut Self> {
        self.add(state, action, Some(reward), radius, |draft, states| {
            row.into_iter()
                .try_for_each(|(next, probability)| draft.push(next, probability, states))
        })
    }

    /// Adds a pair whose reward depends on the next state. The row lists
    /// `(next state, probability, reward)`. Nature weighs each reward with its state's value, and
    /// a state that is not listed pays the mean. A repeated state pays the mean of its rewards.
    ///
    /// ```
    /// let mut builder = evi::ModelBuilder::new(2)?;
    /// builder.pair_with_rewards(0, 0, 0.5, [(0, 0.5, 0.0), (1, 0.5, 8.0)])?;
    /// builder.pair(1, 0, 0.0, 0.0, [(1, 1.0)])?;
    /// let worst = evi::solve(&builder.build()?, &evi::Settings::new(1e-9).horizon(1).pessimistic())?;
    /// assert_eq!(worst.values().unwrap()[0], 2.0);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`pair`](Self::pair).
    pub fn pair_with_rewards(
        &mut self,
        state: usize,
        action: usize,
        radius: T,
        row: impl IntoIterator<Item = (usize, T, T)>,
    ) -> Result<&mut Self> {
        self.add(state, action, None, radius, |draft, states| {
            row.into_iter().try_for_each(|(next, probability, reward)| {
                draft.rewards.push((next as u32, reward));
                draft.push(next, probability, states)
            })
        })
    }

    /// Adds a pair whose row has a probability for every state.
    ///
    /// # Errors
    /// As for [`pair`](Self::pair), and if the row has the wrong length.
    pub fn dense_pair(
        &mut self,
        state: usize,
        action: usize,
        reward: T,
        radius: T,
        row: impl IntoIterator<Item = T>,
    ) -> Result<&mut Self> {
        self.add(state, action, Some(reward), radius, |draft, states| {
            draft.set_dense(row.into_iter().take(states + 1), states)
        })
    }

    /// Adds a pair with bounds for [`Set::Box`](crate::Set::Box). The row lists
    /// `(next state, [probability, lower, upper])`; every other state lies from 0 to `radius`.
    /// Either every pair of a model has bounds or none does.
    ///
    /// # Errors
    /// As for [`pair`](Self::pair), and if the bounds admit no distribution.
    pub fn box_pair(
        &mut self,
        state: usize,
        action: usize,
        reward: T,
        radius: T,
        row: impl IntoIterator<Item = (usize, [T; 3])>,
    ) -> Result<&mut Self> {
        self.add(state, action, Some(reward), radius, |draft, states| {
            row.into_iter().try_for_each(|(next, entry)| draft.push_bounded(next, entry, states))
        })
    }

    /// [`box_pair`](Self::box_pair) with rewards as in [`pair_with_rewards`](Self::pair_with_rewards).
    /// The row lists `(next state, [probability, lower, upper], reward)`.
    ///
    /// # Errors
    /// As for `box_pair`.
    pub fn box_pair_with_rewards(
        &mut self,
        state: usize,
        action: usize,
        radius: T,
        row: impl IntoIterator<Item = (usize, [T; 3], T)>,
    ) -> Result<&mut Self> {
        self.add(state, action, None, radius, |draft, states| {
            row.into_iter().try_for_each(|(next, entry, reward)| {
                draft.rewards.push((next as u32, reward));
                draft.push_bounded(next, entry, states)
            })
        })
    }

    /// With no `reward`, `fill` gives one for each transition.
    fn add(
        &mut self,
        state: usize,
        action: usize,
        reward: Option<T>,
        radius: T,
        fill: impl FnOnce(&mut Draft<T>, usize) -> Result<(), Fault>,
    ) -> Result<&mut Self> {
        let mut slip = Slip::default();
        let checked = || {
            let first = self.summary.as_ref().map(|summary| &summary.zero);
            let precision = first.or(reward.as_ref()).unwrap_or(&radius).precision();
            check_format(T::format(precision))?;
            reward.iter().try_for_each(|reward| check_reward(reward, precision))?;
            let (radius, draft) = (admit_radius(radius, precision)?, &mut self.draft);
            draft.clear();
            fill(draft, self.states)?;
            let zero = radius.constant(0.0);
            let reward = match reward {
                Some(reward) => reward,
                // An empty row has no mean, and is refused for its sum.
                None if draft.rewards.is_empty() => zero.clone(),
                None => {
                    draft.check(&zero)?;
                    mean(&draft.rewards, &draft.entries.probability, precision, &mut slip)?
                }
            };
            draft.admit(self.states, &radius, &zero, self.sums)?;
            Ok((reward, radius))
        };
        let (reward, radius) = checked().map_err(|fault: Fault| fault.at(state, action))?;
        // A repaired row is the one that the user gave, but for the rounding of the repair.
        self.draft.defect = self.draft.defect + self.draft.error;
        self.stage(state, action, reward, radius, self.draft.defect)?;
        self.rounding.reward = self.rounding.reward.max(slip);
        Ok(self)
    }

    /// Keeps the checked draft as a pair's row. The true row is within `given_defect` of the
    /// numbers that the draft was rounded from.
    pub(super) fn stage(
        &mut self,
        state: usize,
        action: usize,
        mut reward: T,
        radius: T,
        given_defect: Magnitude,
    ) -> Result<()> {
        let bounded = self.draft.entries.bounded();
        self.check_place(state, action, bounded).map_err(|fault| fault.at(state, action))?;
        if self.streaming && state / BLOCK > self.layout.states() / BLOCK {
            self.lay_out(state - state % BLOCK)?;
        }
        let summary = self.summary.get_or_insert_with(|| Summary::new(&reward, &radius, bounded));
        // Adding zero turns -0 into 0.
        reward += &summary.zero;
        let row = Pair { state, ..self.draft.view(&radius, &summary.zero) };
        let listed = match bounded {
            true => row.entries().count(),
            false => row.stored.probability.iter().filter(|&p| p > row.zero).count(),
        };
        let row = if listed <= SHORT {
            let start = self.short_rows.len();
            row.entries().for_each(|entry| self.short_rows.push(entry));
            StagedRow::Short(start..start + listed)
        } else {
            StagedRow::Long(self.layout.store_long(&row, listed, self.states))
        };
        summary.count(&reward, &radius, listed, &row);

        let (rounding, draft) = (&mut self.rounding, &mut self.draft);
        if let Some((_, first)) = draft.rewards.first() {
            if agree(&draft.rewards) && *first == reward {
                draft.rewards.clear();
                rounding.reward = rounding.reward.max(draft.reward_slip);
            } else {
                rounding.transition_reward = rounding.transition_reward.max(draft.reward_slip);
            }
        }
        if !draft.error.is_zero() && !rounding.rows_rounded {
            (rounding.rows_rounded, rounding.grain) =
                (true, Grain::of(T::format(reward.precision())));
        }
        self.staged.push(Staged {
            state: state as u32,
            action: action as u32,
            reward,
            radius,
            row,
            transition_rewards: self.layout.transition_rewards.store(&mut draft.rewards),
            listed_zeros: self.layout.listed_zeros.store(&mut draft.zeros),
        });
        rounding.row = rounding.row.max(draft.error + given_defect);
        rounding.defect = rounding.defect.max(draft.defect);
        rounding.support_lost |= draft.support_lost;
        Ok(())
    }

    fn check_place(&self, state: usize, action: usize, bounded: bool) -> Result<(), Fault> {
        check_index("the state", state, self.states)?;
        check_limit("as an action number", action, limits::ACTION)?;
        check_limit("pairs", self.layout.choices.len() + self.staged.len() + 1, limits::PAIRS)?;
        match &self.summary {
            Some(summary) if summary.bounded != bounded => Err(Fault::MixedBounds),
            _ => Ok(()),
        }
    }

    /// Lays out the staged pairs, which must cover the remaining states below `end`.
    fn lay_out(&mut self, end: usize) -> Result<()> {
        self.staged.sort_unstable_by_key(|pair| (pair.state, pair.action));
        let mut covered = self.layout.states();
        let mut previous = None;
        for pair in &self.staged {
            let (state, action) = (pair.state as usize, pair.action as usize);
            if previous.replace((state, action)) == Some((state, action)) {
                return Err(Fault::RepeatedPair.at(state, action));
            } else if state > covered {
                break;
            }
            covered = state + 1;
        }
        let Some(summary) = self.summary.as_ref().filter(|_| covered == end) else {
            return Err(Error::NoAction { state: covered });
        };
        for block in
            self.staged.chunk_by_mut(|a, b| a.state as usize / BLOCK == b.state as usize / BLOCK)
        {
            self.layout.push_block(block, &self.short_rows, self.states, &summary.zero);
        }
        self.staged.clear();
        self.short_rows.clear();
        Ok(())
    }

    /// The finished model.
    ///
    /// # Errors
    /// If a state has no action or a pair was given twice.
    pub fn build(mut self) -> Result<Model<T>> {
        let mut model = self.take_model()?;
        model.layout.shrink_to_fit();
        Ok(model)
    }

    /// The finished model, leaving the builder empty.
    pub(crate) fn take_model(&mut self) -> Result<Model<T>> {
        self.lay_out(self.states)?;
        Ok(Model {
            summary: self.summary.take().ok_or(Error::NoAction { state: 0 })?,
            layout: std::mem::replace(&mut self.layout, Layout::new()),
            rounding: std::mem::take(&mut self.rounding),
            meaning: Meaning::default(),
            state_rank: Vec::new(),
            action_order: Vec::new(),
        })
    }

    /// Starts again in the memory of a model that is no longer needed.
    pub(crate) fn recycle(&mut self, model: Model<T>) {
        self.layout = model.layout;
        self.layout.clear();
    }
}

/// Checks a radius and caps it. An infinite one means the whole simplex, as the cap does.
pub(crate) fn admit_radius<T: Scalar>(mut radius: T, precision: T::Precision) -> Result<T, Fault> {
    let (zero, cap) = (radius.constant(0.0), radius.constant(limits::RADIUS));
    if radius > cap {
        radius = cap;
    }
    check_number("the radius", &radius, precision)?;
    if radius < zero {
        return Err(Fault::value("the radius", shown(&radius), "at least 0"));
    } else if radius == zero && !radius.is_constant() {
        return Err(Fault::Derivative { what: "a radius of 0", reason: AT_ZERO });
    }
    Ok(radius.plus(&zero))
}
