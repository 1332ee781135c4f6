//! Warm starts, stepping, reuse and limits.

use evi::{Outcome, Rational, Set, Settings, SolveError, Solver, standard};

use crate::support::{
    EVERY_LAYOUT, TIE_HEAVY, Wide, exact, holds, last, model, pick, q, seeded, two_cycle,
};

#[test]
fn ties_have_no_noise_and_no_slack() {
    for (second, action) in [("0.50001", 1), ("0.5", 0)] {
        let model = model::<f64>(&format!("0,0,0,1,0.5,0 0,1,0,1,{second},0"));
        assert_eq!(evi::solve(&model, &Settings::new(1e-9)).unwrap().policy(), [action]);
    }
}

#[test]
fn a_warm_start_is_used_with_its_own_order() {
    let mut solver = Solver::new(&Settings::new(1e-6));
    let sticky = model::<f64>("0,0,0,.9,1,0 0,0,1,.1,1,0 1,0,0,.1,0,0 1,0,1,.9,0,0");
    let warm = solver.start_from(&sticky, &[5.0, 0.0]).unwrap().finish().unwrap();
    assert!(warm.iterations() == 1 && holds(warm, &q("1/2")));
    let even = model::<Rational>("0,0,0,.5,0,.4 0,0,1,.5,0,.4 1,0,0,.5,0,.4 1,0,1,.5,0,.4");
    assert_eq!(
        evi::backup(&even, &Settings::new(1.0), &[1.into(), 0.into()]).unwrap().values[1],
        q("0.7")
    );
}

#[test]
fn the_default_cap_lets_slow_runs_finish() {
    let solution = evi::solve(&model::<f64>(&two_cycle("0.002")), &Settings::new(1e-6)).unwrap();
    assert!(solution.iterations() == 13_810 && holds(&solution, &q("1/1.999")));
    // ln(0.01) / ln(1 - 2^-18) is 1,207,215.4.
    let slower = evi::solve(&model::<f64>(&two_cycle("1/131072")), &Settings::new(0.01)).unwrap();
    assert_eq!(slower.iterations(), 1_207_217);
    let leak = model::<f64>("0,0,0,0.999999999999,1,0 0,0,1,1e-12,1,0 1,0,1,1,0,0");
    let hopeless = last(&leak, &Settings::new(0.01));
    assert_eq!((hopeless.outcome(), hopeless.iterations()), (Outcome::IterationLimit, 1_000_000));
}

#[test]
fn an_iterate_is_an_interval_and_not_the_exact_gain() {
    let chain = model::<Rational>("0,0,0,.9,1,0 0,0,1,.1,1,0 1,0,0,.2,0,0 1,0,1,.8,0,0");
    let solution = evi::solve(&chain, &Settings::new(1e-6)).unwrap();
    assert!(solution.gain().is_some_and(|(low, high)| *low < q("2/3") && q("2/3") < *high));
    assert_eq!(
        evi::policy_iteration(&chain, &Settings::new(1e-6)).unwrap().gain(),
        Some((&q("2/3"), &q("2/3")))
    );
}

#[test]
fn failures_name_a_remedy_and_carry_the_last_iterate() {
    let slow = model::<Rational>(&two_cycle("0.002"));
    for (model, settings, outcome, remedy) in [
        (&slow, Settings::new(1e-6).max_iterations(7), Outcome::IterationLimit, "policy iteration"),
        (&slow, Settings::new(1e-6).max_bits(1000), Outcome::PrecisionLimit, "more bits"),
        (&model(&two_cycle("0")), Settings::new(1e-6), Outcome::Cycle, "aperiodicity"),
    ] {
        let error = evi::solve(model, &settings).unwrap_err();
        assert!(error.to_string().contains(remedy));
        let SolveError::Unconverged(last) = error else { panic!() };
        assert!(last.outcome() == outcome && last.iterations() < 130 && holds(&last, &q("0.5002")));
    }
}

#[test]
fn a_run_can_be_watched_and_stopped() {
    let model = model::<f64>(&two_cycle("1"));
    let mut solver = Solver::new(&Settings::new(0.2));
    let mut run = solver.start(&model).unwrap();
    assert_eq!((run.span(), run.policy()), (None, None));
    let watched: Vec<_> = (0..5).map(|_| (run.step(), *run.span().unwrap())).collect();
    let done = Some(Outcome::Converged);
    assert_eq!(watched, [(None, 1.0), (None, 0.5), (None, 0.25), (done, 0.125), (done, 0.125)]);
    let stopped = solver.start(&model).unwrap().stop();
    assert!(
        stopped.outcome() == Outcome::Stopped
            && stopped.iterations() == 1
            && holds(stopped, &q("2/3"))
    );
}

#[test]
fn a_reused_solver_forgets_the_last_run() {
    let (mut random, plain) = (seeded(8), Settings::new(1e-4).max_iterations(50));
    let (mut double, mut wide) = (Solver::new(&plain), Solver::new(&plain));
    let choices = [
        plain.clone().set(Set::Box),
        plain.clone().pessimistic().discount(0.5),
        plain.clone().horizon(3),
        plain.clone().aperiodicity(0.5),
        plain,
    ];
    for round in 0..60 {
        let (model, settings) = (
            if round % 5 == 0 { EVERY_LAYOUT } else { TIE_HEAVY }.draw(&mut random),
            pick(&mut random, &choices),
        );
        let (a, b) = (
            model.convert::<f64>().unwrap(),
            model.convert_at::<Wide>(pick(&mut random, &[20, 90])).unwrap(),
        );
        double.configure(&settings);
        wide.configure(&settings);
        assert_eq!(
            double.solve(&a).cloned().or_else(SolveError::last_iterate).unwrap(),
            last(&a, &settings)
        );
        assert_eq!(
            wide.solve(&b).cloned().or_else(SolveError::last_iterate).unwrap(),
            last(&b, &settings)
        );
    }
}

#[test]
fn values_keep_growing_in_a_narrow_type() {
    // A plain sum in f16 sticks at 2048.
    let steady = model::<evi::f16>("0,0,0,1,1,0");
    assert_eq!(
        exact(&last(&steady, &Settings::new(1.0).horizon(5000)).values().unwrap()[0]),
        q("5000")
    );
}

#[test]
fn solutions_compare_with_approx() {
    let (river, settings) = (standard::river_swim(6).unwrap(), Settings::new(1e-3));
    let (exact, single) =
        (last(&river, &settings), last(&river.convert::<f32>().unwrap(), &settings));
    approx::assert_relative_eq!(exact, single, epsilon = 1e-5, max_relative = 1e-4);
    approx::assert_abs_diff_ne!(exact, single, epsilon = 1e-9);
    approx::assert_abs_diff_ne!(exact, last(&river, &Settings::new(1e-4)), epsilon = 100.0);
}
