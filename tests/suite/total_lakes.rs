//! Lakes in `f64` beside the same in MPFR. The emulated wide float would take many minutes.

use evi::{Model, ModelBuilder, Rational, Set, Settings, evaluate_policy, policy_iteration};
use rand::RngExt;

use crate::support::{q, seeded};

/// A slippery square with holes, and a goal in the last corner.
fn lake(side: usize, seed: u64, radius: &str, cost: &str) -> Model<Rational> {
    let (mut builder, mut random) = (ModelBuilder::new(side * side).unwrap(), seeded(seed));
    for (state, x, y) in (0..side * side).map(|state| (state, state % side, state / side)) {
        let around = [(x + 1, y), (x, y + 1), (x.max(1) - 1, y), (x, y.max(1) - 1)]
            .map(|(x, y)| x.min(side - 1) + side * y.min(side - 1));
        if state + 1 == side * side || random.random_bool(0.12) {
            builder.pair(state, 0, q("0"), q("0"), [(state, q("1"))]).unwrap();
            continue;
        }
        for way in 0..4 {
            let row = [(0, "0.8"), (1, "0.1"), (3, "0.1")]
                .map(|(turn, p)| (around[(way + turn) % 4], q(p)));
            builder.pair(state, way, q(cost), q(radius), row).unwrap();
        }
    }
    builder.build().unwrap()
}

/// These are large enough to be solved under a toll, and plays on them may last for ages.
#[test]
fn the_bounds_on_lakes_hold_what_wide_floats_find() {
    for seed in 0..8 {
        let lake = lake(17, seed, ["0", "0.05", "0.2", "0.3"][seed as usize % 4], "1");
        let base = Settings::new(1e-6).set(Set::L1Support);
        let base = if seed < 4 { base.pessimistic() } else { base };
        for settings in [
            base.clone().reach().goal([288]),
            base.clone().reach().goal([288]).minimize(),
            base.total().minimize(),
        ] {
            let double = lake.convert::<f64>().unwrap();
            let found = policy_iteration(&double, &settings)
                .unwrap_or_else(|error| panic!("{seed} {settings:?}: {error}"));
            let wide = lake.convert_at::<crate::support::Wide>(200).unwrap();
            let finer = settings.epsilon(1e-12);
            let (low, high) = found.value_bounds().unwrap();
            for truth in
                [policy_iteration(&wide, &finer), evaluate_policy(&wide, found.policy(), &finer)]
            {
                let truth = truth
                    .unwrap_or_else(|error| panic!("{seed} {finer:?}: {error}"))
                    .convert::<f64>()
                    .unwrap();
                let (least, most) = truth.value_bounds().unwrap();
                assert!(
                    (0..low.len())
                        .all(|state| low[state] <= most[state] && least[state] <= high[state]),
                    "{seed} {finer:?}"
                );
            }
        }
    }
}
