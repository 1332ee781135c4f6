//! Rounding, text and exact arithmetic.

use evi::{Emulated, NumberError, Rational, Scalar, bf16, f16};
use num_rational::BigRational;
use rand::RngExt;

use crate::support::{exact, pick, q, ratio, seeded};

#[test]
fn decimals_round_as_the_standard_library_rounds_them() {
    let mut random = seeded(9);
    for _ in 0..20_000 {
        let range = pick(&mut random, &[5, 60, 345]);
        let text = format!(
            "{}e{}",
            random.random::<i64>() >> random.random_range(0..63),
            random.random_range(-range..range)
        );
        let (double, single) = (text.parse::<f64>().unwrap(), text.parse::<f32>().unwrap());
        assert_eq!(
            (f64::from_rational(&q(&text), ()), f32::from_rational(&q(&text), ())),
            (double, single),
            "{text}"
        );
        assert_eq!(f64::from_text(&text, ()).ok(), double.is_finite().then_some(double), "{text}");
        assert_eq!(f32::from_text(&text, ()).ok(), single.is_finite().then_some(single), "{text}");
    }
}

/// Probes each side of the midpoint between every two neighbours, closer than `f64` can see.
fn rounds_once<T: Scalar<Precision = ()>>(from_bits: fn(u16) -> T) {
    for bits in (0..0x7fff).step_by(7).filter(|&bits| from_bits(bits + 1).is_finite()) {
        let (below, above) = (from_bits(bits), from_bits(bits + 1));
        let middle = (exact(&below) + &exact(&above)) / &2.into();
        let (nudge, even) = (middle.clone() * &q("1e-30"), from_bits(bits + bits % 2));
        for (value, nearest) in [
            (middle.clone() - &nudge, &below),
            (middle.clone() + &nudge, &above),
            (middle.clone(), &even),
        ] {
            assert_eq!(T::from_rational(&value, ()), *nearest);
        }
        let near = middle.to_f64();
        assert_eq!(
            [near.next_down(), near, near.next_up()].map(|x| T::from_f64(x, ())),
            [below, even, above]
        );
    }
}

#[test]
fn sixteen_bit_floats_round_once() {
    rounds_once(f16::from_bits);
    rounds_once(bf16::from_bits);
    // The nearest f64 is the midpoint between 1 and the next number.
    assert_eq!(f16::from_text("1.000488281250000000000000001", ()), Ok(f16::from_bits(0x3c01)));
    assert_eq!(f32::from_text("1.00000005960464477539062500001", ()), Ok(1.000_000_1));
    assert_eq!(
        (f16::from_text("65519.9", ()), f16::from_text("65520", ())),
        (Ok(f16::MAX), Err(NumberError::Overflow))
    );
}

fn reads_back<T: Scalar>(precision: T::Precision) {
    let mut random = seeded(10);
    for _ in 0..1500 {
        let scale = q(pick(&mut random, &["1", "1e-7", "1e-41", "1e30", "1e-320", "1e400"]));
        let value = T::from_rational(
            &(ratio(random.random_range(-9999..9999), random.random_range(1..9999)) * &scale),
            precision,
        );
        assert!(
            !value.is_finite() || T::from_text(&value.to_text(), precision) == Ok(value.clone()),
            "{value:?}"
        );
    }
}

#[test]
fn text_reads_back_to_the_same_value() {
    in_each_float!(reads_back);
    reads_back::<Rational>(());
    reads_back::<Emulated>(2);
    reads_back::<Emulated>(300);
    reads_back::<evi::Simba<f32>>(());
    assert_eq!(
        [q("6/10").to_text(), q("-4/2").to_text(), 0.6.to_text(), (-0.0).to_text(), 1e-7.to_text()],
        ["3/5", "-2", "0.6", "0", "1e-7"]
    );
}

#[test]
fn rational_arithmetic_agrees_with_num_rational() {
    let mut random = seeded(11);
    for _ in 0..150 {
        let (mut ours, mut theirs) = (vec![q("1")], vec![BigRational::from_integer(1.into())]);
        for _ in 0..16 {
            let (numerator, denominator) = (
                random.random_range(-30..30_i64),
                pick(&mut random, &[1, 6, 10, 1 << 40, 999_999_937]),
            );
            ours.push(ratio(numerator, denominator));
            theirs.push(BigRational::new(numerator.into(), denominator.into()));
            let [a, b] = [(); 2].map(|()| random.random_range(0..ours.len()));
            assert_eq!(ours[a].cmp(&ours[b]), theirs[a].cmp(&theirs[b]));
            let (x, y) = match random.random_range(0..4) {
                0 => (ours[a].clone() * &ours[b], &theirs[a] * &theirs[b]),
                1 if ours[b] != q("0") => (ours[a].clone() / &ours[b], &theirs[a] / &theirs[b]),
                2 => (ours[a].clone() - &ours[b], &theirs[a] - &theirs[b]),
                _ => (ours[a].clone() + &ours[b], &theirs[a] + &theirs[b]),
            };
            assert!(
                x.to_string() == y.to_string()
                    && BigRational::from_rational(&x, ()) == y
                    && exact(&y) == x
            );
            assert!(x < x.clone() + &q("1e-90") && x > x.clone() - &q("1e-90"));
            ours.push(x);
            theirs.push(y);
        }
    }
}

#[test]
fn malformed_numbers_are_refused_by_cause() {
    for text in [
        "", ".", "-", "e5", "1e", "1e+", "1.2.3", "--1", "1 2", "nan", "inf", "0x10", "1_0", "1/",
        "/2", "1/2/3", "١",
    ] {
        assert_eq!(
            (text.parse::<Rational>(), f64::from_text(text, ())),
            (Err(NumberError::Syntax), Err(NumberError::Syntax)),
            "{text}"
        );
    }
    assert_eq!(f64::from_text("1/0", ()), Err(NumberError::ZeroDenominator));
    assert_eq!(f64::from_text("1e999999999", ()), Err(NumberError::Exponent));
    assert_eq!(f64::from_text("0e-99999999999999999999", ()), Err(NumberError::Exponent));
    assert_eq!(f64::from_text(&"1".repeat(400_001), ()), Err(NumberError::Digits));
    assert_eq!([q("+.5"), q("5.E-1"), q("-1 / -2"), q("1.5/3")], [(); 4].map(|()| ratio(1, 2)));
}

#[test]
fn short_fractions_round_as_long_ones_do() {
    let mut random = crate::support::seeded(9);
    for draw in 0..20_000 {
        let [above, below] = [(); 2].map(|()| random.random::<u64>() >> random.random_range(1..64));
        // A third are ties, or next to one.
        let (above, below) = if draw % 3 == 0 {
            (above | 1 << 53 | 1, 1 << (draw % 64))
        } else {
            (above, below.max(1))
        };
        let fraction =
            Rational::new(if draw % 2 == 0 { above as i64 } else { -(above as i64) }, below)
                .unwrap();
        assert_eq!(fraction.to_f64().to_rational(), f64::format(()).round(&fraction), "{fraction}");
    }
}
