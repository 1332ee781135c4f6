//! The first policy, on which the number of policies depends more than on anything else.

use super::game::Game;
use crate::model::{Graph, ModelView};
use crate::scalar::{Arithmetic, Scalar};
use crate::sweep::Sweep;

/// If every state is within this many steps of a best reward, as many sweeps give the first policy.
const FIRST_SWEEPS: u32 = 16;

/// A step towards the best reward counts for this many ranges of the rewards, which only break ties.
const STEP_WEIGHT: f64 = 1024.0;

/// With more transitions than this for each state, their graph is too wide to be worth building.
const MOST_TRANSITIONS: usize = 256;

/// Where any action's centre leads, unless that is all over the model.
pub(super) fn shared_graph<T: Scalar>(model: &ModelView<'_, T>) -> Option<Graph> {
    (model.transition_count() <= MOST_TRANSITIONS * model.state_count())
        .then(|| Graph::of_centres(model))
}

/// Backs up a bias whose greedy policy heads for the best reward, however far away that is. Gives
/// a state that has this reward.
pub(super) fn head_for_best<T: Scalar>(
    game: Game<'_, T>,
    shared: Option<&Graph>,
    sweep: &mut Sweep<T>,
) -> usize {
    let (model, summary) = (game.model, game.model.summary());
    let has_best = |&state: &usize| {
        model
            .layout
            .choices(state)
            .iter()
            .any(|choice| model.layout.reward[choice.slot as usize] == summary.greatest_reward)
    };
    let best: Vec<usize> = (0..model.state_count()).filter(has_best).collect();
    let distances =
        shared.map_or_else(Vec::new, |graph| graph.reversed().distances(best.iter().copied()));
    let furthest =
        distances.iter().copied().filter(|&distance| distance != Graph::FAR).max().unwrap_or(0);

    let step =
        summary.least_reward.minus(&summary.greatest_reward) * model.zero().constant(STEP_WEIGHT);
    let depth = |distance: u32| step.times(&step.constant(distance.min(furthest + 1).into()));
    let mut sweeps = FIRST_SWEEPS;
    if furthest > FIRST_SWEEPS && (depth(Graph::FAR) * step.constant(STEP_WEIGHT)).is_finite() {
        sweep.load(&distances.into_iter().map(depth).collect::<Vec<T>>());
        sweeps = 0;
    } else if !model.format().fits_f64() {
        sweeps = 0;
    }
    sweep.apply(model);
    sweep_on(game, sweep, sweeps.into());
    best.first().copied().unwrap_or(0)
}

/// Follows a backup with up to `count` more, as long as the bias fits.
pub(super) fn sweep_on<T: Scalar>(game: Game<'_, T>, sweep: &mut Sweep<T>, count: u64) {
    let mut temporary = game.model.zero().clone();
    for _ in 0..count {
        if !(sweep.is_sound() && sweep.next_fits(&mut temporary)) {
            break;
        }
        sweep.advance();
        sweep.apply(game.model);
    }
}
