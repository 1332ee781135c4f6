//! Following a run sweep by sweep.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::error::{Outcome, Result};
use crate::model::ModelView;
use crate::precision::{Precision, ScalarTask};
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sets::{AnySet, ConfidenceSet, Ranking};
use crate::solve::chosen_rows;
use crate::solve::{Settings, Solution, Solver};
use crate::sweep::{Operator, cost};

/// Whether the set's rows depend on the values only through their order.
pub(super) fn rows_follow_order<T: Scalar>(set: &AnySet<T>, model: &ModelView<'_, T>) -> bool {
    set.properties.follows_order && !(model.has_transition_rewards() && set.any_goes_beyond(model))
}

/// A run, with its numbers made exact.
#[derive(Clone, Debug)]
pub(super) struct Trace {
    pub(super) precision: Precision,
    pub(super) solution: Solution<Rational>,
    pub(super) spans: Vec<f64>,
    /// A hash of each sweep's decisions, up to the first that is not as expected.
    pub(super) decisions: Vec<u64>,
}

/// The task of tracing a run.
pub(super) struct Follow<'a, S> {
    pub(super) model: &'a ModelView<'a, Rational>,
    pub(super) settings: &'a Settings<S>,
    pub(super) precision: Precision,
    pub(super) expected: Option<&'a [u64]>,
    /// The most work, as [`cost::in_words`] counts it, before the run is stopped.
    pub(super) budget: u64,
}

impl<S: ConfidenceSet> ScalarTask for Follow<'_, S> {
    type Output = Result<Trace>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Result<Trace> {
        let (model, mut solver) =
            (self.model.convert_at::<T>(precision)?, Solver::new(self.settings));
        let mut run = solver.start(&model)?;
        let (mut spans, mut decisions, mut work) = (Vec::new(), Vec::new(), 0_u64);
        let (mut last, mut hash) = ((Vec::new(), Vec::new()), 0);
        loop {
            let outcome = run.step();
            spans.extend(run.span().map(T::to_f64));
            let agreed = |expected: &[u64]| {
                decisions.is_empty() || decisions.last() == expected.get(decisions.len() - 1)
            };
            if self.expected.is_none_or(agreed) {
                let now = (run.policy().unwrap_or_default(), levels(run.bias()));
                if now != last {
                    (hash, last) = (self.hash(&now.0, &now.1)?, now);
                }
                decisions.push(hash);
            }
            work = work.saturating_add(cost::in_words(&model, run.bias()));
            if outcome.is_some() || work > self.budget {
                let solution = run.stop();
                solution.check_set()?;
                return Ok(Trace {
                    precision: self.precision,
                    solution: solution.to_exact(),
                    spans,
                    decisions,
                });
            }
        }
    }
}

impl<S: ConfidenceSet> Follow<'_, S> {
    /// Hashes a policy with the exact rows that an order of the states gives it.
    fn hash(&self, policy: &[usize], levels: &[i64]) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        policy.hash(&mut hasher);
        let set = self.settings.set_for(self.model);
        if rows_follow_order(&set, self.model) {
            let levels: Vec<Rational> = levels.iter().map(|&level| level.into()).collect();
            let operator = Operator::plain(set, self.settings.options.direction);
            let rows = chosen_rows(self.model, &operator, policy, &levels)?;
            rows.triplet_iter().for_each(|(state, next, mass)| {
                (state, next, mass.to_f64().to_bits()).hash(&mut hasher)
            });
        }
        Ok(hasher.finish())
    }
}

/// Small whole numbers in the same order as the values, with the same ties.
fn levels<T: Scalar>(values: &[T]) -> Vec<i64> {
    let (ranking, mut levels) = (Ranking::new(values, &[]), vec![0; values.len()]);
    for (tied, level) in ranking.ascending().chunk_by(|&a, &b| values[a] == values[b]).zip(0..) {
        tied.iter().for_each(|&state| levels[state] = level);
    }
    levels
}

impl Trace {
    /// Whether an exact run got as far as it could with any budget.
    pub(super) fn is_complete(&self) -> bool {
        !matches!(self.solution.outcome(), Outcome::Stopped | Outcome::PrecisionLimit)
    }

    /// The first sweep at which this run and another decide differently.
    pub(super) fn parts_from(&self, other: &Self) -> Option<u64> {
        let differs = self.decisions.iter().zip(&other.decisions).position(|(a, b)| a != b);
        let (mine, theirs) = (self.solution.iterations, other.solution.iterations);
        differs.map(|index| index as u64 + 1).or((mine != theirs).then_some(mine.min(theirs)))
    }
}

/// The largest distance between the entries of two vectors.
pub(super) fn distance(a: &[Rational], b: &[Rational]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.minus(b).to_f64().abs()).fold(0.0, f64::max)
}
