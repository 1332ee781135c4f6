//! The iteration: sweep, test the span, and in the end say what the last sweep proves.

use nalgebra::DVector;

use super::guard::{Enclosure, Errors};
use super::offset::Offset;
use super::settings::Options;
use super::solution::Solution;
use super::terms::{Terms, contraction, sweeps_needed};
use super::watch::{Symptom, Watch};
use crate::error::{Fault, Outcome, Result, check_vector};
use crate::limits;
use crate::model::Model;
use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar};
use crate::sets::AnySet;
use crate::sweep::Sweep;

/// The default cap is never less than this, unless total work limits it.
const LEAST_CAP: u64 = 1_000_000;

/// Everything that a run holds, apart from the model.
#[derive(Clone, Debug)]
pub(crate) struct Iteration<T: Scalar> {
    pub(crate) sweep: Sweep<T>,
    pub(crate) terms: Terms<T>,
    pub(crate) solution: Solution<T>,
    pub(crate) count: u64,
    pub(crate) span: T,
    pub(crate) outcome: Option<Outcome>,
    first_span: T,
    offset: Offset<T>,
    watch: Watch<T>,
    cap: u64,
    default_cap: bool,
    /// In exact arithmetic: the size at which to simplify the bias next, and the size at which to stop.
    sizes: Option<(u64, u64)>,
    /// Under a horizon, a bound on the error of the values so far.
    accumulated: Magnitude,
    temporary: T,
}

impl<T: Scalar> Iteration<T> {
    /// Starts a run, in the memory of the last one if there was one.
    pub(crate) fn start<'a>(
        place: &'a mut Option<Self>,
        model: &Model<T>,
        options: &Options,
        set: &AnySet<T>,
        values: Option<&[T]>,
    ) -> Result<&'a mut Self> {
        let (terms, rule) = options.terms(model, set)?;
        values.map_or(Ok(()), |values| {
            check_vector(values, model.state_count(), model.precision())
        })?;
        let zero = model.zero();
        let this = match place {
            Some(this) => {
                this.terms = terms;
                this.sweep.reset(model, rule);
                this
            }
            None => place.insert(Self {
                sweep: Sweep::new(model, rule),
                terms,
                solution: Solution::empty(),
                count: 0,
                span: zero.clone(),
                outcome: None,
                first_span: zero.clone(),
                offset: Offset::new(zero),
                watch: Watch::new(zero),
                cap: 0,
                default_cap: true,
                sizes: None,
                accumulated: Magnitude::ZERO,
                temporary: zero.clone(),
            }),
        };
        if let Some(values) = values {
            this.sweep.load(values);
            let floor = this.sweep.floor();
            if !floor.plus(floor).is_finite() {
                return Err(Fault::value(
                    "the span of the values",
                    "too large",
                    "below half the range of the scalar type",
                )
                .into());
            }
        }
        this.offset = Offset::new(this.sweep.anchor());
        if let (Some(_), Some(weight)) = (values, &this.sweep.rule.weight) {
            let bias: Vec<T> = this.sweep.bias().iter().map(|value| value.times(weight)).collect();
            this.sweep.load(&bias);
        }
        this.watch.reset(model.state_count(), zero);
        this.solution.stages.clear();
        (this.count, this.outcome) = (0, None);
        this.accumulated = Magnitude::of(this.sweep.floor()) * model.format().roundoff();
        this.default_cap = options.max_iterations.is_none();
        this.cap =
            options.max_iterations.or(options.horizon).unwrap_or(LEAST_CAP.min(affordable(model)));
        this.sizes = (model.format() == Format::Exact)
            .then_some((options.max_bits.min(512), options.max_bits));
        Ok(this)
    }

    /// One sweep, unless the run has ended.
    pub(crate) fn step(&mut self, model: &Model<T>) -> Option<Outcome> {
        if self.outcome.is_none()
            && let Some(outcome) = self.sweep_once(model)
        {
            self.conclude(model, outcome);
        }
        self.outcome
    }

    pub(crate) fn finish(&mut self, model: &Model<T>) {
        let parallel = self.sweep.is_parallel();
        let mut run = || while self.step(model).is_none() {};
        if parallel {
            // Inside the pool, a sweep hands work over without waking and parking this thread.
            rayon::join(run, || ());
        } else {
            run();
        }
    }

    fn advance(&mut self, model: &Model<T>) {
        self.sweep.advance();
        self.offset.step(
            self.sweep.rule.discount.as_ref(),
            self.sweep.anchor(),
            &model.summary.greatest_reward,
        );
    }

    /// `Converged` here means only that the test has passed.
    #[inline]
    fn sweep_once(&mut self, model: &Model<T>) -> Option<Outcome> {
        let mut too_large = false;
        if self.count > 0 {
            self.advance(model);
            too_large = self.outgrown();
        }
        self.sweep.apply(model);
        self.count += 1;
        let extremes = self.sweep.extremes();
        self.span.clone_from(&extremes.high);
        self.span -= &extremes.low;
        if self.count == 1 {
            self.first_span.clone_from(&self.span);
        }

        if self.sweep.strayed() {
            return Some(Outcome::Stopped);
        } else if !self.span.is_finite() {
            return Some(Outcome::Overflow);
        } else if let Some(horizon) = self.terms.horizon {
            self.record_stage(model);
            if self.count == horizon {
                return Some(Outcome::Converged);
            }
        } else if self.span < self.terms.threshold {
            return Some(Outcome::Converged);
        } else if let Some(symptom) = self.watch.observe(self.count, &self.span, self.sweep.bias())
            && let Some(outcome) = self.diagnose(model, symptom)
        {
            return Some(outcome);
        }
        if self.next_would_overflow() {
            Some(Outcome::Overflow)
        } else if too_large {
            Some(Outcome::PrecisionLimit)
        } else {
            (self.count >= self.cap && !self.raise_cap(model)).then_some(Outcome::IterationLimit)
        }
    }

    /// No sum in a kernel overflows while twice the span of the bias is finite.
    #[inline]
    fn next_would_overflow(&mut self) -> bool {
        if self.sizes.is_some() {
            return false;
        }
        let extremes = self.sweep.extremes();
        self.temporary.clone_from(&extremes.top);
        self.temporary -= &extremes.bottom;
        self.temporary += &extremes.top;
        self.temporary -= &extremes.bottom;
        !self.temporary.is_finite()
    }

    /// Whether an exact bias has passed the size limit. It is reduced whenever it has doubled.
    #[inline]
    fn outgrown(&mut self) -> bool {
        let Some((next, limit)) = &mut self.sizes else { return false };
        let size = |sweep: &Sweep<T>| sweep.bias().iter().map(T::size_in_bits).max().unwrap_or(0);
        if size(&self.sweep) <= *next {
            return false;
        }
        self.sweep.simplify();
        self.offset.sum.simplify();
        let size = size(&self.sweep);
        *next = (2 * size + 512).min((*limit).max(size + size / 8));
        size > *limit
    }

    #[cold]
    fn raise_cap(&mut self, model: &Model<T>) -> bool {
        if std::mem::take(&mut self.default_cap) {
            let rate = contraction(model, &self.sweep.rule);
            let bound = sweeps_needed(Magnitude::of(&self.first_span), self.terms.tolerance, rate);
            self.cap = bound.unwrap_or(0).saturating_mul(2).min(affordable(model));
        }
        self.count < self.cap
    }

    /// Whether a symptom ends the run, and why.
    #[cold]
    fn diagnose(&self, model: &Model<T>, symptom: Symptom) -> Option<Outcome> {
        let rate = contraction(model, &self.sweep.rule);
        let noise = Errors::of(model, &self.sweep, self.terms.discount_error).arithmetic * 4.0;
        let in_the_noise = Magnitude::of(&self.watch.least_span) <= noise;
        let radius_lost = !model.rounding.radius.relative.is_finite();
        match symptom {
            // Exact arithmetic would have contracted, so rounding is to blame.
            Symptom::Repeats
                if in_the_noise || rate > 0.0 || radius_lost || self.terms.discount.is_some() =>
            {
                Some(Outcome::PrecisionLimit)
            }
            Symptom::Repeats => Some(Outcome::Cycle),
            Symptom::Stalls => {
                (in_the_noise || rate * self.count as f64 > 4.0).then_some(Outcome::PrecisionLimit)
            }
        }
    }

    fn record_stage(&mut self, model: &Model<T>) {
        self.solution.stages.extend(self.sweep.policy(model));
        let (errors, u) = (
            Errors::of(model, &self.sweep, self.terms.discount_error),
            model.format().compounded(1.0),
        );
        let step = Magnitude::of(&model.summary.greatest_reward) + errors.reach + errors.depth;
        let (kept, scaling) = match &self.terms.discount {
            Some(discount) => (Magnitude::of(discount), u * 3.0 + self.terms.discount_error),
            None => (Magnitude::new(1.0), u * u * 4.0),
        };
        let underflow =
            if self.count > 1 && self.terms.discount.is_some() && model.format().fits_f64() {
                model.format().underflow()
            } else {
                Magnitude::ZERO
            };
        self.accumulated = self.accumulated * kept
            + errors.total()
            + u * 5.0 * step
            + scaling * Magnitude::of(&self.offset.sum)
            + underflow;
    }

    /// Fills in the solution from the last sweep.
    pub(crate) fn conclude(&mut self, model: &Model<T>, outcome: Outcome) {
        let (solution, sweep) = (&mut self.solution, &mut self.sweep);
        solution.policy.clear();
        solution.policy.extend(sweep.policy(model));
        assign(&mut solution.bias, sweep.bias().iter().cloned());
        (solution.set, solution.pessimistic) =
            (Some(sweep.rule.set.clone()), sweep.rule.pessimistic);
        (solution.iterations, solution.gain, solution.value_error) = (self.count, None, None);
        let passed = outcome == Outcome::Converged;
        let trusted = if self.terms.horizon.is_some() {
            self.conclude_horizon(model, outcome)
        } else {
            let enclosure = Enclosure::new(model, sweep, &self.terms, passed);
            self.conclude_stationary(model, &enclosure)
        };
        if self.sweep.strayed() || self.terms.horizon.is_some_and(|horizon| self.count < horizon) {
            (self.solution.gain, self.solution.value_error) = (None, None);
        }
        let outcome = if passed && !trusted { Outcome::PrecisionLimit } else { outcome };
        (self.outcome, self.solution.outcome) = (Some(outcome), outcome);
    }

    fn conclude_stationary(&mut self, model: &Model<T>, enclosure: &Enclosure<T>) -> bool {
        let (solution, bias) = (&mut self.solution, self.sweep.bias().iter());
        let Some(discount) = &self.terms.discount else {
            solution.gain = enclosure.ends();
            match &self.sweep.rule.weight {
                Some(weight) => {
                    assign(&mut solution.values, bias.map(|h| self.offset.restore(&h.over(weight))))
                }
                None => assign(&mut solution.values, bias.map(|h| self.offset.restore(h))),
            }
            return enclosure.is_within(&self.terms);
        };
        // The optimal values lie within the bias plus the enclosure, divided by 1 - γ.
        let horizon = Rational::from(1) / &(Rational::from(1) - discount);
        let level = enclosure.middle().and_then(|(middle, radius)| {
            let (level, error) = (middle * &horizon).round_to::<T>(model.precision())?;
            Some((level, radius * Magnitude::of(&horizon) + error))
        });
        let Some((level, error)) = level else {
            solution.values = DVector::from_vec(Vec::new());
            return false;
        };
        assign(&mut solution.values, bias.map(|h| h.plus(&level)));
        let depth = Magnitude::of(self.sweep.floor());
        let rounding = depth.min((Magnitude::of(&level) + depth) * model.format().roundoff());
        self.accept_values(model, error + rounding)
    }

    fn conclude_horizon(&mut self, model: &Model<T>, outcome: Outcome) -> bool {
        if outcome == Outcome::Overflow {
            self.solution.values = DVector::from_vec(Vec::new());
            return false;
        }
        self.advance(model);
        assign(&mut self.solution.values, self.sweep.bias().iter().map(|h| self.offset.restore(h)));
        let size = Magnitude::of(&self.offset.sum) + Magnitude::of(self.sweep.floor());
        self.accept_values(model, self.accumulated + size * model.format().compounded(2.0))
    }

    /// Records the error of the values, and says whether they are within epsilon.
    fn accept_values(&mut self, model: &Model<T>, error: Magnitude) -> bool {
        self.solution.value_error = error.to_scalar(model.precision());
        self.solution.values().is_some() && error.is_below(self.terms.epsilon)
    }
}

/// The most sweeps that the limit on total work allows.
fn affordable<T: Scalar>(model: &Model<T>) -> u64 {
    limits::WORK / (model.transition_count() as u64 + 1024)
}

/// Overwrites a vector in the memory that it has.
fn assign<T: Scalar>(vector: &mut DVector<T>, entries: impl Iterator<Item = T>) {
    let mut data: Vec<T> = std::mem::replace(vector, DVector::from_vec(Vec::new())).data.into();
    data.clear();
    data.extend(entries);
    *vector = DVector::from_vec(data);
}
