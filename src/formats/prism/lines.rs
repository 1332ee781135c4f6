//! The lines and words of one section.

use std::fmt::Display;

use crate::error::{Error, Result};
use crate::formats::at_line;
use crate::scalar::{Decimal, Numeral};

/// Some lines of a file.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) file: &'a str,
    pub(super) text: &'a str,
    /// The lines before them.
    pub(super) skipped: u64,
}

impl<'a> Part<'a> {
    /// The `#` lines at the top, without that mark.
    pub(super) fn remarks(self) -> impl Iterator<Item = &'a str> {
        let lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.map_while(|line| line.strip_prefix('#')).map(str::trim)
    }

    /// Those that are neither blank nor remarks.
    pub(super) fn lines(self) -> impl Iterator<Item = Line<'a>> + Clone {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
        ends.zip(self.skipped + 1..).filter_map(move |(end, number)| {
            let rest = self.text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
            (!rest.is_empty() && !rest.starts_with('#')).then_some(Line {
                file: self.file,
                number,
                rest,
            })
        })
    }

    pub(super) fn error(self, cause: impl Display) -> Error {
        in_file(self.file, Error::Layout(cause.to_string()))
    }
}

pub(super) fn in_file(name: &str, cause: impl Into<Error>) -> Error {
    Error::Part { name: name.into(), cause: Box::new(cause.into()) }
}

/// What is left of a line.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    file: &'a str,
    number: u64,
    pub(super) rest: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn refuse(self, cause: impl Into<Error>) -> Error {
        in_file(self.file, at_line(self.number, cause))
    }

    #[cold]
    pub(super) fn error(self, cause: impl Display) -> Error {
        self.refuse(Error::Layout(cause.to_string()))
    }

    /// The next word, which may be an interval with spaces in it.
    #[inline]
    pub(super) fn word(&mut self) -> &'a str {
        let bytes = self.rest.as_bytes();
        let closed = (bytes.first() == Some(&b'[')).then(|| memchr::memchr(b']', bytes)).flatten();
        let end =
            closed.map(|at| at + 1).or_else(|| bytes.iter().position(u8::is_ascii_whitespace));
        let (word, rest) = self.rest.split_at(end.unwrap_or(bytes.len()));
        self.rest = rest.trim_ascii_start();
        word
    }

    /// The next word as a whole number below `count`.
    #[inline(always)]
    pub(super) fn index(&mut self, what: &str, count: usize) -> Result<u32> {
        /// No more digits than this can overflow.
        const SHORT: usize = 9;
        let (mut index, mut digits) = (0, 0);
        for byte in self.rest.bytes().take(SHORT).take_while(u8::is_ascii_digit) {
            (index, digits) = (10 * index + u32::from(byte - b'0'), digits + 1);
        }
        if digits > 0 && self.rest.as_bytes().get(digits) == Some(&b' ') && (index as usize) < count
        {
            self.rest = self.rest[digits + 1..].trim_ascii_start();
            return Ok(index);
        }
        let word = self.word();
        self.checked_index(word, what, count)
    }

    pub(super) fn checked_index(self, word: &str, what: &str, count: usize) -> Result<u32> {
        word.parse().ok().filter(|&index| (index as usize) < count).ok_or_else(|| match word {
            "" => self.error(format_args!("the {what} is missing")),
            _ => self.error(format_args!(
                "the {what} is {word:.40}, but must be a whole number below {count}"
            )),
        })
    }

    /// Checks that nothing is left.
    #[inline]
    pub(super) fn end(self) -> Result<()> {
        self.rest.is_empty().then_some(()).ok_or_else(|| {
            self.error(format_args!("{:?} is left over", format!("{:.40}", self.rest)))
        })
    }
}

#[inline]
pub(super) fn numeral(word: &str) -> Numeral<'_> {
    Decimal::scan(word.as_bytes()).map_or(Numeral::Text(word), Numeral::Short)
}
