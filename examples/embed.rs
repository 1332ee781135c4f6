//! The planner in your own loop, with your own counts and radii. It first solves dense arrays where
//! they lie. Then it keeps one model, edits the pairs that have new data, and starts each solve
//! from the last one's bias.

use evi::learn::Simulator;
use evi::{Model, ModelView, Settings, Solver, standard};

const STATES: usize = 6;
const ACTIONS: usize = 2;

fn radius(visits: f64) -> f64 {
    (STATES as f64 / visits).sqrt()
}

fn main() -> evi::Result<()> {
    let mut world = Simulator::new(&standard::river_swim(STATES)?, 1);
    let mut counts = [[[0.0; STATES]; ACTIONS]; STATES];
    let mut rewards = [[0.0; ACTIONS]; STATES];

    // Ten draws from every pair, as arrays by state, action and next state.
    for (state, action) in
        (0..10 * STATES * ACTIONS).map(|draw| (draw % STATES, draw / STATES % ACTIONS))
    {
        let (reward, next) = world.step(state, action)?;
        counts[state][action][next] += 1.0;
        rewards[state][action] = reward;
    }
    let rows: Vec<f64> =
        counts.as_flattened().as_flattened().iter().map(|count| count / 10.0).collect();
    let radii = [radius(10.0); STATES * ACTIONS];
    let mut solver = Solver::new(&Settings::new(1e-6));
    let view = ModelView::from_slices(STATES, ACTIONS, &rows, rewards.as_flattened(), &radii)?;
    let mut solution = solver.solve(&view)?.clone();

    // Each round draws from the pairs of the present policy alone.
    let mut model = Model::from_slices(STATES, ACTIONS, &rows, rewards.as_flattened(), &radii)?;
    for draws in [100, 1000, 10_000, 100_000] {
        for (state, &action) in solution.policy().iter().enumerate() {
            let seen = &mut counts[state][action];
            for _ in 0..draws {
                seen[world.step(state, action)?.1] += 1.0;
            }
            let visits: f64 = seen.iter().sum();
            let row = seen.iter().map(|count| count / visits).enumerate();
            model.set_pair(state, action, rewards[state][action], radius(visits), row)?;
        }
        solution = solver.start_from(&model, solution.bias().as_slice())?.finish()?.clone();
        if let Some((low, high)) = solution.gain() {
            println!(
                "{draws:>6} more draws: gain {low:.6} to {high:.6} after {} sweeps",
                solution.iterations()
            );
        }
    }
    for (action, value) in solution.action_values(&model)?.of_state(0) {
        println!("in state 0, action {action} is worth {value:.3}");
    }
    Ok(())
}
