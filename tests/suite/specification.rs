//! The solver against the literal iteration, and the statements of the termination proof.

use evi::{Model, Rational, Settings, reference};
use rand::RngExt;

use crate::support::{
    EVERY_LAYOUT, Family, Random, TIE_HEAVY, dense_rows, distribution, model, pick, q, ratio,
    seeded, two_cycle,
};

fn assert_is_the_specification(model: &Model<Rational>, epsilon: &Rational) {
    let (iterations, step) = reference::solve(model, epsilon, 10_000).unwrap().unwrap();
    let solution = evi::solve(model, &Settings::new(epsilon.clone())).unwrap();
    assert_eq!(
        (solution.iterations(), solution.policy(), solution.values()),
        (iterations, &step.policy[..], Some(&step.values))
    );
    let rows: Vec<Vec<_>> = step.rows.row_iter().map(|row| row.iter().cloned().collect()).collect();
    assert_eq!(dense_rows(&solution.rows(model).unwrap()), rows);
    assert!(
        evi::iteration_bound(model, &Settings::new(epsilon.clone())).unwrap().unwrap()
            >= iterations
    );
}

#[test]
fn exact_arithmetic_equals_the_reference_within_the_iteration_bound() {
    let mut random = seeded(1);
    for _ in 0..1500 {
        assert_is_the_specification(
            &TIE_HEAVY.draw(&mut random),
            &q(pick(&mut random, &["0.1", "0.01", "1e-4"])),
        );
    }
    let all_but_whole =
        Family { radii: &["1.99999999999999999998"], support: &[90], ..EVERY_LAYOUT };
    let flat = (1..18).flat_map(|state| {
        (1..18).map(move |next| format!(" {state},0,{next},1/17,0,1.99999999999999999998"))
    });
    for model in [
        all_but_whole.draw(&mut random),
        model(&format!("0,0,0,1,1,1{}", flat.collect::<String>())),
    ] {
        assert_is_the_specification(&model, &q("1e-30"));
    }
    for _ in 0..8 {
        assert_is_the_specification(&EVERY_LAYOUT.draw(&mut random), &q("0.02"));
    }
}

fn values(random: &mut Random, states: usize) -> Vec<Rational> {
    (0..states).map(|_| ratio(random.random_range(-4..=4), 3)).collect()
}

#[test]
fn the_row_is_feasible_is_the_reference_s_and_attains_the_support_formula() {
    let mut random = seeded(2);
    for _ in 0..4000 {
        let (states, zero) = (pick(&mut random, &[1, 2, 3, 5, 40]), Rational::default());
        let (centre, values) =
            (distribution(&mut random, states, 30, 60), values(&mut random, states));
        let radius = ratio(random.random_range(0..=25), 10);
        let best = evi::transfer(&centre, &radius, &values).unwrap();
        assert_eq!(best, reference::transfer(&centre, &radius, &values).unwrap());

        let distance = best
            .row
            .iter()
            .zip(&centre)
            .fold(zero.clone(), |sum, (a, b)| sum + &(a.max(b).clone() - a.min(b)));
        assert!(best.row.iter().all(|mass| *mass >= zero) && distance <= radius);
        assert_eq!(best.row.iter().fold(zero.clone(), |sum, mass| sum + mass), 1.into());

        // The budget goes to the top value, and the best part of the centre stays.
        let budget = (radius / &2.into()).min(1.into());
        let mut best_first: Vec<_> = values.iter().zip(centre).collect();
        best_first.sort_by(|a, b| b.cmp(a));
        let (mut formula, mut staying) =
            (budget.clone() * best_first[0].0, Rational::from(1) - &budget);
        for (value, mass) in best_first {
            let kept = mass.min(staying.clone());
            staying -= &kept;
            formula += &(kept * value);
        }
        assert_eq!(best.value, formula);
    }
}

#[test]
fn a_backup_contracts_the_span_by_one_minus_eta() {
    let (mut random, settings) = (seeded(3), Settings::new(1.0));
    let whole_simplex = Family { radii: &["2", "5"], ..TIE_HEAVY };
    for round in 0..1000 {
        let model = if round % 4 == 0 { &whole_simplex } else { &TIE_HEAVY }.draw(&mut random);
        let [v, w] = [(); 2].map(|()| values(&mut random, model.state_count()));
        let [fv, fw] =
            [&v, &w].map(|values| evi::backup(&model, &settings, values).unwrap().values);
        assert_eq!(fv, reference::backup(&model, &v).unwrap().next);
        let gap = |a: &[Rational], b: &[Rational]| {
            evi::span(&a.iter().zip(b).map(|(a, b)| a.clone() - b).collect::<Vec<_>>()).unwrap()
        };
        assert!(
            gap(fv.as_slice(), fw.as_slice()) <= (Rational::from(1) - &model.eta()) * &gap(&v, &w)
        );
        if round % 4 == 0 {
            assert!(
                model.eta() == 1.into()
                    && evi::solve(&model, &Settings::new(1e-30)).unwrap().iterations() <= 2
            );
        }
    }
}

#[test]
fn the_iteration_bound_is_attained_and_has_its_special_cases() {
    let bound = |lines: &str, epsilon| {
        evi::iteration_bound(&model::<Rational>(lines), &Settings::new(q(epsilon))).unwrap()
    };
    assert_eq!(bound(&two_cycle("0.002"), "1e-6"), Some(13_810));
    assert_eq!(bound(&two_cycle("1/67108864"), "0.01"), Some(618_095_479));
    // The span at sweep 5 is exactly epsilon.
    assert_eq!(bound(&two_cycle("1"), "1/16"), Some(6));
    assert_eq!(bound("0,0,1,1,0,0 1,0,0,1,0,0", "1e-6"), Some(1));
    assert_eq!(bound(&two_cycle("2"), "1e-6"), Some(2));
    assert_eq!(bound("0,0,1,1,1,0 1,0,0,1,0,1", "1e-6"), None);
    let tiny = evi::iteration_bound(&model::<f32>(&two_cycle("1e-12")), &Settings::new(1e-6))
        .unwrap()
        .unwrap();
    assert!((2.76e13..2.77e13).contains(&(tiny as f64)));
}

#[test]
fn published_maximisers() {
    use evi::{ConfidenceSet, Set};
    let qs = |texts: &str| texts.split(' ').map(q).collect::<Vec<_>>();
    let (centre, values) = (qs(".2 .7 .1 0"), qs("10 4 32 122"));
    assert_eq!(
        evi::transfer(&centre, &q(".5"), &values).unwrap().row.as_slice(),
        qs(".2 .45 .1 .25")
    );
    assert_eq!(evi::transfer(&centre, &q("1"), &values).unwrap().row.as_slice(), qs(".2 .2 .1 .5"));
    assert_eq!(
        Set::L1.minimize(&centre, &q(".5"), &values).unwrap().row.as_slice(),
        qs(".05 .95 0 0")
    );
    for (radius, least) in [("0", "2.3"), ("1", "1.1"), ("2", "1")] {
        assert_eq!(
            Set::L1.minimize(&qs(".4 .3 .1 .2"), &q(radius), &qs("1 2 5 4")).unwrap().value,
            q(least)
        );
    }
}
