//! petgraph's serial searches, on its fastest representation.

use std::time::{Duration, Instant};

use petgraph::algo::dijkstra;
use petgraph::csr::Csr;
use petgraph::visit::Bfs;
use taskfront_kernels::graphs::{Graph, UNREACHED};

pub struct Searches {
    hops: Csr<(), ()>,
    weighted: Csr<(), u32>,
}

impl Searches {
    pub fn new(graph: &Graph) -> Self {
        let arcs_from =
            |source| graph.arcs_from(source).map(move |(target, weight)| (source, target, weight));
        let arcs: Vec<_> = (0..graph.vertices()).flat_map(arcs_from).collect();
        let ends: Vec<_> = arcs.iter().map(|&(source, target, _)| (source, target)).collect();
        let mut searches = Self {
            hops: Csr::from_sorted_edges(&ends).expect("a graph's arcs are in order"),
            weighted: Csr::from_sorted_edges(&arcs).expect("a graph's arcs are in order"),
        };
        while searches.hops.node_count() < graph.vertices() as usize {
            searches.hops.add_node(());
            searches.weighted.add_node(());
        }
        searches
    }

    /// `Bfs` gives no depths, but a level ends when all that was queued at its start has come out.
    pub fn bfs(&self, source: u32) -> (Vec<u32>, Duration) {
        let (mut depths, started) = (vec![UNREACHED; self.hops.node_count()], Instant::now());
        let mut search = Bfs::new(&self.hops, source);
        for depth in 0.. {
            if search.stack.is_empty() {
                break;
            }
            for _ in 0..search.stack.len() {
                depths[search.next(&self.hops).expect("it is queued") as usize] = depth;
            }
        }
        (depths, started.elapsed())
    }

    pub fn sssp(&self, source: u32) -> (Vec<u32>, Duration) {
        let started = Instant::now();
        let found = dijkstra(&self.weighted, source, None, |arc| *arc.weight());
        let (elapsed, vertices) = (started.elapsed(), 0..self.weighted.node_count() as u32);
        (vertices.map(|vertex| found.get(&vertex).copied().unwrap_or(UNREACHED)).collect(), elapsed)
    }
}
