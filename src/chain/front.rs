//! Eliminating the first states of a dense matrix of flows.
//!
//! As in Grassmann, Taksar and Heyman's method, a pivot is the sum of a state's outflows, never one
//! minus its self-loop. Nothing is subtracted, so every number is accurate relative to itself,
//! however slowly the chain mixes. Each cell takes its terms in the order of the pivots, so the
//! width of a vector changes no bit.

use crate::kernel::Aligned;
use crate::scalar::{Arithmetic, Scalar};

/// The numbers in a vector, to a multiple of which rows are padded.
const LANES: usize = 8;

/// The pivots that are applied to a row in one pass over it.
const BATCH: usize = 4;

/// The size of a front.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) pivots: usize,
    /// Its states, the pivots included. The column after theirs is the flow that leaks away.
    pub(super) size: usize,
}

impl Shape {
    #[inline]
    pub(super) fn stride(self) -> usize {
        (self.size + 1).next_multiple_of(LANES)
    }

    /// What the factors keep of it: the pivots' rows, and the pivots' columns of the other rows.
    pub(super) fn numbers(self) -> usize {
        self.pivots * (2 * self.size - self.pivots)
    }

    pub(super) fn products(self) -> u64 {
        (self.size - self.pivots..self.size).map(|others| (others as u64).pow(2)).sum()
    }
}

/// A front's flows, row by row. Once it is eliminated, a pivot's row holds its inflows on the left,
/// its outflow on the diagonal, and on the right the shares in which that leaves.
#[derive(Debug)]
pub(super) struct Dense<W> {
    pub(super) shape: Shape,
    pub(super) cells: Aligned<W>,
    /// The shares of a batch of pivots, with zeros in the columns that are finished.
    shares: Aligned<W>,
    /// A flow or a share below this is dropped.
    negligible: W,
}

/// A way to eliminate a front.
pub(super) type Kernel<W> = fn(&mut Dense<W>);

/// [`Dense::eliminate`] in the processor's widest vectors.
pub(super) fn in_vectors(dense: &mut Dense<f64>) {
    at_level!(fearless_simd::Level::new(), _ => dense.eliminate());
}

impl<W: Scalar> Dense<W> {
    pub(super) fn new(negligible: W) -> Self {
        let shape = Shape { pivots: 0, size: 0 };
        Self { shape, cells: Aligned::new(), shares: Aligned::new(), negligible }
    }

    /// Makes it a front of zeros.
    pub(super) fn reset(&mut self, shape: Shape) {
        let zero = self.negligible.zero_like();
        self.shape = shape;
        self.cells.refill(shape.size * shape.stride(), &zero);
        if self.shares.len() < BATCH * shape.stride() {
            self.shares.refill(BATCH * shape.stride(), &zero);
        }
    }

    #[inline(always)]
    pub(super) fn eliminate(&mut self) {
        for first in (0..self.shape.pivots).step_by(BATCH) {
            match self.shape.pivots - first {
                1 => self.batch::<1>(first),
                2 => self.batch::<2>(first),
                3 => self.batch::<3>(first),
                _ => self.batch::<BATCH>(first),
            }
        }
    }

    /// Eliminates `N` pivots: among themselves, and then from each later row.
    #[inline(always)]
    fn batch<const N: usize>(&mut self, first: usize) {
        let (stride, negligible) = (self.shape.stride(), &self.negligible);
        let (zero, mut term) = (negligible.zero_like(), negligible.clone());
        let (pivots, later) = self.cells[first * stride..].split_at_mut(N * stride);
        for pivot in 0..N {
            let (done, row) = pivots.split_at_mut(pivot * stride);
            let row = &mut row[..stride];
            for (earlier, at) in done.chunks_exact(stride).zip(first..) {
                let (left, right) = row.split_at_mut(at + 1);
                drop_if_negligible(&mut left[at], negligible, &zero);
                for (flow, share) in right.iter_mut().zip(&earlier[at + 1..]) {
                    add_flow(flow, &left[at], share, &zero, &mut term);
                }
            }
            let (left, right) = row.split_at_mut(first + pivot + 1);
            let outflow = right.iter().fold(zero.clone(), |sum, flow| sum + flow);
            for flow in right {
                *flow /= &outflow;
                drop_if_negligible(flow, negligible, &zero);
            }
            left[first + pivot] = outflow;
        }

        let open = first + N;
        let aligned = open - open % LANES;
        let copies = self.shares.chunks_exact_mut(stride).zip(pivots.chunks_exact(stride));
        for (copy, row) in copies {
            copy[aligned..open].fill(zero.clone());
            copy[open..].clone_from_slice(&row[open..]);
        }
        let vectors = (stride - aligned) / LANES;
        let shares: [&[[W; LANES]]; N] = std::array::from_fn(|pivot| {
            &self.shares[pivot * stride + aligned..].as_chunks().0[..vectors]
        });
        let among: [[W; N]; N] = std::array::from_fn(|pivot| {
            std::array::from_fn(|other| pivots[pivot * stride + first + other].clone())
        });
        for row in later.chunks_exact_mut(stride) {
            let mut inflows: [W; N] = std::array::from_fn(|pivot| row[first + pivot].clone());
            if inflows.iter().all(|inflow| *inflow == zero) {
                continue;
            }
            for pivot in 0..N {
                let (left, right) = inflows.split_at_mut(pivot + 1);
                drop_if_negligible(&mut left[pivot], negligible, &zero);
                for (flow, share) in right.iter_mut().zip(&among[pivot][pivot + 1..]) {
                    add_flow(flow, &left[pivot], share, &zero, &mut term);
                }
            }
            let flows = &mut row[aligned..].as_chunks_mut::<LANES>().0[..vectors];
            for (vector, flows) in flows.iter_mut().enumerate() {
                let mut sums = std::mem::replace(flows, std::array::from_fn(|_| zero.clone()));
                for (inflow, shares) in inflows.iter().zip(shares) {
                    for (sum, share) in sums.iter_mut().zip(&shares[vector]) {
                        add_flow(sum, inflow, share, &zero, &mut term);
                    }
                }
                *flows = sums;
            }
            row[first..open].clone_from_slice(&inflows);
        }
    }
}

#[inline(always)]
fn drop_if_negligible<W: Scalar>(flow: &mut W, negligible: &W, zero: &W) {
    *flow = if *flow < *negligible { zero.clone() } else { flow.clone() };
}

/// Adds a share of a flow. For numbers that own memory, zeros are worth looking for, and fractions
/// must be kept short.
#[inline(always)]
pub(super) fn add_flow<W: Scalar>(sum: &mut W, flow: &W, share: &W, zero: &W, term: &mut W) {
    if !std::mem::needs_drop::<W>() {
        sum.add_product(flow, share, term);
    } else if share != zero {
        sum.add_product(flow, share, term);
        sum.simplify();
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_widest_vectors_give_the_bits_of_the_baseline() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for (pivots, size) in [(1, 1), (3, 7), (6, 8), (13, 41), (30, 30)] {
            let shape = Shape { pivots, size };
            let [mut wide, mut plain] = [(); 2].map(|()| Dense::new(0.0));
            [&mut wide, &mut plain].into_iter().for_each(|dense| dense.reset(shape));
            wide.cells
                .chunks_mut(shape.stride())
                .for_each(|row| row[..=size].fill_with(|| random.random()));
            plain.cells.copy_from_slice(&wide.cells);
            in_vectors(&mut wide);
            plain.eliminate();
            assert_eq!(*wide.cells, *plain.cells);
        }
    }
}
