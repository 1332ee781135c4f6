//! Bytes held by a model and its solver together, by an agent, and at the peak of other jobs.

use std::alloc::System;

use cap::Cap;
use evi::learn::{Agent, Confidence, Counts, Rule, Simulator};
use evi::{Result, Settings, Solver, standard};

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

fn held_since(before: usize) -> f64 {
    (ALLOCATOR.allocated() - before) as f64
}

/// The peak cannot be reset, so what is held is first raised to it.
fn ballast() -> Vec<u8> {
    std::hint::black_box(Vec::with_capacity(ALLOCATOR.max_allocated() - ALLOCATOR.allocated()))
}

fn main() -> Result<()> {
    println!("\n## Memory\n\n| Model and solver, f64 | Bytes per transition |\n|---|---|");
    for (name, states, actions, successors) in
        [("10^6 x 4 x 8", 1_000_000, 4, 8), ("Dense 1000x8", 1000, 8, 1000)]
    {
        let before = ALLOCATOR.allocated();
        let model = standard::garnet(states, actions, successors, 0.02..=0.2, 1)?;
        let mut solver = Solver::new(&Settings::new(1e-6));
        solver.solve(&model)?;
        println!("| {name} | {:.2} |", held_since(before) / model.transition_count() as f64);
    }

    let mut world = Simulator::new(&standard::garnet(10_000, 2, 8, 0.0..=0.0, 1)?, 1);
    let before = ALLOCATOR.allocated();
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
        held_since(before) / transitions as f64
    );
    println!("\n| Reading CSV | Peak over the model |\n|---|---|");
    for (name, states, actions, successors) in [
        ("Dense 500x8", 500, 8, 500),
        ("50,000 x 4 x 8", 50_000, 4, 8),
        ("200,000 x 4 x 1", 200_000, 4, 1),
    ] {
        let mut file = Vec::new();
        standard::garnet(states, actions, successors, 0.02..=0.2, 1)?.write_csv(&mut file)?;
        let _ballast = ballast();
        let before = ALLOCATOR.allocated();
        let _model = evi::Model::<f64>::read_csv(file.as_slice())?;
        println!(
            "| {name} | {:.2} |",
            (ALLOCATOR.max_allocated() - before) as f64 / held_since(before)
        );
    }

    println!(
        "\n| Policy iteration | Bytes a state in the model | More at the peak |\n|---|---|---|"
    );
    for (name, exact) in [
        ("RiverSwim-200000", standard::river_swim(200_000)?),
        ("Grid 300x300", standard::grid(300, 300)?),
    ] {
        let (before, states) = (ALLOCATOR.allocated(), exact.state_count() as f64);
        let model = exact.convert::<f64>()?;
        let (of_model, _ballast, before) = (held_since(before), ballast(), ALLOCATOR.allocated());
        evi::policy_iteration(&model, &Settings::new(1e-6))?;
        println!(
            "| {name} | {:.0} | {:.0} |",
            of_model / states,
            (ALLOCATOR.max_allocated() - before) as f64 / states
        );
    }
    Ok(())
}
