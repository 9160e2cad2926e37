//! Other runtimes on the same work, each written as its own users would write it.

pub mod c;
pub mod chili;
pub mod faer;
pub mod petgraph;
pub mod rayon;
pub mod serial;
pub mod tbb;
