//! Asking early for the panels that a large sweep is going to read. Skipping leaves gaps between
//! them, which defeat the processor's own prefetcher.

use super::lanes::{Lanes, window};
use super::spare::{Spare, registers};
use crate::model::layout::{BLOCK, Block, Layout};
use crate::scalar::Scalar;

/// Panels of more entries than this come from far memory.
pub(super) const CACHED: usize = 1 << 19;

/// How many blocks early their entries are asked for.
pub(super) const AHEAD: usize = 4;

/// How many panels earlier still the numbers are asked for that say which those are.
const FURTHER: usize = 24;

/// A block that is soon to be swept, with its last values and how far those may have moved.
pub(super) struct Forecast<'a, T, const W: usize> {
    pub(super) block: Block,
    pub(super) best: &'a [T; BLOCK],
    /// From the block's first slot on.
    pub(super) bounds: &'a [T],
    pub(super) rise: &'a [T; W],
    pub(super) fall: &'a [T; W],
}

impl<T: Scalar, const W: usize> Forecast<'_, T, W> {
    #[inline(always)]
    pub(super) fn prefetch(
        &self,
        l: impl Lanes<T, W>,
        layout: &Layout<T>,
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: least, most);
        let panels = self.block.first as usize..self.block.first_owned as usize;
        for (index, bounds) in panels.zip((0..).step_by(BLOCK).map(|at| &self.bounds[at..])) {
            l.prefetch(layout.panels.get(index + FURTHER..=index + FURTHER).unwrap_or_default());
            l.prefetch(bounds.get(FURTHER * BLOCK..=FURTHER * BLOCK).unwrap_or_default());
            let mut is_skipped = true;
            for lane in (0..BLOCK).step_by(W) {
                l.set(least, window(self.best, lane));
                l.add(least, self.fall);
                l.set(most, window(bounds, lane));
                l.add(most, self.rise);
                is_skipped &= l.all(l.lt(most, least));
            }
            if !is_skipped {
                let (panel, slots) = (&layout.panels[index], index * BLOCK..(index + 1) * BLOCK);
                let entries = panel.start..panel.start + BLOCK * usize::from(panel.width);
                l.prefetch(&layout.short.next[entries.clone()]);
                l.prefetch(&layout.short.probability[entries]);
                l.prefetch(&layout.reward[slots.clone()]);
                l.prefetch(&layout.radius[slots]);
            }
        }
    }
}
