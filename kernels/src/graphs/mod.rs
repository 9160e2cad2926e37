//! Graphs from files, and their distances and components.
//!
//! Inside, vertices are numbered from 0 in the order of their ids. [`Graph::id`] gives the file's own.

mod buckets;
mod components;
mod length;
mod paths;
mod paths_cpu;

pub use components::{Components, Labels};
pub use length::Length;
pub use paths::{Distances, Paths, UNREACHED};
pub use taskfront_files::graph::{Graph, Metric};
