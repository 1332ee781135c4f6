//! Examples worked by hand, in every scalar. Their numbers fit in eight bits.

use evi::{ConfidenceSet, Outcome, Rational, Scalar, Set, Settings, Solver, reference};

use crate::support::{dense_rows, exact, exacts, holds, last, model_at, q, two_cycle};

fn qs(texts: &str) -> Vec<Rational> {
    texts.split(' ').map(q).collect()
}

fn numbers<T: Scalar>(texts: &str, precision: T::Precision) -> Vec<T> {
    texts.split(' ').map(|text| T::from_text(text, precision).unwrap()).collect()
}

fn transfers<T: Scalar>(precision: T::Precision) {
    let examples = [
        // Centre, radius, values, row, value.
        ("1/4 1/2 1/4", "1/2", "1 0 4", "1/4 1/4 1/2", "9/4"),
        ("1/4 1/2 1/4", "5/4", "1 0 4", "1/8 0 7/8", "29/8"),
        ("1/4 1/2 1/4", "0", "1 0 4", "1/4 1/2 1/4", "5/4"),
        ("1/4 3/4 0", "7", "1 0 4", "0 0 1", "4"),
        // Of the top states the last receives, and the other keeps its mass.
        ("1/4 1/2 1/4", "1", "0 1 1", "0 1/2 1/2", "1"),
        // Of the lowest states the first gives first.
        ("1/2 1/2 0", "1/2", "0 0 1", "1/4 1/2 1/4", "1/4"),
        ("1/2 1/2", "2", "3 3", "1/2 1/2", "3"),
        ("1/2 1/2", "1/2", "-0 0", "1/2 1/2", "0"),
    ];
    for (centre, radius, values, row, value) in examples {
        let [centre, radius, values] =
            [centre, radius, values].map(|texts| numbers::<T>(texts, precision));
        for best in [
            evi::transfer(&centre, &radius[0], &values),
            reference::transfer(&centre, &radius[0], &values),
        ] {
            let best = best.unwrap();
            assert_eq!((exacts(&best.row), exact(&best.value)), (qs(row), q(value)));
        }
    }
    let [centre, radius, values] =
        ["1/2 1/4 1/4 0", "1/4", "0 2 4 8"].map(|texts| numbers::<T>(texts, precision));
    for (set, best, worst) in [
        (Set::L1Support, "3/8 1/4 3/8 0", "5/8 1/4 1/8 0"),
        (Set::Box, "1/4 0 1/2 1/4", "3/4 1/4 0 0"),
    ] {
        assert_eq!(exacts(&set.maximize(&centre, &radius[0], &values).unwrap().row), qs(best));
        assert_eq!(exacts(&set.minimize(&centre, &radius[0], &values).unwrap().row), qs(worst));
    }
    assert_eq!(exact(&evi::span(&numbers::<T>("1 -2 1/2", precision)).unwrap()), q("3"));
}

fn solves<T: Scalar>(precision: T::Precision) {
    let settings = Settings::new(0.125);
    // u_1 = (1, 0), the rows become (3/4, 1/4), and both increments are then 3/4.
    let model = model_at::<T>("0,0,0,.5,1,.5 0,0,1,.5,1,.5 1,0,0,.5,0,.5 1,0,1,.5,0,.5", precision);
    let solution = evi::solve(&model, &settings).unwrap();
    assert_eq!(
        (solution.iterations(), exacts(solution.values().unwrap()), exacts(solution.bias())),
        (2, qs("1 0"), qs("0 -1"))
    );
    assert_eq!(dense_rows(&solution.rows(&model).unwrap()), [qs("3/4 1/4"), qs("3/4 1/4")]);
    assert!(holds(&solution, &q("3/4")) && exact(&model.eta()) == q("1/4"));
    let next = evi::backup(&model, &settings, &numbers("4 0", precision)).unwrap();
    assert_eq!(
        (exacts(&next.values), exacts(&next.bias), exact(&next.span)),
        (qs("4 3"), qs("0 -1"), q("3"))
    );

    // The spans are 1, 1/2, 1/4, 1/8 and 1/16, and the test is strict.
    let halving =
        model_at::<T>("0,0,0,.75,1,0 0,0,1,.25,1,0 1,0,0,.25,0,0 1,0,1,.75,0,0", precision);
    assert_eq!(evi::solve(&halving, &settings).unwrap().iterations(), 5);
    assert_eq!(
        reference::solve(&halving, &T::from_f64(0.125, precision), 9).unwrap().unwrap().0,
        5
    );
    // Its bias is (2, 0), so a warm start there stops at once.
    let mut solver = Solver::new(&settings);
    let warm = solver.start_from(&halving, &numbers("5 3", precision)).unwrap().finish().unwrap();
    assert!(
        warm.iterations() == 1
            && exacts(warm.values().unwrap()) == qs("5 3")
            && holds(warm, &q("1/2"))
    );

    // The vector returned is u_{i-1}, not u_i.
    let single = evi::solve(&model_at::<T>("0,0,0,1,1,0", precision), &settings).unwrap();
    assert_eq!((single.iterations(), exacts(single.values().unwrap())), (1, qs("0")));
    // The span is of the increments, not of their sizes.
    let signed = evi::solve(
        &model_at::<T>("0,0,0,.5,1,0 0,0,1,.5,1,0 1,0,0,.5,-1,0 1,0,1,.5,-1,0", precision),
        &settings,
    )
    .unwrap();
    assert!(signed.iterations() == 2 && holds(&signed, &q("0")));
    // No action is invented in the gap between 0 and 2.
    let gapped =
        evi::solve(&model_at::<T>("0,0,0,1,-1,0 0,2,0,1,-2,0", precision), &settings).unwrap();
    assert!(gapped.policy() == [0] && holds(&gapped, &q("-1")) && !holds(&gapped, &q("0")));

    let tied = model_at::<T>("0,3,0,1,.5,0 0,7,0,1,.5,0", precision);
    assert_eq!(evi::solve(&tied, &settings).unwrap().policy(), [3]);
    assert_eq!(
        evi::solve(&tied.with_action_order(&[7, 3]).unwrap(), &settings).unwrap().policy(),
        [7]
    );
    let twins = model_at::<T>("0,0,0,1,0,2 1,0,1,1,1,0 2,0,2,1,1,0", precision);
    for (order, row) in [([0, 1, 2], "0 0 1"), ([2, 1, 0], "0 1 0")] {
        let model = twins.clone().with_state_order(&order).unwrap();
        assert_eq!(
            dense_rows(&evi::solve(&model, &settings).unwrap().rows(&model).unwrap())[0],
            qs(row)
        );
    }
}

fn other_criteria<T: Scalar>(precision: T::Precision) {
    let (cycle, settings) = (model_at::<T>(&two_cycle("0"), precision), Settings::new(0.25));
    let stuck = last(&cycle, &settings);
    assert!(
        stuck.outcome() == Outcome::Cycle && stuck.iterations() <= 4 && holds(&stuck, &q("1/2"))
    );
    let damped = evi::solve(&cycle, &settings.clone().aperiodicity(0.5)).unwrap();
    assert!(holds(&damped, &q("1/2")) && exacts(damped.bias()) == qs("0 -1/2"));
    assert_eq!(dense_rows(&damped.rows(&cycle).unwrap()), [qs("0 1"), qs("1 0")]);
    let by_policies = evi::policy_iteration(&cycle, &settings).unwrap();
    assert!(holds(&by_policies, &q("1/2")) && exacts(by_policies.bias()) == qs("0 -1/2"));

    let discounted =
        evi::solve(&model_at::<T>("0,0,0,1,-1,0", precision), &settings.clone().discount(0.75))
            .unwrap();
    assert_eq!(exacts(discounted.values().unwrap()), qs("-4"));
    // Cashing in pays 1 once. Moving on pays 3 a step later, which is too late at the last stage.
    let choice = model_at::<T>("0,0,2,1,1,0 0,1,1,1,0,0 1,0,2,1,3,0 2,0,2,1,0,0", precision);
    let staged = evi::solve(&choice, &Settings::new(2.0).horizon(2)).unwrap();
    assert!(
        staged.stage_policies().eq([[1, 0, 0], [0, 0, 0]])
            && exacts(staged.values().unwrap()) == qs("3 3 0")
    );
    // Nature moves a quarter of the mass to state 1, so both increments are 1/4.
    let model = model_at::<T>("0,0,0,.5,1,.5 0,0,1,.5,1,.5 1,0,0,.5,0,.5 1,0,1,.5,0,.5", precision);
    let robust = evi::solve(&model, &settings.pessimistic()).unwrap();
    assert!(
        holds(&robust, &q("1/4")) && dense_rows(&robust.rows(&model).unwrap())[0] == qs("1/4 3/4")
    );
}

macro_rules! suite {
    ($($(#[$only:meta])* $name:ident: $scalar:ty = $precision:expr;)*) => {$(
        $(#[$only])*
        #[test]
        fn $name() {
            transfers::<$scalar>($precision);
            solves::<$scalar>($precision);
            other_criteria::<$scalar>($precision);
        }
    )*};
}

suite! {
    double: f64 = ();
    single: f32 = ();
    half: evi::f16 = ();
    brain: evi::bf16 = ();
    emulated: evi::Emulated = 30;
    simba: evi::Simba<f64> = ();
    rational: Rational = ();
    num_rational: num_rational::BigRational = ();
    #[cfg(feature = "rug")] mpfr: evi::rug::Float = 200;
    #[cfg(feature = "rug")] gmp: evi::rug::Rational = ();
}
