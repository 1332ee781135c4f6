//! Where a solution spends its time.

use nalgebra::DVector;

use super::evaluate::check_total;
use crate::chain::{Allowance, ChainSolver, Rows};
use crate::ending::Ending;
use crate::error::{Error, Fault, Result, check_vector, shown};
use crate::model::{AsView, ModelView};
use crate::scalar::{Arithmetic, Scalar};
use crate::solve::Solution;

impl<T: Scalar> Solution<T> {
    /// How much time the policy and nature's [rows](Self::rows) spend in each state. Under the average
    /// reward that is the stationary distribution, and under a discount γ the sum over all steps t of
    /// γ^t times the chance of being there. `start` is the first distribution, by default uniform.
    ///
    /// ```
    /// let model = evi::standard::river_swim(6)?;
    /// let solution = evi::policy_iteration(&model, &evi::Settings::new(1e-9))?;
    /// // Only the last state pays, so its share of the time is the gain.
    /// assert_eq!(solution.occupancy(&model, None)?[5].to_string(), "7203/16805");
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `rows`; if `start` is no distribution over the states, or the solution has a horizon; or
    /// if the chain mixes too slowly for the scalar.
    pub fn occupancy(&self, model: &impl AsView<T>, start: Option<&[T]>) -> Result<DVector<T>> {
        let model = model.as_view();
        if self.findings.stages.is_some() {
            return Err(Error::Unsupported { method: "the occupancy", what: "a horizon" });
        }
        let rows = Rows::from_matrix(&self.rows(model)?);
        let is_narrow = model.format().is_within_double()
            && model.format() != f64::format(())
            && !model.zero().has_dual_type();
        let visits = match is_narrow {
            true => {
                let rows =
                    Rows { masses: rows.masses.iter().map(T::to_f64).collect(), graph: rows.graph };
                let visits = self.visits(&rows, &first_distribution(model, start, T::to_f64)?)?;
                visits.into_iter().map(|count| T::from_f64(count, model.precision())).collect()
            }
            false => self.visits(&rows, &first_distribution(model, start, T::clone)?)?,
        };
        match visits.iter().all(T::is_finite) {
            true => Ok(visits.into()),
            false => Err(Fault::too_large("the occupancy").into()),
        }
    }

    fn visits<W: Scalar>(&self, rows: &Rows<W>, start: &[W]) -> Result<Vec<W>> {
        let failure = |ending: Ending| Error::Unconverged {
            outcome: ending.outcome(),
            iterations: 0,
            explanation: ending.explain(0, false),
        };
        ChainSolver::new(Allowance::DEFAULT)
            .visits(rows, self.discount().as_ref(), start)
            .map_err(failure)
    }
}

/// A checked distribution in a working scalar, divided by its sum.
pub(super) fn first_distribution<T: Scalar, W: Scalar>(
    model: &ModelView<'_, T>,
    start: Option<&[T]>,
    widen: fn(&T) -> W,
) -> Result<Vec<W>> {
    let (states, zero) = (model.state_count(), widen(model.zero()));
    let Some(start) = start else {
        return Ok(vec![zero.one_like() / zero.constant(states as f64); states]);
    };
    check_vector(start, states, model.precision())?;
    if let Some(state) = start.iter().position(|chance| chance < model.zero()) {
        return Err(Fault::value(
            format_args!("the start's probability of state {state}"),
            shown(&start[state]),
            "at least 0",
        )
        .into());
    }
    let sum = start.iter().fold(zero.clone(), |sum, chance| sum + widen(chance));
    check_total("the start's probabilities", &sum, model.format().compounded(2.0))?;
    Ok(start.iter().map(|chance| widen(chance) / &sum).collect())
}
