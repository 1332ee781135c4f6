//! The extremes of some numbers, of which there must be one at least.

use super::{Arithmetic, Scalar};

pub(crate) fn least<T: Scalar>(numbers: &[T]) -> &T {
    numbers.iter().fold(&numbers[0], Arithmetic::lesser)
}

pub(crate) fn greatest<T: Scalar>(numbers: &[T]) -> &T {
    numbers.iter().fold(&numbers[0], Arithmetic::greater)
}

pub(crate) fn span<T: Scalar>(numbers: &[T]) -> T {
    greatest(numbers).minus(least(numbers))
}

/// Each number less the greatest.
pub(crate) fn centred<T: Scalar>(numbers: &[T]) -> Vec<T> {
    let top = greatest(numbers);
    numbers.iter().map(|number| number.minus(top)).collect()
}
