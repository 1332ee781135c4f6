//! Measuring a run's answers in arithmetic that can be trusted.

use std::fmt::Debug;

use super::trace::rows_follow_order;
use super::trial::Decision;
use crate::error::Result;
use crate::model::Model;
use crate::policy::{Nature, evaluate, policy_iteration};
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sets::{ConfidenceSet, Ranking};
use crate::solve::solution::chosen_rows;
use crate::solve::{Settings, backup};
use crate::sweep::Sweep;

/// A policy and the bias that it is greedy for.
pub(super) type Answer<'a> = (&'a [usize], &'a [Rational]);

/// The model in a scalar that the caller need not name.
pub(super) trait Judge: Debug + Send + Sync {
    /// The span of F(h) - h.
    fn residual(&self, bias: &[Rational]) -> Result<Rational>;

    /// Each state where an answer differs from the right one, with what it loses there.
    fn differences(
        &self,
        right: Answer<'_>,
        answer: Answer<'_>,
    ) -> Result<Vec<(usize, Decision, Rational)>>;

    /// The optimal gain, if policy iteration covers the problem.
    fn optimal_gain(&self) -> Option<Rational>;

    /// A policy's optimistic gain from its worst state.
    fn gain_of(&self, policy: &[usize]) -> Option<Rational>;
}

#[derive(Debug)]
pub(super) struct Bench<R: Scalar, S> {
    pub(super) model: Model<R>,
    pub(super) settings: Settings<S>,
}

impl<R: Scalar, S: ConfidenceSet> Bench<R, S> {
    fn import(&self, values: &[Rational]) -> Vec<R> {
        values.iter().map(|value| R::from_rational(value, self.model.precision())).collect()
    }

    /// The bias that sweep number `sweeps` backs up, whatever the stopping test says.
    pub(super) fn bias_at(&self, sweeps: u64) -> Result<Vec<Rational>> {
        let (_, rule) =
            self.settings.options.terms(&self.model, &self.settings.set_for(&self.model))?;
        let mut sweep = Sweep::new(&self.model, rule);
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

    fn differences(
        &self,
        right: Answer<'_>,
        answer: Answer<'_>,
    ) -> Result<Vec<(usize, Decision, Rational)>> {
        let (model, set) = (&self.model, self.settings.set_for(&self.model));
        let (_, rule) = self.settings.options.terms(model, &set)?;
        let (truth, by_order) = (self.import(right.1), rows_follow_order(&set, model));
        let right_rows = chosen_rows(model, &rule, right.0, &truth)?;
        let rows = chosen_rows(
            model,
            &rule,
            answer.0,
            &self.import(if by_order { answer.1 } else { right.1 }),
        )?;
        let ranking = Ranking::new(&truth, &[]);
        let mut differences = Vec::new();
        for state in 0..model.state_count() {
            let [right, chosen] =
                [(right.0, &right_rows), (answer.0, &rows)].map(|(policy, rows)| {
                    let row = rows.row(state);
                    (
                        policy[state],
                        row.col_indices()
                            .iter()
                            .copied()
                            .zip(row.values().iter().cloned())
                            .collect::<Vec<_>>(),
                    )
                });
            let worth = |(action, row): &(usize, Vec<(usize, R)>)| {
                let expected = rule
                    .discount
                    .iter()
                    .fold(ranking.expect(row), |value, discount| value.times(discount));
                model
                    .pair(state, *action)
                    .map(|pair| {
                        let beyond = row.iter().filter(|_| set.goes_beyond(&pair, truth.len()));
                        let extras = beyond
                            .map(|(next, q)| pair.reward_for(*next).minus(pair.reward).times(q));
                        extras
                            .fold(pair.reward.plus(&expected), |sum, extra| sum.plus(&extra))
                            .exact()
                    })
                    .unwrap_or_default()
            };
            // Rounded rows can differ in their last bits by the order in which mass was summed.
            let apart = |a: &(usize, R), b: &(usize, R)| {
                a.0 != b.0 || Magnitude::of(&a.1.minus(&b.1)) > model.format().roundoff() * 1e6
            };
            let row_differs = right.1.len() != chosen.1.len()
                || right.1.iter().zip(&chosen.1).any(|(a, b)| apart(a, b));
            if right.0 != chosen.0 || row_differs {
                let decision = if right.0 == chosen.0 { Decision::Row } else { Decision::Action };
                differences.push((
                    state,
                    decision,
                    worth(&right).minus(&worth(&chosen)).absolute(),
                ));
            }
        }
        Ok(differences)
    }

    fn optimal_gain(&self) -> Option<Rational> {
        let mut settings = self.settings.clone();
        settings.options.max_iterations = None;
        let solution = policy_iteration(&self.model, &settings).ok()?;
        let (low, high) = solution.gain()?;
        // An interval that is merely within epsilon is not the true gain.
        let size = Magnitude::of(&self.model.summary.greatest_reward)
            + Magnitude::of(&self.model.summary.least_reward);
        (Magnitude::of(&high.minus(low)) <= self.model.format().roundoff().sqrt() * size)
            .then(|| low.exact())
    }

    fn gain_of(&self, policy: &[usize]) -> Option<Rational> {
        evaluate(&self.model, policy, Nature::Optimistic).ok()?.gain.iter().map(R::exact).min()
    }
}
