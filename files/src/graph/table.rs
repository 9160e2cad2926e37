//! Writing a row for each vertex of a graph: its id, and perhaps a result.

use std::io;
use std::io::Write;
use std::path::Path;

use npyz::{DType, Field};

use super::{Id, Ids};
use crate::{Format, npy, output};

/// What a column has for each vertex.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    /// The vertex's own id.
    Id,
    /// The id of the vertex that this gives.
    Vertex(&'a dyn Fn(u32) -> u32),
    /// The number that this gives, which may be infinite.
    Number(&'a dyn Fn(u32) -> f64),
}

enum Entry<'a> {
    Id(Id<'a>),
    Number(f64),
}

impl Column<'_> {
    fn entry(self, ids: &Ids, vertex: u32) -> Entry<'_> {
        match self {
            Self::Id => Entry::Id(ids.of(vertex)),
            Self::Vertex(of) => Entry::Id(ids.of(of(vertex))),
            Self::Number(of) => Entry::Number(of(vertex)),
        }
    }
}

/// Writes the `columns`, which come with their names. The file is a structured array if its name ends in `.npy`. Otherwise it is text with a
/// header row, whose cells are parted by commas if the name ends in `.csv`, and by tabs if not.
pub fn write(path: &Path, ids: &Ids, columns: &[(&str, Column)]) -> io::Result<()> {
    let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    output::write(path, |file| match Format::of(path) {
        Format::Npy => write_array(file, ids, columns),
        _ => write_text(file, ids, columns, if is_csv { b',' } else { b'\t' }),
    })
}

fn write_text(file: &mut dyn Write, ids: &Ids, columns: &[(&str, Column)], separator: u8) -> io::Result<()> {
    // Names are always quoted, since a reader may part cells at other marks too, or take a `#` for a comment.
    let quotes = if let Ids::Named(_) = ids { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Never };
    writeln!(
        file,
        "{}",
        Vec::from_iter(columns.iter().map(|&(name, _)| name)).join(&char::from(separator).to_string())
    )?;
    let mut rows = csv::WriterBuilder::new().delimiter(separator).quote_style(quotes).from_writer(file);
    for vertex in 0..ids.count() {
        rows.write_record(columns.iter().map(|(_, column)| match column.entry(ids, vertex) {
            Entry::Id(Id::Number(number)) => number.to_string(),
            Entry::Id(Id::Name(name)) => as_text(name),
            Entry::Number(number) if number.fract() == 0.0 && number < 1e16 => (number as u64).to_string(),
            Entry::Number(number) => format!("{number:?}"),
        }))?;
    }
    rows.flush()
}

/// `name`, with an apostrophe before it if a spreadsheet would take it for a formula.
fn as_text(name: &str) -> String {
    let is_number = name.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula =
        name.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number;
    format!("{}{name}", if is_formula { "'" } else { "" })
}

fn write_array(file: &mut dyn Write, ids: &Ids, columns: &[(&str, Column)]) -> io::Result<()> {
    let longest =
        if let Ids::Named(names) = ids { names.iter().map(|name| name.chars().count()).max() } else { None };
    let id_type = longest.map_or("<u8".into(), |longest| format!("<U{longest}"));
    let field = |&(name, column): &(&str, Column)| Field {
        name: name.into(),
        dtype: npy::plain(if let Column::Number(_) = column { "<f8" } else { &id_type }),
    };
    npy::write_header(DType::Record(columns.iter().map(field).collect()), &[ids.count().into()], file)?;
    let mut entries =
        (0..ids.count()).flat_map(|vertex| columns.iter().map(move |(_, column)| column.entry(ids, vertex)));
    entries.try_for_each(|entry| match entry {
        Entry::Id(Id::Number(number)) => file.write_all(&number.to_le_bytes()),
        Entry::Number(number) => file.write_all(&number.to_le_bytes()),
        Entry::Id(Id::Name(name)) => {
            let letters = name.chars().chain(std::iter::repeat('\0')).take(longest.unwrap_or(0));
            file.write_all(&Vec::from_iter(letters.flat_map(|letter| u32::from(letter).to_le_bytes())))
        }
    })
}
