//! Where a model's numbers lie in memory. Contents alone decide it, and it fixes the order of
//! every sum.
//!
//! States come in blocks of eight. A block's short rows lie side by side in panels: panel n holds
//! the short row with the nth best reward of each state, so late panels are seldom read. Longer
//! rows lie by themselves, sparse or dense, and so do the short rows of a state that has far more
//! actions than its neighbours. Each row has a slot, which indexes its reward and radius.

use std::ops::Range;

use super::entries::{Entries, Extent, Pair};
use super::ragged::Ragged;
use crate::scalar::{Arithmetic, Scalar};

/// States in a block, and rows in a panel. Long rows are padded to a multiple of it.
pub(crate) const BLOCK: usize = 8;

/// The most entries in a short row.
pub(crate) const SHORT: usize = 16;

/// A panel with fewer rows than this is mostly padding.
const WELL_FILLED: usize = 3;

/// The most such panels in a block. Beyond that, their rows are packed together instead.
const SPARSE_PANELS: usize = 8;

/// How many numbers lie between an address and the next at which a block of them is aligned.
pub(crate) fn to_cache_line<T>(address: *const T) -> usize {
    if matches!(size_of::<T>(), 4 | 8) {
        address.align_offset(BLOCK * size_of::<T>()) % BLOCK
    } else {
        0
    }
}

/// Where a block's panels, long rows and slots begin.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    pub(crate) panel: u32,
    pub(crate) long: u32,
    pub(crate) slot: u32,
}

/// Up to eight short rows, entry by entry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Panel {
    pub(crate) start: usize,
    /// Entries in the longest row.
    pub(crate) width: u8,
    /// A bit for each lane that holds a row.
    pub(crate) live: u8,
    /// Whether each entry's successors are consecutive states, as in chains and grids.
    pub(crate) consecutive: bool,
}

/// A row that is in no panel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Long {
    pub(crate) start: usize,
    pub(crate) len: u32,
    /// The state, within its block.
    pub(crate) lane: u8,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A short row, in this column of eight that lie side by side from `start`.
    Packed {
        column: u8,
    },
    Sparse,
    Dense,
}

/// A checked pair that waits for the rest of its block.
#[derive(Clone, Debug)]
pub(super) struct Staged<T> {
    pub(super) state: u32,
    pub(super) action: u32,
    pub(super) reward: T,
    pub(super) radius: T,
    pub(super) row: StagedRow,
    pub(super) transition_rewards: Range<usize>,
    pub(super) listed_zeros: Range<usize>,
}

impl<T> Staged<T> {
    /// Where a short row waits.
    fn short_row(&self) -> Range<usize> {
        if let StagedRow::Short(range) = &self.row { range.clone() } else { 0..0 }
    }
}

#[derive(Clone, Debug)]
pub(super) enum StagedRow {
    Short(Range<usize>),
    Long(Long),
}

/// An action and the slot of its row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) action: u32,
    pub(crate) slot: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout<T> {
    /// Where each state's choices begin, and where the last one's end.
    pub(crate) first_choice: Vec<u32>,
    /// Each state's actions, in tie order.
    pub(crate) choices: Vec<Choice>,
    /// One more than there are blocks.
    pub(crate) blocks: Vec<Block>,
    pub(crate) panels: Vec<Panel>,
    pub(crate) longs: Vec<Long>,
    pub(crate) reward: Vec<T>,
    pub(crate) radius: Vec<T>,
    pub(crate) short: Entries<T>,
    pub(crate) sparse: Entries<T>,
    pub(crate) dense: Entries<T>,
    pub(crate) transition_rewards: Ragged<(u32, T)>,
    pub(crate) listed_zeros: Ragged<u32>,
}

impl<T: Scalar> Layout<T> {
    pub(super) fn new() -> Self {
        Self {
            first_choice: vec![0],
            choices: Vec::new(),
            blocks: vec![Block::default()],
            panels: Vec::new(),
            longs: Vec::new(),
            reward: Vec::new(),
            radius: Vec::new(),
            short: Entries::default(),
            sparse: Entries::default(),
            dense: Entries::default(),
            transition_rewards: Ragged::default(),
            listed_zeros: Ragged::default(),
        }
    }

    /// Empties the layout and keeps its memory.
    pub(super) fn clear(&mut self) {
        self.first_choice.truncate(1);
        self.blocks.truncate(1);
        self.choices.clear();
        self.panels.clear();
        self.longs.clear();
        self.reward.clear();
        self.radius.clear();
        (self.transition_rewards, self.listed_zeros) = Default::default();
        [&mut self.short, &mut self.sparse, &mut self.dense].into_iter().for_each(Entries::clear);
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.first_choice.shrink_to_fit();
        self.blocks.shrink_to_fit();
        self.choices.shrink_to_fit();
        self.panels.shrink_to_fit();
        self.longs.shrink_to_fit();
        self.reward.shrink_to_fit();
        self.radius.shrink_to_fit();
        self.transition_rewards.shrink_to_fit();
        self.listed_zeros.shrink_to_fit();
        [&mut self.short, &mut self.sparse, &mut self.dense]
            .into_iter()
            .for_each(Entries::shrink_to_fit);
    }

    /// States laid out so far.
    pub(super) fn states(&self) -> usize {
        self.first_choice.len() - 1
    }

    #[inline]
    pub(crate) fn choices(&self, state: usize) -> &[Choice] {
        &self.choices[self.first_choice[state] as usize..self.first_choice[state + 1] as usize]
    }

    /// The entries that a block stores, with the padding of its panels.
    pub(crate) fn entries_in(&self, block: usize) -> usize {
        let (from, to) = (self.blocks[block], self.blocks[block + 1]);
        let panels = self.panels[from.panel as usize..to.panel as usize].iter();
        let longs = self.longs[from.long as usize..to.long as usize].iter();
        panels
            .map(|panel| BLOCK * usize::from(panel.width))
            .chain(longs.map(|long| long.len as usize))
            .sum()
    }

    /// Where the row in one of a state's slots lies.
    #[inline]
    pub(super) fn row(&self, state: usize, slot: usize) -> (&Entries<T>, Extent) {
        let (block, end) = (self.blocks[state / BLOCK], self.blocks[state / BLOCK + 1]);
        let offset = slot - block.slot as usize;
        match offset.checked_sub((end.panel - block.panel) as usize * BLOCK) {
            None => {
                let panel = self.panels[block.panel as usize + offset / BLOCK];
                let start = panel.start + offset % BLOCK;
                (&self.short, Extent { start, len: panel.width.into(), stride: BLOCK })
            }
            Some(index) => {
                let long = self.longs[block.long as usize + index];
                let (start, stride) = match long.kind {
                    Kind::Packed { column } => (long.start + usize::from(column), BLOCK),
                    Kind::Sparse | Kind::Dense => (long.start, 1),
                };
                (self.store(long.kind), Extent { start, len: long.len as usize, stride })
            }
        }
    }

    #[inline]
    pub(crate) fn store(&self, kind: Kind) -> &Entries<T> {
        match kind {
            Kind::Packed { .. } => &self.short,
            Kind::Sparse => &self.sparse,
            Kind::Dense => &self.dense,
        }
    }

    /// Stores a row of `listed` entries, which is more than [`SHORT`].
    pub(super) fn store_long(&mut self, row: &Pair<'_, T>, listed: usize, states: usize) -> Long {
        // From a third full, reading zeros is quicker than gathering values.
        let dense = 3 * listed >= states;
        let (store, len) =
            if dense { (&mut self.dense, states) } else { (&mut self.sparse, listed) };
        let bounded = row.stored.bounded();
        let start = store.align(len + BLOCK, row.zero, bounded, !dense);
        let end = start + len.next_multiple_of(BLOCK);
        if !dense {
            row.entries().for_each(|entry| store.push(entry));
            // Padding repeats a successor, so that it brings no new value into the row.
            store.next.resize(end, store.next[start]);
        } else if row.extent.len == states && !bounded {
            store.probability.extend_from_slice(&row.stored.probability);
        } else {
            store.pad(end, row.zero, bounded);
            row.entries().for_each(|entry| store.put(start + entry.next, entry));
        }
        store.pad(end, row.zero, bounded);
        let kind = if dense { Kind::Dense } else { Kind::Sparse };
        Long { start, len: len as u32, lane: (row.state % BLOCK) as u8, kind }
    }

    /// Lays out the next block from its pairs. Every state of the block must have one.
    pub(super) fn push_block(
        &mut self,
        pairs: &mut [Staged<T>],
        staged: &Entries<T>,
        states: usize,
        zero: &T,
    ) {
        let is_long = |pair: &Staged<T>| matches!(pair.row, StagedRow::Long(_));
        pairs.sort_unstable_by(|a, b| {
            let by_reward = || b.reward.partial_cmp(&a.reward).unwrap_or(std::cmp::Ordering::Equal);
            let kind = (is_long(a), a.state).cmp(&(is_long(b), b.state));
            kind.then_with(by_reward).then(a.action.cmp(&b.action))
        });
        let (shorts, longs) = pairs.split_at(pairs.partition_point(|pair| !is_long(pair)));
        let [mut short_lanes, mut long_lanes] = [[&shorts[..0]; BLOCK]; 2];
        for (lanes, pairs) in [(&mut short_lanes, shorts), (&mut long_lanes, longs)] {
            for rows in pairs.chunk_by(|a, b| a.state == b.state) {
                lanes[rows[0].state as usize % BLOCK] = rows;
            }
        }

        let (first_slot, panels) = (self.reward.len(), panel_count(short_lanes.map(<[_]>::len)));
        for index in 0..panels {
            self.push_panel(short_lanes.map(|rows| rows.get(index)), staged, states, zero);
        }
        for lane in 0..BLOCK.min(states - self.states()) {
            let first = self.choices.len();
            let (in_panels, surplus) =
                short_lanes[lane].split_at(panels.min(short_lanes[lane].len()));
            for (index, pair) in in_panels.iter().enumerate() {
                self.give_slot(pair, first_slot + index * BLOCK + lane);
            }
            for pairs in surplus.chunks(BLOCK) {
                let rows = std::array::from_fn(|column| pairs.get(column));
                let Panel { start, width, .. } = self.interleave(rows, staged, states, zero);
                for (pair, column) in pairs.iter().zip(0..) {
                    let kind = Kind::Packed { column };
                    self.push_long(pair, Long { start, len: width.into(), lane: lane as u8, kind });
                }
            }
            for pair in long_lanes[lane] {
                if let StagedRow::Long(long) = pair.row {
                    self.push_long(pair, long);
                }
            }
            self.choices[first..].sort_unstable_by_key(|choice| choice.action);
            self.first_choice.push(self.choices.len() as u32);
        }
        let [panel, long, slot] =
            [self.panels.len(), self.longs.len(), self.reward.len()].map(|n| n as u32);
        self.blocks.push(Block { panel, long, slot });
    }

    #[inline]
    fn give_slot(&mut self, pair: &Staged<T>, slot: usize) {
        self.choices.push(Choice { action: pair.action, slot: slot as u32 });
        self.transition_rewards.place(slot, &pair.transition_rewards);
        self.listed_zeros.place(slot, &pair.listed_zeros);
    }

    fn push_long(&mut self, pair: &Staged<T>, long: Long) {
        self.give_slot(pair, self.reward.len());
        self.reward.push(pair.reward.clone());
        self.radius.push(pair.radius.clone());
        self.longs.push(long);
    }

    fn push_panel(
        &mut self,
        rows: [Option<&Staged<T>>; BLOCK],
        staged: &Entries<T>,
        states: usize,
        zero: &T,
    ) {
        for pair in rows {
            // An empty lane is computed only in vectors, whose types all have an infinity.
            let never_wins = || zero.constant(f64::NEG_INFINITY);
            self.reward.push(pair.map_or_else(never_wins, |pair| pair.reward.clone()));
            self.radius.push(pair.map_or(zero, |pair| &pair.radius).clone());
        }
        let panel = self.interleave(rows, staged, states, zero);
        self.panels.push(panel);
    }

    /// Stores short rows side by side.
    fn interleave(
        &mut self,
        rows: [Option<&Staged<T>>; BLOCK],
        staged: &Entries<T>,
        states: usize,
        zero: &T,
    ) -> Panel {
        let ranges = rows.map(|pair| pair.map_or(0..0, Staged::short_row));
        let width = ranges.iter().map(Range::len).max().unwrap_or(0);
        let start = self.short.align(width * BLOCK, zero, staged.bounded(), true);
        let (end, store) = (start + width * BLOCK, &mut self.short);
        store.pad(end, zero, staged.bounded());
        store.next.resize(end, 0);
        let mut live = 0;
        for (lane, range) in ranges.iter().enumerate() {
            live |= u8::from(!range.is_empty()) << lane;
            for (from, at) in range.clone().zip((start + lane..end).step_by(BLOCK)) {
                store.next[at] = staged.next[from];
                store.put(at, staged.get(from, 0));
            }
        }
        // Padding has no mass, so it may name whichever state makes the successors consecutive.
        let mut consecutive = true;
        for (index, next) in store.next[start..].chunks_mut(BLOCK).enumerate() {
            let mut real = (0..BLOCK).filter(|&lane| index < ranges[lane].len());
            let base = real.next().and_then(|lane| (next[lane] as usize).checked_sub(lane));
            match base.filter(|base| {
                base + BLOCK <= states && real.all(|lane| next[lane] as usize == base + lane)
            }) {
                Some(base) => {
                    next.iter_mut().zip(base as u32..).for_each(|(next, state)| *next = state)
                }
                None => consecutive = false,
            }
        }
        Panel { start, width: width as u8, live, consecutive }
    }
}

/// How many panels a block gets, whose states have this many short rows.
fn panel_count(mut rows: [usize; BLOCK]) -> usize {
    let most = rows.iter().copied().max().unwrap_or(0);
    if most <= SPARSE_PANELS {
        return most;
    }
    rows.sort_unstable();
    let well_filled = rows[BLOCK - WELL_FILLED];
    if most - well_filled > SPARSE_PANELS { well_filled } else { most }
}
