//! A directed graph in compressed sparse rows.

use std::fmt;
use std::io::Read;
use std::ops::Range;

use super::{Arcs, Id, Ids, MOST_ENTRIES, MOST_VERTICES, Metric, Reader, Weight, Weights, rows};
use crate::{Error, Result};

/// A directed graph with no self-loops or parallel arcs, whose weights are of type `W`.
#[derive(Clone, PartialEq, Eq)]
pub struct Graph<W = u32> {
    offsets: Vec<u32>,
    targets: Vec<u32>,
    weights: Option<Vec<W>>,
    pub(super) ids: Ids,
    notes: Vec<String>,
}

/// A file's graph, with the type of weight that it needs.
#[derive(Debug)]
pub enum AnyGraph {
    /// Its weights are whole, or it has none.
    Whole(Graph),
    /// Some weight is a fraction.
    Fractional(Graph<f64>),
}

impl AnyGraph {
    /// The graph of a file's arcs.
    pub fn of_file(Arcs { ids, ends, weights, notes }: Arcs) -> Result<Self> {
        let vertices = ids.count();
        Ok(match weights {
            None => Self::Whole(Graph { ids, notes, ..Graph::new(vertices, &ends, None)? }),
            Some(Weights::Whole(all)) => {
                Self::Whole(Graph { ids, notes, ..Graph::new(vertices, &ends, Some(&all))? })
            }
            Some(Weights::Fractional(all)) => {
                Self::Fractional(Graph { ids, notes, ..Graph::new(vertices, &ends, Some(&all))? })
            }
        })
    }
}

impl Graph {
    /// The graph of a file whose columns need no telling, and whose weights are whole if they are wanted. Messages call it `name`.
    pub fn read(name: &str, input: impl Read, metric: Metric) -> Result<Self> {
        match AnyGraph::of_file(Reader { name, metric, columns: &[], is_named: false }.read(input)?)? {
            AnyGraph::Whole(graph) => Ok(graph),
            AnyGraph::Fractional(_) => Err(Error(format!("{name} has weights that are not whole"))),
        }
    }
}

impl<W: Weight> Graph<W> {
    /// A graph of `arcs`, each a source and a target below `vertices`, which may each have a weight. Self-loops are
    /// dropped, and of parallel arcs the lightest counts.
    pub fn new(vertices: u32, arcs: &[[u32; 2]], weights: Option<&[W]>) -> Result<Self> {
        check_vertices(vertices)?;
        let problem = if arcs.len() > 2 * MOST_ENTRIES as usize
            || weights.is_some_and(|weights| weights.len() != arcs.len())
        {
            format!("a graph has at most {} arcs, and a weight for each or none", 2 * MOST_ENTRIES)
        } else if let Some(arc) = arcs.iter().find(|&&[source, target]| source.max(target) >= vertices) {
            format!("the arc {arc:?} is not between two of {vertices} vertices")
        } else {
            let (offsets, targets, weights) = rows::sort(vertices, arcs, weights);
            return Ok(Self {
                offsets,
                targets,
                weights,
                ids: Ids::Counted(0..vertices.into()),
                notes: Vec::new(),
            });
        };
        Err(Error(problem))
    }

    /// The same from compressed sparse rows. That is quickest if each row is sorted, with no self-loop or parallel arc.
    pub fn of_rows(offsets: &[u32], targets: &[u32], weights: Option<Vec<W>>) -> Result<Self> {
        if offsets.first() != Some(&0)
            || offsets.last() != Some(&(targets.len() as u32))
            || !offsets.is_sorted()
        {
            return Err(Error("the offsets of its rows do not rise from 0 to its count of entries".into()));
        }
        let vertices = u32::try_from(offsets.len() - 1).unwrap_or(u32::MAX);
        let rows = || (0..).zip(offsets.windows(2).map(|ends| &targets[ends[0] as usize..ends[1] as usize]));
        let is_plain = |(vertex, row): (u32, &[u32])| {
            row.is_sorted_by(|a, b| a < b) && row.iter().all(|&target| target != vertex && target < vertices)
        };
        let is_sound = (1..=MOST_VERTICES).contains(&vertices)
            && weights.as_ref().is_none_or(|all| all.len() == targets.len());
        if is_sound && rows().all(is_plain) {
            let ids = Ids::Counted(0..vertices.into());
            return Ok(Self {
                offsets: offsets.into(),
                targets: targets.into(),
                weights,
                ids,
                notes: Vec::new(),
            });
        }
        let arcs =
            Vec::from_iter(rows().flat_map(|(source, row)| row.iter().map(move |&target| [source, target])));
        Self::new(vertices, &arcs, weights.as_deref())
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

    /// Where each vertex's arcs start, and then where the last one's end.
    #[inline]
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The target of each arc.
    #[inline]
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }

    /// The weight of each arc, unless every one counts as 1.
    #[inline]
    pub fn weights(&self) -> Option<&[W]> {
        self.weights.as_deref()
    }

    /// What its file calls its vertices.
    pub fn ids(&self) -> &Ids {
        &self.ids
    }

    /// What its file calls `vertex`.
    pub fn id(&self, vertex: u32) -> Id<'_> {
        self.ids.of(vertex)
    }

    /// The target and weight of each arc from `vertex`, by target.
    pub fn arcs_from(&self, vertex: u32) -> impl ExactSizeIterator<Item = (u32, W)> {
        self.row(vertex)
            .map(|arc| (self.targets[arc], self.weights.as_ref().map_or(1.into(), |weights| weights[arc])))
    }

    /// The arcs from `vertex`.
    #[inline]
    pub fn row(&self, vertex: u32) -> Range<usize> {
        self.offsets[vertex as usize] as usize..self.offsets[vertex as usize + 1] as usize
    }
}

/// Fails unless a graph can have this many `vertices`.
pub(super) fn check_vertices(vertices: u32) -> Result<()> {
    match vertices {
        1..=MOST_VERTICES => Ok(()),
        _ => Err(Error(format!("a graph has 1 to {MOST_VERTICES} vertices, not {vertices}"))),
    }
}

impl<W: Weight> fmt::Debug for Graph<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a graph of {} vertices and {} edges", self.vertices(), self.edges())
    }
}
