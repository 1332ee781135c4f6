//! What a solution's gain owes to each reward and radius.

use super::driver::{Wanted, check_states, drive};
use super::evaluate::{following, mixing};
use super::occupancy::first_distribution;
use super::unwatched;
use crate::chain::Rows;
use crate::error::{Error, Fault, Result, check_vector};
use crate::model::{AsView, Model, ModelView};
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};
use crate::sets::{Chooser, Workspace};
use crate::solve::{Solution, Solver};
use crate::sweep::Operator;

const METHOD: &str = "the sensitivity";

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
    /// The derivative of the gain in each reward and radius or, under a discount, that of the
    /// expected value from `start`. It is the [occupancy](Self::occupancy) times what the change adds
    /// to one step, with the policy held as it is. At a tie, the agent's or nature's, that is the
    /// derivative for one of the best choices.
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
    /// converted or is in dual numbers; or if a derivative is infinite, as that of a KL ball is at radius 0.
    pub fn sensitivity(
        &self,
        model: &impl AsView<T>,
        start: Option<&[T]>,
    ) -> Result<Sensitivity<T>> {
        if let Some(restated) = self.restated().filter(|_| self.totals().is_none()) {
            let (restatement, model) = (&restated.restatement, model.as_view());
            check_vector(self.bias().as_slice(), model.state_count(), model.precision())?;
            let mut all = restated.inner.sensitivity(&restatement.apply(model)?, start)?;
            all.radii.iter_mut().for_each(|slope| *slope = restatement.signed(slope));
            // What an end's pairs pay makes no difference.
            for &end in &restatement.ends.states {
                let pairs = &model.layout.first_choice[end as usize..];
                all.rewards[pairs[0] as usize..pairs[1] as usize].fill(model.zero().clone());
            }
            return Ok(all);
        }
        let (model, operator) = (model.as_view(), self.operator(METHOD)?);
        check_vector(self.bias().as_slice(), model.state_count(), model.precision())?;
        if self.findings.stages.is_some() || model.zero().has_dual_type() {
            return Err(Error::Unsupported {
                method: METHOD,
                what: "a horizon, or dual numbers, which carry their own derivatives",
            });
        }
        check_states(model.state_count(), model.format())?;
        let taken = match &operator.mixture {
            Some(mixture) => mixing(model, mixture)?,
            None => following(model, self.policy())?,
        }
        .forget_rounding();
        let of_taken = if model.format().is_within_double() {
            let (taken, operator) = (
                taken.convert::<f64>()?.forget_rounding(),
                operator.with_set(operator.set.in_f64()),
            );
            of_each_pair(
                &taken,
                &operator,
                &first_distribution(model, start, T::to_f64)?,
                model.precision(),
            )?
        } else {
            of_each_pair(
                &taken,
                operator,
                &first_distribution(model, start, T::clone)?,
                model.precision(),
            )?
        };

        let mut derivatives = of_taken.rewards.into_iter().zip(of_taken.radii);
        let mut all = Sensitivity { rewards: Vec::new(), radii: Vec::new() };
        for state in 0..model.state_count() {
            for action in model.actions_by_number(state) {
                let own = taken.choice(state, action).and_then(|_| derivatives.next());
                let (reward, radius) =
                    own.unwrap_or_else(|| (model.zero().clone(), model.zero().clone()));
                all.rewards.push(reward);
                all.radii.push(radius);
            }
        }
        Ok(all)
    }
}

/// The derivatives for a model that has only a policy's pairs, rounded to another scalar. The policy
/// is evaluated afresh, since a solution's bias is only as good as its epsilon.
fn of_each_pair<W: Scalar, T: Scalar>(
    model: &Model<W>,
    operator: &Operator<W>,
    start: &[W],
    precision: T::Precision,
) -> Result<Sensitivity<T>> {
    let solution = drive(
        model,
        Solver::repeating(operator, half_the_digits(model, operator)),
        Wanted::Bias,
        &mut unwatched,
    )?;
    if operator.discount.is_none() && !Rows::from_matrix(&solution.rows(model)?).has_one_class() {
        let what = "a policy with several recurrent classes, whose gain may jump; use a discount";
        return Err(Error::Unsupported { method: METHOD, what });
    }
    let solution = solution.converged()?;
    let occupancy = solution.occupancy(model, Some(start))?;
    // A polytope may have a corner closer than any step that a float can take.
    let slopes: Vec<Option<W>> = if operator.set.properties.exact_rows {
        let slopes = slopes(&model.convert::<Rational>()?.view, &solution.to_exact())?;
        slopes
            .iter()
            .map(|slope| slope.as_ref().map(|slope| W::from_rational(slope, model.precision())))
            .collect()
    } else {
        slopes(model, &solution)?
    };

    let (mut slopes, mut derivatives) =
        (slopes.into_iter(), Sensitivity { rewards: Vec::new(), radii: Vec::new() });
    let rounded = |number: &W| {
        Ok::<_, Fault>(
            number.round_to(precision).ok_or_else(|| Fault::too_large("a derivative"))?.0,
        )
    };
    for (state, visits) in occupancy.iter().enumerate() {
        for (at, (action, slope)) in
            model.actions_by_number(state).into_iter().zip(&mut slopes).enumerate()
        {
            let weight = operator.mixture.as_ref().map_or(visits.clone(), |mixture| {
                visits.times(&mixture.of_state(state)[at].probability)
            });
            let counts = weight > *model.zero() && !model.is_terminal(state);
            let infinite = || {
                Fault::value(
                    "the derivative in the radius",
                    "infinite",
                    "finite; use a positive radius",
                )
                .at(state, action)
            };
            let slope = if counts {
                slope.filter(W::is_finite).ok_or_else(infinite)?
            } else {
                weight.zero_like()
            };
            // Adding zero turns -0 into 0.
            derivatives
                .radii
                .push(rounded(&(operator.direction.orient(slope * &weight) + model.zero()))?);
            derivatives.rewards.push(rounded(&weight)?);
        }
    }
    Ok(derivatives)
}

/// An epsilon that asks that much of the span test, or 1 if any will do.
fn half_the_digits<W: Scalar>(model: &ModelView<'_, W>, operator: &Operator<W>) -> Rational {
    let rewards = model
        .all_pairs()
        .flat_map(|pair| pair.transition_rewards().map(|(_, reward)| reward).chain([pair.reward]));
    let range = Magnitude::largest(
        &rewards.map(|reward| reward.minus(&model.summary().greatest_reward)).collect::<Vec<_>>(),
    );
    let tolerance = (range * model.format().roundoff().sqrt())
        .to_rational()
        .filter(|tolerance| *tolerance > Rational::default());
    let lost =
        operator.discount.as_ref().map_or(1.into(), |discount| Rational::from(1) - &discount.exact);
    tolerance.unwrap_or_else(|| 1.into()) / lost
}

/// How fast each pair's maximum grows with its radius, by state and then by action number.
fn slopes<W: Scalar>(model: &ModelView<'_, W>, solution: &Solution<W>) -> Result<Vec<Option<W>>> {
    let operator = solution.operator(METHOD)?;
    let objective = operator.objective(solution.bias().as_slice());
    let (chooser, mut workspace) =
        (Chooser::new(model, &operator.set, &objective, operator.direction), Workspace::new());
    let of_state = |state| {
        model
            .actions_by_number(state)
            .into_iter()
            .filter_map(move |action| model.pair(state, action))
    };
    (0..model.state_count())
        .flat_map(of_state)
        .map(|pair| Ok(chooser.slope(&pair, &mut workspace)?))
        .collect()
}
