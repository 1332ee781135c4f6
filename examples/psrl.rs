//! Posterior sampling (PSRL) on RiverSwim. Each episode draws a whole model from the posterior,
//! solves it where it lies, and follows its policy.

use evi::learn::Simulator;
use evi::{ModelView, Settings, Solver, standard};
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Gamma};

const STATES: usize = 6;
const ACTIONS: usize = 2;
const PAIRS: usize = STATES * ACTIONS;
const EPISODES: usize = 1000;
const STEPS_EACH: usize = 100;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let river = standard::river_swim(STATES)?.convert::<f64>()?;
    let best_gain =
        *evi::solve(&river, &Settings::new(1e-9))?.gain().ok_or("the gain overflows")?.0;
    let (mut world, mut random) =
        (Simulator::new(&river, 1), rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(2));

    // A Dirichlet posterior for each row, and a beta one for each mean reward, from uniform priors.
    let (mut seen, mut paid) = ([[1.0; STATES]; PAIRS], [[1.0; 2]; PAIRS]);
    let (mut rows, mut rewards) = ([[0.0; STATES]; PAIRS], [0.0; PAIRS]);
    let (mut solver, mut state, mut regret) = (Solver::new(&Settings::new(1e-4)), 0, 0.0);
    for episode in 1..=EPISODES {
        for pair in 0..PAIRS {
            for (weight, &count) in rows[pair].iter_mut().zip(&seen[pair]) {
                *weight = random.sample(Gamma::new(count, 1.0)?);
            }
            let total: f64 = rows[pair].iter().sum();
            rows[pair] = rows[pair].map(|weight| weight / total);
            rewards[pair] = random.sample(Beta::new(paid[pair][0], paid[pair][1])?);
        }
        let drawn =
            ModelView::from_slices(STATES, ACTIONS, rows.as_flattened(), &rewards, &[0.0; PAIRS])?;
        let policy = solver.solve(&drawn)?.policy();

        for _ in 0..STEPS_EACH {
            let ((reward, next), pair) =
                (world.step(state, policy[state])?, state * ACTIONS + policy[state]);
            seen[pair][next] += 1.0;
            paid[pair] = [paid[pair][0] + reward, paid[pair][1] + 1.0 - reward];
            (state, regret) = (next, regret + best_gain - reward);
        }
        if episode % (EPISODES / 5) == 0 {
            println!("{:>6} steps: regret {regret:.0}, policy {policy:?}", episode * STEPS_EACH);
        }
    }
    Ok(())
}
