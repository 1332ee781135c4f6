//! What a run returns.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use nalgebra::DVector;
use nalgebra_sparse::CsrMatrix;

use super::action_values::ActionValues;
use super::ending::Ending;
use super::error::SolveError;
use super::origin::{Origin, rounded_rows};
use super::rows::chosen_rows;
use crate::criteria::{Bound, Findings, Gains};
use crate::error::{Error, Fault, Outcome, Refusal, Result, check_format, check_vector, shown};
use crate::model::AsView;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};

use crate::sweep::{Interval, Operator, Side};

/// The solutions that no one backup stands behind.
const BY_STATE: &str =
    "gains that differ between states, or whose bias is too large for the scalar";

/// The states that `Display` shows.
const SHOWN: usize = 12;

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

    /// The vector u_{i-1} that the last backup was applied to; under a discount or a horizon, the
    /// optimal values. `None` if they overflow the scalar, which the bias need not.
    #[must_use]
    pub fn values(&self) -> Option<&DVector<T>> {
        self.findings.values.as_ref()
    }

    /// u_{i-1} less its greatest entry, and times the weight of any aperiodicity transform.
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

    /// Under a discount, or a horizon that the run has reached, vectors below and above the true
    /// optimal values.
    #[must_use]
    pub fn value_bounds(&self) -> Option<(DVector<T>, DVector<T>)> {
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
            Origin::Converted(original) => original.rounded_action_values(model),
        }
    }

    /// The same solution in another scalar. Each number is rounded once, and the gain interval and
    /// the bounds on the values outwards, so that they still hold the truth. The outcome stays that
    /// of the run, although a narrow type may widen them beyond epsilon.
    ///
    /// ```
    /// let exact = evi::policy_iteration(&evi::standard::river_swim(6)?, &evi::Settings::new(1e-9))?;
    /// let single = exact.convert::<f32>()?;
    /// let (low, high) = single.gain().unwrap();
    /// assert!(f64::from(*low) < 7203.0 / 16805.0 && 7203.0 / 16805.0 < f64::from(*high));
    /// println!("{single}");
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the bias overflows the new type. Values or bounds that overflow become `None`.
    pub fn convert<U: Scalar<Precision = ()>>(&self) -> Result<Solution<U>> {
        self.convert_at(())
    }

    /// [`convert`](Self::convert) for a scalar whose precision is chosen at run time.
    ///
    /// # Errors
    /// As for `convert`, and if the precision is outside the [limits](crate::limits).
    pub fn convert_at<U: Scalar>(&self, precision: U::Precision) -> Result<Solution<U>> {
        check_format(U::format(precision))?;
        let origin = match &self.origin {
            Origin::Rows(rows) => {
                Origin::Rows(Arc::new(rounded_rows(CsrMatrix::clone(rows), precision)?))
            }
            _ => Origin::Converted(Arc::new(self.clone())),
        };
        self.with_numbers_in(precision, origin)
    }

    /// The same numbers as rationals. A set that has exact rows gives those.
    pub(crate) fn to_exact(&self) -> Solution<Rational> {
        let exact = match &self.origin {
            Origin::Operator(operator) if operator.set.properties.exact_rows => self
                .with_numbers_in(
                    (),
                    Origin::Operator(operator.with_set(operator.set.in_rationals())),
                ),
            _ => self.convert(),
        };
        exact.unwrap_or_else(|_| unreachable!("a bias is finite, and a rational holds any such"))
    }

    fn with_numbers_in<U: Scalar>(
        &self,
        precision: U::Precision,
        origin: Origin<U>,
    ) -> Result<Solution<U>> {
        let too_large = || Fault::too_large("the bias");
        let bias =
            Rounded::new(self.bias.as_slice(), precision).ok_or_else(too_large)?.numbers.into();
        let values =
            self.values().and_then(|values| Rounded::<U>::new(values.as_slice(), precision));
        let outwards = |end: &T, side: Side| {
            let (near, error) = end.round_to::<U>(precision)?;
            side.widen(&near, &error.to_scalar(precision)?)
        };
        let bound = || {
            Some(match &self.findings.bound {
                Bound::Unknown => Bound::Unknown,
                Bound::Gain(gain) => Bound::Gain(Interval {
                    low: outwards(&gain.low, Side::Below)?,
                    high: outwards(&gain.high, Side::Above)?,
                }),
                Bound::Gains(gains) => {
                    let all = |ends: &[T], side| {
                        ends.iter().map(|end| outwards(end, side)).collect::<Option<_>>()
                    };
                    let (low, high) = (
                        all(&gains.bounds.low, Side::Below)?,
                        all(&gains.bounds.high, Side::Above)?,
                    );
                    let estimates = Rounded::new(&gains.estimates, precision)?.numbers;
                    Bound::Gains(Arc::new(Gains::new(estimates, Interval { low, high })))
                }
                Bound::Values { error } => {
                    let added = values.as_ref()?.error.to_scalar(precision)?;
                    Bound::Values {
                        error: Side::Above.widen(&outwards(error, Side::Above)?, &added)?,
                    }
                }
            })
        };
        let (bound, stages) = (bound().unwrap_or(Bound::Unknown), self.findings.stages.clone());
        Ok(Solution {
            outcome: self.outcome,
            refusal: self.refusal,
            explanation: self.explanation.clone(),
            iterations: self.iterations,
            policy: self.policy.clone(),
            bias,
            findings: Findings {
                values: values.map(|values| values.numbers.into()),
                bound,
                stages,
            },
            origin,
            first_state: self.first_state,
        })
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
            Origin::Converted(original) => original.discount(),
        }
    }

    /// Records that the run did not converge, and why. `faster` says that policy iteration would help.
    pub(crate) fn end(&mut self, ending: Ending, faster: bool) {
        self.refusal = if let Ending::SetFailed(refusal) = ending { Some(refusal) } else { None };
        (self.outcome, self.explanation) =
            (ending.outcome(), Some(ending.explain(self.first_state, faster)));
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

/// Numbers in another scalar, with the largest error of rounding them.
pub(super) struct Rounded<U> {
    pub(super) numbers: Vec<U>,
    error: Magnitude,
}

impl<U: Scalar> Rounded<U> {
    pub(super) fn new<T: Scalar>(numbers: &[T], precision: U::Precision) -> Option<Self> {
        let mut rounded =
            Self { numbers: Vec::with_capacity(numbers.len()), error: Magnitude::ZERO };
        for number in numbers {
            let (near, error) = number.round_to(precision)?;
            rounded.numbers.push(near);
            rounded.error = rounded.error.max(error);
        }
        Some(rounded)
    }
}

/// A bound to the digits of an `f64`, rounded away from what it bounds.
fn outwards<T: Scalar>(bound: &T, side: Side) -> String {
    let near = bound.to_f64();
    match (near.exact().cmp(&bound.exact()), side) {
        _ if !near.is_normal() => shown(bound),
        (Ordering::Greater, Side::Below) => shown(&near.next_down()),
        (Ordering::Less, Side::Above) => shown(&near.next_up()),
        _ => shown(&near),
    }
}

/// A short report: the outcome, the gain, and the first few states, to the digits of an `f64`.
/// States have the numbers of the model's [file](crate::ModelView::first_state).
impl<T: Scalar> fmt::Display for Solution<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.explanation {
            None if self.iterations == 1 => writeln!(f, "converged after 1 iteration")?,
            None => writeln!(f, "converged after {} iterations", self.iterations)?,
            Some(_) => writeln!(f, "{}", self.to_error())?,
        }
        if let Some((low, high)) = self.gain() {
            writeln!(
                f,
                "gain from {} to {}",
                outwards(low, Side::Below),
                outwards(high, Side::Above)
            )?;
        }
        let (name, numbers) = match (&self.findings.bound, self.values()) {
            (Bound::Values { error }, Some(values)) => {
                writeln!(f, "values within {}", outwards(error, Side::Above))?;
                ("value", values.as_slice())
            }
            (Bound::Gains(gains), _) => ("gain", &gains.estimates[..]),
            _ => ("bias", self.bias.as_slice()),
        };
        write!(f, "state  action  {name}")?;
        for (state, (action, number)) in
            (self.first_state..).zip(self.policy.iter().zip(numbers)).take(SHOWN)
        {
            write!(f, "\n{state:>5}  {action:>6}  {}", shown(number))?;
        }
        if self.policy.len() > SHOWN {
            write!(f, "\nand {} more states", self.policy.len() - SHOWN)?;
        }
        Ok(())
    }
}
