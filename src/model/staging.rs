//! Where admitted pairs wait until their block of states can be laid out. While pairs come in
//! state order that is soon, so there is no second copy of the model.

use super::ModelView;
use super::entries::{Entries, Row};
use super::intake::{Given, Plain};
use super::layout::{BLOCK, Choice, Kind, Layout, Long};
use super::placing::{Place, Staged};
use super::storing::{Admitted, Numbers, Premiums};
use crate::error::{Error, Fault, Result, check_count, check_index, check_limit};
use crate::limits;
use crate::scalar::Scalar;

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
        let Admitted { numbers, row, listed } = pair;
        self.move_to(place, row.is_bounded(), &numbers.radius)?;
        let row = self.keep_row(row, listed as u32, numbers.premiums(listed), lent);
        self.staged.push(Staged::new(place, numbers, row));
        Ok(())
    }

    /// The same for a plain pair. Its numbers are made where they are to lie, since moving them about
    /// would cost as much as all the rest.
    #[inline(always)]
    pub(super) fn push_plain(
        &mut self,
        place: Place,
        given: &Given<T>,
        row: Row<'_, T>,
        plain: Plain,
        lent: Option<usize>,
    ) -> Result<()> {
        self.move_to(place, false, &given.radius)?;
        let row = self.keep_row(row, plain.listed, None, lent);
        self.staged.extend(std::iter::once(()).map(
            #[inline(always)]
            |()| Staged::new(place, plain.numbers(given), row),
        ));
        Ok(())
    }

    /// Makes ready for a pair, one of whose numbers is `like`.
    #[inline(always)]
    fn move_to(&mut self, place: Place, bounded: bool, like: &T) -> Result<()> {
        self.check_place(place, bounded).map_err(|fault| fault.at(place.state, place.action))?;
        if self.in_state_order && place.state / BLOCK != self.layout.placed_states() / BLOCK {
            self.leave_block(place.state);
        }
        if self.zero.is_none() {
            (self.zero, self.layout.bounded) = (Some(like.zero_like()), bounded);
        }
        Ok(())
    }

    /// Stores a long row, or lets a short one wait, and says where it is.
    #[inline(always)]
    fn keep_row(
        &mut self,
        row: Row<'_, T>,
        listed: u32,
        premiums: Option<Premiums<'_, T>>,
        lent: Option<usize>,
    ) -> Long {
        let Some(zero) = &self.zero else { unreachable!("the first pair has set the precision") };
        match (Kind::of(listed as usize, self.layout.states), lent) {
            (Some(Kind::Dense), Some(start)) => Long { start, listed, kind: Kind::Borrowed },
            (Some(kind), _) => {
                let start = self.layout.store_long(
                    row,
                    Long { start: 0, listed, kind },
                    premiums,
                    None,
                    zero,
                );
                Long { start, listed, kind }
            }
            (None, _) => {
                let (start, rows) = (self.short_rows.len(), &mut self.short_rows);
                if row.len == listed as usize && row.as_dense().is_none() && !row.is_bounded() {
                    rows.next.extend_from_slice(&row.next[..row.len]);
                    rows.probability.extend_from_slice(&row.probability[..row.len]);
                } else {
                    rows.push_listed(row, zero);
                }
                Long { start, listed, kind: Kind::Sparse }
            }
        }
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
                self.staged.push(Staged::new(
                    Place { state, action: action as usize },
                    numbers,
                    row,
                ));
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
        for pair in self.staged.drain(..) {
            let long = pair.is_long().then_some(pair.row);
            self.layout.store_numbers(pair.position as usize, pair.numbers, long);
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
