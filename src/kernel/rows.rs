//! What the sweep asks of a confidence set: the greatest expected value of some rows.

use super::direction::Direction;
use super::lanes::{Constants, Lanes, window};
use super::ranks::Ranks;
use super::spare::Spare;
use super::sums::Columns;
use crate::model::layout::{BLOCK, Kind, Long};
use crate::model::{Entries, ModelView};
use crate::scalar::Scalar;

/// The states that a set can give mass to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reach {
    #[default]
    Anywhere,
    Support,
}

/// What every row of one sweep shares.
#[derive(Clone)]
pub(crate) struct Context<'a, T: Scalar> {
    pub(crate) model: &'a ModelView<'a, T>,
    /// The values to maximise over. The greatest is 0, and so is the padding.
    pub(crate) values: &'a [T],
    pub(crate) ranks: &'a Ranks<T>,
    pub(crate) constants: &'a Constants<T>,
    pub(crate) reach: Reach,
    pub(crate) rewards: Option<Rewarded<'a, T>>,
}

/// The rows to whose values the kernel is to add their transition rewards.
#[derive(Clone)]
pub(crate) struct Rewarded<'a, T> {
    /// By slot, 1 for those and 0 for the rest, so that vectors can test it.
    pub(crate) flags: &'a [T],
    /// How the values have been oriented, as the rewards must be too.
    pub(crate) direction: Direction,
}

/// `W` neighbouring rows of a panel.
#[derive(Clone, Copy)]
pub(crate) struct ShortRows<'a, T> {
    pub(crate) entries: &'a Entries<T>,
    /// Where the panel begins in the entries, and the first of these lanes in it.
    pub(crate) start: usize,
    pub(crate) lane: usize,
    /// The panel's successors and probabilities, from its start on, and how many entries it has.
    pub(crate) next: &'a [u32],
    pub(crate) probability: &'a [T],
    pub(crate) width: usize,
    /// How many of those are each lane's own.
    pub(crate) lengths: &'a [u8; BLOCK],
    pub(crate) slot: usize,
    pub(crate) radius: &'a [T],
    pub(crate) consecutive: bool,
}

impl<'a, T: Scalar> ShortRows<'a, T> {
    /// One of those columns, entry by entry.
    #[inline(always)]
    pub(crate) fn column<'c, X>(&self, column: &'c [X]) -> &'c [[X; BLOCK]] {
        column[..self.width * BLOCK].as_chunks().0
    }

    /// Reads the value at each successor.
    #[inline(always)]
    pub(crate) fn gather<L: Lanes<T, W>, const W: usize>(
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
pub(crate) struct LongRow<'a, T> {
    pub(crate) entries: &'a Entries<T>,
    pub(crate) long: Long,
    pub(crate) slot: usize,
    /// Its `len` probabilities, and then whatever follows them.
    pub(crate) probabilities: &'a [T],
    pub(crate) len: usize,
}

impl<'a, T: Scalar> LongRow<'a, T> {
    #[inline(always)]
    pub(crate) fn new(model: &'a ModelView<'a, T>, slot: usize) -> Self {
        let long = model.layout.longs[slot];
        let (entries, probabilities) =
            (model.layout.store(long.kind), model.probabilities_from(long));
        Self { entries, long, slot, probabilities, len: long.len(model.state_count()) }
    }

    #[inline(always)]
    pub(crate) fn is_dense(&self) -> bool {
        self.long.kind != Kind::Sparse
    }

    /// The part of a stored column that holds this row, with the padding that `W` lanes need.
    #[inline(always)]
    pub(crate) fn column<'c, X, const W: usize>(&self, column: &'c [X]) -> &'c [X] {
        &column[self.long.start..][..self.len.next_multiple_of(W)]
    }

    /// The probabilities beside a padded vector with a number for each.
    #[inline(always)]
    pub(crate) fn beside<'b>(&self, values: &'b [T]) -> Columns<'b, T>
    where
        'a: 'b,
    {
        Columns { probabilities: self.probabilities, values, len: self.len, is_far: false }
    }

    /// Reads the value at each successor.
    #[inline(always)]
    pub(crate) fn gather<'b, L: Lanes<T, W>, const W: usize>(
        &self,
        l: L,
        values: &[T],
        buffer: &'b mut [T],
    ) -> &'b mut [T] {
        let gathered = &mut buffer[..self.len.next_multiple_of(W)];
        if self.is_dense() {
            gathered.clone_from_slice(&values[..gathered.len()]);
            return gathered;
        }
        let next = self.column::<_, W>(&self.entries.next);
        for (to, next) in gathered.as_chunks_mut().0.iter_mut().zip(next.as_chunks().0) {
            l.gather(to, values, next);
        }
        gathered
    }
}

/// Sets `out` to the greatest expected value of each row over its set.
pub(crate) trait Kernel: Copy + Default + 'static {
    /// If not, `short` serves the lanes of long rows too.
    const READS_ROWS: bool = true;
    fn short<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        spare: Spare<'_, T>,
    );

    fn long<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        row: LongRow<'_, T>,
        out: &mut [T; 1],
        gathered: &mut [T],
        spare: Spare<'_, T>,
    );
}

/// Any set, when all the values are zero: no row need be read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flat;

impl Kernel for Flat {
    const READS_ROWS: bool = false;
    #[inline(always)]
    fn short<T: Scalar, L: Lanes<T, W>, const W: usize>(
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
    fn long<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        _: L,
        context: &Context<'_, T>,
        _: LongRow<'_, T>,
        out: &mut [T; 1],
        _: &mut [T],
        _: Spare<'_, T>,
    ) {
        out[0].clone_from(context.model.zero());
    }
}
