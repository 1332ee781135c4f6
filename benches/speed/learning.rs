//! UCRL2, against the simulator alone.

use evi::learn::{Agent, Confidence, Counts, Rule, Simulator};
use evi::{Result, standard};

use crate::models::seed;
use crate::timing::{heading, must, race, shown};

const STEPS: usize = 10_000_000;

pub(crate) fn against_simulation() -> Result<()> {
    heading(
        "10^7 steps of UCRL2",
        &["Model", "A fixed policy", "UCRL2", "Ratio", "Million steps a second"],
    );
    for states in [6, 25] {
        let river = standard::river_swim(states)?;
        let policy = std::hint::black_box(vec![1; states]);
        let follow = || {
            let mut world = Simulator::new(&river, seed());
            (0..STEPS).try_fold((0.0, 0), |(total, state), _| {
                world.step(state, policy[state]).map(|(reward, next)| (total + reward, next))
            })
        };
        let learn = || -> Result<f64> {
            let mut agent = Agent::<f64>::new(
                Counts::like(&river, 0.0..=1.0)?,
                Confidence::new(Rule::Ucrl2, 0.05)?,
            )?;
            let (mut world, mut state, mut total) = (Simulator::new(&river, seed()), 0, 0.0);
            for _ in 0..STEPS {
                let action = agent.act(state)?;
                let (reward, next) = world.step(state, action)?;
                agent.observe(state, action, reward, next)?;
                (state, total) = (next, total + reward);
            }
            Ok(total)
        };
        let [bare, learning] = race([&mut || must(follow()), &mut || must(learn())]);
        let rate = STEPS as f64 / learning / 1e6;
        println!(
            "| RiverSwim-{states} | {} | {} | {:.2} | {rate:.0} |",
            shown(bare),
            shown(learning),
            learning / bare
        );
    }
    Ok(())
}
