//! Comparing solutions, within one scalar or across two.

use approx::{AbsDiffEq, RelativeEq};
use nalgebra::DVector;

use super::solution::Solution;
use crate::criteria::Bound;
use crate::episode::Sign;
use crate::scalar::{Arithmetic, Rational, Scalar};

/// What a solution says of the true answer, apart from how its run went: the bias, and the gain
/// interval or the optimal values. It compares with `==` and with `approx`, across scalars too.
///
/// ```
/// use evi::{Settings, standard};
///
/// let (model, settings) = (standard::grid(4, 4)?.with_radius(0.01)?, Settings::new(1e-5));
/// let single = evi::solve(&model.convert::<f32>()?, &settings)?;
/// let double = evi::solve(&model.convert::<f64>()?, &settings.epsilon(1e-6))?;
/// assert_ne!(single.iterations(), double.iterations());
/// evi::approx::assert_abs_diff_eq!(single.numbers(), double.numbers(), epsilon = 1e-4);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Numbers<'a, T: Scalar> {
    bias: &'a [T],
    gain: Option<[&'a T; 2]>,
    gains: &'a [T],
    values: &'a [T],
    infinite: Option<(&'a [u32], Sign)>,
}

impl<T: Scalar> Solution<T> {
    /// The numbers alone, to compare runs that stop at different sweeps or break a tie differently.
    #[must_use]
    pub fn numbers(&self) -> Numbers<'_, T> {
        let all = self.all_numbers();
        // Under the average reward, the values depend on the sweep at which the run stopped.
        if matches!(self.findings.bound, Bound::Values { .. } | Bound::Totals(_)) {
            all
        } else {
            Numbers { values: &[], ..all }
        }
    }

    fn all_numbers(&self) -> Numbers<'_, T> {
        let values = self
            .totals()
            .map_or(self.values().map_or(&[][..], DVector::as_slice), |totals| &totals.values);
        Numbers {
            bias: self.bias.as_slice(),
            gain: self.gain().map(Into::into),
            gains: self.gains().unwrap_or_default(),
            values,
            infinite: self
                .totals()
                .filter(|totals| !totals.infinite.is_empty())
                .map(|totals| (&totals.infinite[..], totals.infinity)),
        }
    }

    fn agrees<U: Scalar>(
        &self,
        other: &Solution<U>,
        close: impl Fn(Rational, Rational) -> bool,
    ) -> bool {
        (self.outcome(), self.iterations, &self.policy)
            == (other.outcome(), other.iterations, &other.policy)
            && self.findings.stages == other.findings.stages
            && self.all_numbers().agrees(&other.all_numbers(), close)
    }
}

impl<T: Scalar> Numbers<'_, T> {
    fn exact(&self) -> impl Iterator<Item = Rational> {
        self.bias
            .iter()
            .chain(self.values)
            .chain(self.gains)
            .chain(self.gain.into_iter().flatten())
            .map(T::exact)
    }

    fn agrees<U: Scalar>(
        &self,
        other: &Numbers<'_, U>,
        close: impl Fn(Rational, Rational) -> bool,
    ) -> bool {
        (self.bias.len(), self.values.len(), self.gains.len(), self.gain.is_some())
            == (other.bias.len(), other.values.len(), other.gains.len(), other.gain.is_some())
            && self.infinite == other.infinite
            && self.exact().zip(other.exact()).all(|(a, b)| close(a, b))
    }
}

fn is_close(a: &Rational, b: &Rational, epsilon: f64, max_relative: f64) -> bool {
    let (gap, size) = ((a - b).absolute(), a.absolute().max(b.absolute()));
    epsilon == f64::INFINITY || gap <= epsilon.exact() || gap <= size * max_relative.exact()
}

/// Compares by the exact values of the numbers, whatever their scalars.
macro_rules! comparisons {
    ($left:ty, $right:ty) => {
        impl<T: Scalar, U: Scalar> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                self.agrees(other, |a, b| a == b)
            }
        }

        impl<T: Scalar, U: Scalar> AbsDiffEq<$right> for $left {
            type Epsilon = f64;

            fn default_epsilon() -> f64 {
                f64::EPSILON
            }

            fn abs_diff_eq(&self, other: &$right, epsilon: f64) -> bool {
                self.relative_eq(other, epsilon, 0.0)
            }
        }

        impl<T: Scalar, U: Scalar> RelativeEq<$right> for $left {
            fn default_max_relative() -> f64 {
                f64::EPSILON
            }

            fn relative_eq(&self, other: &$right, epsilon: f64, max_relative: f64) -> bool {
                self.agrees(other, |a, b| is_close(&a, &b, epsilon, max_relative))
            }
        }
    };
}

comparisons!(Solution<T>, Solution<U>);
comparisons!(Numbers<'_, T>, Numbers<'_, U>);
