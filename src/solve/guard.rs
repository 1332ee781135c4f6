//! What one computed backup proves about the true one. `docs/guarantees.md` has the argument.

use super::terms::Terms;
use crate::model::Model;
use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar};
use crate::sets::{AnySet, Set};
use crate::sweep::{Rule, Sweep};

/// Bounds on the error in any entry of the computed F(h) - h.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Errors {
    pub(crate) arithmetic: Magnitude,
    pub(crate) input: Magnitude,
    /// V, the span of the bias plus any spread D of transition rewards, and the greatest size of a state's best value.
    pub(crate) depth: Magnitude,
    pub(crate) reach: Magnitude,
}

impl Errors {
    pub(crate) fn of<T: Scalar>(
        model: &Model<T>,
        sweep: &Sweep<T>,
        discount_error: Magnitude,
    ) -> Self {
        let extremes = sweep.extremes();
        let reach = Magnitude::of(&extremes.bottom).max(Magnitude::of(&extremes.top));
        Self::within(model, sweep, discount_error, Magnitude::of(sweep.floor()), reach)
    }

    /// For any bias and best values up to these sizes.
    pub(crate) fn within<T: Scalar>(
        model: &Model<T>,
        sweep: &Sweep<T>,
        discount_error: Magnitude,
        depth: Magnitude,
        reach: Magnitude,
    ) -> Self {
        let (format, roundoff, rounding) = (model.format(), sweep.roundoff, &model.rounding);
        let (reward, depth) = match sweep.goes_beyond() {
            true => (
                rounding.reward.max(rounding.transition_reward),
                depth + Magnitude::of(sweep.reward_spread()),
            ),
            false => (rounding.reward, depth),
        };
        let underflow = if depth.is_zero() { depth } else { roundoff.underflow };
        let arithmetic = (roundoff.kernel + format.compounded(6.0) + discount_error) * depth
            + format.compounded(4.0) * reach
            + underflow;
        // Only rewards that can win matter, and those are near the greatest.
        let contending = Magnitude::of(&model.summary.greatest_reward) + reach + depth + arithmetic;
        let from_rewards = match reward.relative.to_f64() < 1.0 {
            true => reward.absolute.min(reward.relative * contending),
            false => reward.absolute,
        };
        Self { arithmetic, input: roundoff.input * depth + from_rewards, depth, reach }
    }

    pub(crate) fn total(self) -> Magnitude {
        self.arithmetic + self.input
    }
}

/// An interval that holds every entry of the true F(h) - h: `shift` plus `low` to `high`, give or
/// take `error`. The shift is kept apart because it can dwarf the rest.
#[derive(Clone, Debug)]
pub(super) struct Enclosure<T> {
    low: T,
    high: T,
    shift: T,
    error: Magnitude,
    pub(super) width: Magnitude,
}

impl<T: Scalar> Enclosure<T> {
    fn from_sweep(model: &Model<T>, sweep: &Sweep<T>, error: Magnitude) -> Self {
        let (extremes, format) = (sweep.extremes(), model.format());
        let span = Magnitude::of(&extremes.high.minus(&extremes.low));
        let (low, high) = (extremes.low.plus(sweep.lift()), extremes.high.plus(sweep.lift()));
        let lifting = if sweep.rule.pessimistic {
            Magnitude::of(&low).max(Magnitude::of(&high))
        } else {
            Magnitude::ZERO
        };
        let error = error + lifting * format.compounded(1.0);
        let width = span + span * format.compounded(1.0) + error * 2.0;
        Self { low, high, shift: model.summary.greatest_reward.clone(), error, width }
    }

    /// The tightest enclosure that is needed: from the error bound if that shows the width to be
    /// under twice the tolerance, and otherwise from one backup in wider arithmetic.
    pub(super) fn new(
        model: &Model<T>,
        sweep: &mut Sweep<T>,
        terms: &Terms<T>,
        passed: bool,
    ) -> Self {
        let errors = Errors::of(model, sweep, terms.discount_error);
        let own = Self::from_sweep(model, sweep, errors.total());
        let Some(set) = sweep.rule.set.built_in() else { return own };
        let format = model.format();
        if own.is_within(terms) || format == Format::Exact || !errors.depth.is_finite() {
            return own;
        }
        let ordinary = errors.depth.is_zero() || (1e-250..1e250).contains(&errors.depth.to_f64());
        let wider = if ordinary && format.at_most(if set == Set::Kl { 52 } else { 32 }) {
            Self::recomputed::<f64>(model, sweep, terms, set, errors)
        } else if passed && set != Set::Kl && errors.input.is_below(terms.tolerance) {
            Self::recomputed::<Rational>(model, sweep, terms, set, errors)
        } else {
            None
        };
        wider.filter(|wider| wider.width < own.width).unwrap_or(own)
    }

    /// The same backup in `W`, over the actions that rounding leaves any chance of winning.
    fn recomputed<W: Scalar<Precision = ()>>(
        model: &Model<T>,
        sweep: &mut Sweep<T>,
        terms: &Terms<T>,
        set: Set,
        errors: Errors,
    ) -> Option<Self> {
        let margin =
            (errors.total() + (errors.reach + errors.depth) * model.format().roundoff()) * 2.5;
        let margin = margin.to_scalar::<T>(model.precision());
        sweep.resolve(model, margin.as_ref());
        let sweep = &*sweep;
        let contenders = (0..model.state_count()).flat_map(|state| {
            let least = margin.as_ref().map(|margin| sweep.best()[state].minus(margin));
            let choices = model.layout.choices(state).iter();
            let near = choices.filter(move |&&choice| {
                !least.as_ref().is_some_and(|least| sweep.bound(choice) < least)
            });
            near.map(move |&choice| model.chosen(state, choice))
        });
        let wide_model = model.rebuild::<W>((), None, contenders).ok()?;
        let (discount, discount_error) = match &terms.discount {
            Some(discount) => {
                discount.round_to::<W>(()).map(|(near, error)| (Some(near), error))?
            }
            None => (None, Magnitude::ZERO),
        };
        let bias: Vec<W> =
            sweep.bias().iter().map(|h| Some(h.round_to::<W>(())?.0)).collect::<Option<_>>()?;
        let rule = Rule {
            set: AnySet::BuiltIn(set),
            pessimistic: sweep.rule.pessimistic,
            discount,
            weight: None,
        };
        let mut wide = Sweep::new(&wide_model, rule);
        wide.load(&bias);
        (W::format(()) == Format::Exact || wide.fits()).then_some(())?;
        wide.apply(&wide_model);
        // The bias is exact in `W`, but for any entry that underflows.
        let error = Errors::of(&wide_model, &wide, discount_error).total()
            + W::format(()).underflow() * errors.depth.to_f64().min(1.0).ceil();
        let Enclosure { low, high, shift, error, width } =
            Enclosure::from_sweep(&wide_model, &wide, error);
        let [low, high, shift] = [low, high, shift].map(|x| x.round_to::<T>(model.precision()));
        let (low, high) = (low?, high?);
        Some(Self {
            error: error + low.1.max(high.1),
            low: low.0,
            high: high.0,
            shift: shift?.0,
            width,
        })
    }

    /// Whether the true span of F(h) - h is surely under twice the tolerance.
    pub(super) fn is_within(&self, terms: &Terms<T>) -> bool {
        self.width.is_below(terms.tolerance * 2.0)
    }

    /// The interval, rounded outwards.
    pub(super) fn ends(&self) -> Option<(T, T)> {
        let error = self.error.to_scalar::<T>(self.shift.precision())?;
        let end = |inner: &T, pad: &T, sign: f64| {
            let padded = outward_sum(inner, pad, sign)?;
            outward_sum(&self.shift, &padded, sign)
        };
        Some((end(&self.low, &-error.clone(), -1.0)?, end(&self.high, &error, 1.0)?))
    }

    /// The middle of the interval, and the furthest that any point of it is from there.
    pub(super) fn middle(&self) -> Option<(Rational, Magnitude)> {
        let (low, high) = (self.low.to_rational()?, self.high.to_rational()?);
        let middle = (low.clone() + &high) / &2.into();
        Some((self.shift.exact() + &middle, middle.distance(&low) + self.error))
    }
}

/// A number that is at least `a + b` if the sign is positive, and at most that if it is negative.
pub(super) fn outward_sum<T: Scalar>(a: &T, b: &T, sign: f64) -> Option<T> {
    let (mut sum, zero) = (a.plus(b), a.constant(0.0));
    if *a != zero && *b != zero {
        // This exceeds half the gap to either neighbour, so adding it moves the sum at least to one.
        let step = (Magnitude::of(&sum) * T::format(a.precision()).roundoff())
            .to_scalar::<T>(a.precision())?;
        sum += &if sign < 0.0 { -step } else { step };
    }
    sum.simplify();
    sum.is_finite().then_some(sum)
}
