//! What a study does in a scalar that is chosen at run time.

use super::Study;
use super::judge::Bench;
use crate::error::Result;
use crate::precision::ScalarTask;
use crate::reference;
use crate::scalar::{Arithmetic, Rational, Scalar, Wide};
use crate::sets::ConfidenceSet;
use crate::solve::{Solution, SolveError, solve};

/// The literal iteration gets twice the reference's sweeps, and this many more.
const LITERAL_EXTRA_SWEEPS: u64 = 100;

/// A plain solve.
pub(super) struct Solve<'a, S>(pub(super) &'a Study<'a, S>);

pub(super) struct Timed {
    pub(super) solution: Solution<Rational>,
    pub(super) seconds: f64,
}

impl<S: ConfidenceSet> ScalarTask for Solve<'_, S> {
    type Output = Result<Timed>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Self::Output {
        let model = self.0.model.convert_at::<T>(precision)?;
        // WebAssembly without a host has no clock, and asking for one panics.
        let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        let start = has_clock.then(std::time::Instant::now);
        let solution = solve(&model, &self.0.settings).or_else(SolveError::last_iterate)?;
        let seconds = start.map_or(f64::NAN, |start| start.elapsed().as_secs_f64());
        Ok(Timed { solution: solution.to_exact(), seconds })
    }
}

/// Rounding the model to a scalar, and widening what is left.
pub(super) struct Rounded<'a, S>(pub(super) &'a Study<'a, S>);

impl<S: ConfidenceSet> ScalarTask for Rounded<'_, S> {
    type Output = Result<Bench<Wide, S>>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Self::Output {
        self.0.widened(&self.0.model.convert_at::<T>(precision)?.view)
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
        let (study, model) = (self.0, self.0.model.convert_at::<T>(precision)?);
        let cap = 2 * study.reference().iterations + LITERAL_EXTRA_SWEEPS;
        let stop = reference::solve(&model, &T::from_rational(study.epsilon()?, precision), cap)?;
        Ok(stop.map(|(iterations, step)| Transcript {
            iterations,
            policy: step.policy,
            values: step.values.iter().map(T::exact).collect(),
        }))
    }
}
