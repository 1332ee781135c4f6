//! The certified solver: floats with a rigorous error bound, then whatever a thin margin needs.

use std::fmt;
use std::sync::OnceLock;

use nalgebra_sparse::CsrMatrix;

use super::attempt::{Attempt, Finding};
use super::decisions::Ties;
use super::prepared::{Certifiable, Prepared};
use crate::ending::Ending;
use crate::error::{Doubt, Outcome, Result};
use crate::limits;
use crate::model::AsView;
use crate::scalar::{Rational, Wide};
use crate::sets::ConfidenceSet;
use crate::solve::{Settings, Solution, SolveError, Solver};
use crate::sweep::cost;

/// The precision that is tried when `f64` leaves a doubt.
const WIDER: u32 = 256;

/// The work of a transition at that precision, in the units of [`limits::CERTIFIED_WORK`].
const WIDER_WORK: u64 = 32;

/// A wider run is taken to need at least this many sweeps, if `f64` took fewer or could not run.
const LIKELY_SWEEPS: u64 = 64;

/// It is capped at this many times the sweeps in `f64`, and at least this many sweeps.
const WIDER_CAP_FACTOR: u64 = 4;
const LEAST_WIDER_CAP: u64 = 1000;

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
    answer: Answer,
}

#[derive(Clone, Debug)]
enum Answer {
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
        match &self.answer {
            Answer::Double(solution) => solution.iterations(),
            Answer::Exact(solution) => solution.iterations(),
        }
    }

    /// The exact policy.
    #[must_use]
    pub fn policy(&self) -> &[usize] {
        match &self.answer {
            Answer::Double(solution) => solution.policy(),
            Answer::Exact(solution) => solution.policy(),
        }
    }

    /// The exact rows.
    ///
    /// # Errors
    /// If the model has other states or actions than the one that was solved.
    pub fn rows<T: Certifiable>(&self, model: &impl AsView<T>) -> Result<CsrMatrix<Rational>> {
        self.solution().rows(T::source(model.as_view()).exact(&OnceLock::new()))
    }

    /// The whole solution. Its values and bias are those of the run that settled the answer, so
    /// they are exact only if that run was; its gain interval holds in any case.
    #[must_use]
    pub fn solution(&self) -> Solution<Rational> {
        match &self.answer {
            Answer::Double(solution) => solution.to_exact(),
            Answer::Exact(solution) => solution.clone(),
        }
    }

    /// The same in `f64`, if an `f64` run settled the answer.
    #[must_use]
    pub fn in_f64(&self) -> Option<&Solution<f64>> {
        if let Answer::Double(solution) = &self.answer { Some(solution) } else { None }
    }
}

/// Finds exact arithmetic's stopping index, policy and rows, provably, and usually at nearly the
/// cost of `f64`. `docs/certified.md` has the argument.
///
/// It takes a model of [`Rational`]s or of `f64`s. The answer is that for the numbers which the
/// model holds: an `f64` that was read from 0.1 is not a tenth.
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
pub fn certify<T: Certifiable, S: ConfidenceSet>(
    model: &impl AsView<T>,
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
    prepared: Prepared<'a>,
    solver: Solver<f64>,
    /// The most work in each stage after the first.
    pub(crate) work: u64,
}

/// The best run so far, and what it leaves open.
struct Unproved {
    solution: Solution<Rational>,
    doubt: Doubt,
}

impl<'a> Certifier<'a> {
    /// Prepares a model.
    #[must_use]
    pub fn new<T: Certifiable>(model: &'a impl AsView<T>) -> Self {
        Self {
            prepared: Prepared::new(T::source(model.as_view())),
            solver: Solver::new(&Settings::new(1.0)),
            work: limits::CERTIFIED_WORK,
        }
    }

    /// Solves it.
    ///
    /// # Errors
    /// As for [`certify`].
    pub fn solve<S: ConfidenceSet>(
        &mut self,
        settings: &Settings<S>,
    ) -> Result<Certified, SolveError<Rational>> {
        self.prepared.check(settings)?;
        self.solver.configure(settings);
        match self
            .prepared
            .double()
            .and_then(|double| self.prepared.attempt(double, &mut self.solver))
        {
            Some(Attempt { solution, finding: Finding::Proved(ties) }) => {
                let settlement =
                    if ties == Ties::None { Settlement::Margins } else { Settlement::Structure };
                Ok(Certified { settlement, answer: Answer::Double(solution) })
            }
            Some(Attempt { solution, finding: Finding::Doubted(doubt) }) => {
                self.escalate(settings, Some(Unproved { solution: solution.to_exact(), doubt }))
            }
            None => self.escalate(settings, None),
        }
    }

    /// Runs exactly. Once that has cost as much as a wider float run would, tries that too.
    fn escalate<S: ConfidenceSet>(
        &self,
        settings: &Settings<S>,
        mut best: Option<Unproved>,
    ) -> Result<Certified, SolveError<Rational>> {
        let (model, mut solver) = (self.prepared.exact(), Solver::new(settings));
        let mut run = solver.start(model)?;
        let sweeps = best.as_ref().map_or(0, |best| best.solution.iterations);
        let wider_work = self.wider_sweep_work().saturating_mul(sweeps.max(LIKELY_SWEEPS));
        let (mut work, mut widen_at) = (0, (wider_work < self.work).then_some(wider_work));
        loop {
            let outcome = run.step();
            work += cost::in_words(model, run.bias());
            if outcome.is_some_and(|outcome| outcome != Outcome::PrecisionLimit) {
                let answer = Answer::Exact(run.stop().clone().converged()?);
                return Ok(Certified { settlement: Settlement::Exact, answer });
            }
            let exhausted = outcome.is_some() || work > self.work;
            if widen_at.take_if(|at| exhausted || work > *at).is_some()
                && let Some(Attempt { solution, finding }) = self.widen(settings, sweeps)?
            {
                let solution = solution.to_exact();
                let Finding::Doubted(doubt) = finding else {
                    return Ok(Certified {
                        settlement: Settlement::Wider(WIDER),
                        answer: Answer::Exact(solution),
                    });
                };
                best = Some(Unproved { solution, doubt });
            }
            if exhausted {
                let Unproved { mut solution, doubt } = best.unwrap_or_else(|| Unproved {
                    solution: run.stop().clone(),
                    doubt: Doubt::StoppingIndex,
                });
                solution.end(Ending::Undecided(doubt), false);
                return Err(SolveError::Undecided(doubt, Box::new(solution)));
            }
        }
    }

    fn wider_sweep_work(&self) -> u64 {
        self.prepared.exact().transition_count() as u64 * WIDER_WORK
    }

    /// The attempt with more bits, where `f64` took this many sweeps.
    fn widen<S: ConfidenceSet>(
        &self,
        settings: &Settings<S>,
        sweeps: u64,
    ) -> Result<Option<Attempt<Wide>>> {
        let wanted = sweeps.saturating_mul(WIDER_CAP_FACTOR).max(LEAST_WIDER_CAP);
        let allowed = (self.work / self.wider_sweep_work())
            .min(settings.options.max_iterations.unwrap_or(u64::MAX));
        let mut solver = Solver::new(&settings.clone().max_iterations(wanted.min(allowed).max(1)));
        Ok(self.prepared.attempt(&self.prepared.exact().convert_at(WIDER)?.view, &mut solver))
    }
}
