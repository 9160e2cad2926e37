//! The search of `sssp.wgsl` as a task tree in Rust, with more arcs to a task.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront::cpu::{Order, Reduction, Spawner, TaskTree};

use super::{Graph, Paths, buckets};

/// The most arcs of one task.
pub(super) const PIECE: usize = 1024;

/// The tasks of one search. Without weights, every arc counts as 1.
pub(super) struct Search<'a, const WEIGHTED: bool> {
    graph: &'a Graph,
    weights: &'a [u32],
    distances: &'a [AtomicU32],
    bucket_bits: u32,
}

impl<'a, const WEIGHTED: bool> Search<'a, WEIGHTED> {
    pub fn new(Paths { graph, bucket_bits, .. }: &'a Paths, distances: &'a [AtomicU32]) -> Self {
        Self {
            graph,
            weights: graph.weights.as_deref().unwrap_or_default(),
            distances,
            bucket_bits: *bucket_bits,
        }
    }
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
