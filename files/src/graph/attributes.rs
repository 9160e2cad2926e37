//! The weight among an arc's attributes, which networkx writes as a Python dictionary: `{'length': 3, 'name': 'A1'}`.

use super::Sink;
use super::columns::WEIGHT_WORDS;
use crate::Result;
use crate::text::{Cell, Lines, Name};

/// The most keys that get a note, so that a file of ever new keys is read in linear time.
const MOST_NOTED: usize = 16;

/// What is known of a file's keys.
pub(super) struct Attributes {
    /// The key of the weight, once some row has had one.
    key: Option<Vec<u8>>,
    /// Whether the user has named it.
    is_given: bool,
    /// The other keys that have had a note. An empty one stands for a row with no weight.
    noted: Vec<Vec<u8>>,
}

/// The parts of `text` between each `mark` that is outside any quotes and brackets.
fn split_outside(text: &[u8], mark: u8) -> impl Iterator<Item = &[u8]> {
    let (mut quote, mut depth, mut is_escaped) = (None, 0_u32, false);
    let parts = text.split(move |&byte| {
        match (quote, byte) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), b'\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (None, _) => return byte == mark && depth == 0,
        }
        false
    });
    parts.map(<[u8]>::trim_ascii)
}

/// `text` less any quotes, and less a constructor such as that of `np.float64(7.0)`.
fn bare(text: &[u8]) -> Cell<'_> {
    match (text, memchr::memchr(b'(', text)) {
        ([b'\'' | b'"', inside @ .., _], _) => Cell::new(inside),
        ([b'a'..=b'z' | b'A'..=b'Z', .., b')'], Some(open)) => {
            let inside = &text[open + 1..text.len() - 1];
            if inside.contains(&b'(') { Cell::new(text) } else { bare(inside) }
        }
        _ => Cell::new(text),
    }
}

impl Attributes {
    pub fn new(given: Option<&str>) -> Self {
        Self { key: given.map(Vec::from), is_given: given.is_some(), noted: Vec::new() }
    }

    /// The weight in `dictionary`. As in networkx, it is 1 if there is none.
    pub fn weight<'a>(
        &mut self,
        dictionary: Cell<'a>,
        lines: &Lines,
        sink: &mut impl Sink,
    ) -> Result<Cell<'a>> {
        let [b'{', inside @ .., b'}'] = dictionary.text else { return Ok(dictionary) };
        let entry = |text| {
            let mut parts = split_outside(text, b':').map(bare);
            parts.next().zip(parts.next())
        };
        let entries: Vec<_> = split_outside(inside, b',').filter_map(entry).collect();
        let is_named = |key: Cell| Name::new(key.text).has(WEIGHT_WORDS);
        let keys = |wanted: &dyn Fn(Cell, Cell) -> bool| {
            Vec::from_iter(entries.iter().filter(|(key, value)| wanted(*key, *value)).map(|(key, _)| *key))
        };
        let usual = keys(&|key, _| key.text == b"weight");
        if self.key.is_none() {
            let by_preference =
                [usual.clone(), keys(&|key, _| is_named(key)), keys(&|_, value| value.is_number())];
            match by_preference.iter().find(|keys| !keys.is_empty()).map_or(&[][..], |keys| keys) {
                [] => {}
                [key] => {
                    if !is_named(*key) {
                        sink.note(
                            lines.at(
                                lines.number,
                                format!("no key is named `weight`, so {key} is taken for it"),
                            ),
                        );
                    }
                    self.key = Some(key.text.into());
                }
                [a, b, ..] => return Err(ambiguous(lines, *a, *b)),
            }
        }
        let chosen = self.key.as_deref().unwrap_or(b"weight");
        let value = entries.iter().find(|(key, _)| key.text == chosen).map(|(_, value)| *value);
        if let (false, false, [usual]) = (self.is_given, chosen == b"weight", &usual[..]) {
            return Err(ambiguous(lines, Cell::new(chosen), *usual));
        }
        let is_rival = |key: Cell, cell: Cell| {
            key.text != chosen
                && cell.is_number()
                && (is_named(key) || value.is_none() || chosen != b"weight")
        };
        let rivals = keys(&is_rival).into_iter().filter(|_| !self.is_given);
        for key in rivals.chain(value.is_none().then(Cell::default)) {
            if self.noted.len() < MOST_NOTED && !self.noted.iter().any(|noted| noted == key.text) {
                self.noted.push(key.text.into());
                let note = match key.is_empty() {
                    true => format!("an arc with no {} counts as 1", Cell::new(chosen)),
                    false => format!("the key {key} is not taken for the weight (see --columns)"),
                };
                sink.note(lines.at(lines.number, note));
            }
        }
        Ok(value.unwrap_or(Cell::new(b"1")))
    }
}

fn ambiguous(lines: &Lines, a: Cell, b: Cell) -> crate::Error {
    lines.error(format!("both {a} and {b} could be the weight; say which with --columns weight=KEY"))
}
