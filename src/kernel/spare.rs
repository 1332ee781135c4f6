//! Temporaries for kernels.

use std::ops::{Deref, DerefMut};

use crate::scalar::Scalar;

/// The most temporaries that a sweep holds at once.
const SPARE: usize = 128;

/// Those that one entry's terms take.
const FEW: usize = 12;

/// A source of temporaries. Plain numbers get theirs on the stack, so that they end up in machine
/// registers; numbers that own memory borrow theirs, so that a sweep allocates nothing.
pub(crate) struct Spare<'a, T> {
    zero: &'a T,
    pool: &'a mut [T],
}

impl<'a, T: Scalar> Spare<'a, T> {
    /// How many numbers the pool must hold.
    pub(crate) const POOL: usize = if std::mem::needs_drop::<T>() { SPARE } else { 0 };

    #[inline(always)]
    pub(crate) fn new(zero: &'a T, pool: &'a mut [T]) -> Self {
        Self { zero, pool }
    }

    #[inline(always)]
    pub(crate) fn zero(&self) -> &'a T {
        self.zero
    }

    /// The rest of the pool, until the borrower is done.
    #[inline(always)]
    pub(crate) fn lend(&mut self) -> Spare<'_, T> {
        Spare { zero: self.zero, pool: self.pool }
    }

    /// A few temporaries for a closure, so that its caller can have the rest.
    #[inline(always)]
    pub(crate) fn split(&mut self) -> Self {
        let pool;
        (pool, self.pool) = std::mem::take(&mut self.pool).split_at_mut(Self::POOL.min(FEW));
        Self { zero: self.zero, pool }
    }

    /// `N` temporaries of unspecified value.
    #[inline(always)]
    pub(crate) fn take<const W: usize, const N: usize>(&mut self) -> Registers<'a, T, W, N> {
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

pub(crate) enum Registers<'a, T, const W: usize, const N: usize> {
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
pub(crate) use registers;
