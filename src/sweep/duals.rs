//! The derivatives of a backup of dual numbers.

use super::Sweep;
use crate::model::Model;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{Chooser, Workspace};

impl<T: Scalar> Sweep<T> {
    /// Gives each state's best value the derivatives that its row has. The kernels' shortcuts keep
    /// values but not derivatives.
    #[cold]
    pub(super) fn differentiate(&mut self, model: &Model<T>) {
        let (objective, direction) =
            (self.operator.objective(self.bias()), self.operator.direction);
        let (chooser, mut workspace) =
            (Chooser::new(model, &self.operator.set, &objective, direction), Workspace::new());
        for state in 0..model.state_count() {
            let pair = model.chosen(state, self.winner(model, state));
            let Ok(expected) = chooser.expectation(&pair, &mut workspace) else { continue };
            let value =
                pair.reward.minus(&model.summary.greatest_reward) + direction.orient(expected);
            let best = &mut self.backed.best[state];
            *best = best.clone().with_derivatives_of(|| value);
        }
        self.engine.measure(&self.backed.best, &self.bias.entries);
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
