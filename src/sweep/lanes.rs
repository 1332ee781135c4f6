//! Arithmetic on `W` numbers at once, so that each kernel is written once for vectors of floats
//! and for single big numbers. Every lane computes what a single number would.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use fearless_simd::prelude::*;

use crate::scalar::Scalar;

/// In-place operations on arrays of `W` lanes. No operand of `max` or `min` is ever NaN.
pub(super) trait Lanes<T, const W: usize>: Copy {
    type Mask: Copy;

    fn set(self, to: &mut [T; W], x: &[T; W]);
    fn splat(self, to: &mut [T; W], x: &T);
    fn gather(self, to: &mut [T; W], values: &[T], at: &[u32; W]);
    fn add(self, to: &mut [T; W], x: &[T; W]);
    fn sub(self, to: &mut [T; W], x: &[T; W]);
    fn mul(self, to: &mut [T; W], x: &[T; W]);
    fn max(self, to: &mut [T; W], x: &[T; W]);
    fn min(self, to: &mut [T; W], x: &[T; W]);
    fn lt(self, a: &[T; W], b: &[T; W]) -> Self::Mask;
    fn le(self, a: &[T; W], b: &[T; W]) -> Self::Mask;
    /// The first `count` lanes.
    fn first(self, count: usize) -> Self::Mask;
    fn bits(self, mask: Self::Mask) -> u64;
    fn set_where(self, mask: Self::Mask, to: &mut [T; W], x: &[T; W]);
    fn add_where(self, mask: Self::Mask, to: &mut [T; W], x: &[T; W]);
    /// `min` under a mask, for a `to` that is not positive.
    fn min_where(self, mask: Self::Mask, to: &mut [T; W], x: &[T; W]);
    fn greatest(self, to: &mut T, x: &[T; W]);
    fn least(self, to: &mut T, x: &[T; W]);

    #[inline(always)]
    fn all(self, mask: Self::Mask) -> bool {
        self.bits(mask) == (1 << W) - 1
    }
}

/// Defines methods that are always inlined, as they must be to take on their caller's target features.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

/// One lane, for any scalar.
#[derive(Clone, Copy)]
pub(super) struct Single;

impl<T: Scalar> Lanes<T, 1> for Single {
    type Mask = bool;

    inlined! {
        fn set(self, to: &mut [T; 1], x: &[T; 1]) { to[0].clone_from(&x[0]) }
        fn splat(self, to: &mut [T; 1], x: &T) { to[0].clone_from(x) }
        fn gather(self, to: &mut [T; 1], values: &[T], at: &[u32; 1]) { to[0].clone_from(&values[at[0] as usize]) }
        fn add(self, to: &mut [T; 1], x: &[T; 1]) { to[0] += &x[0] }
        fn sub(self, to: &mut [T; 1], x: &[T; 1]) { to[0] -= &x[0] }
        fn mul(self, to: &mut [T; 1], x: &[T; 1]) { to[0] *= &x[0] }
        fn max(self, to: &mut [T; 1], x: &[T; 1]) { self.set_where(to[0] < x[0], to, x) }
        fn min(self, to: &mut [T; 1], x: &[T; 1]) { self.set_where(x[0] < to[0], to, x) }
        fn lt(self, a: &[T; 1], b: &[T; 1]) -> bool { a[0] < b[0] }
        fn le(self, a: &[T; 1], b: &[T; 1]) -> bool { a[0] <= b[0] }
        fn first(self, count: usize) -> bool { count > 0 }
        fn bits(self, mask: bool) -> u64 { mask.into() }
        fn set_where(self, mask: bool, to: &mut [T; 1], x: &[T; 1]) { if mask { self.set(to, x) } }
        fn add_where(self, mask: bool, to: &mut [T; 1], x: &[T; 1]) { if mask { self.add(to, x) } }
        fn min_where(self, mask: bool, to: &mut [T; 1], x: &[T; 1]) { if mask { self.min(to, x) } }
        fn greatest(self, to: &mut T, x: &[T; 1]) { to.clone_from(&x[0]) }
        fn least(self, to: &mut T, x: &[T; 1]) { to.clone_from(&x[0]) }
    }
}

/// The lanes of the vector type `V`.
#[derive(Clone, Copy)]
pub(super) struct Vector<S, V>(S, PhantomData<V>);

impl<S: Simd, V: SimdFloat<S>> Vector<S, V> {
    inlined! {
        pub(super) fn new(simd: S) -> Self { Self(simd, PhantomData) }
        fn load(self, x: &[V::Element]) -> V { V::from_slice(self.0, x) }
    }
}

impl<T, S, V, const W: usize> Lanes<T, W> for Vector<S, V>
where
    T: Copy + From<u8>,
    S: Simd,
    V: SimdFloat<S, Element = T>,
{
    type Mask = V::Mask;

    inlined! {
        fn set(self, to: &mut [T; W], x: &[T; W]) { self.load(x).store_slice(to) }
        fn splat(self, to: &mut [T; W], x: &T) { V::splat(self.0, *x).store_slice(to) }
        fn gather(self, to: &mut [T; W], values: &[T], at: &[u32; W]) {
            V::from_fn(self.0, #[inline(always)] |lane| values[at[lane] as usize]).store_slice(to);
        }
        fn add(self, to: &mut [T; W], x: &[T; W]) { (self.load(to) + self.load(x)).store_slice(to) }
        fn sub(self, to: &mut [T; W], x: &[T; W]) { (self.load(to) - self.load(x)).store_slice(to) }
        fn mul(self, to: &mut [T; W], x: &[T; W]) { (self.load(to) * self.load(x)).store_slice(to) }
        // Platforms differ only on NaN and on the sign of a zero, which no result depends on.
        fn max(self, to: &mut [T; W], x: &[T; W]) { self.load(to).max(self.load(x)).store_slice(to) }
        fn min(self, to: &mut [T; W], x: &[T; W]) { self.load(to).min(self.load(x)).store_slice(to) }
        fn lt(self, a: &[T; W], b: &[T; W]) -> V::Mask { self.load(a).simd_lt(self.load(b)) }
        fn le(self, a: &[T; W], b: &[T; W]) -> V::Mask { self.load(a).simd_le(self.load(b)) }
        fn first(self, count: usize) -> V::Mask {
            V::from_fn(self.0, |lane| T::from(lane as u8)).simd_lt(V::splat(self.0, T::from(count as u8)))
        }
        fn bits(self, mask: V::Mask) -> u64 { mask.to_bitmask() }
        fn set_where(self, mask: V::Mask, to: &mut [T; W], x: &[T; W]) {
            mask.select(self.load(x), self.load(to)).store_slice(to);
        }
        fn add_where(self, mask: V::Mask, to: &mut [T; W], x: &[T; W]) {
            (self.load(to) + mask.select(self.load(x), V::splat(self.0, T::from(0_u8)))).store_slice(to);
        }
        fn min_where(self, mask: V::Mask, to: &mut [T; W], x: &[T; W]) {
            self.load(to).min(mask.select(self.load(x), V::splat(self.0, T::from(0_u8)))).store_slice(to);
        }
        fn greatest(self, to: &mut T, x: &[T; W]) { *to = self.load(x).reduce_max() }
        fn least(self, to: &mut T, x: &[T; W]) { *to = self.load(x).reduce_min() }
    }
}

/// The most temporaries that a sweep holds at once.
const SPARE: usize = 96;

/// A source of temporaries. Plain numbers get theirs on the stack, so that they end up in machine
/// registers; numbers that own memory borrow theirs, so that a sweep allocates nothing.
pub(super) struct Spare<'a, T> {
    zero: &'a T,
    pool: &'a mut [T],
}

impl<'a, T: Scalar> Spare<'a, T> {
    /// How many numbers the pool must hold.
    pub(super) const POOL: usize = if std::mem::needs_drop::<T>() { SPARE } else { 0 };

    #[inline(always)]
    pub(super) fn new(zero: &'a T, pool: &'a mut [T]) -> Self {
        Self { zero, pool }
    }

    /// The rest of the pool, until the borrower is done.
    #[inline(always)]
    pub(super) fn lend(&mut self) -> Spare<'_, T> {
        Spare { zero: self.zero, pool: self.pool }
    }

    /// `N` temporaries of unspecified value.
    #[inline(always)]
    pub(super) fn take<const W: usize, const N: usize>(&mut self) -> Registers<'a, T, W, N> {
        if Self::POOL == 0 {
            return Registers::Stack(std::array::from_fn(|_| {
                std::array::from_fn(|_| self.zero.clone())
            }));
        }
        let taken;
        (taken, self.pool) = std::mem::take(&mut self.pool).split_at_mut(W * N);
        Registers::Borrowed(&mut taken.as_chunks_mut().0.as_chunks_mut().0[0])
    }
}

pub(super) enum Registers<'a, T, const W: usize, const N: usize> {
    Stack([[T; W]; N]),
    Borrowed(&'a mut [[T; W]; N]),
}

impl<T, const W: usize, const N: usize> Deref for Registers<'_, T, W, N> {
    type Target = [[T; W]; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Stack(registers) => registers,
            Self::Borrowed(registers) => registers,
        }
    }
}

impl<T, const W: usize, const N: usize> DerefMut for Registers<'_, T, W, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Stack(registers) => registers,
            Self::Borrowed(registers) => registers,
        }
    }
}

/// Declares named temporaries of one width.
macro_rules! registers {
    ($spare:ident, $width:tt: $($name:ident),+) => {
        $(
            let mut $name = $spare.take::<$width, 1>();
            let $name = &mut $name[0];
        )+
    };
}
pub(super) use registers;

/// The `W` items from `start` on.
#[inline(always)]
pub(super) fn window<T, const W: usize>(items: &[T], start: usize) -> &[T; W] {
    &items[start..start + W].as_chunks().0[0]
}

#[inline(always)]
pub(super) fn window_mut<T, const W: usize>(items: &mut [T], start: usize) -> &mut [T; W] {
    &mut items[start..start + W].as_chunks_mut().0[0]
}
