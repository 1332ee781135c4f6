//! The iteration: sweep, test the span, and in the end say what the last sweep proves.

use std::sync::Arc;

use nalgebra::DVector;

use super::derivatives;
use super::ending::{Ending, suits_policy_iteration};
use super::guard::{Enclosure, Errors};
use super::offset::Offset;
use super::probe::Probe;
use super::settings::Options;
use super::solution::Solution;
use super::terms::{Terms, contraction, sweeps_needed};
use super::watch::{PATIENCE, Symptom, Watch};
use crate::error::{Fault, Outcome, Result, check_vector};
use crate::limits;
use crate::model::{Model, is_communicating};
use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar};
use crate::sets::AnySet;
use crate::sweep::{Sweep, cost};

/// The default cap is never less than this, unless total work limits it.
const LEAST_CAP: u64 = 1_000_000;

/// While a run lingers, the search for unequal gains may take one sweep for this many of its own.
const SWEEPS_PER_PROBE: u64 = 16;

/// An overflow within this many sweeps is due to the size of the rewards, whatever else is wrong.
const EARLY_OVERFLOW: u64 = 8;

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
    /// Whether the cap is the default, and may still be raised.
    default_cap: bool,
    /// In exact arithmetic, the work done so far.
    work: u64,
    /// Whether the gain is known to be the same from every state.
    one_gain: bool,
    settle_derivatives: bool,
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
        set: Option<&AnySet<T>>,
        values: Option<&[T]>,
    ) -> Result<&'a mut Self> {
        let (terms, rule) = options.terms(model, set.unwrap_or(&AnySet::BuiltIn(model.set())))?;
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
                work: 0,
                one_gain: false,
                settle_derivatives: true,
                sizes: None,
                accumulated: Magnitude::ZERO,
                temporary: zero.clone(),
            }),
        };
        this.outcome = None;
        if let Some(values) = values {
            this.sweep.load(values);
        }
        if model.format() != Format::Exact && !this.sweep.fits() {
            let what = if values.is_some() {
                "the span of the values"
            } else {
                "the span of a pair's rewards, or of a box"
            };
            return Err(Fault::value(
                what,
                "too large",
                "well within the range of the scalar type",
            )
            .into());
        }
        this.offset = Offset::new(this.sweep.anchor());
        if let (Some(_), Some(weight)) = (values, &this.sweep.rule.weight) {
            let bias: Vec<T> = this.sweep.bias().iter().map(|value| value.times(weight)).collect();
            this.sweep.load(&bias);
        }
        this.watch.reset(model.state_count(), zero);
        (this.count, this.work, this.one_gain) = (0, 0, false);
        this.settle_derivatives = options.settle_derivatives;
        this.accumulated = Magnitude::of(this.sweep.floor()) * model.format().roundoff();
        let given_cap = options.max_iterations.or(options.horizon);
        this.default_cap = given_cap.is_none();
        this.cap = given_cap.unwrap_or_else(|| LEAST_CAP.min(this.affordable(model)));
        this.solution
            .reserve_stages(options.horizon.unwrap_or(0).min(this.cap), model.state_count())?;
        this.sizes = (model.format() == Format::Exact)
            .then_some((options.max_bits.min(512), options.max_bits));
        Ok(this)
    }

    /// One sweep, unless the run has ended.
    pub(crate) fn step(&mut self, model: &Model<T>) -> Option<Outcome> {
        if self.outcome.is_none()
            && let Some(ending) = self.sweep_once(model)
        {
            self.conclude(model, ending);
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
    fn sweep_once(&mut self, model: &Model<T>) -> Option<Ending> {
        let mut too_large = false;
        if self.count > 0 {
            self.advance(model);
            too_large = self.outgrown(model);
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
            return Some(Ending::Stopped);
        } else if !self.span.is_finite() || !self.sweep.is_sound() {
            return Some(Ending::Overflow);
        } else if let Some(horizon) = self.terms.horizon {
            self.record_stage(model);
            if self.count == horizon {
                return Some(Ending::Converged);
            }
        } else if self.span < self.terms.threshold {
            return Some(Ending::Converged);
        } else if let Some(symptom) = self.watch.observe(self.count, &self.span, self.sweep.bias())
            && let Some(ending) = self.diagnose(model, symptom)
        {
            return Some(ending);
        }
        match self.sizes {
            None if !self.sweep.next_fits(&mut self.temporary) => Some(Ending::Overflow),
            Some((_, limit)) if too_large => Some(Ending::Outgrown(limit)),
            _ => (self.count >= self.cap && !self.raise_cap(model)).then_some(Ending::Capped),
        }
    }

    /// Whether an exact bias has passed the size limit. It is reduced whenever it has doubled.
    #[inline]
    fn outgrown(&mut self, model: &Model<T>) -> bool {
        let Some((next, limit)) = &mut self.sizes else { return false };
        let size = |sweep: &Sweep<T>| sweep.bias().iter().map(T::size_in_bits).max().unwrap_or(0);
        self.work = self.work.saturating_add(self.sweep.work(model, size(&self.sweep)));
        if self.default_cap && self.work > limits::WORK {
            (self.cap, self.default_cap) = (self.count, false);
        }
        if size(&self.sweep) <= *next {
            return false;
        }
        self.sweep.simplify();
        self.offset.sum.simplify();
        let size = size(&self.sweep);
        *next = (2 * size + 512).min((*limit).max(size + size / 8));
        size > *limit
    }

    /// The most sweeps that the limit on total work allows.
    fn affordable(&self, model: &Model<T>) -> u64 {
        (limits::WORK / self.sweep.work(model, 0)).max(2)
    }

    /// Raises a default cap to twice the sweeps that are guaranteed to be enough or, with no
    /// guarantee, that the fall of the span points to.
    #[cold]
    fn raise_cap(&mut self, model: &Model<T>) -> bool {
        if self.default_cap {
            let (rate, affordable) = (contraction(model, &self.sweep.rule), self.affordable(model));
            let guaranteed =
                sweeps_needed(Magnitude::of(&self.first_span), self.terms.tolerance, rate);
            let (span, since) = (Magnitude::of(&self.span), self.count - (1 << self.count.ilog2()));
            let observed = (self.watch.earlier_span.ln() - span.ln()) / since as f64;
            let expected = sweeps_needed(span, self.terms.tolerance, -libm::expm1(-observed));
            let expected = expected
                .map(|more| more.saturating_add(self.count))
                .filter(|&all| all <= affordable);
            self.cap = guaranteed.or(expected).unwrap_or(0).saturating_mul(2).min(affordable);
        }
        self.count < self.cap
    }

    /// Whether a symptom ends the run, and why.
    #[cold]
    fn diagnose(&mut self, model: &Model<T>, symptom: Symptom) -> Option<Ending> {
        let rate = contraction(model, &self.sweep.rule);
        let noise = Errors::of(model, &self.sweep, self.terms.discount_error).arithmetic * 4.0;
        let in_the_noise = Magnitude::of(&self.watch.least_span) <= noise;
        let radius_lost = !model.rounding.radius.relative.is_finite();
        let damped = self.terms.discount.is_some() || self.sweep.rule.weight.is_some();
        match symptom {
            // Exact arithmetic would not repeat, so rounding is to blame.
            Symptom::Repeats if in_the_noise || rate > 0.0 || radius_lost || damped => {
                Some(Ending::Rounding)
            }
            Symptom::Repeats => Some(Ending::Cycle),
            Symptom::Stalls if in_the_noise || rate * self.count as f64 > 4.0 => {
                Some(Ending::Rounding)
            }
            Symptom::Stalls | Symptom::Lingers => self.unequal_gains(model),
        }
    }

    /// A side run, if only the model can say whether the test will ever pass.
    fn probe(&self, model: &Model<T>) -> Option<Probe> {
        let rule = &self.sweep.rule;
        let open = self.terms.horizon.is_none()
            && rule.discount.is_none()
            && contraction(model, rule) == 0.0;
        open.then(|| Probe::new(model, rule, self.terms.epsilon)).flatten()
    }

    fn unequal_gains(&mut self, model: &Model<T>) -> Option<Ending> {
        let rule = &self.sweep.rule;
        self.one_gain = self.one_gain
            || rule.discount.is_some()
            || contraction(model, rule) > 0.0
            || (!rule.pessimistic && !model.has_bounds() && is_communicating(model));
        if self.one_gain || self.terms.horizon.is_some() {
            return None;
        }
        let sweeps = (self.count / SWEEPS_PER_PROBE).max(PATIENCE.min(self.cap));
        self.probe(model)?.gap(sweeps).map(Ending::UnequalGains)
    }

    /// Whether the run ended too early for the model's long-run behaviour to be the cause.
    fn cut_short(&self, ending: Ending) -> bool {
        match ending {
            Ending::Capped => self.count < PATIENCE,
            Ending::Overflow => self.count <= EARLY_OVERFLOW,
            _ => false,
        }
    }

    /// What is really the matter, if more bits or more sweeps would not help.
    #[cold]
    fn root_cause(&mut self, model: &Model<T>, ending: Ending) -> Ending {
        if matches!(ending, Ending::Stopped | Ending::UnequalGains(_) | Ending::Unsettled)
            || self.cut_short(ending)
        {
            return ending;
        }
        self.unequal_gains(model).unwrap_or_else(|| {
            // A run in `f64` has had its own chance to repeat.
            let hidden = model.format() != f64::format(()) && self.sweep.rule.weight.is_none();
            let work = self.work.max(self.count.saturating_mul(self.sweep.work(model, 0)));
            let sweeps = (work / cost::in_vectors(model)).clamp(PATIENCE, LEAST_CAP);
            let suspect = hidden && !matches!(ending, Ending::Cycle | Ending::Overflow);
            if suspect && self.probe(model).is_some_and(|probe| probe.cycles(sweeps)) {
                Ending::Cycle
            } else {
                ending
            }
        })
    }

    fn record_stage(&mut self, model: &Model<T>) {
        if let Some(stages) = self.solution.stages.as_mut().and_then(Arc::get_mut) {
            stages.extend(self.sweep.policy(model));
        }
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
    pub(crate) fn conclude(&mut self, model: &Model<T>, mut ending: Ending) {
        let (solution, sweep) = (&mut self.solution, &mut self.sweep);
        solution.policy.clear();
        solution.policy.extend(sweep.policy(model));
        assign(&mut solution.bias, sweep.bias().iter().cloned());
        solution.rule = Some(sweep.rule.clone());
        (solution.iterations, solution.gain, solution.value_error) = (self.count, None, None);
        let (passed, sound) = (ending.outcome() == Outcome::Converged, sweep.is_sound());
        let trusted = if self.terms.horizon.is_some() {
            self.conclude_horizon(model, ending.outcome())
        } else {
            let enclosure = Enclosure::new(model, sweep, &self.terms, passed);
            self.conclude_stationary(model, &enclosure)
        };
        if !sound
            || self.sweep.strayed()
            || self.terms.horizon.is_some_and(|horizon| self.count < horizon)
        {
            (self.solution.gain, self.solution.value_error) = (None, None);
        }
        let stationary = self.terms.horizon.is_none();
        if passed && !trusted {
            let has_values = self.terms.discount.is_some() || !stationary;
            ending = if has_values && self.solution.values().is_none() {
                Ending::Overflow
            } else {
                Ending::Rounding
            };
        } else if passed && stationary && self.settle_derivatives && model.zero().has_dual_type() {
            let cap = self.count.saturating_mul(4).max(LEAST_CAP.min(self.affordable(model)));
            let settled =
                derivatives::settle(model, &mut self.sweep, &self.terms, cap, &mut self.solution);
            ending = settled.map_or(Ending::Unsettled, |()| ending);
        }
        self.solution.explanation = None;
        if ending.outcome() != Outcome::Converged {
            ending = self.root_cause(model, ending);
            let faster = stationary && suits_policy_iteration(model, &self.sweep.rule);
            self.solution.explanation = Some(ending.explain(model.first_state(), faster));
        }
        (self.outcome, self.solution.outcome) = (Some(ending.outcome()), ending.outcome());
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

/// Overwrites a vector in the memory that it has.
fn assign<T: Scalar>(vector: &mut DVector<T>, entries: impl Iterator<Item = T>) {
    let mut data: Vec<T> = std::mem::replace(vector, DVector::from_vec(Vec::new())).data.into();
    data.clear();
    data.extend(entries);
    *vector = DVector::from_vec(data);
}
