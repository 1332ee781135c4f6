//! What the library does with any scalar, beyond the trait itself.

use std::any::Any;

use super::{Format, Magnitude, Near, Rational, Scalar, SoftFloat, SoftFormat};

/// Arithmetic on borrowed numbers, for code outside the kernels.
pub(crate) trait Arithmetic: Scalar {
    fn plus(&self, other: &Self) -> Self {
        self.changed(|x| *x += other)
    }

    fn minus(&self, other: &Self) -> Self {
        self.changed(|x| *x -= other)
    }

    fn times(&self, other: &Self) -> Self {
        self.changed(|x| *x *= other)
    }

    fn over(&self, other: &Self) -> Self {
        self.changed(|x| *x /= other)
    }

    /// Never -0.
    fn negated(&self) -> Self {
        self.zero_like() - self
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut result = self.clone();
        change(&mut result);
        result
    }

    /// Adds `a * b`. A number that owns memory uses `term`, so as to allocate none.
    #[inline(always)]
    fn add_product(&mut self, a: &Self, b: &Self, term: &mut Self) {
        if std::mem::needs_drop::<Self>() {
            term.clone_from(a);
            *term *= b;
            *self += &*term;
        } else {
            *self += &a.times(b);
        }
    }

    /// Adds `weight * (a - b)`, likewise.
    #[inline(always)]
    fn add_weighted_difference(&mut self, weight: &Self, a: &Self, b: &Self, term: &mut Self) {
        term.clone_from(a);
        *term -= b;
        *term *= weight;
        *self += &*term;
    }

    /// A constant at this number's precision.
    #[inline]
    fn constant(&self, value: f64) -> Self {
        Self::from_f64(value, self.precision())
    }

    fn lesser<'a>(&'a self, other: &'a Self) -> &'a Self {
        if other < self { other } else { self }
    }

    fn greater<'a>(&'a self, other: &'a Self) -> &'a Self {
        if other > self { other } else { self }
    }

    fn absolute(&self) -> Self {
        self.greater(&-self.clone()).clone()
    }

    /// The exact value of a number that is known to be finite.
    fn exact(&self) -> Rational {
        self.to_rational().unwrap_or_default()
    }

    /// The format, if this is a [`SoftFloat`].
    #[inline(always)]
    fn soft_format(&self) -> Option<SoftFormat> {
        (self as &dyn Any).downcast_ref().map(SoftFloat::precision)
    }

    /// Makes a number as it would be if it were read from text. Only stochastic rounding can tell.
    #[inline(always)]
    fn forget_history(&mut self) {
        if let Some(soft) = (self as &mut dyn Any).downcast_mut::<SoftFloat>() {
            *soft = soft.in_sweep(0);
        }
    }

    /// A bound on what a sum can lose to underflow: nothing, unless there are no subnormals.
    #[inline]
    fn sum_underflow(&self) -> Magnitude {
        self.soft_format()
            .filter(|format| format.flushes())
            .map_or(Magnitude::ZERO, |format| format.declared().underflow())
    }

    fn has_dual_type(&self) -> bool {
        self.derivatives().is_some()
    }

    /// Whether every derivative is zero. Dual numbers compare by value, so only their text tells.
    fn is_constant(&self) -> bool {
        self.derivatives().is_none_or(|derivatives| {
            let zero = derivatives.minus(&derivatives);
            // Adding zero turns -0 into 0.
            format!("{:?}", derivatives.plus(&zero)) == format!("{zero:?}")
        })
    }

    /// This value with the derivatives of another number, which only dual types compute.
    fn with_derivatives_of(mut self, other: impl FnOnce() -> Self) -> Self {
        if let Some(own) = self.derivatives() {
            self -= &own;
            other().derivatives().inspect(|derivatives| self += derivatives);
        }
        self
    }

    /// If this is a short fraction, the nearest number of `U` where the nearest `f64` shows that.
    #[inline(always)]
    fn near_in<U: Scalar>(&self, precision: U::Precision) -> Option<Near> {
        let format = U::format(precision);
        let near = (self as &dyn Any)
            .downcast_ref::<Rational>()
            .filter(|_| format.is_within_double())?
            .near()?;
        if format == f64::format(()) { Some(near) } else { near.narrowed::<U>(precision) }
    }

    /// The nearest number of another type and the error of that rounding; `None` on overflow.
    fn round_to<U: Scalar>(&self, precision: U::Precision) -> Option<(U, Magnitude)> {
        if let Some(same) = (self as &dyn Any).downcast_ref::<U>()
            && same.precision() == precision
        {
            return same.is_finite().then(|| (same.clone(), Magnitude::ZERO));
        }
        if Self::format(self.precision()).fits_f64() && U::format(precision).fits_f64() {
            let value = self.to_f64();
            let rounded = U::from_f64(value, precision);
            let error = value - rounded.to_f64();
            return error.is_finite().then(|| (rounded, Magnitude::new(error)));
        }
        if let Some(near) = self.near_in::<U>(precision) {
            return Some((U::from_f64(near.value, precision), Magnitude::new(near.error)));
        }
        let exact = self.to_rational()?;
        let rounded = U::from_rational(&exact, precision);
        let error = match U::format(precision) {
            Format::Exact => Magnitude::ZERO,
            Format::Float { .. } => exact.distance(&rounded.to_rational()?),
        };
        Some((rounded, error))
    }
}

impl<T: Scalar> Arithmetic for T {}
