//! From counts to an optimistic model.

use super::counts::{Counts, Tally};
use super::rules::{Evidence, RadiusRule, Rule};
use crate::error::{Fault, Result, check_format};
use crate::limits;
use crate::model::Set;
use crate::model::{Estimate, Meaning, Model, ModelBuilder};
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};

/// A rule with its failure probability and a scale factor: what turns [`Counts`] into a [`Model`].
///
/// A visited pair gets its empirical row, and its mean reward plus the bonus, capped at the top of
/// the range. An unvisited pair gets the top reward and the whole simplex, stored as a self-loop
/// with the [largest radius](limits::RADIUS). Rewards and sets are rounded outwards.
///
/// ```
/// use evi::learn::{Confidence, Counts, Rule};
///
/// let mut counts = Counts::new(2, 1, 0.0..=1.0)?;
/// counts.add(0, 0, &[(0, 100), (1, 200)], 0.5)?;
/// let confidence = Confidence::new(Rule::Ucrl2, 0.05)?.scale(0.1)?;
/// let model = confidence.model::<evi::Rational>(&counts)?;
/// assert_eq!(model.pair(0, 0).unwrap().transitions().next().unwrap().1.to_string(), "1/3");
/// evi::solve(&model, &evi::Settings::new(1e-6).set(confidence.set()))?;
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Confidence<R = Rule> {
    rule: R,
    delta: f64,
    scale: f64,
}

impl<R: RadiusRule> Confidence<R> {
    /// A rule whose sets may fail with probability `delta`.
    ///
    /// # Errors
    /// Unless `delta` is strictly between 0 and 1.
    pub fn new(rule: R, delta: f64) -> Result<Self> {
        if delta > 0.0 && delta < 1.0 {
            Ok(Self { rule, delta, scale: 1.0 })
        } else {
            Err(Fault::value("delta", delta, "above 0 and below 1").into())
        }
    }

    /// Multiplies every radius and bonus by a factor. Below 1, the rule's guarantee is lost.
    ///
    /// # Errors
    /// If the factor is negative or not finite.
    pub fn scale(self, scale: f64) -> Result<Self> {
        if scale >= 0.0 && scale.is_finite() {
            Ok(Self { scale, ..self })
        } else {
            Err(Fault::value("the scale", scale, "finite and at least 0").into())
        }
    }

    /// The rule's set, which is its models' own.
    #[must_use]
    pub fn set(&self) -> Set {
        self.rule.set()
    }

    /// The optimistic model, at a time of one more than the steps observed. Its rewards carry the
    /// bonus, so a pessimistic solve refuses it: see [`pessimistic_model`](Self::pessimistic_model).
    ///
    /// # Errors
    /// If the rule gives a negative or NaN width, or a reward overflows the scalar.
    pub fn model<T: Scalar<Precision = ()>>(&self, counts: &Counts) -> Result<Model<T>> {
        self.model_at(counts, ())
    }

    /// [`model`](Self::model) at a precision chosen at run time.
    ///
    /// # Errors
    /// As for `model`, and if the precision is outside the limits.
    pub fn model_at<T: Scalar>(
        &self,
        counts: &Counts,
        precision: T::Precision,
    ) -> Result<Model<T>> {
        self.fill(
            &mut ModelBuilder::streaming(counts.actions.states())?,
            counts,
            precision,
            Estimate::Upper,
        )
    }

    /// The model for the worst case: the same sets, with each mean reward less the bonus, and the
    /// least reward for an unvisited pair. If the sets hold, its
    /// [pessimistic](crate::Settings::pessimistic) solution earns at least what it promises.
    ///
    /// ```
    /// use evi::learn::{Confidence, Counts, Rule};
    ///
    /// let mut counts = Counts::new(1, 1, 0.0..=1.0)?;
    /// counts.add(0, 0, &[(0, 10_000)], 0.5)?;
    /// let model = Confidence::new(Rule::Ucrl2L, 0.05)?.pessimistic_model::<f64>(&counts)?;
    /// let worst = evi::solve(&model, &evi::Settings::new(1e-6).pessimistic())?;
    /// assert!((0.45..0.5).contains(worst.gain().unwrap().0));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`model`](Self::model).
    pub fn pessimistic_model<T: Scalar<Precision = ()>>(
        &self,
        counts: &Counts,
    ) -> Result<Model<T>> {
        self.pessimistic_model_at(counts, ())
    }

    /// [`pessimistic_model`](Self::pessimistic_model) at a precision chosen at run time.
    ///
    /// # Errors
    /// As for [`model_at`](Self::model_at).
    pub fn pessimistic_model_at<T: Scalar>(
        &self,
        counts: &Counts,
        precision: T::Precision,
    ) -> Result<Model<T>> {
        self.fill(
            &mut ModelBuilder::streaming(counts.actions.states())?,
            counts,
            precision,
            Estimate::Lower,
        )
    }

    /// Makes a model in a builder's memory.
    pub(super) fn fill<T: Scalar>(
        &self,
        builder: &mut ModelBuilder<T>,
        counts: &Counts,
        precision: T::Precision,
        estimate: Estimate,
    ) -> Result<Model<T>> {
        check_format(T::format(precision))?;
        let (states, actions, time) =
            (counts.actions.states(), counts.actions.most(), counts.steps() + 1);
        let [zero, one, whole_simplex] =
            [0.0, 1.0, limits::RADIUS].map(|x| T::from_f64(x, precision));
        // A lower estimate is minus an upper one of the negated rewards.
        let (sign, edge) = match estimate {
            Estimate::Upper => (1.0, counts.greatest_reward),
            Estimate::Lower => (-1.0, counts.least_reward),
        };
        let (boxed, top_reward) = (self.set() == Set::Box, round_up(sign * edge, &zero, false));
        let signed = |reward: &T| reward.times(&zero.constant(sign));
        let mut row = Vec::new();
        for ((state, action), tally) in counts.actions.iter().zip(&counts.tallies) {
            let &Tally { visits, rewards, squares, .. } = tally;
            if visits == 0 {
                let (reward, radius) = (signed(&top_reward), whole_simplex.clone());
                match boxed {
                    true => builder.box_pair(
                        state,
                        action,
                        reward,
                        radius,
                        [(state, [one.clone(), zero.clone(), one.clone()])],
                    )?,
                    false => builder.pair(state, action, reward, radius, [(state, one.clone())])?,
                };
                continue;
            }
            let (n, mean) = (visits as f64, rewards / visits as f64);
            let reward_variance = (squares / n - mean * mean).max(0.0);
            let evidence =
                Evidence { states, actions, time, visits, reward_variance, delta: self.delta };
            let width = |what: &str, width: f64| match width >= 0.0 {
                true => Ok(width.min(limits::RADIUS / self.scale).min(f64::MAX) * self.scale),
                false => Err(Fault::value(what, width, "at least 0").at(state, action)),
            };
            let bonus = width("the rule's reward bonus", self.rule.reward_bonus(&evidence))?;
            let reward = counts.least_reward
                + (mean + sign * bonus).clamp(0.0, 1.0)
                    * (counts.greatest_reward - counts.least_reward);
            let reward = signed(round_up(sign * reward, &zero, true).lesser(&top_reward));
            let radius =
                round_up(width("the rule's radius", self.rule.radius(&evidence))?, &zero, true);
            tally.list(&mut row);
            if boxed {
                let entry = |&(next, count): &(usize, u64)| {
                    let (p, near) = (share(count, visits, &zero), count as f64 / n);
                    let width =
                        width("the rule's entry radius", self.rule.entry_radius(&evidence, near))?;
                    let lower = zero
                        .minus(&round_up((width - near).min(0.0), &zero, true))
                        .lesser(&p)
                        .clone();
                    let upper = round_up((near + width).min(1.0), &zero, true)
                        .greater(&p)
                        .lesser(&one)
                        .clone();
                    Ok((next, [p, lower, upper]))
                };
                builder.box_pair(
                    state,
                    action,
                    reward,
                    radius,
                    row.iter().map(entry).collect::<Result<Vec<_>>>()?,
                )?;
            } else {
                builder.pair(
                    state,
                    action,
                    reward,
                    radius,
                    row.iter().map(|&(next, count)| (next, share(count, visits, &zero))),
                )?;
            }
        }
        let meaning = Meaning { set: self.set(), rewards: Some(estimate), ..Meaning::default() };
        let mut model = builder.take_model()?;
        model.meaning = meaning;
        Ok(model)
    }
}

/// `count / total` in a scalar. Counts may be too large for a narrow one, so it divides in `f64`.
fn share<T: Scalar>(count: u64, total: u64, zero: &T) -> T {
    match T::format(zero.precision()).at_most(53) {
        true => zero.constant(count as f64 / total as f64),
        false => zero.constant(count as f64).over(&zero.constant(total as f64)),
    }
}

/// The least number of a scalar that is at least `value`, or nearly. An exact scalar keeps only 24
/// bits of a value that was `computed`: that covers its rounding, and keeps the iterates short.
fn round_up<T: Scalar>(value: f64, zero: &T, computed: bool) -> T {
    let format = T::format(zero.precision());
    if format == Format::Exact && computed && value != 0.0 {
        let (fraction, exponent) = libm::frexp(value);
        return zero
            .constant(libm::ldexp((libm::ldexp(fraction, 24) + 1e-6).ceil(), exponent - 24));
    }
    let nearest = zero.constant(value);
    let step = || (Magnitude::new(value) * format.roundoff()).to_scalar::<T>(zero.precision());
    if nearest.to_f64() < value {
        step().map_or(nearest.clone(), |step| nearest.plus(&step))
    } else {
        nearest
    }
}
