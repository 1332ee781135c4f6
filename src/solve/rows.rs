//! The rows that a solution's last backup chose, which are built on request.

use std::fmt;
use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use crate::error::{Error, Fault, Result, check_shape};
use crate::model::Model;
use crate::scalar::Scalar;
use crate::sets::{Chooser, STRAY_ROW, Workspace};
use crate::sweep::Operator;

type Recipe<T> = dyn Fn(&Model<T>) -> Result<CsrMatrix<T>> + Send + Sync;

/// Where a solution's rows come from.
#[derive(Clone)]
pub(crate) enum Rows<T: Scalar> {
    /// The operator chooses them again, against the solution's bias.
    Chosen(Operator<T>),
    /// The solution was converted, and they are those of the original, rounded.
    Converted(Arc<Recipe<T>>),
}

impl<T: Scalar> fmt::Debug for Rows<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chosen(operator) => operator.fmt(f),
            Self::Converted(_) => f.write_str("Converted"),
        }
    }
}

/// The row that each state's action takes from its set against a bias.
pub(crate) fn chosen_rows<T: Scalar>(
    model: &Model<T>,
    operator: &Operator<T>,
    policy: &[usize],
    bias: &[T],
) -> Result<CsrMatrix<T>> {
    let (states, Operator { set, direction, .. }) = (model.state_count(), operator);
    check_shape("actions, one for each state", states, policy.len())?;
    // A pair with one reward needs only the order of the values, which scaling could blur.
    let oriented: Vec<T> = bias.iter().map(|h| direction.orient(h.clone())).collect();
    let objective = model.has_transition_rewards().then(|| operator.objective(bias));
    let by_order = Chooser::new(model, set, &oriented, *direction);
    let by_value =
        objective.as_ref().map(|objective| Chooser::new(model, set, objective, *direction));

    let (mut offsets, mut columns, mut masses) = (vec![0], Vec::new(), Vec::new());
    let mut workspace = Workspace::new();
    for (state, &action) in policy.iter().enumerate() {
        let pair = model.pair(state, action).ok_or_else(|| unknown_action(state, action))?;
        let with_rewards = by_value
            .as_ref()
            .filter(|_| !pair.rewards.is_empty() && set.goes_beyond(&pair, states));
        with_rewards.unwrap_or(&by_order).choose(&pair, &mut workspace)?;
        columns.extend(workspace.row.iter().map(|entry| entry.0));
        masses.extend(workspace.row.drain(..).map(|entry| entry.1));
        offsets.push(columns.len());
    }
    Ok(CsrMatrix::try_from_csr_data(states, states, offsets, columns, masses).or(Err(STRAY_ROW))?)
}

pub(crate) fn unknown_action(state: usize, action: usize) -> Error {
    Fault::value("the action", action, "one that the state has").at(state, action)
}
