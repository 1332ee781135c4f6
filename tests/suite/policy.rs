//! Policy iteration, policy evaluation and the diameter.

use evi::{
    Error, Model, Nature, Outcome, Rational, Scalar, Set, Settings, SolveError, policy_iteration,
    reference, standard,
};

use crate::support::{
    EVERY_LAYOUT, Family, TIE_HEAVY, cases, exacts, holds, last, model, q, seeded, two_cycle,
};

/// The exact gain, checked by a literal backup of the bias.
fn exact_gain(model: &Model<Rational>) -> Result<Rational, SolveError<Rational>> {
    let solution = policy_iteration(model, &Settings::new(1e-9))?;
    let ((gain, other_end), step) =
        (solution.gain().unwrap(), reference::backup(model, solution.bias().as_slice()).unwrap());
    assert!(
        gain == other_end
            && step.next == solution.bias().map(|h| h + gain)
            && step.policy == solution.policy()
    );
    Ok(gain.clone())
}

#[test]
fn the_exact_gain_is_in_each_stored_enclosure() {
    for case in cases("exact").iter().filter(|case| case.converges()) {
        let (gain, enclosure) =
            (exact_gain(&case.model(()).unwrap()).unwrap(), case.numbers("gain").unwrap());
        assert!(enclosure[0] <= gain && gain <= enclosure[1], "{}", case.name);
    }
}

#[test]
fn known_gains_and_diameters() {
    let river = standard::river_swim(6).unwrap();
    assert_eq!(
        (exact_gain(&river).unwrap(), evi::diameter(&river).unwrap()),
        (q("7203/16805"), Some(q("106045/7203")))
    );
    let lower_bound = standard::lower_bound(3, &q("0.1"), &q("0.03")).unwrap();
    assert_eq!(
        (exact_gain(&lower_bound).unwrap(), evi::diameter(&lower_bound).unwrap()),
        (q("0.13/0.23"), Some(q("10")))
    );
    // Bourel, Maillard and Talebi (2020), Table 1.
    for (states, published) in
        [(6, 14.72), (12, 34.72), (20, 61.39), (40, 128.06), (70, 228.06), (100, 328.06)]
    {
        let diameter =
            evi::diameter(&standard::river_swim(states).unwrap().convert::<f64>().unwrap())
                .unwrap()
                .unwrap();
        assert!((diameter - published).abs() <= 0.005, "{states}: {diameter}");
    }
    let one_way = model::<f64>("0,0,1,1,0,1 1,0,1,1,0,1");
    assert!(!evi::is_communicating(&one_way) && evi::diameter(&one_way).unwrap().is_none());
    assert_eq!(evi::diameter(&model::<f64>("0,0,0,1,0,0")).unwrap(), Some(0.0));
    // The gain of a two-cycle is 1 / (2 - b/2).
    let slow = two_cycle("1/67108864");
    assert_eq!(exact_gain(&model(&slow)).unwrap(), q("134217728/268435455"));
    assert!(holds(
        &policy_iteration(&model::<f64>(&slow), &Settings::new(1e-12)).unwrap(),
        &q("134217728/268435455")
    ));
}

fn finds<T: Scalar>(precision: T::Precision, model: &Model<Rational>, gain: &Rational) {
    let solution =
        policy_iteration(&model.convert_at::<T>(precision).unwrap(), &Settings::new(1e-4));
    let narrow = T::format(precision).bits() < Some(53);
    let solution = if narrow {
        solution.or_else(SolveError::last_iterate).unwrap()
    } else {
        solution.unwrap()
    };
    assert!(
        holds(&solution, gain)
            && solution.outcome() != Outcome::IterationLimit
            && solution.iterations() < 50
    );
}

#[test]
fn every_scalar_finds_the_gain_or_says_that_there_are_several() {
    let mut random = seeded(23);
    let nominal = Family { radii: &["0", "0", "0", "0", "0.2"], support: &[1, 1, 2], ..TIE_HEAVY };
    let mut several = 0;
    for round in 0..1200 {
        let model =
            if round < 2 { &EVERY_LAYOUT } else { [&TIE_HEAVY, &nominal, &nominal][round % 3] }
                .draw(&mut random);
        match exact_gain(&model) {
            Ok(gain) => in_each_float!(finds, &model, &gain),
            Err(SolveError::Invalid(Error::UnequalGains { states, gains })) => {
                // Over a long horizon, the values grow at those gains.
                let values =
                    last(&model.convert::<f64>().unwrap(), &Settings::new(1.0).horizon(20_000))
                        .values()
                        .unwrap()
                        .clone();
                assert!(
                    (0..2).all(|at| (values[states[at]] / 20_000.0
                        - gains[at].parse::<f64>().unwrap())
                    .abs()
                        < 0.01)
                        && gains[0] != gains[1]
                );
                assert!(matches!(
                    policy_iteration(&model.convert::<f64>().unwrap(), &Settings::new(1e-6)),
                    Err(SolveError::Invalid(_))
                ));
                several += 1;
            }
            Err(error) => panic!("{error}"),
        }
    }
    assert!(several > 20);
}

#[test]
fn long_chains_and_tied_grids_are_solved() {
    for radius in [0.0, 1e-9, 0.01, 0.5] {
        for model in [standard::river_swim(400), standard::grid(9, 9), standard::four_rooms(3)] {
            let model = model.unwrap().with_radius(radius).unwrap().convert::<f64>().unwrap();
            let (low, high) = policy_iteration(&model, &Settings::new(1e-9))
                .unwrap()
                .gain()
                .map(|(low, high)| (*low, *high))
                .unwrap();
            let iterated = evi::solve(&model, &Settings::new(1e-5).aperiodicity(0.9)).unwrap();
            assert!(iterated.gain().is_some_and(|(from, to)| *from <= high && low <= *to));
        }
    }
    // Two classes with one gain, which f64 parts by rounding.
    policy_iteration(
        &model::<f64>("0,0,1,1,.1,0 1,0,0,1,.2,0 2,0,2,1,.15,0"),
        &Settings::new(1e-9),
    )
    .unwrap();
}

#[test]
fn policies_are_evaluated_by_hand() {
    let fork =
        model::<Rational>("0,0,1,.25,0,.5 0,0,2,.75,0,.5 1,0,1,1,1,0 1,1,2,1,9,0 2,0,2,1,0,0");
    let gains =
        |policy: &[usize], nature| exacts(&evi::evaluate(&fork, policy, nature).unwrap().gain);
    assert_eq!(gains(&[0, 0, 0], Nature::Nominal), ["1/4", "1", "0"].map(q));
    assert_eq!(gains(&[0, 0, 0], Nature::Optimistic), ["1/2", "1", "0"].map(q));
    assert_eq!(
        exacts(&evi::evaluate(&fork, &[0, 1, 0], Nature::Nominal).unwrap().bias),
        ["-27/4", "0", "-9"].map(q)
    );
    let penalised = model::<f64>("0,0,0,1,1,0 1,0,1,1,0,0 1,1,1,1,-1e30,0");
    assert_eq!(
        evi::evaluate(&penalised, &[0, 0], Nature::Optimistic).unwrap().gain.as_slice(),
        [1.0, 0.0]
    );
    let error = evi::evaluate(&fork, &[1, 0, 0], Nature::Nominal).unwrap_err();
    assert_eq!(
        error.to_string(),
        "state 0, action 1: the action is 1, but must be one that the state has"
    );
}

#[test]
fn what_is_not_covered_is_refused_by_name() {
    let (small, plain) = (model::<f64>(&two_cycle("1")), Settings::new(1e-6));
    for (settings, cause) in [
        (plain.clone().set(Set::Box), "sets other"),
        (plain.clone().pessimistic(), "pessimism"),
        (plain.clone().discount(0.5), "a discount"),
        (plain.clone().horizon(2), "a horizon"),
    ] {
        assert!(
            policy_iteration(&small, &settings)
                .unwrap_err()
                .to_string()
                .starts_with(&format!("policy iteration does not cover {cause}"))
        );
        assert!(
            evi::certify(&small.convert::<Rational>().unwrap(), &settings)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
    let large = standard::garnet(2501, 1, 1, 0.1..=0.1, 1).unwrap();
    assert_eq!(
        policy_iteration(&large, &plain).unwrap_err().to_string(),
        "2501 states in a linear solve is more than the limit of 2500"
    );
    assert!(
        evi::diameter(&large).is_err()
            && policy_iteration(&standard::river_swim(501).unwrap(), &plain).is_err()
    );
}

/// A queue whose two actions move up with these probabilities, and otherwise down.
fn queue(states: usize, ups: [&str; 2]) -> String {
    let line = |state: usize, action: usize| {
        let (up, down) = ((state + 1).min(states - 1), state.saturating_sub(1));
        let stay = q("1") - &q(ups[action]);
        format!("{state},{action},{down},{stay},0,0 {state},{action},{up},{},0,0", ups[action])
    };
    (0..2 * states).map(|pair| line(pair / 2, pair % 2)).collect::<Vec<_>>().join(" ")
}

#[test]
fn floats_redo_what_they_cannot_verify() {
    // Nature can send state 0 through state 1, which looks good for a million steps and is not.
    let lure = model::<f32>("0,0,0,1,.8,1 1,0,1,.999999,1,0 1,0,2,.000001,1,0 2,0,2,1,.1,0");
    let gain = evi::evaluate(&lure, &[0; 3], Nature::Optimistic).unwrap().gain;
    approx::assert_abs_diff_eq!(gain.as_slice(), &[0.8, 0.1, 0.1][..], epsilon = 1e-6);
    // The same in f64, with a lure that lasts 9^17 steps.
    let steps = (1..19).map(|state| {
        format!("{state},0,{},.1,1,0 {state},0,{},.9,1,0", state - 1, (state + 1).min(18))
    });
    let lines = format!("0,0,0,1,.1,0 {} 19,0,19,1,.8,.1", steps.collect::<Vec<_>>().join(" "));
    let gain = evi::evaluate(&model::<f64>(&lines), &[0; 20], Nature::Optimistic).unwrap().gain;
    approx::assert_abs_diff_eq!([gain[18], gain[19]][..], [0.1, 0.8][..], epsilon = 1e-12);

    // Going up from state k takes t(k) = (1 + 0.7 t(k - 1)) / 0.3 steps.
    let climbs = std::iter::successors(Some(1.0 / 0.3), |time| Some((1.0 + 0.7 * time) / 0.3));
    let diameter = evi::diameter(&model::<f32>(&queue(20, ["0.1", "0.3"]))).unwrap().unwrap();
    approx::assert_relative_eq!(f64::from(diameter), climbs.take(19).sum(), max_relative = 1e-4);

    // In f32 the budget falls short of the way down, or covers it, by less than it was rounded.
    for radius in ["0.6", "0.59999999"] {
        let brink = format!(
            "0,0,0,.7,1,{radius} 0,0,1,.1,1,{radius} 0,0,2,.2,1,{radius} 1,0,1,1,0,0 2,0,2,1,0,0"
        );
        let error = evi::evaluate(&model::<f32>(&brink), &[0; 3], Nature::Optimistic).unwrap_err();
        assert!(error.to_string().contains("rounding the model may have changed"), "{error}");
    }
}

fn right_or_refused<T: Scalar>(
    precision: T::Precision,
    model: &Model<Rational>,
    nature: Nature,
    answers: &mut usize,
) {
    let policy: Vec<_> =
        (0..model.state_count()).map(|state| model.pairs(state).next().unwrap().action()).collect();
    let Ok(found) = evi::evaluate(&model.convert_at::<T>(precision).unwrap(), &policy, nature)
    else {
        return;
    };
    let half_the_digits = 4.0 * 0.5_f64.powf(f64::from(T::format(precision).bits().unwrap()) / 2.0);
    for (found, truth) in
        exacts(&found.gain).into_iter().zip(&evi::evaluate(model, &policy, nature).unwrap().gain)
    {
        assert!((found - truth).to_f64().abs() <= half_the_digits, "{model:?} in {precision:?}");
    }
    *answers += 1;
}

#[test]
fn evaluations_in_floats_are_right_or_refused() {
    let rare = Family {
        radii: &["0", "0", "0", "1e-5", "0.2", "1"],
        support: &[1, 1, 2, 3],
        grain: &[2, 10, 3000],
        ..TIE_HEAVY
    };
    let mut answers = 0;
    for seed in 0..300 {
        let nature = if seed % 3 == 0 { Nature::Nominal } else { Nature::Optimistic };
        in_each_float!(right_or_refused, &rare.draw(&mut seeded(seed)), nature, &mut answers);
    }
    assert!(answers > 1600, "{answers}");
}

#[test]
fn a_state_between_two_classes_is_evaluated_in_floats() {
    // States 0, 4 and 1 go round and earn 1.6; state 3 joins them with probability 0.99.
    let chain = "0,0,4,1,.3,0 1,0,0,1,.8,0 2,0,2,1,.4,0 3,0,4,.99,0,0 3,0,2,.01,0,0 4,0,1,1,.5,0";
    let gain = evi::evaluate(&model::<f64>(chain), &[0; 5], Nature::Nominal).unwrap().gain;
    let round = 1.6 / 3.0;
    evi::approx::assert_abs_diff_eq!(
        gain.as_slice(),
        &[round, round, 0.4, 0.532, round][..],
        epsilon = 1e-14
    );
    let chain =
        "0,0,0,1,.8,0 1,0,0,.999,.9,0 1,0,2,.001,.9,0 2,0,3,1,1,0 3,0,4,1,.6,0 4,0,2,1,.3,0";
    let gain = evi::evaluate(&model::<f32>(chain), &[0; 5], Nature::Nominal).unwrap().gain;
    assert!((gain[1] - (0.999 * 0.8 + 0.001 * 1.9 / 3.0)).abs() < 1e-6, "{gain}");
}
