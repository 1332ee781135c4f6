//! The backup of a randomised policy: each state's actions weighed, instead of the best one taken.

use super::Sweep;
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// For each state, the actions that a policy may take there, with their probabilities.
#[derive(Clone, Debug)]
pub(crate) struct Mixture<T> {
    /// Where each state's shares begin, and where the last one's end.
    starts: Vec<usize>,
    shares: Vec<Share<T>>,
    /// How far a state's shares are from the true ones in all, with the rounding of a sum over them.
    pub(crate) error: Magnitude,
}

#[derive(Clone, Debug)]
pub(crate) struct Share<T> {
    pub(crate) action: usize,
    pub(crate) probability: T,
}

impl<T: Scalar> Mixture<T> {
    pub(crate) fn new() -> Self {
        Self { starts: vec![0], shares: Vec::new(), error: Magnitude::ZERO }
    }

    /// Adds the next state, whose positive weights are divided by their sum.
    pub(crate) fn push(&mut self, weights: &[Share<T>], sum: &T) {
        let shares = weights.iter().map(|Share { action, probability }| Share {
            action: *action,
            probability: probability.over(sum),
        });
        self.shares.extend(shares);
        self.starts.push(self.shares.len());
        // The sum and the division, and then a weighted sum of values.
        let (format, count) = (T::format(sum.precision()), weights.len() as f64);
        self.error = self.error.max(format.compounded(2.0 * count) + format.underflow() * count);
    }

    pub(crate) fn of_state(&self, state: usize) -> &[Share<T>] {
        &self.shares[self.starts[state]..self.starts[state + 1]]
    }

    /// A state's first action of the greatest probability.
    pub(crate) fn likeliest(&self, state: usize) -> usize {
        let likeliest = self
            .of_state(state)
            .iter()
            .reduce(|a, b| if b.probability > a.probability { b } else { a });
        likeliest.map_or(0, |share| share.action)
    }

    pub(super) fn convert<U: Scalar>(&self, precision: U::Precision) -> Mixture<U> {
        let mut mixture = Mixture::new();
        for state in 0..self.starts.len() - 1 {
            let rounded = |share: &Share<T>| Share {
                action: share.action,
                probability: U::from_rational(&share.probability.exact(), precision),
            };
            mixture.push(
                &self.of_state(state).iter().map(rounded).collect::<Vec<_>>(),
                &U::one_at(precision),
            );
        }
        Mixture { error: mixture.error + self.error, ..mixture }
    }
}

impl<T: Scalar> Sweep<T> {
    /// Replaces each state's best value with that of the mixture, after a backup that has skipped none.
    #[cold]
    pub(super) fn mix(&mut self, model: &ModelView<'_, T>, mixture: &Mixture<T>) {
        self.differentiate_actions(model);
        for state in 0..model.state_count() {
            let terms = mixture.of_state(state).iter().filter_map(|share| {
                Some(self.bound(model.choice(state, share.action)?).times(&share.probability))
            });
            self.backed.best[state] = terms.fold(model.zero().clone(), |sum, term| sum + term);
        }
        self.engine.measure(&self.backed.best, &self.bias.entries);
    }
}
