//! UCRL2 and its relatives.

use super::confidence::Confidence;
use super::counts::Counts;
use super::rules::{RadiusRule, Rule};
use crate::error::{Error, Outcome, Result, check_format, check_index};
use crate::model::{Estimate, Model, ModelBuilder};
use crate::scalar::Scalar;
use crate::sets::AnySet;
use crate::solve::{Settings, Solution, Solver};

/// An optimistic learner for any environment: [`act`](Self::act), then [`observe`](Self::observe).
/// Its rule makes it UCRL2, UCRL2-L, UCRL2B or KL-UCRL. The [module](super) has an example.
///
/// Each episode plans to within 1/sqrt(t), on rewards scaled to lie from 0 to 1. It ends when the
/// pair about to be played has been played in it as often as before it, and at least once.
#[derive(Clone, Debug)]
pub struct Agent<T: Scalar, R = Rule> {
    counts: Counts,
    confidence: Confidence<R>,
    precision: T::Precision,
    plan: Vec<Step>,
    episodes: u64,
    /// The latest model, with the time and the settings that it was solved at.
    latest: Option<(Model<T>, u64, Settings)>,
    builder: Option<ModelBuilder<T>>,
    solver: Solver<T>,
}

/// What to do in one state, until its pair has this many visits.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    action: u32,
    pair: u32,
    until: u64,
}

/// The planning problem of an episode, and its answer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Episode<'a, T: Scalar> {
    /// The time t at which it began, from 1.
    pub start: u64,
    /// The optimistic model.
    pub model: &'a Model<T>,
    /// The set and the tolerance.
    pub settings: &'a Settings,
    /// The planner's last iterate, which has converged unless `act` has just failed.
    pub solution: &'a Solution<T>,
}

impl<T: Scalar, R: RadiusRule> Agent<T, R> {
    /// An agent that starts from these counts, which may be empty.
    ///
    /// # Errors
    /// If the rule's set needs a logarithm that the scalar lacks.
    pub fn new(counts: Counts, confidence: Confidence<R>) -> Result<Self>
    where
        T: Scalar<Precision = ()>,
    {
        Self::new_at(counts, confidence, ())
    }

    /// [`new`](Self::new) at a precision chosen at run time.
    ///
    /// # Errors
    /// As for `new`, and if the precision is outside the limits.
    pub fn new_at(
        counts: Counts,
        confidence: Confidence<R>,
        precision: T::Precision,
    ) -> Result<Self> {
        check_format(T::format(precision))?;
        AnySet::new(&confidence.set()).check_scalar(&T::from_f64(0.0, precision))?;
        let (plan, solver) =
            (vec![Step::default(); counts.actions.states()], Solver::new(&Settings::new(1.0)));
        Ok(Self {
            counts,
            confidence,
            precision,
            plan,
            episodes: 0,
            latest: None,
            builder: None,
            solver,
        })
    }

    /// The action to play in a state. It plans first if a new episode is due.
    ///
    /// # Errors
    /// If the state is unknown, or the planner does not converge. After the latter,
    /// [`episode`](Self::episode) has the model and the last iterate, and the next call plans again.
    #[inline]
    pub fn act(&mut self, state: usize) -> Result<usize> {
        check_index("the state", state, self.plan.len())?;
        let step = self.plan[state];
        if self.counts.tallies[step.pair as usize].visits < step.until {
            return Ok(step.action as usize);
        }
        self.begin_episode()?;
        Ok(self.plan[state].action as usize)
    }

    /// Records what came of an action.
    ///
    /// # Errors
    /// As for [`Counts::record`].
    #[inline]
    pub fn observe(&mut self, state: usize, action: usize, reward: f64, next: usize) -> Result<()> {
        self.counts.record(state, action, reward, next)
    }

    #[cold]
    fn begin_episode(&mut self) -> Result<()> {
        self.plan.fill(Step::default());
        let mut builder =
            self.builder.take().map_or_else(|| ModelBuilder::streaming(self.plan.len()), Ok)?;
        if let Some((model, ..)) = self.latest.take() {
            builder.recycle(model);
        }
        let model =
            self.confidence.fill(&mut builder, &self.counts, self.precision, Estimate::Upper)?;
        self.builder = Some(builder);

        let (time, range) =
            (self.counts.steps() + 1, self.counts.greatest_reward - self.counts.least_reward);
        let settings = Settings::new(range / (time as f64).sqrt()).set(self.confidence.set());
        self.solver.configure(&settings);
        let mut run = self.solver.start(&model)?;
        run.complete()?;
        let solution = run.stop();
        self.latest = Some((model, time, settings));
        if solution.outcome() != Outcome::Converged {
            // An agent has no settings, so the solver's remedies are not open to its caller.
            let (outcome, iterations) = (solution.outcome(), solution.iterations);
            let explanation = match outcome {
                Outcome::PrecisionLimit | Outcome::Overflow => {
                    format!("{outcome}; plan in a wider scalar")
                }
                _ => format!("{outcome}; widen the confidence sets with a larger scale"),
            };
            return Err(Error::Unconverged { outcome, iterations, explanation });
        }
        for (state, (step, &action)) in self.plan.iter_mut().zip(&solution.policy).enumerate() {
            let pair = self.counts.actions.pair(state, action)?;
            let visits = self.counts.tallies[pair].visits;
            *step =
                Step { action: action as u32, pair: pair as u32, until: visits + visits.max(1) };
        }
        self.episodes += 1;
        Ok(())
    }

    /// The episodes begun so far.
    #[must_use]
    pub fn episodes(&self) -> u64 {
        self.episodes
    }

    /// The latest planning problem, to save or to study.
    #[must_use]
    pub fn episode(&self) -> Option<Episode<'_, T>> {
        let (model, start, settings) = self.latest.as_ref()?;
        Some(Episode { start: *start, model, settings, solution: self.solver.latest()? })
    }

    /// Everything observed so far.
    #[must_use]
    pub fn counts(&self) -> &Counts {
        &self.counts
    }
}
