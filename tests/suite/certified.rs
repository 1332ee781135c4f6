//! The certified solver against exact arithmetic.

use std::collections::HashMap;

use evi::learn::{Confidence, Counts, Rule, Simulator};
use evi::{
    Doubt, Model, Outcome, Rational, Settings, Settlement, SolveError, certify, reference, standard,
};
use rand::RngExt;

use crate::support::{
    EVERY_LAYOUT, Family, Random, TIE_HEAVY, case, cases, last, model, pick, q, seeded, shuffled,
    two_cycle,
};

#[test]
fn every_stored_case_is_decided_as_exact_arithmetic_decides_it() {
    for case in cases("exact") {
        let model = case.model::<Rational>(()).unwrap();
        match certify(&model, &case.settings()) {
            Ok(certified) => {
                case.assert_decisions(&certified.solution(), &certified.rows(&model).unwrap())
            }
            Err(error) => assert!(
                !case.converges() && matches!(error, SolveError::Unconverged(_)),
                "{}",
                case.name
            ),
        }
    }
    for name in ["near-tie-actions-f64", "tie-actions-decimal"] {
        let case = case(name);
        assert_ne!(
            last(&case.model::<f64>(()).unwrap(), &case.settings()).policy(),
            case.indices("policy").unwrap()
        );
    }
}

fn grid(random: &mut Random) -> Model<Rational> {
    let side = random.random_range(2..=5);
    let grid = standard::grid(side, side - usize::from(random.random_bool(0.2))).unwrap();
    let (states, actions) = (shuffled(random, grid.state_count()), shuffled(random, 4));
    grid.with_radius(q(pick(random, &["0.02", "0.1", "0.2", "0.5"])))
        .unwrap()
        .with_state_order(&states)
        .unwrap()
        .with_action_order(&actions)
        .unwrap()
}

fn count_data(random: &mut Random) -> Model<Rational> {
    let truth = TIE_HEAVY.draw(random);
    let (mut world, mut counts) =
        (Simulator::new(&truth, random.random()), Counts::like(&truth, 0.0..=1.0).unwrap());
    for pair in (0..truth.state_count()).flat_map(|state| truth.pairs(state)) {
        for _ in 0..pick(random, &[0, 1, 6, 6, 40, 40]) {
            let (reward, next) = world.step(pair.state(), pair.action()).unwrap();
            counts.record(pair.state(), pair.action(), reward, next).unwrap();
        }
    }
    Confidence::new(Rule::Ucrl2, 0.05)
        .unwrap()
        .scale(pick(random, &[0.02, 0.1, 0.3]))
        .unwrap()
        .model(&counts)
        .unwrap()
}

#[test]
fn thousands_of_tie_heavy_models_are_decided_exactly() {
    let (mut random, mut settlements, mut wrong_in_f64) = (seeded(24), HashMap::new(), 0);
    let hair = Family {
        rewards: &["0", "1e-20", "0.3", "0.30000000000000000001", "1"],
        radii: &["0.1", "0.5", "1.99999999999999999999"],
        ..TIE_HEAVY
    };
    for round in 0..5000 {
        let model = match round % 10 {
            _ if round < 4 => EVERY_LAYOUT.draw(&mut random),
            0 => grid(&mut random),
            1..=3 => count_data(&mut random),
            4 | 5 => hair.draw(&mut random),
            _ => TIE_HEAVY.draw(&mut random),
        };
        let epsilon = q(pick(&mut random, &["0.1", "0.01", "1e-4", "1e-6"]));
        let settings = Settings::new(epsilon.clone());
        let (exact, certified) =
            (evi::solve(&model, &settings).unwrap(), certify(&model, &settings).unwrap());
        assert_eq!(
            (certified.iterations(), certified.policy()),
            (exact.iterations(), exact.policy()),
            "round {round}"
        );
        assert_eq!(certified.rows(&model).unwrap(), exact.rows(&model).unwrap(), "round {round}");
        assert!(
            reference::backup(&model, certified.solution().bias().as_slice()).unwrap().span
                < epsilon.clone() + &epsilon
        );
        *settlements.entry(certified.settlement()).or_insert(0) += 1;
        wrong_in_f64 += usize::from(
            last(&model.convert::<f64>().unwrap(), &settings).policy() != exact.policy(),
        );
    }
    assert!(wrong_in_f64 > 100, "{wrong_in_f64}");
    assert!(
        [Settlement::Margins, Settlement::Structure, Settlement::Exact]
            .iter()
            .all(|way| settlements[way] > 100),
        "{settlements:?}"
    );
}

#[test]
fn a_long_run_is_widened_and_a_hopeless_one_is_left_undecided() {
    let river = standard::river_swim(6).unwrap().with_radius(0.01).unwrap();
    let settings = Settings::new(1e-30);
    let certified = certify(&river, &settings).unwrap();
    assert_eq!(
        (certified.settlement(), certified.iterations()),
        (Settlement::Wider(256), evi::solve(&river, &settings).unwrap().iterations())
    );

    // The span at sweep 101 is exactly epsilon, which only 1,000 exact bits can show.
    let epsilon = (0..100).fold(q("1"), |span, _| span * &q("0.999"));
    let (cycle, settings) = (model::<Rational>(&two_cycle("0.002")), Settings::new(epsilon));
    assert_eq!(certify(&cycle, &settings).unwrap().iterations(), 102);
    let Err(SolveError::Undecided(doubt, best)) = certify(&cycle, &settings.max_bits(300)) else {
        panic!()
    };
    assert_eq!((doubt, best.outcome()), (Doubt::StoppingIndex, Outcome::PrecisionLimit));
}
