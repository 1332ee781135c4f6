//! Choosing the lanes for a scalar and a processor.

use std::any::{Any, TypeId};
use std::fmt;

use fearless_simd::{Level, Simd, f32x8, f64x4, f64x8, prelude::SimdBase};

use super::lanes::{Adapted, Holder, Lanes, Native, Single, Vector};
use crate::processor::at_level;
use crate::scalar::{NumFloat, Scalar, Simba, Vectors};

/// A kind of pass, known by the work that it takes.
pub(crate) trait PassKind: 'static {
    type Work<'a, T: Scalar>;
}

/// A pass that is written once for every scalar and any number of lanes.
pub(crate) trait Recipe<P: PassKind> {
    fn run<T: Scalar, L: Lanes<T, W>, const W: usize>(l: L, work: &mut P::Work<'_, T>);
}

type Pass<T, P> = for<'w, 'a> fn(Level, &'w mut <P as PassKind>::Work<'a, T>);

/// A pass for one scalar.
pub(crate) struct Compiled<T: Scalar, P: PassKind>(Pass<T, P>);

impl<T: Scalar, P: PassKind> Compiled<T, P> {
    #[inline]
    pub(crate) fn run(&self, level: Level, work: &mut P::Work<'_, T>) {
        (self.0)(level, work);
    }

    /// The pass of the recipe `R`, given those that are `ready` for `f64` and `f32`.
    pub(crate) fn choose<R: Recipe<P>>(ready: [&dyn Any; 2]) -> Self {
        // The constant conditions keep a program from compiling passes that it cannot use.
        if const { matches!(T::VECTORS, Vectors::Compiled) } {
            let found = ready.into_iter().find_map(<dyn Any>::downcast_ref::<Self>);
            return *found.unwrap_or_else(|| unreachable!("`f64` and `f32` are both compiled"));
        } else if const { matches!(T::VECTORS, Vectors::Adapted) && size_of::<T>() == 8 } {
            if adapts::<T, f64>() {
                return Self(|level, work| in_doubles::<T, P, R, Adapted>(level, work));
            }
        } else if const { matches!(T::VECTORS, Vectors::Adapted) && size_of::<T>() == 4 }
            && adapts::<T, f32>()
        {
            return Self(|level, work| in_singles::<T, P, R, Adapted>(level, work));
        }
        Self(|_, work| R::run::<T, _, 1>(Single, work))
    }
}

impl<P: PassKind> Compiled<f64, P> {
    pub(crate) const fn double<R: Recipe<P>>() -> Self {
        Self(|level, work| in_doubles::<f64, P, R, Native>(level, work))
    }
}

impl<P: PassKind> Compiled<f32, P> {
    pub(crate) const fn single<R: Recipe<P>>() -> Self {
        Self(|level, work| in_singles::<f32, P, R, Native>(level, work))
    }
}

/// A recipe's passes for the scalar in use. Those for `f64` and `f32` are statics, so the vector
/// code is compiled once, in this crate, and not again in each program that uses it.
macro_rules! compiled {
    ($recipe:ty) => {
        $crate::kernel::compiled!($recipe, $recipe)
    };
    ($recipe:ty, $kind:ty) => {{
        use $crate::kernel::Compiled;
        static DOUBLE: Compiled<f64, $kind> = Compiled::double::<$recipe>();
        static SINGLE: Compiled<f32, $kind> = Compiled::single::<$recipe>();
        Compiled::<_, $kind>::choose::<$recipe>([&DOUBLE, &SINGLE])
    }};
}
pub(crate) use compiled;

/// Whether `T` is an adapter that holds the hardware float `E`.
#[inline]
fn adapts<T: Any, E: Any>() -> bool {
    [TypeId::of::<Simba<E>>(), TypeId::of::<NumFloat<E>>()].contains(&TypeId::of::<T>())
}

/// Whether a scalar's passes run in vectors.
#[inline]
pub(crate) fn has_vectors<T: Scalar>() -> bool {
    matches!(T::VECTORS, Vectors::Compiled) || adapts::<T, f64>() || adapts::<T, f32>()
}

#[inline(always)]
fn in_doubles<T: Scalar, P: PassKind, R: Recipe<P>, H: Holder<T, f64>>(
    level: Level,
    work: &mut P::Work<'_, T>,
) {
    #[inline(always)]
    fn run<S: Simd, T: Scalar, P: PassKind, R: Recipe<P>, H: Holder<T, f64>>(
        simd: S,
        work: &mut P::Work<'_, T>,
    ) {
        if const { S::f64s::LEN == 8 } {
            R::run::<T, _, 8>(Vector::<S, f64x8<S>, H>::new(simd), work);
        } else {
            R::run::<T, _, 4>(Vector::<S, f64x4<S>, H>::new(simd), work);
        }
    }
    at_level!(level, simd => run::<_, T, P, R, H>(simd, work));
}

#[inline(always)]
fn in_singles<T: Scalar, P: PassKind, R: Recipe<P>, H: Holder<T, f32>>(
    level: Level,
    work: &mut P::Work<'_, T>,
) {
    at_level!(level, simd => R::run::<T, _, 8>(Vector::<_, f32x8<_>, H>::new(simd), work));
}

impl<T: Scalar, P: PassKind> Clone for Compiled<T, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Scalar, P: PassKind> Copy for Compiled<T, P> {}

impl<T: Scalar, P: PassKind> fmt::Debug for Compiled<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").finish_non_exhaustive()
    }
}
