//! Weak components: the sets of vertices that arcs join, whichever way they point.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront::cpu::{Executor, Spawner, TaskTree};
use taskfront::{Program, RunOptions, Source, cpu};

use super::Graph;
use crate::{Comparable, Problem, Result, Solving, cells, problem, words};

/// The arcs of one task on the CPU.
const PIECE: u32 = 4096;

/// The components of a graph.
#[derive(Clone, Debug)]
pub struct Components(Arc<Graph>);

/// By vertex: the least vertex of its component.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels(pub Vec<u32>);

impl Labels {
    /// From a forest in which no vertex's parent is greater than it.
    pub fn of_forest(mut parents: Vec<u32>) -> Self {
        (0..parents.len()).for_each(|vertex| parents[vertex] = parents[parents[vertex] as usize]);
        Self(parents)
    }

    /// How many vertices each component has.
    pub fn sizes(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.0.len()];
        self.0.iter().for_each(|&label| sizes[label as usize] += 1);
        sizes.retain(|&size| size > 0);
        sizes
    }
}

impl Comparable for Labels {
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        Ok(problem::difference_by_vertex("component", &self.0, &other.0))
    }
}

pub(super) fn program() -> Source {
    Source::new("components.wgsl", concat!(include_str!("components.wgsl"), include_str!("union_find.wgsl")))
}

impl Components {
    /// The problem of finding the components of `graph`.
    pub fn new(graph: Arc<Graph>) -> Self {
        Self(graph)
    }

    /// The graph that is searched.
    pub fn graph(&self) -> &Graph {
        &self.0
    }

    /// Each of the program's buffers, by name, as a run of `visit` over the arcs starts. `parents` is last.
    pub fn buffers(&self) -> [(&'static str, Cow<'_, [u32]>); 3] {
        let vertices = 0..self.0.vertices();
        let sources = vertices.clone().flat_map(|vertex| self.0.row(vertex).map(move |_| vertex));
        [
            ("sources", sources.chain([0]).collect()),
            ("targets", crate::bindable(self.0.targets()).into()),
            ("parents", vertices.collect()),
        ]
    }
}

impl Problem<Labels> for Components {
    fn source(&self) -> Source {
        program()
    }

    fn in_rust(&self, executor: &Executor, options: &RunOptions) -> Option<Result<cpu::Report<Labels>>> {
        let forest = Forest { graph: &self.0, parents: cells(0..self.0.vertices()) };
        let report =
            executor.tree(&forest).run_range((), self.0.edges().div_ceil(PIECE)).options(options).wait();
        Some(
            report.map(|report| report.map(|_| Labels::of_forest(words(forest.parents)))).map_err(Into::into),
        )
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, Labels> {
        Box::pin(async move {
            let [(_, sources), (_, targets), (_, parents)] = self.buffers();
            let parents = cells(parents.into_owned());
            let run =
                program.task::<(), ()>("visit")?.run_range((), self.0.edges()).named(self).options(options);
            let run = run.bind_data("sources", &sources).bind_data("targets", &targets);
            let report = run.bind_writable("parents", &parents).wait_async().await?;
            Ok(report.map(|_| Labels::of_forest(words(parents))))
        })
    }

    fn serially(&self, options: &RunOptions) -> Result<(Labels, u64)> {
        let (watch, mut parents): (_, Vec<u32>) = (options.watch(), (0..self.0.vertices()).collect());
        for vertex in 0..self.0.vertices() {
            if vertex % (1 << 16) == 0 {
                watch.check(self.0.row(vertex).start as u64)?;
            }
            for &target in &self.0.targets()[self.0.row(vertex)] {
                let [a, b] = [vertex, target].map(|mut root| {
                    while parents[root as usize] != root {
                        parents[root as usize] = parents[parents[root as usize] as usize];
                        root = parents[root as usize];
                    }
                    root
                });
                parents[a.max(b) as usize] = a.min(b);
            }
        }
        Ok((Labels::of_forest(parents), self.0.edges().into()))
    }

    fn unit(&self) -> &'static str {
        "edges"
    }
}

/// The union-find of `union_find.wgsl` on the CPU. As a tree, it has a task for each piece of the arcs.
struct Forest<'a> {
    graph: &'a Graph,
    parents: Vec<AtomicU32>,
}

impl Forest<'_> {
    fn unite(&self, a: u32, b: u32) {
        let (mut low, mut high) = (a.min(b), a.max(b));
        while low != high {
            let link = &self.parents[high as usize];
            let parent = link.load(Relaxed);
            let above = self.parents[parent as usize].load(Relaxed);
            if parent == high && link.compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            } else if parent != high && above != parent {
                link.store(above, Relaxed);
            }
            (low, high) = (above.min(low), above.max(low));
        }
    }
}

impl TaskTree for Forest<'_> {
    type Arguments = ();
    type Value = ();

    fn task(&self, (): (), piece: u32, _: &mut Spawner<Self>) {
        let (offsets, targets, first) = (self.graph.offsets(), self.graph.targets(), piece * PIECE);
        let mut source = offsets.partition_point(|&offset| offset <= first) - 1;
        for arc in first..self.graph.edges().min(first.saturating_add(PIECE)) {
            while offsets[source + 1] <= arc {
                source += 1;
            }
            self.unite(source as u32, targets[arc as usize]);
        }
    }
}

impl fmt::Display for Components {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("components")
    }
}
