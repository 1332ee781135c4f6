//! What a run is asked for, with its numbers as the user gave them.

use crate::error::{Fault, check_number, shown};
use crate::scalar::{Arithmetic, Rational, Scalar};

#[derive(Clone, Debug)]
pub(crate) struct Goal {
    pub(crate) epsilon: Given,
    pub(crate) discount: Option<Given>,
    pub(crate) horizon: Option<u64>,
    pub(crate) aperiodicity: Option<Given>,
}

impl Goal {
    pub(crate) fn epsilon(&self) -> Result<&Rational, Fault> {
        self.epsilon.get("positive", |epsilon| *epsilon > Rational::default())
    }
}

/// A number as the user gave it, or what is wrong with it.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    name: &'static str,
    value: Result<Rational, Fault>,
}

impl Given {
    pub(crate) fn new(name: &'static str, value: &impl Scalar) -> Self {
        let checked = check_number(name, value, value.precision()).and_then(|()| {
            let reason = "only those of rewards, rows and radii are followed";
            value
                .is_constant()
                .then(|| value.exact())
                .ok_or(Fault::Derivative { what: name, reason })
        });
        Self { name, value: checked }
    }

    /// The number, whatever it is.
    pub(crate) fn any(&self) -> Result<&Rational, Fault> {
        self.value.as_ref().map_err(Fault::clone)
    }

    /// The number, if it passes the test that `expected` describes.
    pub(crate) fn get(
        &self,
        expected: &str,
        test: impl Fn(&Rational) -> bool,
    ) -> Result<&Rational, Fault> {
        let value = self.any()?;
        if test(value) { Ok(value) } else { Err(Fault::value(self.name, shown(value), expected)) }
    }
}

/// A positive number in a scalar, unless it rounds to zero there.
pub(super) fn positive<T: Scalar>(
    what: &str,
    exact: &Rational,
    precision: T::Precision,
) -> Result<T, Fault> {
    match T::from_rational(exact, precision) {
        rounded if rounded > rounded.zero_like() => Ok(rounded),
        _ => Err(Fault::value(
            what,
            shown(exact),
            "large enough not to round to 0 in the scalar type",
        )),
    }
}
