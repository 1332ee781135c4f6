//! The chances of long walks, beside their closed forms.

use evi::{Model, ModelBuilder, Settings, policy_iteration, solve};

/// A walk between ruin at 0 and the goal, which may also stand still.
fn gambler(goal: usize, up: f64) -> Model<f64> {
    let mut builder = ModelBuilder::new(goal + 1).unwrap();
    for state in 0..=goal {
        builder.pair(state, 0, 0.0, 0.0, [(state, 1.0)]).unwrap();
        if 0 < state && state < goal {
            builder.pair(state, 1, 0.0, 0.0, [(state - 1, 1.0 - up), (state + 1, up)]).unwrap();
        }
    }
    builder.build().unwrap()
}

#[test]
fn long_walks_have_the_gamblers_chances() {
    let reach = |goal| Settings::new(1e-6).reach().goal([goal]);
    let (fair, favoured) = (
        policy_iteration(&gambler(20_000, 0.5), &reach(20_000)).unwrap(),
        solve(&gambler(2000, 0.75), &reach(2000)).unwrap(),
    );
    let chances: [(_, &dyn Fn(f64) -> f64); 2] =
        [(fair, &|state| state / 20_000.0), (favoured, &|state| 1.0 - 3_f64.powf(-state))];
    for (solution, chance) in chances {
        let (low, high) = solution.value_bounds().unwrap();
        assert!((0..low.len()).all(|state| {
            (low[state] - 1e-15..=high[state] + 1e-15).contains(&chance(state as f64))
        }));
        assert!(solution.policy()[1..low.len() - 1].iter().all(|&action| action == 1));
    }
}
