//! What the saved forms of all types share. Each has a version, and its numbers are text, which
//! every format gives back exactly. Restoring checks a value as its constructors would.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Fault, Result, check_format};
use crate::scalar::{Arithmetic, Format, Scalar};

const VERSION: u32 = 1;

/// The first field of every saved form.
pub(crate) struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        VERSION.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            VERSION => Ok(Self),
            other => Err(serde::de::Error::custom(format_args!(
                "it was saved as version {other}, but this evi reads version {VERSION}"
            ))),
        }
    }
}

/// The scalar that some numbers were in.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedScalar<P> {
    format: Format,
    precision: P,
}

impl<P: Copy> SavedScalar<P> {
    pub(crate) fn of<T: Scalar<Precision = P>>(precision: P) -> Result<Self> {
        if T::zero_at(precision).has_dual_type() {
            return Err(
                Fault::Derivative { what: "the scalar", reason: "only values are saved" }.into()
            );
        }
        Ok(Self { format: T::format(precision), precision })
    }

    /// The precision, if `T` holds the same numbers. Another type would round them unrecorded.
    pub(crate) fn precision<T: Scalar<Precision = P>>(&self) -> Result<P> {
        let format = T::format(self.precision);
        check_format(format)?;
        if format == self.format {
            return Ok(self.precision);
        }
        let name = |format: Format| {
            format.bits().map_or("exact".into(), |bits| format!("a float of {bits} bits"))
        };
        let expected = format!(
            "the one asked for, which is {}; restore it as it was, and convert that",
            name(format)
        );
        Err(Fault::value("the saved scalar", name(self.format), expected).into())
    }
}

/// Finite numbers, parted by spaces.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Text(String);

impl Text {
    pub(crate) fn of<'a, T: Scalar>(numbers: impl IntoIterator<Item = &'a T>) -> Self {
        Self(numbers.into_iter().map(T::to_text).collect::<Vec<_>>().join(" "))
    }

    /// The numbers, of which there must be `count`.
    pub(crate) fn read<T: Scalar>(
        &self,
        what: &'static str,
        count: usize,
        precision: T::Precision,
    ) -> Result<Vec<T>, Fault> {
        let read = |word| {
            T::from_text(word, precision).map_err(|cause| {
                Fault::value(
                    format_args!("one of the {what}"),
                    format_args!("{word:.40}"),
                    format_args!("a number: {cause}"),
                )
            })
        };
        let numbers = self.0.split_whitespace().map(read).collect::<Result<Vec<T>, _>>()?;
        crate::error::check_shape(what, count, numbers.len())?;
        Ok(numbers)
    }

    pub(crate) fn array<T: Scalar, const N: usize>(
        &self,
        what: &'static str,
        precision: T::Precision,
    ) -> Result<[T; N], Fault> {
        let numbers = self.read::<T>(what, N, precision)?;
        Ok(std::array::from_fn(|at| numbers[at].clone()))
    }
}

/// Refuses a saved value that this library could not have written.
pub(crate) fn require(holds: bool, what: &str, expected: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::value(what, "not as it was saved", expected)) }
}

/// Implements serde's traits for a type, from its methods `save` and `restore`. Parameters go in
/// square brackets, and then the types that must meet those traits too.
macro_rules! saved_as {
    ($saved:ty: [$($generics:tt)*] $type:ty $(, $needed:ty)*) => {
        impl<$($generics)*> serde::Serialize for $type where $($needed: serde::Serialize),* {
            fn serialize<Z: serde::Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
                self.save().map_err(serde::ser::Error::custom)?.serialize(serializer)
            }
        }

        impl<'de, $($generics)*> serde::Deserialize<'de> for $type where $($needed: serde::Deserialize<'de>),* {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::restore(<$saved>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use saved_as;
