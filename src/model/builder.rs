//! Building a model pair by pair.

use super::draft::Draft;
use super::intake::{Head, Intake, Radius, Rewards};
use super::staging::Staging;
use super::{Model, RowSums};
use crate::error::{Fault, Result, check_format, check_reward};
use crate::scalar::Scalar;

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
    intake: Intake<T>,
    /// The row that is being given.
    row: Draft<T>,
}

impl<T: Scalar> ModelBuilder<T> {
    /// A builder for a model whose states are `0..states`.
    ///
    /// # Errors
    /// If there are no states, or more than the [limit](crate::limits::STATES).
    pub fn new(states: usize) -> Result<Self> {
        Ok(Self { intake: Intake::new(Staging::in_any_order(states)?), row: Draft::default() })
    }

    /// A builder for pairs that come in state order, which needs no second copy of the model.
    pub(crate) fn streaming(states: usize) -> Result<Self> {
        Ok(Self { intake: Intake::new(Staging::in_state_order(states)?), row: Draft::default() })
    }

    /// Sets what happens to rows that do not sum to 1.
    #[must_use]
    pub fn row_sums(mut self, sums: RowSums) -> Self {
        self.intake.sums = sums;
        self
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
        let (intake, row) = (&mut self.intake, &mut self.row);
        let checked = || {
            let precision =
                intake.staging.zero().or(reward.as_ref()).unwrap_or(&radius).precision();
            check_format(T::format(precision))?;
            reward.iter().try_for_each(|reward| check_reward(reward, precision))?;
            let radius = Radius::given(&radius, precision)?;
            row.clear();
            fill(row, intake.staging.states)?;
            let by_transition = row.sort_out(&radius.value.zero_like(), precision)?;
            // An empty row has no mean, and is refused for its sum.
            let rewards = by_transition
                .unwrap_or_else(|| Rewards::one(reward.unwrap_or_else(|| T::zero_at(precision))));
            let fitted = intake.fit_own(row, &radius.value)?;
            Ok((Head { state, action, rewards, radius }, fitted))
        };
        let (head, fitted) = checked().map_err(|fault: Fault| fault.at(state, action))?;
        self.intake.admit(head, fitted)?;
        Ok(self)
    }

    /// The finished model.
    ///
    /// # Errors
    /// If a state has no action or a pair was given twice.
    pub fn build(mut self) -> Result<Model<T>> {
        self.intake.staging.finish().map(Model::shrunk)
    }

    /// The finished model, leaving the builder empty.
    pub(crate) fn take_model(&mut self) -> Result<Model<T>> {
        self.intake.staging.finish()
    }

    /// Starts again in the memory of a model that is no longer needed.
    pub(crate) fn recycle(&mut self, model: Model<T>) {
        self.intake.staging.recycle(model);
    }
}
