//! Policy iteration and the diameter, on models whose answers are known.

use std::ops::ControlFlow;

use evi::{
    Error, Fault, Model, Outcome, Rational, Scalar, Set, Settings, SolveError, policy_iteration,
    reference, standard,
};

use crate::policy_families::{bounds_hold, searched};
use crate::support::{cases, exact, holds, model, q, ratio, two_cycle};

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
fn an_observer_can_stop_the_sweeps_that_follow_the_last_policy() {
    // The leaks are exact, and the bias too long for f64 at this epsilon.
    let (leak, mut calls) = (2_f64.powi(-30), 0);
    let rows = [1.0 - leak, leak, 6.0 * leak, 1.0 - 6.0 * leak];
    let slow = Model::from_slices(2, 1, &rows, &[1.0, 0.0], &[0.0; 2]).unwrap();
    let result = evi::policy_iteration_with(&slow, &Settings::new(1e-19), |_| {
        calls += 1;
        if calls < 4 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let solution = result.or_else(evi::SolveError::last_iterate).unwrap();
    assert_eq!((solution.outcome(), solution.iterations()), (Outcome::Stopped, 1));
    assert!(crate::support::holds(&solution, &q("6/7")));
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
fn what_is_not_covered_is_refused_by_name() {
    let (small, plain) = (model::<Rational>(&two_cycle("1")), Settings::new(1e-6));
    for (settings, cause) in [
        (plain.clone().set(Set::Box), "sets other"),
        (plain.clone().pessimistic(), "pessimism"),
        (plain.clone().discount(0.5), "a discount"),
        (plain.clone().horizon(2), "a horizon"),
    ] {
        assert!(evi::certify(&small, &settings).unwrap_err().to_string().contains(cause));
    }
    let error = policy_iteration(&small, &plain.clone().horizon(2)).unwrap_err();
    assert_eq!(error.to_string(), "policy iteration does not cover a horizon; `solve` does");

    let long = standard::river_swim(100_001).unwrap();
    let error = policy_iteration(&long, &plain).unwrap_err();
    assert_eq!(
        error.to_string(),
        "100001 states in policy iteration is more than the limit of 100000"
    );
    assert!(matches!(evi::diameter(&long), Err(Error::Input(Fault::Limit { .. }))));
}

#[test]
fn a_run_can_be_watched_capped_and_stopped() {
    let (grid, settings) =
        (standard::grid(30, 30).unwrap().convert::<f64>().unwrap(), Settings::new(1e-9));
    let mut seen = Vec::new();
    let whole = evi::policy_iteration_with(&grid, &settings, |progress| {
        seen.push(progress.policies);
        ControlFlow::Continue(())
    })
    .unwrap();
    assert!(seen.len() > 1 && seen.into_iter().eq(1..=whole.iterations()));

    let stopped = evi::policy_iteration_with(&grid, &settings, |_| ControlFlow::Break(()));
    let capped = policy_iteration(&grid, &settings.max_iterations(1));
    for (early, outcome) in [(stopped, Outcome::Stopped), (capped, Outcome::IterationLimit)] {
        let early = early.or_else(SolveError::last_iterate).unwrap();
        assert_eq!((early.outcome(), early.iterations()), (outcome, 1));
        assert!(holds(&early, &exact(whole.gain().unwrap().0)));
    }
}

/// A walk that gains one with probability `up` and else loses one, until it has nothing or `top`.
/// Only the top pays.
fn ruin(top: usize, up: &str) -> Model<Rational> {
    let step = |state: usize| {
        format!("{state},0,{},{up},0,0 {state},0,{},{},0,0", state + 1, state - 1, q("1") - q(up))
    };
    model(&format!(
        "0,0,0,1,0,0 {top},0,{top},1,1,0 {}",
        (1..top).map(step).collect::<Vec<_>>().join(" ")
    ))
}

#[test]
fn each_state_of_a_gambler_has_its_own_gain() {
    // The chance of reaching N from k is k / N in a fair game, and (1 - ρ^k) / (1 - ρ^N) if the odds are ρ to 1.
    let powers = |odds: &str| {
        std::iter::successors(Some(q("1")), |power| Some(power * q(odds)))
            .take(301)
            .collect::<Vec<_>>()
    };
    let chances = |odds: &str| {
        powers(odds).iter().map(|power| (q("1") - power) / (q("1") - &powers(odds)[300])).collect()
    };
    let fair = (0..=300).map(|state| ratio(state, 300)).collect();
    for (up, truth) in [("1/2", fair), ("2/3", chances("1/2")), ("1/4", chances("3"))] {
        let (model, truth): (_, Vec<Rational>) = (ruin(300, up), truth);
        assert_eq!(policy_iteration(&model, &Settings::new(1e-9)).unwrap().gains().unwrap(), truth);
        let double =
            policy_iteration(&model.convert::<f64>().unwrap(), &Settings::new(1e-9)).unwrap();
        let (low, high) = double.gain_bounds().unwrap();
        assert!(bounds_hold(&double, &truth) && (high - low).max() < 2e-9, "{up}");
        assert!(bounds_hold(&double.convert::<f32>().unwrap(), &truth));
        assert!(
            double
                .action_values(&model.convert::<f64>().unwrap())
                .unwrap_err()
                .to_string()
                .contains("gains that differ")
        );
    }
}

#[test]
fn a_huge_bias_in_states_that_are_left_for_good_does_not_hide_the_gain() {
    // The queue drifts up and pays 1, but after some 9^40 steps it empties, and then pays 1/4 for ever.
    let step = |state: usize| {
        format!("{state},0,{},.1,1,0 {state},0,{},.9,1,0", state - 1, (state + 1).min(40))
    };
    let lure = model::<f64>(&format!(
        "0,0,0,1,.25,0 {}",
        (1..=40).map(step).collect::<Vec<_>>().join(" ")
    ));
    let solution = policy_iteration(&lure, &Settings::new(1e-12)).unwrap();
    assert!(
        holds(&solution, &q("1/4")) && solution.gains().is_none() && solution.bias().min() < -1e38
    );
}

#[test]
fn the_precision_is_picked_to_suit_the_bias_and_epsilon() {
    // Two states that swap once in 10^400 steps, three times as often one way as the other.
    let stay = |leave: &str| q("1") - q(leave);
    let rare = model::<Rational>(&format!(
        "0,0,0,{},1,0 0,0,1,1e-400,1,0 1,0,0,3e-400,0,0 1,0,1,{},0,0",
        stay("1e-400"),
        stay("3e-400")
    ));
    let outcome = searched(&rare.convert::<f64>().unwrap(), &Settings::new(1e-6)).outcome();
    assert_eq!(outcome, Outcome::PrecisionLimit);
    for epsilon in ["1e-6", "1e-500"].map(q) {
        let solution = evi::solve_precisely(&rare, &Settings::new(epsilon.clone())).unwrap();
        let (low, high) = solution.gain().unwrap();
        assert!(holds(&solution, &q("3/4")) && high - low < epsilon);
    }
    // v = 1 / (1 - γ) in the state that pays, which nature never leaves.
    let (cycle, lost) = (model::<Rational>(&two_cycle("2")), q("1e-30"));
    let solution =
        evi::solve_precisely(&cycle, &Settings::new(1e-20).discount(q("1") - &lost)).unwrap();
    assert!(bounds_hold(&solution, &[q("1e30"), q("1e30") - q("1")]));
}

#[test]
fn kl_balls_get_more_bits_only_from_mpfr() {
    let cycle = model::<Rational>(&two_cycle("0.1"));
    let solved = |epsilon: f64| {
        evi::solve_precisely(&cycle, &Settings::new(epsilon).set(Set::Kl))
            .map_err(|error| error.to_string())
    };
    // State 0 stays with probability 1 - e^-b, and the gain is 1 / (1 + e^-b).
    approx::assert_abs_diff_eq!(
        solved(1e-9).unwrap().gain().unwrap().0.to_f64(),
        1.0 / (1.0 + (-0.1_f64).exp()),
        epsilon = 1e-9
    );
    assert_eq!(
        solved(1e-40).err().is_some_and(|message| message.contains("`rug` feature")),
        !cfg!(feature = "rug")
    );
}

#[test]
fn a_queue_whose_first_policies_have_huge_biases_is_solved() {
    let file = std::fs::File::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/cases/controlled-queue.csv"
    ))
    .unwrap();
    let solution =
        policy_iteration(&Model::<f64>::read_csv(file).unwrap(), &Settings::new(1e-8)).unwrap();
    approx::assert_abs_diff_eq!(*solution.gain().unwrap().0, 0.916_810_404_7, epsilon = 1e-9);
}

#[test]
fn the_policy_takes_a_rare_way_that_the_scalar_cannot_see() {
    // Action 1 pays nothing until nature, with a tiny radius, moves it to the state that pays 1 for ever.
    fn takes_it<T: Scalar<Precision = ()>>(radius: f64, settings: Settings) {
        let lines = format!("0,0,0,1,.5,0 0,1,0,1,0,{} 1,0,1,1,1,0", exact(&radius));
        let solution = policy_iteration(&model::<T>(&lines), &settings).unwrap();
        assert_eq!(solution.policy(), [1, 0], "{solution}");
    }
    takes_it::<f64>(1e-17, Settings::new(1e-6));
    takes_it::<f64>(1e-17, Settings::new(1e15).discount(q("1") - q("1e-20")));
    takes_it::<f32>(0.5_f64.powi(24), Settings::new(1e-3).set(Set::Box));
}

#[test]
fn gains_that_the_scalar_cannot_hold_to_epsilon_have_not_converged() {
    let third = model::<f32>("0,0,0,1,100,0 1,0,1,1,0,0 2,0,0,.25,0,0 2,0,2,.25,0,0 2,0,1,.5,0,0");
    let outcomes = [1e-9, 1e-4].map(|epsilon| searched(&third, &Settings::new(epsilon)).outcome());
    assert_eq!(outcomes, [Outcome::PrecisionLimit, Outcome::Converged]);
}
