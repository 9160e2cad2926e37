//! One cell, and the number in it.

use std::fmt;

/// Past this an `f64` skips whole numbers.
pub const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

/// The text between two separators, less blanks and quotes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell<'a> {
    pub text: &'a [u8],
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, is_quoted: false }
    }

    pub fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word.as_bytes())
    }

    pub fn is_empty(self) -> bool {
        self.text.is_empty()
    }

    pub fn parse<T: std::str::FromStr>(self) -> Option<T> {
        std::str::from_utf8(self.text).ok()?.parse().ok()
    }

    pub fn is_number(self) -> bool {
        self.parse::<f64>().is_some()
    }

    /// Whether it is how R, pandas or a database spells a missing value.
    pub fn is_missing_value(self) -> bool {
        ["NA", "N/A", "null", "None"].iter().any(|word| self.is(word))
    }

    /// The cell's number, which may have a decimal comma.
    pub fn decimal(self) -> Option<f64> {
        let with_point = || std::str::from_utf8(self.text).ok()?.replacen(',', ".", 1).parse().ok();
        self.parse().or_else(with_point)
    }

    /// The cell's parts between blanks. An empty cell has one, which is empty.
    pub fn words(self) -> impl Iterator<Item = Self> + Clone {
        let words =
            self.text.split(u8::is_ascii_whitespace).filter(move |word| !word.is_empty() || self.is_empty());
        words.map(move |text| Self { text, ..self })
    }

    /// Whether it is a whole number whose thousands are parted by `mark`, as in `12,345`.
    pub fn has_thousands(self, mark: u8) -> bool {
        let mut groups = self.text.strip_prefix(b"-").unwrap_or(self.text).split(|&byte| byte == mark);
        let is_group = |group: &[u8]| group.len() == 3 && group.iter().all(u8::is_ascii_digit);
        let is_first = |first: &[u8]| matches!(first, [b'1'..=b'9', rest @ ..] if rest.len() < 3 && rest.iter().all(u8::is_ascii_digit));
        groups.next().is_some_and(is_first) && self.text.contains(&mark) && groups.all(is_group)
    }

    /// The end of a sentence that says why it is not a number.
    pub fn why_not_a_number(self) -> String {
        let without_commas: Vec<_> = self.text.iter().copied().filter(|&byte| byte != b',').collect();
        match self.text {
            [] => "is missing".into(),
            _ if self.text.contains(&b',') && Cell::new(&without_commas).is_number() => format!(
                "{self} is not a number: write a point for a decimal comma, and nothing between thousands"
            ),
            _ => format!("{self} is not a number"),
        }
    }

    /// The cell's value however it is spelt, as in `7`, `7.0` or `7e0`. Or else the end of a sentence that says why not.
    pub fn whole(self, most: u64) -> Result<u64, String> {
        let past_limit = || format!("{self} is past the limit of {most}");
        let whole =
            match self.parse::<u64>().ok_or_else(|| self.parse::<f64>().filter(|number| !number.is_nan())) {
                Ok(whole) => whole,
                Err(None) => return Err(self.why_not_a_number()),
                Err(Some(..0.0)) => return Err(format!("{self} is negative")),
                Err(Some(number)) if number >= most as f64 + 1.0 => return Err(past_limit()),
                Err(Some(EXACT_FLOATS..)) => {
                    return Err(format!("{self} is too large to be exact unless it is all digits"));
                }
                Err(Some(number)) if number.fract() != 0.0 => {
                    return Err(format!("{self} is not a whole number"));
                }
                Err(Some(number)) => number as u64,
            };
        if whole <= most { Ok(whole) } else { Err(past_limit()) }
    }
}

/// Short, and with no control characters.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, more) = self.text.split_at(self.text.len().min(40));
        let shown = String::from_utf8_lossy(shown).escape_debug().to_string().replace("\\'", "'");
        write!(f, "`{shown}{}`", if more.is_empty() { "" } else { "…" })
    }
}
