//! Following a run sweep by sweep.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use super::subject::Subject;
use crate::error::{Outcome, Result};
use crate::model::{Model, ModelView};
use crate::precision::ScalarTask;
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sets::{AnySet, ConfidenceSet, Ranking};
use crate::solve::{Settings, Solution, Solver, chosen_rows};
use crate::sweep::{Operator, cost};

/// Masses are compared in steps of one over this, far above their rounding.
const MASS_STEPS: f64 = (1_u64 << 32) as f64;

/// Whether the set's rows depend on the values only through their order.
pub(super) fn rows_follow_order<T: Scalar>(set: &AnySet<T>, model: &ModelView<'_, T>) -> bool {
    set.properties.follows_order && !(model.has_transition_rewards() && set.any_goes_beyond(model))
}

/// A run, with its numbers made exact.
#[derive(Clone, Debug)]
pub(super) struct Trace {
    pub(super) solution: Solution<Rational>,
    pub(super) spans: Vec<f64>,
    /// A hash of each sweep's decisions, up to the first that is not as expected.
    pub(super) decisions: Vec<u64>,
    /// The time of the solve, without that of following it.
    pub(super) seconds: f64,
}

/// The task of tracing a run.
pub(super) struct Follow<'a, S> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) settings: &'a Settings<S>,
    pub(super) expected: Option<&'a [u64]>,
    pub(super) budget: Option<Budget>,
}

/// An exact run is stopped as soon as it looks set to take more than this work, as [`cost::in_words`]
/// counts it, for this many sweeps.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub(super) work: u64,
    pub(super) sweeps: u64,
}

/// The time that some calls have taken. WebAssembly without a host has no clock, and asking for one panics.
struct Stopwatch(f64);

impl Stopwatch {
    fn time<V>(&mut self, work: impl FnOnce() -> V) -> V {
        let start = (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now);
        let result = work();
        self.0 += start.map_or(f64::NAN, |start| start.elapsed().as_secs_f64());
        result
    }
}

impl<S: ConfidenceSet> ScalarTask for Follow<'_, S> {
    type Output = Result<Trace>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Result<Trace> {
        match (&**self.subject.exact as &dyn Any).downcast_ref::<Model<T>>() {
            Some(model) => self.trace(model),
            None => self.trace(&self.subject.exact.convert_at::<T>(precision)?.view),
        }
    }
}

impl<S: ConfidenceSet> Follow<'_, S> {
    pub(super) fn trace<T: Scalar>(&self, model: &ModelView<'_, T>) -> Result<Trace> {
        let (mut solver, mut watch) = (Solver::new(self.settings), Stopwatch(0.0));
        let mut run = watch.time(|| solver.start(model))?;
        let (mut spans, mut decisions, mut work) = (Vec::new(), Vec::new(), 0_u64);
        let (mut last, mut hash) = ((Vec::new(), Vec::new()), 0);
        loop {
            let outcome = watch.time(|| run.step());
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
            let is_too_long = self.budget.is_some_and(|budget| {
                let (each, left) = (
                    cost::in_words(model, run.bias()),
                    budget.sweeps.saturating_sub(run.iterations()),
                );
                work = work.saturating_add(each);
                work.saturating_add(each.saturating_mul(left)) > budget.work
            });
            if outcome.is_some() || is_too_long {
                let solution = run.stop();
                solution.check_set()?;
                return Ok(Trace {
                    solution: solution.to_exact(),
                    spans,
                    decisions,
                    seconds: watch.0,
                });
            }
        }
    }

    /// Hashes a policy with the rows that an order of the states gives it, in `f64` for every run alike.
    fn hash(&self, policy: &[usize], levels: &[f64]) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        policy.hash(&mut hasher);
        let Some(model) = &self.subject.double else { return Ok(hasher.finish()) };
        let set = self.settings.set_for(model);
        if rows_follow_order(&set, model)
            && (model.has_bounds() || model.summary().greatest_radius > 0.0)
        {
            let rows = chosen_rows(
                model,
                &Operator::plain(set, self.settings.options.direction),
                policy,
                levels,
            )?;
            // The order in which mass is summed must not show.
            let masses = rows
                .triplet_iter()
                .map(|(state, next, mass)| (state, next, (mass * MASS_STEPS).round() as u64));
            masses.filter(|entry| entry.2 > 0).collect::<Vec<_>>().hash(&mut hasher);
        }
        Ok(hasher.finish())
    }
}

/// Small whole numbers in the same order as the values, with the same ties.
fn levels<T: Scalar>(values: &[T]) -> Vec<f64> {
    let (ranking, mut levels) = (Ranking::new(values, &[]), vec![0.0; values.len()]);
    for (tied, level) in ranking.ascending().chunk_by(|&a, &b| values[a] == values[b]).zip(0..) {
        tied.iter().for_each(|&state| levels[state] = f64::from(level));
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
