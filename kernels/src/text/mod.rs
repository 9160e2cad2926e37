//! Reading text files of numbers as people save them: lines here, and their cells in [`cells`].

mod cells;
mod names;
mod plain;

use std::{
    fmt::Display,
    io::{self, Read},
    ops::Range,
};

pub(crate) use cells::{Cell, Cells};
use flate2::read::MultiGzDecoder;
pub(crate) use names::Name;

use crate::{Error, Result};

/// Enough for the largest knapsack on one line.
const LONGEST_LINE: usize = 32 << 20;
const READ_BYTES: u64 = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file, and the line of it that was read last.
pub(crate) struct Lines<'a> {
    name: &'a str,
    input: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    /// Where the buffer has the line, with its ending.
    line: Range<usize>,
    /// From 1.
    pub number: u64,
}

impl<'a> Lines<'a> {
    /// Reads the first line. `input` may be gzipped, and `name` is for messages.
    pub fn new(name: &'a str, mut input: impl Read + 'a) -> Result<Self> {
        let mut magic = Vec::new();
        let read = input.by_ref().take(2).read_to_end(&mut magic);
        read.map_err(|error| Error::Input(format!("cannot read {name}: {error}")))?;
        let (is_gzip, input) = (magic == GZIP_MAGIC, io::Cursor::new(magic).chain(input));
        let input: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) };
        let mut lines = Self { name, input, buffer: Vec::new(), line: 0..0, number: 0 };
        if !lines.advance()? {
            return Err(Error::Input(format!("{name} is empty")));
        }
        if lines.buffer.starts_with("\u{feff}".as_bytes()) {
            lines.line.start += 3;
        }
        match lines.text() {
            first if first.contains(&0) => {
                Err(lines.error("this is UTF-16 or binary; save it as UTF-8 text"))
            }
            first if first.contains(&b'\r') => {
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
        self.number += 1;
        while !self.find_ending() && self.read_more()? {}
        self.number -= u64::from(self.line.is_empty());
        Ok(!self.line.is_empty())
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
        if self.line.len() > LONGEST_LINE {
            return Err(self.error(format!("the line is past the limit of {} MiB", LONGEST_LINE >> 20)));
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
        self.text().first().is_some_and(u8::is_ascii_alphanumeric)
            || self.cells().any(|cell| !cell.text.is_empty())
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

    /// Passes over the lines that follow for as long as each is `lead` and then `N` plain numbers, and `take` takes
    /// those and the line's number. It may stop sooner.
    #[inline(always)]
    pub fn take_plain<const N: usize>(&mut self, lead: &[u8], mut take: impl FnMut([u64; N], u64) -> bool) {
        let (mut rest, mut number) = (&self.buffer[self.line.end..], self.number);
        while let Some(window) = rest.first_chunk().filter(|window| window.starts_with(lead))
            && let Some((numbers, length)) = plain::parse(window, lead.len())
            && take(numbers, number + 1)
        {
            (rest, number) = (&rest[length..], number + 1);
        }
        let end = self.buffer.len() - rest.len();
        (self.line, self.number) = (end..end, number);
    }

    /// Only a file's last line can lack one.
    pub fn has_ending(&self) -> bool {
        self.buffer[self.line.clone()].ends_with(b"\n")
    }

    pub fn text(&self) -> &[u8] {
        self.buffer[self.line.clone()].trim_ascii()
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells::new(self.text())
    }

    /// A message about the line of this `number`.
    pub fn at(&self, number: u64, message: impl Display) -> String {
        format!("{}:{number}: {message}", self.name)
    }

    #[cold]
    pub fn error(&self, problem: impl Display) -> Error {
        Error::Input(self.at(self.number, problem))
    }

    /// The number in `cell`, which is `what` and must be whole, from 0 to `most`.
    pub fn whole(&self, cell: Cell, what: &str, most: u64) -> Result<u64> {
        // Where semicolons part the cells, a point may part the thousands.
        if matches!(cell.text, [_, .., b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'])
            && self.text().contains(&b';')
        {
            return Err(self.error(format!("{what} {cell} could be in thousands; write it with no point")));
        }
        cell.whole(most).map_err(|problem| self.error(format!("{what} {problem}")))
    }

    /// The same for an id, which must have all its digits. Excel saves a long one as `1.23457E+11`.
    pub fn id(&self, cell: Cell, what: &str) -> Result<u64> {
        match self.whole(cell, what, u64::MAX)? {
            id if id >= 10_u64.pow(11) && cell.text.len() < 16 && cell.text.contains(&b'E') => {
                Err(self.error(format!("{what} {cell} has lost digits, as in a spreadsheet")))
            }
            id => Ok(id),
        }
    }
}
