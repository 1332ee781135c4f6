//! One backup of every state.

mod advance;
mod aligned;
pub(crate) mod cost;
mod dispatch;
mod interval;
mod kernel;
mod l1;
mod lanes;
mod passes;
mod ranked;
mod roundoff;
mod singly;
mod spare;
mod sums;
#[cfg(test)]
mod tests;
mod threads;

use fearless_simd::Level;

use crate::model::Model;
use crate::model::layout::{BLOCK, Choice};
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{AnySet, Chooser, Set, Workspace};
use advance::Slack;
use aligned::Aligned;
pub(crate) use aligned::refill;
use dispatch::Passes;
use kernel::Context;
use lanes::Constants;
pub(crate) use passes::Extremes;
use passes::{Centre, Drift, Part, Shared};
use ranked::Order;
pub(crate) use roundoff::Roundoff;
use singly::{Singles, Singly};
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

impl<T: Scalar> Rule<T> {
    /// What the sets maximise in a backup of a bias whose greatest entry is 0.
    pub(crate) fn maximised(&self, bias: &[T]) -> Vec<T> {
        let floor = bias.iter().fold(&bias[0], |floor, h| floor.lesser(h));
        let signed = bias.iter().map(|h| if self.pessimistic { floor.minus(h) } else { h.clone() });
        signed.map(|h| self.discount.iter().fold(h, |h, discount| h.times(discount))).collect()
    }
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
    /// The greatest mean reward less the least.
    reward_range: T,
    singles: Singles<T>,
    /// No sum in a kernel overflows while this times V + D is finite.
    headroom: T,
    temporary: T,
    order: Order<T>,
    constants: Constants<T>,
    parts: Vec<Part<T>>,
    passes: &'static Passes<T>,
    level: Level,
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
            singles: Singles::new(zero),
            headroom: zero.clone(),
            temporary: zero.clone(),
            order: Order::new(zero),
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
        self.singles.reset(model, &rule.set);
        self.headroom = zero.constant(roundoff::headroom(model, &rule.set));
        self.roundoff = Roundoff::new(model, &rule.set, self.singles.beyond);
        self.slack = self.slack(model).unwrap_or(Slack::Unbounded);
        self.order.reset(model, rule.set.built_in());
        threads::divide(&mut self.parts, model, cost::nanoseconds(model, self.singles.count));
        self.rule = rule;
    }

    /// Starts from any finite values, less the [`anchor`](Self::anchor) that centres them.
    pub(crate) fn load(&mut self, values: &[T]) {
        self.best[..self.states].clone_from_slice(values);
        self.lift.clone_from(&self.constants.zero[0]);
        self.measure(false);
        self.centre(false);
        self.drift.known = false;
    }

    /// Computes F(h). The bias must [fit](Self::fits).
    pub(crate) fn apply(&mut self, model: &Model<T>) {
        self.apply_to_values(model);
        if model.zero().has_dual_type() {
            self.differentiate(model);
        }
    }

    fn apply_to_values(&mut self, model: &Model<T>) {
        let (zero, passes, level) = (model.zero(), self.passes, self.level);
        let flat = self.floor == *zero;
        if !self.drift.known {
            // Any number below every value will do.
            let lowest = &mut self.drift.fall;
            lowest.clone_from(&self.floor);
            *lowest -= &self.reward_range;
            *lowest -= &self.singles.reward_spread;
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

        let (rule, singles) = (&self.rule, &self.singles);
        let needed = if flat { singles.beyond && singles.count > 0 } else { singles.count > 0 };
        let singly = needed.then(|| {
            self.parts.iter_mut().for_each(|part| part.buffers.workspace.renew());
            let chooser = Chooser::new(model, &rule.set, &values[..self.states], rule.pessimistic);
            Singly { model, singles, chooser }
        });
        let shared = Shared {
            context: Context { model, values, order: &self.order, constants: &self.constants },
            bias: &self.bias,
            drift: &self.drift,
            pessimistic: rule.pessimistic,
            singly: singly.as_ref(),
        };
        // Vectors skip rows only together, which does not pay when many rows are built.
        let passes = if needed && 4 * singles.count > model.pair_count() {
            Passes::one_by_one()
        } else {
            passes
        };
        let pass = match rule.set.built_in() {
            _ if flat => passes.flat,
            Some(Set::L1) => passes.l1,
            Some(Set::L1Support) => passes.l1_support,
            Some(Set::Box) if model.has_bounds() => passes.bounded_box,
            Some(Set::Box) => passes.radius_box,
            Some(Set::Kl) | None => passes.flat,
        };
        threads::run(&shared, &mut self.parts, &mut self.best, &mut self.bounds, &|job| {
            pass(level, job)
        });
    }

    /// Gives each state's best value the derivatives that its row has. The kernels' shortcuts keep
    /// values but not derivatives.
    #[cold]
    fn differentiate(&mut self, model: &Model<T>) {
        let (values, mut workspace) = (self.maximised().to_vec(), Workspace::new());
        let chooser = Chooser::new(model, &self.rule.set, &values, self.rule.pessimistic);
        for state in 0..self.states {
            let pair = model.chosen(state, self.winner(model, state));
            let Ok(expected) = chooser.expectation(&pair, &mut workspace) else { continue };
            let reward = pair.reward.minus(&model.summary.greatest_reward);
            let value = if self.rule.pessimistic {
                reward.minus(&expected)
            } else {
                reward.plus(&expected)
            };
            self.best[state] = self.best[state].clone().with_derivatives_of(|| value);
        }
        self.measure(false);
    }

    /// Moves the derivatives of the bias half-way to those of the centred F(h), and keeps its values.
    pub(crate) fn advance_derivatives(&mut self) {
        let top =
            (0..self.states).find(|&state| self.bias[state] == self.constants.zero[0]).unwrap_or(0);
        let (anchor, half) = (self.best[top].plus(&self.bias[top]), &self.constants.half[0]);
        let moved = self.bias().iter().zip(self.best()).map(|(h, best)| {
            h.clone().with_derivatives_of(|| h.plus(best).minus(&anchor).times(half))
        });
        self.load(&moved.collect::<Vec<_>>());
    }

    /// Whether no sum in a sweep can overflow, if the bias runs from `bottom` to `top`.
    #[inline]
    fn has_room(&self, bottom: &T, top: &T, size: &mut T) -> bool {
        size.clone_from(top);
        *size -= bottom;
        *size += &self.singles.reward_spread;
        *size *= &self.headroom;
        size.is_finite()
    }

    /// Whether the bias is small enough to back up.
    pub(crate) fn fits(&self) -> bool {
        self.has_room(&self.floor, &self.constants.zero[0], &mut self.floor.clone())
    }

    /// Whether the next bias will be.
    #[inline]
    pub(crate) fn next_fits(&self, temporary: &mut T) -> bool {
        self.has_room(&self.extremes().bottom, &self.extremes().top, temporary)
    }

    /// Whether every action whose reward overflowed when it was shifted has truly lost.
    #[inline]
    pub(crate) fn is_sound(&self) -> bool {
        self.reward_range.is_finite()
            || self
                .extremes()
                .bottom
                .plus(&self.lift)
                .minus(&self.singles.reward_spread)
                .is_finite()
    }

    /// D, the widest range of one pair's rewards that nature may act on.
    pub(crate) fn reward_spread(&self) -> &T {
        &self.singles.reward_spread
    }

    /// Whether transition rewards, or states of no probability in a support, may matter.
    pub(crate) fn goes_beyond(&self) -> bool {
        self.singles.beyond
    }

    /// The work of one sweep, in the units of [`limits::WORK`](crate::limits::WORK).
    pub(crate) fn work(&self, model: &Model<T>, size: u64) -> u64 {
        cost::work(model, self.singles.count, self.rule.set.built_in() == Some(Set::Kl), size)
    }

    pub(crate) fn bias(&self) -> &[T] {
        &self.bias[..self.states]
    }

    /// What the sets maximised in the last sweep.
    pub(crate) fn maximised(&self) -> &[T] {
        &(if self.scale.is_some() { &self.scaled } else { &self.bias })[..self.states]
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

    /// Makes the bounds true values for every loser within `margin` of its winner, or for all of
    /// them. Which actions were skipped depends on the vector width, which must not show.
    pub(crate) fn resolve(&mut self, model: &Model<T>, margin: Option<&T>) {
        let close = |(state, best): (usize, &T)| {
            let gaps =
                model.layout.choices(state).iter().map(|&choice| {
                    (self.bound(choice) < best).then(|| best.minus(self.bound(choice)))
                });
            // Twice the margin covers the callers' own rounding of it.
            gaps.flatten().any(|gap| margin.is_none_or(|margin| gap <= margin.plus(margin)))
        };
        if self.drift.known && self.best().iter().enumerate().any(close) {
            self.drift.known = false;
            self.apply(model);
        }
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
