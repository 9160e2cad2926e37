//! Some rows of a graph, read in two passes so that the other rows' arcs are never held.

use std::fmt;
use std::io;
use std::io::{Read, Seek};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use super::index::Index;
use super::survey::BATCH;
use super::{Reader, Sink, Survey, Weight, rows, scan};
use crate::{Error, Result};

/// The arcs from some consecutive vertices of a graph, whose weights are of type `W`.
///
/// A row starts with the arcs that a [`Graph`](super::Graph) has there. The entries that parallel arcs have left over
/// follow them, as zeros. So the parts of a file, put end to end, are the same wherever they are cut.
pub struct Part<W = u32> {
    /// What is known of the whole graph.
    pub survey: Survey,
    /// The vertices whose rows these are.
    pub rows: Range<u32>,
    /// How many arcs each of the rows has.
    pub degrees: Vec<u32>,
    /// The target of each of the rows' entries.
    pub targets: Vec<u32>,
    /// The weight of each of those, unless every arc counts as 1.
    pub weights: Option<Vec<W>>,
    /// A digest of the file's bytes, by which readers can tell that their parts are of one graph.
    pub digest: u64,
}

/// A part of a file's graph, with the type of weight that the whole graph needs.
#[derive(Debug)]
pub enum AnyPart {
    /// The graph's weights are whole, or it has none.
    Whole(Part),
    /// Some weight is a fraction.
    Fractional(Part<f64>),
}

impl AnyPart {
    /// What is known of the whole graph.
    pub fn survey(&self) -> &Survey {
        let (Self::Whole(Part { survey, .. }) | Self::Fractional(Part { survey, .. })) = self;
        survey
    }
}

/// An input that may be read again from its start.
pub trait Rereadable: Read + Seek {}

impl<R: Read + Seek> Rereadable for R {}

impl Reader<'_> {
    /// Reads `input` twice, and keeps the rows that `choose` picks from the [offsets](Survey::offsets) of all. If the graph
    /// `is_undirected`, each arc has its mirror too.
    pub fn read_part(
        self,
        input: &mut dyn Rereadable,
        is_undirected: bool,
        choose: &dyn Fn(&[u32]) -> Range<u32>,
    ) -> Result<AnyPart> {
        let mut first_pass = self.start_pass(input)?;
        let survey = Survey::read(self, &mut first_pass, is_undirected)?;
        let (rows, digest) = (choose(&survey.offsets), first_pass.hasher.digest());
        match survey.has_fraction {
            false => self.read_rows(input, survey, rows, digest).map(AnyPart::Whole),
            true => self.read_rows(input, survey, rows, digest).map(AnyPart::Fractional),
        }
    }

    fn start_pass(self, input: &mut dyn Rereadable) -> Result<Digested<'_>> {
        input.rewind().map_err(|error| {
            Error(format!(
                "{} cannot be read twice, as a graph that is split among devices is: save it as a file ({error})",
                self.name
            ))
        })?;
        Ok(Digested { input, hasher: Xxh3::new() })
    }

    fn read_rows<W: Weight>(
        self,
        input: &mut dyn Rereadable,
        survey: Survey,
        rows: Range<u32>,
        digest: u64,
    ) -> Result<Part<W>> {
        let (mut pass, mut keeper) = (self.start_pass(input)?, Keeper::new(&survey, rows.clone()));
        let changed = format!("{} has changed while it was being read", self.name);
        scan(self, &mut pass, &mut keeper).map_err(|error| Error(format!("{changed}: {error}")))?;
        if pass.hasher.digest() != digest {
            return Err(Error(changed));
        }
        keeper.place_batch();
        let Keeper { ends: mut degrees, mut targets, mut weights, .. } = keeper;
        rows::sort_in_place(rows.start, &mut degrees, &mut targets, weights.as_deref_mut());
        Ok(Part { survey, rows, degrees, targets, weights, digest })
    }
}

impl<W> fmt::Debug for Part<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rows {:?} of a graph of {} vertices", self.rows, self.survey.ids.count())
    }
}

/// An input, with a digest of what has been read from it.
struct Digested<'a> {
    input: &'a mut dyn Rereadable,
    hasher: Xxh3,
}

impl Read for Digested<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&bytes| self.hasher.update(&buffer[..bytes]))
    }
}

/// Puts each arc of some rows in its row. It drops those that the survey has no room for: the digest tells of those.
struct Keeper<'a, W> {
    index: Index<'a>,
    is_undirected: bool,
    first_row: u32,
    /// Its first `batched` arcs have yet to be placed. Each is a row, counted from the first, with a target and a weight.
    batch: Vec<(u32, u32, W)>,
    batched: usize,
    /// Where each row's next entry goes.
    ends: Vec<u32>,
    targets: Vec<u32>,
    weights: Option<Vec<W>>,
}

impl<'a, W: Weight> Keeper<'a, W> {
    fn new(survey: &'a Survey, rows: Range<u32>) -> Self {
        let offsets = &survey.offsets[rows.start as usize..=rows.end as usize];
        let entries = (offsets[rows.len()] - offsets[0]) as usize;
        Self {
            index: Index::new(&survey.ids),
            is_undirected: survey.is_undirected,
            first_row: rows.start,
            batch: vec![(0, 0, W::zeroed()); BATCH],
            batched: 0,
            ends: offsets[..rows.len()].iter().map(|start| start - offsets[0]).collect(),
            targets: vec![0; entries],
            weights: survey.is_weighted().then(|| vec![W::zeroed(); entries]),
        }
    }

    /// No branch could foretell whether the arc is of these rows, so it is written to the batch either way.
    #[inline(always)]
    fn keep(&mut self, source: u32, target: u32, weight: W) {
        let row = source.wrapping_sub(self.first_row);
        self.batch[self.batched] = (row, target, weight);
        self.batched += usize::from((row as usize) < self.ends.len());
        if self.batched == BATCH {
            self.place_batch();
        }
    }

    fn place_batch(&mut self) {
        for &(row, target, weight) in &self.batch[..std::mem::take(&mut self.batched)] {
            let end = &mut self.ends[row as usize];
            let Some(entry) = self.targets.get_mut(*end as usize) else { continue };
            *entry = target;
            if let Some(weights) = &mut self.weights {
                weights[*end as usize] = weight;
            }
            *end += 1;
        }
    }
}

impl<W: Weight> Sink for Keeper<'_, W> {
    fn declare(&mut self, _: u32) {}

    fn name(&mut self, name: &str) -> u64 {
        self.index.name(name)
    }

    #[inline(always)]
    fn add(&mut self, _: u64, [source, target]: [u64; 2], weight: Option<f64>) {
        if source != target
            && let (Some(source), Some(target)) = (self.index.vertex(source), self.index.vertex(target))
        {
            let weight = W::of_file(weight.unwrap_or_default());
            self.keep(source, target, weight);
            if self.is_undirected {
                self.keep(target, source, weight);
            }
        }
    }
}
