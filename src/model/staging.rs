//! Where admitted pairs wait until their block of states can be laid out. While pairs come in
//! state order that is soon, so there is no second copy of the model.

use super::ModelView;
use super::entries::{Entries, fill, make_room};
use super::layout::{BLOCK, Block, Choice, Kind, Layout, Long, Panel};
use super::storing::{Admitted, Numbers};
use crate::error::{Error, Fault, Result, check_count, check_index, check_limit};
use crate::limits;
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

#[derive(Clone, Debug)]
struct Staged<T> {
    state: u32,
    action: u32,
    numbers: Numbers<T>,
    /// Where the row is stored or, if it is short, where it waits.
    row: Long,
    is_long: bool,
    /// Its rank among its state's pairs, and then its slot.
    position: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Staging<T> {
    layout: Layout<T>,
    /// Zero at the precision of the pairs so far, if there are any.
    pub(super) zero: Option<T>,
    in_state_order: bool,
    staged: Vec<Staged<T>>,
    short_rows: Entries<T>,
}

impl<T: Scalar> Staging<T> {
    pub(super) fn new(states: usize) -> Result<Self> {
        check_count("states", states, limits::STATES)?;
        Ok(Self::in_memory_of(Layout::new(states), states))
    }

    /// Starts in the memory of a layout that is no longer needed.
    pub(super) fn in_memory_of(layout: Layout<T>, states: usize) -> Self {
        Self {
            layout: layout.emptied(states),
            zero: None,
            in_state_order: true,
            staged: Vec::new(),
            short_rows: Entries::default(),
        }
    }

    /// Makes room for this many pairs.
    pub(super) fn reserve(&mut self, pairs: usize) {
        let states = self.layout.states;
        self.layout.reserve(pairs);
        self.staged.reserve_exact(pairs.min(pairs / states * BLOCK));
    }

    pub(super) fn reserve_dense_rows(&mut self, rows: usize) {
        // This is a guess, so the memory may as well be refused.
        _ = self
            .layout
            .dense
            .probability
            .try_reserve_exact(rows * self.layout.states.next_multiple_of(BLOCK) + 2 * BLOCK);
    }

    /// Keeps a pair. A dense row that is `lent` from that place in the caller's array stays there.
    #[inline(never)]
    pub(super) fn push(
        &mut self,
        place: Place,
        pair: Admitted<'_, T>,
        lent: Option<usize>,
    ) -> Result<()> {
        self.push_inline(place, pair, lent)
    }

    /// The same for the short way in, on which passing the pair to a function would cost as much as the rest.
    #[inline(always)]
    pub(super) fn push_inline(
        &mut self,
        place: Place,
        pair: Admitted<'_, T>,
        lent: Option<usize>,
    ) -> Result<()> {
        let Place { state, action } = place;
        self.check_place(place, pair.row.is_bounded()).map_err(|fault| fault.at(state, action))?;
        if self.in_state_order && state / BLOCK != self.layout.placed_states() / BLOCK {
            self.leave_block(state);
        }
        if self.zero.is_none() {
            self.layout.bounded = pair.row.is_bounded();
        }
        let zero = &*self.zero.get_or_insert_with(|| pair.numbers.reward.zero_like());
        let (listed, kind) = (pair.listed as u32, Kind::of(pair.listed, self.layout.states));
        let row = match (kind, lent) {
            (Some(Kind::Dense), Some(start)) => Long { start, listed, kind: Kind::Borrowed },
            (Some(kind), _) => self.layout.store_long(
                pair.row,
                Long { start: 0, listed, kind },
                pair.numbers.premiums(pair.listed),
                None,
                zero,
            ),
            (None, _) => {
                let (rows, row) = (&mut self.short_rows, pair.row);
                let start = rows.len();
                if row.len == pair.listed && row.as_dense().is_none() && !row.is_bounded() {
                    rows.next.extend_from_slice(&row.next[..row.len]);
                    rows.probability.extend_from_slice(&row.probability[..row.len]);
                } else {
                    row.listed(zero).take(pair.listed).for_each(|entry| rows.push(entry));
                }
                Long { start, listed, kind: Kind::Sparse }
            }
        };
        let (state, action) = (state as u32, action as u32);
        self.staged.push(Staged {
            state,
            action,
            numbers: pair.numbers,
            row,
            is_long: kind.is_some(),
            position: 0,
        });
        Ok(())
    }

    #[inline]
    fn check_place(&self, Place { state, action }: Place, bounded: bool) -> Result<(), Fault> {
        check_index("the state", state, self.layout.states)?;
        check_limit("as an action number", action, limits::ACTION)?;
        check_limit("pairs", self.layout.choices.len() + self.staged.len() + 1, limits::PAIRS)?;
        if self.zero.is_some() && self.layout.bounded != bounded {
            Err(Fault::MixedBounds)
        } else {
            Ok(())
        }
    }

    /// Lays out the present block if it is complete and `state` begins the next. If not, the pairs
    /// are in no order, and all of them wait to the end.
    #[inline(never)]
    fn leave_block(&mut self, state: usize) {
        let end = self.layout.placed_states() + BLOCK;
        if state / BLOCK == end / BLOCK && self.lay_out(end).is_ok() {
            return;
        }
        self.in_state_order = false;
        let layout = &mut self.layout;
        for state in 0..layout.placed_states() {
            for at in layout.first_choice[state]..layout.first_choice[state + 1] {
                let Choice { action, slot } = layout.choices[at as usize];
                let (slot, start) = (slot as usize, self.short_rows.len());
                let long = layout.long(slot);
                if long.is_none() {
                    layout.row(slot, &[]).iter().for_each(|entry| self.short_rows.push(entry));
                }
                let numbers = Numbers {
                    reward: layout.reward[slot].clone(),
                    radius: layout.radius[slot].clone(),
                    flaw: layout.flaws[slot],
                    extras: layout.extras.get_mut(slot).and_then(Option::take),
                };
                let row = long.unwrap_or(Long {
                    start,
                    listed: layout.listed(slot) as u32,
                    kind: Kind::Sparse,
                });
                self.staged.push(Staged {
                    state: state as u32,
                    action,
                    numbers,
                    row,
                    is_long: long.is_some(),
                    position: 0,
                });
            }
        }
        layout.clear_blocks();
    }

    /// Lays out the staged pairs, if they cover the remaining states below `end` once each.
    fn lay_out(&mut self, end: usize) -> Result<()> {
        let key = |pair: &Staged<T>| u64::from(pair.state) << u32::BITS | u64::from(pair.action);
        if !self.staged.is_sorted_by(|a, b| key(a) < key(b)) {
            self.staged.sort_unstable_by_key(key);
            if let Some(two) = self.staged.windows(2).find(|two| key(&two[0]) == key(&two[1])) {
                return Err(Fault::RepeatedPair.at(two[0].state as usize, two[0].action as usize));
            }
        }
        let covered = self.staged.iter().fold(self.layout.placed_states(), |covered, pair| {
            covered + usize::from(pair.state as usize == covered)
        });
        let Some(zero) = self.zero.as_ref().filter(|_| covered == end) else {
            return Err(Error::NoAction { state: covered });
        };
        for block in
            self.staged.chunk_by_mut(|a, b| a.state as usize / BLOCK == b.state as usize / BLOCK)
        {
            self.layout.place_block(block, &self.short_rows, zero);
        }
        for Staged { numbers, row, is_long, position, .. } in self.staged.drain(..) {
            self.layout.store_numbers(position as usize, numbers, is_long.then_some(row));
        }
        self.short_rows.clear();
        Ok(())
    }

    /// The finished model, whose lent rows are in `borrowed`.
    pub(super) fn finish(mut self, borrowed: &[T]) -> Result<ModelView<'_, T>> {
        self.lay_out(self.layout.states)?;
        Ok(ModelView::new(self.layout, self.zero.ok_or(Error::NoAction { state: 0 })?, borrowed))
    }
}

impl<T: Scalar> Layout<T> {
    /// Gives the next block's pairs their slots, and stores their short rows.
    fn place_block(&mut self, pairs: &mut [Staged<T>], short_rows: &Entries<T>, zero: &T) {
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
                if pair.is_long {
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
        for pair in pairs.iter().filter(|pair| !pair.is_long) {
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
        (!a.is_long & b.is_long)
            | ((a.is_long == b.is_long) & (a.numbers.reward > b.numbers.reward))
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
