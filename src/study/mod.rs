//! One model in many precisions, each beside a reference run.

mod judge;
mod tasks;
mod trace;
mod trial;

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use rayon::prelude::*;

pub use trial::{Agreement, Cause, Decision, Difference, FewestBits, Literal, Trial};

use crate::error::{Error, Outcome, Result, check_format};
use crate::limits;
use crate::model::{Model, ModelView, Set};
use crate::precision::Precision;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar, Wide};
use crate::sets::ConfidenceSet;
use crate::solve::{Settings, Solution, Solver};
use judge::{Answer, Bench, Judge, Loss};
use tasks::{Rounded, Solve, Timed, Transcribe, Transcript};
use trace::{Follow, Trace, distance};

/// A wide run has this many bits more than twice those of the widest precision, or of this least.
const EXTRA_BITS: u32 = 256;
const LEAST_BITS: u32 = 64;

/// The true gain is found for up to this many states, and exactly for up to this many transitions.
const TRUTH_STATES: usize = 200;
const EXACT_TRUTH_TRANSITIONS: usize = 2000;

/// A gap is a true tie within this many of the reference's roundoffs, which its long run may
/// have piled up, and a near tie within this many of the trial's.
const TIE_ROUNDOFFS: f64 = 1e12;
const NEAR_ROUNDOFFS: f64 = 8.0;

/// The most work for an exact reference run: a few seconds.
const EXACT_WORK: u64 = 400_000_000;

/// The cap on a study's runs, unless the settings have one or `f64` converges later.
const SWEEPS: u64 = 1_000_000;

/// The latest that it may converge. A trial keeps every span.
const MOST_SWEEPS: u64 = 10_000_000;

fn default_cap<S: ConfidenceSet>(model: &ModelView<'_, Rational>, settings: &Settings<S>) -> u64 {
    let sweeps_in_f64 = || {
        let (model, mut solver) = (model.convert::<f64>().ok()?, Solver::new(settings));
        let mut run = solver.start(&model).ok()?;
        let outcome = (0..MOST_SWEEPS).find_map(|_| run.step())?;
        (outcome == Outcome::Converged).then(|| run.iterations())
    };
    SWEEPS.max(2 * sweeps_in_f64().unwrap_or(0))
}

/// A precision study. `docs/studies.md` says how to read one.
///
/// ```
/// use evi::{Agreement, Precision, Settings, Study, standard};
///
/// let model = standard::river_swim(6)?;
/// let study = Study::new(&model, &Settings::new(1e-4), &[Precision::Bf16, Precision::F64])?;
/// assert_eq!(study.reference_precision(), Precision::Exact);
///
/// let trials = study.trials().into_iter().collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(trials[0].agreement, Agreement::Unconverged);
/// assert_eq!(trials[1].agreement, Agreement::Same);
///
/// let bits = study.fewest_bits(8..=32)?;
/// assert!(bits.first(&[Agreement::Same]) <= bits.safe_from(&[Agreement::Same]));
/// assert_eq!(study.literal(Precision::Bf16)?.agreement, Agreement::FalseStop);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Debug)]
pub struct Study<'a, S = Set> {
    model: &'a Model<Rational>,
    settings: Settings<S>,
    precisions: Vec<Precision>,
    /// Far more bits than any of those have.
    wide: u32,
    reference: Trace,
    judge: Box<dyn Judge>,
    truth: OnceLock<Option<Truth>>,
}

/// The true gain, and who can evaluate policies beside it.
#[derive(Debug)]
struct Truth {
    gain: Rational,
    judge: Box<dyn Judge>,
}

impl<'a, S: ConfidenceSet> Study<'a, S> {
    /// Does the reference run: exactly if that takes a few seconds at most, and otherwise with 256
    /// bits more than twice the widest of the precisions.
    ///
    /// # Errors
    /// If the settings are not valid for the model, or a precision is outside the limits. KL balls
    /// need the `rug` feature.
    pub fn new(
        model: &'a Model<Rational>,
        settings: &Settings<S>,
        precisions: &[Precision],
    ) -> Result<Self> {
        precisions.iter().try_for_each(|precision| check_format(precision.format()))?;
        let widest =
            precisions.iter().filter_map(|precision| precision.bits()).fold(LEAST_BITS, u32::max);
        let wide = (2 * widest + EXTRA_BITS).min(limits::PRECISION);
        let mut settings = settings.clone();
        if settings.options.max_iterations.or(settings.options.goal.horizon).is_none() {
            settings.options.max_iterations = Some(default_cap(model, &settings));
        }

        let follow = |precision: Precision, budget| {
            precision.run(Follow { model, settings: &settings, precision, expected: None, budget })
        };
        // A set may turn out to need a logarithm without having said so.
        let exact = match follow(Precision::Exact, EXACT_WORK) {
            Err(Error::Unsupported { .. }) => None,
            exact => Some(exact?).filter(|exact| exact.solution.rows(model).is_ok()),
        };
        let has_exact_rows = exact.is_some();
        let reference = exact
            .filter(Trace::is_complete)
            .map_or_else(|| follow(Precision::Bits(wide), u64::MAX), Ok)?;
        let judge: Box<dyn Judge> = match has_exact_rows {
            true => Box::new(Bench { model: model.clone(), settings: settings.clone() }),
            false => Box::new(Bench {
                model: model.convert_at::<Wide>(wide)?,
                settings: settings.clone(),
            }),
        };
        Ok(Self {
            model,
            settings,
            precisions: precisions.to_vec(),
            wide,
            reference,
            judge,
            truth: OnceLock::new(),
        })
    }

    /// The arithmetic of the reference run.
    #[must_use]
    pub fn reference_precision(&self) -> Precision {
        self.reference.precision
    }

    /// The reference run, which need not have converged.
    #[must_use]
    pub fn reference(&self) -> &Solution<Rational> {
        &self.reference.solution
    }

    /// The optimal gain, if there is one, from [policy iteration](crate::policy_iteration):
    /// exact up to 2,000 transitions, to hundreds of bits up to 200 states, and unknown beyond.
    #[must_use]
    pub fn true_gain(&self) -> Option<&Rational> {
        self.truth().map(|truth| &truth.gain)
    }

    fn truth(&self) -> Option<&Truth> {
        // Not `get_or_init`: a thread that waits there could be handed a task that waits for it.
        if self.truth.get().is_none() {
            let find = || {
                let judge: Box<dyn Judge> =
                    match (self.model.transition_count(), self.model.state_count()) {
                        (..=EXACT_TRUTH_TRANSITIONS, ..=TRUTH_STATES) => Box::new(Bench {
                            model: self.model.clone(),
                            settings: self.settings.clone(),
                        }),
                        (_, ..=TRUTH_STATES) => Box::new(self.widened(self.model).ok()?),
                        _ => return None,
                    };
                Some(Truth { gain: judge.optimal_gain()?, judge })
            };
            let _ = self.truth.set(find());
        }
        self.truth.get()?.as_ref()
    }

    fn widened<T: Scalar>(&self, model: &ModelView<'_, T>) -> Result<Bench<Wide, S>> {
        Ok(Bench { model: model.convert_at(self.wide)?, settings: self.settings.clone() })
    }

    /// A [`trial`](Self::trial) of each of the study's precisions, in parallel.
    #[must_use]
    pub fn trials(&self) -> Vec<Result<Trial>> {
        self.truth();
        self.precisions.par_iter().map(|&precision| self.trial(precision)).collect()
    }

    /// Everything about one precision's run.
    ///
    /// # Errors
    /// If the scalar cannot hold the model or epsilon.
    pub fn trial(&self, precision: Precision) -> Result<Trial> {
        let (model, settings, expected) =
            (self.model, &self.settings, Some(&self.reference.decisions[..]));
        let trace =
            precision.run(Follow { model, settings, precision, expected, budget: u64::MAX })?;
        let (solution, seconds) = (&trace.solution, precision.run(Solve(self))?.seconds);
        let bias = solution.bias.as_slice();
        let (input_error, arithmetic_error) = match precision {
            Precision::Exact => (0.0, 0.0),
            _ => {
                let of_rounded = precision.run(Rounded(self))?.bias_at(solution.iterations)?;
                (
                    distance(&of_rounded, &self.widened(model)?.bias_at(solution.iterations)?),
                    distance(bias, &of_rounded),
                )
            }
        };
        let middle = |solution: &Solution<Rational>| {
            solution.gain().map(|(low, high)| low.plus(high) / &2.into())
        };
        let differences = self.differences(Answer { policy: &solution.policy, bias }, precision)?;
        Ok(Trial {
            precision,
            outcome: solution.outcome(),
            iterations: solution.iterations,
            agreement: self.agreement_of(solution.outcome(), solution.iterations, &differences),
            seconds,
            gain_error: middle(solution)
                .zip(self.true_gain())
                .map(|(found, gain)| (found - gain).to_f64().abs()),
            gain_width: solution.gain().map(|(low, high)| high.minus(low).to_f64()),
            policy_loss: self.truth().and_then(|Truth { gain, judge }| {
                Some(gain.minus(&judge.gain_of(&solution.policy)?).to_f64().max(0.0))
            }),
            bias_error: distance(bias, self.reference().bias.as_slice()),
            input_error,
            arithmetic_error,
            residual: self.judge.residual(bias)?.to_f64(),
            differences,
            first_difference: trace.parts_from(&self.reference),
            spans: trace.spans,
        })
    }

    /// How one precision compares, in a word, for a fraction of the cost of a trial.
    ///
    /// # Errors
    /// If the precision is outside the limits.
    pub fn agreement(&self, precision: Precision) -> Result<Agreement> {
        check_format(precision.format())?;
        match precision.run(Solve(self)) {
            Ok(Timed { solution, .. }) if solution.outcome() == Outcome::Converged => {
                let differences = self.differences(
                    Answer { policy: &solution.policy, bias: solution.bias.as_slice() },
                    precision,
                )?;
                Ok(self.agreement_of(solution.outcome(), solution.iterations, &differences))
            }
            Ok(Timed { solution, .. }) => {
                Ok(self.agreement_of(solution.outcome(), solution.iterations, &[]))
            }
            Err(_) => Ok(Agreement::Unconverged),
        }
    }

    /// The [`agreement`](Self::agreement) at every number of bits in a range, in parallel.
    ///
    /// # Errors
    /// If the range passes the limits.
    pub fn fewest_bits(&self, bits: RangeInclusive<u32>) -> Result<FewestBits> {
        [bits.start(), bits.end()]
            .into_iter()
            .try_for_each(|&end| check_format(Precision::Bits(end).format()))?;
        let agreements = bits
            .clone()
            .into_par_iter()
            .map(|bits| self.agreement(Precision::Bits(bits)))
            .collect::<Result<_>>()?;
        Ok(FewestBits { bits, agreements })
    }

    /// The literal iteration in one precision, for up to twice the reference's sweeps and 100 more.
    ///
    /// # Errors
    /// If the settings are not the specification's, or the scalar cannot hold the model or epsilon.
    pub fn literal(&self, precision: Precision) -> Result<Literal> {
        self.settings.require_specification("the literal iteration", self.model)?;
        let Some(Transcript { iterations, policy, values }) = precision.run(Transcribe(self))?
        else {
            let capped = self.reference().outcome() == Outcome::IterationLimit;
            return Ok(Literal {
                agreement: if capped { Agreement::Capped } else { Agreement::Unconverged },
                iterations: None,
                residual: None,
            });
        };
        let residual = self.judge.residual(&values)?;
        let agreement = match residual < self.epsilon()?.plus(self.epsilon()?) {
            true => self.agreement_of(
                Outcome::Converged,
                iterations,
                &self.differences(Answer { policy: &policy, bias: &values }, precision)?,
            ),
            false => Agreement::FalseStop,
        };
        Ok(Literal { agreement, iterations: Some(iterations), residual: Some(residual.to_f64()) })
    }

    fn epsilon(&self) -> Result<&Rational> {
        Ok(self.settings.options.goal.epsilon()?)
    }

    fn agreement_of(
        &self,
        outcome: Outcome,
        iterations: u64,
        differences: &[Difference],
    ) -> Agreement {
        let reference = self.reference();
        match (
            outcome,
            reference.outcome() == Outcome::Converged && iterations == reference.iterations,
        ) {
            (Outcome::Converged, true) if differences.is_empty() => Agreement::Same,
            (Outcome::Converged, _) => Agreement::Differs,
            (Outcome::IterationLimit, _) => Agreement::Capped,
            _ => Agreement::Unconverged,
        }
    }

    fn differences(&self, answer: Answer<'_>, precision: Precision) -> Result<Vec<Difference>> {
        let (reference, epsilon) = (self.reference(), self.epsilon()?);
        let sizes =
            reference.bias.iter().chain([&self.model.summary().greatest_reward]).map(Magnitude::of);
        let size = sizes.fold(Magnitude::ZERO, Magnitude::max) * 2.0;
        // A reference in floats leaves its own rounding in a true tie.
        let (tie, near) = (
            self.reference.precision.format().roundoff() * size * TIE_ROUNDOFFS,
            precision.format().roundoff() * size * NEAR_ROUNDOFFS,
        );
        let found = self.judge.differences(
            Answer { policy: &reference.policy, bias: reference.bias.as_slice() },
            answer,
        )?;
        let classify = |Loss { state, decision, gap }| {
            let cause = match Magnitude::of(&gap) {
                size if size <= tie => Cause::TrueTie,
                size if size <= near || gap < *epsilon => Cause::NearTie,
                _ => Cause::RealError,
            };
            Difference { state, decision, gap: gap.to_f64(), cause }
        };
        Ok(found.into_iter().map(classify).collect())
    }
}
