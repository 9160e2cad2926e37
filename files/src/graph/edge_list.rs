//! A row for each arc: its source, its target and perhaps its weight, under a header row or none.

use super::columns::Columns;
use super::first_row::is_numeric;
use super::{HEAVIEST, MOST_ENTRIES, Reader, Sink};
use crate::text::{Lines, Row};
use crate::{Error, Result};

/// What the comments before the first row have said. SNAP and KONECT describe their graphs there.
#[derive(Default)]
pub(super) struct Preamble {
    last_comment: Vec<u8>,
    /// A count of arcs, and its line.
    promise: Option<(u64, u64)>,
    /// The lines that say so.
    undirected: Option<u64>,
    bipartite: Option<u64>,
}

impl Preamble {
    pub fn add(&mut self, lines: &Lines) {
        let comment = String::from_utf8_lossy(lines.text()).to_lowercase();
        match comment.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return,
            ["#", "nodes:", _, "edges:", count] => self.promise = count.parse().ok().zip(Some(lines.number)),
            ["#", "undirected", ..] | ["%", "sym", ..] => self.undirected = Some(lines.number),
            ["%", "bip", ..] => self.bipartite = Some(lines.number),
            _ => {}
        }
        self.last_comment = lines.text().into();
    }
}

pub(super) fn read(
    mut lines: Lines,
    preamble: &Preamble,
    reader: Reader,
    sink: &mut impl Sink,
) -> Result<()> {
    if let Some(line) = preamble.bipartite {
        return Err(lines.error(format!("line {line} says that the graph is bipartite, so its two columns give different vertices the same ids")));
    }
    if let Some(line) = preamble.undirected {
        sink.note(lines.at(
            line,
            "the file says that it is undirected; a search follows its rows both ways only with --undirected",
        ));
    }
    let top = lines.number;
    let mut columns = Columns::read(&mut lines, &preamble.last_comment, reader, sink)?;
    let (first_line, first) = (lines.number, columns.arc(&lines, sink)?);
    let has_only_words =
        first_line == top && !lines.row.cells().any(|cell| is_numeric(cell) || cell.text.starts_with(b"{"));
    if columns.named.is_some() {
        note_hidden_arc(&lines, (&columns.comment.0, columns.comment.1), &columns, sink);
    }
    // As pandas heads columns that have no names, and as R starts a row. After a header they are neither.
    let is_numbered = first_line == top && lines.row.is_column_numbers();
    let is_named = lines.text().starts_with(b"\"1\"") && !lines.text().ends_with(b"\"");
    let (Rows { rows, numbered, has_first_again }, (first, _)) =
        (read_rows(&mut lines, &mut columns, first, sink)?, first);
    std::mem::take(&mut columns.weights).finish(&lines, sink)?;
    if let Some((promised, line)) = preamble.promise.filter(|&(promised, _)| rows < promised) {
        return Err(lines.error(format!(
            "the file is truncated: it has {rows} of the {promised} edges that line {line} promises"
        )));
    }
    if columns.named.is_some() {
        if has_only_words && !has_first_again {
            let doubt = "this row is read as an arc, though no other has its names; if it is a header, say --columns source=NAME,target=NAME";
            sink.note(lines.at(first_line, doubt));
        }
        return Ok(());
    }
    let has_index = columns.are_in_order && first[0] <= 1 && numbered == rows && rows > 1;
    if has_index && columns.count > 3 {
        let problem = "the first column counts the rows, so it may be a row index and not the source; \
            say which, as in --columns index,source,target,weight";
        return Err(Error(lines.at(first_line, problem)));
    }
    // These are sound edge lists too, so they cannot be refused.
    let likeness = match columns.count as u64 {
        _ if is_numbered => "the numbers of the columns",
        _ if !columns.are_in_order => return Ok(()),
        2 if first[1] == rows - 1 && first[0] > 1 && rows > 3 => "counts of vertices and edges",
        3.. if is_named || (has_index && rows > 2) => {
            "a row that starts with its own number, a row index (see --columns)"
        }
        count if count == rows && count > 3 => "the start of an adjacency matrix",
        _ => return Ok(()),
    };
    sink.note(lines.at(first_line, format!("this row is read as an arc, though it looks like {likeness}")));
    Ok(())
}

struct Rows {
    rows: u64,
    /// The rows whose source is the first row's plus their own number.
    numbered: u64,
    /// Where vertices have names, whether a later row has one of the first's.
    has_first_again: bool,
}

/// A name may start as a comment does. Notes a `comment` that has the cells of an arc, with its line. Returns whether it has.
fn note_hidden_arc(
    lines: &Lines,
    (comment, line): (&[u8], u64),
    columns: &Columns,
    sink: &mut impl Sink,
) -> bool {
    let is_arc = columns.named.is_some_and(|separator| Row::is_hidden_in(comment, separator, columns.count));
    if is_arc {
        sink.note(lines.at(
            line,
            "this line is taken for a comment, as are any like it; if it is an arc, put its names in quotes",
        ));
    }
    is_arc
}

/// Reads the rows from the present one on, which has the `first` arc.
fn read_rows(
    lines: &mut Lines,
    columns: &mut Columns,
    first: ([u64; 2], Option<f64>),
    sink: &mut impl Sink,
) -> Result<Rows> {
    let (mut read, mut numbered, mut has_first_again) = (0, 0, false);
    let ((mut ends, mut weight), [first_source, _], mut seeks_hidden_arc) =
        (first, first.0, columns.named.is_some());
    let is_numbered =
        |[source, _]: [u64; 2], row: u32| u64::from(source == first_source.wrapping_add(row.into()));
    while read < MOST_ENTRIES {
        has_first_again |= read > 0 && ends.iter().any(|end| first.0.contains(end));
        sink.add(lines.number, ends, weight);
        (numbered, read) = (numbered + is_numbered(ends, read), read + 1);
        // Whatever is wrong with a line is left for `arc` to say.
        let mut take = |ends, weight: Option<u64>, line| {
            let is_sound = read < MOST_ENTRIES && weight <= Some(HEAVIEST);
            if is_sound {
                sink.add(line, ends, weight.map(|weight| (weight as u32).into()));
                (numbered, read) = (numbered + is_numbered(ends, read), read + 1);
            }
            is_sound
        };
        match (columns.ends, columns.count) {
            _ if columns.named.is_some() => {}
            ([0, 1], 2) => lines.take_plain(b"", |ends, line| take(ends, None, line)),
            ([0, 1], 3) => lines
                .take_plain(b"", |[a, b, weight], line| take([a, b], columns.weight.map(|_| weight), line)),
            _ => {}
        }
        loop {
            if !lines.advance()? {
                return Ok(Rows { rows: read.into(), numbered, has_first_again });
            } else if lines.has_cells() {
                break;
            }
            seeks_hidden_arc =
                seeks_hidden_arc && !note_hidden_arc(lines, (lines.text(), lines.number), columns, sink);
        }
        (ends, weight) = columns.arc(lines, sink)?;
    }
    Err(lines.error(format!("the file is past the limit of {MOST_ENTRIES} arcs")))
}
