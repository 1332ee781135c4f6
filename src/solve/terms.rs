//! The settings, checked and rounded for one model, and the guarantee that they give.

use super::settings::{Options, Settings};
use crate::error::{Error, Fault, Result, check_limit, shown};
use crate::limits;
use crate::model::{Estimate, Model};
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sets::{AnySet, ConfidenceSet, Set};
use crate::sweep::{Rule, Sweep};

#[derive(Clone, Debug)]
pub(crate) struct Terms<T> {
    pub(crate) epsilon: Magnitude,
    /// What the span must fall below: epsilon, times 1 - γ if there is a discount.
    pub(crate) threshold: T,
    /// The same before rounding.
    pub(crate) tolerance: Magnitude,
    pub(crate) discount: Option<Rational>,
    pub(crate) discount_error: Magnitude,
    pub(crate) horizon: Option<u64>,
}

impl Options {
    pub(crate) fn terms<T: Scalar>(
        &self,
        model: &Model<T>,
        set: &AnySet<T>,
    ) -> Result<(Terms<T>, Rule<T>)> {
        let (zero, one, precision) = (Rational::default(), Rational::from(1), model.precision());
        set.check(model.zero())?;
        check_meaning(model, set, self.pessimistic)?;
        let positive = |what: &str, exact: &Rational| match T::from_rational(exact, precision) {
            rounded if rounded > *model.zero() => Ok(rounded),
            _ => Err(Fault::value(
                what,
                shown(exact),
                "large enough not to round to 0 in the scalar type",
            )),
        };
        let epsilon = self.epsilon.get("positive", |epsilon| *epsilon > zero)?;
        let size = Magnitude::of(epsilon);
        let mut terms = Terms {
            epsilon: size,
            threshold: positive("epsilon", epsilon)?,
            tolerance: size,
            discount: None,
            discount_error: Magnitude::ZERO,
            horizon: self.horizon,
        };
        let mut rule =
            Rule { set: set.clone(), pessimistic: self.pessimistic, discount: None, weight: None };

        let range = if self.horizon.is_some() { "from 0 to 1" } else { "at least 0 and below 1" };
        let allowed = |discount: &Rational| {
            zero <= *discount && (*discount < one || (*discount == one && self.horizon.is_some()))
        };
        let discount = self.discount.as_ref().map(|given| given.get(range, allowed)).transpose()?;
        if let Some(discount) = discount.filter(|&discount| *discount < one) {
            let rounded = T::from_rational(discount, precision);
            let tolerance = one.minus(discount) * epsilon;
            let least = || model.format().underflow().to_rational().unwrap_or_default();
            terms.threshold =
                positive("", &tolerance).unwrap_or_else(|_| T::from_rational(&least(), precision));
            terms.tolerance = Magnitude::of(&tolerance);
            terms.discount_error = discount.distance(&rounded.exact());
            (terms.discount, rule.discount) = (Some(discount.clone()), Some(rounded));
        }
        if let Some(weight) = &self.aperiodicity {
            let weight =
                weight.get("above 0 and at most 1", |weight| zero < *weight && *weight <= one)?;
            if self.discount.is_some() || self.horizon.is_some() {
                return Err(Error::Unsupported {
                    method: "the aperiodicity transform",
                    what: "a discount or a horizon, which do not need it",
                });
            }
            rule.weight =
                (*weight < one).then(|| positive("the aperiodicity weight", weight)).transpose()?;
        }
        for (what, count) in
            [("the horizon", self.horizon), ("the iteration limit", self.max_iterations)]
        {
            if count == Some(0) {
                return Err(Fault::value(what, 0, "at least 1").into());
            }
        }
        let stages = usize::try_from(self.horizon.unwrap_or(0)).unwrap_or(usize::MAX);
        check_limit(
            "actions in the policies of all stages",
            stages.saturating_mul(model.state_count()),
            limits::ENTRIES,
        )?;
        Ok((terms, rule))
    }
}

/// Refuses a set or a direction under which a model's numbers would mean something else.
fn check_meaning<T: Scalar>(model: &Model<T>, set: &AnySet<T>, pessimistic: bool) -> Result<()> {
    if set.built_in().is_some_and(|set| set != Set::Box) {
        model.require_centres("a set round a centre")?;
    }
    let (method, what) = match (model.meaning.rewards, pessimistic) {
        (Some(Estimate::Upper), true) => (
            "pessimism",
            "rewards that carry an optimistic bonus; make the model with `Confidence::pessimistic_model`",
        ),
        (Some(Estimate::Lower), false) => (
            "optimism",
            "rewards at their lower confidence bounds; solve with `Settings::pessimistic`",
        ),
        _ => return Ok(()),
    };
    Err(Error::Unsupported { method, what })
}

/// The share by which each sweep is sure to shrink the span of the increments, rounded down.
pub(crate) fn contraction<T: Scalar>(model: &Model<T>, rule: &Rule<T>) -> f64 {
    let one = model.zero().constant(1.0);
    let eta = match rule.set.built_in() {
        Some(Set::L1) => model.eta(),
        Some(Set::Box) if !model.has_bounds() => model.summary.least_radius.lesser(&one).clone(),
        _ => model.zero().clone(),
    };
    let rate = match (&rule.weight, &rule.discount) {
        (Some(weight), _) => eta.exact() * &weight.exact(),
        (_, Some(discount)) => {
            Rational::from(1) - &((Rational::from(1) - &eta.exact()) * &discount.exact())
        }
        _ => eta.exact(),
    };
    match rate.to_f64() {
        _ if rate == 1.into() => 1.0,
        _ if rate == 0.into() => 0.0,
        near => near.next_down().max(f64::MIN_POSITIVE),
    }
}

/// The sweep by which a span that starts at `first` and shrinks by `rate` is below `tolerance`.
pub(super) fn sweeps_needed(first: Magnitude, tolerance: Magnitude, rate: f64) -> Option<u64> {
    if rate == 1.0 {
        return Some(2);
    }
    // A two-cycle attains the bound, so the quotient is rounded up.
    let (from, to) = (first.ln(), tolerance.ln());
    let fall = (from - to).max(0.0) + 1e-14 * (from.abs() + to.abs() + 1.0);
    (rate > 0.0).then(|| ((fall / -libm::log1p(-rate) * (1.0 + 1e-14)) as u64).saturating_add(2))
}

/// The iteration by which exact arithmetic is sure to have stopped, from a cold start; `None` if
/// nothing guarantees that it will. For the specification's settings it is
/// floor(ln(epsilon / span u_1) / ln(1 - eta)) + 2. Floats may take a little longer.
///
/// ```
/// let two_cycle = evi::Model::from_slices(2, 1, &[0.0, 1.0, 1.0, 0.0], &[1.0, 0.0], &[0.002; 2])?;
/// assert_eq!(evi::iteration_bound(&two_cycle, &evi::Settings::new(1e-6))?, Some(13_810));
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the settings are not valid for the model.
pub fn iteration_bound<T: Scalar, S: ConfidenceSet>(
    model: &Model<T>,
    settings: &Settings<S>,
) -> Result<Option<u64>> {
    let (terms, rule) = settings.options.terms(model, &settings.set_for(model))?;
    let summary = &model.summary;
    let best = |state| {
        model.pairs(state).fold(&summary.least_reward, |best, pair| best.greater(pair.reward))
    };
    let worst = (0..model.state_count())
        .fold(&summary.greatest_reward, |worst, state| worst.lesser(best(state)));
    let mut first = summary.greatest_reward.exact() - &worst.exact();
    // Nature can move each state's first value by up to the range of a pair's rewards.
    if rule.set.any_goes_beyond(model) {
        first += &(Sweep::new(model, rule.clone()).reward_spread().exact() * &2.into());
    }
    Ok(match terms.threshold.to_rational() {
        _ if terms.horizon.is_some() => terms.horizon,
        Some(threshold) if first >= threshold => {
            sweeps_needed(Magnitude::of(&first), terms.tolerance, contraction(model, &rule))
        }
        _ => Some(1),
    })
}
