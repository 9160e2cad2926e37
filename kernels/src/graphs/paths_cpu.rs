//! The tasks of `sssp.wgsl` and `bfs.wgsl` on the CPU.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront::cpu::{Order, Reduction, Spawner, TaskTree};

use super::{Graph, Paths, buckets};

/// As in `bfs.wgsl` and `sssp.wgsl`.
pub(super) const GPU_PIECES: [usize; 2] = [32, 8];
/// For tasks that stay on the CPU.
pub(super) const PIECE: usize = 1024;

/// As `sssp.wgsl`. It serves for a graph with no weights too.
pub(super) struct Search<'a, const WEIGHTED: bool, const PIECE: usize> {
    graph: &'a Graph,
    weights: &'a [u32],
    distances: &'a [AtomicU32],
    bucket_bits: u32,
}

impl<'a, const WEIGHTED: bool, const PIECE: usize> Search<'a, WEIGHTED, PIECE> {
    pub fn new(Paths { graph, bucket_bits, .. }: &'a Paths, distances: &'a [AtomicU32]) -> Self {
        Self {
            graph,
            weights: graph.weights.as_deref().unwrap_or_default(),
            distances,
            bucket_bits: *bucket_bits,
        }
    }
}

impl<const WEIGHTED: bool, const PIECE: usize> TaskTree for Search<'_, WEIGHTED, PIECE> {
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

/// As `bfs.wgsl`, whose arguments are another kind.
pub(super) struct Levels<'a>(pub &'a Paths, pub &'a [AtomicU32]);

impl TaskTree for Levels<'_> {
    type Arguments = [u32; 2];
    type Value = ();
    const REDUCTIONS: &'static [Reduction] = &[Reduction::Sum("relaxed")];
    const ORDER: Order = Order::OldestFirst;

    fn task(&self, [place, found]: [u32; 2], number: u32, spawner: &mut Spawner<Self>) {
        let &Self(Paths { graph, bucket_bits, .. }, distances) = self;
        let (vertex, pieces) = if found == 0 {
            (place, number as usize..number as usize + 1)
        } else {
            let arc = (0..number).fold(found, |bits, _| bits & (bits - 1)).trailing_zeros();
            (graph.targets[(place + arc) as usize], 0..usize::MAX)
        };
        let (row, depth) = (graph.row(vertex), distances[vertex as usize].load(Relaxed) + 1);
        for first in row.clone().step_by(GPU_PIECES[0]).take(pieces.end).skip(pieces.start) {
            let targets = &graph.targets[first..row.end.min(first + GPU_PIECES[0])];
            let lowers = |&next: &u32| {
                let known = &distances[next as usize];
                depth < known.load(Relaxed) && depth < known.fetch_min(depth, Relaxed)
            };
            let found = targets.iter().rfold(0, |bits, next| bits << 1 | u32::from(lowers(next)));
            spawner.reduce("relaxed", targets.len() as u64);
            spawner.defer_range(depth >> bucket_bits, [first as u32, found], found.count_ones());
        }
    }
}
