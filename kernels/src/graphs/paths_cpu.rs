//! The search of `sssp.wgsl` as a task tree in Rust, with more arcs to a task.

use taskfront::cpu::{Order, Reduction, Spawner, TaskTree};

use super::{Graph, Length, Paths};

/// The most arcs of one task.
pub(super) const PIECE: usize = 1024;

/// The tasks of one search. Without weights, every arc counts as 1.
pub(super) struct Search<'a, W: Length, const WEIGHTED: bool> {
    graph: &'a Graph<W>,
    weights: &'a [W],
    distances: &'a [W::Cell],
    bucket_bits: i32,
}

impl<'a, W: Length, const WEIGHTED: bool> Search<'a, W, WEIGHTED> {
    pub fn new(Paths { graph, bucket_bits, .. }: &'a Paths<W>, distances: &'a [W::Cell]) -> Self {
        Self { graph, weights: graph.weights().unwrap_or_default(), distances, bucket_bits: *bucket_bits }
    }
}

impl<W: Length, const WEIGHTED: bool> TaskTree for Search<'_, W, WEIGHTED> {
    type Arguments = (u32, W);
    type Value = ();
    const REDUCTIONS: &'static [Reduction] = &[Reduction::Sum("relaxed")];
    const ORDER: Order = Order::OldestFirst;

    #[inline(always)]
    fn task(&self, (vertex, distance): (u32, W), piece: u32, spawner: &mut Spawner<Self>) {
        if W::load(&self.distances[vertex as usize]) < distance {
            return;
        }
        let row = self.graph.row(vertex);
        let first = row.start + piece as usize * PIECE;
        let targets = &self.graph.targets()[first..row.end.min(first + PIECE)];
        spawner.reduce("relaxed", targets.len() as u64);
        for (arc, &next) in (first..).zip(targets) {
            let further = distance.along(if WEIGHTED { self.weights[arc] } else { 1.into() });
            if further.lowers(&self.distances[next as usize]) {
                let pieces = self.graph.row(next).len().div_ceil(PIECE) as u32;
                spawner.defer_range(further.bucket(self.bucket_bits), (next, further), pieces);
            }
        }
    }

    fn width(&self) -> usize {
        32
    }
}
