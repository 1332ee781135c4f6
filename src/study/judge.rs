//! Measuring a run's answers in arithmetic that can be trusted.

use std::fmt::Debug;

use nalgebra_sparse::csr::CsrRow;

use super::trace::rows_follow_order;
use super::trial::Decision;
use crate::criteria::Goal;
use crate::error::Result;
use crate::model::Model;
use crate::policy::{evaluate_policy, policy_iteration};
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sets::ConfidenceSet;
use crate::solve::chosen_rows;
use crate::solve::{Settings, backup};
use crate::sweep::Sweep;

/// A policy and the bias that it is greedy for.
#[derive(Clone, Copy)]
pub(super) struct Answer<'a> {
    pub(super) policy: &'a [usize],
    pub(super) bias: &'a [Rational],
}

/// A state where an answer differs from the right one, and what it loses there.
pub(super) struct Loss {
    pub(super) state: usize,
    pub(super) decision: Decision,
    pub(super) gap: Rational,
}

/// Rounded rows can differ by this many roundoffs, by the order in which their mass was summed.
const SAME_MASS: f64 = 1e6;

/// The model in a scalar that the caller need not name.
pub(super) trait Judge: Debug + Send + Sync {
    /// The span of F(h) - h.
    fn residual(&self, bias: &[Rational]) -> Result<Rational>;

    /// Each state where an answer differs from the right one, with what it loses there.
    fn differences(&self, right: Answer<'_>, answer: Answer<'_>) -> Result<Vec<Loss>>;

    /// The optimal gain, if there is one.
    fn optimal_gain(&self) -> Option<Rational>;

    /// A policy's gain from its worst state.
    fn gain_of(&self, policy: &[usize]) -> Option<Rational>;
}

#[derive(Debug)]
pub(super) struct Bench<R: Scalar, S> {
    pub(super) model: Model<R>,
    pub(super) settings: Settings<S>,
}

impl<R: Scalar, S: ConfidenceSet> Bench<R, S> {
    /// The settings with half the scalar's digits for epsilon, unless they have no gain.
    fn settings_for_truth(&self) -> Option<Settings<S>> {
        let (summary, mut settings) = (self.model.summary(), self.settings.clone());
        let Goal { discount: None, horizon: None, .. } = settings.options.goal else { return None };
        settings.options.max_iterations = None;
        let size = Magnitude::largest([&summary.least_reward, &summary.greatest_reward]);
        let epsilon = self.model.format().roundoff().sqrt() * size;
        Some(if epsilon.is_zero() { settings } else { settings.epsilon(epsilon.to_rational()?) })
    }

    fn import(&self, values: &[Rational]) -> Vec<R> {
        values.iter().map(|value| R::from_rational(value, self.model.precision())).collect()
    }

    /// The bias that sweep number `sweeps` backs up, whatever the stopping test says.
    pub(super) fn bias_at(&self, sweeps: u64) -> Result<Vec<Rational>> {
        let mut sweep = Sweep::new(&self.model, self.settings.pose(&self.model)?.operator);
        for _ in 1..sweeps {
            sweep.apply(&self.model);
            sweep.advance();
        }
        Ok(sweep.bias().iter().map(R::exact).collect())
    }
}

impl<R: Scalar, S: ConfidenceSet> Judge for Bench<R, S> {
    fn residual(&self, bias: &[Rational]) -> Result<Rational> {
        Ok(backup(&self.model, &self.settings, &self.import(bias))?.span.exact())
    }

    fn differences(&self, right: Answer<'_>, answer: Answer<'_>) -> Result<Vec<Loss>> {
        let (model, truth) = (&self.model, self.import(right.bias));
        let operator = self.settings.pose(model)?.operator;
        // Where rows depend on more than the order of the values, only actions are compared.
        let own_bias =
            if rows_follow_order(&operator.set, model) { answer.bias } else { right.bias };
        let right_rows = chosen_rows(model, &operator, right.policy, &truth)?;
        let rows = chosen_rows(model, &operator, answer.policy, &self.import(own_bias))?;

        let worth = |state: usize, action: usize, row: &CsrRow<'_, R>| {
            let Some(pair) = model.pair(state, action) else { return Rational::default() };
            let entries = || row.col_indices().iter().zip(row.values());
            let expected =
                entries().fold(model.zero().clone(), |sum, (&next, q)| sum + q.times(&truth[next]));
            let value =
                operator.gamma().iter().fold(expected, |value, &gamma| value * gamma) + pair.reward;
            let with_rewards = operator.set.goes_beyond(&pair, truth.len());
            let extras = entries()
                .filter(|_| with_rewards)
                .map(|(&next, q)| pair.reward_for(next).minus(pair.reward) * q);
            extras.fold(value, |sum, extra| sum + extra).exact()
        };
        let apart =
            |(a, b): (&R, &R)| Magnitude::of(&a.minus(b)) > model.format().roundoff() * SAME_MASS;
        let losses = right_rows.row_iter().zip(rows.row_iter()).enumerate().filter_map(
            |(state, (right_row, row))| {
                let (right_action, action) = (right.policy[state], answer.policy[state]);
                let same_row = right_row.col_indices() == row.col_indices()
                    && !right_row.values().iter().zip(row.values()).any(apart);
                let decision = if right_action == action {
                    (!same_row).then_some(Decision::Row)?
                } else {
                    Decision::Action
                };
                let gap = (worth(state, right_action, &right_row) - worth(state, action, &row))
                    .absolute();
                Some(Loss { state, decision, gap })
            },
        );
        Ok(losses.collect())
    }

    fn optimal_gain(&self) -> Option<Rational> {
        let solution = policy_iteration(&self.model, &self.settings_for_truth()?).ok()?;
        // A set whose rows are not exact leaves an interval even in exact arithmetic.
        let is_sharp = |(low, high): &(&R, &R)| low == high || self.model.format().bits().is_some();
        solution
            .gain()
            .filter(is_sharp)
            .filter(|_| solution.gains().is_none())
            .map(|(low, _)| low.exact())
    }

    fn gain_of(&self, policy: &[usize]) -> Option<Rational> {
        let solution = evaluate_policy(&self.model, policy, &self.settings_for_truth()?).ok()?;
        solution.gain().map(|(low, _)| low.exact())
    }
}
