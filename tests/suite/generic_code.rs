//! This crate's numbers in code that is written for std, num-traits, approx and nalgebra.

use std::collections::HashSet;
use std::fmt::Display;
use std::iter::Sum;

use evi::approx::{assert_abs_diff_eq, assert_abs_diff_ne, assert_relative_eq};
use evi::nalgebra::{ClosedAddAssign, ClosedMulAssign, DMatrix, Matrix2};
use evi::num_traits::{FromPrimitive, Signed, ToPrimitive};
use evi::{Emulated, NumFloat, Rational, Scalar, Settings, Simba, Unwrap, standard};

use crate::support::{model, q};

/// Written against the packages' own traits alone.
fn behaves_as_a_number<T>(number: impl Fn(f64) -> T)
where
    T: evi::nalgebra::Scalar + Signed + ClosedAddAssign + ClosedMulAssign,
    T: FromPrimitive + ToPrimitive + Sum + Display,
{
    let matrix = |entries: [f64; 4]| Matrix2::from_row_slice(&entries.map(&number));
    let (a, b) = (matrix([1.0, 2.0, 3.0, 4.0]), matrix([0.5, -1.0, 0.25, 0.0]));
    assert_eq!(&a * &b + Matrix2::identity(), matrix([2.0, -1.0, 2.5, -2.0]));
    assert_eq!(a.iter().cloned().sum::<T>().to_i64(), Some(10));
    assert_eq!((number(-7.5) % number(2.0)).abs(), number(1.5));
    assert_eq!(T::from_i32(-3).unwrap().signum() / number(4.0), number(-0.25));
    assert_eq!(number(12.0).to_string(), "12");
}

#[test]
fn nalgebra_adds_and_multiplies_matrices_of_each() {
    behaves_as_a_number(|x| Rational::from_f64(x, ()));
    behaves_as_a_number(|x| Emulated::from_f64(x, 40));
    behaves_as_a_number(Simba);
    behaves_as_a_number(NumFloat);
}

#[test]
fn fractions_hash_by_value_and_show_their_lowest_terms() {
    let unreduced = q("1/6") + q("1/6") + q("1/3");
    assert_eq!(HashSet::from([unreduced.clone(), q("2/3"), q("0.5")]).len(), 2);
    assert_eq!((unreduced.numerator(), unreduced.denominator()), (2.into(), 3u8.into()));
    assert_relative_eq!(unreduced, q("0.667"), max_relative = q("1e-3"));
    assert_abs_diff_ne!(unreduced, q("0.667"), epsilon = q("1e-4"));
}

#[test]
fn a_function_over_scalar_writes_plain_arithmetic() {
    fn blend<T: Scalar>(a: T, b: T, weight: &T) -> T {
        a * weight + b * (weight.one_like() - weight) + T::zero_at(weight.precision())
    }
    assert_eq!(blend(q("3"), q("6"), &q("1/3")), q("5"));
    assert_eq!(blend(4.0_f32, 8.0, &0.25), 7.0);
}

#[test]
fn plain_matrices_go_in_and_plain_numbers_come_out() {
    // Two states swap with probability 1/2 and the first pays 1, so the gain is (1 + b) / 2.
    let (rows, rewards) = ([DMatrix::repeat(2, 2, 0.5)], DMatrix::identity(2, 1));
    let model = Simba::<f64>::model(&rows, &rewards, &DMatrix::repeat(2, 1, 0.25)).unwrap();
    let solution = evi::solve(&model, &Settings::new(1e-9)).unwrap();
    let (low, high) = solution.gain().plain().unwrap();
    assert!(low <= 0.625 && 0.625 <= high && high - low < 1e-9);
    assert_eq!(solution.bias().plain().as_slice(), [0.0, -1.0]);
    assert_eq!(rewards.map(Simba).plain(), rewards);
}

#[test]
fn solutions_convert_outward_and_compare_by_their_numbers() {
    let river = standard::river_swim(6).unwrap();
    let exact = evi::solve(&river, &Settings::new(1e-9)).unwrap();
    let single = exact.convert::<f32>().unwrap();
    let ((low, high), (below, above)) = (exact.gain().unwrap(), single.gain().unwrap());
    assert!(below.to_rational().unwrap() <= *low && *high <= above.to_rational().unwrap());
    assert_eq!((single.policy(), single.iterations()), (exact.policy(), exact.iterations()));

    let sooner = evi::solve(&river.convert::<f64>().unwrap(), &Settings::new(1e-4)).unwrap();
    assert_abs_diff_ne!(exact, sooner, epsilon = 0.01);
    assert_abs_diff_eq!(exact.numbers(), sooner.numbers(), epsilon = 0.01);
    assert_abs_diff_ne!(exact.numbers(), sooner.numbers(), epsilon = 1e-8);
}

#[test]
fn a_solution_displays_its_verdict_and_policy() {
    let solution = evi::solve(&model::<Rational>("0,0,0,1,1,0 0,1,0,1,3,0"), &Settings::new(1.0));
    assert_eq!(
        solution.unwrap().to_string(),
        "converged after 1 iteration\ngain from 3 to 3\nstate  action  bias\n    0       1  0"
    );
}

#[test]
fn a_displayed_solution_rounds_its_gain_outwards_and_counts_states_as_its_file_does() {
    // The nearest f64 to a third lies below it.
    let solution = evi::solve(&model::<Rational>("1,0,1,1,1/3,0"), &Settings::new(1.0)).unwrap();
    let text = solution.to_string();
    assert!(text.contains("gain from 0.3333333333333333 to 0.33333333333333337\n"), "{text}");
    assert!(text.ends_with("\n    1       0  0"), "{text}");
}

#[test]
fn formats_treat_exact_and_emulated_numbers_as_floats() {
    fn in_every_format(x: impl Display) -> String {
        format!("{x:.0} {x:.3} {x:+.1} {x:09.2} {x:8.1} {x:*<8.1} {x:.30}")
    }
    for x in [0.0625, -0.0625, 0.5, 1.5, -2.5, 0.0, 99.96875, 1e-9] {
        assert_eq!(in_every_format(Rational::from_f64(x, ())), in_every_format(x));
        assert_eq!(in_every_format(Emulated::from_f64(x, 60)), in_every_format(x));
    }
    assert_eq!(format!("{:6}|{:+}", q("-1/16"), q("2/3")), " -1/16|+2/3");
}
