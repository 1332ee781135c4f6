//! What a given policy earns, and the diameter.

use evi::{
    Model, ModelBuilder, Nature, Rational, Scalar, Set, Settings, SolveError, evaluate_policy,
    evaluate_randomized, standard,
};
use rand::RngExt;

use crate::policy_families::{BRITTLE, any_problem, bounds_hold};
use crate::support::{
    Family, TIE_HEAVY, dense_rows, distribution, exacts, model, q, ratio, seeded,
};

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

#[test]
fn a_randomised_policy_is_evaluated_by_hand() {
    // In state 0, action 0 stays and pays 1; action 1 pays 3, and falls to state 1 half the time.
    let lines = "0,0,0,1,1,0 0,1,0,.5,3,.5 0,1,1,.5,3,.5 1,0,0,1,0,0";
    let (model, mixture) = (model::<Rational>(lines), ["1/2", "1/2", "1"].map(q));
    // A step from state 0 pays 2, and falls with probability f: the gain is 2 / (1 + f).
    let support = Settings::new(1e-9).set(Set::L1Support);
    for (settings, fall) in [(support.clone(), "1/8"), (support.clone().pessimistic(), "3/8")] {
        let solution = evaluate_randomized(&model, &mixture, &settings).unwrap();
        let gain = q("2") / (q("1") + q(fall));
        assert_eq!(solution.gain(), Some((&gain, &gain)));
        assert_eq!(dense_rows(&solution.rows(&model).unwrap())[0], [q("1") - q(fall), q(fall)]);
    }
    let two_steps = evaluate_randomized(&model, &mixture, &support.clone().horizon(2)).unwrap();
    assert_eq!(exacts(two_steps.values().unwrap()), ["15/4", "2"].map(q));

    // Staying is worth 2. Action 1 once, and staying from then on, is worth 3 + (3/4 · 2 + 1/4 · 1) / 2.
    let staying = evaluate_policy(&model, &[0, 0], &support.clone().discount(0.5)).unwrap();
    assert_eq!(staying.action_values(&model).unwrap().as_slice(), ["2", "31/8", "1"].map(q));

    for (mixture, cause) in [
        (&["1/2", "1/2"][..], "expected 3 probabilities, one for each pair, found 2"),
        (
            &["1/2", "1/4", "1"],
            "the sum of the policy's probabilities in state 0 is 0.75, but must be 1",
        ),
        (
            &["3/2", "-1/2", "1"],
            "state 0, action 1: the policy's probability is -0.5, but must be at least 0",
        ),
    ] {
        let mixture: Vec<Rational> = mixture.iter().map(|text| q(text)).collect();
        assert_eq!(evaluate_randomized(&model, &mixture, &support).unwrap_err().to_string(), cause);
    }
}

/// The mean under a mixture of each state's action values, by one ordinary backup for each action.
fn mixed_backup(
    model: &Model<Rational>,
    settings: &Settings,
    mixture: &[Rational],
    values: &[Rational],
) -> Vec<Rational> {
    let (mut means, mut probabilities) = (vec![q("0"); values.len()], mixture.iter());
    let mut solver = evi::Solver::new(&settings.clone().horizon(1));
    let step = solver.start_from(model, values).unwrap().finish().unwrap().clone();
    let of_actions = step.action_values(model).unwrap();
    for (state, mean) in means.iter_mut().enumerate() {
        of_actions
            .of_state(state)
            .zip(&mut probabilities)
            .for_each(|((_, value), probability)| *mean += value * probability);
    }
    means
}

fn holds_for_mixture<T: Scalar>(
    precision: T::Precision,
    (model, settings): &(Model<Rational>, Settings),
    mixture: &[Rational],
    truth: &[Rational],
    converged: &mut usize,
) {
    let mixture: Vec<T> = mixture.iter().map(|share| T::from_rational(share, precision)).collect();
    let settings =
        settings.clone().epsilon(0.5_f64.powi(T::format(precision).bits().unwrap() as i32 / 2));
    let solution =
        evaluate_randomized(&model.convert_at::<T>(precision).unwrap(), &mixture, &settings);
    *converged += usize::from(solution.is_ok());
    assert!(
        bounds_hold(&solution.or_else(SolveError::last_iterate).unwrap(), truth),
        "{model:?} in {precision:?}"
    );
}

#[test]
fn mixtures_solve_their_equations_and_floats_bound_them() {
    let mut converged = 0;
    for seed in 0..200 {
        let mut random = seeded(seed);
        let problem = any_problem(&BRITTLE, &mut random);
        let (model, settings) = &problem;
        let of_state = |state| distribution(&mut random, model.pairs(state).count(), 3, 4);
        let mixture: Vec<Rational> = (0..model.state_count()).flat_map(of_state).collect();
        let solution = evaluate_randomized(model, &mixture, settings).unwrap();
        let (truth, high) = solution.gain_bounds().or(solution.value_bounds()).unwrap();
        let along = |t: &str| match solution.gain() {
            Some(_) => exacts(&(solution.bias() + truth.map(|gain| gain * q(t)))),
            None => exacts(&truth),
        };
        let backed_up =
            mixed_backup(model, settings, &mixture, &along("1000000000000000000000000000000"));
        assert!(
            truth == high && backed_up == along("1000000000000000000000000000001"),
            "seed {seed}"
        );
        in_each_float!(holds_for_mixture, &problem, &mixture, truth.as_slice(), &mut converged);
    }
    assert!(converged > 900, "{converged}");
}

#[test]
fn the_optimal_policy_earns_the_optimal_gains() {
    for seed in 0..400 {
        let (model, settings) = any_problem(&BRITTLE, &mut seeded(seed));
        let best = evi::policy_iteration(&model, &settings).unwrap();
        let earned = evaluate_policy(&model, best.policy(), &settings).unwrap();
        assert_eq!(
            (earned.gain_bounds(), earned.value_bounds()),
            (best.gain_bounds(), best.value_bounds()),
            "seed {seed}"
        );
    }
}

#[test]
fn several_classes_get_the_bias_that_averages_to_zero_in_each() {
    // The two-cycle's bias is 1/4 and -1/4, and that of state 2 is 0.
    let apart = model::<Rational>("0,0,1,1,1,0 1,0,0,1,0,0 2,0,2,1,7,0");
    let evaluation = evi::evaluate(&apart, &[0; 3], Nature::Pessimistic).unwrap();
    assert_eq!(exacts(&evaluation.bias), ["0", "-1/2", "-1/4"].map(q));
}

/// The diameter by value iteration on the travel times to each target.
fn iterated_diameter(model: &Model<f64>) -> f64 {
    let to = |target: usize| {
        let mut times = vec![0.0; model.state_count()];
        for _ in 0..3000 {
            for state in (0..times.len()).filter(|&state| state != target) {
                let options = model.pairs(state).map(|pair| {
                    1.0 + pair.transitions().map(|(next, p)| p * times[next]).sum::<f64>()
                });
                times[state] = options.fold(f64::INFINITY, f64::min);
            }
        }
        times.into_iter().fold(0.0, f64::max)
    };
    (0..model.state_count()).map(to).fold(0.0, f64::max)
}

#[test]
fn diameters_agree_with_iterated_travel_times() {
    let mut models = vec![standard::grid(5, 4).unwrap().convert().unwrap()];
    models.extend((0..6).map(|seed| standard::garnet(24, 3, 2, 0.1..=0.1, seed).unwrap()));
    models.retain(evi::is_communicating);
    assert!(models.len() > 3);
    for model in models {
        let truth = iterated_diameter(&model);
        approx::assert_relative_eq!(
            evi::diameter(&model).unwrap().unwrap(),
            truth,
            max_relative = 1e-8
        );
        let exactly = evi::diameter(&model.convert::<Rational>().unwrap()).unwrap().unwrap();
        approx::assert_relative_eq!(exactly.to_f64(), truth, max_relative = 1e-8);
    }
}

#[test]
fn the_diameter_from_a_start_leaves_out_what_it_cannot_reach() {
    // The even states are a ring that moves on a third of the time. Each odd one leads anywhere.
    let (mut random, mut builder) = (seeded(1), ModelBuilder::new(1200).unwrap());
    for state in 0..1200 {
        let next = if state % 2 == 0 { (state + 2) % 1200 } else { random.random_range(0..1200) };
        builder
            .pair(state, 0, q("0"), q("0"), [(state, ratio(2, 3)), (next, ratio(1, 3))])
            .unwrap();
    }
    let model = builder.build().unwrap().convert::<f64>().unwrap();
    approx::assert_relative_eq!(
        evi::diameter_from(&model, 4).unwrap().unwrap(),
        3.0 * 599.0,
        max_relative = 1e-8
    );
    assert_eq!(
        (evi::diameter(&model).unwrap(), evi::diameter_from(&model, 1).unwrap()),
        (None, None)
    );
    assert!(evi::diameter_from(&model, 1200).is_err());
}
