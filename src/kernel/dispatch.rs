//! Choosing the lanes for a scalar and a processor.

use std::any::{Any, TypeId};
use std::fmt;

use fearless_simd::{Level, Simd, f32x8, f64x4, f64x8, prelude::SimdBase};
use half::{bf16, f16};

use super::holders::{Adapted, Holder, Native};
use super::lanes::{Lanes, Single, Vector};
use super::soft::{CAREFUL, EITHER_SIDE, NEAREST, Soft};
use crate::scalar::soft::{Grid, Way};
use crate::scalar::{NumFloat, Scalar, Simba, SoftFloat, Vectors};

/// A kind of pass, known by the work that it takes.
pub(crate) trait PassKind: 'static {
    type Work<'a, T: Scalar>;
}

/// A pass that is written once for every scalar and any number of lanes.
pub(crate) trait Recipe<P: PassKind> {
    fn run<T: Scalar, L: Lanes<T, W>, const W: usize>(l: L, work: &mut P::Work<'_, T>);
}

/// What a pass runs on.
#[derive(Clone, Debug)]
pub(crate) struct Machine<T> {
    pub(crate) level: Level,
    pub(crate) zero: T,
    /// The number of the sweep, which stochastic rounding draws on.
    pub(crate) sweep: u64,
}

type Pass<T, P> = for<'w, 'a> fn(&Machine<T>, &'w mut <P as PassKind>::Work<'a, T>);

/// A pass for one scalar.
pub(crate) struct Compiled<T: Scalar, P: PassKind>(Pass<T, P>);

/// A pass for each of the crate's own floats.
pub(crate) struct Ready<P: PassKind> {
    double: Compiled<f64, P>,
    single: Compiled<f32, P>,
    half: Compiled<f16, P>,
    brain: Compiled<bf16, P>,
    soft: Compiled<SoftFloat, P>,
}

impl<P: PassKind> Ready<P> {
    pub(crate) const fn new<R: Recipe<P>>() -> Self {
        Self {
            double: Compiled(
                |on, work| at_level!(on.level, simd => in_doubles::<_, f64, P, R, _>(simd, Native, work)),
            ),
            single: Compiled(
                |on, work| at_level!(on.level, simd => in_singles::<_, f32, P, R, _>(simd, Native, work)),
            ),
            half: Compiled(in_halves::<f16, P, R>),
            brain: Compiled(in_halves::<bf16, P, R>),
            soft: Compiled(in_soft::<P, R>),
        }
    }
}

impl<T: Scalar, P: PassKind> Compiled<T, P> {
    #[inline]
    pub(crate) fn run(&self, machine: &Machine<T>, work: &mut P::Work<'_, T>) {
        (self.0)(machine, work);
    }

    /// The pass of the recipe `R`, given those that are `ready`.
    pub(crate) fn choose<R: Recipe<P>>(ready: &'static Ready<P>) -> Self {
        // The constant conditions keep a program from compiling passes that it cannot use.
        if const { matches!(T::VECTORS, Vectors::Compiled | Vectors::Rounded) } {
            let all: [&dyn Any; 5] =
                [&ready.double, &ready.single, &ready.half, &ready.brain, &ready.soft];
            let found = all.into_iter().find_map(<dyn Any>::downcast_ref::<Self>);
            return *found.unwrap_or_else(|| unreachable!("each of the crate's floats is ready"));
        } else if const { matches!(T::VECTORS, Vectors::Adapted) && size_of::<T>() == 8 } {
            if adapts::<T, f64>() {
                return Self(
                    |on, work| at_level!(on.level, simd => in_doubles::<_, T, P, R, _>(simd, Adapted, work)),
                );
            }
        } else if const { matches!(T::VECTORS, Vectors::Adapted) && size_of::<T>() == 4 }
            && adapts::<T, f32>()
        {
            return Self(
                |on, work| at_level!(on.level, simd => in_singles::<_, T, P, R, _>(simd, Adapted, work)),
            );
        }
        Self(|_, work| R::run::<T, _, 1>(Single, work))
    }
}

/// A recipe's passes for the scalar in use. Those for the crate's own floats are in a static, so the
/// vector code is compiled once, in this crate, and not again in each program that uses it.
macro_rules! compiled {
    ($recipe:ty) => {
        $crate::kernel::compiled!($recipe, $recipe)
    };
    ($recipe:ty, $kind:ty) => {{
        use $crate::kernel::{Compiled, Ready};
        static READY: Ready<$kind> = Ready::new::<$recipe>();
        Compiled::<_, $kind>::choose::<$recipe>(&READY)
    }};
}
pub(crate) use compiled;

/// Whether `T` is an adapter that holds the hardware float `E`.
#[inline]
fn adapts<T: Any, E: Any>() -> bool {
    [TypeId::of::<Simba<E>>(), TypeId::of::<NumFloat<E>>()].contains(&TypeId::of::<T>())
}

/// Whether a scalar's passes run in vectors of its own type.
#[inline]
pub(crate) fn has_vectors<T: Scalar>() -> bool {
    matches!(T::VECTORS, Vectors::Compiled) || adapts::<T, f64>() || adapts::<T, f32>()
}

#[inline(always)]
fn in_doubles<S: Simd, T: Scalar, P: PassKind, R: Recipe<P>, H>(
    simd: S,
    holder: H,
    work: &mut P::Work<'_, T>,
) where
    H: Holder<T, S, f64x8<S>, 8> + Holder<T, S, f64x4<S>, 4>,
{
    if const { S::f64s::LEN == 8 } {
        R::run::<T, _, 8>(Vector::<S, f64x8<S>, H>::new(simd, holder), work);
    } else {
        R::run::<T, _, 4>(Vector::<S, f64x4<S>, H>::new(simd, holder), work);
    }
}

#[inline(always)]
fn in_singles<S: Simd, T: Scalar, P: PassKind, R: Recipe<P>, H>(
    simd: S,
    holder: H,
    work: &mut P::Work<'_, T>,
) where
    H: Holder<T, S, f32x8<S>, 8>,
{
    R::run::<T, _, 8>(Vector::<S, f32x8<S>, H>::new(simd, holder), work);
}

#[cfg(target_arch = "x86_64")]
fn in_halves<T: Scalar + super::halves::Half, P: PassKind, R: Recipe<P>>(
    on: &Machine<T>,
    work: &mut P::Work<'_, T>,
) {
    match on.level.as_avx2() {
        Some(simd) => simd.vectorize(
            #[inline(always)]
            || in_singles::<_, T, P, R, _>(simd, super::halves::Halves, work),
        ),
        None => R::run::<T, _, 1>(Single, work),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn in_halves<T: Scalar, P: PassKind, R: Recipe<P>>(_: &Machine<T>, work: &mut P::Work<'_, T>) {
    R::run::<T, _, 1>(Single, work);
}

fn in_soft<P: PassKind, R: Recipe<P>>(on: &Machine<SoftFloat>, work: &mut P::Work<'_, SoftFloat>) {
    #[inline(always)]
    fn run<S: Simd, P: PassKind, R: Recipe<P>, const WAY: u8>(
        simd: S,
        like: SoftFloat,
        work: &mut P::Work<'_, SoftFloat>,
    ) {
        in_doubles::<S, _, P, R, _>(
            simd,
            Soft::<WAY>::new(like, &Grid::of(like.precision())),
            work,
        );
    }
    let like = on.zero.in_sweep(on.sweep);
    match Way::of(like.precision()) {
        Way::Nearest => at_level!(on.level, simd => run::<_, P, R, NEAREST>(simd, like, work)),
        Way::EitherSide => {
            at_level!(on.level, simd => run::<_, P, R, EITHER_SIDE>(simd, like, work))
        }
        Way::Careful => at_level!(on.level, simd => run::<_, P, R, CAREFUL>(simd, like, work)),
    }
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
