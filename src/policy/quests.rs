//! Policy iteration for goals, totals and minimising.

use super::driver::{Wanted, drive};
use super::{Observer, Progress};
use crate::criteria::{Findings, Quest};
use crate::episode::{Budget, Episode, Proved};
use crate::error::Result;
use crate::model::ModelView;
use crate::scalar::{Magnitude, Scalar};
use crate::solve::{Restatement, Solution, Solver};

/// [`drive`] for settings that restate the model.
pub(super) fn drive_restated<T: Scalar>(
    given: &ModelView<'_, T>,
    restatement: &Restatement,
    mut solver: Solver<T>,
    wanted: Wanted,
    observer: Observer<'_>,
) -> Result<Solution<T>> {
    let (set, is_total) = (solver.set_for(given), solver.options.goal.is_total());
    // The search for totals never looks at an end's pairs.
    let copy = (!is_total || restatement.changes_rewards(given))
        .then(|| restatement.apply(given))
        .transpose()?;
    let model = copy.as_ref().map_or(given, |copy| &copy.view);
    let mut operator = solver.options.pose(model, set)?.operator;
    operator.mixture.clone_from(&solver.mixture);
    if !is_total {
        solver.options.goal.quest = Quest::default();
        return Ok(restatement.restore(&operator, drive(model, solver, wanted, observer)?));
    }

    let (options, episode) =
        (&solver.options, Episode::new(model, &operator, restatement.ends.clone())?);
    let mut watcher = |policies| observer(Progress { policies, span: None });
    let mut budget = Budget::new(options.max_bits, options.max_iterations, Some(&mut watcher));
    let found = episode.solve(
        model,
        &operator.set,
        None,
        Magnitude::of(options.goal.epsilon()?),
        &mut budget,
    );
    let (mut solution, ending) = match found {
        Ok(Proved { totals, play, ending }) => {
            (Solution::of_play(Findings::of_totals(totals), play, model.first_state()), ending)
        }
        Err(ending) => (Solution::of_nothing(model, operator.clone()), ending),
    };
    solution.iterations = budget.policies.max(1);
    if !ending.is_converged() {
        solution.end(ending, false);
    }
    solution.check_set()?;
    Ok(restatement.restore(&operator, solution))
}
