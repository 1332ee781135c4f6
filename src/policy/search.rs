//! Policy iteration in one scalar: evaluate a policy, improve it, and again.
//!
//! Between two evaluations it spends some of their time on sweeps, which carries good news
//! many states at a time. Against a hostile nature both players switch at once, which is quick but
//! can go in circles; once that stops paying, nature's reply is worked out before each move.

use std::collections::HashSet;
use std::ops::ControlFlow;

use super::game::{Game, Layers};
use super::improve::{Evaluated, Judge, Offers, Policy};
use super::proof;
use super::start::sweep_on;
use crate::chain::{Allowance, ChainSolver, Values};

use crate::error::Outcome;
use crate::kernel::{Direction, has_vectors};
use crate::model::layout::Choice;
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};
use crate::sets::Ranking;
use crate::solve::{Ending, NOISE};
use crate::sweep::Sweep;

/// The default cap on policies.
const MOST_POLICIES: u64 = 10_000;

/// Once the test has passed, this many more policies may bring the gain to full precision.
const EXTRA_POLICIES: u64 = 3;

/// Both players switch at once until the span has set no new low for this many policies.
const BOLD_POLICIES: u64 = 6;

/// Where no backup can pass the test, a proof is tried once the gains have stood still for this many
/// policies, and then for twice as many. The bias may take far longer to settle, and is not needed.
const STILL_POLICIES: u64 = 8;

/// Sweeps are blind to the rewards beside a bias that rounds by this share of their range.
const BLINDING: f64 = 1e-6;

/// Sweeps look ahead for one part in this many of the work of an evaluation. The time of a solve
/// hardly changes from a half to a sixth.
const LOOKAHEAD_SHARE: u64 = 3;

/// The work of a policy beside its linear solve, for each of its transitions, in those of a sweep.
const POLICY_WORK: u64 = 100;

/// The roundoffs by which equal gains may come out different: some, and more for each state.
const GAIN_ROUNDINGS: f64 = 16.0;

/// Is told the policies so far, with the backup of the last one's bias if it has one gain.
pub(super) type Watcher<'a, T> = &'a mut dyn FnMut(u64, Option<&Sweep<T>>) -> ControlFlow<()>;

pub(super) struct Found<T> {
    /// `None` if not even one policy was evaluated.
    pub(super) last: Option<Evaluated<T>>,
    /// `Converged` here means only that there is nothing left to try.
    pub(super) ending: Ending,
}

/// What a search has used and may use, which one in a wider scalar takes over.
#[derive(Clone, Debug)]
pub(super) struct Budget {
    pub(super) chains: ChainSolver,
    pub(super) policies: u64,
    pub(super) most_policies: u64,
    pub(super) tolerance: Magnitude,
    /// Whether bounds on the gains will do, without the bias that goes with them.
    pub(super) takes_proof: bool,
}

impl Budget {
    pub(super) fn new(allowance: Allowance, tolerance: Magnitude) -> Self {
        Self {
            chains: ChainSolver::new(allowance),
            policies: 0,
            most_policies: MOST_POLICIES,
            tolerance,
            takes_proof: false,
        }
    }
}

pub(super) struct Search<'a, T: Scalar> {
    game: Game<'a, T>,
    sweep: Sweep<T>,
    budget: &'a mut Budget,
    /// Whether sweeps look ahead, and whether both players switch at once.
    is_bold: bool,
    seen: HashSet<u64>,
    /// The least span so far, and the policy at which it was reached.
    least_span: Magnitude,
    least_at: u64,
    /// The best policy that has passed the test, and when the first did.
    passed: Option<Evaluated<T>>,
    passed_at: u64,
    /// The policies for which the gains have not changed.
    still: u64,
}

impl<'a, T: Scalar> Search<'a, T> {
    pub(super) fn new(game: Game<'a, T>, sweep: Sweep<T>, budget: &'a mut Budget) -> Self {
        let least_at = budget.policies;
        let seen = HashSet::new();
        Self {
            game,
            sweep,
            budget,
            is_bold: true,
            seen,
            least_span: Magnitude::INFINITE,
            least_at,
            passed: None,
            passed_at: 0,
            still: 0,
        }
    }

    /// Starts with the greedy policy of the sweep's last backup.
    pub(super) fn run(self, watcher: Watcher<'_, T>) -> Found<T> {
        let values = Values {
            gains: vec![self.game.model.zero().clone()],
            bias: self.sweep.bias().to_vec(),
        };
        let choices = self.winners();
        self.run_from(&choices, &values, watcher)
    }

    /// Starts with these choices, and nature's replies for these values.
    pub(super) fn run_from(
        mut self,
        choices: &[Choice],
        values: &Values<T>,
        watcher: Watcher<'_, T>,
    ) -> Found<T> {
        let mut last = None;
        let ending =
            self.iterate(choices, values, &mut last, watcher).err().unwrap_or(Ending::Converged);
        match self.passed {
            Some(passed) => Found { last: Some(passed), ending: Ending::Converged },
            None => Found { last, ending },
        }
    }

    fn iterate(
        &mut self,
        choices: &[Choice],
        first: &Values<T>,
        last: &mut Option<Evaluated<T>>,
        watcher: Watcher<'_, T>,
    ) -> Result<(), Ending> {
        let mut next =
            Some(self.judge(&first.bias, self.layers(first).as_ref(), first).answer(choices)?);
        while let Some(policy) = next {
            if self.budget.policies == self.budget.most_policies {
                return Err(Ending::Capped);
            }
            self.budget.policies += 1;
            let (work, earlier) = (
                self.budget.chains.allowance.work,
                last.as_ref().map_or(first, |last| &last.values),
            );
            let values = self.evaluate(&policy, earlier)?;
            let work = work - self.budget.chains.allowance.work;
            let (noise, mut states) = (self.gain_noise(&values), 0..values.gains.len());
            let is_still = states.all(|state| {
                Magnitude::of(&values.gain(state).minus(earlier.gain(state))) <= noise
            });
            self.still = if is_still { self.still + 1 } else { 0 };
            let current = &*last.insert(Evaluated { policy, values });

            let span = self.back_up(&current.values)?;
            if watcher(self.budget.policies, span.map(|_| &self.sweep)).is_break() {
                return Err(Ending::Stopped);
            } else if self.is_finished(current, span) {
                break;
            }
            next = self.improve(current, span.is_some(), work)?;
        }
        Ok(())
    }

    fn evaluate(&mut self, policy: &Policy<T>, earlier: &Values<T>) -> Result<Values<T>, Ending> {
        let (model, chains) = (self.game.model, &mut self.budget.chains);
        let discount = self.game.operator.discount.as_ref().map(|discount| &discount.exact);
        let size = earlier.bias[0].size_in_bits();
        chains
            .allowance
            .pay(POLICY_WORK * policy.rows.masses.len() as u64 + self.sweep.work(model, size))?;
        let mut values = chains.values(&policy.rows, &policy.rewards, discount, Some(earlier))?;

        let (noise, gains) = (self.gain_noise(&values), &mut values.gains);
        let order = Ranking::new(gains, &[]).ascending().to_vec();
        for pair in order.windows(2).filter(|_| !noise.is_zero()) {
            if Magnitude::of(&gains[pair[1]].minus(&gains[pair[0]])) <= noise {
                gains[pair[1]] =
                    gains[pair[0]].clone().with_derivatives_of(|| gains[pair[1]].clone());
            }
        }
        Ok(values)
    }

    /// The least difference between gains that is not rounding.
    fn gain_noise(&self, values: &Values<T>) -> Magnitude {
        let (model, size) = (self.game.model, Magnitude::largest(&values.gains));
        let (rounding, shift) = (model.rounding(), Magnitude::of(&model.summary().greatest_reward));
        let roundings = GAIN_ROUNDINGS + (GAIN_ROUNDINGS * model.state_count() as f64).sqrt();
        // The rewards are shifted to be negative, so those that make up a gain average its size.
        let from_rewards = rounding.reward.absolute.min(rounding.reward.relative * (shift + size));
        (model.format().roundoff() * roundings + rounding.row) * size + from_rewards + from_rewards
    }

    /// The span of the increments of a bias, if it has one gain and can be backed up.
    fn back_up(&mut self, values: &Values<T>) -> Result<Option<Magnitude>, Ending> {
        if !values.has_one_gain() {
            return Ok(None);
        }
        self.sweep.load(&values.bias);
        if self.game.model.format() != Format::Exact && !self.sweep.fits() {
            return Ok(None);
        }
        self.sweep.apply(self.game.model);
        self.sweep.refusal().map_or(Ok(()), Err)?;
        let extremes = self.sweep.extremes();
        Ok(self.sweep.is_sound().then(|| Magnitude::of(&extremes.high.minus(&extremes.low))))
    }

    /// Takes note of a policy, and says whether the search has nothing more to gain.
    fn is_finished(&mut self, current: &Evaluated<T>, span: Option<Magnitude>) -> bool {
        let (model, policies) = (self.game.model, self.budget.policies);
        let is_new_low = span.is_some_and(|span| span < self.least_span);
        if let Some(span) = span.filter(|_| is_new_low) {
            (self.least_span, self.least_at) = (span, policies);
            if span <= self.sweep.error(model).arithmetic * NOISE && !self.is_blind() {
                self.passed = None;
                return true;
            }
            // Exact arithmetic goes on to the optimum, if its rows are exact too.
            let is_exact =
                model.format() == Format::Exact && self.game.operator.set.properties.exact_rows;
            if span < self.budget.tolerance && !is_exact && !self.is_blind() {
                self.passed_at = if self.passed.is_some() { self.passed_at } else { policies };
                self.passed = Some(current.clone());
            }
        }
        if self.passed.is_some() && policies >= self.passed_at + EXTRA_POLICIES {
            return true;
        }

        let is_due = self.still >= STILL_POLICIES
            && self.still.is_power_of_two()
            && (span.is_none() || self.is_blind());
        if is_due && self.is_proved(current) {
            self.passed = None;
            return true;
        }

        let has_come_round = !self.seen.insert(current.policy.fingerprint()) && !is_new_low;
        let is_wandering = self.is_game() && policies >= self.least_at + BOLD_POLICIES;
        if self.is_bold && (has_come_round || is_wandering) {
            self.is_bold = false;
            self.seen.clear();
            return false;
        }
        has_come_round
    }

    /// Whether bounds for each state show a policy to be good enough.
    fn is_proved(&self, current: &Evaluated<T>) -> bool {
        let may_stop = self.budget.takes_proof && self.game.operator.discount.is_none();
        may_stop
            && proof::solution(self.game, current, self.budget.tolerance)
                .is_some_and(|solution| solution.outcome() == Outcome::Converged)
    }

    /// Whether the agent and nature both choose, and want opposite things.
    fn is_game(&self) -> bool {
        self.game.operator.direction == Direction::Pessimistic && self.game.has_choices()
    }

    /// Whether the last backup's rounding is large beside the rewards.
    fn is_blind(&self) -> bool {
        let (summary, format) = (self.game.model.summary(), self.game.model.format());
        let range = Magnitude::of(&summary.greatest_reward.minus(&summary.least_reward));
        let range = range + self.sweep.reward_spread().map_or(Magnitude::ZERO, Magnitude::of);
        Magnitude::of(self.sweep.floor()) * format.roundoff()
            > range * BLINDING.max(format.roundoff().sqrt().to_f64())
    }

    /// The next policy, if there is a better one. The last one's evaluation took so much `work`.
    fn improve(
        &mut self,
        Evaluated { policy, values }: &Evaluated<T>,
        is_backed_up: bool,
        work: u64,
    ) -> Result<Option<Policy<T>>, Ending> {
        let (layers, sees) = (self.layers(values), is_backed_up && !self.is_blind());
        if self.is_game() && !(self.is_bold && sees) {
            let replied =
                self.judge(&values.bias, layers.as_ref(), values).improve(policy, Offers::None)?;
            if replied.is_some() {
                return Ok(replied);
            }
        }
        if sees {
            let looks_ahead = self.is_bold && has_vectors::<T>() && self.passed.is_none();
            let sweeps = if looks_ahead {
                work / LOOKAHEAD_SHARE / self.sweep.work(self.game.model, 0)
            } else {
                0
            };
            sweep_on(self.game, &mut self.sweep, sweeps);
            let bias = if sweeps > 0 { self.sweep.bias() } else { &values.bias };
            let improved =
                self.judge(bias, None, values).improve(policy, Offers::These(&self.winners()))?;
            if improved.is_some() {
                return Ok(improved);
            }
        }
        Ok(self.judge(&values.bias, layers.as_ref(), values).improve(policy, Offers::All)?)
    }

    fn winners(&self) -> Vec<Choice> {
        (0..self.game.model.state_count())
            .map(|state| self.sweep.winner(self.game.model, state))
            .collect()
    }

    fn layers(&self, values: &Values<T>) -> Option<Layers<T>> {
        (!values.has_one_gain()).then(|| {
            Layers::new(values.gains.clone(), &values.bias, self.sweep.reward_spread(), false)
        })
    }

    fn judge<'j>(
        &'j self,
        bias: &'j [T],
        layers: Option<&'j Layers<T>>,
        values: &Values<T>,
    ) -> Judge<'j, T> {
        Judge { game: self.game, bias, layers, gain_noise: self.gain_noise(values) }
    }
}
