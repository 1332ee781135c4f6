//! The factors of a chain that its pins absorb, and the two triangular passes through them.

use std::sync::Arc;

use super::Allowance;
use super::front::{Dense, Kernel, Shape, add_flow};
use super::plan::{Front, Plan};
use super::strategy::Located;
use super::system::{Question, System};
use crate::ending::Ending;
use crate::kernel::has_vectors;
use crate::scalar::{Arithmetic, Format, Scalar};

/// The sums that a long dot product is split into, so that none waits for another.
const STRANDS: usize = 8;

/// In the units of work: the dense products that make one, and what moving a number of the factors takes.
const PRODUCTS_IN_VECTORS: u64 = 8;
const MOVING_WORK: u64 = 12;

/// How a scalar is eliminated in.
#[derive(Clone, Debug)]
pub(super) struct Method<W> {
    pub(super) kernel: Kernel<W>,
    /// Every state leaks at least this, which bounds all times.
    pub(super) least_leak: W,
    /// Flows below this are dropped.
    pub(super) negligible: W,
}

#[derive(Debug)]
pub(super) struct Factors<W> {
    plan: Arc<Plan>,
    pub(super) numbers: Vec<W>,
}

impl<W: Scalar> Factors<W> {
    /// Eliminates every state, into the memory of `numbers`.
    pub(super) fn new(
        Located { plan, edges }: &Located,
        system: &System<'_, W>,
        method: &Method<W>,
        mut numbers: Vec<W>,
        allowance: &mut Allowance,
    ) -> Result<Self, Ending> {
        let (zero, one) = (method.negligible.zero_like(), method.negligible.one_like());
        let leak = system.fading.lost.greater(&method.least_leak);
        let mut flows = vec![zero.clone(); plan.pattern.edge_count() + 1];
        for state in (0..plan.order.len()).filter(|&state| !system.classes.is_pin(state)) {
            for edge in system.graph.range(state) {
                flows[edges[edge] as usize] = system.masses[edge].times(&system.fading.kept);
            }
        }

        let is_exact = W::format(zero.precision()) == Format::Exact;
        if !is_exact {
            let products = if has_vectors::<W>() {
                plan.products / PRODUCTS_IN_VECTORS
            } else {
                plan.products
            };
            allowance.spend(&zero, products + MOVING_WORK * plan.numbers as u64, 0)?;
        }
        let usual_length =
            system.masses.iter().map(W::size_in_bits).sum::<u64>() / system.masses.len() as u64;
        numbers.clear();
        numbers.reserve_exact(plan.numbers);
        let mut dense = Dense::new(method.negligible.clone());
        let mut remainders: Vec<Vec<W>> = Vec::with_capacity(plan.fronts.len());
        for front in &plan.fronts {
            let shape @ Shape { pivots, size } = front.shape();
            let stride = shape.stride();
            dense.reset(shape);
            for at in front.edges.clone() {
                std::mem::swap(
                    &mut dense.cells[plan.cells[at] as usize],
                    &mut flows[plan.edges[at] as usize],
                );
            }
            let states = &plan.order[front.pivots.clone()];
            for (row, &state) in dense.cells.chunks_exact_mut(stride).zip(states) {
                row[size].clone_from(if system.classes.is_pin(state as usize) {
                    &one
                } else {
                    leak
                });
            }
            for &child in &plan.children[front.children.clone()] {
                let places = &plan.places[plan.fronts[child as usize].rest.clone()];
                add_remainder(&mut dense, &std::mem::take(&mut remainders[child as usize]), places);
            }

            if is_exact {
                // Each pivot adds about the length of a probability to the numbers after it.
                let longest = dense.cells.iter().map(W::size_in_bits).max().unwrap_or(0);
                allowance.spend(&zero, shape.products(), longest + pivots as u64 * usual_length)?;
            }
            (method.kernel)(&mut dense);
            let (upper, lower) = dense.cells.split_at(pivots * stride);
            upper.chunks_exact(stride).for_each(|row| numbers.extend_from_slice(&row[..size]));
            let mut remainder = Vec::with_capacity((size - pivots) * (size + 1 - pivots));
            for row in lower.chunks_exact(stride) {
                numbers.extend_from_slice(&row[..pivots]);
                remainder.extend_from_slice(&row[pivots..=size]);
            }
            remainders.push(remainder);
        }
        Ok(Self { plan: plan.clone(), numbers })
    }

    /// For values, what the chain collects from each state until a pin absorbs it. For visits, how
    /// often it is in each state until then. The pins' entries must be 0.
    pub(super) fn absorb(&self, question: Question, sides: &[W]) -> Vec<W> {
        let Plan { order, fronts, .. } = &*self.plan;
        let mut pass = Pass {
            x: order.iter().map(|&state| sides[state as usize].clone()).collect(),
            local: Vec::new(),
            sums: Sums { zero: sides[0].zero_like(), term: sides[0].zero_like() },
        };
        let pieces = fronts.iter().map(|front| self.piece(front));
        if question == Question::Values {
            pieces.clone().for_each(|piece| pass.collect_values(&piece));
            pieces.rev().for_each(|piece| pass.spread_values(&piece));
        } else {
            pieces.clone().for_each(|piece| pass.collect_visits(&piece));
            pieces.rev().for_each(|piece| pass.spread_visits(&piece));
        }
        let mut by_state = vec![pass.sums.zero; order.len()];
        order.iter().zip(pass.x).for_each(|(&state, entry)| by_state[state as usize] = entry);
        by_state
    }

    #[inline]
    fn piece<'a>(&'a self, front: &Front) -> Piece<'a, W> {
        let shape = front.shape();
        let (upper, lower) =
            self.numbers[front.start..][..shape.numbers()].split_at(shape.pivots * shape.size);
        let rest = &self.plan.rest[front.rest.clone()];
        Piece { first: front.pivots.start, shape, rest, upper, lower }
    }
}

/// Adds what a child has left, whose last column is the leak.
#[inline]
fn add_remainder<W: Scalar>(dense: &mut Dense<W>, remainder: &[W], places: &[u32]) {
    let (size, stride) = (dense.shape.size, dense.shape.stride());
    for (flows, &place) in remainder.chunks_exact(places.len() + 1).zip(places) {
        let row = &mut dense.cells[place as usize * stride..][..=size];
        flows.iter().zip(places).for_each(|(flow, &place)| row[place as usize] += flow);
        row[size] += &flows[places.len()];
    }
}

/// One front of the factors.
struct Piece<'a, W> {
    first: usize,
    shape: Shape,
    rest: &'a [u32],
    /// The pivots' rows, and the flows from the rest into the pivots.
    upper: &'a [W],
    lower: &'a [W],
}

/// A vector by position, on its way through the factors.
struct Pass<W> {
    x: Vec<W>,
    /// The entries of one front.
    local: Vec<W>,
    sums: Sums<W>,
}

impl<W: Scalar> Pass<W> {
    /// Each pivot takes in what earlier states have collected, and hands that to the later ones.
    #[inline]
    fn collect_values(&mut self, piece: &Piece<'_, W>) {
        let end = piece.first + piece.shape.pivots;
        let (own, later) = self.x[piece.first..].split_at_mut(piece.shape.pivots);
        for (pivot, row) in piece.upper.chunks_exact(piece.shape.size).enumerate() {
            let (earlier, this) = own.split_at_mut(pivot);
            self.sums.add_dot(&mut this[0], &row[..pivot], earlier);
            this[0] /= &row[pivot];
        }
        for (inflows, &position) in piece.lower.chunks_exact(own.len()).zip(piece.rest) {
            self.sums.add_dot(&mut later[position as usize - end], inflows, own);
        }
    }

    /// Each pivot adds the expected value of the later states.
    #[inline]
    fn spread_values(&mut self, piece: &Piece<'_, W>) {
        self.gather(piece);
        for (pivot, row) in piece.upper.chunks_exact(piece.shape.size).enumerate().rev() {
            let (this, later) = self.local.split_at_mut(pivot + 1);
            self.sums.add_dot(&mut this[pivot], &row[pivot + 1..], later);
        }
        self.x[piece.first..][..piece.shape.pivots]
            .swap_with_slice(&mut self.local[..piece.shape.pivots]);
    }

    /// Each pivot's arrivals go on to the later states.
    fn collect_visits(&mut self, piece: &Piece<'_, W>) {
        self.gather(piece);
        for (pivot, row) in piece.upper.chunks_exact(piece.shape.size).enumerate() {
            let (this, later) = self.local.split_at_mut(pivot + 1);
            self.sums.add_multiple(later, &row[pivot + 1..], &this[pivot]);
        }
        let positions = (piece.first..).take(piece.shape.pivots);
        let positions = positions.chain(piece.rest.iter().map(|&position| position as usize));
        positions.zip(self.local.drain(..)).for_each(|(position, entry)| self.x[position] = entry);
    }

    /// Each pivot adds the arrivals from the later states.
    fn spread_visits(&mut self, piece: &Piece<'_, W>) {
        let end = piece.first + piece.shape.pivots;
        let (own, later) = self.x[piece.first..].split_at_mut(piece.shape.pivots);
        for (inflows, &position) in piece.lower.chunks_exact(own.len()).zip(piece.rest) {
            self.sums.add_multiple(own, inflows, &later[position as usize - end]);
        }
        for (pivot, row) in piece.upper.chunks_exact(piece.shape.size).enumerate().rev() {
            let (earlier, this) = own.split_at_mut(pivot);
            this[0] /= &row[pivot];
            self.sums.add_multiple(earlier, &row[..pivot], &this[0]);
        }
    }

    #[inline]
    fn gather(&mut self, piece: &Piece<'_, W>) {
        self.local.clear();
        self.local.extend_from_slice(&self.x[piece.first..][..piece.shape.pivots]);
        self.local.extend(piece.rest.iter().map(|&position| self.x[position as usize].clone()));
    }
}

/// Sums of products, in an order that depends only on their length.
pub(super) struct Sums<W> {
    pub(super) zero: W,
    pub(super) term: W,
}

impl<W: Scalar> Sums<W> {
    #[inline]
    pub(super) fn add_dot(&mut self, sum: &mut W, weights: &[W], values: &[W]) {
        let Self { zero, term } = self;
        let ((long, short), values) = (weights.as_chunks::<STRANDS>(), &values[..weights.len()]);
        let (long_values, short_values) = values.as_chunks::<STRANDS>();
        if !long.is_empty() {
            let mut strands: [W; STRANDS] = std::array::from_fn(|_| zero.clone());
            for (weights, values) in long.iter().zip(long_values) {
                for (strand, (weight, value)) in strands.iter_mut().zip(weights.iter().zip(values))
                {
                    add_flow(strand, value, weight, zero, term);
                }
            }
            *sum += strands.into_iter().fold(zero.clone(), |total, strand| total + strand);
        }
        for (weight, value) in short.iter().zip(short_values) {
            add_flow(sum, value, weight, zero, term);
        }
    }

    #[inline]
    pub(super) fn add_multiple(&mut self, sums: &mut [W], weights: &[W], value: &W) {
        for (sum, weight) in sums.iter_mut().zip(weights) {
            add_flow(sum, value, weight, &self.zero, &mut self.term);
        }
    }
}
