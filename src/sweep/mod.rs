//! One backup of every state, and the step from one iterate to the next.

mod aligned;
mod dispatch;
mod interval;
mod kernel;
mod l1;
mod lanes;
mod passes;
mod ranked;
mod roundoff;
mod spare;
mod sums;
#[cfg(test)]
mod tests;
mod threads;

use fearless_simd::Level;

use crate::model::Model;
use crate::model::layout::{BLOCK, Choice};
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{AnySet, Ranking, Set};
use aligned::Aligned;
pub(crate) use aligned::refill;
use dispatch::Passes;
use kernel::{Context, RowByRow};
use lanes::{Constants, Single};
pub(crate) use passes::Extremes;
use passes::{Centre, Drift, Measure, Part, Pass, Shared, With};
use ranked::Order;
pub(crate) use roundoff::Roundoff;
use spare::Spare;

/// Which operator F is iterated.
#[derive(Clone, Debug)]
pub(crate) struct Rule<T> {
    pub(crate) set: AnySet<T>,
    pub(crate) pessimistic: bool,
    pub(crate) discount: Option<T>,
    /// The aperiodicity transform's weight τ: the bias moves only that share of its increment.
    pub(crate) weight: Option<T>,
}

impl<T> Rule<T> {
    /// The specification's operator.
    pub(crate) const OPTIMISTIC: Self =
        Self { set: AnySet::BuiltIn(Set::L1), pessimistic: false, discount: None, weight: None };
}

/// A bias h, whose greatest entry is 0, and all the memory to compute F(h) from it.
///
/// F(h) is `best` plus two constants that are kept apart so as not to round: the model's greatest
/// reward, and `lift`.
#[derive(Clone, Debug)]
pub(crate) struct Sweep<T: Scalar> {
    pub(crate) rule: Rule<T>,
    pub(crate) roundoff: Roundoff,
    states: usize,
    bias: Aligned<T>,
    /// The least entry of the bias: minus its span V.
    floor: T,
    best: Aligned<T>,
    bounds: Aligned<T>,
    /// Under pessimism, the discount times the floor; otherwise 0.
    lift: T,
    /// What the last step took out of the iterate to centre it, the greatest reward apart.
    anchor: T,
    /// What the sets maximise, where that is not the bias: the bias times `scale`, centred.
    scaled: Aligned<T>,
    scale: Option<T>,
    /// The next bias before centring, under the aperiodicity transform.
    blended: Aligned<T>,
    drift: Drift<T>,
    slack: Slack<T>,
    /// The greatest reward less the least.
    reward_range: T,
    temporary: T,
    order: Order<T>,
    constants: Constants<T>,
    parts: Vec<Part<T>>,
    passes: &'static Passes<T>,
    level: Level,
}

/// What rounding can add to the change in an action's value between two sweeps.
#[derive(Clone, Debug)]
enum Slack<T> {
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
    /// A sweep at the zero bias.
    pub(crate) fn new(model: &Model<T>, rule: Rule<T>) -> Self {
        let zero = model.zero();
        let mut sweep = Self {
            rule: Rule::OPTIMISTIC,
            roundoff: Roundoff::default(),
            states: 0,
            bias: Aligned::new(),
            floor: zero.clone(),
            best: Aligned::new(),
            bounds: Aligned::new(),
            lift: zero.clone(),
            anchor: zero.clone(),
            scaled: Aligned::new(),
            scale: None,
            blended: Aligned::new(),
            drift: Drift { known: false, rise: zero.clone(), fall: zero.clone() },
            slack: Slack::None,
            reward_range: zero.clone(),
            temporary: zero.clone(),
            order: Order::new(),
            constants: Constants::new(zero),
            parts: Vec::new(),
            passes: Passes::best(),
            level: Level::new(),
        };
        sweep.reset(model, rule);
        sweep
    }

    /// The same in this sweep's memory.
    pub(crate) fn reset(&mut self, model: &Model<T>, rule: Rule<T>) {
        let (zero, summary) = (model.zero(), &model.summary);
        if self.floor.precision() != model.precision() {
            *self = Self::new(model, rule);
            return;
        }
        self.states = model.state_count();
        let padded = self.states.next_multiple_of(BLOCK);
        self.scale = match rule.pessimistic {
            true => Some(-rule.discount.as_ref().unwrap_or(&self.constants.one[0]).clone()),
            false => rule.discount.clone(),
        };
        self.bias.refill(padded, zero);
        self.best.refill(padded, zero);
        self.bounds.refill(model.layout.reward.len(), zero);
        self.scaled.refill(if self.scale.is_some() { padded } else { 0 }, zero);
        self.blended.refill(if rule.weight.is_some() { padded } else { 0 }, zero);
        for number in [&mut self.floor, &mut self.lift, &mut self.anchor] {
            number.clone_from(zero);
        }
        self.drift.known = false;
        self.reward_range = summary.greatest_reward.minus(&summary.least_reward);
        self.roundoff = Roundoff::new(model, &rule.set);
        self.slack = self.slack(model).unwrap_or(Slack::Unbounded);
        self.order.reset(model, rule.set.built_in());
        threads::divide(&mut self.parts, model, rule.set.built_in());
        self.rule = rule;
    }

    fn slack(&self, model: &Model<T>) -> Option<Slack<T>> {
        let (roundoff, u) = (self.roundoff, model.format().roundoff());
        let factor = (roundoff.kernel + roundoff.defect) * 1.5 + u * 24.0;
        if factor.is_zero() {
            return Some(Slack::None);
        }
        let constant = u * 16.0 * Magnitude::of(&self.reward_range) + roundoff.underflow * 4.0;
        let factor = (factor.to_f64() < 0.125).then_some(factor)?.to_scalar(model.precision())?;
        // An unbounded format's underflow is far below the rest of the slack, and slow to convert.
        let constant = if self.reward_range == *model.zero() && !model.format().fits_f64() {
            Magnitude::ZERO
        } else {
            constant
        };
        Some(Slack::Linear { factor, constant: constant.to_scalar(model.precision())? })
    }

    /// Starts from any finite values, less the [`anchor`](Self::anchor) that centres them.
    pub(crate) fn load(&mut self, values: &[T]) {
        self.best[..self.states].clone_from_slice(values);
        self.lift.clone_from(&self.constants.zero[0]);
        self.measure(false);
        self.centre(false);
        self.drift.known = false;
    }

    /// Computes F(h).
    pub(crate) fn apply(&mut self, model: &Model<T>) {
        let (zero, passes, level) = (model.zero(), self.passes, self.level);
        let flat = self.floor == *zero;
        if !self.drift.known {
            // Any number below every value will do.
            let lowest = &mut self.drift.fall;
            lowest.clone_from(&self.floor);
            *lowest -= &self.reward_range;
            *lowest *= &self.constants.two[0];
            *lowest -= &self.constants.one[0];
        }
        if let Some(scale) = &self.scale {
            let anchor = if self.rule.pessimistic { &self.floor } else { zero };
            let spare = Spare::new(zero, &mut self.parts[0].pool);
            (passes.centre)(
                level,
                &mut Centre {
                    to: &mut self.scaled,
                    from: &self.bias,
                    count: self.states,
                    anchor,
                    scale: Some(scale),
                    spare,
                },
            );
        }
        let values = if self.scale.is_some() { &self.scaled } else { &self.bias };
        if self.order.depth > 0 && !flat {
            self.order.update(values);
        }

        let context = Context { model, values, order: &self.order, constants: &self.constants };
        let shared = Shared {
            context,
            bias: &self.bias,
            drift: &self.drift,
            pessimistic: self.rule.pessimistic,
        };
        let (parts, best, bounds) = (&mut self.parts[..], &mut self.best[..], &mut self.bounds[..]);
        let pass = match self.rule.set.built_in() {
            _ if flat => passes.flat,
            Some(Set::L1) => passes.l1,
            Some(Set::L1Support) => passes.l1_support,
            Some(Set::Box) if model.has_bounds() => passes.bounded_box,
            Some(Set::Box) => passes.radius_box,
            Some(Set::Kl) | None => {
                let kernel = RowByRow {
                    set: &self.rule.set,
                    ranking: Ranking::new(&values[..self.states], &model.state_rank),
                };
                return threads::run(&shared, parts, best, bounds, &|job| {
                    With(job, &kernel).run(Single)
                });
            }
        };
        threads::run(&shared, parts, best, bounds, &|job| pass(level, job));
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

    fn measure(&mut self, blended: bool) {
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
    fn centre(&mut self, blended: bool) {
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

    pub(crate) fn bias(&self) -> &[T] {
        &self.bias[..self.states]
    }

    /// Puts the bias in its smallest form.
    pub(crate) fn simplify(&mut self) {
        self.bias.iter_mut().chain([&mut self.floor, &mut self.lift]).for_each(T::simplify);
        self.drift.known = false;
    }

    pub(crate) fn best(&self) -> &[T] {
        &self.best[..self.states]
    }

    pub(crate) fn floor(&self) -> &T {
        &self.floor
    }

    pub(crate) fn lift(&self) -> &T {
        &self.lift
    }

    pub(crate) fn anchor(&self) -> &T {
        &self.anchor
    }

    /// Of `best` less the bias, and of `best`.
    pub(crate) fn extremes(&self) -> &Extremes<T> {
        &self.parts[0].extremes
    }

    /// An action's value on the scale of `best`, or a bound on it if the action was skipped.
    #[inline]
    pub(crate) fn bound(&self, choice: Choice) -> &T {
        &self.bounds[choice.slot as usize]
    }

    /// The first action in the action order that attains a state's maximum.
    #[inline]
    pub(crate) fn winner(&self, model: &Model<T>, state: usize) -> Choice {
        let choices = model.layout.choices(state);
        let (mut winner, mut value) = (choices[0], self.bound(choices[0]));
        for &choice in &choices[1..] {
            let challenger = self.bound(choice);
            (winner, value) = std::hint::select_unpredictable(
                challenger > value,
                (choice, challenger),
                (winner, value),
            );
        }
        winner
    }

    pub(crate) fn policy(&self, model: &Model<T>) -> impl Iterator<Item = usize> {
        (0..self.states).map(|state| self.winner(model, state).action as usize)
    }

    pub(crate) fn is_parallel(&self) -> bool {
        self.parts.len() > 1
    }

    /// Whether a user's set has given a row that is not one.
    pub(crate) fn strayed(&self) -> bool {
        self.parts[0].buffers.strayed
    }
}
