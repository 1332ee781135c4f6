//! What the sweep asks of a confidence set: the greatest expected value of some rows.

use super::lanes::{Constants, Lanes, window};
use super::ranked::Order;
use super::spare::Spare;
use crate::model::layout::{BLOCK, Kind, Long};
use crate::model::{Entries, Model};
use crate::scalar::Scalar;
use crate::sets::Workspace;

/// What every row of one sweep shares.
#[derive(Clone)]
pub(super) struct Context<'a, T: Scalar> {
    pub(super) model: &'a Model<T>,
    /// The values to maximise over. The greatest is 0, and so is the padding.
    pub(super) values: &'a [T],
    pub(super) order: &'a Order<T>,
    pub(super) constants: &'a Constants<T>,
}

/// Memory of one thread.
#[derive(Clone, Debug)]
pub(super) struct Buffers<T> {
    /// The values at a long sparse row's successors.
    pub(super) gathered: Vec<T>,
    pub(super) workspace: Workspace<T>,
    /// Whether a user's set has given a row that is not one.
    pub(super) strayed: bool,
}

/// `W` neighbouring rows of a panel.
#[derive(Clone, Copy)]
pub(super) struct ShortRows<'a, T> {
    pub(super) entries: &'a Entries<T>,
    /// Where the panel begins in the entries, and the first of these lanes in it.
    pub(super) start: usize,
    pub(super) lane: usize,
    /// The panel's successors and probabilities, from its start on, and how many entries it has.
    pub(super) next: &'a [u32],
    pub(super) probability: &'a [T],
    pub(super) width: usize,
    pub(super) radius: &'a [T],
    pub(super) consecutive: bool,
}

impl<'a, T: Scalar> ShortRows<'a, T> {
    /// One of those columns, entry by entry.
    #[inline(always)]
    pub(super) fn column<'c, X>(&self, column: &'c [X]) -> &'c [[X; BLOCK]] {
        column[..self.width * BLOCK].as_chunks().0
    }

    /// Reads the value at each successor.
    #[inline(always)]
    pub(super) fn gather<L: Lanes<T, W>, const W: usize>(
        &self,
        l: L,
        values: &[T],
        to: &mut [[T; W]],
    ) {
        let next = self.column(self.next);
        if self.consecutive {
            for (to, next) in to.iter_mut().zip(next) {
                l.set(to, window(values, next[self.lane] as usize));
            }
        } else {
            for (to, next) in to.iter_mut().zip(next) {
                l.gather(to, values, window(next, self.lane));
            }
        }
    }
}

/// One long row.
#[derive(Clone, Copy)]
pub(super) struct LongRow<'a, T> {
    pub(super) entries: &'a Entries<T>,
    pub(super) long: Long,
    pub(super) slot: usize,
}

impl<T: Scalar> LongRow<'_, T> {
    #[inline(always)]
    pub(super) fn is_dense(&self) -> bool {
        self.long.kind == Kind::Dense
    }

    /// The part of a column that holds this row, with the padding that `W` lanes need.
    #[inline(always)]
    pub(super) fn column<'c, X, const W: usize>(&self, column: &'c [X]) -> &'c [X] {
        &column[self.long.start..][..(self.long.len as usize).next_multiple_of(W)]
    }

    /// Reads the value at each successor of a sparse row.
    #[inline(always)]
    pub(super) fn gather<'b, L: Lanes<T, W>, const W: usize>(
        &self,
        l: L,
        values: &[T],
        buffer: &'b mut [T],
    ) -> &'b mut [T] {
        let next = self.column::<_, W>(&self.entries.next);
        let gathered = &mut buffer[..next.len()];
        for (to, next) in gathered.as_chunks_mut().0.iter_mut().zip(next.as_chunks().0) {
            l.gather(to, values, next);
        }
        gathered
    }
}

pub(super) trait Kernel<T: Scalar>: Copy {
    fn short<L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        spare: Spare<'_, T>,
    );

    fn long<L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        row: LongRow<'_, T>,
        out: &mut [T; 1],
        buffers: &mut Buffers<T>,
        spare: Spare<'_, T>,
    );
}

/// Any set, when all the values are zero: no row need be read.
#[derive(Clone, Copy)]
pub(super) struct Flat;

impl<T: Scalar> Kernel<T> for Flat {
    #[inline(always)]
    fn short<L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        _: ShortRows<'_, T>,
        out: &mut [T; W],
        _: Spare<'_, T>,
    ) {
        l.splat(out, context.model.zero());
    }

    #[inline(always)]
    fn long<L: Lanes<T, W>, const W: usize>(
        self,
        _: L,
        context: &Context<'_, T>,
        _: LongRow<'_, T>,
        out: &mut [T; 1],
        _: &mut Buffers<T>,
        _: Spare<'_, T>,
    ) {
        out[0].clone_from(context.model.zero());
    }
}
