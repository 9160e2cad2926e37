//! Reading text files of numbers as people save them: lines here, and their cells in [`row`].

mod cell;
mod names;
mod plain;
mod row;

use std::fmt::Display;
use std::io;
use std::io::Read;
use std::ops::Range;

pub(crate) use cell::{Cell, EXACT_FLOATS};
use flate2::read::MultiGzDecoder;
pub(crate) use names::Name;
pub(crate) use row::{Row, Separator};

use crate::{Error, Result};

/// Enough for the largest knapsack on one line.
pub(crate) const LONGEST_LINE: usize = 32 << 20;
const LONGEST_NAME: usize = 4096;
/// A row that goes on for more lines has a stray quote.
const MOST_INNER_BREAKS: u64 = 10_000;
const READ_BYTES: u64 = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file, and the line of it that was read last.
pub(crate) struct Lines<'a> {
    name: &'a str,
    input: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    /// Where the buffer has the line, with its ending.
    line: Range<usize>,
    longest_line: usize,
    /// The line's number, from 1. A row with a line break inside a cell counts as one line, and has its first's number.
    pub number: u64,
    /// The line breaks inside the line's cells.
    inner_breaks: u64,
    pub row: Row,
}

impl<'a> Lines<'a> {
    /// Reads the first line. `input` may be gzipped, and `name` is for messages.
    pub fn new(name: &'a str, mut input: impl Read + 'a, longest_line: usize) -> Result<Self> {
        let mut magic = Vec::new();
        let read = input.by_ref().take(2).read_to_end(&mut magic);
        read.map_err(|error| Error(format!("cannot read {name}: {error}")))?;
        let (is_gzip, input) = (magic == GZIP_MAGIC, io::Cursor::new(magic).chain(input));
        let input: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) };
        let mut lines = Self {
            name,
            input,
            buffer: Vec::new(),
            line: 0..0,
            longest_line,
            number: 0,
            inner_breaks: 0,
            row: Row::new(),
        };
        lines.read_more()?;
        if lines.buffer.starts_with("\u{feff}".as_bytes()) {
            lines.line = 3..3;
        }
        if !lines.advance()? {
            return Err(Error(format!("{name} is empty")));
        }
        match lines.text() {
            first if first.contains(&0) => {
                Err(lines.error("this is UTF-16 or binary; save it as UTF-8 text"))
            }
            first if first.contains(&b'\r') && lines.inner_breaks == 0 => {
                Err(lines.error("lines end with CR alone; save it with LF or CRLF"))
            }
            // Excel's own first line.
            [b's', b'e', b'p', b'=', _] => lines.advance().map(|_| lines),
            _ => Ok(lines),
        }
    }

    /// Goes to the next line, if there is one. At the end the line is empty, and its number is that of the last.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.start = self.line.end;
        self.number += 1 + std::mem::take(&mut self.inner_breaks);
        self.take_line()?;
        while !self.row.split(&self.buffer[self.line.clone()]) {
            // The row is split again only for a line that has a quote, and so could close the cell.
            loop {
                let before = self.line.len();
                self.take_line()?;
                let added = &self.buffer[self.line.start + before..self.line.end];
                if added.is_empty() {
                    return Err(self.error("a quote that opens here is never closed"));
                }
                self.inner_breaks += 1;
                if self.inner_breaks > MOST_INNER_BREAKS {
                    return Err(self.error(format!(
                        "a quote that opens here is not closed within {MOST_INNER_BREAKS} lines"
                    )));
                }
                if added.contains(&b'"') {
                    break;
                }
            }
        }
        self.number -= u64::from(self.line.is_empty());
        Ok(!self.line.is_empty())
    }

    /// Extends the line to the next ending, or to the end of the file.
    fn take_line(&mut self) -> Result<()> {
        while !self.find_ending() && self.read_more()? {}
        Ok(())
    }

    /// Extends the line to its ending, or else over the rest of the buffer.
    fn find_ending(&mut self) -> bool {
        let ending = memchr::memchr(b'\n', &self.buffer[self.line.end..]);
        self.line.end = ending.map_or(self.buffer.len(), |at| self.line.end + at + 1);
        ending.is_some()
    }

    fn read_more(&mut self) -> Result<bool> {
        self.buffer.drain(..self.line.start);
        self.line = 0..self.line.len();
        if self.line.len() > self.longest_line {
            return Err(self.error(format!("the line is past the limit of {} MiB", self.longest_line >> 20)));
        }
        match self.input.by_ref().take(READ_BYTES).read_to_end(&mut self.buffer) {
            Ok(bytes) => Ok(bytes > 0),
            Err(error) => {
                self.number += memchr::memchr_iter(b'\n', &self.buffer).count() as u64;
                Err(self.error(format!("the file is truncated or damaged: {error}")))
            }
        }
    }

    pub fn has_cells(&self) -> bool {
        !self.row.is_blank()
    }

    /// Goes to the next line that has a cell.
    pub fn next_row(&mut self) -> Result<bool> {
        while self.advance()? {
            if self.has_cells() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The next row that has a cell and that `is_wanted` by its text, without going there. It is blank if there is none in the next 64 KiB.
    pub fn peek(&mut self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Row> {
        while self.buffer.len() - self.line.end < READ_BYTES as usize && self.read_more()? {}
        let (mut row, mut later) =
            (Row::new(), self.buffer[self.line.end..].split_inclusive(|&byte| byte == b'\n'));
        // This gives it the present row's separator.
        row.split(&self.buffer[self.line.clone()]);
        if !later.any(|line| is_wanted(line.trim_ascii()) && row.split(line) && !row.is_blank()) {
            row.split(b"");
        }
        Ok(row)
    }

    /// Passes over the lines that follow for as long as each is `lead` and then `N` plain numbers, and `take` takes
    /// those and the line's number. It may stop sooner.
    #[inline(always)]
    pub fn take_plain<const N: usize>(&mut self, lead: &[u8], mut take: impl FnMut([u64; N], u64) -> bool) {
        let (mut rest, mut number) = (&self.buffer[self.line.end..], self.number + self.inner_breaks);
        while let Some(window) = rest.first_chunk().filter(|window| window.starts_with(lead))
            && let Some((numbers, length)) = plain::parse(window, lead.len())
            && take(numbers, number + 1)
        {
            (rest, number) = (&rest[length..], number + 1);
        }
        let end = self.buffer.len() - rest.len();
        (self.line, self.number, self.inner_breaks) = (end..end, number, 0);
    }

    /// Only a file's last line can lack one.
    pub fn has_ending(&self) -> bool {
        self.buffer[self.line.clone()].ends_with(b"\n")
    }

    pub fn text(&self) -> &[u8] {
        self.buffer[self.line.clone()].trim_ascii()
    }

    /// A message about the line of this `number`.
    pub fn at(&self, number: u64, message: impl Display) -> String {
        format!("{}:{number}: {message}", self.name)
    }

    #[cold]
    pub fn error(&self, problem: impl Display) -> Error {
        Error(self.at(self.number, problem))
    }

    /// The number in `cell`, which is `what` and must be whole, from 0 to `most`.
    pub fn whole(&self, cell: Cell, what: &str, most: u64) -> Result<u64> {
        // Where semicolons part the cells, a point may part the thousands.
        if self.row.separator == Separator::Semicolon && cell.has_thousands(b'.') {
            return Err(self.error(format!("{what} {cell} could be in thousands; write it with no point")));
        }
        cell.whole(most).map_err(|problem| self.error(format!("{what} {problem}")))
    }

    /// Reads a `cell` as a name.
    pub fn name<'c>(&self, cell: Cell<'c>, what: &str) -> Result<&'c str> {
        let problem = match std::str::from_utf8(cell.text) {
            Ok("") => "is missing".into(),
            Ok(name) if name.len() > LONGEST_NAME => {
                format!("{cell} is past the limit of {LONGEST_NAME} bytes")
            }
            Ok(name) if row::SPREADSHEET_ERRORS.contains(&name) => format!("{cell} is a spreadsheet's error"),
            Ok(name) if name.contains("\\\"") => {
                format!("{cell} has a backslash before a quote; double the quote in its place")
            }
            Ok(name) if !name.contains('\0') => return Ok(name),
            _ => format!("{cell} is not UTF-8 text; save the file as that"),
        };
        Err(self.error(format!("{what} {problem}")))
    }

    /// Reads a `cell` as an id, which must have all its digits. Excel saves a long one as `1.23457E+11`.
    pub fn id(&self, cell: Cell, what: &str) -> Result<u64> {
        match self.whole(cell, what, u64::MAX)? {
            id if id >= 10_u64.pow(11) && cell.text.len() < 16 && cell.text.contains(&b'E') => {
                Err(self.error(format!("{what} {cell} has lost digits, as in a spreadsheet")))
            }
            id => Ok(id),
        }
    }
}
