//! Scalars chosen at run time.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use crate::error::{Error, Fault, Result, check_format};
use crate::scalar::{Format, Rational, Scalar, Wide};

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
        self.format().bits()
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
        }
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = NAMED.iter().find(|known| known.0 == name).map(|known| known.1);
        let precision = named.or_else(|| name.strip_prefix("mp")?.parse().ok().map(Self::Bits));
        let unknown = || {
            Fault::value(
                "the scalar",
                format_args!("{name:.40}"),
                "f64, f32, f16, bf16, mp<BITS> or exact",
            )
        };
        let precision = precision.ok_or_else(unknown)?;
        check_format(precision.format())?;
        Ok(precision)
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMED.iter().find(|known| known.1 == *self) {
            Some((name, _)) => f.pad(name),
            None => f.pad(&format!("mp{}", self.bits().unwrap_or(0))),
        }
    }
}
