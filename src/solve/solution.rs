//! What a run returns.

use std::sync::Arc;

use approx::{AbsDiffEq, RelativeEq};
use nalgebra::DVector;
use nalgebra_sparse::CsrMatrix;

use super::guard::outward_sum;
use crate::error::{Doubt, Error, Fault, Outcome, Result, check_shape, check_vector};
use crate::model::Model;
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sets::{AnySet, Chooser, STRAY_ROW, Set, Workspace};
use crate::sweep::Rule;

/// The last backup of a run: its policy, the vector that it was applied to, and what it proves.
///
/// Solutions compare with `approx`, even across scalars: the outcome, iterations and policy must
/// be equal, and the numbers close.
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
    pub(crate) outcome: Outcome,
    pub(crate) explanation: Option<String>,
    pub(crate) iterations: u64,
    pub(crate) policy: Vec<usize>,
    pub(crate) bias: DVector<T>,
    /// Empty, or not all finite, if they overflow.
    pub(crate) values: DVector<T>,
    pub(crate) gain: Option<(T, T)>,
    pub(crate) value_error: Option<T>,
    /// Under a horizon, the policy of each sweep: the last stage first. Clones share it, since
    /// it may fill most of the memory.
    pub(crate) stages: Option<Arc<Vec<usize>>>,
    pub(crate) rule: Option<Rule<T>>,
}

impl<T: Scalar> Solution<T> {
    pub(crate) fn empty() -> Self {
        Self {
            outcome: Outcome::Stopped,
            iterations: 0,
            policy: Vec::new(),
            bias: DVector::from_vec(Vec::new()),
            values: DVector::from_vec(Vec::new()),
            gain: None,
            value_error: None,
            explanation: None,
            stages: None,
            rule: None,
        }
    }

    /// Makes room for the policies of this many stages, or says that there is none.
    pub(super) fn reserve_stages(&mut self, stages: u64, states: usize) -> Result<(), Fault> {
        self.stages =
            self.stages.take().filter(|shared| stages > 0 && Arc::strong_count(shared) == 1);
        if stages == 0 {
            return Ok(());
        }
        let (policies, actions) =
            (Arc::make_mut(self.stages.get_or_insert_default()), stages * states as u64);
        policies.clear();
        policies.try_reserve_exact(actions as usize).or(Err(Fault::Memory {
            what: "the policies of all stages",
            bytes: actions * size_of::<usize>() as u64,
        }))
    }

    /// Unless the run converged, why not and what would help. It gives states the numbers of the
    /// model's [file](Model::first_state).
    #[must_use]
    pub fn explanation(&self) -> Option<&str> {
        self.explanation.as_deref()
    }

    /// The error that stands for a run that did not converge.
    pub(crate) fn to_error(&self) -> Error {
        let explanation = self.explanation.clone().unwrap_or_else(|| self.outcome.to_string());
        Error::Unconverged { outcome: self.outcome, iterations: self.iterations, explanation }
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
        self.stages.as_ref().map_or(&[][..], |stages| stages).rchunks(self.policy.len().max(1))
    }

    /// The vector u_{i-1} that the last backup was applied to; under a discount or a horizon, the
    /// optimal values. `None` if they overflow the scalar, which the bias need not.
    #[must_use]
    pub fn values(&self) -> Option<&DVector<T>> {
        (!self.values.is_empty() && self.values.iter().all(T::is_finite)).then_some(&self.values)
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
        self.gain.as_ref().map(|(low, high)| (low, high))
    }

    /// Under a discount, or a horizon that the run has reached, vectors below and above the true
    /// optimal values.
    #[must_use]
    pub fn value_bounds(&self) -> Option<(DVector<T>, DVector<T>)> {
        let (values, error) = (self.values()?, self.value_error.as_ref()?);
        let bound = |error: &T, sign| {
            values.iter().map(|value| outward_sum(value, error, sign)).collect::<Option<Vec<T>>>()
        };
        Some((bound(&-error.clone(), -1.0)?.into(), bound(error, 1.0)?.into()))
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
    pub fn rows(&self, model: &Model<T>) -> Result<CsrMatrix<T>> {
        check_vector(self.bias.as_slice(), model.state_count(), model.precision())?;
        let rule = self.rule.as_ref().ok_or(Error::Unsupported {
            method: "a study's reference",
            what: "the rows of KL balls or of a user's set",
        })?;
        chosen_rows(model, rule, &self.policy, self.bias.as_slice())
    }

    /// The same numbers as rationals. KL balls and users' sets stay behind, and with them the rows.
    pub(crate) fn to_exact(&self) -> Solution<Rational> {
        let exact = |vector: &DVector<T>| vector.map(|x| x.exact());
        Solution {
            outcome: self.outcome,
            iterations: self.iterations,
            policy: self.policy.clone(),
            bias: exact(&self.bias),
            values: self.values().map_or_else(|| Vec::new().into(), exact),
            gain: self.gain().map(|(low, high)| (low.exact(), high.exact())),
            value_error: self.value_error.as_ref().map(T::exact),
            stages: self.stages.clone(),
            explanation: self.explanation.clone(),
            rule: self.rule.as_ref().and_then(|rule| {
                Some(Rule {
                    set: AnySet::BuiltIn(rule.set.built_in().filter(|&set| set != Set::Kl)?),
                    pessimistic: rule.pessimistic,
                    discount: rule.discount.as_ref().map(T::exact),
                    weight: None,
                })
            }),
        }
    }

    /// The exact numbers, in a fixed order, and how many there are of each kind.
    fn numbers(&self) -> ([usize; 3], impl Iterator<Item = Rational>) {
        let values = self.values().map_or(&[][..], DVector::as_slice);
        let gain = self.gain.iter().flat_map(|(low, high)| [low, high]);
        let counts = [self.bias.len(), values.len(), self.gain.iter().len()];
        (counts, self.bias.iter().chain(values).chain(gain).map(T::exact))
    }

    fn agrees<U: Scalar>(
        &self,
        other: &Solution<U>,
        close: impl Fn(Rational, Rational) -> bool,
    ) -> bool {
        let (mine, theirs) = (self.numbers(), other.numbers());
        (self.outcome, self.iterations, &self.policy, &self.stages, mine.0)
            == (other.outcome, other.iterations, &other.policy, &other.stages, theirs.0)
            && mine.1.zip(theirs.1).all(|(a, b)| close(a, b))
    }
}

/// The row that each state's action takes from its set against some values.
pub(crate) fn chosen_rows<T: Scalar>(
    model: &Model<T>,
    rule: &Rule<T>,
    policy: &[usize],
    values: &[T],
) -> Result<CsrMatrix<T>> {
    let states = model.state_count();
    check_shape("actions, one for each state", states, policy.len())?;
    // A pair with one reward needs only the order of the values, which scaling could blur.
    let signed: Vec<T> =
        values.iter().map(|h| if rule.pessimistic { -h.clone() } else { h.clone() }).collect();
    let scaled =
        if model.has_transition_rewards() { rule.maximised(values) } else { signed.clone() };
    let [by_order, by_value] =
        [&signed, &scaled].map(|values| Chooser::new(model, &rule.set, values, rule.pessimistic));
    let (mut offsets, mut columns, mut masses) = (vec![0], Vec::new(), Vec::new());
    let mut workspace = Workspace::new();
    for (state, &action) in policy.iter().enumerate() {
        let pair = model.pair(state, action).ok_or_else(|| unknown_action(state, action))?;
        let with_rewards = !pair.rewards.is_empty() && rule.set.goes_beyond(&pair, states);
        if with_rewards { &by_value } else { &by_order }.choose(&pair, &mut workspace)?;
        columns.extend(workspace.row.iter().map(|entry| entry.0));
        masses.extend(workspace.row.drain(..).map(|entry| entry.1));
        offsets.push(columns.len());
    }
    CsrMatrix::try_from_csr_data(states, states, offsets, columns, masses).or(Err(STRAY_ROW))
}

pub(crate) fn unknown_action(state: usize, action: usize) -> Error {
    Fault::value("the action", action, "one that the state has").at(state, action)
}

/// Solutions are equal if their decisions and the exact values of their numbers are.
impl<T: Scalar, U: Scalar> PartialEq<Solution<U>> for Solution<T> {
    fn eq(&self, other: &Solution<U>) -> bool {
        self.agrees(other, |a, b| a == b)
    }
}

impl<T: Scalar, U: Scalar> AbsDiffEq<Solution<U>> for Solution<T> {
    type Epsilon = f64;

    fn default_epsilon() -> f64 {
        f64::EPSILON
    }

    fn abs_diff_eq(&self, other: &Solution<U>, epsilon: f64) -> bool {
        self.relative_eq(other, epsilon, 0.0)
    }
}

impl<T: Scalar, U: Scalar> RelativeEq<Solution<U>> for Solution<T> {
    fn default_max_relative() -> f64 {
        f64::EPSILON
    }

    fn relative_eq(&self, other: &Solution<U>, epsilon: f64, max_relative: f64) -> bool {
        self.agrees(other, |a, b| {
            let (gap, size) = (a.minus(&b).absolute(), a.absolute().max(b.absolute()));
            epsilon == f64::INFINITY
                || gap <= epsilon.exact()
                || gap <= size * &max_relative.exact()
        })
    }
}

/// Why a solve has no answer: bad input, or a run that did not converge.
///
/// ```
/// use evi::{Model, Outcome, Settings, SolveError};
///
/// let two_cycle = Model::from_slices(2, 1, &[0.0, 1.0, 1.0, 0.0], &[1.0, 0.0], &[0.0; 2])?;
/// let Err(SolveError::Unconverged(last)) = evi::solve(&two_cycle, &Settings::new(0.1)) else { panic!() };
/// assert_eq!(last.outcome(), Outcome::Cycle);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum SolveError<T: Scalar> {
    /// The run could not start.
    #[error(transparent)]
    Invalid(#[from] Error),
    /// The run ended without converging. This is its last iterate, whose gain interval still holds.
    #[error("{}", .0.to_error())]
    Unconverged(Box<Solution<T>>),
    /// The certified solver ran out of budget. This is its best run, which is not certified.
    #[error("{}", Error::Undecided(*.0))]
    Undecided(Doubt, Box<Solution<T>>),
}

impl<T: Scalar> SolveError<T> {
    /// The last iterate, for callers who want it whatever the outcome:
    /// `solve(..).or_else(SolveError::last_iterate)`.
    ///
    /// # Errors
    /// If the run could not start.
    pub fn last_iterate(self) -> Result<Solution<T>> {
        match self {
            Self::Invalid(error) => Err(error),
            Self::Unconverged(solution) | Self::Undecided(_, solution) => Ok(*solution),
        }
    }
}

/// Leaves out the vectors, which `unwrap` would print in full.
impl<T: Scalar> std::fmt::Debug for SolveError<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Invalid(error) => f.debug_tuple("Invalid").field(error).finish(),
            Self::Undecided(doubt, _) => {
                f.debug_tuple("Undecided").field(doubt).finish_non_exhaustive()
            }
            Self::Unconverged(last) => f
                .debug_struct("Unconverged")
                .field("outcome", &last.outcome)
                .field("iterations", &last.iterations)
                .field("explanation", &last.explanation)
                .finish_non_exhaustive(),
        }
    }
}

impl<T: Scalar> From<SolveError<T>> for Error {
    fn from(error: SolveError<T>) -> Self {
        match error {
            SolveError::Invalid(error) => error,
            SolveError::Unconverged(last) => last.to_error(),
            SolveError::Undecided(doubt, _) => Self::Undecided(doubt),
        }
    }
}

/// The solution as success if it converged, and as an error if not.
pub(crate) fn converged<T: Scalar>(solution: Solution<T>) -> Result<Solution<T>, SolveError<T>> {
    if solution.outcome == Outcome::Converged {
        Ok(solution)
    } else {
        Err(SolveError::Unconverged(Box::new(solution)))
    }
}
