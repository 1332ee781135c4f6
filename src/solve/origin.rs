//! How a solution gets back to its last backup, for the results that are made on request.

use std::fmt::Debug;
use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::action_values::ActionValues;
use super::convert::Rounded;
use super::restated::Restated;
use super::solution::Solution;
use crate::error::{Fault, Result};
use crate::model::{Model, ModelView};
use crate::scalar::{Rational, Scalar};
use crate::sets::STRAY_ROW;
use crate::sweep::Operator;

#[derive(Clone, Debug)]
pub(crate) enum Origin<T: Scalar> {
    /// The operator is applied again, to the solution's bias.
    Operator(Operator<T>),
    /// The rows are kept, because no backup of the bias alone would choose them.
    Rows(Arc<CsrMatrix<T>>),
    /// The results are those of a model with other ends or rewards.
    Restated(Arc<Restated<T>>),
    /// The solution was converted, and its results are those of the original, rounded.
    Converted(Arc<dyn Original<T>>),
}

/// A solution in any scalar, seen from the scalar `U`.
pub(crate) trait Original<U: Scalar>: Debug + Send + Sync {
    fn rounded_rows(&self, model: &ModelView<'_, U>) -> Result<CsrMatrix<U>>;
    fn rounded_action_values(&self, model: &ModelView<'_, U>) -> Result<ActionValues<U>>;
    fn discount(&self) -> Option<Rational>;
}

impl<T: Scalar> Solution<T> {
    fn own_model<U: Scalar>(&self, model: &ModelView<'_, U>) -> Result<Model<T>> {
        model.convert_at(self.bias[0].precision())
    }
}

impl<T: Scalar, U: Scalar> Original<U> for Solution<T> {
    fn rounded_rows(&self, model: &ModelView<'_, U>) -> Result<CsrMatrix<U>> {
        rounded_rows(self.rows(&self.own_model(model)?)?, model.precision())
    }

    fn rounded_action_values(&self, model: &ModelView<'_, U>) -> Result<ActionValues<U>> {
        let ActionValues { first, actions, values } =
            self.action_values(&self.own_model(model)?)?;
        let rounded = Rounded::new(&values, model.precision())
            .ok_or_else(|| Fault::too_large("an action's value"))?;
        Ok(ActionValues { first, actions, values: rounded.numbers })
    }

    fn discount(&self) -> Option<Rational> {
        self.discount()
    }
}

pub(super) fn rounded_rows<T: Scalar, U: Scalar>(
    rows: CsrMatrix<T>,
    precision: U::Precision,
) -> Result<CsrMatrix<U>> {
    let (pattern, masses) = rows.into_pattern_and_values();
    let masses = Rounded::new(&masses, precision).ok_or(STRAY_ROW)?.numbers;
    Ok(CsrMatrix::try_from_pattern_and_values(pattern, masses).or(Err(STRAY_ROW))?)
}
