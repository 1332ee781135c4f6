//! Sharing a sweep between threads. States are independent, so this changes no bit.

use super::kernel::Buffers;
use super::passes::{Extremes, Job, Part, Shared};
use super::spare::Spare;
use crate::model::Model;
use crate::model::layout::BLOCK;
use crate::scalar::Scalar;
use crate::sets::Workspace;

/// The least work that repays waking a thread, in nanoseconds as [`cost`](super::cost) estimates them.
const WORTH_A_THREAD: u64 = 60_000;

/// A few parts for each thread even out what skipping makes uneven.
const PARTS_PER_THREAD: usize = 4;

/// Divides the blocks into parts of about equal work, and gives each its memory.
pub(super) fn divide<T: Scalar>(parts: &mut Vec<Part<T>>, model: &Model<T>, nanoseconds: u64) {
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
    parts.resize_with(count, || Part {
        blocks: 0..0,
        extremes: Extremes::zero(zero),
        buffers: Buffers { gathered: Vec::new(), workspace: Workspace::new(), strayed: false },
        pool: Vec::new(),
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
    for (part, later) in parts.iter_mut().zip((0..count).rev()) {
        let (mut end, goal) = (if later == 0 { blocks } else { start }, left - left / (later + 1));
        while end == start || (left > goal && end + later < blocks) {
            left -= entries(end);
            end += 1;
        }
        (part.blocks, start, part.buffers.strayed) = (start..end, end, false);
        super::refill(&mut part.pool, Spare::<T>::POOL, zero);
        super::refill(
            &mut part.buffers.gathered,
            model.summary.widest_sparse.next_multiple_of(BLOCK),
            zero,
        );
    }
}

/// Runs a job for each part.
#[inline]
pub(super) fn run<T: Scalar>(
    shared: &Shared<'_, T>,
    parts: &mut [Part<T>],
    best: &mut [T],
    bounds: &mut [T],
    sweep: &(dyn Fn(&mut Job<'_, T>) + Sync),
) {
    match parts {
        [part] => sweep(&mut Job { shared, part, best, bounds }),
        _ => split(shared, parts, best, bounds, sweep),
    }
}

fn split<T: Scalar>(
    shared: &Shared<'_, T>,
    parts: &mut [Part<T>],
    best: &mut [T],
    bounds: &mut [T],
    sweep: &(dyn Fn(&mut Job<'_, T>) + Sync),
) {
    let (left, right) = parts.split_at_mut(parts.len() / 2);
    let (first, middle, blocks) =
        (left[0].blocks.start, right[0].blocks.start, &shared.context.model.layout.blocks);
    let best = best.split_at_mut((middle - first) * BLOCK);
    let bounds = bounds.split_at_mut((blocks[middle].slot - blocks[first].slot) as usize);
    rayon::join(
        || run(shared, left, best.0, bounds.0, sweep),
        || run(shared, right, best.1, bounds.1, sweep),
    );
    left[0].extremes.include(&right[0].extremes);
    left[0].buffers.strayed |= right[0].buffers.strayed;
}

impl<T: Scalar> Extremes<T> {
    pub(super) fn zero(zero: &T) -> Self {
        Self { low: zero.clone(), high: zero.clone(), bottom: zero.clone(), top: zero.clone() }
    }

    fn include(&mut self, other: &Self) {
        for (least, other) in [(&mut self.low, &other.low), (&mut self.bottom, &other.bottom)] {
            if other < least {
                least.clone_from(other);
            }
        }
        for (greatest, other) in [(&mut self.high, &other.high), (&mut self.top, &other.top)] {
            if other > greatest {
                greatest.clone_from(other);
            }
        }
    }
}
