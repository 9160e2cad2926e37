//! The benchmark's two graphs. Both are undirected, with seeded weights from 1 to 255.

use taskfront_kernels::Result;
use taskfront_kernels::graphs::Graph;

/// Each edge once, with its weight.
pub struct Edges {
    pub name: String,
    vertices: u32,
    edges: Vec<([u32; 2], u32)>,
    /// Where searches start.
    pub source: u32,
}

impl Edges {
    /// From a corner.
    pub fn grid(side: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let right =
            (0..side * side).filter(|vertex| vertex % side + 1 < side).map(|vertex| [vertex, vertex + 1]);
        let down = (0..side * (side - 1)).map(|vertex| [vertex, vertex + side]);
        let edges = right.chain(down).map(|ends| (ends, random.u32(1..=255))).collect();
        Self { name: format!("{side} × {side} grid"), vertices: side * side, edges, source: 0 }
    }

    /// R-MAT with the Graph 500's chances and shuffled vertices, drawn until it has this many distinct `arcs`.
    pub fn skewed(scale: u32, arcs: usize) -> Self {
        let (mut random, mut pairs) = (fastrand::Rng::with_seed(2), Vec::new());
        let mut names: Vec<u32> = (0..1 << scale).collect();
        random.shuffle(&mut names);
        while pairs.len() < arcs / 2 {
            let draw = |_| {
                let [a, b] = (0..scale).fold([0, 0], |[a, b], _| match random.u32(..100) {
                    0..57 => [2 * a, 2 * b],
                    57..76 => [2 * a, 2 * b + 1],
                    76..95 => [2 * a + 1, 2 * b],
                    _ => [2 * a + 1, 2 * b + 1],
                });
                (a != b).then(|| [names[a].min(names[b]), names[a].max(names[b])])
            };
            pairs.extend((pairs.len()..arcs / 2).filter_map(draw));
            pairs.sort();
            pairs.dedup();
        }
        random.shuffle(&mut pairs);
        let (source, edges) =
            (pairs[0][0], pairs.into_iter().map(|ends| (ends, random.u32(1..=255))).collect());
        Self { name: format!("R-MAT graph of scale {scale}"), vertices: 1 << scale, edges, source }
    }

    /// Each edge in both directions.
    pub fn arcs(&self) -> impl Iterator<Item = ([u32; 2], u32)> + Clone {
        self.edges.iter().flat_map(|&([a, b], weight)| [([a, b], weight), ([b, a], weight)])
    }

    pub fn graph(&self, is_weighted: bool) -> Result<Graph> {
        let (arcs, weights): (Vec<_>, Vec<_>) = self.arcs().unzip();
        Ok(Graph::new(self.vertices, &arcs, is_weighted.then_some(&weights))?)
    }

    pub fn vertices(&self) -> u32 {
        self.vertices
    }
}
