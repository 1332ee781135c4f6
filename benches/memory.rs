//! Bytes held by a model and its solver together, and by an agent.

use std::alloc::System;

use evi::learn::{Agent, Confidence, Counts, Rule, Simulator};
use evi::{Result, Settings, Solver, standard};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn held(region: &Region<'_, System>) -> f64 {
    let change = region.change();
    change.bytes_allocated as f64 - change.bytes_deallocated as f64
}

fn main() -> Result<()> {
    println!("\n## Memory\n\n| Model and solver, f64 | Bytes per transition |\n|---|---|");
    for (name, states, actions, successors) in
        [("10^6 x 4 x 8", 1_000_000, 4, 8), ("Dense 1000x8", 1000, 8, 1000)]
    {
        let region = Region::new(ALLOCATOR);
        let model = standard::garnet(states, actions, successors, 0.02..=0.2, 1)?;
        let mut solver = Solver::new(&Settings::new(1e-6));
        solver.solve(&model)?;
        println!("| {name} | {:.2} |", held(&region) / model.transition_count() as f64);
    }

    let mut world = Simulator::new(&standard::garnet(10_000, 2, 8, 0.0..=0.0, 1)?, 1);
    let region = Region::new(ALLOCATOR);
    let mut agent =
        Agent::<f64>::new(Counts::new(10_000, 2, 0.0..=1.0)?, Confidence::new(Rule::Ucrl2, 0.05)?)?;
    let mut state = 0;
    for _ in 0..20_000 {
        let action = agent.act(state)?;
        let (reward, next) = world.step(state, action)?;
        agent.observe(state, action, reward, next)?;
        state = next;
    }
    let transitions = agent.episode().map_or(0, |episode| episode.model.transition_count());
    println!(
        "| UCRL2 agent, 10,000 x 2 x 8, after 20,000 steps | {:.0} |",
        held(&region) / transitions as f64
    );
    Ok(())
}
