//! The distances from one vertex of a partitioned graph to all.

use std::fmt;

use taskfront::{Program, Report, RunOptions, Source};

use super::{Partitioned, PartitionedGraph};
use crate::graphs::paths::{describe, overflow_error};
use crate::graphs::{Distances, Length, buckets};
use crate::{Result, reduction};

/// The vertices that a `Group` of `bfs.wgsl` is for, and its size.
const GROUP_VERTICES: usize = 128;
const GROUP_WORDS: usize = 9;

/// What a rank tells the others if none of its arcs overflows. It sorts after every arc.
const NO_ARC: [u64; 2] = [u64::MAX; 2];

/// What [`Paths`](crate::graphs::Paths) is for a whole graph.
#[derive(Debug)]
pub struct PartitionedPaths<W: Length = u32> {
    graph: PartitionedGraph<W>,
    source: u32,
    /// If the graph has weights, the first buckets span 2 to this power of distances.
    bucket_bits: i32,
}

pub(super) fn program<W: Length>(is_weighted: bool) -> Source {
    let rows = include_str!("rows.wgsl");
    match is_weighted {
        true => Source::new("partitioned/sssp.wgsl", [include_str!("sssp.wgsl"), rows, W::WGSL].concat()),
        false => Source::new("partitioned/bfs.wgsl", [include_str!("bfs.wgsl"), rows].concat()),
    }
}

impl<W: Length> PartitionedPaths<W> {
    /// The search from the vertex `source`, which must be one of the whole graph's.
    pub fn new(graph: PartitionedGraph<W>, source: u32) -> Self {
        Self { source, bucket_bits: buckets::bits_by_survey::<W>(&graph.part.survey), graph }
    }

    /// The graph that is searched.
    pub fn graph(&self) -> &PartitionedGraph<W> {
        &self.graph
    }

    /// The answer, unless some vertex is further away than a distance can say. Every rank then names the same arc.
    fn checked(&self, distances: Distances<W>) -> Result<Distances<W>> {
        let Some(weights) = &self.graph.part.weights else { return Ok(distances) };
        let found = distances.overflowing_arc(weights, self.graph.arcs());
        let all = self.graph.gatherer.each(found.map_or(NO_ARC, |arc| arc.map(u64::from)))?;
        match all.into_iter().min().filter(|&arc| arc != NO_ARC) {
            Some(arc) => Err(overflow_error(arc.map(|end| end as u32), self.graph.ids())),
            None => Ok(distances),
        }
    }
}

impl<W: Length> Partitioned for PartitionedPaths<W> {
    type Answer = Distances<W>;

    fn source(&self) -> Source {
        program::<W>(self.graph.part.survey.is_weighted())
    }

    fn run(&self, program: &Program, options: &RunOptions) -> Result<Report<Distances<W>>> {
        let (vertices, bucket_bits) = (self.graph.ids().count() as usize, [self.bucket_bits]);
        let unreached = |count| vec![bytemuck::cast::<W, W::Bits>(W::UNREACHED); count];
        // A `u32` before a `u64` is padded with zeros.
        let run = program.task::<[W::Bits; 2], ()>("reach")?.run([self.source, 0].map(Into::into));
        let run = self.graph.bind(run).bind_part(
            "distances",
            vertices as u32,
            unreached(self.graph.part.rows.len()),
        );
        let run = match &self.graph.part.weights {
            None => run.bind_data("cache", vec![0_u32; 1 + GROUP_WORDS * vertices.div_ceil(GROUP_VERTICES)]),
            Some(weights) => run
                .bind_part("weights", self.graph.entries(), bytemuck::cast_slice::<W, W::Bits>(weights))
                .bind_data("sent", unreached(vertices))
                .bind_auxiliary("bucket_bits", &bucket_bits),
        };
        let mut report = run.named(format_args!("partitioned {self}")).options(options).wait()?;
        let distances = Distances {
            of: self.graph.gather(&mut report, "distances")?,
            relaxed: reduction(&report, "relaxed"),
        };
        self.checked(distances).map(|distances| report.map(|()| distances))
    }
}

impl<W: Length> fmt::Display for PartitionedPaths<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(f, self.graph.part.survey.is_weighted(), self.graph.ids().of(self.source))
    }
}
