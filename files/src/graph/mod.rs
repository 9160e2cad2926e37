//! Graphs and their files. Each format's reader gives its arcs with the file's own ids.

mod adjacency;
mod attributes;
mod columns;
mod counted;
mod edge_list;
mod first_row;
mod ids;
mod index;
mod interner;
mod load;
mod part;
mod rows;
mod survey;
#[cfg(feature = "formats")]
pub mod table;
mod weights;

use std::io::Read;

pub use adjacency::{AnyGraph, Graph};
pub use ids::{Id, Ids};
pub use load::{GraphBuffers, LoadGraph};
pub use part::{AnyPart, Part, Rereadable};
pub use survey::Survey;
pub use weights::{HEAVIEST, HEAVIEST_FRACTIONAL, Weight, Weights, is_whole};

use self::interner::Interner;
use crate::text::{LONGEST_LINE, Lines};
use crate::{Error, Result};

/// The most vertices in a graph.
pub const MOST_VERTICES: u32 = 1 << 28;
/// The most entries in a file. Each of a symmetric matrix's is two arcs.
pub const MOST_ENTRIES: u32 = i32::MAX as u32;

/// A graph as its file has it, with any self-loops and parallel arcs.
#[derive(Debug)]
pub struct Arcs {
    /// The ids of its vertices, which are numbered from 0 in that order.
    pub ids: Ids,
    /// Each arc's source and target.
    pub ends: Vec<[u32; 2]>,
    /// Each arc's weight, if the file has weights and they were wanted.
    pub weights: Option<Weights>,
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
    /// Whether an edge list's vertices have names, even if its first arc is between two numbers.
    pub is_named: bool,
}

/// What a path's length counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// A path's length is the number of its arcs. A file's weights may be anything.
    Hops,
    /// A path's length is the sum of its weights, none of which may be negative. In a file with none, each is 1.
    Weights,
}

trait Sink {
    /// The header says that the ids are 1 to `vertices`. Without one they are whatever the arcs name.
    fn declare(&mut self, vertices: u32);

    fn add(&mut self, line: u64, ends: [u64; 2], weight: Option<f64>);

    /// The id that is to stand for a vertex's `name`.
    fn name(&mut self, name: &str) -> u64;

    /// Something has been guessed, or may not be what the user meant.
    fn note(&mut self, _: String) {}
}

fn scan(reader: Reader, input: impl Read, sink: &mut impl Sink) -> Result<()> {
    let (Reader { name, metric, columns, is_named }, mut lines) =
        (reader, Lines::new(reader.name, input, LONGEST_LINE)?);
    let has_fixed_columns = || match columns {
        [] if !is_named => Ok(()),
        _ => Err(Error(format!(
            "{} is for edge lists, and {name} is not one",
            if is_named { "--named" } else { "--columns" }
        ))),
    };
    let is_called = |extension| name.to_lowercase().trim_end_matches(".gz").ends_with(extension);
    let (mut preamble, mut is_matrix) = (edge_list::Preamble::default(), is_called(".mtx"));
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
    match is_called(".gr") || counted::is_dimacs(&mut lines)? {
        true => has_fixed_columns().and_then(|()| counted::dimacs(lines, metric, sink)),
        false => edge_list::read(lines, &preamble, reader, sink),
    }
}

#[derive(Default)]
struct Builder {
    declared: Option<u32>,
    interner: Interner,
    arcs: Vec<[u32; 2]>,
    weights: Option<Weights>,
    notes: Vec<String>,
}

impl Sink for Builder {
    fn declare(&mut self, vertices: u32) {
        self.declared = Some(vertices);
    }

    fn name(&mut self, name: &str) -> u64 {
        self.interner.name(name)
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    #[inline(always)]
    fn add(&mut self, _: u64, ends: [u64; 2], weight: Option<f64>) {
        self.arcs.push(self.interner.tokens(ends, self.declared.is_some()));
        if let Some(weight) = weight {
            self.weights.get_or_insert(Weights::Whole(Vec::new())).push(weight);
        }
    }
}

/// Keeps the weight and the line of the lightest arc between two vertices.
struct Finder<'a> {
    ends: [Id<'a>; 2],
    lightest: Option<(Option<f64>, u64)>,
}

impl Sink for Finder<'_> {
    fn declare(&mut self, _: u32) {}

    /// A name's id is its place among the ends.
    fn name(&mut self, name: &str) -> u64 {
        self.ends.iter().take_while(|&&end| end != Id::Name(name)).count() as u64
    }

    fn add(&mut self, line: u64, ends: [u64; 2], weight: Option<f64>) {
        let wanted =
            if let [Id::Number(source), Id::Number(target)] = self.ends { [source, target] } else { [0, 1] };
        if ends == wanted && self.lightest.is_none_or(|(lightest, _)| weight < lightest) {
            self.lightest = Some((weight, line));
        }
    }
}

impl Reader<'_> {
    /// Reads Matrix Market, DIMACS shortest-path or edge-list text, which may be gzipped.
    pub fn read(self, mut input: impl Read) -> Result<Arcs> {
        self.read_arcs(&mut input)
    }

    /// It is not generic, so it is compiled with this crate, even for a caller that is hardly optimised.
    fn read_arcs(self, input: &mut dyn Read) -> Result<Arcs> {
        let mut builder = Builder::default();
        scan(self, input, &mut builder)?;
        let Builder { declared, interner, arcs: mut ends, weights, mut notes } = builder;
        let ids = self.number_vertices(declared, interner, ends.as_flattened_mut(), &mut notes);
        Ok(Arcs { ids, ends, weights, notes })
    }

    /// The ids of a file's vertices. It holds no arcs to find them.
    pub fn read_ids(self, mut input: impl Read) -> Result<Ids> {
        Survey::read(self, &mut input, false).map(|survey| survey.ids)
    }

    /// Turns each of a file's `tokens` into its vertex.
    fn number_vertices(
        self,
        declared: Option<u32>,
        interner: Interner,
        tokens: &mut [u32],
        notes: &mut Vec<String>,
    ) -> Ids {
        let ids = match declared {
            Some(vertices) => Ids::Counted(1..u64::from(vertices) + 1),
            None => interner.renumber(tokens),
        };
        notes.extend(
            ids.look_alikes().map(|[a, b]| {
                format!("{}: {a} and {b} look alike, but are taken for two vertices", self.name)
            }),
        );
        ids
    }

    /// The line of the lightest arc between these two vertices, in a file that [`Self::read`] has read.
    pub fn find_arc(self, input: impl Read, ends: [Id; 2]) -> Option<u64> {
        let mut finder = Finder { ends, lightest: None };
        scan(self, input, &mut finder).ok()?;
        finder.lightest.map(|(_, line)| line)
    }
}
