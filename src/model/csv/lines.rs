//! The lines of a model file, grouped by pair, with their numbers still as text.

use std::ops::Range;

use rayon::prelude::*;

use super::header::{Column, Header, at_line, bare, reader};
use crate::error::{Error, Result};
use crate::limits;
use crate::scalar::{Rational, Scalar};

/// Files are split between threads in pieces of about this many bytes, whose tables stay in the cache.
const PIECE: usize = 1 << 20;

/// Where the text of a number is kept.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    piece: u32,
    index: u32,
}

impl Cell {
    pub(super) fn after(self, cells: u32) -> Self {
        Self { index: self.index + cells, ..self }
    }
}

/// One transition.
pub(super) struct Line {
    pub(super) next: u32,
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
    pub(super) cell: Cell,
    lines: Range<usize>,
}

pub(super) struct Lines<'a> {
    pub(super) file: &'a str,
    pub(super) header: &'a Header,
    /// By state and action, then in file order.
    pub(super) groups: Vec<Group>,
    pieces: Vec<Piece<'a>>,
}

struct Piece<'a> {
    header: &'a Header,
    number: u32,
    groups: Vec<Group>,
    lines: Vec<Line>,
    /// The text of every number, and where each begins.
    cells: String,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(super) fn read(file: &'a str, header: &'a Header) -> Result<Self> {
        let (mut ranges, mut start) = (Vec::new(), header.end);
        while start < file.len() {
            // A line break between quotes is part of a cell, so a piece ends only after an even number.
            let mut end = start + PIECE;
            end += file.as_bytes().iter().skip(end).take_while(|&&byte| byte != b'\n').count();
            let even =
                |piece: &str| !piece.contains('"') || piece.matches('"').count().is_multiple_of(2);
            end = if file.get(start..end).is_some_and(even) { end } else { file.len() };
            ranges.push((std::mem::replace(&mut start, end)..end, ranges.len() as u32));
        }
        let read = |(range, number)| Piece::read(file, range, header, number);
        let pieces: Vec<_> = match ranges.len() {
            ..=1 => ranges.into_iter().map(read).collect(),
            _ => ranges.into_par_iter().map(read).collect(),
        };
        let mut pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;
        let mut groups: Vec<_> =
            pieces.iter_mut().flat_map(|piece| std::mem::take(&mut piece.groups)).collect();
        groups.sort_by_key(|group| (group.state, group.action));
        Ok(Self { file, header, groups, pieces })
    }

    #[inline]
    pub(super) fn cell(&self, Cell { piece, index }: Cell) -> &str {
        let (piece, index) = (&self.pieces[piece as usize], index as usize);
        &piece.cells[piece.starts[index]..piece.starts[index + 1]]
    }

    #[inline]
    pub(super) fn of(&self, group: &Group) -> &[Line] {
        &self.pieces[group.cell.piece as usize].lines[group.lines.clone()]
    }
}

impl<'a> Piece<'a> {
    fn read(file: &str, range: Range<usize>, header: &'a Header, number: u32) -> Result<Self> {
        let (start, mut records) = (range.start, reader(&file[range], header.separator));
        let mut piece = Self {
            header,
            number,
            groups: Vec::new(),
            lines: Vec::new(),
            cells: String::new(),
            starts: vec![0],
        };
        let (mut record, mut previous) = (csv::StringRecord::new(), csv::StringRecord::new());
        while records.read_record(&mut record).map_err(std::io::Error::from)? {
            if record.iter().any(|cell| !bare(cell).is_empty()) {
                let offset =
                    start + record.position().map_or(0, |position| position.byte() as usize);
                piece
                    .push(&record, &previous, offset)
                    .map_err(|cause| at_line(file, offset, cause))?;
                std::mem::swap(&mut record, &mut previous);
            }
        }
        Ok(piece)
    }

    fn push(
        &mut self,
        record: &csv::StringRecord,
        previous: &csv::StringRecord,
        offset: usize,
    ) -> Result<()> {
        let named = self.header.names.len();
        if record.len() > named && record.iter().skip(named).any(|cell| !bare(cell).is_empty()) {
            let found = record.len();
            return Err(Error::Layout(format!(
                "it has {found} cells but the header names {named}; a decimal comma needs quotes or \
                 another separator, and row labels need an empty name in the header"
            )));
        }
        if self.header.has_ignored_columns() && record.iter().any(|cell| self.hides_lines(cell)) {
            return Err(Error::Layout(
                "a quote opens here, and its cell runs on over the next transitions".into(),
            ));
        }
        let same = |column| {
            self.header.position(column).is_none_or(|at| record.get(at) == previous.get(at))
        };
        if previous.is_empty()
            || ![Column::State, Column::Action, Column::Reward, Column::Radius]
                .into_iter()
                .all(same)
        {
            let state = self.index(record, Column::State, limits::STATES - 1)?;
            let action = self.index(record, Column::Action, limits::ACTION)?;
            let cell = self.keep(record, Column::Reward)?;
            self.keep(record, Column::Radius)?;
            self.groups.push(Group {
                state,
                action,
                cell,
                lines: self.lines.len()..self.lines.len(),
            });
        }
        let next = self.index(record, Column::Next, limits::STATES - 1)?;
        let cell = self.keep(record, Column::Probability)?;
        if self.header.position(Column::Lower).is_some() {
            self.keep(record, Column::Lower)?;
            self.keep(record, Column::Upper)?;
        }
        self.lines.push(Line { next, cell, offset });
        if let Some(group) = self.groups.last_mut() {
            group.lines.end += 1;
        }
        Ok(())
    }

    /// Whether a cell goes on over a line break to as many separators as a transition has.
    fn hides_lines(&self, cell: &str) -> bool {
        cell.split(['\n', '\r'])
            .skip(1)
            .any(|line| line.bytes().filter(|&byte| byte == self.header.separator).count() >= 4)
    }

    /// A cell's text; only the radius column can be absent.
    #[inline]
    fn text<'r>(&self, record: &'r csv::StringRecord, column: Column) -> &'r str {
        self.header.position(column).map_or("0", |at| bare(record.get(at).unwrap_or_default()))
    }

    /// Stores a cell, with a decimal comma as a point.
    #[inline]
    fn keep(&mut self, record: &csv::StringRecord, column: Column) -> Result<Cell> {
        let text = self.text(record, column);
        if column == Column::Reward {
            self.check_marks(record, text)?;
        }
        if text.bytes().fold(false, |found, byte| found | (byte == b',')) {
            self.cells.push_str(&text.replace(',', "."));
        } else {
            self.cells.push_str(text);
        }
        self.starts.push(self.cells.len());
        Ok(Cell { piece: self.number, index: self.starts.len() as u32 - 2 })
    }

    /// Refuses a reward such as 1,234 or 1.234 whose mark may be for thousands. The line's other
    /// numbers show its decimal mark; failing that, a semicolon between cells allows a comma.
    fn check_marks(&self, record: &csv::StringRecord, reward: &str) -> Result<()> {
        let Some(mark) = thousands_mark(reward) else { return Ok(()) };
        let uses = |mark| {
            [Column::Probability, Column::Radius]
                .iter()
                .any(|&column| self.text(record, column).contains(mark))
        };
        let doubtful = match mark {
            ',' => uses('.') || (self.header.separator != b';' && !uses(',')),
            _ => uses(','),
        };
        let cause = "the mark could be for decimals or thousands; use one decimal mark throughout, and none for thousands";
        if doubtful { Err(self.header.cell_error(Column::Reward, reward, cause)) } else { Ok(()) }
    }

    /// A state or action number, which numpy writes as `1.000e+00`.
    #[inline]
    fn index(&self, record: &csv::StringRecord, column: Column, most: usize) -> Result<u32> {
        let text = self.text(record, column);
        match text.parse::<u32>() {
            Ok(index) if index as usize <= most => Ok(index),
            _ => {
                let exact = text
                    .replace(',', ".")
                    .parse::<Rational>()
                    .ok()
                    .filter(|_| thousands_mark(text) != Some(','));
                let index = exact.as_ref().map_or(0, |exact| exact.to_f64() as u32);
                if index as usize <= most && exact == Some(i64::from(index).into()) {
                    return Ok(index);
                }
                Err(self.header.cell_error(
                    column,
                    text,
                    format_args!("expected a whole number from 0 to the limit of {most}"),
                ))
            }
        }
    }
}

/// The mark of a number such as 12,345, which could be for thousands.
fn thousands_mark(text: &str) -> Option<char> {
    match *text.trim_start_matches(['-', '+']).as_bytes() {
        [b'1'..=b'9', ref more @ .., mark @ (b',' | b'.'), _, _, _] if more.len() < 3 => {
            Some(mark.into())
        }
        _ => None,
    }
}
