//! The certified solver: floats with a rigorous error bound, then whatever a thin margin needs.

use std::fmt;

use nalgebra_sparse::CsrMatrix;

use super::structure::Structure;
use super::{Wide, decisions, exact_work};
use crate::error::{Doubt, Error, Outcome, Result};
use crate::limits;
use crate::model::Model;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sets::ConfidenceSet;
use crate::solve::guard::Errors;
use crate::solve::solution::converged;
use crate::solve::{Settings, Solution, SolveError, Solver};

/// The precision that is tried when `f64` leaves a doubt.
const WIDER: u32 = 256;

/// The work of a transition at that precision, in the units of [`limits::CERTIFIED_WORK`].
const WIDER_WORK: u64 = 32;

/// What settled a certified answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Settlement {
    /// In `f64`, every margin exceeded the error bound.
    Margins,
    /// In `f64`, with ties proved from the structure of the model.
    Structure,
    /// The same tests at this many bits.
    Wider(u32),
    /// An exact run.
    Exact,
}

impl fmt::Display for Settlement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Margins => f.pad("f64 margins"),
            Self::Structure => f.pad("f64 margins and structure"),
            Self::Wider(bits) => f.pad(&format!("{bits}-bit margins")),
            Self::Exact => f.pad("an exact run"),
        }
    }
}

/// The stopping index, policy and rows that the specification gives in exact arithmetic.
#[derive(Clone, Debug)]
pub struct Certified {
    settlement: Settlement,
    numbers: Numbers,
}

#[derive(Clone, Debug)]
enum Numbers {
    Double(Solution<f64>),
    Exact(Solution<Rational>),
}

impl Certified {
    /// What settled it.
    #[must_use]
    pub fn settlement(&self) -> Settlement {
        self.settlement
    }

    /// The exact stopping index.
    #[must_use]
    pub fn iterations(&self) -> u64 {
        match &self.numbers {
            Numbers::Double(solution) => solution.iterations(),
            Numbers::Exact(solution) => solution.iterations(),
        }
    }

    /// The exact policy.
    #[must_use]
    pub fn policy(&self) -> &[usize] {
        match &self.numbers {
            Numbers::Double(solution) => solution.policy(),
            Numbers::Exact(solution) => solution.policy(),
        }
    }

    /// The exact rows.
    ///
    /// # Errors
    /// If the model has other states or actions than the one that was solved.
    pub fn rows(&self, model: &Model<Rational>) -> Result<CsrMatrix<Rational>> {
        self.solution().rows(model)
    }

    /// The whole solution. Its values and bias are those of the run that settled the answer, so
    /// they are exact only if that run was; its gain interval holds in any case.
    #[must_use]
    pub fn solution(&self) -> Solution<Rational> {
        match &self.numbers {
            Numbers::Double(solution) => solution.to_exact(),
            Numbers::Exact(solution) => solution.clone(),
        }
    }

    /// The same in `f64`, if an `f64` run settled the answer.
    #[must_use]
    pub fn in_f64(&self) -> Option<&Solution<f64>> {
        if let Numbers::Double(solution) = &self.numbers { Some(solution) } else { None }
    }
}

/// Finds exact arithmetic's stopping index, policy and rows, provably, and usually at nearly the
/// cost of `f64`. `docs/certified.md` has the argument.
///
/// ```
/// use evi::{Settings, Settlement, standard};
///
/// let model = standard::grid(5, 5)?.with_radius(evi::Rational::new(1, 100).unwrap())?;
/// let certified = evi::certify(&model, &Settings::new(1e-6))?;
/// assert_eq!(certified.settlement(), Settlement::Structure);
/// assert_eq!(certified.policy(), evi::solve(&model, &Settings::new(1e-6))?.policy());
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the settings are not the specification's; exact arithmetic does not converge; or a decision
/// is still in doubt at [`limits::CERTIFIED_WORK`] or [`Settings::max_bits`].
pub fn certify<S: ConfidenceSet>(
    model: &Model<Rational>,
    settings: &Settings<S>,
) -> Result<Certified, SolveError<Rational>> {
    Certifier::new(model).solve(settings)
}

/// [`certify`] in two steps, so that a model is rounded to `f64` once for many solves.
///
/// ```
/// let model = evi::standard::river_swim(6)?;
/// let mut certifier = evi::Certifier::new(&model);
/// for epsilon in [1e-3, 1e-6] {
///     assert_eq!(certifier.solve(&evi::Settings::new(epsilon))?.policy(), [1; 6]);
/// }
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Certifier<'a> {
    model: &'a Model<Rational>,
    structure: Structure,
    /// A lower bound on eta.
    eta: f64,
    /// Absent if a reward overflows.
    double: Option<Model<f64>>,
    solver: Solver<f64>,
}

/// A float run that has ended, and what it could not decide or else whether it met ties.
type Attempt<T> = (Solution<T>, Result<bool, Doubt>);

impl<'a> Certifier<'a> {
    /// Prepares a model.
    #[must_use]
    pub fn new(model: &'a Model<Rational>) -> Self {
        let (eta, solver) =
            (model.eta().to_f64().next_down().max(0.0), Solver::new(&Settings::new(1.0)));
        Self { model, structure: Structure::new(model), eta, double: model.convert().ok(), solver }
    }

    /// Solves it.
    ///
    /// # Errors
    /// As for [`certify`].
    pub fn solve<S: ConfidenceSet>(
        &mut self,
        settings: &Settings<S>,
    ) -> Result<Certified, SolveError<Rational>> {
        settings.require_specification("the certified solver", self.model)?;
        self.solver.configure(settings);
        let known = (self.model, &self.structure, self.eta);
        match self.double.as_ref().and_then(|double| attempt(known, double, &mut self.solver)) {
            Some((solution, Ok(tied))) => {
                let settlement = if tied { Settlement::Structure } else { Settlement::Margins };
                Ok(Certified { settlement, numbers: Numbers::Double(solution) })
            }
            Some((solution, Err(doubt))) => {
                self.escalate(settings, Some((solution.to_exact(), doubt)))
            }
            None => self.escalate(settings, None),
        }
    }

    /// Runs exactly. Once that has cost as much as a wider float run would, tries that too.
    fn escalate<S: ConfidenceSet>(
        &self,
        settings: &Settings<S>,
        mut doubted: Option<(Solution<Rational>, Doubt)>,
    ) -> Result<Certified, SolveError<Rational>> {
        let (model, mut solver) = (self.model, Solver::new(settings));
        let mut run = solver.start(model)?;
        let sweep_work = model.transition_count() as u64 * WIDER_WORK;
        let sweeps = doubted.as_ref().map_or(0, |(solution, _)| solution.iterations);
        let mut widen_at = Some(sweep_work.saturating_mul(sweeps.max(64)))
            .filter(|&work| work < limits::CERTIFIED_WORK);
        let mut work = 0;
        loop {
            let outcome = run.step();
            work += exact_work(model, run.bias());
            if outcome.is_some_and(|outcome| outcome != Outcome::PrecisionLimit) {
                let solution = converged(run.stop().clone())?;
                return Ok(Certified {
                    settlement: Settlement::Exact,
                    numbers: Numbers::Exact(solution),
                });
            }
            let exhausted = outcome.is_some() || work > limits::CERTIFIED_WORK;
            if widen_at.take_if(|at| exhausted || work > *at).is_some() {
                let cap =
                    (limits::CERTIFIED_WORK / sweep_work).min(sweeps.saturating_mul(4).max(1000));
                let settings = settings
                    .clone()
                    .max_iterations(cap.min(settings.options.max_iterations.unwrap_or(cap)).max(1));
                match attempt(
                    (model, &self.structure, self.eta),
                    &model.convert_at::<Wide>(WIDER)?,
                    &mut Solver::new(&settings),
                ) {
                    Some((solution, Ok(_))) => {
                        return Ok(Certified {
                            settlement: Settlement::Wider(WIDER),
                            numbers: Numbers::Exact(solution.to_exact()),
                        });
                    }
                    Some((solution, Err(doubt))) => doubted = Some((solution.to_exact(), doubt)),
                    None => {}
                }
            }
            if exhausted {
                let (mut last, doubt) =
                    doubted.unwrap_or_else(|| (run.stop().clone(), Doubt::StoppingIndex));
                last.outcome = Outcome::PrecisionLimit;
                last.explanation =
                    Some(Error::Undecided(doubt).counted_from(model.first_state()).to_string());
                return Err(SolveError::Undecided(doubt, Box::new(last)));
            }
        }
    }
}

/// Runs in a float and bounds how far each of its numbers can be from the exact run's.
fn attempt<T: Scalar>(
    (exact, structure, eta): (&Model<Rational>, &Structure, f64),
    model: &Model<T>,
    solver: &mut Solver<T>,
) -> Option<Attempt<T>> {
    let mut run = solver.start(model).ok()?;
    let (mut lowest, mut previous_span) = (model.zero().clone(), model.zero().clone());
    let mut highest = model.zero().clone();
    let outcome = loop {
        previous_span.clone_from(&run.iteration.span);
        let outcome = run.step();
        let extremes = run.iteration.sweep.extremes();
        if extremes.bottom < lowest {
            lowest.clone_from(&extremes.bottom);
        }
        if extremes.top > highest {
            highest.clone_from(&extremes.top);
        }
        if let Some(outcome) = outcome {
            break outcome;
        }
    };
    let (iteration, format) = (&mut *run.iteration, model.format());
    let mut solution = iteration.solution.clone();

    // No best value, and no span of a bias, has exceeded this.
    let size = Magnitude::of(&highest.minus(&lowest)) * 1.000_001;
    let delta = Errors::within(model, &iteration.sweep, Magnitude::ZERO, size, size).total();
    let each_sweep = (delta + size * format.compounded(1.0)) * 2.0;
    let drift = each_sweep * (iteration.count as f64 - 1.0).min(1.000_001 / eta);
    let threshold = &iteration.terms.threshold;
    let span_error = (drift + delta) * 2.0
        + iteration.terms.tolerance * format.compounded(4.0)
        + format.underflow();
    let clear = |span: &T| span_error.is_below(Magnitude::of(&span.minus(threshold)));
    let stop_is_sure = outcome == Outcome::Converged
        && clear(&iteration.span)
        && (iteration.count == 1 || clear(&previous_span));

    let margin = ((drift + delta * 2.0) * 1.000_001).to_scalar(model.precision());
    let verdict = match margin.filter(|_| stop_is_sure && solution.values().is_some()) {
        Some(margin) => {
            iteration.sweep.resolve(model, Some(&margin));
            decisions::settle(exact, structure, (model, &iteration.sweep), &margin, &mut solution)
        }
        None => Err(Doubt::StoppingIndex),
    };
    Some((solution, verdict))
}
