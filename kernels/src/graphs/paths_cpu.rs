//! The task of `sssp.wgsl` on the CPU, with longer pieces. It serves for a graph with no weights too.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use taskfront::{
    RunOptions,
    cpu::{Executor, Order, Reduction, Report, Spawner, TaskTree},
};

use super::{Graph, Paths, buckets};
use crate::Result;

const PIECE: usize = 1024;

struct Search<'a, const WEIGHTED: bool> {
    graph: &'a Graph,
    weights: &'a [u32],
    distances: &'a [AtomicU32],
    bucket_bits: u32,
}

pub(super) fn search(paths: &Paths, executor: &Executor, options: &RunOptions) -> Result<Report<Vec<u32>>> {
    let owned: Vec<_> = paths.first_distances().into_iter().map(AtomicU32::new).collect();
    let (graph, distances, bucket_bits) = (&*paths.graph, &owned[..], paths.bucket_bits);
    let (root, pieces) = ([paths.source, 0], graph.row(paths.source).len().div_ceil(PIECE) as u32);
    let report = match &graph.weights {
        Some(weights) => {
            let search = Search::<true> { graph, weights, distances, bucket_bits };
            executor.tree(&search).run_range(root, pieces).options(options).wait()?
        }
        None => {
            let search = Search::<false> { graph, weights: &[], distances, bucket_bits };
            executor.tree(&search).run_range(root, pieces).options(options).wait()?
        }
    };
    Ok(report.map(|_| owned.into_iter().map(AtomicU32::into_inner).collect()))
}

impl<const WEIGHTED: bool> TaskTree for Search<'_, WEIGHTED> {
    type Arguments = [u32; 2];
    type Value = ();
    const REDUCTIONS: &'static [Reduction] = &[Reduction::Sum("relaxed")];
    const ORDER: Order = Order::OldestFirst;

    #[inline(always)]
    fn task(&self, [vertex, distance]: [u32; 2], piece: u32, spawner: &mut Spawner<Self>) {
        if self.distances[vertex as usize].load(Relaxed) < distance {
            return;
        }
        let row = self.graph.row(vertex);
        let first = row.start + piece as usize * PIECE;
        let targets = &self.graph.targets[first..row.end.min(first + PIECE)];
        spawner.reduce("relaxed", targets.len() as u64);
        for (arc, &next) in (first..).zip(targets) {
            let (further, known) = (
                distance.saturating_add(if WEIGHTED { self.weights[arc] } else { 1 }),
                &self.distances[next as usize],
            );
            if further < known.load(Relaxed) && further < known.fetch_min(further, Relaxed) {
                let pieces = self.graph.row(next).len().div_ceil(PIECE) as u32;
                spawner.defer_range(buckets::of(further, self.bucket_bits), [next, further], pieces);
            }
        }
    }

    fn width(&self) -> usize {
        32
    }
}
