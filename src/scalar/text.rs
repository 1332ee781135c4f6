//! Numbers as text: read exactly, rounded once, and written so that they read back.

use std::fmt;
use std::str::FromStr;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

use super::{Arithmetic, Near, Rational, Scalar};
use crate::limits;

/// Why text could not be read as a number.
///
/// ```
/// use evi::{NumberError, Scalar};
///
/// assert_eq!(f32::from_text("1e39", ()), Err(NumberError::Overflow));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NumberError {
    /// It is neither a decimal nor a fraction.
    #[error("expected a finite decimal such as 0.25 or 1e-3, or a fraction such as 1/3")]
    Syntax,
    /// It is a fraction over zero.
    #[error("the denominator is zero")]
    ZeroDenominator,
    /// It is longer than [`limits::DIGITS`].
    #[error("a number may have at most {} digits", limits::DIGITS)]
    Digits,
    /// Its exponent passes [`limits::EXPONENT`].
    #[error("an exponent may be at most {} in size", limits::EXPONENT)]
    Exponent,
    /// It is too large for the scalar type.
    #[error("it is too large for the scalar type")]
    Overflow,
}

/// A decimal taken apart: the digits `whole` and `fraction` as one integer, times 10^exponent.
struct Parts<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i64,
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl<'a> Parts<'a> {
    fn scan(text: &'a str) -> Result<Self, NumberError> {
        let (negative, text) = split_sign(text);
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(NumberError::Syntax);
        }
        let mut exponent = -(fraction.len() as i64);
        if !rest.is_empty() {
            let (down, power) =
                split_sign(rest.strip_prefix(['e', 'E']).ok_or(NumberError::Syntax)?);
            if power.is_empty() || !split_digits(power).1.is_empty() {
                return Err(NumberError::Syntax);
            }
            let power = power.parse::<u32>().ok().filter(|&power| power <= limits::EXPONENT);
            exponent += i64::from(power.ok_or(NumberError::Exponent)?) * if down { -1 } else { 1 };
        }
        Ok(Self { negative, whole, fraction, exponent })
    }

    fn short_digits(&self) -> Option<u128> {
        let digits = self.whole.bytes().chain(self.fraction.bytes());
        (self.whole.len() + self.fraction.len() <= 38)
            .then(|| digits.fold(0, |sum, digit| 10 * sum + u128::from(digit - b'0')))
    }

    fn exact(&self) -> Result<Rational, NumberError> {
        let digits = match self.short_digits() {
            Some(digits) => UBig::from(digits),
            None => [self.whole, self.fraction].concat().parse().or(Err(NumberError::Syntax))?,
        };
        let power = UBig::from(10_u8).pow(self.exponent.unsigned_abs() as usize);
        let numer = if self.negative { Sign::Negative } else { Sign::Positive } * digits;
        Ok(match self.exponent {
            0.. => Rational::from_parts(numer * power, UBig::ONE),
            _ => Rational::from_parts(numer, power),
        })
    }

    /// Whether the value is an `f64`; `None` if that takes big integers to tell.
    fn is_f64(&self) -> Option<bool> {
        if self.exponent < 0
            && self.fraction.bytes().next_back().is_some_and(|d| d != b'0' && d != b'5')
        {
            return Some(false);
        }
        let digits = self.short_digits()?;
        if self.exponent < -1 && !(digits as u64).is_multiple_of(25) && digits >> 64 == 0 {
            return Some(false);
        }
        let fives = 5_u128.checked_pow(self.exponent.unsigned_abs() as u32);
        let fits = |x: u128| x.leading_zeros() + x.trailing_zeros() >= 128 - 53;
        let exact = fives.and_then(|fives| match self.exponent {
            0.. => digits.checked_mul(fives),
            _ => digits.is_multiple_of(fives).then(|| digits / fives),
        });
        Some(digits == 0 || exact.is_some_and(fits))
    }
}

impl FromStr for Rational {
    type Err = NumberError;

    /// Reads a decimal or a fraction of two decimals.
    fn from_str(text: &str) -> Result<Self, NumberError> {
        if text.len() > limits::DIGITS {
            return Err(NumberError::Digits);
        }
        let part = |text: &str| Parts::scan(text.trim())?.exact();
        let Some((above, below)) = text.split_once('/') else { return part(text) };
        let (above, below) = (part(above)?, part(below)?);
        if below.numer().is_zero() { Err(NumberError::ZeroDenominator) } else { Ok(above / &below) }
    }
}

/// A decimal as the nearest `f64`, unless it would take big integers to bound the error.
pub(super) fn near(text: &str) -> Option<Near> {
    /// Longer decimals are rare enough to go the exact way, which enforces the limits.
    const LONGEST: usize = 64;
    let exact = Parts::scan(text).ok().filter(|_| text.len() <= LONGEST)?.is_f64()?;
    Some(Near::of_decimal(text.parse().ok()?, exact)).filter(|near| exact || near.error.is_normal())
}

pub(super) fn write<T: Scalar>(value: &T) -> String {
    let (format, near) = (T::format(value.precision()), value.to_f64());
    // Narrow floats are written as the `f64` that they equal, so they mean the same in any type.
    if !value.is_finite() || format.fits_f64() || (format.at_most(53) && near.is_normal()) {
        return write_f64(near);
    }
    match format.bits() {
        None => value.exact().to_string(),
        Some(bits) => scientific(&value.exact(), bits.max(53) as usize * 30_103 / 100_000 + 3),
    }
}

/// Formats a number as std formats a float: a precision asks for that many decimals, and the sign,
/// width and zeros apply to the whole. With no precision, the digits are `in_full`.
pub(super) fn display(
    f: &mut fmt::Formatter<'_>,
    value: &Rational,
    in_full: impl FnOnce() -> String,
) -> fmt::Result {
    let text = f.precision().map_or_else(in_full, |decimals| fixed_point(value, decimals));
    f.pad_integral(*value.numer() >= IBig::ZERO, "", text.trim_start_matches('-'))
}

/// The size of a number to this many decimals, with ties to even.
fn fixed_point(value: &Rational, decimals: usize) -> String {
    let scaled = value.numer().unsigned_abs() * UBig::from(10_u8).pow(decimals);
    let (below, remainder) = scaled.div_rem(value.denom());
    let rounds_up = (remainder * 2_u8, below.bit(0)) > (value.denom().clone(), false);
    let digits = (below + u8::from(rounds_up)).to_string();
    let mut text = "0".repeat((decimals + 1).saturating_sub(digits.len())) + &digits;
    if decimals > 0 {
        text.insert(text.len() - decimals, '.');
    }
    text
}

/// The shortest decimal that reads back, with an exponent where that is easier on the eye.
pub(crate) fn write_f64(value: f64) -> String {
    let plain = value == 0.0 || (1e-5..1e16).contains(&value.abs());
    if plain { format!("{}", value + 0.0) } else { format!("{value:e}") }
}

/// A decimal with at least `digits` significant digits, less any trailing zeros.
pub(crate) fn scientific(value: &Rational, digits: usize) -> String {
    if value.numer().is_zero() {
        return "0".into();
    }
    let leading = (value.magnitude().ln() / std::f64::consts::LN_10).floor() as i64;
    let last = leading + 1 - digits as i64;
    let power = UBig::from(10_u8).pow(last.unsigned_abs() as usize);
    let (numer, denom) = match last {
        0.. => (value.numer().unsigned_abs(), value.denom() * power),
        _ => (value.numer().unsigned_abs() * power, value.denom().clone()),
    };
    let text = ((numer * 2_u8 + &denom) / (denom * 2_u8)).to_string();
    let exponent = last + text.len() as i64 - 1;
    let (first, rest) = text.trim_end_matches('0').split_at(1);
    let sign = if *value.numer() < IBig::ZERO { "-" } else { "" };
    let point = if rest.is_empty() { "" } else { "." };
    match exponent {
        0 => format!("{sign}{first}{point}{rest}"),
        -5..0 => format!("{sign}0.{}{first}{rest}", "0".repeat((-1 - exponent) as usize)),
        _ => format!("{sign}{first}{point}{rest}e{exponent}"),
    }
}
