//! A number from a file, kept exactly until its whole pair has been read. Nearly all are short
//! decimals, which take nine bytes and are rounded without big integers.

use std::fmt;

use dashu_int::{IBig, UBig};

use super::{Arithmetic, Magnitude, Near, NumberError, Rational, Scalar, short, text};

/// `digits / 10^decimals`, with a sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Decimal {
    pub(crate) negative: bool,
    pub(crate) digits: u64,
    pub(crate) decimals: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Numeral<'a> {
    Short(Decimal),
    /// Anything else, which may be no number at all.
    Text(&'a str),
}

/// The powers of five that fit in a word.
const FIVES: [u64; 28] = {
    let (mut powers, mut at) = ([1; 28], 1);
    while at < powers.len() {
        powers[at] = 5 * powers[at - 1];
        at += 1;
    }
    powers
};

impl Decimal {
    pub(crate) const MOST_DECIMALS: u8 = 126;

    /// Reads the likes of `-12.5` and `1.25e-3`, if they have up to 19 significant digits.
    #[inline(always)]
    pub(crate) fn scan(text: &[u8]) -> Option<Self> {
        let (negative, text) = text.strip_prefix(b"-").map_or((false, text), |rest| (true, rest));
        let (whole, after_whole) = append_digits(0, text)?;
        let fraction = after_whole.strip_prefix(b".").unwrap_or(after_whole);
        let (digits, rest) = append_digits(whole, fraction)?;
        let mut decimals = fraction.len() - rest.len();
        if after_whole.len() == text.len() {
            return None;
        } else if let [b'e' | b'E', power @ ..] = rest {
            let power: i16 = str::from_utf8(power).ok()?.parse().ok()?;
            decimals = decimals.checked_add_signed(-isize::from(power))?;
        } else if !rest.is_empty() {
            return None;
        }
        let decimals =
            u8::try_from(decimals).ok().filter(|&decimals| decimals <= Self::MOST_DECIMALS)?;
        Some(Self { negative, digits, decimals })
    }

    #[cold]
    fn near_through_text(self) -> Option<Near> {
        text::near(&format!(
            "{}{}e-{}",
            if self.negative { "-" } else { "" },
            self.digits,
            self.decimals
        ))
    }

    #[inline(always)]
    fn near(self) -> Option<Near> {
        let fives = *FIVES.get(usize::from(self.decimals))?;
        let Near { value, error } =
            short::quotient(self.negative, self.digits, fives, self.decimals.into());
        Some(Near::of_decimal(value, error == 0.0))
    }
}

/// Goes on reading digits into a number, and gives the rest of the text; `None` on overflow.
#[inline(always)]
fn append_digits(mut number: u64, mut text: &[u8]) -> Option<(u64, &[u8])> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    while let Some((eight, rest)) = text.split_first_chunk() {
        // A byte is a digit if it is then below 10, so that adding 118 leaves its top bit clear.
        let digits = u64::from_le_bytes(*eight) ^ (EACH_BYTE * u64::from(b'0'));
        if (digits | digits.wrapping_add(EACH_BYTE * 118)) & (EACH_BYTE * 0x80) != 0 {
            break;
        }
        // Neighbours are joined into twos, fours and eights.
        let twos = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
        let all = (fours & 0xffff) * 10_000 + (fours >> 32);
        (number, text) = (number.checked_mul(100_000_000)?.checked_add(all)?, rest);
    }
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (number, text) = (number.checked_mul(10)?.checked_add((digit - b'0').into())?, rest);
    }
    Some((number, text))
}

impl Numeral<'_> {
    pub(crate) const ZERO: Self = Self::whole(0);

    pub(crate) const fn whole(digits: u64) -> Self {
        Self::Short(Decimal { negative: false, digits, decimals: 0 })
    }

    pub(crate) fn exact(self) -> Result<Rational, NumberError> {
        match self {
            Self::Text(text) => text.parse(),
            Self::Short(Decimal { negative, digits, decimals }) => {
                let numerator = if negative { -IBig::from(digits) } else { digits.into() };
                Ok(Rational::from_parts(numerator, UBig::from(10_u8).pow(decimals.into())))
            }
        }
    }

    /// A denominator of the number, if one fits a word.
    #[inline]
    pub(crate) fn short_denominator(self) -> Option<u64> {
        match self {
            Self::Short(Decimal { decimals, .. }) => {
                FIVES.get(usize::from(decimals))?.checked_mul(1 << decimals)
            }
            Self::Text(_) => self.exact().ok()?.short_denominator(),
        }
    }

    /// Whether the number is plainly not negative. One that is may yet round to zero.
    pub(crate) fn is_unsigned(self) -> bool {
        match self {
            Self::Short(decimal) => !decimal.negative,
            Self::Text(text) => !text.starts_with('-') && !text.contains('/'),
        }
    }

    /// The nearest `f64`, found without big integers. `None` unless rounding that to `T` is sure to
    /// give what rounding the number would.
    #[inline(always)]
    pub(crate) fn through_f64<T: Scalar>(self, precision: T::Precision) -> Option<Near> {
        let format = T::format(precision);
        format.at_most(f64::MANTISSA_DIGITS).then_some(())?;
        let near = match self {
            Self::Short(decimal) => decimal.near().or_else(|| decimal.near_through_text())?,
            Self::Text(text) => text::near(text)?,
        };
        (!format.at_most(f64::MANTISSA_DIGITS - 1) || near.rounds_once::<T>(precision))
            .then_some(near)
    }

    /// The nearest number and a bound on its error.
    #[inline]
    pub(crate) fn read<T: Scalar>(
        self,
        precision: T::Precision,
    ) -> Result<(T, Magnitude), NumberError> {
        let rounded = match self.through_f64::<T>(precision) {
            Some(near) => {
                let value = T::from_f64(near.value, precision);
                let error = match near.value - value.to_f64() {
                    0.0 => Magnitude::new(near.error),
                    narrowing => Magnitude::new(narrowing) + Magnitude::new(near.error),
                };
                error.is_finite().then_some((value, error))
            }
            None => self.exact()?.round_to(precision),
        };
        rounded.ok_or(NumberError::Overflow)
    }
}

impl fmt::Display for Numeral<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Text(text) => f.pad(text),
            Self::Short(decimal) => f.pad(&format!(
                "{:.*}",
                usize::from(decimal.decimals),
                self.exact().unwrap_or_default()
            )),
        }
    }
}
