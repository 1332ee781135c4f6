//! What a study does in a scalar that is chosen at run time.

use super::judge::Answer;
use super::{Agreement, Study, Trial};
use crate::error::{Outcome, Result};
use crate::model::Model;
use crate::precision::ScalarTask;
use crate::reference;
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::scheme::Scheme;
use crate::sets::ConfidenceSet;
use crate::solve::{SolveError, solve};

/// The literal iteration gets twice the reference's sweeps, and this many more.
const LITERAL_EXTRA_SWEEPS: u64 = 100;

/// A whole trial.
pub(super) struct Try<'a, S>(pub(super) &'a Study<'a, S>, pub(super) Scheme);

impl<S: ConfidenceSet> ScalarTask for Try<'_, S> {
    type Output = Result<Trial>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Self::Output {
        let Self(study, scheme) = self;
        study.measure(
            scheme.to_string(),
            scheme,
            &scheme.convert::<_, T>(&study.subject.exact, precision)?.view,
        )
    }
}

/// A plain solve, and how it compares.
pub(super) struct Compare<'a, S>(pub(super) &'a Study<'a, S>, pub(super) Scheme);

impl<S: ConfidenceSet> ScalarTask for Compare<'_, S> {
    type Output = Result<Agreement>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Self::Output {
        let Self(study, scheme) = self;
        let solved =
            |model: Model<T>| solve(&model, &study.settings).or_else(SolveError::last_iterate);
        let Ok(solution) = scheme.convert(&study.subject.exact, precision).and_then(solved) else {
            return Ok(Agreement::Unconverged);
        };
        let is_converged = solution.outcome() == Outcome::Converged;
        let bias: Vec<Rational> =
            solution.bias.iter().filter(|_| is_converged).map(T::exact).collect();
        study.agreement_with(
            solution.outcome(),
            solution.iterations,
            Answer { policy: &solution.policy, bias: &bias },
        )
    }
}

/// The literal iteration, which may never stop.
pub(super) struct Transcribe<'a, S>(pub(super) &'a Study<'a, S>);

pub(super) struct Transcript {
    pub(super) iterations: u64,
    pub(super) policy: Vec<usize>,
    pub(super) values: Vec<Rational>,
}

impl<S: ConfidenceSet> ScalarTask for Transcribe<'_, S> {
    type Output = Result<Option<Transcript>>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Self::Output {
        let (study, model) = (self.0, self.0.subject.exact.convert_at::<T>(precision)?);
        let cap = 2 * study.reference().iterations + LITERAL_EXTRA_SWEEPS;
        let stop = reference::solve(&model, &T::from_rational(study.epsilon()?, precision), cap)?;
        Ok(stop.map(|(iterations, step)| Transcript {
            iterations,
            policy: step.policy,
            values: step.values.iter().map(T::exact).collect(),
        }))
    }
}
