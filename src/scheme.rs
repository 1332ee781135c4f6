//! A scalar, with the format that a model's rows are stored in.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::model::{AsView, Model};
use crate::precision::Precision;
use crate::scalar::{Scalar, SoftFormat};

/// The arithmetic of a run and, for mixed precision, the narrower format of its rows. Its name is a
/// [`Precision`]'s, or `STORAGE/PRECISION`.
///
/// ```
/// use evi::{Precision, Scheme, SoftFormat};
///
/// let mixed = Scheme::new(Precision::F32, Some(SoftFormat::BF16));
/// assert_eq!("bf16/f32".parse::<Scheme>()?, mixed);
/// assert_eq!((mixed.to_string(), Scheme::from(Precision::F32).storage()), ("bf16/f32".into(), None));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scheme {
    precision: Precision,
    storage: Option<SoftFormat>,
}

impl Scheme {
    /// With no storage, rows are in the scalar itself.
    #[must_use]
    pub const fn new(precision: Precision, storage: Option<SoftFormat>) -> Self {
        Self { precision, storage }
    }

    /// The scalar that computes.
    #[must_use]
    pub const fn precision(self) -> Precision {
        self.precision
    }

    /// The format of the rows, if it is another.
    #[must_use]
    pub const fn storage(self) -> Option<SoftFormat> {
        self.storage
    }

    /// A model with this scheme's storage, in the scalar `U` that [`Precision::run`] has chosen.
    ///
    /// # Errors
    /// As for [`convert_mixed`](crate::ModelView::convert_mixed).
    pub fn convert<T: Scalar, U: Scalar>(
        self,
        model: &impl AsView<T>,
        precision: U::Precision,
    ) -> Result<Model<U>> {
        match self.storage {
            Some(storage) => model.as_view().convert_mixed(storage, precision),
            None => model.as_view().convert_at(precision),
        }
    }
}

impl From<Precision> for Scheme {
    fn from(precision: Precision) -> Self {
        Self::new(precision, None)
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.split_once('/') {
            Some((storage, precision)) => Ok(Self::new(precision.parse()?, Some(storage.parse()?))),
            None => name.parse().map(Precision::into),
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.storage {
            Some(storage) => f.pad(&format!("{storage}/{}", self.precision)),
            None => self.precision.fmt(f),
        }
    }
}
