//! Precision studies, on cases whose stories are known.

use evi::{
    Agreement, Cause, Decision, Ensemble, Fate, Outcome, Precision, Rational, Scheme, Set,
    Settings, Study, Trial, standard,
};

use crate::support::{case, model, q, two_cycle};

fn trial(name: &str, precision: Precision) -> Trial {
    let case = case(name);
    Study::new(&case.model(()).unwrap(), &case.settings(), &[]).unwrap().trial(precision).unwrap()
}

fn causes(trial: &Trial) -> Vec<(usize, Decision, Cause)> {
    trial
        .differences
        .iter()
        .map(|difference| (difference.state, difference.decision, difference.cause))
        .collect()
}

#[test]
fn differences_are_found_and_explained() {
    // 0.1 + 0.2 beats 0.3 by rounding alone, at the second sweep.
    let tie = trial("tie-actions-decimal", Precision::F64);
    assert_eq!(
        (causes(&tie), tie.first_difference, tie.policy_loss),
        (vec![(0, Decision::Action, Cause::TrueTie)], Some(2), Some(0.0))
    );

    // The better action gains 2^-30 in a state that is visited 5/8 of the time.
    let near = trial("near-tie-actions-f32", Precision::F32);
    assert_eq!(
        (causes(&near), near.first_difference, near.agreement),
        (vec![(0, Decision::Action, Cause::NearTie)], Some(1), Agreement::Differs)
    );
    assert_eq!(
        (near.differences[0].gap, near.policy_loss),
        (2_f64.powi(-30), Some(0.625 * 2_f64.powi(-30)))
    );
    assert_eq!((near.input_error, near.arithmetic_error), (2_f64.powi(-30), 0.0));
    assert_eq!(trial("near-tie-actions-f32", Precision::F64).agreement, Agreement::Same);

    // Stopping a sweep early leaves the mass where it was, which costs 0.025.
    let early = trial("span-equals-epsilon-f64", Precision::F64);
    assert_eq!(
        (
            early.iterations,
            early.first_difference,
            early.differences[0].decision,
            early.differences[0].gap
        ),
        (1, Some(1), Decision::Row, 0.025)
    );

    // One sweep is too few to see that waiting pays.
    let lure = model("0,0,0,1,1,1 0,1,1,1,0,0 1,0,1,1,1.0001,0");
    let wrong =
        Study::new(&lure, &Settings::new(1e-5), &[]).unwrap().trial(Precision::Bf16).unwrap();
    assert_eq!(
        (wrong.outcome, wrong.agreement, wrong.residual),
        (Outcome::PrecisionLimit, Agreement::Unconverged, 1e-4)
    );
    assert_eq!(causes(&wrong), [(0, Decision::Row, Cause::NearTie)]);
}

#[test]
fn a_real_error_is_called_one() {
    // Waiting in state 0 loses 1e-4 a step, which bf16 cannot see; the way out costs 1/2 once.
    let lure = model("0,0,0,1,1,0 0,1,1,1,0.5,0 1,0,1,1,1.0001,0 2,0,0,1,1,0 2,1,1,1,0.75,0");
    let trial =
        Study::new(&lure, &Settings::new(1e-5), &[]).unwrap().trial(Precision::Bf16).unwrap();
    assert_eq!(
        causes(&trial),
        [(0, Decision::Action, Cause::NearTie), (2, Decision::Action, Cause::RealError)]
    );
    assert_eq!(trial.policy_loss, Some(1e-4));
}

#[test]
fn spans_and_errors_are_the_hand_worked_ones() {
    let halving = trial("span-equals-epsilon-dyadic", Precision::F32);
    assert_eq!(halving.spans, [1.0, 0.5, 0.25, 0.125, 0.0625, 0.03125]);
    assert_eq!(
        (halving.residual, halving.bias_error, halving.first_difference),
        (0.03125, 0.0, None)
    );
    assert!(
        halving.gain_error < Some(1e-7) && (halving.gain_width.unwrap() - 0.03125).abs() < 1e-5
    );
    // These numbers are exact in f32, so all its error is arithmetic.
    let growth = trial("growth-false-stop", Precision::F32);
    assert!(growth.input_error == 0.0 && growth.arithmetic_error > 0.0);
}

#[test]
fn the_literal_iteration_shows_its_false_stops() {
    let case = case("growth-false-stop");
    let model = case.model(()).unwrap();
    let study = Study::new(&model, &case.settings(), &[]).unwrap();
    let [half, single, double] = [Precision::F16, Precision::F32, Precision::F64]
        .map(|precision| study.literal(precision).unwrap());
    assert_eq!(
        [half.iterations, single.iterations, double.iterations],
        [Some(97), Some(328), Some(437)]
    );
    assert_eq!(
        [half.agreement, single.agreement, double.agreement],
        [Agreement::FalseStop, Agreement::FalseStop, Agreement::Same]
    );
    assert!((single.residual.unwrap() - 2.9e-5).abs() < 1e-6);
    assert_eq!(study.true_gain(), Some(&q("1/2")));
}

#[test]
fn the_fewest_bits_are_not_monotone() {
    // 1 + 2^-30 needs 31 bits.
    let near = case("near-tie-actions-f32");
    let bits = Study::new(&near.model(()).unwrap(), &near.settings(), &[])
        .unwrap()
        .fewest_bits(20..=40)
        .unwrap();
    assert_eq!(
        (bits.first(&[Agreement::Same]), bits.safe_from(&[Agreement::Same, Agreement::Differs])),
        (Some(31), Some(20))
    );
    let tie = case("tie-actions-decimal");
    let bits = Study::new(&tie.model(()).unwrap(), &tie.settings(), &[])
        .unwrap()
        .fewest_bits(12..=53)
        .unwrap();
    assert!(
        bits.first(&[Agreement::Same]).is_some() && bits.safe_from(&[Agreement::Same]).is_none()
    );
}

#[test]
fn every_set_and_criterion_can_be_studied() {
    let (river, plain) =
        (standard::river_swim(4).unwrap().with_radius(0.1).unwrap(), Settings::new(1e-4));
    let mut all = vec![
        plain.clone().set(Set::L1Support).pessimistic(),
        plain.clone().set(Set::Box).discount(0.9),
        plain.clone().horizon(9),
        plain.clone().aperiodicity(0.5),
    ];
    all.extend(cfg!(feature = "rug").then(|| plain.clone().set(Set::Kl)));
    for (at, settings) in all.iter().enumerate() {
        let study = Study::new(&river, settings, &[Precision::F64, Precision::Bits(100)]).unwrap();
        assert_eq!(
            study.reference_precision(),
            if at == 4 { Precision::Bits(456) } else { Precision::Exact }
        );
        for trial in study.trials().into_iter().map(Result::unwrap) {
            assert!(
                trial.agreement == Agreement::Same
                    && trial.bias_error < 1e-13
                    && trial.arithmetic_error > 0.0,
                "{trial:?}"
            );
        }
        assert!(study.literal(Precision::F64).is_err());
    }
    let slow = model(&two_cycle("0.002"));
    assert_eq!(
        Study::new(&slow, &plain.max_bits(1000), &[]).unwrap().reference_precision(),
        Precision::Bits(384)
    );
}

#[test]
fn a_figure_is_what_its_name_says_or_absent() {
    let river = standard::river_swim(4).unwrap().with_radius(0.1).unwrap();
    let discounted = Study::new(&river, &Settings::new(1e-4).discount(0.5), &[]).unwrap();
    assert_eq!(
        (discounted.true_gain(), discounted.trial(Precision::F64).unwrap().gain_error),
        (None, None)
    );
    // Nature keeps a quarter of the mass in the state that pays nothing, which so has 4/7 of the time.
    let cycle = model(&two_cycle("1/2"));
    let worst = Study::new(&cycle, &Settings::new(1e-4).pessimistic(), &[]).unwrap();
    assert_eq!(worst.true_gain(), Some(&crate::support::q("3/7")));
    assert_eq!(worst.trial(Precision::F64).unwrap().policy_loss, Some(0.0));
    let capped = Study::new(&river, &Settings::new(1e-4).max_iterations(3), &[]).unwrap();
    assert_eq!(capped.agreement(Precision::F64).unwrap(), Agreement::Capped);
    assert_eq!(capped.trial(Precision::F64).unwrap().agreement, Agreement::Capped);
}

#[test]
fn values_have_their_errors_under_a_discount_and_a_horizon() {
    // f16 pays 0.0999755859375 for a tenth, twice in all.
    let tenth = model::<Rational>("0,0,0,1,0.1,0");
    for settings in [Settings::new(0.01).discount(0.5), Settings::new(0.01).horizon(2)] {
        let trial = Study::new(&tenth, &settings, &[]).unwrap().trial(Precision::F16).unwrap();
        assert_eq!((trial.value_error, trial.gain_error), (Some(4.8828125e-5), None));
        assert!(trial.value_width > Some(2.0 * 4.8828125e-5));
    }
}

#[test]
fn a_large_model_in_any_scalar_has_its_true_gain_and_certified_decisions() {
    // Each of 300 states leads to the next, and one of them pays.
    let lines: Vec<_> = (0..300)
        .map(|state| format!("{state},0,{},1,{},0", (state + 1) % 300, u8::from(state == 0)))
        .collect();
    let ring =
        Study::within(&model::<f32>(&lines.join(" ")), &Settings::new(1e-3), &[], 1.0).unwrap();
    assert!((ring.true_gain().unwrap() - q("1/300")).to_f64().abs() < 1e-35);

    // Rounding breaks this grid's ties, and there is no time for an exact run.
    let (grid, settings) =
        (standard::grid(6, 6).unwrap().with_radius(q("0.01")).unwrap(), Settings::new(1e-6));
    let hurried = Study::within(&grid, &settings, &[], 1e-3).unwrap();
    assert!(hurried.reference_precision() == Precision::F64 && hurried.certified().is_some());
    assert_eq!(hurried.reference().policy(), evi::solve(&grid, &settings).unwrap().policy());
    assert!(hurried.trial(Precision::F64).unwrap().input_error.is_nan());
}

#[test]
fn an_ensemble_counts_each_fate() {
    // Waiting gains 2^-10 more, which bf16 cannot see. Only the odd models have the choice.
    let lure = |seed| {
        Ok(model::<Rational>(
            ["0,0,0,1,1,0", "0,0,0,1,1,0 0,1,0,1,1.0009765625,0"][seed as usize % 2],
        ))
    };
    let schemes = ["e4m3", "bf16", "bf16/f32"].map(|name| name.parse::<Scheme>().unwrap());
    let ensemble = Ensemble::new(0..5, lure, &Settings::new(1e-5), &schemes).unwrap();
    let counts = schemes.map(|scheme| {
        [Fate::Same, Fate::Wrong, Fate::Refused].map(|fate| ensemble.count(scheme, fate))
    });
    assert_eq!(counts, [[0, 0, 5], [3, 2, 0], [5, 0, 0]]);
}
