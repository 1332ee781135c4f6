//! Scalars made of other crates' floats: simba's `RealField` and num-traits' `Float`.

use std::any::{Any, TypeId};
use std::fmt::{self, Debug};
use std::ops::{AddAssign, DivAssign, MulAssign, Neg, RemAssign, SubAssign};

use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, Matrix, OMatrix, RawStorage};
use nalgebra_sparse::CsrMatrix;
use num_traits::Float;
use simba::scalar::RealField;

use super::operators::number_traits;
use super::{Arithmetic, Format, Rational, Scalar, Vectors};

/// Makes a [`Scalar`] of any binary floating-point `RealField` from simba or nalgebra, dual
/// numbers included. Fixed-point types are refused. `Simba<f64>` and `Simba<f32>` are vectorised.
///
/// The type declares its roundoff by `approx`'s `default_epsilon`, taken as the gap above 1, and
/// its range by `max_value`. Numbers pass in and out as sums of `f64`s, so the range is at most
/// that of `f64`. [`model`](Self::model) wraps whole matrices, and [`Unwrap`] undoes that.
///
/// ```
/// use evi::nalgebra::{DMatrix, RealField};
/// use evi::{Settings, Simba, Unwrap};
///
/// fn bias_norm<T: RealField>(rows: &[DMatrix<T>], rewards: &DMatrix<T>, radii: &DMatrix<T>) -> evi::Result<T> {
///     let solution = evi::solve(&Simba::model(rows, rewards, radii)?, &Settings::new(1e-3))?;
///     Ok(solution.bias().plain().norm())
/// }
///
/// let rewards = DMatrix::from_column_slice(2, 1, &[3.0_f32, 0.0]);
/// assert_eq!(bias_norm(&[DMatrix::repeat(2, 2, 0.5)], &rewards, &DMatrix::zeros(2, 1))?, 3.0);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, bytemuck::TransparentWrapper)]
#[repr(transparent)]
pub struct Simba<R>(pub R);

/// The same as [`Simba`] for a `num_traits::Float`, whose `epsilon` is the gap above 1.
///
/// ```
/// use evi::nalgebra::{DMatrix, Scalar};
/// use evi::{NumFloat, Settings, Unwrap};
///
/// fn gain<T: num_traits::Float + Scalar + Send + Sync>(reward: T) -> evi::Result<T> {
///     let [one, reward] = [T::one(), reward].map(|x| DMatrix::repeat(1, 1, x));
///     let model = NumFloat::model(std::slice::from_ref(&one), &reward, &one)?;
///     let (low, high) = evi::solve(&model, &Settings::new(1e-3))?.gain().plain().unwrap();
///     Ok(low.max(high))
/// }
///
/// assert_eq!(gain(2.0)?, 2.0);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, bytemuck::TransparentWrapper)]
#[repr(transparent)]
pub struct NumFloat<F>(pub F);

/// What an adapter asks of the type that it holds, whose two traits name these things differently.
trait Foreign: Sized {
    fn epsilon() -> Self;
    fn greatest() -> Option<Self>;
    fn nothing() -> Self;
    fn near(value: f64) -> Self;
    fn leading(&self) -> f64;
}

impl<R: RealField> Foreign for Simba<R> {
    fn epsilon() -> Self {
        Self(R::default_epsilon())
    }

    fn greatest() -> Option<Self> {
        R::max_value().map(Self)
    }

    fn nothing() -> Self {
        Self(R::zero())
    }

    fn near(value: f64) -> Self {
        Self(R::from_subset(&value))
    }

    fn leading(&self) -> f64 {
        self.0.to_subset_unchecked()
    }
}

impl<F: Float> Foreign for NumFloat<F> {
    fn epsilon() -> Self {
        Self(F::epsilon())
    }

    fn greatest() -> Option<Self> {
        Some(Self(F::max_value()))
    }

    fn nothing() -> Self {
        Self(F::zero())
    }

    fn near(value: f64) -> Self {
        Self(
            F::from(value)
                .unwrap_or_else(|| if value < 0.0 { F::neg_infinity() } else { F::infinity() }),
        )
    }

    fn leading(&self) -> f64 {
        self.0.to_f64().unwrap_or(f64::NAN)
    }
}

/// The fewest bits that a float spends beside its significand: those of `f32`.
const SIGN_AND_EXPONENT: usize = 8;

#[inline]
fn format_of<A: Foreign + Scalar, Inner: Any>() -> Format {
    if TypeId::of::<Inner>() == TypeId::of::<f64>() {
        return f64::format(());
    } else if TypeId::of::<Inner>() == TypeId::of::<f32>() {
        return f32::format(());
    } else if A::epsilon() * A::epsilon() == A::nothing() {
        // A float holds numbers far below its epsilon. In fixed point, that is the least.
        return Format::FIXED_POINT;
    }
    let exponent = |x: A| libm::ilogb(x.leading()).clamp(f64::MIN_EXP - 1, f64::MAX_EXP - 1);
    let bits = (1 - exponent(A::epsilon())).max(0).unsigned_abs();
    Format::ieee(bits, A::greatest().map_or(f64::MAX_EXP - 1, exponent))
}

/// Rounds to the format, and then adds up that number's `f64` pieces.
fn from_pieces<A: Foreign + Scalar<Precision = ()>>(value: &Rational) -> A {
    let mut sum = A::nothing();
    if A::format(()) == Format::FIXED_POINT {
        return sum;
    }
    let Some(mut rest) = A::format(()).round(value) else {
        return A::near(f64::INFINITY.copysign(value.to_f64()));
    };
    loop {
        let piece = rest.to_f64();
        sum += A::near(piece);
        if !piece.is_normal() {
            return sum;
        }
        rest -= piece.exact();
    }
}

fn sum_of_pieces<A: Foreign + Scalar<Precision = ()>>(number: &A) -> Option<Rational> {
    let (mut rest, mut sum) = (number.clone(), Rational::default());
    loop {
        let piece = rest.leading();
        sum += piece.to_rational()?;
        if !piece.is_normal() || A::format(()).fits_f64() {
            return Some(sum);
        }
        rest -= A::near(piece);
    }
}

/// The value as an `f64`, if it is one.
#[inline]
fn narrow<A: Foreign + Scalar<Precision = ()>>(number: &A) -> Option<f64> {
    A::format(()).fits_f64().then(|| number.leading())
}

/// Takes the adapters off a result, so that generic code can compute with its own type.
/// [`Simba`] has an example.
pub trait Unwrap {
    /// The same shape with plain numbers.
    type Plain;

    /// A copy with plain numbers.
    fn plain(&self) -> Self::Plain;
}

impl<X: Unwrap> Unwrap for &X {
    type Plain = X::Plain;

    fn plain(&self) -> X::Plain {
        X::plain(self)
    }
}

impl<X: Unwrap> Unwrap for Option<X> {
    type Plain = Option<X::Plain>;

    fn plain(&self) -> Self::Plain {
        self.as_ref().map(X::plain)
    }
}

impl<X: Unwrap> Unwrap for (X, X) {
    type Plain = (X::Plain, X::Plain);

    fn plain(&self) -> Self::Plain {
        (self.0.plain(), self.1.plain())
    }
}

impl<X: Unwrap> Unwrap for [X] {
    type Plain = Vec<X::Plain>;

    fn plain(&self) -> Self::Plain {
        self.iter().map(X::plain).collect()
    }
}

impl<X, R: Dim, C: Dim, S: RawStorage<X, R, C>> Unwrap for Matrix<X, R, C, S>
where
    X: Scalar + Unwrap<Plain: nalgebra::Scalar>,
    DefaultAllocator: Allocator<R, C>,
{
    type Plain = OMatrix<X::Plain, R, C>;

    fn plain(&self) -> Self::Plain {
        self.map(|number| number.plain())
    }
}

impl<X: Unwrap> Unwrap for CsrMatrix<X> {
    type Plain = CsrMatrix<X::Plain>;

    fn plain(&self) -> Self::Plain {
        CsrMatrix::try_from_pattern_and_values(self.pattern().clone(), self.values().plain())
            .unwrap_or_else(|_| unreachable!("there is a value for each entry"))
    }
}

macro_rules! adapter {
    (@assign $name:ident: [$($bound:tt)*], $operator:ident::$method:ident $op:tt) => {
        impl<X: $($bound)*> $operator<&Self> for $name<X> {
            #[inline]
            fn $method(&mut self, other: &Self) {
                self.0 = self.0.clone() $op other.0.clone();
            }
        }
    };
    ($name:ident: $($bound:tt)*) => {
        impl<X: $($bound)*> Scalar for $name<X> {
            type Precision = ();
            const VECTORS: Vectors = Vectors::Adapted;

            fn precision(&self) {}

            #[inline]
            fn format((): ()) -> Format {
                format_of::<Self, X>()
            }

            fn from_rational(value: &Rational, (): ()) -> Self {
                from_pieces(value)
            }

            fn to_rational(&self) -> Option<Rational> {
                sum_of_pieces(self)
            }

            #[inline]
            fn from_f64(value: f64, (): ()) -> Self {
                let format = Self::format(());
                let native = format == f64::format(()) || format == f32::format(());
                if native || (!value.is_finite() && format != Format::FIXED_POINT) {
                    Self::near(value)
                } else {
                    from_pieces(&value.exact())
                }
            }

            #[inline]
            fn to_f64(&self) -> f64 {
                narrow(self).unwrap_or_else(|| self.to_rational().map_or(f64::NAN, |x| x.to_f64()))
            }

            #[inline]
            fn is_finite(&self) -> bool {
                self.0.is_finite()
            }

            // The type's own logarithm may be the platform's, whose last bit varies. So the value
            // comes from `libm`, and the type's functions are called only at zero, for derivatives.
            fn ln_1p(&self) -> Option<Self> {
                let Some(value) = narrow(self) else { return Some(Self(self.0.clone().ln_1p())) };
                Some(self.constant(libm::log1p(value)).with_derivatives_of(|| {
                    Self(((self - self.constant(value)) / self.constant(1.0 + value)).0.ln_1p())
                }))
            }

            fn exp_m1(&self) -> Option<Self> {
                let Some(value) = narrow(self) else { return Some(Self(self.0.clone().exp_m1())) };
                Some(self.constant(libm::expm1(value)).with_derivatives_of(|| {
                    Self((self - self.constant(value)).0.exp_m1()) * self.constant(libm::exp(value))
                }))
            }

            #[inline]
            fn derivatives(&self) -> Option<Self> {
                // Neither trait says whether a type is dual, but only one with room for two numbers can be.
                let one_number = Self::format(()).bits()? as usize + SIGN_AND_EXPONENT;
                (8 * size_of::<X>() >= 2 * one_number).then(|| match narrow(self) {
                    Some(value) => self - self.constant(value),
                    None => self - from_pieces::<Self>(&self.exact()),
                })
            }
        }

        adapter!(@assign $name: [$($bound)*], AddAssign::add_assign +);
        adapter!(@assign $name: [$($bound)*], SubAssign::sub_assign -);
        adapter!(@assign $name: [$($bound)*], MulAssign::mul_assign *);
        impl<X: $($bound)*> DivAssign<&Self> for $name<X> {
            #[inline]
            fn div_assign(&mut self, other: &Self) {
                let quotient = Self(self.0.clone() / other.0.clone());
                // A dual type may multiply by the reciprocal, which rounds twice.
                *self = match narrow(self).zip(narrow(other)).filter(|_| self.has_dual_type()) {
                    Some((above, below)) => self.constant(above / below).with_derivatives_of(|| quotient),
                    None => quotient,
                };
            }
        }
        adapter!(@assign $name: [$($bound)*], RemAssign::rem_assign %);
        number_traits!([X: $($bound)*] $name<X>, (), <Self as Foreign>::epsilon());

        impl<X: $($bound)*> Neg for $name<X> {
            type Output = Self;

            fn neg(self) -> Self {
                Self(-self.0)
            }
        }

        impl<X: fmt::Display> fmt::Display for $name<X> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<X> From<X> for $name<X> {
            fn from(number: X) -> Self {
                Self(number)
            }
        }

        impl<X: Clone> Unwrap for $name<X> {
            type Plain = X;

            fn plain(&self) -> X {
                self.0.clone()
            }
        }
    };
}

adapter!(Simba: RealField);
adapter!(NumFloat: Float + Debug + Send + Sync + 'static);
