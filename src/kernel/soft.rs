//! [`SoftFloat`] in lanes of `f64`, rounded after each operation.
//!
//! Whatever a lane stores has the place of its sweep, and only an inexact sum moves that on. Zeros of
//! padding and ties between lanes therefore change no draw of stochastic rounding, and a sum that a
//! term has left as it was draws afresh for the next.

use fearless_simd::prelude::*;

use super::holders::Holder;
use crate::scalar::soft::{Doubles, Grid, NEXT_PLACE, Operation, Rounded};
use crate::scalar::{Scalar, SoftFloat};

/// With `QUICK`, for the formats that [`Grid::quickly`] serves.
#[derive(Clone, Copy)]
pub(crate) struct Soft<'a, const QUICK: bool> {
    /// A number at the place of this sweep.
    like: SoftFloat,
    grid: &'a Grid,
}

impl<'a, const QUICK: bool> Soft<'a, QUICK> {
    #[inline(always)]
    pub(super) fn new(like: SoftFloat, grid: &'a Grid) -> Self {
        Self { like, grid }
    }
}

/// The two fields of some numbers.
struct Fields<V> {
    values: V,
    tags: V,
}

impl<V> Fields<V> {
    #[inline(always)]
    fn load<S: Simd>(simd: S, numbers: &[SoftFloat]) -> Self
    where
        V: SimdFloat<S, Element = f64>,
    {
        let (first, second) = bytemuck::cast_slice(numbers).split_at(V::LEN);
        let (values, tags) = V::from_slice(simd, first).deinterleave(V::from_slice(simd, second));
        Self { values, tags }
    }

    #[inline(always)]
    fn store<S: Simd>(self, to: &mut [SoftFloat])
    where
        V: SimdFloat<S, Element = f64>,
    {
        let ((first, second), halves) =
            (bytemuck::cast_slice_mut(to).split_at_mut(V::LEN), self.values.interleave(self.tags));
        halves.0.store_slice(first);
        halves.1.store_slice(second);
    }
}

impl<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize, const QUICK: bool>
    Holder<SoftFloat, S, V, W> for Soft<'_, QUICK>
{
    inlined! {
        fn make(self, float: f64) -> SoftFloat { self.like.with_value(float) }
        fn get(self, number: &SoftFloat) -> f64 { number.to_f64() }
        fn load(self, simd: S, numbers: &[SoftFloat; W]) -> V { Fields::<V>::load(simd, numbers).values }
        fn store(self, values: V, to: &mut [SoftFloat; W]) { Fields { values, tags: values.all(self.like.tag()) }.store(to) }
        fn store_rounded(self, values: V, to: &mut [SoftFloat; W]) {
            *to = std::array::from_fn(|lane| self.like.with_value(SoftFloat::new(values[lane], self.like.precision()).to_f64()));
        }
        fn operate(self, operation: Operation, to: &mut [SoftFloat; W], x: V) {
            if QUICK {
                self.store(self.grid.quickly(operation, self.load(x.token(), to), x), to);
            } else {
                // Each operation is a function of its own, too long to repeat at every call.
                match operation {
                    Operation::Add => in_any_mode::<S, V, W, true>(self.like, self.grid, Operation::Add, to, x),
                    Operation::Subtract => in_any_mode::<S, V, W, true>(self.like, self.grid, Operation::Add, to, -x),
                    other => in_any_mode::<S, V, W, false>(self.like, self.grid, other, to, x),
                }
            }
        }
    }
}

#[inline(never)]
fn in_any_mode<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize, const SUM: bool>(
    like: SoftFloat,
    grid: &Grid,
    operation: Operation,
    to: &mut [SoftFloat; W],
    x: V,
) {
    x.token().vectorize(
        #[inline(always)]
        || {
            let (Fields { values, tags }, zero) = (Fields::<V>::load(x.token(), to), x.all(0.0));
            let (operation, tags) =
                if SUM { (Operation::Add, tags) } else { (operation, x.all(like.tag())) };
            let is_extreme = Grid::has_extremes(like.precision())
                && zero.simd_lt(Grid::extremity(values, x)).any_true();
            let Rounded { value, error } = match is_extreme {
                true => lane_by_lane(grid, operation, Fields { values, tags }, x),
                false => grid.carefully(operation, values, x, tags),
            };
            let moved = tags.wrapping_plus(x.all(f64::from_bits(NEXT_PLACE)));
            Fields {
                values: value,
                tags: if SUM { zero.if_below(error, moved, tags) } else { tags },
            }
            .store(to);
        },
    );
}

#[cold]
fn lane_by_lane<S: Simd, V: SimdFloat<S, Element = f64>>(
    grid: &Grid,
    operation: Operation,
    left: Fields<V>,
    right: V,
) -> Rounded<V> {
    let mut all = Rounded { value: right, error: right };
    for lane in 0..V::LEN {
        Rounded { value: all.value[lane], error: all.error[lane] } =
            grid.anyhow(operation, left.values[lane], right[lane], left.tags[lane]);
    }
    all
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, f64x4};
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::kernel::lanes::{Lanes, Vector};
    use crate::scalar::{RoundingMode, SoftFormat};

    fn operate<const QUICK: bool>(
        operation: Operation,
        to: &mut [SoftFloat; 4],
        x: &[SoftFloat; 4],
    ) {
        let (like, grid) = (x[0], Grid::of(x[0].precision()));
        at_level!(Level::new(), simd => {
            let l = Vector::<_, f64x4<_>, _>::new(simd, Soft::<QUICK>::new(like, &grid));
            match operation {
                Operation::Add => l.add(to, x),
                Operation::Subtract => l.sub(to, x),
                Operation::Multiply => l.mul(to, x),
                Operation::Divide => l.div(to, x),
            }
        });
    }

    #[test]
    fn lanes_round_as_single_numbers_do() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for name in [
            "ocp-e4m3",
            "f16",
            "e10m24",
            "e5m2:up",
            "bf16:down:ftz",
            "f32:zero",
            "e9m40",
            "f64:up",
            "e11m9:down",
        ] {
            let format: SoftFormat = name.parse().unwrap();
            let reach = format.largest().log2();
            for operation in
                [Operation::Add, Operation::Subtract, Operation::Multiply, Operation::Divide]
                    .repeat(500)
            {
                let spread = if random.random() { reach } else { reach.min(9.0) };
                let mut draw = || {
                    SoftFloat::new(
                        random.random_range(-1.0..1.0)
                            * random.random_range(-spread..spread).exp2(),
                        format,
                    )
                };
                let [mut left, right]: [[_; 4]; 2] = [(); 2].map(|()| [(); 4].map(|()| draw()));
                let expected = [0, 1, 2, 3].map(|lane| operation.of(left[lane], right[lane]));
                (if Grid::is_quick(format) { operate::<true> } else { operate::<false> })(
                    operation, &mut left, &right,
                );
                assert_eq!(format!("{left:?}"), format!("{expected:?}"), "{operation:?} in {name}");
            }
        }
    }

    #[test]
    fn a_stochastic_sum_of_equal_terms_is_unbiased() {
        let sum = |seed| {
            let format = SoftFormat::BF16.rounding(RoundingMode::Stochastic { seed });
            let mut sum = [SoftFloat::new(256.0, format); 4];
            (0..800).for_each(|_| {
                operate::<false>(Operation::Add, &mut sum, &[SoftFloat::new(0.125, format); 4])
            });
            sum[0].to_f64()
        };
        // Each term is 1/16 of a step of 2, so one sum has a deviation of 2 sqrt(800 x 15) / 16.
        let mean = (0..400).map(sum).sum::<f64>() / 400.0;
        assert!((mean - 356.0).abs() < 4.5 * 13.7 / 20.0, "{mean}");
    }
}
