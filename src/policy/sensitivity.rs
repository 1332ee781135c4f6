//! Where a solution spends its time, and so what its gain owes to each reward and radius.

use nalgebra::DVector;

use crate::chain::{Allowance, ChainSolver, Rows};
use crate::error::{Error, Fault, Result, check_vector, shown};
use crate::model::{AsView, ModelView, REPAIRABLE};
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{Chooser, Workspace};
use crate::solve::{Ending, Solution};
use crate::sweep::Share;

/// The derivatives of a solution's gain, or of its discounted value, from
/// [`Solution::sensitivity`]. There is one for each pair, by state and then by action number, as
/// [`Model::from_slices`](crate::Model::from_slices) takes rewards and radii.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensitivity<T> {
    /// In each pair's reward, or in all its rewards together if they depend on the next state.
    pub rewards: Vec<T>,
    /// In each pair's radius, as that grows.
    pub radii: Vec<T>,
}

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

    /// The derivative of the gain in each reward and radius or, under a discount, that of the
    /// expected value from `start`. It is the [occupancy](Self::occupancy) times what the change adds
    /// to one step, with the policy held as it is. At a tie that is the derivative of one optimal policy.
    ///
    /// ```
    /// // The gain of a two-cycle is 1 / (2 - b/2) when both radii are b. Only state 0's budget moves.
    /// let model = evi::Model::from_slices(2, 1, &[0.0, 1.0, 1.0, 0.0], &[1.0, 0.0], &[1.0; 2])?;
    /// let slopes = evi::policy_iteration(&model, &evi::Settings::new(1e-12))?.sensitivity(&model, None)?;
    /// evi::approx::assert_abs_diff_eq!(slopes.rewards[..], [2.0 / 3.0, 1.0 / 3.0], epsilon = 1e-9);
    /// evi::approx::assert_abs_diff_eq!(slopes.radii[..], [2.0 / 9.0, 0.0], epsilon = 1e-9);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for the occupancy; if the policy has several recurrent classes, or the solution was
    /// converted; or if a derivative is infinite, as that of a KL ball is at radius 0.
    pub fn sensitivity(
        &self,
        model: &impl AsView<T>,
        start: Option<&[T]>,
    ) -> Result<Sensitivity<T>> {
        const METHOD: &str = "the sensitivity";
        let (model, operator) = (model.as_view(), self.operator(METHOD)?);
        let occupancy = self.occupancy(model, start)?;
        if operator.discount.is_none() && !Rows::from_matrix(&self.rows(model)?).has_one_class() {
            let what =
                "a policy with several recurrent classes, whose gain may jump; use a discount";
            return Err(Error::Unsupported { method: METHOD, what });
        }
        let objective = operator.objective(self.bias().as_slice());
        let (chooser, mut workspace) =
            (Chooser::new(model, &operator.set, &objective, operator.direction), Workspace::new());

        let mut slopes = Sensitivity { rewards: Vec::new(), radii: Vec::new() };
        for (state, visits) in occupancy.iter().enumerate() {
            let fixed = [Share { action: self.policy[state], probability: visits.one_like() }];
            let shares =
                operator.mixture.as_ref().map_or(&fixed[..], |mixture| mixture.of_state(state));
            for action in model.actions_by_number(state) {
                let share = shares.iter().find(|share| share.action == action);
                let weight = share
                    .map_or_else(|| visits.zero_like(), |share| visits.times(&share.probability));
                let moved = model
                    .pair(state, action)
                    .filter(|_| weight > *model.zero() && !model.is_terminal(state));
                let slope = moved.map_or(Ok(Some(weight.zero_like())), |pair| {
                    chooser.slope(&pair, &mut workspace)
                })?;
                let infinite = || {
                    Fault::value(
                        "the derivative in the radius",
                        "infinite",
                        "finite; use a positive radius",
                    )
                    .at(state, action)
                };
                let slope = slope.filter(T::is_finite).ok_or_else(infinite)?;
                slopes.radii.push(operator.direction.orient(slope * &weight) + model.zero());
                slopes.rewards.push(weight);
            }
        }
        Ok(slopes)
    }
}

/// A checked distribution in a working scalar, divided by its sum.
fn first_distribution<T: Scalar, W: Scalar>(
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
    let rounding = model.format().compounded(2.0);
    if Magnitude::of(&sum.minus(&zero.one_like()))
        > rounding.max(Magnitude::new(REPAIRABLE)).min(Magnitude::new(0.5))
    {
        return Err(Fault::value("the sum of the start's probabilities", shown(&sum), "1").into());
    }
    Ok(start.iter().map(|chance| widen(chance) / &sum).collect())
}
