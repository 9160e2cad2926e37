//! Graph files. Each format's reader passes its arcs to a [`Sink`], with the file's own ids.

mod columns;
mod counted;
mod edge_list;
mod ids;

use std::io::Read;

use self::ids::Interner;
use super::graph::{Graph, Ids};
use crate::{
    Result,
    text::{Cell, Lines},
};

/// What a path's length counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// Its arcs. A file's weights may be anything.
    Hops,
    /// Its arcs' weights, which must be whole, from 0 to 2³² − 2. In a file with none, each is 1.
    Weights,
}

trait Sink {
    /// The header says that the ids are 1 to `vertices`. Without one they are whatever the arcs name.
    fn declare(&mut self, vertices: u32);

    fn add(&mut self, line: u64, ends: [u64; 2], weight: Option<u32>);

    /// Something has been guessed, or may not be what the user meant.
    fn note(&mut self, _: String) {}
}

fn scan(name: &str, input: impl Read, metric: Metric, sink: &mut impl Sink) -> Result<()> {
    let mut lines = Lines::new(name, input)?;
    let is_named = |extension| name.to_lowercase().trim_end_matches(".gz").ends_with(extension);
    let (mut preamble, mut is_matrix) = (edge_list::Preamble::default(), is_named(".mtx"));
    while !lines.has_cells() {
        preamble.add(&lines);
        is_matrix |= lines.text().to_ascii_lowercase().starts_with(b"%%matrix");
        if counted::is_banner(&lines) {
            return counted::matrix_market(lines, metric, sink);
        } else if !lines.advance()? {
            return Err(lines.error("the file has no graph, only comments and blank lines"));
        }
    }
    // Its size line would pass for an arc.
    if is_matrix {
        return Err(lines.error("a Matrix Market file starts with `%%MatrixMarket matrix coordinate …`"));
    }
    match is_named(".gr") || counted::is_dimacs(&lines) {
        true => counted::dimacs(lines, metric, sink),
        false => edge_list::read(lines, &preamble, metric, sink),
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

impl Graph {
    /// Reads Matrix Market, DIMACS shortest-path or edge-list text, which may be gzipped. Messages call it `name`.
    pub fn read(name: &str, input: impl Read, metric: Metric) -> Result<Self> {
        let mut builder = Builder::default();
        scan(name, input, metric, &mut builder)?;
        let Builder { declared, interner, mut arcs, weights, notes } = builder;
        let (vertices, ids) = match declared {
            Some(vertices) => (vertices, Ids::From(1)),
            None => {
                let ids = interner.renumber(arcs.as_flattened_mut());
                (ids.len().try_into().unwrap_or(u32::MAX), Ids::Listed(ids))
            }
        };
        Ok(Self { ids, notes, ..Self::new(vertices, &arcs, (!weights.is_empty()).then_some(&weights))? })
    }
}

/// The line of the lightest arc between these two ids, in a file that [`Graph::read`] has read.
pub fn find_arc(name: &str, input: impl Read, ends: [u64; 2]) -> Option<u64> {
    struct Finder([u64; 2], Option<(Option<u32>, u64)>);

    impl Sink for Finder {
        fn declare(&mut self, _: u32) {}

        fn add(&mut self, line: u64, ends: [u64; 2], weight: Option<u32>) {
            if ends == self.0 && self.1.is_none_or(|(lightest, _)| weight < lightest) {
                self.1 = Some((weight, line));
            }
        }
    }

    let mut finder = Finder(ends, None);
    scan(name, input, Metric::Weights, &mut finder).ok()?;
    finder.1.map(|(_, line)| line)
}
