//! Choosing the lanes for a scalar and a processor.

use std::any::Any;

use fearless_simd::{Level, Simd, dispatch, f32x8, f64x4, f64x8, prelude::SimdBase};

use super::interval::Interval;
use super::kernel::Flat;
use super::l1::L1;
use super::lanes::{Single, Vector};
use super::passes::{Centre, Job, Measure, Pass, With};
use crate::scalar::Scalar;

pub(super) type SweepFn<T> = fn(Level, &mut Job<'_, T>);

/// Every pass, for one scalar. Going through these pointers compiles the vector code once, in
/// this crate, and not again in each program that uses it.
#[derive(Debug)]
pub(super) struct Passes<T: Scalar> {
    pub(super) flat: SweepFn<T>,
    pub(super) l1: SweepFn<T>,
    pub(super) l1_support: SweepFn<T>,
    pub(super) radius_box: SweepFn<T>,
    pub(super) bounded_box: SweepFn<T>,
    pub(super) measure: fn(Level, &mut Measure<'_, T>),
    pub(super) centre: fn(Level, &mut Centre<'_, T>),
}

trait Runner<T: Scalar> {
    fn run(level: Level, pass: &mut impl Pass<T>);
}

struct OneByOne;

impl<T: Scalar> Runner<T> for OneByOne {
    fn run(_: Level, pass: &mut impl Pass<T>) {
        pass.run(Single);
    }
}

struct Vectors;

impl Runner<f64> for Vectors {
    #[inline(always)]
    fn run(level: Level, pass: &mut impl Pass<f64>) {
        #[inline(always)]
        fn run_with<S: Simd>(simd: S, pass: &mut impl Pass<f64>) {
            if const { S::f64s::LEN == 8 } {
                pass.run::<_, 8>(Vector::<S, f64x8<S>>::new(simd));
            } else {
                pass.run::<_, 4>(Vector::<S, f64x4<S>>::new(simd));
            }
        }
        dispatch!(level, simd => run_with(simd, pass));
    }
}

impl Runner<f32> for Vectors {
    #[inline(always)]
    fn run(level: Level, pass: &mut impl Pass<f32>) {
        dispatch!(level, simd => pass.run::<_, 8>(Vector::<_, f32x8<_>>::new(simd)));
    }
}

static DOUBLE: Passes<f64> = Passes::with::<Vectors>();
static SINGLE: Passes<f32> = Passes::with::<Vectors>();

impl<T: Scalar> Passes<T> {
    const fn with<R: Runner<T>>() -> Self {
        Self {
            flat: |level, job| R::run(level, &mut With(job, Flat)),
            l1: |level, job| R::run(level, &mut With(job, L1::<false>)),
            l1_support: |level, job| R::run(level, &mut With(job, L1::<true>)),
            radius_box: |level, job| R::run(level, &mut With(job, Interval::<false>)),
            bounded_box: |level, job| R::run(level, &mut With(job, Interval::<true>)),
            measure: |level, pass| R::run(level, pass),
            centre: |level, pass| R::run(level, pass),
        }
    }

    /// The vector passes, if the scalar has them.
    pub(super) fn vectors() -> Option<&'static Self> {
        [&DOUBLE as &dyn Any, &SINGLE].into_iter().find_map(<dyn Any>::downcast_ref)
    }

    pub(super) fn one_by_one() -> &'static Self {
        const { &Self::with::<OneByOne>() }
    }

    pub(super) fn best() -> &'static Self {
        Self::vectors().unwrap_or(Self::one_by_one())
    }
}

/// The width that AVX-512 gives `f64`, for tests on processors without it.
#[cfg(test)]
pub(super) static EIGHT_DOUBLES: Passes<f64> = {
    struct Eight;
    impl Runner<f64> for Eight {
        fn run(level: Level, pass: &mut impl Pass<f64>) {
            dispatch!(level, simd => pass.run::<_, 8>(Vector::<_, f64x8<_>>::new(simd)));
        }
    }
    Passes::with::<Eight>()
};
