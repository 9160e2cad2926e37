//! Splitting a row into cells. `csv-core` reads each cell, and this chooses the separator and finds comments.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use super::Cell;

/// These stand where a number should, and are no comments.
pub(super) const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// What parts a row's cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Separator {
    /// Any number of them.
    #[default]
    Spaces = b' ',
    Tab = b'\t',
    Comma = b',',
    Semicolon = b';',
}

/// The cells of one row.
pub(crate) struct Row {
    /// The cells' text, one after another.
    text: Vec<u8>,
    /// Where each cell ends in `text`, and whether it was quoted.
    ends: Vec<(u32, bool)>,
    /// The separator of the last row that had several cells.
    pub separator: Separator,
    /// For that separator.
    reader: Box<Reader>,
}

fn reader_for(separator: Separator) -> Reader {
    ReaderBuilder::new().delimiter(separator as u8).terminator(Terminator::Any(b'\n')).build()
}

fn is_comment(text: &[u8]) -> bool {
    matches!(text, [b'#' | b'%', ..])
        && !SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error.as_bytes()))
}

/// Where `text` has a blank and then a comment.
fn find_comment(text: &[u8]) -> Option<usize> {
    memchr::memchr2_iter(b'#', b'%', text)
        .find(|&at| at > 0 && text[at - 1].is_ascii_whitespace() && is_comment(&text[at..]))
}

/// networkx ends a row with the arc's attributes, as in `{'weight': 3}`. They are one cell, though they are not quoted.
fn attributes(text: &[u8]) -> Option<&[u8]> {
    let end = text.starts_with(b"{").then(|| memchr::memrchr(b'}', text))??;
    let after = text[end + 1..].trim_ascii();
    (after.is_empty() || is_comment(after)).then(|| &text[..=end])
}

impl Separator {
    /// The separator of `line`, given that of the rows `before` it. `None` if it has one cell.
    fn of(line: &[u8], before: Self) -> Option<Self> {
        let unquoted;
        let mut line = line;
        if line.contains(&b'"') {
            unquoted = line.split(|&byte| byte == b'"').step_by(2).collect::<Vec<_>>().join(&b'0');
            line = &unquoted;
        }
        if before != Self::Spaces && line.contains(&(before as u8)) {
            return Some(before);
        }
        // Neither a comment nor networkx's attributes have a say.
        let end = find_comment(line).unwrap_or(line.len());
        let line = &line[..memchr::memchr(b'{', &line[..end]).unwrap_or(end)];
        let has = |separator: Self| line.contains(&(separator as u8));
        let has_pair = |wanted: &[u8; 2]| line.windows(2).any(|pair| pair == wanted);
        let (first, next, rest) = Self::after_a_word(line.trim_ascii_start());
        let is_digits = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
        let (second, after_second, rest) = Self::after_a_word(rest);
        match next? {
            // The comma of `1,5 2,5` is no separator.
            Self::Comma
                if is_digits(second)
                    && Cell::new(Self::after_a_word(rest).0).is_number()
                    && after_second.is_some() =>
            {
                after_second
            }
            // A name may have a comma, as in `Smith, J.;Jones, A.`.
            Self::Comma
                if !Cell::new(first).is_number()
                    && !has_pair(b",\t")
                    && (has_pair(b", ") || !has_pair(b"; ")) =>
            {
                [Self::Tab, Self::Semicolon]
                    .into_iter()
                    .find(|&other| line.trim_ascii().contains(&(other as u8)))
                    .or(next)
            }
            // Nor is the comma of `a b 1,5`.
            Self::Spaces
                if after_second == next
                    && rest.contains(&b',')
                    && Cell::new(rest.trim_ascii()).decimal().is_some() =>
            {
                next
            }
            // A name may have blanks, and so may a matrix's row, as in `1 2; 3 4`.
            Self::Spaces if !Cell::new(first).is_number() || has_pair(b", ") => {
                [Self::Tab, Self::Semicolon, Self::Comma]
                    .into_iter()
                    .find(|&candidate| line.trim_ascii().contains(&(candidate as u8)))
                    .or(next)
            }
            Self::Spaces => {
                [Self::Semicolon, Self::Tab].into_iter().find(|&candidate| has(candidate)).or(next)
            }
            _ => next,
        }
    }

    /// The first word of `text`, the separator that follows it, and what follows that.
    fn after_a_word(text: &[u8]) -> (&[u8], Option<Self>, &[u8]) {
        let end = text.iter().position(|byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b';'));
        let (word, gap) = text.split_at(end.unwrap_or(text.len()));
        let rest = gap.trim_ascii_start();
        match rest {
            [b',', rest @ ..] => (word, Some(Self::Comma), rest),
            [b';', rest @ ..] => (word, Some(Self::Semicolon), rest),
            _ if gap[..gap.len() - rest.len()].contains(&b'\t') => (word, Some(Self::Tab), rest),
            _ => (word, gap.contains(&b' ').then_some(Self::Spaces), rest),
        }
    }
}

impl Row {
    pub fn new() -> Self {
        let separator = Separator::default();
        Self { text: Vec::new(), ends: Vec::new(), separator, reader: Box::new(reader_for(separator)) }
    }

    /// The cells of a comment that may be a header row.
    pub fn of_comment(comment: &[u8]) -> Self {
        let mut row = Self::new();
        let marks = comment.iter().take_while(|byte| matches!(byte, b'#' | b'%')).count();
        row.split(comment[marks..].trim_ascii());
        row
    }

    /// Whether a `comment` would be a row of `count` cells that this `separator` parts, if its first cell could start as it does.
    pub fn is_hidden_in(comment: &[u8], separator: Separator, count: usize) -> bool {
        let mut row = Self::new();
        let unmarked =
            Vec::from_iter(comment.iter().map(|&byte| if matches!(byte, b'#' | b'%') { b'_' } else { byte }));
        comment.get(1).is_some_and(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
            && row.split(&unmarked)
            && (row.separator, row.texts(count).count()) == (separator, count)
    }

    /// Whether its cells count from 0, as pandas heads columns that have no names.
    pub fn is_column_numbers(&self) -> bool {
        self.separator == Separator::Comma
            && (0..).zip(self.cells()).all(|(number, cell)| cell.is(&u32::to_string(&number)))
    }

    /// Takes the cells of `line`. Returns `false` if it ends inside quotes, so that the row goes on in the next line.
    pub fn split(&mut self, line: &[u8]) -> bool {
        self.text.clear();
        self.ends.clear();
        let content = line.trim_ascii();
        if content.is_empty() || is_comment(content) {
            return true;
        }
        let separator = Separator::of(line, self.separator);
        if let Some(new) = separator.filter(|&candidate| candidate != self.separator) {
            (self.separator, *self.reader) = (new, reader_for(new));
        }
        let mut rest = Some(if separator == Some(Separator::Tab) { line } else { content });
        while let Some(text) = rest {
            let Some(after) = self.take_cell(text) else { return false };
            rest = after;
        }
        true
    }

    /// Adds the cell that `text` starts with. Returns what follows its separator, if it has one.
    fn take_cell<'a>(&mut self, text: &'a [u8]) -> Option<Option<&'a [u8]>> {
        let is_tabbed = self.separator == Separator::Tab;
        let blanks =
            text.iter().take_while(|&&byte| byte.is_ascii_whitespace() && !(is_tabbed && byte == b'\t'));
        let (start, blanks) = (self.text.len(), blanks.count());
        let text = &text[blanks..];
        let follows_a_blank = blanks > 0 || (self.separator as u8).is_ascii_whitespace();
        if (is_comment(text) && follows_a_blank) || (text.is_empty() && self.separator == Separator::Spaces) {
            return Some(None);
        }
        let (read, has_more) = match attributes(text) {
            _ if text.is_empty() => (0, false),
            Some(attributes) => {
                self.text.extend(attributes);
                (0, false)
            }
            None => self.read_cell(text)?,
        };
        // A comment may follow a number or a closing quote. Other text may have a `#` in it.
        let (raw, is_quoted) = (&text[..read - usize::from(has_more)], text.starts_with(b"\""));
        let outside = if is_quoted { &raw[memchr::memrchr(b'"', raw).unwrap_or(0)..] } else { raw };
        let ends_in_a_number = |at: usize| Cell::new(outside[..at].trim_ascii()).words().all(Cell::is_number);
        let comment = find_comment(outside).filter(|&at| is_quoted || ends_in_a_number(at));
        self.text.truncate(
            self.text.len() - comment.map_or(0, |at| outside.len() - at).min(self.text.len() - start),
        );

        let cell = &self.text[start..];
        let (padding, length) = (cell.len() - cell.trim_ascii_start().len(), cell.trim_ascii().len());
        self.text.drain(start..start + padding);
        self.text.truncate(start + length);
        self.ends.push((self.text.len() as u32, is_quoted));
        Some((has_more && comment.is_none()).then(|| &text[read..]))
    }

    /// Appends the cell that `text` starts with. Returns the bytes read, and whether a separator was the last of them.
    fn read_cell(&mut self, text: &[u8]) -> Option<(usize, bool)> {
        let (mut read, mut piece, text) = (0, [0; 64], text.strip_suffix(b"\n").unwrap_or(text));
        self.reader.reset();
        loop {
            let input = if read < text.len() { &text[read..] } else { b"\n" };
            let (result, taken, written) = self.reader.read_field(input, &mut piece);
            self.text.extend(&piece[..written]);
            read += taken;
            match result {
                ReadFieldResult::Field { record_end } => return Some((read.min(text.len()), !record_end)),
                _ if read > text.len() => return None,
                _ => {}
            }
        }
    }

    /// Every cell, the empty ones too.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> + DoubleEndedIterator + Clone {
        self.ends.iter().enumerate().map(|(place, &(end, is_quoted))| {
            let start = place.checked_sub(1).map_or(0, |before| self.ends[before].0);
            Cell { text: &self.text[start as usize..end as usize], is_quoted }
        })
    }

    /// The cells as they are where tabs only align them: any run of blanks parts two.
    pub fn words(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        let is_blank = (self.separator as u8).is_ascii_whitespace();
        let cells = self.cells().filter(move |cell| !is_blank || cell.is_quoted || !cell.is_empty());
        cells.flat_map(move |cell| {
            let is_whole = !is_blank || cell.is_quoted || cell.text.starts_with(b"{");
            is_whole.then_some(cell).into_iter().chain(cell.words().filter(move |_| !is_whole))
        })
    }

    /// The cells, if there are `count` of them. Otherwise its tabs may only align the row, so its words.
    pub fn columns(&self, count: usize) -> impl Iterator<Item = Cell<'_>> {
        let is_exact = self.ends.len() == count;
        is_exact
            .then(|| self.cells())
            .into_iter()
            .flatten()
            .chain((!is_exact).then(|| self.words()).into_iter().flatten())
    }

    /// The cells of a row that should have `count`, where a cell may be a name with blanks in it.
    pub fn texts(&self, count: usize) -> impl Iterator<Item = Cell<'_>> {
        let is_aligned = self.separator == Separator::Tab && self.ends.len() != count;
        self.cells().filter(move |cell| !is_aligned || cell.is_quoted || !cell.is_empty())
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }
}
