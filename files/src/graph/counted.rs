//! The two formats whose headers count their vertices and entries: Matrix Market, and DIMACS for shortest paths.

use super::weights::WeightReader;
use super::{HEAVIEST, MOST_ENTRIES, MOST_VERTICES, Metric, Sink};
use crate::Result;
use crate::text::{Cell, Lines, Row};

/// What a header has said.
struct Header {
    line: u64,
    vertices: u64,
    entries: u64,
    /// The numbers of an entry after its two ids.
    values: usize,
    symmetry: Symmetry,
    /// Whether each line starts with a letter that says what it is.
    is_dimacs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

pub(super) fn is_banner(lines: &Lines) -> bool {
    lines.text().starts_with(b"%")
        && Row::of_comment(lines.text()).words().next().is_some_and(|cell| cell.is("MatrixMarket"))
}

pub(super) fn matrix_market(mut lines: Lines, metric: Metric, sink: &mut impl Sink) -> Result<()> {
    let banner = Row::of_comment(lines.text());
    let mut words = banner.words().skip(1);
    let mut choose = |what: &str, choices: &[&str]| {
        let word = words.next().unwrap_or_default();
        let unknown = || {
            lines.error(format!("the banner's {what} is {word}, but a graph's is {}", choices.join(" or ")))
        };
        choices.iter().position(|choice| word.is(choice)).ok_or_else(unknown)
    };
    choose("object", &["matrix"])?;
    choose("format", &["coordinate"])?;
    let values = [0, 1, 1, 1, 1, 2]
        [choose("field", &["pattern", "integer", "unsigned-integer", "real", "double", "complex"])?];
    let symmetry = [Symmetry::General, Symmetry::Symmetric, Symmetry::Symmetric, Symmetry::Skew]
        [choose("symmetry", &["general", "symmetric", "hermitian", "skew-symmetric"])?];
    if values == 2 && metric == Metric::Weights {
        return Err(lines.error("complex numbers cannot be the lengths of arcs"));
    }

    if !lines.next_row()? {
        return Err(lines.error("the file is truncated: it has no line of sizes"));
    }
    let mut cells = lines.row.words();
    let (rows, columns) = (vertex_count(&lines, &mut cells)?, vertex_count(&lines, &mut cells)?);
    let entries = entry_count(&lines, cells)?;
    if rows != columns {
        return Err(lines.error(format!("the matrix is {rows} by {columns}, but a graph's is square")));
    }
    let header = Header { line: lines.number, vertices: rows, entries, values, symmetry, is_dimacs: false };
    read_entries(lines, &header, metric, sink)
}

/// An edge list's rows may start with the same letters, so it goes by the first line that is not a comment of DIMACS.
pub(super) fn is_dimacs(lines: &mut Lines) -> Result<bool> {
    let is_problem_or_arc =
        |row: &Row| match Vec::from_iter(row.words().filter(|cell| !cell.is_empty()).take(4))[..] {
            [p, sp, ..] if p.is("p") && sp.is("sp") => true,
            [letter, first, second, third] => {
                (letter.is("p") || (letter.is("a") && first.is_number()))
                    && second.is_number()
                    && third.is_number()
            }
            _ => false,
        };
    if !is_dimacs_comment(lines.text()) {
        return Ok(is_problem_or_arc(&lines.row));
    }
    lines.peek(|text| !is_dimacs_comment(text)).map(|row| is_problem_or_arc(&row))
}

fn is_dimacs_comment(text: &[u8]) -> bool {
    matches!(text, [b'c' | b'C'] | [b'c' | b'C', b' ' | b'\t' | b',' | b';', ..])
}

pub(super) fn dimacs(mut lines: Lines, metric: Metric, sink: &mut impl Sink) -> Result<()> {
    while is_dimacs_comment(lines.text()) && lines.next_row()? {}
    let mut cells = lines.row.words();
    if !(cells.next().is_some_and(|cell| cell.is("p")) && cells.next().is_some_and(|cell| cell.is("sp"))) {
        return Err(
            lines.error("after its `c` lines, a DIMACS file of arcs has the line `p sp VERTICES ARCS`")
        );
    }
    let (vertices, entries) = (vertex_count(&lines, &mut cells)?, entry_count(&lines, cells)?);
    let header = Header {
        line: lines.number,
        vertices,
        entries,
        values: 1,
        symmetry: Symmetry::General,
        is_dimacs: true,
    };
    read_entries(lines, &header, metric, sink)
}

fn vertex_count<'a>(lines: &Lines, cells: &mut impl Iterator<Item = Cell<'a>>) -> Result<u64> {
    match lines.whole(cells.next().unwrap_or_default(), "the count of vertices", MOST_VERTICES.into())? {
        0 => Err(lines.error("the graph has no vertices")),
        count => Ok(count),
    }
}

fn entry_count<'a>(lines: &Lines, mut cells: impl Iterator<Item = Cell<'a>>) -> Result<u64> {
    let count = lines.whole(cells.next().unwrap_or_default(), "the count of entries", MOST_ENTRIES.into())?;
    expect_end(lines, cells).map(|()| count)
}

fn expect_end<'a>(lines: &Lines, mut cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
    let extra = cells.find(|cell| !cell.text.is_empty());
    extra.map_or(Ok(()), |cell| {
        Err(lines.error(format!("{cell} is one cell more than this line should have")))
    })
}

fn read_entries(mut lines: Lines, header: &Header, metric: Metric, sink: &mut impl Sink) -> Result<()> {
    let (Header { line, entries, .. }, mut read) = (header, 0);
    let mut weights = WeightReader::default();
    sink.declare(header.vertices as u32);
    loop {
        // Whatever is wrong with a line is left for `entry` to say.
        let mut take = |ends: [u64; 2], weight: Option<u64>, line| {
            let weight = weight.filter(|_| metric == Metric::Weights);
            let is_sound = read < *entries
                && ends.iter().all(|end| (1..=header.vertices).contains(end))
                && weight <= Some(if header.symmetry == Symmetry::Skew { 0 } else { HEAVIEST });
            if is_sound {
                add(sink, header, line, ends, weight.map(|weight| (weight as u32).into()));
                read += 1;
            }
            is_sound
        };
        match (header.values, header.is_dimacs) {
            (0, _) => lines.take_plain(b"", |ends, line| take(ends, None, line)),
            (1, false) => lines.take_plain(b"", |[a, b, weight], line| take([a, b], Some(weight), line)),
            (1, true) => lines.take_plain(b"a ", |[a, b, weight], line| take([a, b], Some(weight), line)),
            _ => {}
        }
        if !lines.next_row()? {
            break;
        } else if header.is_dimacs && is_dimacs_comment(lines.text()) {
            continue;
        } else if read == *entries {
            return Err(
                lines.error(format!("there are more entries than the {entries} that line {line} promises"))
            );
        }
        let (ends, weight) = entry(&lines, header, metric, &mut weights)?;
        add(sink, header, lines.number, ends, weight);
        if !lines.has_ending() {
            sink.note(lines.at(
                lines.number,
                "the last line has no ending; if the file was cut, its last number may be too",
            ));
        }
        read += 1;
    }
    match read < *entries {
        true => Err(lines.error(format!(
            "the file is truncated: it has {read} of the {entries} entries that line {line} promises"
        ))),
        false => weights.finish(&lines, sink),
    }
}

#[inline(always)]
fn add(sink: &mut impl Sink, header: &Header, line: u64, [source, target]: [u64; 2], weight: Option<f64>) {
    sink.add(line, [source, target], weight);
    if header.symmetry != Symmetry::General {
        sink.add(line, [target, source], weight);
    }
}

fn entry(
    lines: &Lines,
    header: &Header,
    metric: Metric,
    weights: &mut WeightReader,
) -> Result<([u64; 2], Option<f64>)> {
    let mut cells = lines.row.words();
    if let Some(letter) = header.is_dimacs.then(|| cells.next()).flatten().filter(|letter| !letter.is("a")) {
        return Err(lines.error(format!("an arc's line starts with `a`, not {letter}")));
    }
    let mut ends = [0; 2];
    for end in &mut ends {
        *end = lines.whole(cells.next().unwrap_or_default(), "the id", u64::MAX)?;
        if !(1..=header.vertices).contains(end) {
            return Err(lines.error(format!(
                "the id {end} is out of range: line {} allows 1 to {}",
                header.line, header.vertices
            )));
        }
    }
    let mut length = None;
    for _ in 0..header.values {
        let cell = cells.next().unwrap_or_default();
        if metric == Metric::Weights || cell.decimal().is_none() {
            length = Some(weights.read(lines, cell)?);
        }
    }
    if header.symmetry == Symmetry::Skew && length > Some(0.0) {
        return Err(
            lines.error("the matrix is skew-symmetric, so the weight of this entry's mirror is negative")
        );
    }
    expect_end(lines, cells).map(|()| (ends, length))
}
