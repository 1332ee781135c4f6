//! Runs that cannot converge end soon and say why, and those that can are left to.

use evi::{Error, Fault, Model, Outcome, Rational, Scalar, Set, Settings, standard};

use crate::support::{Family, TIE_HEAVY, holds, last, model, model_at, q, seeded, two_cycle};

#[test]
fn a_flat_span_is_no_stall_while_the_bias_moves() {
    let chain: Vec<_> = (0..300)
        .map(|state| format!("{state},0,{},1,{},0", (state + 1).min(299), state / 299))
        .collect();
    let solution = evi::solve(&model::<evi::f16>(&chain.join(" ")), &Settings::new(0.1)).unwrap();
    assert!(solution.iterations() == 300 && holds(&solution, &q("1")));
    for radius in [0.0, 0.01] {
        let river = standard::river_swim(3000).unwrap().with_radius(radius).unwrap();
        evi::solve(&river.convert::<f32>().unwrap(), &Settings::new(0.01)).unwrap();
    }
}

fn says_that_gains_differ<T: Scalar>(precision: T::Precision) {
    let fork = model_at::<T>("0,0,0,1,0,0 1,0,0,.3,0,0 1,0,2,.7,0,0 2,0,2,1,1,0", precision);
    // A periodic class, beside an absorbing state that only a radius lets the rest avoid.
    let periodic = model_at::<T>("0,0,1,1,1,0 1,0,0,1,0,0 2,0,2,1,0.25,0", precision);
    for (model, rich, poor) in
        [(fork, "from state 2 but", "from state 0;"), (periodic, "but", "from state 2;")]
    {
        for settings in [Settings::new(1e-3), Settings::new(1e-3).set(Set::Box).pessimistic()] {
            let solution = last(&model, &settings);
            let explanation = solution.explanation().unwrap();
            assert!(
                solution.outcome() == Outcome::UnequalGains && solution.iterations() <= 512,
                "{solution:?}"
            );
            assert!(explanation.contains(rich) && explanation.contains(poor), "{explanation}");
        }
    }
}

#[test]
fn unequal_gains_are_named_soon_in_every_scalar() {
    in_each_float!(says_that_gains_differ);
    says_that_gains_differ::<Rational>(());
    // Nature keeps state 0 from the trap, or leads it there.
    let trap = model::<f64>("0,0,0,.9,1,.4 0,0,1,.1,1,.4 1,0,1,1,0,0");
    assert_eq!(last(&trap, &Settings::new(1e-6)).outcome(), Outcome::UnequalGains);
    evi::solve(&trap, &Settings::new(1e-6).pessimistic()).unwrap();
    // A gap below epsilon is no obstacle, and a slow leak is no gap.
    evi::solve(&model::<f64>("0,0,0,1,1,0 1,0,1,1,0.999,0"), &Settings::new(0.01)).unwrap();
    let leak = model::<f64>("0,0,0,0.9999999999,1000,0 0,0,1,1e-10,1000,0 1,0,1,1,-1000,0");
    assert_eq!(
        last(&leak, &Settings::new(1e-6).max_iterations(5000)).outcome(),
        Outcome::IterationLimit
    );
}

fn sees_the_leak<T: Scalar>(precision: T::Precision) {
    // Nature can take all but a sliver from the way to state 1, so the gain is 1 everywhere.
    let balls = ["0.999", "0.9999", "0.99999999", "0.99999999999999999"]
        .map(|b| model_at::<T>(&format!("0,0,0,.5,0,{b} 0,0,1,.5,0,{b} 1,0,1,1,1,0"), precision));
    let short = || Settings::new(1e-3).max_iterations(600);
    for model in &balls {
        assert_ne!(
            last(model, &short().pessimistic()).outcome(),
            Outcome::UnequalGains,
            "{model:?}"
        );
    }
    let file = "state,action,next,reward,lower,upper\n0,0,0,0,0,1\n0,0,1,0,0,1e-9\n1,0,1,1,1,1";
    let boxes = Model::<T>::read_csv_with(file.as_bytes(), precision, evi::RowSums::Check).unwrap();
    assert_ne!(last(&boxes, &short()).outcome(), Outcome::UnequalGains, "{boxes:?}");
}

#[test]
fn a_leak_that_rounding_hides_is_no_gap() {
    in_each_float!(sees_the_leak);
    sees_the_leak::<Rational>(());
    // Here nature has room to spare, and keeps state 1 from the reward for ever.
    let shut = model::<f32>("0,0,0,1,1,.1 1,0,1,.99,0,.1 1,0,0,.01,0,.1");
    let settings = Settings::new(1e-3).set(Set::L1Support).pessimistic();
    assert_eq!(last(&shut, &settings).outcome(), Outcome::UnequalGains);
}

#[test]
fn gains_are_said_to_differ_just_where_they_do() {
    let (nominal, mut several) =
        (Family { radii: &["0", "0", "0", "0", "0.2"], support: &[1, 1, 2], ..TIE_HEAVY }, 0);
    for seed in 0..600 {
        let (model, settings) = (nominal.draw(&mut seeded(seed)), Settings::new(1e-6));
        let differ = evi::policy_iteration(&model, &settings).unwrap().gains().is_some();
        let solution = last(&model.convert::<f64>().unwrap(), &settings);
        assert_eq!(
            solution.outcome() == Outcome::UnequalGains,
            differ,
            "seed {seed}: {solution:?}"
        );
        several += usize::from(differ);
    }
    assert!(several > 20);
}

#[test]
fn an_exact_cycle_with_a_transient_state_is_called_a_cycle() {
    let lines = "0,0,1,1,1,0 1,0,0,1,0,0 2,0,2,.9,.3,0 2,0,0,.1,.3,0";
    let (cycle, settings) = (model::<Rational>(lines), Settings::new(1e-6).max_bits(2000));
    assert_eq!(last(&cycle, &settings).outcome(), Outcome::Cycle);
    evi::solve(&cycle, &settings.aperiodicity(0.5)).unwrap();
}

#[test]
fn a_remedy_is_named_only_where_it_exists() {
    let (slow, capped) = (model::<f64>(&two_cycle("0.002")), Settings::new(1e-6).max_iterations(7));
    let names_it = |settings: &Settings| {
        last(&slow, settings).explanation().unwrap().contains("policy iteration")
    };
    assert!(names_it(&capped) && names_it(&capped.clone().pessimistic().discount(0.999)));
    assert!(!names_it(&capped.horizon(100)));
    let huge = last(&model::<f32>("0,0,0,1,3e38,0"), &Settings::new(1e30).discount(0.5));
    assert_eq!(huge.outcome(), Outcome::Overflow);
}

#[test]
fn the_default_cap_follows_a_falling_span() {
    // The span is (1 - 1e-5)^(i - 1), which is below 1e-6 from i = 1,381,546.
    let switch =
        model::<f64>("0,0,0,.999995,1,0 0,0,1,.000005,1,0 1,0,0,.000005,0,0 1,0,1,.999995,0,0");
    let sweeps = evi::solve(&switch, &Settings::new(1e-6)).unwrap().iterations();
    assert!(sweeps.abs_diff(1_381_546) < 10, "{sweeps}");
}

#[test]
fn exact_policy_iteration_obeys_max_bits() {
    let exact: Model<Rational> =
        standard::garnet(12, 2, 12, 0.0..=0.0, 1).unwrap().convert().unwrap();
    let outcome = |bits| {
        let solution = evi::policy_iteration(&exact, &Settings::new(1e-6).max_bits(bits));
        solution.or_else(evi::SolveError::last_iterate).unwrap().outcome()
    };
    assert_eq!([outcome(300), outcome(30_000)], [Outcome::PrecisionLimit, Outcome::Converged]);
}

#[test]
fn stage_policies_past_the_limit_are_refused() {
    let error = evi::solve(&model::<f64>(&two_cycle("0")), &Settings::new(1.0).horizon(u64::MAX));
    assert!(matches!(error.map_err(Error::from), Err(Error::Input(Fault::Limit { .. }))));
    let undiscounted = Settings::new(1e-9).horizon(3).discount(1.0);
    assert_eq!(
        evi::solve(&model::<f64>("0,0,0,1,2,0"), &undiscounted).unwrap().values().unwrap()[0],
        6.0
    );
}
