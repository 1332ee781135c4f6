//! Models from dense arrays: borrowed, copied, or copied into a model that exists.

use super::entries::Row;
use super::intake::{Given, Intake};
use super::layout::{Kind, Layout};
use super::placing::Place;
use super::staging::Staging;
use super::{Model, ModelView, RowSums};
use crate::error::{Fault, Result, check_count, check_shape};
use crate::limits;
use crate::scalar::{Arithmetic, Scalar};

/// Arrays for states that each have the actions `0..actions`.
pub(super) struct Arrays<'a, 'b, T> {
    pub(super) states: usize,
    pub(super) actions: usize,
    /// Each row lies in one piece, and begins at these multiples of its state and its action.
    pub(super) transitions: &'a [T],
    pub(super) state_stride: usize,
    pub(super) action_stride: usize,
    /// By state, then by action.
    pub(super) rewards: &'b [T],
    pub(super) radii: &'b [T],
}

impl<'a, 'b, T: Scalar> Arrays<'a, 'b, T> {
    pub(super) fn row_major(
        states: usize,
        actions: usize,
        transitions: &'a [T],
        rewards: &'b [T],
        radii: &'b [T],
    ) -> Result<Self> {
        let pairs = states.saturating_mul(actions);
        check_shape("rewards", pairs, rewards.len())?;
        check_shape("radii", pairs, radii.len())?;
        check_shape("transition probabilities", pairs.saturating_mul(states), transitions.len())?;
        check_count("states", states, limits::STATES)?;
        check_count("pairs", pairs, limits::PAIRS)?;
        Ok(Self {
            states,
            actions,
            transitions,
            state_stride: pairs,
            action_stride: states,
            rewards,
            radii,
        })
    }

    /// Checks each pair, and keeps it if there is a `staging`. Dense rows that need no change stay in
    /// the array if that is `lent`.
    fn admit_each(
        &self,
        intake: &mut Intake<T>,
        mut staging: Option<&mut Staging<T>>,
        lent: bool,
    ) -> Result<()> {
        let (mut numbers, zero) = (self.rewards.iter().zip(self.radii), &self.rewards[0]);
        for state in 0..self.states {
            for (action, (reward, radius)) in (0..self.actions).zip(&mut numbers) {
                let (place, start) = (
                    Place { state, action },
                    state * self.state_stride + action * self.action_stride,
                );
                let (given, row) = (
                    Given { reward: Some(reward.clone()), radius: radius.clone() },
                    &self.transitions[start..][..self.states],
                );
                if let Some(plain) = intake.check_plain(&given, row) {
                    if let Some(staging) = &mut staging {
                        staging.push_plain(
                            place,
                            &given,
                            Row::dense(row),
                            plain,
                            lent.then_some(start),
                        )?;
                    }
                    continue;
                }
                let at = |fault: Fault| fault.at(state, action);
                intake
                    .take_row(|draft, states| draft.take_dense(row.iter().cloned(), states))
                    .map_err(at)?;
                let pair = intake.admit_own(given, Some(zero)).map_err(at)?;
                let is_lent = lent && pair.row.as_dense() == Some(row) && !zero.has_dual_type();
                staging.as_mut().map_or(Ok(()), |staging| {
                    staging.push(place, pair, is_lent.then_some(start))
                })?;
            }
        }
        Ok(())
    }

    /// A model in a layout's memory, which borrows its dense rows if the array is `lent`.
    fn lay_out<'v>(
        &self,
        layout: Layout<T>,
        intake: &mut Intake<T>,
        lent: Option<&'v [T]>,
    ) -> Result<ModelView<'v, T>> {
        let (mut staging, pairs) = (Staging::in_memory_of(layout, self.states), self.rewards.len());
        staging.reserve(pairs);
        // If the first row is dense, the others are taken to be.
        let listed = || self.transitions[..self.states].iter().filter(|p| p.to_f64() > 0.0).count();
        if lent.is_none() && Kind::of(listed(), self.states) == Some(Kind::Dense) {
            staging.reserve_dense_rows(pairs);
        }
        self.admit_each(intake, Some(&mut staging), lent.is_some())?;
        staging.finish(lent.unwrap_or_default())
    }

    pub(super) fn borrow(&self) -> Result<ModelView<'a, T>> {
        self.lay_out(
            Layout::new(self.states),
            &mut Intake::new(self.states, RowSums::Check),
            Some(self.transitions),
        )
    }

    pub(super) fn copy(&self) -> Result<Model<T>> {
        let mut intake = Intake::new(self.states, RowSums::Check);
        let mut model =
            Model::new(self.lay_out(Layout::new(self.states), &mut intake, None)?, intake);
        model.view.layout.release_spare_memory();
        Ok(model)
    }
}

impl<'a, T: Scalar> ModelView<'a, T> {
    /// [`Model::from_slices`] without the copy: one pass checks the arrays, and sweeps read the rows
    /// where they lie. Only rows that need a [repair](RowSums) are copied, and the nonzeros of those
    /// that are short or two-thirds empty, which are quicker to sweep without their zeros.
    ///
    /// # Errors
    /// As for that.
    pub fn from_slices(
        states: usize,
        actions: usize,
        transitions: &'a [T],
        rewards: &[T],
        radii: &[T],
    ) -> Result<Self> {
        Arrays::row_major(states, actions, transitions, rewards, radii)?.borrow()
    }
}

impl<T: Scalar> Model<T> {
    /// A model in which every state has actions `0..actions`, from row-major arrays:
    /// `transitions[state][action][next]`, `rewards[state][action]` and `radii[state][action]`.
    ///
    /// ```
    /// let model = evi::Model::from_slices(2, 1, &[0.9, 0.1, 0.2, 0.8], &[1.0, 0.0], &[0.1, 0.1])?;
    /// assert_eq!(model.transition_count(), 4);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a length is wrong, or as for [`ModelBuilder::pair`](crate::ModelBuilder::pair).
    pub fn from_slices(
        states: usize,
        actions: usize,
        transitions: &[T],
        rewards: &[T],
        radii: &[T],
    ) -> Result<Self> {
        Arrays::row_major(states, actions, transitions, rewards, radii)?.copy()
    }

    /// Becomes the model that [`from_slices`](Self::from_slices) would make, in the memory that it
    /// has. For rows that are not in one array, see [`into_builder`](Self::into_builder).
    ///
    /// ```
    /// let mut model = evi::Model::from_slices(1, 1, &[1.0], &[0.0], &[0.0])?;
    /// model.refill(2, 1, &[0.9, 0.1, 0.2, 0.8], &[1.0, 0.0], &[0.1, 0.1])?;
    /// assert!(model.refill(1, 1, &[0.5], &[0.0], &[0.0]).is_err());
    /// assert_eq!(model.state_count(), 2);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `from_slices`, and the model is then as it was.
    pub fn refill(
        &mut self,
        states: usize,
        actions: usize,
        transitions: &[T],
        rewards: &[T],
        radii: &[T],
    ) -> Result<()> {
        let arrays = Arrays::row_major(states, actions, transitions, rewards, radii)?;
        let mut intake = Intake::new(states, RowSums::Check);
        arrays.admit_each(&mut intake, None, false)?;
        let memory = std::mem::replace(&mut self.view.layout, Layout::new(0));
        *self = Self::new(arrays.lay_out(memory, &mut intake, None)?, intake);
        Ok(())
    }
}
