//! The formats and rounding modes of [`SoftFloat`](super::SoftFloat), and their names.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::error::{Error, Fault, Result};
use crate::scalar::Format;

/// Which of its two neighbours an inexact result becomes.
///
/// ```
/// use evi::{RoundingMode, SoftFloat, SoftFormat};
///
/// let up = SoftFormat::F16.rounding(RoundingMode::Up);
/// assert_eq!((SoftFloat::new(1.0, up) + SoftFloat::new(1e-6, up)).to_f64(), 1.0 + 1.0 / 1024.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RoundingMode {
    /// The nearer, and on a tie the even one.
    #[default]
    Nearest,
    /// The greater.
    Up,
    /// The lesser.
    Down,
    /// The one nearer to zero.
    Zero,
    /// Either, with the chances that make the mean exact.
    Stochastic {
        /// Runs with the same seed have the same bits.
        seed: u32,
    },
}

/// The modes by their codes. The seed is stored apart.
const MODES: [(&str, RoundingMode); 5] = [
    ("nearest", RoundingMode::Nearest),
    ("up", RoundingMode::Up),
    ("down", RoundingMode::Down),
    ("zero", RoundingMode::Zero),
    ("stochastic", RoundingMode::Stochastic { seed: 0 }),
];

/// A binary format as IEEE 754 lays them out, with a way of rounding to it.
///
/// Its name is `e<E>m<M>`, `f16`, `bf16`, `tf32`, `f32`, `f64`, `ocp-e4m3` or `ocp-e5m2`. That may be
/// followed by `:up`, `:down`, `:zero` or `:stochastic<SEED>`, and by `:ftz` for no subnormals.
///
/// ```
/// use evi::{RoundingMode, SoftFormat};
///
/// assert_eq!(SoftFormat::new(5, 10)?, SoftFormat::F16);
/// let format = SoftFormat::BF16.rounding(RoundingMode::Stochastic { seed: 7 }).without_subnormals();
/// assert_eq!("e8m7:stochastic7:ftz".parse::<SoftFormat>()?, format);
/// assert_eq!((SoftFormat::OCP_E4M3.bits(), SoftFormat::OCP_E4M3.largest()), (4, 448.0));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SoftFormat(pub(super) u64);

/// Some bits of the word that a format is packed in, so that every number can carry it.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) shift: u32,
    width: u32,
}

const EXPONENT: Field = Field { shift: 0, width: 4 };
const FRACTION: Field = Field { shift: 4, width: 6 };
const FLUSHES: Field = Field { shift: 10, width: 1 };
/// Whether the last exponent holds numbers too, all but its last code.
const EXTENDED: Field = Field { shift: 11, width: 1 };
const MODE: Field = Field { shift: 12, width: 3 };
const SEED: Field = Field { shift: 15, width: 32 };
/// No part of the format: a number's place in a computation, which stochastic rounding draws from.
pub(super) const PLACE: Field = Field { shift: 47, width: 17 };

impl Field {
    #[inline(always)]
    const fn get(self, word: u64) -> u32 {
        (word >> self.shift & ((1 << self.width) - 1)) as u32
    }

    #[inline(always)]
    pub(super) const fn set(self, word: u64, value: u64) -> u64 {
        let mask = ((1 << self.width) - 1) << self.shift;
        word & !mask | (value << self.shift & mask)
    }
}

/// Fewer exponent bits cannot hold the constants of a sweep, and more do not fit an `f64`.
const EXPONENT_BITS: RangeInclusive<u32> = 3..=11;
const FRACTION_BITS: RangeInclusive<u32> = 1..=52;

/// Those that have no other spelling, or a better known one.
const NAMED: [(&str, SoftFormat); 7] = [
    ("f16", SoftFormat::F16),
    ("bf16", SoftFormat::BF16),
    ("tf32", SoftFormat::TF32),
    ("f32", SoftFormat::F32),
    ("f64", SoftFormat::F64),
    ("ocp-e5m2", SoftFormat::OCP_E5M2),
    ("ocp-e4m3", SoftFormat::OCP_E4M3),
];

impl SoftFormat {
    /// IEEE binary16, `e5m10`.
    pub const F16: Self = Self::packed(5, 10);
    /// bfloat16, `e8m7`.
    pub const BF16: Self = Self::packed(8, 7);
    /// TensorFloat-32, `e8m10`.
    pub const TF32: Self = Self::packed(8, 10);
    /// IEEE binary32, `e8m23`.
    pub const F32: Self = Self::packed(8, 23);
    /// IEEE binary64, `e11m52`.
    pub const F64: Self = Self::packed(11, 52);
    /// The Open Compute Project's E5M2, which is `e5m2`.
    pub const OCP_E5M2: Self = Self::packed(5, 2);
    /// Its E4M3, which reaches 448 where `e4m3` ends at 240.
    pub const OCP_E4M3: Self = Self(EXTENDED.set(Self::packed(4, 3).0, 1));

    pub(crate) const fn packed(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self(FRACTION.set(exponent_bits as u64, fraction_bits as u64))
    }

    /// The format with these fields, which has subnormals and rounds to nearest.
    ///
    /// # Errors
    /// Unless there are 3 to 11 exponent bits and 1 to 52 fraction bits.
    pub fn new(exponent_bits: u32, fraction_bits: u32) -> Result<Self> {
        for (what, bits, range) in [
            ("the number of exponent bits", exponent_bits, EXPONENT_BITS),
            ("the number of fraction bits", fraction_bits, FRACTION_BITS),
        ] {
            if !range.contains(&bits) {
                let expected = format_args!("from {} to {}", range.start(), range.end());
                return Err(Fault::value(what, bits, expected).into());
            }
        }
        Ok(Self::packed(exponent_bits, fraction_bits))
    }

    /// Replaces the rounding of arithmetic. Reading and converting always round to nearest.
    #[must_use]
    pub fn rounding(self, mode: RoundingMode) -> Self {
        let seed = if let RoundingMode::Stochastic { seed } = mode { seed } else { 0 };
        let is_mode =
            |known: &RoundingMode| std::mem::discriminant(known) == std::mem::discriminant(&mode);
        let code = MODES.iter().position(|known| is_mode(&known.1)).unwrap_or(0);
        Self(SEED.set(MODE.set(self.0, code as u64), seed.into()))
    }

    /// The same numbers, with rounding to nearest.
    #[inline(always)]
    pub(crate) const fn nearest(self) -> Self {
        Self(SEED.set(MODE.set(self.0, 0), 0))
    }

    /// Leaves no number between zero and the least normal one. A result there rounds to one of the two.
    #[must_use]
    pub const fn without_subnormals(self) -> Self {
        Self(FLUSHES.set(self.0, 1))
    }

    /// Significant bits: the fraction's, and the leading one.
    #[must_use]
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        FRACTION.get(self.0) + 1
    }

    /// The rounding of arithmetic.
    #[must_use]
    #[inline(always)]
    pub const fn mode(self) -> RoundingMode {
        match MODE.get(self.0) {
            0 => RoundingMode::Nearest,
            1 => RoundingMode::Up,
            2 => RoundingMode::Down,
            3 => RoundingMode::Zero,
            _ => RoundingMode::Stochastic { seed: SEED.get(self.0) },
        }
    }

    /// The largest finite number.
    #[must_use]
    #[inline(always)]
    pub fn largest(self) -> f64 {
        let missing_codes = f64::from(1 + EXTENDED.get(self.0));
        (2.0 - missing_codes * two_to_the(1 - self.bits() as i32)) * two_to_the(self.max_exponent())
    }

    /// The bits of the exponent.
    #[must_use]
    #[inline(always)]
    pub const fn exponent_bits(self) -> u32 {
        EXPONENT.get(self.0)
    }

    #[inline(always)]
    pub(super) const fn min_exponent(self) -> i32 {
        2 - (1 << self.exponent_bits()) / 2
    }

    #[inline(always)]
    pub(super) const fn max_exponent(self) -> i32 {
        1 - self.min_exponent() + EXTENDED.get(self.0) as i32
    }

    #[inline(always)]
    pub(crate) const fn flushes(self) -> bool {
        FLUSHES.get(self.0) == 1
    }

    #[inline(always)]
    pub(crate) const fn is_stochastic(self) -> bool {
        matches!(self.mode(), RoundingMode::Stochastic { .. })
    }

    /// What error bounds are to assume: a format whose rounding to nearest errs as much as this one
    /// can. Other modes may err by a whole step, as if there were one bit fewer.
    #[inline]
    pub(crate) fn declared(self) -> Format {
        let lost = u32::from(self.mode() != RoundingMode::Nearest);
        let bits = self.bits() - lost;
        // Its least positive number is this format's.
        let least = self.min_exponent() - if self.flushes() { 0 } else { self.bits() as i32 - 1 };
        Format::Float {
            bits,
            min_exponent: least + bits as i32 - 1,
            max_exponent: self.max_exponent(),
        }
    }
}

/// For the exponent of a normal `f64`.
#[inline(always)]
pub(super) fn two_to_the(exponent: i32) -> f64 {
    f64::from_bits(((f64::MAX_EXP - 1 + exponent) as u64) << (f64::MANTISSA_DIGITS - 1))
}

impl FromStr for RoundingMode {
    type Err = Error;

    /// Reads `nearest`, `up`, `down`, `zero` or `stochastic`, which may end in a seed.
    fn from_str(name: &str) -> Result<Self> {
        let seeded =
            || Some(Self::Stochastic { seed: name.strip_prefix("stochastic")?.parse().ok()? });
        let expected = "nearest, up, down, zero or stochastic";
        let unknown = || Fault::value("the rounding", format_args!("{name:.40}"), expected).into();
        MODES
            .iter()
            .find(|known| known.0 == name)
            .map(|known| known.1)
            .or_else(seeded)
            .ok_or_else(unknown)
    }
}

impl FromStr for SoftFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut parts = name.split(':');
        let first = parts.next().unwrap_or_default();
        let spelled = || {
            let (exponent, fraction) = first.strip_prefix('e')?.split_once('m')?;
            Some(Self::new(exponent.parse().ok()?, fraction.parse().ok()?))
        };
        let expected = "e<E>m<M>, f64, f32, tf32, f16, bf16, ocp-e4m3 or ocp-e5m2";
        let unknown =
            || Err(Fault::value("the format", format_args!("{first:.40}"), expected).into());
        let named = NAMED.iter().find(|known| known.0 == first).map(|known| Ok(known.1));
        parts.try_fold(named.or_else(spelled).unwrap_or_else(unknown)?, |format, part| match part {
            "ftz" => Ok(format.without_subnormals()),
            mode => Ok(format.rounding(mode.parse()?)),
        })
    }
}

impl fmt::Display for SoftFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = Self(FLUSHES.set(self.nearest().0, 0));
        let spelled = || format!("e{}m{}", self.exponent_bits(), self.bits() - 1);
        let named = NAMED.iter().find(|known| known.1 == plain && plain != Self::OCP_E5M2);
        let mut name = named.map_or_else(spelled, |known| known.0.into());
        match self.mode() {
            RoundingMode::Nearest => {}
            RoundingMode::Stochastic { seed: seed @ 1.. } => name += &format!(":stochastic{seed}"),
            _ => name += &format!(":{}", MODES[MODE.get(self.0) as usize].0),
        }
        f.pad(&(name + if self.flushes() { ":ftz" } else { "" }))
    }
}

impl fmt::Debug for SoftFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Saved as its name.
#[cfg(feature = "serde")]
mod saved {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    impl Serialize for super::SoftFormat {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.to_string().serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for super::SoftFormat {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
        }
    }
}
