//! The ordinary operators and the traits of num-traits and approx, each written once.

/// Derives every form of `+`, `-`, `*` and `/` that [`Scalar`](crate::Scalar) asks for, and those
/// on a borrowed left side, from a type's `+=`, `-=`, `*=` and `/=` by reference. Generic
/// parameters go first, in square brackets. `examples/generic.rs` uses it for a scalar of its own.
///
/// ```
/// use std::ops::{AddAssign, DivAssign, MulAssign, SubAssign};
///
/// #[derive(Clone)]
/// struct Mine(f64);
///
/// impl AddAssign<&Self> for Mine { fn add_assign(&mut self, x: &Self) { self.0 += x.0 } }
/// impl SubAssign<&Self> for Mine { fn sub_assign(&mut self, x: &Self) { self.0 -= x.0 } }
/// impl MulAssign<&Self> for Mine { fn mul_assign(&mut self, x: &Self) { self.0 *= x.0 } }
/// impl DivAssign<&Self> for Mine { fn div_assign(&mut self, x: &Self) { self.0 /= x.0 } }
/// evi::operators!(Mine);
///
/// assert_eq!((Mine(1.0) + &Mine(2.0) * Mine(3.0)).0, 7.0);
/// ```
#[macro_export]
macro_rules! operators {
    (@one [$($generics:tt)*] $type:ty, $op:ident::$method:ident, $assign:ident::$assign_method:ident) => {
        impl<$($generics)*> ::core::ops::$assign for $type {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                ::core::ops::$assign::$assign_method(self, &other);
            }
        }

        impl<$($generics)*> ::core::ops::$op<&$type> for $type {
            type Output = $type;

            #[inline]
            fn $method(mut self, other: &$type) -> $type {
                ::core::ops::$assign::$assign_method(&mut self, other);
                self
            }
        }

        impl<$($generics)*> ::core::ops::$op for $type {
            type Output = $type;

            #[inline]
            fn $method(self, other: $type) -> $type {
                ::core::ops::$op::$method(self, &other)
            }
        }

        impl<$($generics)*> ::core::ops::$op<&$type> for &$type {
            type Output = $type;

            #[inline]
            fn $method(self, other: &$type) -> $type {
                ::core::ops::$op::$method(::core::clone::Clone::clone(self), other)
            }
        }

        impl<$($generics)*> ::core::ops::$op<$type> for &$type {
            type Output = $type;

            #[inline]
            fn $method(self, other: $type) -> $type {
                ::core::ops::$op::$method(self, &other)
            }
        }
    };
    ([$($generics:tt)*] $type:ty) => {
        $crate::operators!(@one [$($generics)*] $type, Add::add, AddAssign::add_assign);
        $crate::operators!(@one [$($generics)*] $type, Sub::sub, SubAssign::sub_assign);
        $crate::operators!(@one [$($generics)*] $type, Mul::mul, MulAssign::mul_assign);
        $crate::operators!(@one [$($generics)*] $type, Div::div, DivAssign::div_assign);
    };
    ($type:ty) => {
        $crate::operators!([] $type);
    };
}

/// Gives one of this crate's scalars its operators and the traits of std, num-traits and approx.
/// It needs `Neg` and the five assigning operators by reference. Numbers that are made from
/// nothing get `$precision`, and comparisons default to a tolerance of `$epsilon`.
macro_rules! number_traits {
    ([$($generics:tt)*] $type:ty, $precision:expr, $epsilon:expr) => {
        const _: () = {
            use num_traits::{FromPrimitive, Inv, Num, One, Signed, ToPrimitive, Zero};

            use $crate::scalar::{Arithmetic, NumberError, Rational, Scalar};

            $crate::operators!([$($generics)*] $type);
            $crate::operators!(@one [$($generics)*] $type, Rem::rem, RemAssign::rem_assign);

            // These settle which trait is meant where both `Scalar` and num-traits are in scope.
            impl<$($generics)*> $type {
                /// The nearest `f64`.
                #[must_use]
                #[inline]
                pub fn to_f64(&self) -> f64 {
                    Scalar::to_f64(self)
                }

                /// The nearest number to an `f64`.
                #[must_use]
                #[inline]
                pub fn from_f64(value: f64, precision: <Self as Scalar>::Precision) -> Self {
                    Scalar::from_f64(value, precision)
                }
            }

            impl<$($generics)*> std::ops::Neg for &$type {
                type Output = $type;

                fn neg(self) -> $type {
                    -self.clone()
                }
            }

            impl<$($generics)*> Zero for $type {
                fn zero() -> Self {
                    Self::zero_at($precision)
                }

                fn is_zero(&self) -> bool {
                    *self == Self::zero()
                }
            }

            impl<$($generics)*> One for $type {
                fn one() -> Self {
                    Self::one_at($precision)
                }
            }

            impl<$($generics)*> Inv for $type {
                type Output = Self;

                fn inv(self) -> Self {
                    Self::one() / self
                }
            }

            /// Text is read in base 10 only.
            impl<$($generics)*> Num for $type {
                type FromStrRadixErr = NumberError;

                fn from_str_radix(text: &str, radix: u32) -> Result<Self, NumberError> {
                    if radix == 10 { Self::from_text(text, $precision) } else { Err(NumberError::Syntax) }
                }
            }

            impl<$($generics)*> Signed for $type {
                fn abs(&self) -> Self {
                    self.absolute()
                }

                fn abs_sub(&self, other: &Self) -> Self {
                    if self > other { self - other } else { self.zero_like() }
                }

                fn signum(&self) -> Self {
                    self.constant(f64::from(self.is_positive()) - f64::from(self.is_negative()))
                }

                fn is_positive(&self) -> bool {
                    *self > Self::zero()
                }

                fn is_negative(&self) -> bool {
                    *self < Self::zero()
                }
            }

            impl<$($generics)*> FromPrimitive for $type {
                fn from_i64(value: i64) -> Option<Self> {
                    Some(Self::from_rational(&value.into(), $precision))
                }

                fn from_u64(value: u64) -> Option<Self> {
                    Some(Self::from_rational(&Rational::from_parts(value.into(), 1_u8.into()), $precision))
                }

                fn from_f64(value: f64) -> Option<Self> {
                    value.is_finite().then(|| Scalar::from_f64(value, $precision))
                }
            }

            /// Integers are rounded towards zero.
            impl<$($generics)*> ToPrimitive for $type {
                fn to_i64(&self) -> Option<i64> {
                    self.to_rational()?.whole_part().try_into().ok()
                }

                fn to_u64(&self) -> Option<u64> {
                    self.to_rational()?.whole_part().try_into().ok()
                }

                fn to_f64(&self) -> Option<f64> {
                    Some(Scalar::to_f64(self))
                }
            }

            $crate::scalar::operators::number_traits!(@fold [$($generics)*] $type, Sum::sum, zero, +);
            $crate::scalar::operators::number_traits!(@fold [$($generics)*] $type, Product::product, one, *);

            impl<$($generics)*> approx::AbsDiffEq for $type {
                type Epsilon = Self;

                fn default_epsilon() -> Self {
                    $epsilon
                }

                fn abs_diff_eq(&self, other: &Self, epsilon: Self) -> bool {
                    self == other || (self - other).absolute() <= epsilon
                }
            }

            impl<$($generics)*> approx::RelativeEq for $type {
                fn default_max_relative() -> Self {
                    $epsilon
                }

                fn relative_eq(&self, other: &Self, epsilon: Self, max_relative: Self) -> bool {
                    let size = self.absolute().greater(&other.absolute()).clone();
                    let allowed = if Scalar::is_finite(&size) { size * max_relative } else { Self::zero() };
                    approx::AbsDiffEq::abs_diff_eq(self, other, epsilon.greater(&allowed).clone())
                }
            }
        };
    };
    (@fold [$($generics:tt)*] $type:ty, $trait:ident::$method:ident, $start:ident, $op:tt) => {
        impl<$($generics)*> std::iter::$trait for $type {
            fn $method<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self::$start(), |result, term| result $op term)
            }
        }

        impl<'a, $($generics)*> std::iter::$trait<&'a $type> for $type {
            fn $method<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
                terms.fold(Self::$start(), |result, term| result $op term)
            }
        }
    };
}
pub(super) use number_traits;
