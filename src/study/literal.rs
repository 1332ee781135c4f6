//! The specification's own iteration in a study, which has no guard against rounding.

use super::judge::Answer;
use super::tasks::{Transcribe, Transcript};
use super::{Agreement, Literal, Study};
use crate::error::{Outcome, Result};
use crate::precision::Precision;
use crate::scalar::Arithmetic;
use crate::sets::ConfidenceSet;

impl<S: ConfidenceSet> Study<'_, S> {
    /// Whether the settings are the specification's, as those of the [literal](Self::literal) iteration are.
    #[must_use]
    pub fn has_literal(&self) -> bool {
        self.settings.require_specification("the literal iteration", &self.subject.exact).is_ok()
    }

    /// The literal iteration in one precision, for up to twice the reference's sweeps and 100 more.
    ///
    /// # Errors
    /// If the settings are not the specification's, or the scalar cannot hold the model or epsilon.
    pub fn literal(&self, precision: Precision) -> Result<Literal> {
        self.settings.require_specification("the literal iteration", &self.subject.exact)?;
        let Some(Transcript { iterations, policy, values }) =
            self.quickest(precision).run(Transcribe(self))?
        else {
            let capped = self.reference().outcome() == Outcome::IterationLimit;
            return Ok(Literal {
                agreement: if capped { Agreement::Capped } else { Agreement::Unconverged },
                iterations: None,
                residual: None,
            });
        };
        let residual = self.judge.residual(&values)?;
        let agreement = match residual < self.epsilon()?.plus(self.epsilon()?) {
            true => self.agreement_with(
                Outcome::Converged,
                iterations,
                Answer { policy: &policy, bias: &values },
            )?,
            false => Agreement::FalseStop,
        };
        Ok(Literal { agreement, iterations: Some(iterations), residual: Some(residual.to_f64()) })
    }
}
