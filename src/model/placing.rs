//! Laying out one block of states.

use super::entries::{Entries, fill, make_room};
use super::layout::{BLOCK, Block, Choice, Layout, Long, Panel, SHORT};
use super::storing::Numbers;
use crate::scalar::{Arithmetic, Scalar};

/// A panel with fewer pairs than this is mostly padding.
const WELL_FILLED: usize = 3;

/// The most such panels in a block. Beyond that, each state gets panels of its own.
const SPARSE_PANELS: usize = 8;

/// Up to this many pairs of a state are ranked by comparing each with each, which takes no branch.
const FEW_ACTIONS: usize = 12;

/// Where a pair goes in the model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) state: usize,
    pub(crate) action: usize,
}

/// A pair that waits for its slot.
#[derive(Clone, Debug)]
pub(super) struct Staged<T> {
    pub(super) state: u32,
    pub(super) action: u32,
    pub(super) numbers: Numbers<T>,
    /// Where the row is stored or, if it is short, where it waits.
    pub(super) row: Long,
    /// Its rank among its state's pairs, and then its slot.
    pub(super) position: u32,
}

impl<T> Staged<T> {
    #[inline(always)]
    pub(super) fn new(Place { state, action }: Place, numbers: Numbers<T>, row: Long) -> Self {
        Self { state: state as u32, action: action as u32, numbers, row, position: 0 }
    }

    #[inline(always)]
    pub(super) fn is_long(&self) -> bool {
        self.row.listed as usize > SHORT
    }
}

impl<T: Scalar> Layout<T> {
    /// Gives the next block's pairs their slots, and stores their short rows.
    pub(super) fn place_block(
        &mut self,
        pairs: &mut [Staged<T>],
        short_rows: &Entries<T>,
        zero: &T,
    ) {
        let mut counts = [0; BLOCK];
        pairs.iter().for_each(|pair| counts[pair.state as usize % BLOCK] += 1);
        let (first, shared) = (self.panels.len(), shared_panels(counts));
        fill(&mut self.panels, first..first + shared, &Panel::default());
        make_room(&mut self.choices, pairs.len());

        let mut rest = &mut *pairs;
        for (lane, count) in counts.into_iter().enumerate().filter(|lane| lane.1 > 0) {
            let (own, first_owned);
            ((own, rest), first_owned) = (rest.split_at_mut(count), self.panels.len());
            if count > shared {
                let owned = first_owned..first_owned + (count - shared).div_ceil(BLOCK);
                fill(&mut self.panels, owned, &Panel { owner: lane as u8, ..Panel::default() });
            }
            rank(own);
            for pair in own {
                let rank = pair.position as usize;
                let slot = if rank < shared {
                    (first + rank) * BLOCK + lane
                } else {
                    first_owned * BLOCK + rank - shared
                };
                let (panel, bit) = (&mut self.panels[slot / BLOCK], 1 << (slot % BLOCK));
                panel.live |= bit;
                if pair.is_long() {
                    panel.long |= bit
                } else {
                    panel.lengths[slot % BLOCK] = pair.row.listed as u8
                }
                pair.position = slot as u32;
                self.transitions += pair.row.listed as usize;
                self.choices.push(Choice { action: pair.action, slot: slot as u32 });
            }
            self.first_choice.push(self.choices.len() as u32);
        }
        let end = self.panels.len();
        self.blocks.pop();
        self.blocks.push(Block { first: first as u32, first_owned: (first + shared) as u32 });
        self.blocks.push(Block { first: end as u32, first_owned: end as u32 });

        // An empty lane is computed only in vectors, whose types all have an infinity.
        let (slots, never_wins) = (first * BLOCK..end * BLOCK, zero.constant(f64::NEG_INFINITY));
        fill(&mut self.reward, slots.clone(), &never_wins);
        fill(&mut self.radius, slots.clone(), zero);
        fill(&mut self.flaws, slots, &Default::default());
        self.fill_panels(first, pairs, short_rows, zero);
    }

    /// Stores the short rows of the panels from the `first` on.
    fn fill_panels(
        &mut self,
        first: usize,
        pairs: &[Staged<T>],
        short_rows: &Entries<T>,
        zero: &T,
    ) {
        let mut entries = 0;
        for panel in &mut self.panels[first..] {
            panel.width = panel.lengths.into_iter().max().unwrap_or(0);
            (panel.start, panel.room) = (entries, panel.width);
            entries += BLOCK * usize::from(panel.width);
        }
        if entries == 0 {
            return;
        }
        let start = self.add_short_entries(entries, zero);
        self.panels[first..].iter_mut().for_each(|panel| panel.start += start);
        for pair in pairs.iter().filter(|pair| !pair.is_long()) {
            let row = short_rows.row(pair.row.start, pair.row.listed as usize, 1);
            self.store_short(pair.position as usize, row, &pair.numbers);
        }
        (first..self.panels.len()).for_each(|panel| self.note_consecutive(panel));
    }
}

/// Ranks one state's pairs, whose positions are 0: short rows first, since they fill panels, and
/// then by falling reward.
#[inline]
fn rank<T: Scalar>(pairs: &mut [Staged<T>]) {
    let precedes = |a: &Staged<T>, b: &Staged<T>| {
        (!a.is_long() & b.is_long())
            | ((a.is_long() == b.is_long()) & (a.numbers.reward > b.numbers.reward))
    };
    if pairs.len() <= FEW_ACTIONS {
        for later in 1..pairs.len() {
            let (earlier, [pair, ..]) = pairs.split_at_mut(later) else { continue };
            let mut overtaken = 0;
            for other in earlier {
                let overtakes = u32::from(precedes(pair, other));
                other.position += overtakes;
                overtaken += overtakes;
            }
            pair.position = later as u32 - overtaken;
        }
    } else {
        let mut order: Vec<usize> = (0..pairs.len()).collect();
        order.sort_by(|&a, &b| precedes(&pairs[b], &pairs[a]).cmp(&precedes(&pairs[a], &pairs[b])));
        order.into_iter().zip(0..).for_each(|(at, rank)| pairs[at].position = rank);
    }
}

/// How many panels a block's states share, if they have this many pairs.
fn shared_panels(mut counts: [usize; BLOCK]) -> usize {
    let most = counts.into_iter().max().unwrap_or(0);
    if most <= SPARSE_PANELS {
        return most;
    }
    counts.sort_unstable();
    let well_filled = counts[BLOCK - WELL_FILLED];
    if most - well_filled > SPARSE_PANELS { well_filled } else { most }
}
