//! The stored cases: exact answers, and another solver's.

use evi::{Outcome, Rational, Scalar, Settings};

use crate::support::{Case, cases, exact, exacts, last, q};

fn reproduces<T: Scalar<Precision = ()>>(case: &Case) {
    let model = case.model::<T>(()).unwrap();
    let solution = last(&model, &case.settings());
    if !case.converges() {
        return assert!(
            matches!(solution.outcome(), Outcome::Cycle | Outcome::UnequalGains),
            "{}",
            case.name
        );
    }
    case.assert_decisions(&solution, &solution.rows(&model).unwrap());
    let (values, (low, high)) = (exacts(solution.values().unwrap()), solution.gain().unwrap());
    assert_eq!([exact(low), exact(high)], case.numbers("increments").unwrap()[..], "{}", case.name);
    if let Some(expected) = case.numbers("values") {
        assert_eq!(values, expected, "{}", case.name);
    } else {
        let gaps =
            values.into_iter().zip(case.numbers("values_decimal").unwrap()).map(|(a, b)| a - &b);
        gaps.for_each(|gap| assert!(q("-1e-35") < gap && gap < q("1e-35"), "{}", case.name));
    }
}

#[test]
fn exact_arithmetic_reproduces_every_case() {
    for case in cases("exact") {
        reproduces::<Rational>(&case);
        #[cfg(feature = "rug")]
        reproduces::<evi::rug::Rational>(&case);
        if case.answer["iterations"].as_u64().is_some_and(|iterations| iterations < 100) {
            reproduces::<num_rational::BigRational>(&case);
        }
    }
}

#[test]
fn f64_matches_the_peer() {
    for case in cases("peer") {
        let (answer, epsilon) = (&case.answer, case.epsilon().to_f64());
        let solution =
            evi::solve(&case.model::<f64>(()).unwrap(), &Settings::new(case.epsilon())).unwrap();
        assert_eq!(answer["iterations"], solution.iterations(), "{}", case.name);
        for (state, (action, value)) in
            solution.policy().iter().zip(solution.values().unwrap()).enumerate()
        {
            assert!(
                answer["best_actions"][state].as_array().unwrap().contains(&(*action).into()),
                "{}",
                case.name
            );
            // The peer breaks ties with noise of up to 1e-7 a sweep.
            assert!(
                (value - answer["values"][state].as_f64().unwrap()).abs()
                    <= 1e-7 * solution.iterations() as f64
            );
        }
        // Its gain comes from a linear program in f64.
        let ((low, high), gain) =
            (solution.gain().unwrap(), answer["optimal_gain"].as_f64().unwrap());
        assert!(
            low - 1e-12 <= gain && gain <= high + 1e-12 && high - low < 1.01 * epsilon,
            "{}",
            case.name
        );
    }
}
