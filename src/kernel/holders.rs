//! How a scalar's numbers get into a vector of hardware floats, and back.

use std::any::Any;

use bytemuck::TransparentWrapper;
use fearless_simd::prelude::*;

use crate::scalar::soft::Operation;
use crate::scalar::{NumFloat, Scalar, Simba};

/// Holds `W` numbers of the scalar `T` in a vector `V`.
pub(crate) trait Holder<T, S: Simd, V: SimdFloat<S>, const W: usize>: Copy {
    /// Whether its operations are short enough to be repeated in unrolled loops.
    const UNROLLS: bool = true;

    /// A float that is a number of the scalar.
    fn make(self, float: V::Element) -> T;
    fn get(self, number: &T) -> V::Element;
    fn load(self, simd: S, numbers: &[T; W]) -> V;
    /// Keeps floats that are numbers of the scalar.
    fn store(self, vector: V, to: &mut [T; W]);

    inlined! {
        /// Keeps any floats, each as the nearest number.
        fn store_rounded(self, vector: V, to: &mut [T; W]) { self.store(vector, to) }
        fn operate(self, operation: Operation, to: &mut [T; W], x: V) {
            self.store_rounded(operation.of(self.load(x.token(), to), x), to);
        }
        fn copy(self, simd: S, from: &[T; W], to: &mut [T; W]) { self.store(self.load(simd, from), to) }
        fn gather(self, simd: S, values: &[T], at: &[u32; W], to: &mut [T; W]) {
            self.store(V::from_fn(simd, #[inline(always)] |lane| self.get(&values[at[lane] as usize])), to);
        }
    }
}

/// The scalar is the vector's float.
#[derive(Clone, Copy)]
pub(crate) struct Native;

impl<S: Simd, V: SimdFloat<S>, const W: usize> Holder<V::Element, S, V, W> for Native {
    inlined! {
        fn make(self, float: V::Element) -> V::Element { float }
        fn get(self, number: &V::Element) -> V::Element { *number }
        fn load(self, simd: S, numbers: &[V::Element; W]) -> V { V::from_slice(simd, numbers) }
        fn store(self, vector: V, to: &mut [V::Element; W]) { vector.store_slice(to) }
    }
}

const NOT_ADAPTED: &str = "only adapters of this float are dispatched here";

/// It is an adapter round that float. The tests of its type compile to nothing.
#[derive(Clone, Copy)]
pub(crate) struct Adapted;

#[inline(always)]
fn peeled<T: Any, E: Any, const W: usize>(numbers: &[T; W]) -> &[E] {
    let numbers: &dyn Any = numbers;
    if numbers.is::<[Simba<E>; W]>() {
        Simba::peel_slice(numbers.downcast_ref::<[_; W]>().expect(NOT_ADAPTED))
    } else {
        NumFloat::peel_slice(numbers.downcast_ref::<[_; W]>().expect(NOT_ADAPTED))
    }
}

impl<T: Scalar, S: Simd, V: SimdFloat<S, Element: Any>, const W: usize> Holder<T, S, V, W>
    for Adapted
{
    inlined! {
        fn make(self, float: V::Element) -> T {
            let adapters: [&dyn Any; 2] = [&Simba(float), &NumFloat(float)];
            let made = adapters[0].downcast_ref::<T>().or(adapters[1].downcast_ref());
            made.unwrap_or_else(|| unreachable!("{NOT_ADAPTED}")).clone()
        }
        fn get(self, number: &T) -> V::Element { peeled(std::array::from_ref(number))[0] }
        fn load(self, simd: S, numbers: &[T; W]) -> V { V::from_slice(simd, peeled(numbers)) }
        fn store(self, vector: V, to: &mut [T; W]) {
            let numbers: &mut dyn Any = to;
            vector.store_slice(if numbers.is::<[Simba<V::Element>; W]>() {
                Simba::peel_slice_mut(numbers.downcast_mut::<[_; W]>().expect(NOT_ADAPTED))
            } else {
                NumFloat::peel_slice_mut(numbers.downcast_mut::<[_; W]>().expect(NOT_ADAPTED))
            });
        }
    }
}
