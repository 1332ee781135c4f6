//! The derivatives of a backup of dual numbers.

use super::Sweep;
use crate::model::ModelView;
use crate::model::layout::Choice;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{Chooser, Workspace};

impl<T: Scalar> Sweep<T> {
    /// Gives each state's best value the derivatives that its row has. The kernels' shortcuts keep
    /// values but not derivatives.
    #[cold]
    pub(super) fn differentiate(&mut self, model: &ModelView<'_, T>) {
        let winners: Vec<_> =
            (0..model.state_count()).map(|state| (state, self.winner(model, state))).collect();
        for (value, best) in
            self.through_rows(model, &winners).into_iter().zip(&mut *self.backed.best)
        {
            *best = best.clone().with_derivatives_of(|| value);
        }
        self.engine.measure(&self.backed.best, &self.bias.entries);
    }

    /// The same for every action's value, after a backup that has skipped none.
    pub(crate) fn differentiate_actions(&mut self, model: &ModelView<'_, T>) {
        if !model.zero().has_dual_type() {
            return;
        }
        let of_state =
            |state| model.layout.choices(state).iter().map(move |&choice| (state, choice));
        let pairs: Vec<_> = (0..model.state_count()).flat_map(of_state).collect();
        for (value, (_, choice)) in self.through_rows(model, &pairs).into_iter().zip(pairs) {
            let bound = &mut self.backed.bounds[choice.slot as usize];
            *bound = bound.clone().with_derivatives_of(|| value);
        }
    }

    /// The values of some states' choices, each from its row if the set gives one.
    fn through_rows(&self, model: &ModelView<'_, T>, pairs: &[(usize, Choice)]) -> Vec<T> {
        let (objective, direction) =
            (self.operator.objective(self.bias()), self.operator.direction);
        let (chooser, mut workspace) =
            (Chooser::new(model, &self.operator.set, &objective, direction), Workspace::new());
        let value = |&(state, choice): &(usize, Choice)| {
            let pair = model.chosen(state, choice);
            let earned = |expected| {
                pair.reward.minus(&model.summary().greatest_reward) + direction.orient(expected)
            };
            chooser
                .expectation(&pair, &mut workspace)
                .map_or_else(|_| self.bound(choice).clone(), earned)
        };
        pairs.iter().map(value).collect()
    }

    /// Moves the derivatives of the bias half-way to those of the centred F(h), and keeps its values.
    pub(crate) fn advance_derivatives(&mut self) {
        let top = self.bias().iter().position(|h| h == self.engine.zero()).unwrap_or(0);
        let (anchor, half) =
            (self.best()[top].plus(&self.bias()[top]), &self.engine.constants.half[0]);
        let moved = self
            .bias()
            .iter()
            .zip(self.best())
            .map(|(h, best)| h.clone().with_derivatives_of(|| (h.plus(best) - &anchor) * half));
        self.load(&moved.collect::<Vec<_>>());
    }
}
