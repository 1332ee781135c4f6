//! A scalar from outside the crate that does not round correctly: the sum of two `f64`.

use std::ops::{AddAssign, DivAssign, MulAssign, Neg, SubAssign};

use evi::{Agreement, Format, Outcome, Rational, Scalar, Settings, Study, standard};

use crate::policy_families::{any_problem, bounds_hold, exact_answer};
use crate::support::{TIE_HEAVY, last, seeded};

/// The low part is at most half a step of the high one, so the parts compare in turn.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct DoubleDouble {
    high: f64,
    low: f64,
}

impl DoubleDouble {
    fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }
}

impl AddAssign<&Self> for DoubleDouble {
    fn add_assign(&mut self, other: &Self) {
        let (highs, lows) = (Self::sum(self.high, other.high), Self::sum(self.low, other.low));
        let rough = Self::sum(highs.high, highs.low + lows.high);
        *self = Self::sum(rough.high, rough.low + lows.low);
    }
}

impl SubAssign<&Self> for DoubleDouble {
    fn sub_assign(&mut self, other: &Self) {
        *self += -*other;
    }
}

impl MulAssign<&Self> for DoubleDouble {
    fn mul_assign(&mut self, other: &Self) {
        let high = self.high * other.high;
        *self = Self::sum(
            high,
            self.high.mul_add(other.high, -high) + (self.high * other.low + self.low * other.high),
        );
    }
}

impl DivAssign<&Self> for DoubleDouble {
    fn div_assign(&mut self, other: &Self) {
        let high = self.high / other.high;
        *self = Self::sum(high, (*self - Self { high, low: 0.0 } * other).high / other.high);
    }
}

impl Neg for DoubleDouble {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

evi::operators!(DoubleDouble);

impl Scalar for DoubleDouble {
    type Precision = ();

    fn precision(&self) {}

    /// An operation errs by up to about 16 roundoffs of 106 bits. The low part underflows first.
    fn format((): ()) -> Format {
        Format::Float { bits: 100, min_exponent: -900, max_exponent: 1023 }
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
        let high = value.to_f64();
        Self::sum(high, high.to_rational().map_or(0.0, |high| (value - high).to_f64()))
    }

    fn to_rational(&self) -> Option<Rational> {
        Some(self.high.to_rational()? + self.low.to_rational()?)
    }
}

#[test]
fn double_doubles_keep_the_guarantees() {
    let mut converged = 0;
    for seed in 0..100 {
        let (model, settings) = any_problem(&TIE_HEAVY, &mut seeded(seed));
        let solution = last(
            &model.convert::<DoubleDouble>().unwrap(),
            &settings.clone().epsilon(1e-25).max_iterations(300),
        );
        assert!(bounds_hold(&solution, &exact_answer(&model, &settings)), "seed {seed}");
        converged += usize::from(solution.outcome() == Outcome::Converged);
    }
    assert!(converged > 50, "{converged}");
}

#[test]
fn double_doubles_can_be_a_trial() {
    let river = standard::river_swim(6).unwrap();
    let trial = Study::new(&river, &Settings::new(1e-25), &[])
        .unwrap()
        .trial_in::<DoubleDouble>("dd", ())
        .unwrap();
    assert_eq!(
        (trial.name.as_str(), trial.precision.bits(), trial.agreement),
        ("dd", Some(100), Agreement::Same)
    );
    assert!(
        trial.gain_error < Some(1e-25) && (1e-35..1e-29).contains(&trial.bias_error),
        "{trial:?}"
    );
}
