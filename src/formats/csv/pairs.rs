//! Gathering the lines of each pair.

use std::fmt::Display;

use super::header::{Column, line_number};
use super::lines::{Group, Line, Lines};
use super::states::States;
use crate::error::{Error, Fault, Result};
use crate::model::{Field, Meaning, Model, Place, RowSums, Transcriber, Written};
use crate::scalar::{Rational, Scalar};

pub(super) fn assemble<T: Scalar>(
    table: &Lines<'_>,
    precision: T::Precision,
    sums: RowSums,
) -> Result<Model<T>> {
    let (header, states) = (table.header, States::of(table)?);
    let terminal = states.terminal();
    let meaning = Meaning {
        centres_invented: !header.has(Column::Probability),
        first_state: states.first as usize,
        terminal: terminal.clone(),
        ..header.meaning.clone()
    };
    let mut model = Transcriber::new(states.count(), meaning, precision, sums)?;
    if header.has(Column::Lower) {
        model.expect_bounds();
    }
    if header.is_craam() {
        model.keep_zeros();
    }

    let any_action = table.groups.iter().map(|group| group.action).min().unwrap_or(0);
    let mut pairs =
        table.groups.chunk_by(|a, b| (a.state, a.action) == (b.state, b.action)).peekable();
    let mut lines = PairLines { table, listed: Vec::new(), terminal: false };
    for state in 0..states.count() as u32 {
        let place = |action: u32| Place { state: state as usize, action: action as usize };
        let is_own = |groups: &&[Group]| groups[0].state - states.first == state;
        lines.terminal = terminal.binary_search(&state).is_ok();
        if !pairs.peek().is_some_and(is_own) {
            model.add(place(any_action), &Absorbing(state))?;
        }
        while let Some(groups) = pairs.next_if(is_own) {
            lines.gather(groups, &states)?;
            model.add(place(groups[0].action), &lines)?;
        }
    }
    model.finish()
}

struct Listed<'a> {
    /// The model's number for the next state.
    next: u32,
    line: &'a Line,
    group: &'a Group,
}

/// The lines of one pair, by next state.
struct PairLines<'a> {
    table: &'a Lines<'a>,
    listed: Vec<Listed<'a>>,
    /// Whether its state is terminal, so that its radius is 0 whatever the lines say.
    terminal: bool,
}

impl<'a> PairLines<'a> {
    fn gather(&mut self, groups: &'a [Group], states: &States) -> Result<()> {
        self.listed.clear();
        for group in groups {
            let listed = |line| Listed { next: states.index(line), line, group };
            self.listed.extend(self.table.of(group).iter().map(listed));
        }
        (1..self.listed.len())
            .filter(|_| groups.len() > 1)
            .try_for_each(|at| self.check_radius(at))?;
        self.listed.sort_unstable_by_key(|listed| (listed.next, listed.line.offset));
        Ok(())
    }

    /// Checks that a line has the radius of the first, however it is spelled.
    fn check_radius(&self, at: usize) -> Result<()> {
        let [first, own] = [0, at].map(|at| self.text(at, Field::Radius));
        let exact = |at, text: &str| {
            text.parse::<Rational>().map_err(|cause| self.misread(at, Field::Radius, &cause))
        };
        if own == first || exact(at, own)? == exact(0, first)? {
            return Ok(());
        }
        let Listed { line, group: Group { state, action, .. }, .. } = self.listed[0];
        let earlier = line_number(self.table.file, line.offset);
        let cause = format_args!(
            "state {state}, action {action} has the radius {first:.40} on line {earlier}"
        );
        Err(self.misread(at, Field::Radius, &cause))
    }
}

impl Written for PairLines<'_> {
    fn transitions(&self) -> usize {
        self.listed.len()
    }

    #[inline]
    fn next(&self, at: usize) -> u32 {
        self.listed[at].next
    }

    fn next_as_written(&self, at: usize) -> u32 {
        self.listed[at].line.next
    }

    #[inline]
    fn text(&self, at: usize, field: Field) -> &str {
        let Listed { line, group, .. } = self.listed[at];
        self.table.cell(match field {
            Field::Probability => line.cell,
            Field::Lower => line.cell + 1,
            Field::Upper => line.cell + 2,
            Field::Reward => group.reward,
            Field::Radius if self.terminal => return "0",
            Field::Radius => group.reward + 1,
        })
    }

    fn misread(&self, at: usize, field: Field, cause: &dyn Display) -> Error {
        let column = match field {
            Field::Probability => Column::Probability,
            Field::Lower => Column::Lower,
            Field::Upper => Column::Upper,
            Field::Reward => Column::Reward,
            Field::Radius => Column::Radius,
        };
        let cause = self.table.header.cell_error(column, self.text(at, field), cause);
        self.table.error_at(self.listed[at].line, cause)
    }

    fn refused(&self, fault: Fault) -> Error {
        let first =
            self.listed.iter().min_by_key(|listed| listed.line.offset).unwrap_or(&self.listed[0]);
        self.table
            .error_at(first.line, fault.at(first.group.state as usize, first.group.action as usize))
    }
}

/// The one pair of a terminal state that has no lines.
struct Absorbing(u32);

impl Written for Absorbing {
    fn transitions(&self) -> usize {
        1
    }

    fn next(&self, _: usize) -> u32 {
        self.0
    }

    fn next_as_written(&self, _: usize) -> u32 {
        self.0
    }

    fn text(&self, _: usize, field: Field) -> &str {
        if matches!(field, Field::Reward | Field::Radius) { "0" } else { "1" }
    }

    fn misread(&self, _: usize, _: Field, cause: &dyn Display) -> Error {
        Error::Layout(cause.to_string())
    }

    fn refused(&self, fault: Fault) -> Error {
        fault.into()
    }
}
