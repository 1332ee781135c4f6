//! What a run returns.

use std::sync::Arc;

use nalgebra::DVector;
use nalgebra_sparse::CsrMatrix;

use super::action_values::ActionValues;
use super::error::SolveError;
use super::origin::Origin;
use super::restated::Restated;
use super::rows::chosen_rows;
use crate::criteria::{Bound, Findings};
use crate::ending::Ending;
use crate::episode::{Play, Total, Totals};
use crate::error::{Error, Fault, Outcome, Refusal, Result, check_vector};
use crate::model::{AsView, ModelView};
use crate::scalar::{Rational, Scalar, slices};
use crate::sweep::{Interval, Operator, Side};

/// The solutions that no one backup stands behind.
const BY_STATE: &str =
    "gains that differ between states, or whose bias is too large for the scalar";

/// The last backup of a run: its policy, the vector that it was applied to, and what it proves.
///
/// Solutions compare with `approx`, even across scalars: the outcome, iterations and policy must
/// be equal, and the numbers close. To compare the numbers alone, use [`numbers`](Self::numbers).
///
/// ```
/// use evi::{Settings, standard};
///
/// let model = standard::river_swim(6)?;
/// let exact = evi::solve(&model, &Settings::new(1e-6))?;
/// let double = evi::solve(&model.convert::<f64>()?, &Settings::new(1e-6))?;
/// approx::assert_abs_diff_eq!(double, exact, epsilon = 1e-12);
///
/// let (low, high) = double.gain().unwrap();
/// assert!(*low <= 7203.0 / 16805.0 && 7203.0 / 16805.0 <= *high);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Solution<T: Scalar> {
    pub(super) outcome: Outcome,
    /// What the set could not do, if that ended the run.
    pub(super) refusal: Option<Refusal>,
    pub(super) explanation: Option<String>,
    pub(crate) iterations: u64,
    pub(crate) policy: Vec<usize>,
    pub(crate) bias: DVector<T>,
    pub(crate) findings: Findings<T>,
    pub(super) origin: Origin<T>,
    /// The number that the model's file gave to state 0.
    pub(super) first_state: usize,
}

impl<T: Scalar> Solution<T> {
    /// Unless the run converged, why not and what would help. It gives states the numbers of the
    /// model's [file](crate::ModelView::first_state).
    #[must_use]
    pub fn explanation(&self) -> Option<&str> {
        self.explanation.as_deref()
    }

    /// How the run ended.
    #[must_use]
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The index i of the last backup.
    #[must_use]
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The action number for each state. Under a horizon, that of the first stage.
    #[must_use]
    pub fn policy(&self) -> &[usize] {
        &self.policy
    }

    /// Under a horizon, the policy of each stage, first to last; otherwise nothing.
    pub fn stage_policies(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.findings
            .stages
            .as_ref()
            .map_or(&[][..], |stages| stages)
            .rchunks(self.policy.len().max(1))
    }

    /// The vector u_{i-1} that the last backup was applied to; under a discount, a horizon or a total,
    /// the optimal values. `None` if they overflow the scalar, which the bias need not, or if some are
    /// infinite and the scalar has no infinity: [`total`](Self::total) then gives the others.
    #[must_use]
    pub fn values(&self) -> Option<&DVector<T>> {
        self.findings.values.as_ref()
    }

    /// The states, in order, whose [total](crate::Settings::total) is infinite. All have the same sign.
    pub fn infinite_states(&self) -> impl ExactSizeIterator<Item = usize> {
        self.totals().map_or(&[][..], |totals| &totals.infinite).iter().map(|&state| state as usize)
    }

    /// One state's total, with its bounds. `None` under the other criteria, or if there is no such state.
    ///
    /// ```
    /// use evi::{Settings, Total};
    ///
    /// let file = "state,action,next,probability,reward\n0,0,1,1/3,2\n0,0,0,2/3,2\n1,0,1,1,0\n2,0,2,1,1";
    /// let solution = evi::policy_iteration(&evi::Model::<evi::Rational>::read_csv(file.as_bytes())?, &Settings::new(1e-9).total())?;
    /// assert!(matches!(solution.total(0), Some(Total::Finite { value, .. }) if *value == 6.into()));
    /// assert_eq!(solution.total(2), Some(Total::PlusInfinity));
    /// assert!(solution.infinite_states().eq([2]));
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn total(&self, state: usize) -> Option<Total<'_, T>> {
        self.totals()?.of_state(state)
    }

    pub(crate) fn totals(&self) -> Option<&Totals<T>> {
        if let Bound::Totals(totals) = &self.findings.bound { Some(totals) } else { None }
    }

    /// u_{i-1} less its greatest entry, or its least if the agent minimises, and times the weight of any aperiodicity transform.
    #[must_use]
    pub fn bias(&self) -> &DVector<T> {
        &self.bias
    }

    /// An interval that holds the true optimal gain from every state, whatever the outcome, with
    /// all rounding accounted for. `None` under a discount or a horizon, or if it overflows.
    #[must_use]
    pub fn gain(&self) -> Option<(&T, &T)> {
        match &self.findings.bound {
            Bound::Gain(Interval { low, high }) => Some((low, high)),
            Bound::Gains(gains) => Some((&gains.hull.low, &gains.hull.high)),
            _ => None,
        }
    }

    /// The gain from each state, if [policy iteration](crate::policy_iteration) has found that they
    /// differ. The one interval of [`gain`](Self::gain) then spans them all.
    ///
    /// ```
    /// // State 1 ends in state 0 or in state 2, which pays 1 for ever.
    /// let rows = [1.0, 0.0, 0.0, 0.25, 0.0, 0.75, 0.0, 0.0, 1.0];
    /// let model = evi::Model::from_slices(3, 1, &rows, &[0.0, 0.0, 1.0], &[0.0; 3])?;
    /// let solution = evi::policy_iteration(&model, &evi::Settings::new(1e-9))?;
    /// assert_eq!(solution.gains(), Some(&[0.0, 0.75, 1.0][..]));
    /// let (low, high) = solution.gain_bounds().unwrap();
    /// assert!(low[1] <= 0.75 && 0.75 <= high[1] && high[1] - low[1] < 1e-12);
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn gains(&self) -> Option<&[T]> {
        if let Bound::Gains(gains) = &self.findings.bound { Some(&gains.estimates) } else { None }
    }

    /// Vectors below and above the true gain from each state: bounds on the [`gains`](Self::gains)
    /// if those differ, and otherwise the ends of the one interval.
    #[must_use]
    pub fn gain_bounds(&self) -> Option<(DVector<T>, DVector<T>)> {
        if let Bound::Gains(gains) = &self.findings.bound {
            return Some((gains.bounds.low.clone().into(), gains.bounds.high.clone().into()));
        }
        let each = |end: &T| DVector::from_element(self.policy.len(), end.clone());
        self.gain().map(|(low, high)| (each(low), each(high)))
    }

    /// Under a discount, a total, or a horizon that the run has reached, vectors below and above the
    /// true optimal values.
    #[must_use]
    pub fn value_bounds(&self) -> Option<(DVector<T>, DVector<T>)> {
        if let Some(totals) = self.totals() {
            let Interval { low, high } = totals.bounds.as_ref()?;
            return Some((
                totals.with_infinities(low)?.into(),
                totals.with_infinities(high)?.into(),
            ));
        }
        let (values, Bound::Values { error }) = (self.values()?, &self.findings.bound) else {
            return None;
        };
        let bound = |side: Side| {
            values.iter().map(|value| side.widen(value, error)).collect::<Option<Vec<T>>>()
        };
        Some((bound(Side::Below)?.into(), bound(Side::Above)?.into()))
    }

    /// The transition row that the last backup chose in each state, built on request.
    ///
    /// ```
    /// let model = evi::Model::from_slices(2, 1, &[0.5; 4], &[1.0, 0.0], &[0.5; 2])?;
    /// let rows = evi::solve(&model, &evi::Settings::new(0.01))?.rows(&model)?;
    /// assert_eq!(rows.row(1).values(), [0.75, 0.25]);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model has other states, actions or precision than the one that was solved.
    pub fn rows(&self, model: &impl AsView<T>) -> Result<CsrMatrix<T>> {
        let model = model.as_view();
        check_vector(self.bias.as_slice(), model.state_count(), model.precision())?;
        match &self.origin {
            Origin::Operator(operator) => {
                chosen_rows(model, operator, &self.policy, self.bias.as_slice())
            }
            Origin::Rows(rows) => Ok(CsrMatrix::clone(rows)),
            Origin::Restated(restated) => restated.rows(model),
            Origin::Converted(original) => original.rounded_rows(model),
        }
    }

    /// Every action's value, from one more backup. It is the value of its state, less what the action
    /// falls short of the policy's by, so the policy's action has just the state's value. That is the entry
    /// of [`values`](Self::values) under a discount or a horizon, and of the [`bias`](Self::bias)
    /// under the average reward, where Q is thus the reward less the gain, plus the expected bias.
    ///
    /// # Errors
    /// If the model has other states or precision than the one that was solved, a value overflows, or
    /// the gain differs between states.
    pub fn action_values(&self, model: &impl AsView<T>) -> Result<ActionValues<T>> {
        let model = model.as_view();
        check_vector(self.bias.as_slice(), model.state_count(), model.precision())?;
        match &self.origin {
            Origin::Operator(operator) => {
                let is_average = operator.discount.is_none() && self.findings.stages.is_none();
                let of_states = if is_average { Some(&self.bias) } else { self.values() };
                let of_states = of_states.ok_or_else(|| Fault::too_large("a state's value"))?;
                ActionValues::new(model, operator, self, of_states.as_slice())
            }
            Origin::Rows(_) => {
                Err(Error::Unsupported { method: "`action_values`", what: BY_STATE })
            }
            Origin::Restated(restated) => restated.action_values(model),
            Origin::Converted(original) => original.rounded_action_values(model),
        }
    }

    /// A solution of the total reward, which has converged unless it is [ended](Self::end).
    pub(crate) fn of_play(
        findings: Findings<T>,
        Play { policy, rows }: Play<T>,
        first_state: usize,
    ) -> Self {
        let bias = if let Bound::Totals(totals) = &findings.bound {
            slices::centred(&totals.values)
        } else {
            Vec::new()
        };
        Self {
            findings,
            ..Self::by_state(policy, rows.to_matrix(), bias.into(), Bound::Unknown, first_state)
        }
    }

    /// That of a search which has failed before it had anything to show.
    pub(crate) fn of_nothing(model: &ModelView<'_, T>, operator: Operator<T>) -> Self {
        let states = model.state_count();
        Self {
            outcome: Outcome::Stopped,
            refusal: None,
            explanation: None,
            iterations: 0,
            policy: (0..states)
                .map(|state| model.layout.choices(state)[0].action as usize)
                .collect(),
            bias: DVector::from_element(states, model.zero().clone()),
            findings: Findings { values: None, bound: Bound::Unknown, stages: None },
            origin: Origin::Operator(operator),
            first_state: model.first_state(),
        }
    }

    /// What the results come from, if the model was restated.
    pub(crate) fn restated(&self) -> Option<&Restated<T>> {
        if let Origin::Restated(restated) = &self.origin { Some(restated) } else { None }
    }

    /// A solution whose bound was proved state by state, for this policy and these rows.
    pub(crate) fn by_state(
        policy: Vec<usize>,
        rows: CsrMatrix<T>,
        bias: DVector<T>,
        bound: Bound<T>,
        first_state: usize,
    ) -> Self {
        Self {
            outcome: Outcome::Converged,
            refusal: None,
            explanation: None,
            iterations: 0,
            policy,
            findings: Findings { values: Some(bias.clone()), bound, stages: None },
            bias,
            origin: Origin::Rows(Arc::new(rows)),
            first_state,
        }
    }

    /// The operator of the last backup, for a method that has no other way to go on.
    pub(crate) fn operator(&self, method: &'static str) -> Result<&Operator<T>> {
        match &self.origin {
            Origin::Operator(operator) => Ok(operator),
            Origin::Rows(_) => Err(Error::Unsupported { method, what: BY_STATE }),
            Origin::Restated(_) => Err(Error::Unsupported { method, what: "totals" }),
            Origin::Converted(_) => Err(Error::Unsupported {
                method,
                what: "a solution that was converted, or saved without its set",
            }),
        }
    }

    /// The discount, if there is one.
    pub(crate) fn discount(&self) -> Option<Rational> {
        match &self.origin {
            Origin::Operator(operator) => {
                operator.discount.as_ref().map(|discount| discount.exact.clone())
            }
            Origin::Rows(_) => None,
            Origin::Restated(restated) => restated.inner.discount(),
            Origin::Converted(original) => original.discount(),
        }
    }

    /// Records that the run did not converge, and why. `faster` says that policy iteration would help.
    pub(crate) fn end(&mut self, ending: Ending, faster: bool) {
        self.refusal = if let Ending::SetFailed(refusal) = ending { Some(refusal) } else { None };
        (self.outcome, self.explanation) =
            (ending.outcome(), Some(ending.explain(self.first_state, faster)));
    }

    /// The same, with another run's outcome and its cause.
    pub(crate) fn ending_as(self, other: Self) -> Self {
        Self {
            outcome: other.outcome,
            refusal: other.refusal,
            explanation: other.explanation,
            ..self
        }
    }

    /// The error of a set that has failed, if that is why the run ended.
    pub(crate) fn check_set(&self) -> Result<()> {
        self.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// Success if the run converged, and an error if not.
    pub(crate) fn converged(self) -> Result<Self, SolveError<T>> {
        self.check_set()?;
        if self.outcome == Outcome::Converged {
            Ok(self)
        } else {
            Err(SolveError::Unconverged(Box::new(self)))
        }
    }

    /// The error that stands for a run that did not converge.
    pub(crate) fn to_error(&self) -> Error {
        let explanation = self.explanation.clone().unwrap_or_else(|| self.outcome().to_string());
        Error::Unconverged { outcome: self.outcome(), iterations: self.iterations, explanation }
    }
}
