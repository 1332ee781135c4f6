//! Every operation of `SoftFloat`, in every mode, against exact fractions.

use evi::{Precision, Rational, RoundingMode, Scalar, Scheme, SoftFloat, SoftFormat};
use rand::RngExt;

use crate::support::{Random, exact, pick, q, seeded};

/// A format as its definition has it.
#[derive(Clone, Copy, Debug)]
struct Definition {
    format: SoftFormat,
    fraction_bits: i32,
    min_exponent: i32,
    largest: f64,
    has_subnormals: bool,
}

impl Definition {
    fn ieee(exponent_bits: u32, fraction_bits: u32) -> Self {
        let (bias, format) = (
            (1 << (exponent_bits - 1)) - 1,
            SoftFormat::new(exponent_bits, fraction_bits).unwrap(),
        );
        let largest = libm::ldexp(2.0 - libm::ldexp(1.0, -(fraction_bits as i32)), bias);
        Self {
            format,
            fraction_bits: fraction_bits as i32,
            min_exponent: 1 - bias,
            largest,
            has_subnormals: true,
        }
    }

    fn flushing(self) -> Self {
        Self { format: self.format.without_subnormals(), has_subnormals: false, ..self }
    }

    /// The number with these fields.
    fn number(self, exponent: i32, fraction: u64) -> Option<f64> {
        let significand = fraction + (u64::from(exponent > 0) << self.fraction_bits);
        let value = libm::ldexp(
            significand as f64,
            self.min_exponent + (exponent - 1).max(0) - self.fraction_bits,
        );
        (value <= self.largest && (self.has_subnormals || exponent > 0 || fraction == 0))
            .then_some(value)
    }

    /// The results of rounding to nearest, up, down and towards zero.
    fn roundings(self, x: &Rational) -> [f64; 4] {
        let (numerator, denominator) =
            (x.numerator().magnitude().clone(), x.denominator().magnitude().clone());
        let in_units = |power: i32| match usize::try_from(power) {
            Ok(shift) => (numerator.clone(), &denominator << shift),
            Err(_) => (&numerator << -power as usize, denominator.clone()),
        };
        let guess = numerator.bits() as i32 - denominator.bits() as i32;
        let exponent = guess - i32::from(in_units(guess).0 < in_units(guess).1);
        let unit = match exponent < self.min_exponent {
            true => self.min_exponent - if self.has_subnormals { self.fraction_bits } else { 0 },
            false => exponent - self.fraction_bits,
        };
        let (above, below) = in_units(unit);
        let (whole, rest) = (u64::try_from(&above / &below).unwrap(), above % &below);
        let is_nearer_to_next = (&rest * 2_u8, whole % 2) > (below, 0);
        let [nearest, away, inwards] = [is_nearer_to_next, rest.bits() > 0, false].map(|next| {
            let size = libm::ldexp((whole + u64::from(next)) as f64, unit);
            if size > self.largest { f64::INFINITY } else { size }
        });
        if *x < Rational::default() {
            [-nearest, -inwards, -away, -inwards]
        } else {
            [nearest, away, inwards, inwards]
        }
    }

    fn check(self, a: f64, b: f64) {
        let (x, y) = (exact(&a), exact(&b));
        for operation in 0..if b == 0.0 { 3 } else { 4 } {
            let expected = self.roundings(&apply(operation, x.clone(), &y));
            let result = |mode| {
                let [a, b] =
                    [a, b].map(|number| SoftFloat::new(number, self.format.rounding(mode)));
                apply(operation, a, &b).to_f64()
            };
            let found =
                [RoundingMode::Nearest, RoundingMode::Up, RoundingMode::Down, RoundingMode::Zero]
                    .map(result);
            assert_eq!(
                found, expected,
                "operation {operation} on {a:e} and {b:e} in {}",
                self.format
            );
            assert!(
                expected[1..3].contains(&result(RoundingMode::Stochastic { seed: 5 })),
                "{operation} on {a:e} and {b:e}"
            );
        }
    }

    /// Often with an exponent near another's or near an end, and with few bits set or few clear.
    fn draw(self, random: &mut Random, near: f64) -> f64 {
        let (last, all) = (2 - 2 * self.min_exponent, (1_u64 << self.fraction_bits) - 1);
        let close = libm::ilogb(near).max(self.min_exponent) + 1
            - self.min_exponent
            - random.random_range(-2..self.fraction_bits + 4);
        let exponents = [
            random.random_range(0..=last),
            close,
            close,
            last / 2 + random.random_range(-3..3),
            random.random_range(0..3),
            last,
        ];
        let bit = 1 << random.random_range(0..self.fraction_bits);
        let fractions = [
            random.random::<u64>() & all,
            random.random::<u64>() & all,
            0,
            all,
            bit,
            bit | 1,
            all ^ bit,
        ];
        let size = self
            .number(pick(random, &exponents).clamp(0, last), pick(random, &fractions))
            .unwrap_or(0.0);
        if random.random() { size } else { -size }
    }
}

fn apply<T: Scalar>(operation: usize, a: T, b: &T) -> T {
    match operation {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        _ => a / b,
    }
}

#[test]
fn every_operation_at_eight_bits_is_correctly_rounded() {
    // The counts of numbers from zero up, and the largest, are those of the OCP specification.
    let ocp = Definition { format: SoftFormat::OCP_E4M3, largest: 448.0, ..Definition::ieee(4, 3) };
    assert_eq!(
        (Definition::ieee(5, 2).largest, SoftFormat::OCP_E5M2.largest()),
        (57_344.0, 57_344.0)
    );
    for (definition, count) in [
        (ocp, 127),
        (Definition::ieee(5, 2), 124),
        (Definition::ieee(4, 3).flushing(), 113),
        (Definition::ieee(3, 4), 112),
    ] {
        let codes = (0..128).map(|code| {
            (code >> definition.fraction_bits, code as u64 % (1 << definition.fraction_bits))
        });
        let sizes: Vec<f64> = codes
            .filter_map(|(exponent, fraction)| definition.number(exponent, fraction))
            .collect();
        assert_eq!(sizes.len(), count);
        let numbers: Vec<f64> = sizes.iter().flat_map(|&size| [size, -size]).collect();
        numbers.iter().for_each(|&a| numbers.iter().for_each(|&b| definition.check(a, b)));
    }
}

fn sampled_formats() -> impl Iterator<Item = Definition> {
    let widths = [
        (5, 10),
        (8, 7),
        (8, 23),
        (10, 24),
        (9, 24),
        (9, 25),
        (3, 30),
        (9, 50),
        (11, 1),
        (11, 20),
        (10, 51),
        (11, 51),
        (11, 52),
    ];
    widths
        .into_iter()
        .map(|(e, m)| Definition::ieee(e, m))
        .flat_map(|plain| [plain, plain.flushing()])
}

#[test]
fn sampled_operations_at_more_bits_are_correctly_rounded() {
    let mut random = seeded(1);
    for definition in sampled_formats() {
        for _ in 0..2500 {
            let a = definition.draw(&mut random, 1.0);
            definition.check(a, definition.draw(&mut random, a));
        }
    }
}

#[test]
fn conversions_round_once_and_to_nearest() {
    let mut random = seeded(2);
    for definition in sampled_formats() {
        for _ in 0..500 {
            // A number, plus half a step or so, plus next to nothing.
            let (a, format) =
                (definition.draw(&mut random, 1.0), definition.format.rounding(RoundingMode::Up));
            let step = exact(&libm::ldexp(
                1.0,
                libm::ilogb(a).max(definition.min_exponent) - definition.fraction_bits,
            ));
            let x = exact(&a)
                + step
                    * (q(pick(&mut random, &["0", "0.5", "0.5", "0.3"]))
                        + q(pick(&mut random, &["0", "1e-30", "-1e-30"])));
            assert_eq!(
                SoftFloat::from_rational(&x, format).to_f64(),
                definition.roundings(&x)[0],
                "{a:e} in {format}"
            );
            if let Some(double) = x.to_f64().to_rational() {
                assert_eq!(
                    SoftFloat::new(x.to_f64(), format).to_f64(),
                    definition.roundings(&double)[0],
                    "{a:e} in {format}"
                );
            }
        }
    }
}

#[test]
fn stochastic_rounding_is_unbiased() {
    const SEEDS: u32 = 10_000;
    let mut random = seeded(3);
    for definition in [
        Definition::ieee(4, 3),
        Definition::ieee(4, 3).flushing(),
        Definition::ieee(8, 23),
        Definition::ieee(11, 52),
    ] {
        for operation in (0..4).cycle().take(60) {
            let a = definition.draw(&mut random, 1.0);
            let b = Some(definition.draw(&mut random, a)).filter(|b| *b != 0.0).unwrap_or(3.0);
            let truth = apply(operation, exact(&a), &exact(&b));
            let [_, up, down, _] = definition.roundings(&truth);
            if up == down || !(up - down).is_finite() {
                continue;
            }
            let goes_up = |&seed: &u32| {
                let [a, b] = [a, b].map(|x| {
                    SoftFloat::new(x, definition.format.rounding(RoundingMode::Stochastic { seed }))
                });
                apply(operation, a, &b).to_f64() == up
            };
            let chance = ((truth - exact(&down)) / (exact(&up) - exact(&down))).to_f64();
            let (count, mean) =
                ((0..SEEDS).filter(goes_up).count() as f64, f64::from(SEEDS) * chance);
            assert!(
                (count - mean).abs() <= 4.5 * (mean * (1.0 - chance)).sqrt() + 1.0,
                "{count} for {mean}: {operation} on {a:e} and {b:e}"
            );
        }
    }
}

#[test]
fn a_stochastic_sum_does_not_stagnate() {
    // Each term is 1/16 of a step, so the sum's variance is 4096 (1/16) (15/16) steps squared.
    let sum = |seed, term_first: bool| {
        let [one, term] = [1.0, libm::ldexp(1.0, -14)].map(|x| {
            SoftFloat::new(x, SoftFormat::F16.rounding(RoundingMode::Stochastic { seed }))
        });
        (0..4096).fold(one, |sum, _| if term_first { term + sum } else { sum + term }).to_f64()
    };
    for term_first in [false, true] {
        let mean = (0..100).map(|seed| sum(seed, term_first)).sum::<f64>() / 100.0;
        assert!((mean - 1.25).abs() < 4.5 * 240_f64.sqrt() / 1024.0 / 10.0, "{mean}");
    }
}

#[test]
fn names_read_back_and_bad_ones_say_why() {
    for name in [
        "e4m3",
        "ocp-e4m3",
        "tf32",
        "e5m10",
        "f16:up",
        "e5m2:stochastic",
        "bf16:stochastic9:ftz",
        "e4m3/f32:zero",
        "bf16/mp80",
    ] {
        assert_eq!(name.parse::<Scheme>().unwrap().to_string(), name);
    }
    assert_eq!("ocp-e5m2".parse::<Precision>().unwrap(), "e5m2".parse().unwrap());
    for (name, cause) in [
        ("e12m3", "from 3 to 11"),
        ("e5m0", "from 1 to 52"),
        ("e5", "e<E>m<M>"),
        ("f16:odd", "nearest, up"),
        ("e5m1:up", "one more"),
        ("single", "mp<BITS>"),
    ] {
        let error = name.parse::<Precision>().unwrap_err().to_string();
        assert!(error.contains(cause), "{name}: {error}");
    }
}
