//! `f16` and `bf16` in lanes of `f32`, on x86-64 with AVX2. That has more than twice their bits, so
//! rounding each result again gives what `half` does.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};
use fearless_simd::prelude::*;
use fearless_simd::{Avx2, f32x8, kernel};
use half::{bf16, f16};

use super::holders::Holder;

/// A float of 16 bits, eight of which fill a short vector.
pub(crate) trait Half: Pod + Into<f32> {
    fn widen(simd: Avx2, halves: __m128i) -> __m256;
    /// For numbers that lose nothing.
    fn narrow(simd: Avx2, floats: __m256) -> __m128i;
    fn round(simd: Avx2, floats: __m256) -> __m128i;
    fn from_f32(float: f32) -> Self;
}

/// Defines a method of that trait whose body calls AVX2's instructions.
macro_rules! with_avx2 {
    ($(fn $name:ident($argument:ident: $from:ty) -> $to:ty { $($body:tt)* })*) => {$(
        #[inline(always)]
        fn $name(simd: Avx2, $argument: $from) -> $to {
            kernel!(#[inline(always)] fn inner(_simd: Avx2, $argument: $from) -> $to { $($body)* });
            inner(simd, $argument)
        }
    )*};
}

impl Half for f16 {
    with_avx2! {
        fn widen(halves: __m128i) -> __m256 { _mm256_cvtph_ps(halves) }
        fn narrow(floats: __m256) -> __m128i { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats) }
    }
    inlined! {
        fn round(simd: Avx2, floats: __m256) -> __m128i { Self::narrow(simd, floats) }
        fn from_f32(float: f32) -> Self { Self::from_f32_const(float) }
    }
}

/// It is the upper half of an `f32`.
impl Half for bf16 {
    with_avx2! {
        fn widen(halves: __m128i) -> __m256 { _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(halves))) }
        fn narrow(floats: __m256) -> __m128i {
            let words = _mm256_srli_epi32::<16>(_mm256_castps_si256(floats));
            _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words))
        }
    }
    inlined! {
        fn round(simd: Avx2, floats: __m256) -> __m128i {
            // Just under half a step carries into the upper half, or just half if that is odd.
            let words = f32x8::simd_from(simd, floats).to_bits();
            Self::narrow(simd, f32x8::from_bits(words + 0x7fff + ((words >> 16) & 1)).into())
        }
        fn from_f32(float: f32) -> Self { Self::from_bits((float.to_bits() >> 16) as u16) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Halves;

impl<T: Half> Holder<T, Avx2, f32x8<Avx2>, 8> for Halves {
    inlined! {
        fn make(self, float: f32) -> T { T::from_f32(float) }
        fn get(self, number: &T) -> f32 { (*number).into() }
        fn load(self, simd: Avx2, numbers: &[T; 8]) -> f32x8<Avx2> { T::widen(simd, cast(*numbers)).simd_into(simd) }
        fn store(self, vector: f32x8<Avx2>, to: &mut [T; 8]) { *to = cast(T::narrow(vector.token(), vector.into())) }
        fn store_rounded(self, vector: f32x8<Avx2>, to: &mut [T; 8]) { *to = cast(T::round(vector.token(), vector.into())) }
        fn copy(self, _: Avx2, from: &[T; 8], to: &mut [T; 8]) { *to = *from }
        fn gather(self, _: Avx2, values: &[T], at: &[u32; 8], to: &mut [T; 8]) {
            *to = std::array::from_fn(#[inline(always)] |lane| values[at[lane] as usize]);
        }
    }
}
