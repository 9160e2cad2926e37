//! The distances from one vertex to all: breadth-first search, or shortest paths if the graph has weights.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::sync::Arc;

use taskfront::cpu::Executor;
use taskfront::{Program, RunOptions, Source, cpu, include_wgsl};
use taskfront_files::graph::{Id, Ids};

use super::paths_cpu::{PIECE, Search};
use super::{Graph, Length, buckets};
use crate::{Comparable, Error, Problem, Result, Solving, bindable, problem, reduction};

/// The whole distance of a vertex to which there is no path.
pub const UNREACHED: u32 = Length::UNREACHED;

/// The arcs of one task of `bfs.wgsl`, and of `sssp.wgsl`.
const PROGRAM_PIECES: [u32; 2] = [32, 8];

/// A graph and a source.
#[derive(Clone, Debug)]
pub struct Paths<W: Length = u32> {
    pub(super) graph: Arc<Graph<W>>,
    pub(super) source: u32,
    /// The first buckets span 2 to this power of distances.
    pub(super) bucket_bits: i32,
}

/// What a search has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Distances<W = u32> {
    /// By vertex.
    pub of: Vec<W>,
    /// How many times an arc was tried. Dijkstra's algorithm tries each reachable one once.
    pub relaxed: u64,
}

impl<W: Length> Distances<W> {
    /// The finite ones.
    pub fn reached(&self) -> impl Iterator<Item = W> {
        self.of.iter().copied().filter(|&distance| distance != W::UNREACHED)
    }

    /// The first of `arcs`, which have these `weights`, that leads further than a distance can say.
    pub(super) fn overflowing_arc(
        &self,
        weights: &[W],
        mut arcs: impl Iterator<Item = [u32; 2]>,
    ) -> Option<[u32; 2]> {
        let heaviest = bytemuck::cast(*bytemuck::cast_slice::<W, W::Bits>(weights).iter().max()?);
        if self.reached().all(|distance| distance.along(heaviest) != W::UNREACHED) {
            return None;
        }
        let is_reached = |vertex: u32| self.of[vertex as usize] != W::UNREACHED;
        arcs.find(|&[source, target]| is_reached(source) && !is_reached(target))
    }
}

impl<W: Length> Comparable for Distances<W> {
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        Ok(problem::difference_by_vertex("distance", &self.of, &other.of))
    }
}

impl<W: Length> Paths<W> {
    /// The search from the vertex `source`, which must be one of the graph's.
    pub fn new(graph: Arc<Graph<W>>, source: u32) -> Self {
        Self { source, bucket_bits: buckets::bits(&graph, source), graph }
    }

    /// The graph that is searched.
    pub fn graph(&self) -> &Graph<W> {
        &self.graph
    }

    /// The arguments of the task `relax`, and the size of its first range. A `u32` before a `u64` is padded with zeros.
    pub fn roots(&self) -> ([W::Bits; 2], u32) {
        let piece = PROGRAM_PIECES[usize::from(self.graph.is_weighted())];
        ([self.source, 0].map(Into::into), (self.graph.row(self.source).len() as u32).div_ceil(piece))
    }

    /// Each of the program's buffers, by name, as a run starts. `distances` is last.
    pub fn buffers(&self) -> Vec<(&'static str, Cow<'_, [u32]>)> {
        let mut buffers = vec![
            ("bucket_bits", vec![self.bucket_bits.cast_unsigned()].into()),
            ("offsets", self.graph.offsets().into()),
            ("targets", bindable(self.graph.targets()).into()),
        ];
        let weights = self.graph.weights().map(bytemuck::cast_slice::<W, u32>);
        let bindable = |words: &'_ [u32]| words.is_empty().then(|| vec![0; size_of::<W>() / 4].into());
        buffers.extend(weights.map(|words| ("weights", bindable(words).unwrap_or(words.into()))));
        buffers.push(("distances", bytemuck::pod_collect_to_vec(&self.first_distances()).into()));
        buffers
    }

    fn first_distances(&self) -> Vec<W> {
        let mut distances = vec![W::UNREACHED; self.graph.vertices() as usize];
        distances[self.source as usize] = 0.into();
        distances
    }

    fn search_in_rust(&self, executor: &Executor, options: &RunOptions) -> Result<cpu::Report<Distances<W>>> {
        let (distances, root) =
            (Vec::from_iter(self.first_distances().into_iter().map(W::cell)), (self.source, 0.into()));
        let count = self.graph.row(self.source).len().div_ceil(PIECE) as u32;
        let (weighted, plain) =
            (Search::<W, true>::new(self, &distances), Search::<W, false>::new(self, &distances));
        let run = match self.graph.is_weighted() {
            true => executor.tree(&weighted).run_range(root, count),
            false => executor.tree(&plain).run_range(root, count),
        };
        let report = run.options(options).wait()?;
        self.checked(
            distances.into_iter().map(|cell| W::load(&cell)).collect(),
            reduction(&report, "relaxed"),
        )
        .map(|distances| report.map(|_| distances))
    }

    /// The answer, unless some vertex is further away than a distance can say.
    fn checked(&self, of: Vec<W>, relaxed: u64) -> Result<Distances<W>> {
        let (graph, distances) = (&self.graph, Distances { of, relaxed });
        let arcs = (0..graph.vertices())
            .flat_map(|source| graph.arcs_from(source).map(move |(target, _)| [source, target]));
        match distances.overflowing_arc(graph.weights().unwrap_or_default(), arcs) {
            Some(arc) => Err(overflow_error(arc, graph.ids())),
            None => Ok(distances),
        }
    }
}

pub(super) fn program<W: Length>(is_weighted: bool) -> Source {
    match is_weighted {
        true => Source::new("sssp.wgsl", [include_str!("sssp.wgsl"), W::WGSL].concat()),
        false => include_wgsl!("bfs.wgsl"),
    }
}

pub(super) fn overflow_error(arc: [u32; 2], ids: &Ids) -> Error {
    Error::DistanceOverflow { arc, ids: arc.map(|end| ids.of(end).to_string()) }
}

/// Writes what a search from `source` is called.
pub(super) fn describe(f: &mut fmt::Formatter<'_>, is_weighted: bool, source: Id) -> fmt::Result {
    write!(f, "{} from {source}", if is_weighted { "sssp" } else { "bfs" })
}

impl<W: Length> Problem<Distances<W>> for Paths<W> {
    fn source(&self) -> Source {
        program::<W>(self.graph.is_weighted())
    }

    fn in_rust(
        &self,
        executor: &Executor,
        options: &RunOptions,
    ) -> Option<Result<cpu::Report<Distances<W>>>> {
        Some(self.search_in_rust(executor, options))
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, Distances<W>> {
        Box::pin(async move {
            let ((root, count), buffers) = (self.roots(), self.buffers());
            let run = program.task::<_, ()>("relax")?.run_range(root, count).named(self).options(options);
            // The buckets' width changes no answer, so a checkpoint does not depend on it.
            let run = buffers.iter().fold(run, |run, (name, words)| match *name {
                "bucket_bits" => run.bind_auxiliary(name, words),
                _ => run.bind_data::<u8>(name, bytemuck::cast_slice(words)),
            });
            let report = run.wait_async().await?;
            self.checked(report.buffer("distances")?, reduction(&report, "relaxed"))
                .map(|distances| report.map(|_| distances))
        })
    }

    /// By a queue, or by Dijkstra's algorithm.
    fn serially(&self, options: &RunOptions) -> Result<(Distances<W>, u64)> {
        let (watch, mut distances, mut relaxed) = (options.watch(), self.first_distances(), 0);
        let (mut queue, mut heap) = (vec![self.source], BinaryHeap::<Reverse<(W::Bits, u32)>>::new());
        for done in 0.. {
            if queue.len() == done {
                let mut nearest = std::iter::from_fn(|| heap.pop());
                let is_current =
                    |&Reverse((bits, vertex)): &_| distances[vertex as usize] == bytemuck::cast(bits);
                let Some(Reverse((_, vertex))) = nearest.find(is_current) else { break };
                queue.push(vertex);
            }
            if done % (1 << 16) == 0 {
                watch.check(relaxed)?;
            }
            let (arcs, distance) = (self.graph.arcs_from(queue[done]), distances[queue[done] as usize]);
            relaxed += arcs.len() as u64;
            for (target, weight) in arcs {
                let further = distance.along(weight);
                if further < distances[target as usize] {
                    distances[target as usize] = further;
                    if self.graph.is_weighted() {
                        heap.push(Reverse((bytemuck::cast(further), target)))
                    } else {
                        queue.push(target)
                    }
                }
            }
        }
        Ok((self.checked(distances, relaxed)?, relaxed))
    }

    fn unit(&self) -> &'static str {
        "edges"
    }
}

impl<W: Length> fmt::Display for Paths<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(f, self.graph.is_weighted(), self.graph.id(self.source))
    }
}
