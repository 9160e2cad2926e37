//! A directed graph in compressed sparse rows.

use std::fmt;
use std::io::Read;
use std::ops::Range;

use taskfront_files::graph::{Arcs, MOST_ENTRIES, MOST_VERTICES, Metric, Reader};

use super::rows;
use crate::{Error, Result};

/// A directed graph with no self-loops or parallel arcs.
#[derive(Clone, PartialEq, Eq)]
pub struct Graph {
    /// Where each vertex's arcs start, and then where the last one's end.
    pub(super) offsets: Vec<u32>,
    pub(super) targets: Vec<u32>,
    /// `None` if every arc counts as 1.
    pub(super) weights: Option<Vec<u32>>,
    pub(super) ids: Ids,
    pub(super) notes: Vec<String>,
}

/// The file's id of each vertex, in rising order.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Ids {
    From(u64),
    Listed(Vec<u64>),
}

impl Graph {
    /// A graph of `arcs`, each a source and a target below `vertices`, which may each have a weight. Self-loops are
    /// dropped, and of parallel arcs the lightest counts.
    pub fn new(vertices: u32, arcs: &[[u32; 2]], weights: Option<&[u32]>) -> Result<Self> {
        let problem = if !(1..=MOST_VERTICES).contains(&vertices) {
            format!("a graph has 1 to {MOST_VERTICES} vertices, not {vertices}")
        } else if arcs.len() > 2 * MOST_ENTRIES as usize
            || weights.is_some_and(|weights| weights.len() != arcs.len())
        {
            format!("a graph has at most {} arcs, and a weight for each or none", 2 * MOST_ENTRIES)
        } else if let Some(arc) = arcs.iter().find(|&&[source, target]| source.max(target) >= vertices) {
            format!("the arc {arc:?} is not between two of {vertices} vertices")
        } else {
            let (offsets, targets, weights) = rows::sort(vertices, arcs, weights);
            return Ok(Self { offsets, targets, weights, ids: Ids::From(0), notes: Vec::new() });
        };
        Err(Error::Parameter(problem))
    }

    /// The graph of a file's arcs.
    pub fn of_file(Arcs { vertices, ids, ends, weights, notes }: Arcs) -> Result<Self> {
        let ids = ids.map_or(Ids::From(1), Ids::Listed);
        Ok(Self { ids, notes, ..Self::new(vertices, &ends, weights.as_deref())? })
    }

    /// The graph of a file whose columns need no telling. Messages call it `name`.
    pub fn read(name: &str, input: impl Read, metric: Metric) -> Result<Self> {
        Self::of_file(Reader { name, metric, columns: &[] }.read(input)?)
    }

    /// This graph with each arc's mirror too.
    pub fn undirected(self) -> Result<Self> {
        let both = |source| {
            self.arcs_from(source)
                .flat_map(move |(target, weight)| [([source, target], weight), ([target, source], weight)])
        };
        let (arcs, weights): (Vec<_>, Vec<_>) = (0..self.vertices()).flat_map(both).unzip();
        let mirrored = Self::new(self.vertices(), &arcs, self.is_weighted().then_some(&weights))?;
        Ok(Self { ids: self.ids, notes: self.notes, ..mirrored })
    }

    /// What was guessed in reading it, and what may not be as its author meant.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// How many vertices it has: at least one.
    pub fn vertices(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    /// How many arcs it has.
    pub fn edges(&self) -> u32 {
        self.targets.len() as u32
    }

    /// Whether its arcs have weights of their own.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The file's id of `vertex`.
    pub fn id(&self, vertex: u32) -> u64 {
        match &self.ids {
            Ids::From(first) => first + u64::from(vertex),
            Ids::Listed(ids) => ids[vertex as usize],
        }
    }

    /// The vertex that has this `id` in the file.
    pub fn vertex(&self, id: u64) -> Option<u32> {
        match &self.ids {
            Ids::From(first) => {
                id.checked_sub(*first)?.try_into().ok().filter(|&vertex| vertex < self.vertices())
            }
            Ids::Listed(ids) => ids.binary_search(&id).ok().map(|vertex| vertex as u32),
        }
    }

    /// The target and weight of each arc from `vertex`, by target.
    pub fn arcs_from(&self, vertex: u32) -> impl ExactSizeIterator<Item = (u32, u32)> {
        self.row(vertex)
            .map(|arc| (self.targets[arc], self.weights.as_ref().map_or(1, |weights| weights[arc])))
    }

    #[inline]
    pub(super) fn row(&self, vertex: u32) -> Range<usize> {
        self.offsets[vertex as usize] as usize..self.offsets[vertex as usize + 1] as usize
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a graph of {} vertices and {} edges", self.vertices(), self.edges())
    }
}
