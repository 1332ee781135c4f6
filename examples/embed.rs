//! Using the planner in your own loop: count tables in nalgebra, your own radii, and a solver that
//! is reused and warm-started as the data grow.

use evi::learn::Simulator;
use evi::nalgebra::{DMatrix, DVector};
use evi::{Model, Settings, Solver, standard};

const STATES: usize = 6;
const ACTIONS: usize = 2;

fn main() -> evi::Result<()> {
    let mut world = Simulator::new(&standard::river_swim(STATES)?, 1);
    let mut counts = vec![DMatrix::<f64>::zeros(STATES, STATES); ACTIONS];
    let mut rewards = DMatrix::zeros(STATES, ACTIONS);
    let mut solver = Solver::new(&Settings::new(1e-6));
    let mut bias = DVector::zeros(STATES);

    let mut visits = 0;
    for goal in [10, 100, 1000, 10_000, 100_000] {
        for (state, action) in
            (0..STATES).flat_map(|state| (0..ACTIONS).map(move |action| (state, action)))
        {
            for _ in visits..goal {
                let (reward, next) = world.step(state, action)?;
                counts[action][(state, next)] += 1.0;
                rewards[(state, action)] = reward;
            }
        }
        visits = goal;

        let transitions: Vec<_> = counts.iter().map(|table| table / f64::from(visits)).collect();
        let radii = DMatrix::repeat(STATES, ACTIONS, (STATES as f64 / f64::from(visits)).sqrt());
        let model = Model::from_matrices(&transitions, &rewards, &radii)?;
        let solution = solver.start_from(&model, bias.as_slice())?.finish()?;
        bias.copy_from(solution.bias());
        if let Some((low, high)) = solution.gain() {
            println!(
                "{visits:>6} visits: gain {low:.6} to {high:.6} after {} sweeps",
                solution.iterations()
            );
        }
    }
    Ok(())
}
