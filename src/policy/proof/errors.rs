//! The error in what one move does to a vector, in terms of the entries that the move can reach.

use super::moves::{Examined, Kind};
use crate::policy::game::Game;
use crate::policy::replies::{Reply, drift};
use crate::scalar::{Arithmetic, Magnitude, Scalar, slices};
use crate::solve::Narrowing;
use crate::sweep::{Sizes, Sweep};

/// The roundings of a term beside those of the sum: its difference and product, and joining the
/// sum to the reward and to the steps.
const TERM_ROUNDINGS: f64 = 8.0;

/// Adding steps or rewards to the bias that nature is shown rounds each entry this often.
const SHOWING_ROUNDINGS: f64 = 4.0;

/// The entries that a move can reach lie within twice their greatest distance from its state's.
const BOTH_SIDES: f64 = 2.0;

pub(super) struct Errors<'a, T: Scalar> {
    game: Game<'a, T>,
    /// For its analysis of the model.
    sweep: Sweep<T>,
    pub(super) narrowing: Option<Narrowing>,
    /// How far each probability of a centre is from the true one, relative to itself.
    entrywise: Magnitude,
}

/// A number that is within `error` of the truth.
pub(super) struct Estimate<T> {
    pub(super) value: T,
    pub(super) error: Magnitude,
}

/// A vector, with the size of its largest entry and its span.
pub(super) struct Measured<'a, T> {
    pub(super) entries: &'a [T],
    largest: Magnitude,
    span: Magnitude,
}

impl<'a, T: Scalar> Measured<'a, T> {
    pub(super) fn new(entries: &'a [T]) -> Self {
        let span = Magnitude::of(&slices::span(entries));
        Self { entries, largest: Magnitude::largest(entries), span }
    }
}

impl<'a, T: Scalar> Errors<'a, T> {
    pub(super) fn new(game: Game<'a, T>) -> Self {
        let Game { model, operator } = game;
        let (sweep, narrowing) =
            (Sweep::new(model, operator.clone()), Narrowing::new(model, &operator.set));
        Self { game, sweep, narrowing, entrywise: model.entrywise_error() }
    }

    /// Whether the model and the arithmetic are exact.
    pub(super) fn are_none(&self) -> bool {
        let one = Magnitude::new(1.0);
        self.sweep.error_within(self.game.model, Sizes { span: one, best: one }).total().is_zero()
    }

    pub(super) fn spread(&self) -> Option<&T> {
        self.sweep.reward_spread()
    }

    /// The error of summing so many terms, and of the weights of any mixture.
    fn of_sum(&self, terms: usize) -> Magnitude {
        let mixing =
            self.game.operator.mixture.as_ref().map_or(Magnitude::ZERO, |mixture| mixture.error);
        self.game.model.format().compounded(terms as f64 + TERM_ROUNDINGS) + mixing
    }

    /// The error of a reply with so many entries, for each unit of the span of the values.
    pub(super) fn of_row(&self, kind: Kind, entries: usize) -> Magnitude {
        let (model, set) = (self.game.model, &self.game.operator.set);
        let choosing =
            || model.format().compounded(set.roundoff(entries.max(model.summary().widest())));
        let of_kind = match (kind, self.narrowing) {
            (Kind::Forced, _) => Magnitude::ZERO,
            (Kind::Fixed, Some(narrowing)) => choosing() + narrowing.row_change,
            _ => choosing(),
        };
        of_kind + self.of_sum(entries) + self.sweep.roundoff.input
    }

    /// The expected change of a vector under a move's reply.
    pub(super) fn drift(
        &self,
        this: &Examined<T>,
        reply: &Reply<T>,
        vector: &Measured<'_, T>,
    ) -> Estimate<T> {
        let (entries, state, format) = (vector.entries, this.this.state, self.game.model.format());
        let distance = |next: usize| Magnitude::of(&entries[next].minus(&entries[state]));
        let is_foreign = this.kind == Kind::Free && self.game.operator.set.built_in().is_none();
        let span = match &this.reach {
            _ if is_foreign => vector.largest * BOTH_SIDES,
            Some(reach) => {
                reach.iter().map(|&next| distance(next)).fold(Magnitude::ZERO, Magnitude::max)
                    * BOTH_SIDES
            }
            None => vector.span,
        };
        let mut error = self.of_row(this.kind, reply.row.len()) * span;
        if this.kind == Kind::Forced && !error.is_zero() {
            let terms = reply.entries().map(|(next, mass)| Magnitude::of(mass) * distance(next));
            let moved = terms.fold(Magnitude::ZERO, |sum, term| sum + term);
            error = error.min((self.entrywise + self.of_sum(reply.row.len())) * moved);
        }
        let underflow =
            format.underflow() * if span.is_zero() { 0.0 } else { reply.row.len() as f64 };
        Estimate { value: drift(reply.entries(), entries, state), error: error + underflow }
    }

    /// A reply's reward plus the expected change of a bias and of its steps.
    pub(super) fn earnings(
        &self,
        this: &Examined<T>,
        reply: &Reply<T>,
        bias: &Measured<'_, T>,
        steps: &Measured<'_, T>,
    ) -> Estimate<T> {
        let (model, state) = (self.game.model, this.this.state);
        let [of_bias, of_steps] = [bias, steps].map(|vector| self.drift(this, reply, vector));
        let value = reply.reward.plus(&of_bias.value) + &of_steps.value;
        let best = Magnitude::of(&reply.reward) + Magnitude::of(&value);
        let mut error = of_bias.error
            + of_steps.error
            + self.sweep.error_within(model, Sizes { span: Magnitude::ZERO, best }).total();
        if this.kind != Kind::Forced {
            let spread = self.spread().map_or(Magnitude::ZERO, Magnitude::of);
            error = error + self.of_row(this.kind, reply.row.len()) * spread;
        }
        if this.kind == Kind::Free {
            // Nature is shown the steps only if the move can reach another gain.
            let step = if of_steps.error.is_zero() {
                Magnitude::ZERO
            } else {
                Magnitude::of(&steps.entries[state])
            };
            error = error
                + model.format().compounded(SHOWING_ROUNDINGS)
                    * (Magnitude::of(&bias.entries[state]) + step);
        }
        Estimate { value, error }
    }
}
