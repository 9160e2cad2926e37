//! Why a call failed.

use std::time::Duration;

use bytesize::ByteSize;

use crate::CompileError;

/// The result of a Taskfront call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A run that fails gives no partial results.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no GPU adapter, or none that matches the one asked for.
    #[error("{0}")]
    NoAdapter(String),

    /// The adapter cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),

    /// The program's WGSL is wrong.
    #[error(transparent)]
    Compile(#[from] CompileError),

    /// An option, argument or buffer does not fit the program.
    #[error("{0}")]
    Invalid(String),

    /// The pending tasks outgrew [`RunOptions::memory_limit`](crate::RunOptions::memory_limit).
    #[error("pending tasks outgrew the memory limit of {}", ByteSize(*limit))]
    MemoryLimit {
        /// The limit, in bytes.
        limit: u64,
    },

    /// The run passed [`RunOptions::timeout`](crate::RunOptions::timeout).
    #[error("timed out after {0:?}")]
    TimedOut(Duration),

    /// The run's [`Cancel`](crate::Cancel) was set.
    #[error("cancelled")]
    Cancelled,

    /// A task called a `@fail` function. If several did, this has the greatest code.
    #[error("a task failed with code {code}")]
    Task {
        /// What the task passed.
        code: u32,
    },

    /// A task's loops made more trips than [`RunOptions::fuel`](crate::RunOptions::fuel).
    #[error("a task ran out of fuel: its loops made more than {fuel} trips")]
    OutOfFuel {
        /// The allowance.
        fuel: u32,
    },

    /// A task spawned more often than its `@spawns` says.
    #[error("a task spawned more than the {bound} times that it declares")]
    TooManySpawns {
        /// What it declares.
        bound: u32,
    },

    /// A sum does not fit in 64 bits.
    #[error("a sum overflowed 64 bits")]
    Overflow,

    /// The runtime caught the device or its driver going wrong.
    #[error("self-check failed: {0}")]
    SelfCheck(String),

    /// The device was lost, ran out of memory, did not answer, or refused a command.
    #[error("GPU error: {0}")]
    Device(String),
}

impl Error {
    /// Flattens the several lines in which wgpu reports an error.
    pub(crate) fn device(error: impl std::fmt::Display) -> Self {
        Self::Device(error.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
    }
}
