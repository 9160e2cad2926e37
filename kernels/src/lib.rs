//! The workloads of the `taskfront` command, written on [Taskfront](taskfront)'s public API.
//!
//! Read them as examples. This crate's own items serve that command, and may change in any release.

// Only `uts::hash` has any, to call the instructions that it has found the processor to have.
#![deny(unsafe_code)]

#[cfg(feature = "dense")]
pub mod dense;
pub mod fib;
pub mod grain;
pub mod graphs;
pub mod knapsack;
pub mod nqueens;
mod plain_shader;
mod problem;
pub mod relay;
pub mod selftest;
pub mod sort;
pub mod uts;

use std::sync::atomic::AtomicU32;

pub use plain_shader::PlainShader;
pub use problem::{Comparable, Problem, Solving, Verified};
use taskfront::gpu::{CompileOptions, Gpu};
use taskfront::{Program, Runtime, Source, include_wgsl};

/// Why a workload gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The runtime's own error.
    #[error(transparent)]
    Runtime(#[from] taskfront::Error),

    /// A parameter is out of range. The message names it.
    #[error("{0}")]
    Parameter(String),

    /// A file cannot be read, or is not what it should be.
    #[error(transparent)]
    Input(#[from] taskfront_files::Error),

    /// A vertex is further from the source than 32 bits can say.
    #[error("the distance to {} overflows: by the arc from {} it is past the limit of {}", ids[1], ids[0], u32::MAX - 1)]
    DistanceOverflow {
        /// The ends of an arc that leads to it.
        arc: [u32; 2],
        /// What the graph's file calls those.
        ids: [String; 2],
    },

    /// A matrix has no Cholesky factor.
    #[error("the matrix is not positive definite: its leading minor of order {order} is not positive")]
    NotPositiveDefinite {
        /// The rows of the first such minor.
        order: usize,
    },

    /// The run reached one of the workload's limits.
    #[error("{0}")]
    Limit(String),

    /// The run finished, but not with the answer that is known to be right.
    #[error("wrong answer: {0}")]
    WrongAnswer(String),
}

/// The result of a workload.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Compiles `source` for one `gpu` that is being timed or tested. So a run does not outlive a failure of that GPU.
pub fn compile_for(gpu: &Gpu, source: Source, options: CompileOptions) -> taskfront::Result<Program> {
    runtime_for(gpu, options).compile(source)
}

/// The runtime with which [`compile_for`] compiles.
pub fn runtime_for(gpu: &Gpu, options: CompileOptions) -> Runtime {
    Runtime::new().gpu(gpu).compile_options(options).roll_back(false)
}

/// The task program of every workload, by name.
pub fn programs() -> Vec<(&'static str, Source)> {
    [
        ("uts", uts::GpuSearch::source()),
        ("fib", include_wgsl!("fib/fib.wgsl")),
        ("fib-wide", include_wgsl!("fib/wide.wgsl")),
        ("nqueens", include_wgsl!("nqueens/nqueens.wgsl")),
        ("sort", include_wgsl!("sort/sort.wgsl")),
        ("knapsack", knapsack::source(1)),
        ("relay", relay::Relay::source()),
        ("grain", grain::GpuTasks::source()),
    ]
    .into_iter()
    .chain(graphs::programs())
    .collect()
}

/// The reduction `name`, which the workload's own tasks declare.
fn reduction(results: &taskfront::run::Results, name: &str) -> u64 {
    results.reduction(name).expect("the workload declares this reduction")
}

/// A buffer cannot be empty.
fn bindable(words: &[u32]) -> &[u32] {
    if words.is_empty() { &[0] } else { words }
}

fn cells(words: impl IntoIterator<Item = u32>) -> Vec<AtomicU32> {
    words.into_iter().map(AtomicU32::new).collect()
}

fn words(cells: Vec<AtomicU32>) -> Vec<u32> {
    cells.into_iter().map(AtomicU32::into_inner).collect()
}
