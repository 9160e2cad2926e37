//! A WGSL value from text that has all its numbers in order.

use std::io::Read;

use bytesize::ByteSize;
use taskfront_shaders::{Number, Shape};

use super::columns::Columns;
use crate::text::{Cell, EXACT_FLOATS, Lines, Name, Row, Separator};
use crate::{Error, Result};

/// A whole buffer may be on one line.
const LONGEST_LINE: usize = 2 << 30;

/// How to read a buffer's file.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    /// What messages call the file.
    pub name: &'a str,
    /// The buffer's name.
    pub buffer: &'a str,
    /// The buffer's type.
    pub shape: &'a Shape,
    /// The member of an element that each column fills, if the user has said.
    pub columns: &'a [String],
    /// The most bytes that the buffer may have.
    pub most_bytes: u64,
}

/// What a buffer's file holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Numbers {
    /// The bytes of the value, as WGSL lays it out.
    pub bytes: Vec<u8>,
    /// What may not be as the file's author meant.
    pub notes: Vec<String>,
}

/// The value whose numbers are in `text`, as typed on a command line. An error is the end of a sentence.
pub fn parse(text: &str, shape: &Shape) -> Result<Vec<u8>, String> {
    let mut value = Value::new(shape, u64::MAX);
    for cell in text.split([',', ';']).filter(|_| !text.trim().is_empty()) {
        Cell::new(cell.trim().trim_matches('"').as_bytes()).words().try_for_each(|word| value.push(word))?;
    }
    value.finish()
}

/// A value that is being filled.
struct Value<'a> {
    shape: &'a Shape,
    places: Box<dyn Iterator<Item = (u64, Number)> + 'a>,
    /// Up to the last number so far, so that a short text takes no memory for a huge type.
    bytes: Vec<u8>,
    given: u64,
    most_bytes: u64,
}

impl<'a> Value<'a> {
    fn new(shape: &'a Shape, most_bytes: u64) -> Self {
        Self { shape, places: shape.numbers(), bytes: Vec::new(), given: 0, most_bytes }
    }

    fn push(&mut self, cell: Cell) -> Result<(), String> {
        self.given += 1;
        let Some((offset, ty)) = self.places.next() else { return Ok(()) };
        if offset + ty.bytes() as u64 > self.most_bytes {
            return Err(format!("the numbers so far are past the limit of {}", ByteSize(self.most_bytes)));
        }
        let bits = bits_of(cell, ty).map_err(|problem| format!("the {} {problem}", ty.name()))?;
        self.bytes.resize(offset as usize, 0);
        self.bytes.extend(&bits.to_le_bytes()[..ty.bytes()]);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, String> {
        let (fixed, given) = (self.shape.count(), self.given);
        let Some((start, stride, element)) = self.shape.open_end() else {
            let problem =
                format!("its type has {fixed} number{}, not {given}", if fixed == 1 { "" } else { "s" });
            return if given == fixed { Ok(self.bytes) } else { Err(problem) };
        };
        let each = element.count();
        if given <= fixed || (given - fixed) % each != 0 {
            let before = if fixed > 0 { format!("{fixed} and then ") } else { String::new() };
            return Err(format!("its type has {before}one or more elements of {each}, not {given} numbers"));
        }
        self.bytes.resize((start + stride * ((given - fixed) / each)) as usize, 0);
        Ok(self.bytes)
    }
}

/// The number in `cell`, or else the end of a sentence that says why it has none of this type.
fn bits_of(cell: Cell, ty: Number) -> Result<u64, String> {
    let hexadecimal = |digits| u64::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok();
    let most = u64::MAX >> (64 - 8 * ty.bytes());
    match (ty, cell.text) {
        (Number::Bool, b"true" | b"1") => Ok(1),
        (Number::Bool, b"false" | b"0") => Ok(0),
        (Number::Bool, _) => Err(format!("{cell} is not true or false")),
        (Number::Float | Number::Float64 | Number::Float16, _) => {
            // By way of an `f64`, an `f32` would be rounded twice.
            let value = if ty == Number::Float { cell.parse::<f32>().map(f64::from) } else { cell.parse() };
            let value = Some(value.ok_or_else(|| cell.why_not_a_number())?);
            let value = value.filter(|value| value.is_finite() || !cell.text.iter().any(u8::is_ascii_digit));
            value
                .and_then(|value| ty.bits_of(&value.into()).ok())
                .ok_or_else(|| format!("{cell} is too large"))
        }
        _ if cell.has_thousands(b'.') => Err(format!("{cell} could be in thousands; write it with no point")),
        (Number::Unsigned | Number::Unsigned64, [b'0', b'x', digits @ ..]) => {
            hexadecimal(digits).filter(|&whole| whole <= most).ok_or_else(|| cell.why_not_a_number())
        }
        (Number::Unsigned | Number::Unsigned64, _) => cell.whole(most),
        (Number::Signed | Number::Signed64, _) => {
            let whole = match (cell.parse::<i64>(), cell.parse::<f64>()) {
                (Some(whole), _) => ty.bits_of(&whole.into()),
                (_, Some(number)) if number.fract() != 0.0 => {
                    return Err(format!("{cell} is not a whole number"));
                }
                (_, Some(number)) if ty == Number::Signed64 && number.abs() >= EXACT_FLOATS => {
                    return Err(format!(
                        "{cell} is out of range, or too large to be exact unless it is all digits"
                    ));
                }
                (_, Some(number)) => ty.bits_of(&number.into()),
                (_, None) => return Err(cell.why_not_a_number()),
            };
            whole.map_err(|_| format!("{cell} is out of range"))
        }
    }
}

/// What the rows so far show of commas that may be inside numbers, as in a column of `1,5` or of `12,500`.
#[derive(Default)]
struct Commas {
    /// Whether any row could not be one such number.
    are_separators: bool,
    /// The first row that has one.
    line: Option<u64>,
    /// The count of cells in the last row, and whether it has ever risen.
    last_count: Option<usize>,
    is_ragged: bool,
    has_leading_zero: bool,
}

impl Commas {
    fn add(&mut self, lines: &Lines, takes_floats: bool) {
        let (whole, count) = (Cell::new(lines.text()), lines.row.cells().len());
        let digits = whole.text.strip_prefix(b"-").unwrap_or(whole.text);
        let is_decimal = count <= 1 + usize::from(takes_floats)
            && digits.iter().all(|&byte| byte.is_ascii_digit() || byte == b',');
        let before_point =
            Cell::new(whole.text.split(|&byte| byte == b'.' && takes_floats).next().unwrap_or_default());
        self.are_separators |=
            !(is_decimal || before_point.has_thousands(b',') || (count == 1 && !whole.text.contains(&b',')));
        self.line = self.line.or((count > 1).then_some(lines.number));
        self.is_ragged |= self.last_count.replace(count).is_some_and(|before| before < count);
        self.has_leading_zero |=
            lines.row.cells().skip(1).any(|cell| matches!(cell.text, [b'0', b'0'..=b'9', ..]));
    }
}

impl Reader<'_> {
    /// Reads the file, which may be gzipped.
    pub fn read(self, input: impl Read) -> Result<Numbers> {
        let mut lines = Lines::new(self.name, input, LONGEST_LINE)?;
        let mut comment = (0, Vec::new());
        while !lines.has_cells() {
            check_not_missing(&lines)?;
            if !lines.text().is_empty() {
                comment = (lines.number, lines.text().to_vec());
            }
            if !lines.advance()? {
                return Err(lines.error("the file has no numbers"));
            }
        }
        let (mut notes, mut has_noted_comment) = (Vec::new(), false);
        let columns = self.columns(&mut lines, comment, &mut notes)?;
        let (mut value, mut commas, mut margins) =
            (Value::new(self.shape, self.most_bytes), Commas::default(), None);
        let element = if let Shape::List(element, ..) = self.shape { Some(&**element) } else { None };
        commas.are_separators = columns.is_some() || !matches!(element, Some(Shape::Number(_)));
        loop {
            if !commas.are_separators && lines.has_cells() {
                commas.add(&lines, matches!(element, Some(Shape::Number(number)) if number.is_float()));
            }
            match &columns {
                Some(columns)
                    if !has_noted_comment
                        && !lines.has_cells()
                        && Row::is_hidden_in(lines.text(), lines.row.separator, columns.count) =>
                {
                    notes.push(lines.at(lines.number, "this line is taken for a comment, as are any like it; if it is a row, put its first cell in quotes"));
                    has_noted_comment = true;
                }
                _ if !lines.has_cells() => check_not_missing(&lines)?,
                Some(columns) => add_element(&lines, columns, &mut value)?,
                None => add_numbers(&lines, &mut margins, &mut value)?,
            }
            if !lines.advance()? {
                break;
            }
        }
        if let Some(line) = commas.line.filter(|_| !commas.are_separators) {
            let doubt = "could be decimal commas, or part the thousands";
            if commas.is_ragged || commas.has_leading_zero {
                let problem =
                    format!("the commas {doubt}; write numbers without them, or part numbers with blanks");
                return Err(Error(lines.at(line, problem)));
            }
            notes.push(lines.at(line, format!("the commas are taken to part numbers, though they {doubt}")));
        }
        let bytes = value.finish().map_err(|problem| Error(format!("{}: {problem}", self.name)))?;
        Ok(Numbers { bytes, notes })
    }

    /// The columns, if the user, a header row or the last `comment` names them. Goes past a header row.
    fn columns(
        &self,
        lines: &mut Lines,
        (comment_line, comment): (u64, Vec<u8>),
        notes: &mut Vec<String>,
    ) -> Result<Option<Columns>> {
        let (Self { buffer, .. }, line) = (*self, lines.number);
        let element = if let Shape::List(element, ..) = self.shape { element } else { self.shape };
        let starts_a_name = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii();
        let is_name = |cell: Cell| cell.is_empty() || (starts_a_name(cell.text[0]) && !cell.is_number());
        let is_missing_value = |cell: Cell| cell.is_missing_value() || cell.is("true") || cell.is("false");
        let is_header = lines.row.cells().all(is_name) && !lines.row.cells().any(is_missing_value);
        let names = if is_header { Name::all(&lines.row) } else { Name::all(&Row::of_comment(&comment)) };
        let next = lines.peek(|_| true)?;
        let counts_columns = lines.row.is_column_numbers()
            || (lines.text() == b"0" && next.cells().any(|cell| cell.text.contains(&b'.')));
        if is_header && (next.is_blank() || !lines.advance()?) {
            return Err(lines.error("the file has a header row, but no numbers"));
        } else if !is_header && counts_columns && next.cells().len() == lines.row.cells().len() {
            notes.push(lines.at(line, "this row is read as numbers, though it looks like pandas' names for columns; `header=False` leaves those out"));
        }
        let example = Columns::example(buffer, element);
        if !self.columns.is_empty() {
            let given = Vec::from_iter(self.columns.iter().map(|name| Name::new(name.as_bytes())));
            let problem =
                format!("--columns takes each column's member, or `_` for one to skip, as in {example}");
            let is_whole = |columns: &Columns| columns.unread(&given).next().is_none();
            return Columns::named(&given, buffer, element).filter(is_whole).map(Some).ok_or(Error(problem));
        }
        let width = lines.row.words().count();
        let fits =
            |found: &Columns| is_header || (found.count == width && found.unread(&names).next().is_none());
        match Columns::named(&names, buffer, element).filter(fits) {
            None if is_header || Columns::are_out_of_order(&names, buffer, element) => {
                let problem = format!(
                    "this header does not match the members of `{buffer}`; name the columns in order, as in {example}"
                );
                Err(Error(lines.at(if is_header { line } else { comment_line }, problem)))
            }
            columns => {
                let unread = Vec::from_iter(
                    columns.iter().flat_map(|found| found.unread(&names)).take(8).map(Name::to_string),
                );
                let note = || {
                    lines.at(
                        line,
                        format!("`{buffer}` has no member for {}, which is not read", unread.join(" or ")),
                    )
                };
                notes.extend((!unread.is_empty()).then(note));
                Ok(columns)
            }
        }
    }
}

/// pandas writes a missing value in a table of one column as `""`.
fn check_not_missing(lines: &Lines) -> Result<()> {
    let is_missing = lines.row.cells().len() == 1 && lines.row.cells().all(|cell| cell.is_quoted);
    if is_missing { Err(lines.error("the cell is empty")) } else { Ok(()) }
}

/// Adds a row that is one element.
fn add_element(lines: &Lines, columns: &Columns, value: &mut Value) -> Result<()> {
    let cells: Vec<_> = lines.row.columns(columns.count).collect();
    if cells.len() != columns.count {
        return Err(lines.error(format!(
            "this row has {} cells, but there are {} columns",
            cells.len(),
            columns.count
        )));
    }
    columns
        .places
        .iter()
        .try_for_each(|&place| value.push(cells[place]))
        .map_err(|problem| lines.error(problem))
}

/// Adds all of a row's numbers. An empty cell would shift the rest, unless every row has the same `margins` of them.
fn add_numbers(lines: &Lines, margins: &mut Option<[usize; 2]>, value: &mut Value) -> Result<()> {
    let (cells, is_empty) = (lines.row.cells(), |cell: &Cell| cell.is_empty());
    let empty =
        [cells.clone().take_while(is_empty).count(), cells.clone().rev().take_while(is_empty).count()];
    let count = cells.len() - empty[0] - empty[1];
    if *margins.get_or_insert(empty) != empty {
        return Err(lines.error(
            "a cell is empty, in this row or in those before it; from pandas, save with `index=False`",
        ));
    }
    for cell in cells.skip(empty[0]).take(count) {
        let whole_part = Cell::new(cell.text.split(|&byte| byte == b'.').next().unwrap_or_default());
        if cell.is_empty() {
            return Err(lines.error("a cell is empty"));
        } else if whole_part.has_thousands(b' ')
            && (cell.is_quoted || lines.row.separator != Separator::Spaces)
        {
            return Err(lines.error(format!("{cell} could be in thousands; write it with no blank")));
        }
        cell.words().try_for_each(|word| value.push(word)).map_err(|problem| lines.error(problem))?;
    }
    Ok(())
}
