//! Graph files. Each format's reader gives its arcs with the file's own ids.

mod attributes;
mod columns;
mod counted;
mod edge_list;
mod ids;

use std::io::Read;

use self::ids::Interner;
use crate::text::{Cell, LONGEST_LINE, Lines};
use crate::{Error, Result};

/// The most vertices in a graph.
pub const MOST_VERTICES: u32 = 1 << 28;
/// The most entries in a file. Each of a symmetric matrix's is two arcs.
pub const MOST_ENTRIES: u32 = i32::MAX as u32;

/// A graph as its file has it, with any self-loops and parallel arcs.
#[derive(Debug)]
pub struct Arcs {
    /// How many vertices there are. They are numbered from 0, in the order of their ids.
    pub vertices: u32,
    /// The file's id of each vertex, if those are not 1 to `vertices`.
    pub ids: Option<Vec<u64>>,
    /// Each arc's source and target.
    pub ends: Vec<[u32; 2]>,
    /// Each arc's weight, if the file has weights and they were wanted.
    pub weights: Option<Vec<u32>>,
    /// What was guessed, and what may not be as the file's author meant.
    pub notes: Vec<String>,
}

/// How to read a graph's file.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    /// What messages call the file. A name that ends in `.mtx` or `.gr` says its format.
    pub name: &'a str,
    /// Whether its weights are wanted.
    pub metric: Metric,
    /// What the user has said of an edge list's columns, if anything: the role of each in order, or some `ROLE=NAME`.
    pub columns: &'a [String],
}

/// What a path's length counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// A path's length is the number of its arcs. A file's weights may be anything.
    Hops,
    /// A path's length is the sum of its weights, which must be whole, from 0 to 2³² − 2. In a file with none, each is 1.
    Weights,
}

trait Sink {
    /// The header says that the ids are 1 to `vertices`. Without one they are whatever the arcs name.
    fn declare(&mut self, vertices: u32);

    fn add(&mut self, line: u64, ends: [u64; 2], weight: Option<u32>);

    /// Something has been guessed, or may not be what the user meant.
    fn note(&mut self, _: String) {}
}

fn scan(reader: Reader, input: impl Read, sink: &mut impl Sink) -> Result<()> {
    let (Reader { name, metric, columns }, mut lines) =
        (reader, Lines::new(reader.name, input, LONGEST_LINE)?);
    let has_fixed_columns = || match columns {
        [] => Ok(()),
        _ => Err(Error(format!("--columns is for edge lists, and {name} is not one"))),
    };
    let is_named = |extension| name.to_lowercase().trim_end_matches(".gz").ends_with(extension);
    let (mut preamble, mut is_matrix) = (edge_list::Preamble::default(), is_named(".mtx"));
    while !lines.has_cells() {
        preamble.add(&lines);
        is_matrix |= lines.text().to_ascii_lowercase().starts_with(b"%%matrix");
        if counted::is_banner(&lines) {
            return has_fixed_columns().and_then(|()| counted::matrix_market(lines, metric, sink));
        } else if !lines.advance()? {
            return Err(lines.error("the file has no graph, only comments and blank lines"));
        }
    }
    // Its size line would pass for an arc.
    if is_matrix {
        return Err(lines.error("a Matrix Market file starts with `%%MatrixMarket matrix coordinate …`"));
    }
    match is_named(".gr") || counted::is_dimacs(&lines) {
        true => has_fixed_columns().and_then(|()| counted::dimacs(lines, metric, sink)),
        false => edge_list::read(lines, &preamble, reader, sink),
    }
}

/// One more is the distance that stands for no path.
const HEAVIEST: u64 = u32::MAX as u64 - 1;

fn weight(lines: &Lines, cell: Cell) -> Result<u32> {
    Ok(lines.whole(cell, "the weight", HEAVIEST)? as u32)
}

#[derive(Default)]
struct Builder {
    declared: Option<u32>,
    interner: Interner,
    arcs: Vec<[u32; 2]>,
    weights: Vec<u32>,
    notes: Vec<String>,
}

impl Sink for Builder {
    fn declare(&mut self, vertices: u32) {
        self.declared = Some(vertices);
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    #[inline(always)]
    fn add(&mut self, _: u64, [source, target]: [u64; 2], weight: Option<u32>) {
        self.arcs.push(match self.declared {
            Some(_) => [source as u32 - 1, target as u32 - 1],
            None => [self.interner.token(source), self.interner.token(target)],
        });
        if let Some(weight) = weight {
            self.weights.push(weight);
        }
    }
}

/// Keeps the weight and the line of the lightest arc between two ids.
struct Finder {
    ends: [u64; 2],
    lightest: Option<(Option<u32>, u64)>,
}

impl Sink for Finder {
    fn declare(&mut self, _: u32) {}

    fn add(&mut self, line: u64, ends: [u64; 2], weight: Option<u32>) {
        if ends == self.ends && self.lightest.is_none_or(|(lightest, _)| weight < lightest) {
            self.lightest = Some((weight, line));
        }
    }
}

impl Reader<'_> {
    /// Reads Matrix Market, DIMACS shortest-path or edge-list text, which may be gzipped.
    pub fn read(self, input: impl Read) -> Result<Arcs> {
        let mut builder = Builder::default();
        scan(self, input, &mut builder)?;
        let Builder { declared, interner, arcs: mut ends, weights, notes } = builder;
        let ids = declared.is_none().then(|| interner.renumber(ends.as_flattened_mut()));
        let counted = ids.as_ref().and_then(|ids| ids.len().try_into().ok());
        let vertices = declared.or(counted).unwrap_or(u32::MAX);
        Ok(Arcs { vertices, ids, ends, weights: (!weights.is_empty()).then_some(weights), notes })
    }

    /// The line of the lightest arc between these two ids, in a file that [`Self::read`] has read.
    pub fn find_arc(self, input: impl Read, ends: [u64; 2]) -> Option<u64> {
        let mut finder = Finder { ends, lightest: None };
        scan(self, input, &mut finder).ok()?;
        finder.lightest.map(|(_, line)| line)
    }
}
