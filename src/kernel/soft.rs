//! [`SoftFloat`] in lanes of `f64`, rounded after each operation.
//!
//! Whatever a lane stores has the place of its sweep, and only an inexact sum moves that on. Zeros of
//! padding and ties between lanes therefore change no draw of stochastic rounding, and a sum that a
//! term has left as it was draws afresh for the next.

use fearless_simd::prelude::*;

use super::holders::Holder;
use crate::scalar::soft::{Doubles, Grid, NEXT_PLACE, Operation, Rounded, Way};
use crate::scalar::{Scalar, SoftFloat};

/// Evaluates many vector operations in a function, which the compiler simplifies before it inlines it.
/// Forcing them all into a kernel first takes it ten minutes and as many gigabytes. The expression should
/// capture vectors and references only: a single number keeps the rest out of registers.
macro_rules! whole {
    ($simd:expr, $work:expr) => {
        $simd.vectorize(
            #[inline(always)]
            move || $work,
        )
    };
}

/// The same with a function for each operation, in which that is a constant.
macro_rules! for_each_operation {
    ($simd:expr, $operation:ident => $work:expr) => {
        for_each_operation!($simd, $operation => $work; Add, Subtract, Multiply, Divide)
    };
    ($simd:expr, $operation:ident => $work:expr; $($name:ident),*) => {
        match $operation {
            $(Operation::$name => whole!($simd, {
                let $operation = Operation::$name;
                $work
            }),)*
        }
    };
}

/// `WAY` is the number of the format's [`Way`].
#[derive(Clone, Copy)]
pub(crate) struct Soft<'a, const WAY: u8> {
    /// A number at the place of this sweep.
    like: SoftFloat,
    grid: &'a Grid,
}

pub(super) const NEAREST: u8 = Way::Nearest as u8;
pub(super) const EITHER_SIDE: u8 = Way::EitherSide as u8;
pub(super) const CAREFUL: u8 = Way::Careful as u8;

impl<'a, const WAY: u8> Soft<'a, WAY> {
    #[inline(always)]
    pub(super) fn new(like: SoftFloat, grid: &'a Grid) -> Self {
        Self { like, grid }
    }

    /// Does an operation with `round`, which is given the left side and its places.
    #[inline(always)]
    fn with_places<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize>(
        self,
        simd: S,
        is_sum: bool,
        to: &mut [SoftFloat; W],
        round: impl FnOnce(Fields<V>) -> Rounded<V>,
    ) {
        let Fields { values, tags } = Fields::<V>::load(simd, to);
        let tags = if is_sum { tags } else { tags.all(self.like.tag()) };
        let Rounded { value, error } = round(Fields { values, tags });
        let moved = tags.wrapping_plus(tags.all(f64::from_bits(NEXT_PLACE)));
        Fields {
            values: value,
            tags: if is_sum { tags.all(0.0).if_below(error, moved, tags) } else { tags },
        }
        .store(to);
    }

    /// This is too long to repeat at every operation of a kernel.
    #[inline(never)]
    fn carefully<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize, const SUM: bool>(
        &self,
        operation: Operation,
        to: &mut [SoftFloat; W],
        x: V,
    ) {
        let operation = if SUM { Operation::Add } else { operation };
        x.token().vectorize(
            #[inline(always)]
            || {
                self.with_places(
                    x.token(),
                    SUM,
                    to,
                    #[inline(always)]
                    |left| {
                        let is_extreme = Grid::has_extremes(self.like.precision())
                            && x.all(0.0).simd_lt(Grid::extremity(left.values, x)).any_true();
                        match is_extreme {
                            true => lane_by_lane(self.grid, operation, left, x),
                            false => self.grid.carefully(operation, left.values, x, left.tags),
                        }
                    },
                );
            },
        );
    }
}

/// The two fields of some numbers.
struct Fields<V> {
    values: V,
    tags: V,
}

impl<V> Fields<V> {
    #[inline(always)]
    fn load<S: Simd, const W: usize>(simd: S, numbers: &[SoftFloat; W]) -> Self
    where
        V: SimdFloat<S, Element = f64>,
    {
        whole!(simd, {
            let (first, second) = bytemuck::cast_slice(numbers).split_at(V::LEN);
            let (values, tags) =
                V::from_slice(simd, first).deinterleave(V::from_slice(simd, second));
            Self { values, tags }
        })
    }

    #[inline(always)]
    fn store<S: Simd, const W: usize>(self, to: &mut [SoftFloat; W])
    where
        V: SimdFloat<S, Element = f64>,
    {
        whole!(self.values.token(), {
            let (first, second) = bytemuck::cast_slice_mut(to).split_at_mut(V::LEN);
            let halves = self.values.interleave(self.tags);
            halves.0.store_slice(first);
            halves.1.store_slice(second);
        });
    }
}

impl<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize, const WAY: u8>
    Holder<SoftFloat, S, V, W> for Soft<'_, WAY>
{
    const UNROLLS: bool = WAY == NEAREST && S::f64s::LEN > 2;

    inlined! {
        fn make(self, float: f64) -> SoftFloat { self.like.with_value(float) }
        fn get(self, number: &SoftFloat) -> f64 { number.to_f64() }
        fn load(self, simd: S, numbers: &[SoftFloat; W]) -> V { Fields::<V>::load(simd, numbers).values }
        fn store(self, values: V, to: &mut [SoftFloat; W]) { Fields { values, tags: values.all(self.like.tag()) }.store(to) }
        fn store_rounded(self, values: V, to: &mut [SoftFloat; W]) {
            *to = std::array::from_fn(|lane| self.like.with_value(SoftFloat::new(values[lane], self.like.precision()).to_f64()));
        }
        fn operate(self, operation: Operation, to: &mut [SoftFloat; W], x: V) {
            let (grid, simd) = (self.grid, x.token());
            if const { WAY == NEAREST } {
                let left = self.load(simd, to);
                self.store(for_each_operation!(simd, operation => grid.round_nearest(operation, left, x)), to);
            } else if const { WAY == EITHER_SIDE } {
                self.with_places(simd, operation.is_sum(), to, #[inline(always)] |Fields { values, tags }| {
                    for_each_operation!(simd, operation => grid.round_either_side(operation, values, x, tags))
                });
            } else if operation.is_sum() {
                self.carefully::<S, V, W, true>(operation, to, if operation == Operation::Add { x } else { -x });
            } else {
                self.carefully::<S, V, W, false>(operation, to, x);
            }
        }
    }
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

    fn operate<const WAY: u8>(operation: Operation, to: &mut [SoftFloat; 4], x: &[SoftFloat; 4]) {
        let (like, grid) = (x[0], Grid::of(x[0].precision()));
        at_level!(Level::new(), simd => {
            let l = Vector::<_, f64x4<_>, _>::new(simd, Soft::<WAY>::new(like, &grid));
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
                let ways = [operate::<NEAREST>, operate::<EITHER_SIDE>, operate::<CAREFUL>];
                ways[Way::of(format) as usize](operation, &mut left, &right);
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
                operate::<EITHER_SIDE>(
                    Operation::Add,
                    &mut sum,
                    &[SoftFloat::new(0.125, format); 4],
                )
            });
            sum[0].to_f64()
        };
        // Each term is 1/16 of a step of 2, so one sum has a deviation of 2 sqrt(800 x 15) / 16.
        let mean = (0..400).map(sum).sum::<f64>() / 400.0;
        assert!((mean - 356.0).abs() < 4.5 * 13.7 / 20.0, "{mean}");
    }
}
