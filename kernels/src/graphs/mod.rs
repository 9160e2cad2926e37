//! Graphs from files, and their distances and components.
//!
//! Inside, vertices are numbered from 0 in the order of their ids. [`Graph::id`] gives the file's own.

mod buckets;
mod components;
mod length;
pub mod partitioned;
mod paths;
mod paths_cpu;

pub use components::{Components, Labels};
pub use length::Length;
pub use paths::{Distances, Paths, UNREACHED};
use taskfront::Source;
pub use taskfront_files::graph::{Graph, Metric};

/// The programs for a whole graph and for a partitioned one, by name.
pub(crate) fn programs() -> impl Iterator<Item = (&'static str, Source)> {
    [
        ("bfs", paths::program::<u32>(false)),
        ("sssp", paths::program::<u32>(true)),
        ("components", components::program()),
    ]
    .into_iter()
    .chain(partitioned::programs())
}
