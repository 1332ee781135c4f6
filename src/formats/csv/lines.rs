//! The lines of a model file, grouped by pair, with their numbers still as text.

use std::ops::Range;

use csv::StringRecord;

use super::header::{Column, Header, at_line, bare, reader};
use super::marks::Marks;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::RowSums;
use crate::scalar::Rational;

/// The place of a number among all those of the file.
pub(super) type Cell = usize;

/// One transition.
pub(super) struct Line {
    pub(super) next: u32,
    /// Whether nothing is earned after it.
    pub(super) done: bool,
    /// The first of its cells: the probability, then any bounds.
    pub(super) cell: Cell,
    /// Where it is in the file.
    pub(super) offset: usize,
}

/// Consecutive lines that spell their state, action, reward and radius alike.
pub(super) struct Group {
    pub(super) state: u32,
    pub(super) action: u32,
    /// The first of its cells: the reward, then the radius.
    pub(super) reward: Cell,
    lines: Range<usize>,
}

pub(super) struct Lines<'a> {
    pub(super) file: &'a str,
    pub(super) header: &'a Header,
    /// By state and action, then in file order.
    pub(super) groups: Vec<Group>,
    /// In file order.
    pub(super) lines: Vec<Line>,
    /// The text of every number, and where each begins.
    cells: String,
    starts: Vec<usize>,
    marks: Marks,
    sums: RowSums,
}

/// A line as the csv crate has split it.
#[derive(Clone, Copy)]
struct Record<'a> {
    cells: &'a StringRecord,
    offset: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn read(file: &'a str, header: &'a Header, sums: RowSums) -> Result<Self> {
        let mut table = Self {
            file,
            header,
            groups: Vec::new(),
            lines: Vec::new(),
            cells: String::new(),
            starts: vec![0],
            marks: Marks::default(),
            sums,
        };
        let mut records = reader(&file[header.end..], header.separator);
        let (mut cells, mut previous) = (StringRecord::new(), StringRecord::new());
        while records.read_record(&mut cells).map_err(std::io::Error::from)? {
            if cells.iter().any(|cell| !bare(cell).is_empty()) {
                let offset = header.end + cells.position().map_or(0, |at| at.byte() as usize);
                let pushed = table.push(Record { cells: &cells, offset }, &previous);
                pushed.map_err(|cause| at_line(file, offset, cause))?;
                std::mem::swap(&mut cells, &mut previous);
            }
        }
        std::mem::take(&mut table.marks).decide(header.separator)?;
        table.groups.sort_by_key(|group| (group.state, group.action));
        Ok(table)
    }

    #[inline]
    pub(super) fn cell(&self, cell: Cell) -> &str {
        &self.cells[self.starts[cell]..self.starts[cell + 1]]
    }

    #[inline]
    pub(super) fn of(&self, group: &Group) -> &[Line] {
        &self.lines[group.lines.clone()]
    }

    pub(super) fn error_at(&self, line: &Line, cause: impl Into<Error>) -> Error {
        at_line(self.file, line.offset, cause)
    }

    fn push(&mut self, record: Record<'_>, previous: &StringRecord) -> Result<()> {
        self.check_shape(record.cells)?;
        let same = |column| {
            self.header.position(column).is_none_or(|at| record.cells.get(at) == previous.get(at))
        };
        let shared = [Column::State, Column::Action, Column::Reward, Column::Radius];
        if previous.is_empty() || !shared.into_iter().all(same) {
            let state = self.index(record, Column::State, limits::STATES - 1)?;
            let action = self.index(record, Column::Action, limits::ACTION)?;
            let reward = self.keep(record, Column::Reward, true);
            self.keep(record, Column::Radius, true);
            let lines = self.lines.len()..self.lines.len();
            self.groups.push(Group { state, action, reward, lines });
        }
        let next = self.index(record, Column::Next, limits::STATES - 1)?;
        let cell = self.keep(record, Column::Probability, self.sums == RowSums::Rescale);
        if self.header.has(Column::Lower) {
            self.keep(record, Column::Lower, false);
            self.keep(record, Column::Upper, false);
        }
        let done = self.header.has(Column::Done) && self.done(record)?;
        self.lines.push(Line { next, done, cell, offset: record.offset });
        if let Some(group) = self.groups.last_mut() {
            group.lines.end += 1;
        }
        Ok(())
    }

    fn check_shape(&self, cells: &StringRecord) -> Result<()> {
        let (named, found) = (self.header.names.len(), cells.len());
        if found > named && cells.iter().skip(named).any(|cell| !bare(cell).is_empty()) {
            return Err(Error::Layout(format!(
                "it has {found} cells but the header names {named}; a decimal comma needs quotes or \
                 another separator, and row labels need an empty name in the header"
            )));
        }
        if self.header.has_ignored_columns() && cells.iter().any(|cell| self.hides_lines(cell)) {
            return Err(Error::Layout(
                "a quote opens here, and its cell runs on over the next transitions".into(),
            ));
        }
        Ok(())
    }

    /// Whether a cell goes on over a line break to as many separators as a transition has.
    fn hides_lines(&self, cell: &str) -> bool {
        cell.split(['\n', '\r'])
            .skip(1)
            .any(|line| line.bytes().filter(|&byte| byte == self.header.separator).count() >= 4)
    }

    /// A cell's text, or zero if the file has no such column.
    #[inline]
    fn text<'r>(&self, record: Record<'r>, column: Column) -> &'r str {
        self.header
            .position(column)
            .map_or("0", |at| bare(record.cells.get(at).unwrap_or_default()))
    }

    #[inline]
    fn note_mark(&mut self, record: Record<'_>, column: Column, text: &str, may_be_large: bool) {
        let (file, header) = (self.file, self.header);
        let error =
            |cause: &str| at_line(file, record.offset, header.cell_error(column, text, cause));
        self.marks.note(text, may_be_large, error);
    }

    /// Stores a number, with a decimal comma as a point.
    #[inline]
    fn keep(&mut self, record: Record<'_>, column: Column, may_be_large: bool) -> Cell {
        let text = self.text(record, column);
        self.note_mark(record, column, text, may_be_large);
        if text.bytes().fold(false, |found, byte| found | (byte == b',')) {
            self.cells.push_str(&text.replace(',', "."));
        } else {
            self.cells.push_str(text);
        }
        self.starts.push(self.cells.len());
        self.starts.len() - 2
    }

    /// A state or action number, which numpy writes as `1.000e+00`.
    #[inline]
    fn index(&mut self, record: Record<'_>, column: Column, most: usize) -> Result<u32> {
        let text = self.text(record, column);
        if let Ok(index) = text.parse::<u32>()
            && index as usize <= most
        {
            return Ok(index);
        }
        self.note_mark(record, column, text, true);
        let exact = text.replace(',', ".").parse::<Rational>().ok();
        let index = exact.as_ref().map_or(0, |exact| exact.to_f64() as u32);
        if index as usize <= most && exact == Some(i64::from(index).into()) {
            return Ok(index);
        }
        let cause = format_args!("expected a whole number from 0 to the limit of {most}");
        Err(self.header.cell_error(column, text, cause))
    }

    fn done(&mut self, record: Record<'_>) -> Result<bool> {
        let text = self.text(record, Column::Done);
        let is = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if is(["false", "f", "no"]) {
            Ok(false)
        } else if is(["true", "t", "yes"]) {
            Ok(true)
        } else {
            let header = self.header;
            let refusal =
                |_| header.cell_error(Column::Done, text, "expected true or false, or 1 or 0");
            Ok(self.index(record, Column::Done, 1).map_err(refusal)? == 1)
        }
    }
}
