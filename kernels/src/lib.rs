//! Workloads for [Taskfront](taskfront), written on its public API alone.

// Only `uts::hash` has any, to call the instructions that it has found the processor to have.
#![deny(unsafe_code)]

pub mod fib;
pub mod grain;
mod kernel;
pub mod measure;
pub mod nqueens;
mod problem;
pub mod relay;
pub mod sort;
pub mod uts;

pub use problem::Problem;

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

    /// The run reached one of the workload's limits.
    #[error("{0}")]
    Limit(String),

    /// The run finished, but not with the answer that is known to be right.
    #[error("wrong answer: {0}")]
    WrongAnswer(String),
}

/// The result of a workload.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reduction `name`, which the workload's own tasks declare.
fn reduction(results: &taskfront::Results, name: &str) -> u64 {
    results.reduction(name).expect("the workload declares this reduction")
}
