//! The step from one bias to the next, and what it tells the next sweep about skipping.

use super::Sweep;
use super::passes::{Centre, Measure};
use super::spare::Spare;
use crate::model::Model;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// What rounding can add to the change in an action's value between two sweeps.
#[derive(Clone, Debug)]
pub(super) enum Slack<T> {
    None,
    /// At most `factor` times the sum of the two spans of the bias, plus `constant`.
    Linear {
        factor: T,
        constant: T,
    },
    /// Too much for any action to be skipped.
    Unbounded,
}

impl<T: Scalar> Sweep<T> {
    pub(super) fn slack(&self, model: &Model<T>) -> Option<Slack<T>> {
        let (roundoff, u) = (self.roundoff, model.format().roundoff());
        let factor = (roundoff.kernel + roundoff.defect) * 1.5 + u * 24.0;
        if factor.is_zero() {
            return Some(Slack::None);
        }
        let spread = Magnitude::of(&self.singles.reward_spread);
        let constant = u * 16.0 * Magnitude::of(&self.reward_range)
            + factor * 2.0 * spread
            + roundoff.underflow * 4.0;
        // A value that has overflowed is no bound on a later one.
        self.reward_range
            .plus(&self.singles.reward_spread)
            .times(&self.constants.two[0])
            .is_finite()
            .then_some(())?;
        let factor = (factor.to_f64() < 0.125).then_some(factor)?.to_scalar(model.precision())?;
        // An unbounded format's underflow is far below the rest of the slack, and slow to convert.
        let constant =
            if self.reward_range == *model.zero() && spread.is_zero() && !model.format().fits_f64()
            {
                Magnitude::ZERO
            } else {
                constant
            };
        Some(Slack::Linear { factor, constant: constant.to_scalar(model.precision())? })
    }

    /// Moves the bias on to the centred F(h), and notes how far that can move an action's value.
    pub(crate) fn advance(&mut self) {
        let (drift, extremes) = (&mut self.drift, &self.parts[0].extremes);
        drift.rise.clone_from(&extremes.high);
        drift.fall.clone_from(&extremes.low);
        if let Some(weight) = &self.rule.weight {
            for ((blended, best), bias) in
                self.blended.iter_mut().zip(&*self.best).zip(&self.bias[..self.states])
            {
                blended.clone_from(best);
                *blended -= bias;
                *blended *= weight;
                *blended += bias;
            }
            drift.rise *= weight;
            drift.fall *= weight;
            self.measure(true);
        }
        for change in [&mut self.drift.rise, &mut self.drift.fall] {
            *change -= &self.parts[0].extremes.top;
            if let Some(discount) = &self.rule.discount {
                *change *= discount;
            }
            if self.rule.pessimistic {
                *change += &self.lift;
            }
        }
        self.temporary.clone_from(&self.floor);
        self.centre(self.rule.weight.is_some());

        let (drift, slack) = (&mut self.drift, &mut self.temporary);
        if self.rule.pessimistic {
            drift.rise -= &self.lift;
            drift.fall -= &self.lift;
        }
        if let Slack::Linear { factor, constant } = &self.slack {
            *slack += &self.floor;
            *slack *= factor;
            *slack -= constant;
            drift.rise -= slack;
            drift.fall += slack;
        } else if let Slack::None = self.slack {
            // Short bounds are far cheaper to add to long exact numbers.
            let (rise, fall) = (drift.rise.to_f64().next_up(), drift.fall.to_f64().next_down());
            for (change, near) in [(&mut drift.rise, rise), (&mut drift.fall, fall)] {
                if near.is_normal() {
                    *change = change.constant(near);
                }
            }
        }
        drift.known = !matches!(self.slack, Slack::Unbounded)
            && drift.rise.is_finite()
            && drift.fall.is_finite();
    }

    pub(super) fn measure(&mut self, blended: bool) {
        let (new, part) = (if blended { &self.blended } else { &self.best }, &mut self.parts[0]);
        let spare = Spare::new(&self.constants.zero[0], &mut part.pool);
        (self.passes.measure)(
            self.level,
            &mut Measure {
                new,
                old: &self.bias,
                count: self.states,
                out: &mut part.extremes,
                spare,
            },
        );
    }

    /// Makes the bias the values that were measured last, less the greatest.
    #[inline]
    pub(super) fn centre(&mut self, blended: bool) {
        let (from, part) = (if blended { &self.blended } else { &self.best }, &mut self.parts[0]);
        let (spare, top) =
            (Spare::new(&self.constants.zero[0], &mut part.pool), &part.extremes.top);
        (self.passes.centre)(
            self.level,
            &mut Centre {
                to: &mut self.bias,
                from,
                count: self.states,
                anchor: top,
                scale: None,
                spare,
            },
        );
        self.floor.clone_from(&part.extremes.bottom);
        self.floor -= top;
        self.anchor.clone_from(top);
        if let Some(weight) = self.rule.weight.as_ref().filter(|_| blended) {
            self.anchor /= weight;
        }
        if self.rule.pessimistic {
            self.anchor += &self.lift;
            self.lift.clone_from(&self.floor);
            if let Some(discount) = &self.rule.discount {
                self.lift *= discount;
            }
        }
    }
}
