//! The cells of one line, and the numbers in them.

use std::fmt;

/// Past this an `f64` skips whole numbers.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

/// These stand where a number should, and are no comments.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// The text between two separators, less blanks and quotes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell<'a> {
    pub text: &'a [u8],
}

/// What follows a line's first cell parts all of them: blanks, commas or semicolons. So a decimal comma among
/// blanks or semicolons stays in its cell. A word that starts with `#` or `%` is a comment, to the end of the line.
#[derive(Clone)]
pub(crate) struct Cells<'a> {
    /// `None` after the last cell.
    rest: Option<&'a [u8]>,
    /// A space stands for any blanks.
    separator: Option<u8>,
}

impl<'a> Cells<'a> {
    pub fn new(line: &'a [u8]) -> Self {
        Self { rest: Some(line.trim_ascii()).filter(|line| !line.is_empty()), separator: None }
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cell<'a>;

    fn next(&mut self) -> Option<Cell<'a>> {
        let rest = self.rest?.trim_ascii_start();
        let is_comment = |at: usize| {
            matches!(rest.get(at), Some(b'#' | b'%'))
                && (at == 0 || rest[at - 1].is_ascii_whitespace())
                && !SPREADSHEET_ERRORS.iter().any(|error| rest[at..].starts_with(error.as_bytes()))
        };
        let ends_it = |byte: &u8| match self.separator {
            None => byte.is_ascii_whitespace() || matches!(byte, b',' | b';'),
            Some(b' ') => byte.is_ascii_whitespace(),
            Some(separator) => *byte == separator,
        };
        let end = (0..rest.len()).find(|&at| ends_it(&rest[at]) || is_comment(at)).unwrap_or(rest.len());
        let (text, after) = (&rest[..end], rest[end..].trim_ascii_start());
        self.rest = match (after, self.separator) {
            _ if after.is_empty() || is_comment(rest.len() - after.len()) => None,
            ([separator @ (b',' | b';'), after @ ..], None | Some(b',' | b';')) => {
                self.separator = Some(*separator);
                Some(after)
            }
            _ => {
                self.separator = Some(b' ');
                Some(after)
            }
        };
        let text = match text.trim_ascii_end() {
            [b'"', inside @ .., b'"'] => inside,
            text => text,
        };
        (!is_comment(0)).then_some(Cell { text })
    }
}

impl Cell<'_> {
    pub fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word.as_bytes())
    }

    fn parse<T: std::str::FromStr>(self) -> Option<T> {
        std::str::from_utf8(self.text).ok()?.parse().ok()
    }

    pub fn is_number(self) -> bool {
        self.parse::<f64>().is_some()
    }

    /// Its value however it is spelt, as in `7`, `7.0` or `7e0`. Or else the end of a sentence that says why not.
    pub(super) fn whole(self, most: u64) -> Result<u64, String> {
        let whole =
            match self.parse::<u64>().ok_or_else(|| self.parse::<f64>().filter(|number| !number.is_nan())) {
                Ok(whole) => whole,
                _ if self.text.is_empty() => return Err("is missing".into()),
                Err(None) => return Err(format!("{self} is not a number")),
                Err(Some(..0.0)) => return Err(format!("{self} is negative")),
                Err(Some(number)) if number >= most as f64 + 1.0 => {
                    return Err(format!("{self} is past the limit of {most}"));
                }
                Err(Some(EXACT_FLOATS..)) => {
                    return Err(format!("{self} is too large to be exact unless it is all digits"));
                }
                Err(Some(number)) if number.fract() != 0.0 => {
                    return Err(format!("{self} is not a whole number"));
                }
                Err(Some(number)) => number as u64,
            };
        if whole <= most { Ok(whole) } else { Err(format!("{self} is past the limit of {most}")) }
    }
}

/// Short, and with no control characters.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, more) = self.text.split_at(self.text.len().min(40));
        write!(
            f,
            "`{}{}`",
            String::from_utf8_lossy(shown).escape_debug(),
            if more.is_empty() { "" } else { "…" }
        )
    }
}
