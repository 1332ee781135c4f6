//! Sharing a sweep between threads. States are independent, so this changes no bit.

use super::built_rows::{Builder, Builders};
use crate::error::Refusal;
use crate::kernel::{Extremes, Job, Part, Shared, Spare, refill};
use crate::model::Model;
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

/// Divides the blocks into parts of about equal work, and gives each its memory.
pub(super) fn divide<T: Scalar>(shares: &mut Vec<Share<T>>, model: &Model<T>, nanoseconds: u64) {
    let (layout, zero) = (&model.layout, model.zero());
    let blocks = layout.blocks.len() - 1;
    // Asking rayon for its thread count starts its threads, which small models are spared.
    let count = match (nanoseconds / WORTH_A_THREAD).min(blocks as u64) as usize {
        worth @ 2.. if rayon::current_num_threads() > 1 => {
            let threads = rayon::current_num_threads().min(worth);
            threads * (worth / threads).min(PARTS_PER_THREAD)
        }
        _ => 1,
    };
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

    let entries = |block: usize| {
        let (from, to) = (layout.blocks[block], layout.blocks[block + 1]);
        let panels = layout.panels[from.panel as usize..to.panel as usize].iter();
        let longs = layout.longs[from.long as usize..to.long as usize].iter();
        panels
            .map(|panel| BLOCK * usize::from(panel.width))
            .chain(longs.map(|long| long.len as usize))
            .sum::<usize>()
    };
    let (mut start, mut left) = (0, layout.short.len() + layout.sparse.len() + layout.dense.len());
    for (Share { part, refusal, .. }, later) in shares.iter_mut().zip((0..count).rev()) {
        let (mut end, goal) = (if later == 0 { blocks } else { start }, left - left / (later + 1));
        while end == start || (left > goal && end + later < blocks) {
            left -= entries(end);
            end += 1;
        }
        (part.blocks, start, *refusal) = (start..end, end, None);
        refill(&mut part.pool, Spare::<T>::POOL, zero);
        refill(&mut part.gathered, model.summary.widest_sparse.next_multiple_of(BLOCK), zero);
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
        let bounds = bounds.split_at_mut((blocks[middle].slot - blocks[first].slot) as usize);
        rayon::join(
            || self.spread(left, best.0, bounds.0),
            || self.spread(right, best.1, bounds.1),
        );
        left[0].part.extremes.include(&right[0].part.extremes);
        left[0].refusal = left[0].refusal.or(right[0].refusal);
    }
}
