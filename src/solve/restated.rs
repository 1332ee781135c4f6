//! Goals, reaching and minimising. Each is solved as the maximum of a model with other ends or rewards,
//! whose solution is then put in the user's terms.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::action_values::ActionValues;
use super::origin::Origin;
use super::solution::Solution;
use crate::criteria::{Bound, Goal};
use crate::episode::{Ends, Sign};
use crate::error::{Error, Result};
use crate::model::{Model, ModelView, Pay};
use crate::scalar::{Arithmetic, Scalar};
use crate::sweep::Operator;

#[derive(Clone, Debug)]
pub(crate) struct Restatement {
    pub(crate) ends: Ends,
    pay: Pay,
}

impl Restatement {
    /// `None` if the model will do as it is.
    #[inline]
    pub(crate) fn new<T: Scalar>(goal: &Goal, model: &ModelView<'_, T>) -> Result<Option<Self>> {
        let restatement = || Ok(Self { ends: goal.quest.ends(model)?, pay: goal.quest.pay() });
        (!goal.quest.is_plain()).then(restatement).transpose()
    }

    pub(crate) fn apply<T: Scalar>(&self, model: &ModelView<'_, T>) -> Result<Model<T>> {
        model.restated(&self.ends.states, self.pay, &|_| true)
    }

    /// Whether that changes any reward but those of the ends.
    pub(crate) fn changes_rewards<T: Scalar>(&self, model: &ModelView<'_, T>) -> bool {
        let (summary, rounding) = (model.summary(), model.rounding());
        let has_none = [&summary.least_reward, &summary.greatest_reward] == [model.zero(); 2]
            && !summary.has_rewards
            && rounding.reward.absolute.is_zero();
        self.pay != Pay::AsGiven && !has_none
    }

    pub(crate) fn is_negated(&self) -> bool {
        self.ends.payoff == Sign::Minus
    }

    /// A number of the user's as the restated model has it, or the other way.
    pub(crate) fn signed<T: Scalar>(&self, number: &T) -> T {
        if self.is_negated() { number.negated() } else { number.clone() }
    }

    /// The values that a run starts from, given the user's.
    pub(super) fn first_values<T: Scalar>(
        &self,
        model: &ModelView<'_, T>,
        given: Option<&[T]>,
    ) -> Option<Vec<T>> {
        let signed = given.map(|given| given.iter().map(|value| self.signed(value)).collect());
        if self.ends.goals.is_empty() {
            return signed;
        }
        let mut values = signed.unwrap_or_else(|| vec![model.zero().clone(); model.state_count()]);
        let payoff = model.zero().constant(self.ends.payoff.unit());
        self.ends.goals.iter().for_each(|&goal| values[goal as usize].clone_from(&payoff));
        Some(values)
    }

    /// The user's solution, from the restated model's under an operator.
    pub(crate) fn restore<T: Scalar>(
        &self,
        operator: &Operator<T>,
        inner: Solution<T>,
    ) -> Solution<T> {
        let mut solution = inner.clone();
        if self.is_negated() {
            solution.findings = inner.findings.negated();
            solution.bias.iter_mut().for_each(|h| *h = h.negated());
        }
        let restated = Restated { restatement: self.clone(), operator: operator.clone(), inner };
        Solution { origin: Origin::Restated(Arc::new(restated)), ..solution }
    }
}

/// What the results that are made on request come from.
#[derive(Debug)]
pub(crate) struct Restated<T: Scalar> {
    pub(crate) restatement: Restatement,
    operator: Operator<T>,
    pub(crate) inner: Solution<T>,
}

impl<T: Scalar> Restated<T> {
    pub(super) fn rows(&self, model: &ModelView<'_, T>) -> Result<CsrMatrix<T>> {
        match &self.inner.origin {
            Origin::Rows(rows) => Ok(CsrMatrix::clone(rows)),
            _ => self.inner.rows(&self.restatement.apply(model)?),
        }
    }

    pub(super) fn action_values(&self, model: &ModelView<'_, T>) -> Result<ActionValues<T>> {
        let model = self.restatement.apply(model)?;
        let mut all = match &self.inner.findings.bound {
            Bound::Totals(totals) if totals.infinite.is_empty() => {
                ActionValues::new(&model, &self.operator, &self.inner, &totals.values)?
            }
            Bound::Totals(_) => {
                return Err(Error::Unsupported {
                    method: "`action_values`",
                    what: "infinite totals",
                });
            }
            _ => self.inner.action_values(&model)?,
        };
        all.values.iter_mut().for_each(|value| *value = self.restatement.signed(value));
        Ok(all)
    }
}
