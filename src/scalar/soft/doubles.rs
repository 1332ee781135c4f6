//! One `f64` or a vector of them, so that rounding is written once for both.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

/// `S` is the instruction set of a vector, or [`Alone`].
pub(crate) trait Doubles<S>:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// A number in as many lanes as this has.
    fn all(self, number: f64) -> Self;
    fn at_least(self, other: Self) -> Self;
    fn at_most(self, other: Self) -> Self;
    fn if_below(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn nearest_whole(self) -> Self;
    /// `self * a + b`, rounded once.
    fn fused(self, a: Self, b: Self) -> Self;
    /// The same for a product that is exact, so that it need not be fused.
    fn exact_product_plus(self, a: Self, b: Self) -> Self;

    // These take each lane as a word of 64 bits.
    fn and(self, word: u64) -> Self;
    fn xor(self, other: Self) -> Self;
    fn shifted_down(self, bits: u32) -> Self;
    fn wrapping_times(self, word: u64) -> Self;
    fn wrapping_plus(self, other: Self) -> Self;
}

pub(crate) struct Alone;

impl Doubles<Alone> for f64 {
    inlined! {
        fn all(self, number: f64) -> Self { number }
        fn at_least(self, other: Self) -> Self { if self > other { self } else { other } }
        fn at_most(self, other: Self) -> Self { if self < other { self } else { other } }
        fn if_below(self, other: Self, then: Self, otherwise: Self) -> Self { if self < other { then } else { otherwise } }
        fn nearest_whole(self) -> Self { self.round_ties_even() }
        fn fused(self, a: Self, b: Self) -> Self { self.mul_add(a, b) }
        fn exact_product_plus(self, a: Self, b: Self) -> Self { self * a + b }
        fn and(self, word: u64) -> Self { Self::from_bits(self.to_bits() & word) }
        fn xor(self, other: Self) -> Self { Self::from_bits(self.to_bits() ^ other.to_bits()) }
        fn shifted_down(self, bits: u32) -> Self { Self::from_bits(self.to_bits() >> bits) }
        fn wrapping_times(self, word: u64) -> Self { Self::from_bits(self.to_bits().wrapping_mul(word)) }
        fn wrapping_plus(self, other: Self) -> Self { Self::from_bits(self.to_bits().wrapping_add(other.to_bits())) }
    }
}

impl<S: Simd, V: SimdFloat<S, Element = f64>> Doubles<S> for V {
    inlined! {
        fn all(self, number: f64) -> Self { V::splat(self.token(), number) }
        fn at_least(self, other: Self) -> Self { self.max(other) }
        fn at_most(self, other: Self) -> Self { self.min(other) }
        fn if_below(self, other: Self, then: Self, otherwise: Self) -> Self { Select::<V>::select(self.simd_lt(other), then, otherwise) }
        fn nearest_whole(self) -> Self { self.round_ties_even() }
        fn fused(self, a: Self, b: Self) -> Self { self.mul_add_precise(a, b) }
        fn exact_product_plus(self, a: Self, b: Self) -> Self { self.mul_add(a, b) }
        fn and(self, word: u64) -> Self { V::from_bits(self.to_bits() & word) }
        fn xor(self, other: Self) -> Self { V::from_bits(self.to_bits() ^ other.to_bits()) }
        fn shifted_down(self, bits: u32) -> Self { V::from_bits(self.to_bits() >> bits) }
        fn wrapping_times(self, word: u64) -> Self { V::from_bits(self.to_bits() * word) }
        fn wrapping_plus(self, other: Self) -> Self { V::from_bits(self.to_bits() + other.to_bits()) }
    }
}
