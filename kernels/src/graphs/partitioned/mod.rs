//! The graph workloads for several ranks or devices, each of which owns some consecutive rows of the graph.
//!
//! A rank holds only its own rows' arcs. It also has a few words for every vertex: the offsets, the ids, a cache for each
//! of its devices, and the whole answer.

mod components;
mod gather;
mod paths;

use std::fmt::Display;

use bytemuck::Pod;
pub use components::PartitionedComponents;
pub use paths::PartitionedPaths;
use taskfront::run::{BorrowingRun, Cluster};
use taskfront::{Program, Report, RunOptions, Source};
use taskfront_files::graph::{Ids, Part};
use web_time::Instant;

use self::gather::Gatherer;
use super::Length;
use crate::{Error, Result};

/// A problem of which each rank has only a part, and so one with no serial form.
pub trait Partitioned: Display {
    /// What every rank gets.
    type Answer;

    /// The task program.
    fn source(&self) -> Source;

    /// Solves it with the `program` that was compiled from [`Self::source`]. The `options` have the graph's cluster.
    fn run(&self, program: &Program, options: &RunOptions) -> Result<Report<Self::Answer>>;
}

/// This rank's rows of a graph whose other rows are on the other ranks of a cluster.
#[derive(Debug)]
pub struct PartitionedGraph<W = u32> {
    part: Part<W>,
    gatherer: Gatherer,
    edges: u32,
}

impl<W: Length> PartitionedGraph<W> {
    /// Every rank of the `cluster` calls this, with the rows that [`Cluster::rows`] gives it. With no cluster, `part` has
    /// all the rows. It fails unless all have read the same file.
    pub fn new(part: Part<W>, cluster: Option<&Cluster>) -> Result<Self> {
        let gatherer = Gatherer::new(cluster)?;
        let all = gatherer.each([part.digest, part.degrees.iter().copied().map(u64::from).sum()])?;
        if all.iter().any(|&[digest, _]| digest != part.digest) {
            return Err(Error::Parameter(
                "the ranks have read different graphs: the file has changed, or is not the same on every machine".into(),
            ));
        }
        Ok(Self { part, gatherer, edges: all.iter().map(|&[_, edges]| edges as u32).sum() })
    }

    /// What the file calls the vertices of the whole graph.
    pub fn ids(&self) -> &Ids {
        &self.part.survey.ids
    }

    /// How many arcs the whole graph has.
    pub fn edges(&self) -> u32 {
        self.edges
    }

    /// How many entries all the rows have.
    fn entries(&self) -> u32 {
        self.part.survey.offsets[self.ids().count() as usize]
    }

    /// The source and the target of each of this rank's arcs, in order.
    fn arcs(&self) -> impl Iterator<Item = [u32; 2]> {
        let Part { survey, rows, degrees, targets, .. } = &self.part;
        rows.clone().zip(degrees).flat_map(|(source, &degree)| {
            let first = survey.offsets[source as usize] - survey.offsets[rows.start as usize];
            targets[first as usize..][..degree as usize].iter().map(move |&target| [source, target])
        })
    }

    /// The whole of the `report`'s buffer of this `name`, which has an element for each row. The run's time then includes gathering it.
    fn gather<T: Pod, V>(&self, report: &mut Report<V>, name: &str) -> Result<Vec<T>> {
        let started = Instant::now();
        let whole = self.gatherer.whole(report.buffer(name)?, self.part.rows.start, self.ids().count())?;
        report.elapsed += started.elapsed();
        Ok(whole)
    }

    /// Gives `run` the buffers of `rows.wgsl`.
    fn bind<'a, T>(&'a self, run: BorrowingRun<'a, T>) -> BorrowingRun<'a, T> {
        run.bind_data("offsets", &self.part.survey.offsets)
            .bind_part("degrees", self.ids().count(), &self.part.degrees)
            .bind_part("targets", self.entries(), &self.part.targets)
    }
}

/// The programs, by name.
pub(crate) fn programs() -> [(&'static str, Source); 3] {
    [
        ("bfs-partitioned", paths::program::<u32>(false)),
        ("sssp-partitioned", paths::program::<u32>(true)),
        ("components-partitioned", components::program()),
    ]
}
