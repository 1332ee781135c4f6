//! UCRL2 and its relatives.

use super::confidence::Confidence;
use super::counts::Counts;
use super::estimator::Estimator;
use super::rules::{RadiusRule, Rule};
use crate::error::{Error, Outcome, Result, check_format, check_index};
use crate::model::{Estimate, Model};
use crate::scalar::{Scalar, SoftFormat};
use crate::sets::AnySet;
use crate::solve::{Settings, Solution, Solver};

/// An optimistic learner for any environment: [`act`](Self::act), then [`observe`](Self::observe).
/// Its rule makes it UCRL2, UCRL2-L, UCRL2B or KL-UCRL. The [module](super) has an example.
///
/// Each episode plans to within 1/sqrt(t), on rewards scaled to lie from 0 to 1. It ends when the
/// pair about to be played has been played in it as often as before it, and at least once.
#[derive(Clone, Debug)]
pub struct Agent<T: Scalar, R = Rule> {
    pub(super) counts: Counts,
    pub(super) confidence: Confidence<R>,
    pub(super) precision: T::Precision,
    pub(super) episodes: u64,
    pub(super) latest: Option<Plan<T>>,
    /// Each state's action in this episode; empty if the next call must plan.
    policy: Vec<usize>,
    /// By pair, the visits that the latest model was made from.
    pub(super) planned_visits: Vec<u64>,
    /// The pairs that it was made from any visits of, and those that have had more since.
    pub(super) visited: Vec<Visited>,
    pub(super) changed: Vec<Visited>,
    pub(super) storage: Option<SoftFormat>,
    /// The episodes that have gone on with a last iterate; `None` if that is not allowed.
    pub(super) unconverged: Option<u64>,
    solver: Solver<T>,
}

/// A model, with the time and the settings that it was solved at.
#[derive(Clone, Debug)]
pub(super) struct Plan<T: Scalar> {
    pub(super) model: Model<T>,
    pub(super) start: u64,
    settings: Settings,
}

/// A pair and its number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visited {
    pub(super) pair: u32,
    pub(super) state: u32,
    pub(super) action: u32,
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
    /// The planner's last iterate, which has converged unless `act` has just failed or gone past a limit.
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
        Ok(Self {
            planned_visits: vec![0; counts.actions.len()],
            counts,
            confidence,
            precision,
            episodes: 0,
            latest: None,
            policy: Vec::new(),
            visited: Vec::new(),
            changed: Vec::new(),
            storage: None,
            unconverged: None,
            solver: Solver::new(&Settings::new(1.0)),
        })
    }

    /// Lets an episode whose planner does not converge go on with the last iterate's policy, as an
    /// agent with no guard would. [`unconverged_episodes`](Self::unconverged_episodes) counts those.
    ///
    /// ```
    /// use evi::learn::{Agent, Confidence, Counts, Rule};
    ///
    /// let (counts, confidence) = (Counts::new(6, 2, 0.0..=1.0)?, Confidence::new(Rule::Ucrl2, 0.05)?);
    /// let mut agent = Agent::<f32>::new(counts, confidence)?.with_storage(evi::SoftFormat::BF16).past_limits();
    /// assert_eq!((agent.act(0)?, agent.unconverged_episodes()), (0, 0));
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn past_limits(mut self) -> Self {
        self.unconverged.get_or_insert(0);
        self
    }

    /// Plans in [mixed precision](crate::ModelView::convert_mixed), with each episode's rows rounded to
    /// this format.
    #[must_use]
    pub fn with_storage(mut self, storage: SoftFormat) -> Self {
        self.storage = Some(storage);
        self
    }

    /// The episodes that have gone [past a limit](Self::past_limits).
    #[must_use]
    pub fn unconverged_episodes(&self) -> u64 {
        self.unconverged.unwrap_or(0)
    }

    /// The action to play in a state. It plans first if a new episode is due.
    ///
    /// # Errors
    /// If the state is unknown, or the planner does not converge. After the latter,
    /// [`episode`](Self::episode) has the model and the last iterate, and the next call plans again.
    #[inline]
    pub fn act(&mut self, state: usize) -> Result<usize> {
        if let Some(&action) = self.policy.get(state) {
            let pair = self.counts.actions.pair(state, action)?;
            let before = self.planned_visits[pair];
            if self.counts.tallies[pair].visits - before < before.max(1) {
                return Ok(action);
            }
        }
        self.begin_episode(state)
    }

    /// Records what came of an action.
    ///
    /// # Errors
    /// As for [`Counts::record`].
    #[inline]
    pub fn observe(&mut self, state: usize, action: usize, reward: f64, next: usize) -> Result<()> {
        let pair = self.counts.record_pair(state, action, reward, next)?;
        if self.counts.tallies[pair].visits == self.planned_visits[pair] + 1 {
            self.changed.push(Visited {
                pair: pair as u32,
                state: state as u32,
                action: action as u32,
            });
        }
        Ok(())
    }

    /// Plans, and gives the action for a state.
    #[cold]
    fn begin_episode(&mut self, state: usize) -> Result<usize> {
        check_index("the state", state, self.counts.actions.states())?;
        self.policy.clear();
        let model = match self.latest.take() {
            Some(Plan { model, .. }) => self.brought_up_to_date(model)?,
            None => self.first_model()?,
        };
        self.plan(model, self.counts.steps() + 1)?;
        self.episodes += 1;
        Ok(self.policy[state])
    }

    fn first_model(&mut self) -> Result<Model<T>> {
        self.planned_visits = self.counts.tallies.iter().map(|tally| tally.visits).collect();
        self.sort_pairs();
        self.confidence.model_at(&self.counts, self.precision)
    }

    /// Lists the pairs that are visited and changed.
    pub(super) fn sort_pairs(&mut self) {
        let pairs = self.counts.actions.iter().zip(0..).map(|((state, action), pair)| Visited {
            pair,
            state: state as u32,
            action: action as u32,
        });
        let (planned, tallies) = (&self.planned_visits, &self.counts.tallies);
        let played: Vec<Visited> =
            pairs.filter(|it| tallies[it.pair as usize].visits > 0).collect();
        self.visited = played.iter().copied().filter(|it| planned[it.pair as usize] > 0).collect();
        self.changed = played
            .into_iter()
            .filter(|it| tallies[it.pair as usize].visits > planned[it.pair as usize])
            .collect();
    }

    /// Edits the last episode's model into the one that the counts now stand for.
    fn brought_up_to_date(&mut self, mut model: Model<T>) -> Result<Model<T>> {
        let mut estimator =
            Estimator::new(&self.confidence, &self.counts, self.precision, Estimate::Upper);
        if self.confidence.rule.depends_on_time() {
            for &visited in &self.visited {
                let [pair, state, action] =
                    [visited.pair, visited.state, visited.action].map(|n| n as usize);
                if model.has_bounds() {
                    // The bounds of its entries have changed too.
                    estimator.edit(&mut model, pair, state, action)?;
                } else {
                    let head = estimator.head(pair).map_err(|fault| fault.at(state, action))?;
                    model.set_reward(state, action, head.reward)?;
                    model.set_radius(state, action, head.radius)?;
                }
            }
        }
        for changed in self.changed.drain(..) {
            let [pair, state, action] =
                [changed.pair, changed.state, changed.action].map(|n| n as usize);
            estimator.edit(&mut model, pair, state, action)?;
            if std::mem::replace(&mut self.planned_visits[pair], self.counts.tallies[pair].visits)
                == 0
            {
                self.visited.push(changed);
            }
        }
        Ok(model)
    }

    /// Solves the model of an episode that starts at this time, and takes its policy if that converges.
    pub(super) fn plan(&mut self, model: Model<T>, start: u64) -> Result<()> {
        let range = self.counts.greatest_reward - self.counts.least_reward;
        let wanted = range / (start as f64).sqrt();
        // The least epsilon that the scalar has asks for a span of zero.
        let epsilon = if self.unconverged.is_some() {
            wanted.max(model.format().underflow().to_f64())
        } else {
            wanted
        };
        let settings = Settings::new(epsilon).set(self.confidence.set());
        self.solver.configure(&settings);
        let mixed =
            self.storage.map(|storage| model.convert_mixed(storage, self.precision)).transpose()?;
        let solution = self.solver.start(mixed.as_ref().unwrap_or(&model))?.conclude();
        solution.check_set()?;
        self.latest = Some(Plan { model, start, settings });
        let (outcome, iterations) = (solution.outcome(), solution.iterations);
        if outcome == Outcome::Converged || self.unconverged.is_some() {
            let fell_short = outcome != Outcome::Converged || epsilon > wanted;
            self.unconverged.iter_mut().for_each(|count| *count += u64::from(fell_short));
            self.policy.clone_from(&solution.policy);
            return Ok(());
        }
        // An agent has no settings, so the solver's remedies are not open to its caller.
        let remedy = match outcome {
            Outcome::PrecisionLimit | Outcome::Overflow => "plan in a wider scalar",
            _ => "widen the confidence sets with a larger scale",
        };
        Err(Error::Unconverged { outcome, iterations, explanation: format!("{outcome}; {remedy}") })
    }

    /// The episodes begun so far.
    #[must_use]
    pub fn episodes(&self) -> u64 {
        self.episodes
    }

    /// The latest planning problem, to save or to study.
    #[must_use]
    pub fn episode(&self) -> Option<Episode<'_, T>> {
        let Plan { model, start, settings } = self.latest.as_ref()?;
        Some(Episode { start: *start, model, settings, solution: self.solver.latest()? })
    }

    /// Everything observed so far.
    #[must_use]
    pub fn counts(&self) -> &Counts {
        &self.counts
    }
}
