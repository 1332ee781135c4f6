//! Gathering the lines of each pair.

use std::fmt::Display;

use super::header::{Column, Header, at_line};
use super::lines::Table;
use super::states::States;
use super::tape::{Line, Run, Tape};
use crate::error::{Error, Fault, Result};
use crate::model::{Field, Meaning, Model, Place, RowSums, Transcriber, Written};
use crate::scalar::{Numeral, Scalar};

pub(super) fn assemble<T: Scalar>(
    table: Table,
    header: &Header,
    precision: T::Precision,
    sums: RowSums,
) -> Result<Model<T>> {
    let states = States::of(&table, header)?;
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

    let any_action = table.runs.iter().map(|run| run.action).min().unwrap_or(0);
    let mut pairs =
        table.runs.chunk_by(|a, b| (a.state, a.action) == (b.state, b.action)).peekable();
    let mut lines = PairLines {
        tape: table.tape,
        header,
        states: &states,
        runs: &[],
        lines: Vec::new(),
        terminal: false,
    };
    for state in 0..states.count() as u32 {
        let place = |action: u32| Place { state: state as usize, action: action as usize };
        let is_own = |runs: &&[Run]| runs[0].state - states.first == state;
        lines.terminal = terminal.binary_search(&state).is_ok();
        if !pairs.peek().is_some_and(is_own) {
            model.add(place(any_action), &Absorbing(state))?;
        }
        while let Some(runs) = pairs.next_if(is_own) {
            lines.gather(runs)?;
            model.add(place(runs[0].action), &lines)?;
        }
    }
    model.finish()
}

/// The lines of one pair, by next state.
struct PairLines<'a> {
    tape: Tape,
    header: &'a Header,
    states: &'a States,
    runs: &'a [Run],
    lines: Vec<Line>,
    /// Whether its state is terminal, so that its radius is 0 whatever the lines say.
    terminal: bool,
}

impl<'a> PairLines<'a> {
    /// Moves on to the next pair.
    fn gather(&mut self, runs: &'a [Run]) -> Result<()> {
        std::mem::replace(&mut self.runs, runs).iter().for_each(|&run| self.tape.release(run));
        self.lines.clear();
        runs.iter().flat_map(|&run| self.tape.lines(run)).for_each(|line| self.lines.push(line));
        let mut respelled =
            (1..self.lines.len()).filter(|&at| self.lines[at].radius != self.lines[0].radius);
        respelled.try_for_each(|at| self.check_radius(at))?;
        self.lines.sort_unstable_by_key(|line| (self.states.index(line), line.number));
        Ok(())
    }

    /// Checks that a line has the radius of the first, however it is spelled.
    fn check_radius(&self, at: usize) -> Result<()> {
        let [first, own] = [0, at].map(|at| self.numeral(at, Field::Radius));
        let exact = |at, radius: Numeral<'_>| {
            radius.exact().map_err(|cause| self.misread(at, Field::Radius, &cause))
        };
        if own == first || exact(at, own)? == exact(0, first)? {
            return Ok(());
        }
        let (Run { state, action, .. }, earlier) = (self.runs[0], self.lines[0].number);
        let cause = format_args!(
            "state {state}, action {action} has the radius {first:.40} on line {earlier}"
        );
        Err(self.misread(at, Field::Radius, &cause))
    }
}

impl Written for PairLines<'_> {
    fn transitions(&self) -> usize {
        self.lines.len()
    }

    #[inline]
    fn next(&self, at: usize) -> u32 {
        self.states.index(&self.lines[at])
    }

    fn next_as_written(&self, at: usize) -> u32 {
        self.lines[at].next
    }

    #[inline]
    fn numeral(&self, at: usize, field: Field) -> Numeral<'_> {
        let line = &self.lines[at];
        self.tape.numeral(match field {
            Field::Probability => line.probability,
            Field::Lower => line.bounds.unwrap_or_default()[0],
            Field::Upper => line.bounds.unwrap_or_default()[1],
            Field::Reward => line.reward,
            Field::Radius if self.terminal => return Numeral::ZERO,
            Field::Radius => line.radius,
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
        at_line(
            self.lines[at].number,
            self.header.cell_error(column, &self.numeral(at, field).to_string(), cause),
        )
    }

    fn refused(&self, fault: Fault) -> Error {
        let first = self.lines.iter().map(|line| line.number).min().unwrap_or(self.header.line);
        at_line(first, fault.at(self.runs[0].state as usize, self.runs[0].action as usize))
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

    fn numeral(&self, _: usize, field: Field) -> Numeral<'_> {
        Numeral::whole((!matches!(field, Field::Reward | Field::Radius)).into())
    }

    fn misread(&self, _: usize, _: Field, cause: &dyn Display) -> Error {
        Error::Layout(cause.to_string())
    }

    fn refused(&self, fault: Fault) -> Error {
        fault.into()
    }
}
