//! Sharing a sweep between threads. States are independent, so this changes no bit.

use std::ops::Range;

use super::built_rows::{Builder, Builders};
use crate::error::Refusal;
use crate::kernel::{Extremes, Job, Part, Shared, Spare, refill};
use crate::model::ModelView;
use crate::model::layout::BLOCK;
use crate::scalar::Scalar;
use crate::sets::Workspace;

/// The least work that repays waking a thread, in nanoseconds as [`cost`](super::cost) estimates them.
const WORTH_A_THREAD: u64 = 60_000;

/// A few parts for each thread even out what skipping makes uneven.
const PARTS_PER_THREAD: usize = 4;

/// A part of the states, with the memory for building rows there. After a sweep, the first share
/// has the extremes and any refusal of them all.
#[derive(Clone, Debug)]
pub(super) struct Share<T> {
    pub(super) part: Part<T>,
    workspace: Workspace<T>,
    pub(super) refusal: Option<Refusal>,
}

/// How many parts a sweep of this cost is worth.
fn part_count(nanoseconds: u64, blocks: usize) -> usize {
    let worth = (nanoseconds / WORTH_A_THREAD).min(blocks as u64) as usize;
    // Asking rayon for its thread count starts its threads, which small models are spared.
    let threads = if worth < 2 { 1 } else { rayon::current_num_threads().min(worth) };
    if threads == 1 { 1 } else { threads * (worth / threads).min(PARTS_PER_THREAD) }
}

/// The blocks of each of `count` parts, none empty, with about equal numbers of entries.
fn equal_parts<T: Scalar>(
    model: &ModelView<'_, T>,
    count: usize,
) -> impl Iterator<Item = Range<usize>> {
    let (layout, summary) = (&model.layout, model.summary());
    let (blocks, mut end) = (layout.blocks.len() - 1, 0);
    let mut entries_left = summary.short.entries + summary.sparse.entries + summary.dense.entries;
    (0..count).rev().map(move |later_parts| {
        let start = end;
        if later_parts == 0 {
            return start..blocks;
        }
        let for_later_parts = entries_left - entries_left / (later_parts + 1);
        while end == start || (entries_left > for_later_parts && end + later_parts < blocks) {
            entries_left -= layout.entries_in(end);
            end += 1;
        }
        start..end
    })
}

/// Divides the blocks into parts of about equal work, and gives each its memory.
pub(super) fn divide<T: Scalar>(
    shares: &mut Vec<Share<T>>,
    model: &ModelView<'_, T>,
    nanoseconds: u64,
) {
    let (layout, zero) = (&model.layout, model.zero());
    let longest =
        if model.summary().dense.rows > 0 { layout.states } else { model.summary().sparse.widest };
    let count = part_count(nanoseconds, layout.blocks.len() - 1);
    shares.resize_with(count, || Share {
        part: Part {
            blocks: 0..0,
            extremes: Extremes::zero(zero),
            gathered: Vec::new(),
            pool: Vec::new(),
        },
        workspace: Workspace::new(),
        refusal: None,
    });
    for (Share { part, refusal, .. }, blocks) in shares.iter_mut().zip(equal_parts(model, count)) {
        (part.blocks, *refusal) = (blocks, None);
        refill(&mut part.pool, Spare::<T>::POOL, zero);
        refill(&mut part.gathered, longest.next_multiple_of(BLOCK), zero);
    }
}

/// One sweep, as every thread sees it.
pub(super) struct Task<'a, T: Scalar> {
    pub(super) shared: Shared<'a, T>,
    pub(super) builders: Option<Builders<'a, T>>,
    pub(super) run: &'a (dyn Fn(&mut Job<'_, T>) + Sync),
}

impl<T: Scalar> Task<'_, T> {
    /// Runs a job for each share. `best` and `bounds` begin at the first one's state and slot.
    #[inline]
    pub(super) fn spread(&self, shares: &mut [Share<T>], best: &mut [T], bounds: &mut [T]) {
        let [Share { part, workspace, refusal }] = shares else {
            return self.split(shares, best, bounds);
        };
        workspace.renew();
        let mut builder =
            self.builders.as_ref().map(|shared| Builder { shared, workspace, refusal });
        let built_rows = builder.as_mut().map(|builder| builder as _);
        (self.run)(&mut Job { shared: &self.shared, part, best, bounds, built_rows });
    }

    fn split(&self, shares: &mut [Share<T>], best: &mut [T], bounds: &mut [T]) {
        let (left, right) = shares.split_at_mut(shares.len() / 2);
        let (first, middle) = (left[0].part.blocks.start, right[0].part.blocks.start);
        let blocks = &self.shared.context.model.layout.blocks;
        let best = best.split_at_mut((middle - first) * BLOCK);
        let bounds =
            bounds.split_at_mut((blocks[middle].first - blocks[first].first) as usize * BLOCK);
        rayon::join(
            || self.spread(left, best.0, bounds.0),
            || self.spread(right, best.1, bounds.1),
        );
        left[0].part.extremes.include(&right[0].part.extremes);
        left[0].refusal = left[0].refusal.or(right[0].refusal);
    }
}
