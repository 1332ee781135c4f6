//! Scalars chosen at run time.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use crate::error::{Error, Fault, Result, check_format};
use crate::scalar::{Format, Rational, Scalar, SoftFloat, SoftFormat, Wide};

/// A scalar type by name.
///
/// ```
/// use evi::Precision;
///
/// assert_eq!("mp100".parse::<Precision>()?, Precision::Bits(100));
/// assert_eq!((Precision::F16.to_string(), Precision::F16.bits()), ("f16".into(), Some(11)));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// `bf16`.
    Bf16,
    /// `f16`.
    F16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `mp<BITS>`: MPFR with the `rug` feature, and [`Emulated`](crate::Emulated) without.
    Bits(u32),
    /// `exact`: [`Rational`].
    Exact,
    /// Any other name of a [`SoftFormat`], such as `e4m3`, `tf32` or `f16:up`: [`SoftFloat`].
    Soft(SoftFormat),
}

const NAMED: [(&str, Precision); 5] = [
    ("bf16", Precision::Bf16),
    ("f16", Precision::F16),
    ("f32", Precision::F32),
    ("f64", Precision::F64),
    ("exact", Precision::Exact),
];

/// Work that can be done in any scalar: a generic function, with its arguments as a struct.
///
/// ```
/// use evi::{Precision, Scalar, ScalarTask};
///
/// struct OneThird;
///
/// impl ScalarTask for OneThird {
///     type Output = String;
///
///     fn run<T: Scalar>(self, precision: T::Precision) -> String {
///         (T::one_at(precision) / T::from_f64(3.0, precision)).to_text()
///     }
/// }
///
/// assert_eq!("exact".parse::<Precision>()?.run(OneThird), "1/3");
/// assert_eq!(Precision::Bits(3).run(OneThird), "0.3125");
/// # Ok::<(), evi::Error>(())
/// ```
pub trait ScalarTask {
    /// What the work gives, which cannot depend on the scalar.
    type Output;

    /// Does the work in one scalar.
    fn run<T: Scalar>(self, precision: T::Precision) -> Self::Output;
}

impl Precision {
    /// Significant bits, or `None` if exact.
    #[must_use]
    pub fn bits(self) -> Option<u32> {
        if let Self::Soft(format) = self { Some(format.bits()) } else { self.format().bits() }
    }

    /// The same format as a [`SoftFormat`], if it is one.
    ///
    /// ```
    /// use evi::{Precision, RoundingMode};
    ///
    /// let up = Precision::F16.soft().unwrap().rounding(RoundingMode::Up);
    /// assert_eq!("f16:up".parse::<Precision>()?, Precision::Soft(up));
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn soft(self) -> Option<SoftFormat> {
        match self {
            Self::Bf16 => Some(SoftFormat::BF16),
            Self::F16 => Some(SoftFormat::F16),
            Self::F32 => Some(SoftFormat::F32),
            Self::F64 => Some(SoftFormat::F64),
            Self::Soft(format) => Some(format),
            Self::Bits(_) | Self::Exact => None,
        }
    }

    pub(crate) fn format(self) -> Format {
        struct Describe;
        impl ScalarTask for Describe {
            type Output = Format;
            fn run<T: Scalar>(self, precision: T::Precision) -> Format {
                T::format(precision)
            }
        }
        self.run(Describe)
    }

    /// Does a [task](ScalarTask) in the scalar that this names.
    pub fn run<K: ScalarTask>(self, task: K) -> K::Output {
        match self {
            Self::Bf16 => task.run::<bf16>(()),
            Self::F16 => task.run::<f16>(()),
            Self::F32 => task.run::<f32>(()),
            Self::F64 => task.run::<f64>(()),
            Self::Bits(bits) => task.run::<Wide>(bits),
            Self::Exact => task.run::<Rational>(()),
            Self::Soft(format) => task.run::<SoftFloat>(format),
        }
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = NAMED.iter().find(|known| known.0 == name).map(|known| known.1);
        let precision = named.or_else(|| name.strip_prefix("mp")?.parse().ok().map(Self::Bits));
        let is_soft = name.contains(':')
            || name
                .strip_prefix('e')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let expected = "f64, f32, tf32, f16, bf16, ocp-e4m3, ocp-e5m2, e<E>m<M>, mp<BITS> or exact";
        let precision = match precision.map_or_else(|| name.parse().map(Self::Soft), Ok) {
            Err(_) if !is_soft => {
                Err(Fault::value("the scalar", format_args!("{name:.40}"), expected).into())
            }
            parsed => parsed,
        }?;
        check_format(precision.format())?;
        Ok(precision)
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, NAMED.iter().find(|known| known.1 == *self)) {
            (_, Some((name, _))) => f.pad(name),
            // Under its usual name, it would read back as the hardware's type.
            (Self::Soft(format), _)
                if NAMED.iter().any(|known| known.1.soft() == Some(*format)) =>
            {
                f.pad(&format!("e{}m{}", format.exponent_bits(), format.bits() - 1))
            }
            (Self::Soft(format), _) => format.fmt(f),
            _ => f.pad(&format!("mp{}", self.bits().unwrap_or(0))),
        }
    }
}
