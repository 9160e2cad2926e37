//! The distances from one vertex to all: breadth-first search, or shortest paths if the graph has weights.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::sync::Arc;

use taskfront::cpu::Executor;
use taskfront::{Program, Report, RunOptions, Source, cpu, include_wgsl};

use super::paths_cpu::{PIECE, Search};
use super::{Graph, buckets};
use crate::{Comparable, Error, Problem, Result, bindable, cells, problem, reduction, words};

/// The distance of a vertex to which there is no path.
pub const UNREACHED: u32 = u32::MAX;

/// The arcs of one task of `bfs.wgsl`, and of `sssp.wgsl`.
const PROGRAM_PIECES: [u32; 2] = [32, 8];

/// A graph and a source.
#[derive(Clone, Debug)]
pub struct Paths {
    pub(super) graph: Arc<Graph>,
    pub(super) source: u32,
    /// The first buckets span 2 to this power of distances.
    pub(super) bucket_bits: u32,
}

/// What a search has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Distances {
    /// By vertex.
    pub of: Vec<u32>,
    /// How many times an arc was tried. Dijkstra's algorithm tries each reachable one once.
    pub relaxed: u64,
}

impl Distances {
    /// The finite ones.
    pub fn reached(&self) -> impl Iterator<Item = u32> {
        self.of.iter().copied().filter(|&distance| distance != UNREACHED)
    }
}

impl Comparable for Distances {
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        Ok(problem::difference_by_vertex("distance", &self.of, &other.of))
    }
}

impl Paths {
    /// The search from the vertex that has the id `source` in the file, or else from the smallest id.
    pub fn new(graph: Arc<Graph>, source: Option<u64>) -> Result<Self> {
        let (first, last) = (graph.id(0), graph.id(graph.vertices() - 1));
        let id = source.unwrap_or(first);
        let missing = || {
            Error::Parameter(format!(
                "no vertex has the id {id}; the least is {first} and the greatest {last}"
            ))
        };
        let source = graph.vertex(id).ok_or_else(missing)?;
        Ok(Self { source, bucket_bits: buckets::bits(&graph, source), graph })
    }

    /// The graph that is searched.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The arguments of the task `relax`, and the size of its first range.
    pub fn roots(&self) -> ([u32; 2], u32) {
        let piece = PROGRAM_PIECES[usize::from(self.graph.is_weighted())];
        ([self.source, 0], (self.graph.row(self.source).len() as u32).div_ceil(piece))
    }

    /// Each of the program's buffers, by name, as a run starts. `distances` is last.
    pub fn buffers(&self) -> Vec<(&'static str, Cow<'_, [u32]>)> {
        let Graph { offsets, targets, weights, .. } = &*self.graph;
        let mut buffers = vec![
            ("bucket_bits", vec![self.bucket_bits].into()),
            ("offsets", offsets.into()),
            ("targets", bindable(targets).into()),
        ];
        buffers.extend(weights.iter().map(|weights| ("weights", bindable(weights).into())));
        buffers.push(("distances", self.first_distances().into()));
        buffers
    }

    fn first_distances(&self) -> Vec<u32> {
        let mut distances = vec![UNREACHED; self.graph.vertices() as usize];
        distances[self.source as usize] = 0;
        distances
    }

    fn search_in_rust(&self, executor: &Executor, options: &RunOptions) -> Result<cpu::Report<Distances>> {
        let (distances, root) = (cells(self.first_distances()), [self.source, 0]);
        let count = self.graph.row(self.source).len().div_ceil(PIECE) as u32;
        let (weighted, plain) =
            (Search::<true>::new(self, &distances), Search::<false>::new(self, &distances));
        let run = match self.graph.is_weighted() {
            true => executor.tree(&weighted).run_range(root, count),
            false => executor.tree(&plain).run_range(root, count),
        };
        let report = run.options(options).wait()?;
        self.checked(words(distances), reduction(&report, "relaxed"))
            .map(|distances| report.map(|_| distances))
    }

    /// The answer, unless some vertex is further away than a distance can say.
    fn checked(&self, of: Vec<u32>, relaxed: u64) -> Result<Distances> {
        let (graph, distances) = (&self.graph, Distances { of, relaxed });
        let heaviest = graph.weights.iter().flatten().max();
        if heaviest.is_some_and(|&weight| distances.reached().any(|distance| distance >= UNREACHED - weight))
        {
            let is_reached = |vertex: u32| distances.of[vertex as usize] != UNREACHED;
            for vertex in (0..graph.vertices()).filter(|&vertex| is_reached(vertex)) {
                if let Some((target, _)) = graph.arcs_from(vertex).find(|&(target, _)| !is_reached(target)) {
                    return Err(Error::DistanceOverflow { arc: [graph.id(vertex), graph.id(target)] });
                }
            }
        }
        Ok(distances)
    }
}

impl Problem<Distances> for Paths {
    fn source(&self) -> Source {
        if self.graph.is_weighted() { include_wgsl!("sssp.wgsl") } else { include_wgsl!("bfs.wgsl") }
    }

    fn in_rust(&self, executor: &Executor, options: &RunOptions) -> Option<Result<cpu::Report<Distances>>> {
        Some(self.search_in_rust(executor, options))
    }

    fn run(&self, program: &Program, options: &RunOptions) -> Result<Report<Distances>> {
        let (distances, (root, count), graph) = (cells(self.first_distances()), self.roots(), &self.graph);
        let run = program.task::<_, ()>("relax")?.run_range(root, count).named(self).options(options);
        // The buckets' width changes no answer, so a checkpoint does not depend on it.
        let run = run.bind_auxiliary("bucket_bits", std::slice::from_ref(&self.bucket_bits));
        let run = run.bind_data("offsets", &graph.offsets).bind_data("targets", bindable(&graph.targets));
        let run = graph.weights.iter().fold(run, |run, weights| run.bind_data("weights", bindable(weights)));
        let report = run.bind_writable("distances", &distances).wait()?;
        self.checked(words(distances), reduction(&report, "relaxed"))
            .map(|distances| report.map(|_| distances))
    }

    /// By a queue, or by Dijkstra's algorithm.
    fn serially(&self, options: &RunOptions) -> Result<(Distances, u64)> {
        let (watch, mut distances, mut relaxed) = (options.watch(), self.first_distances(), 0);
        let (mut queue, mut heap) = (vec![self.source], BinaryHeap::new());
        for done in 0.. {
            if queue.len() == done {
                let mut nearest = std::iter::from_fn(|| heap.pop());
                let is_current = |&Reverse((distance, vertex)): &_| distances[vertex as usize] == distance;
                let Some(Reverse((_, vertex))) = nearest.find(is_current) else { break };
                queue.push(vertex);
            }
            if done % (1 << 16) == 0 {
                watch.check(relaxed)?;
            }
            let (arcs, distance) = (self.graph.arcs_from(queue[done]), distances[queue[done] as usize]);
            relaxed += arcs.len() as u64;
            for (target, weight) in arcs {
                let further = distance.saturating_add(weight);
                if further < distances[target as usize] {
                    distances[target as usize] = further;
                    if self.graph.is_weighted() {
                        heap.push(Reverse((further, target)))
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

impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} from {}",
            if self.graph.is_weighted() { "sssp" } else { "bfs" },
            self.graph.id(self.source)
        )
    }
}
