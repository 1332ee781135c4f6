//! The rows that a solution's last backup chose, which are built on request.

use nalgebra_sparse::CsrMatrix;

use crate::error::{Error, Result, check_shape};
use crate::model::ModelView;
use crate::scalar::Scalar;
use crate::sets::{Chooser, STRAY_ROW, Workspace, merge_masses};
use crate::sweep::{Operator, Share};

/// The row that each state's action takes from its set against a bias.
pub(crate) fn chosen_rows<T: Scalar>(
    model: &ModelView<'_, T>,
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

    // Most rows have the entries of their centre, and perhaps the top state's.
    let listed = |(state, &action)| {
        model
            .choice(state, action)
            .map_or(0, |choice| model.layout.listed(choice.slot as usize) + 1)
    };
    let entries = policy.iter().enumerate().map(listed).sum();
    let (mut offsets, mut columns, mut masses) =
        (vec![0], Vec::with_capacity(entries), Vec::with_capacity(entries));
    let mut workspace = Workspace::new();
    let choose = |state: usize, action: usize, workspace: &mut Workspace<T>| -> Result<()> {
        let pair = model.pair(state, action).ok_or_else(|| Error::unknown_action(state, action))?;
        let with_rewards = by_value
            .as_ref()
            .filter(|_| !pair.rewards.is_empty() && set.goes_beyond(&pair, states));
        Ok(with_rewards.unwrap_or(&by_order).choose(&pair, workspace)?)
    };
    for (state, &action) in policy.iter().enumerate() {
        if let Some(mixture) = &operator.mixture {
            let mut mixed = Vec::new();
            for Share { action, probability } in mixture.of_state(state) {
                choose(state, *action, &mut workspace)?;
                mixed
                    .extend(workspace.row.drain(..).map(|(next, mass)| (next, mass * probability)));
            }
            merge_masses(&mut mixed);
            workspace.row = mixed;
        } else {
            choose(state, action, &mut workspace)?;
        }
        columns.extend(workspace.row.iter().map(|entry| entry.0));
        masses.extend(workspace.row.drain(..).map(|entry| entry.1));
        offsets.push(columns.len());
    }
    Ok(CsrMatrix::try_from_csr_data(states, states, offsets, columns, masses).or(Err(STRAY_ROW))?)
}
