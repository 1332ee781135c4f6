//! What the library allocates. This is a program of its own because it counts every thread.

use std::alloc::System;

use evi::learn::{Confidence, Counts, Rule};
use evi::{Model, Set, Settings, Solver, standard};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The bytes that some work asks for, and those that its result holds.
fn bytes<V>(work: impl FnOnce() -> V) -> (usize, usize) {
    let region = Region::new(ALLOCATOR);
    let (_result, change) = (work(), region.change());
    (change.bytes_allocated, change.bytes_allocated.saturating_sub(change.bytes_deallocated))
}

fn main() {
    for (states, successors) in [(6, 3), (300, 8), (100, 30), (100, 100)] {
        let double = standard::garnet(states, 3, successors, 0.02..=0.2, 1).unwrap();
        let single = double.convert::<f32>().unwrap();
        for set in [Set::L1, Set::L1Support, Set::Box] {
            let (mut wide, mut narrow) = (
                Solver::new(&Settings::new(1e-6).set(set)),
                Solver::new(&Settings::new(0.01).set(set)),
            );
            let mut solve = || wide.solve(&double).is_ok() && narrow.solve(&single).is_ok();
            assert!(solve());
            assert_eq!(
                bytes(solve).0,
                0,
                "a reused solver allocates, for {states} states and {set:?}"
            );
        }
    }

    for (states, actions, successors, most) in [(50_000, 4, 8, 20), (1000, 2, 1000, 9)] {
        let (_, held) = bytes(|| {
            let (model, mut solver) = (
                standard::garnet(states, actions, successors, 0.02..=0.2, 1).unwrap(),
                Solver::new(&Settings::new(0.01)),
            );
            solver.solve(&model).unwrap();
            (model, solver)
        });
        assert!(held <= most * states * actions * successors, "{held} bytes for {states} states");
    }

    // A pair takes 50 bytes at most beside its transitions, however the actions are spread.
    let (_, held) = bytes(|| {
        let (model, mut solver) = (
            standard::garnet(1, 100_000, 1, 0.0..=0.2, 1).unwrap(),
            Solver::new(&Settings::new(0.01)),
        );
        solver.solve(&model).unwrap();
        (model, solver)
    });
    assert!(held <= (50 + 12) * 100_000, "{held} bytes for one state");

    let (asked, _) = bytes(|| {
        Confidence::new(Rule::Ucrl2, 0.05)
            .unwrap()
            .model::<f64>(&Counts::new(10_000, 2, 0.0..=1.0).unwrap())
            .unwrap()
    });
    assert!(asked < 20_000 * 300, "{asked} bytes for unvisited pairs");

    for line in
        ["4000000000,0,0,1,0", "99999999,0,0,1,0", "0,0,99999999,1,0", "0,0,0,1,1e999999999"]
    {
        let file = format!("state,action,next,probability,reward\n{line}");
        let (asked, _) = bytes(|| Model::<f64>::read_csv(file.as_bytes()).unwrap_err());
        assert!(asked < 200_000, "{asked} bytes to refuse {line}");
    }
    println!("allocation: 1 passed, 0 failed");
}
