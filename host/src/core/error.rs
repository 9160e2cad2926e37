//! Why a call failed.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;

use taskfront_shaders::CompileError;

/// The result of a Taskfront call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A run that fails gives no partial results.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no GPU adapter, or none that matches the one asked for.
    #[error("{0}")]
    NoAdapter(String),

    /// The adapter or the system cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),

    /// The program's WGSL is wrong.
    #[error(transparent)]
    Compile(#[from] CompileError),

    /// An option, argument or buffer does not fit the program.
    #[error("{0}")]
    Invalid(String),

    /// The launch size is out of range, or its queues do not fit in the memory allowed.
    #[error("{0}")]
    Launch(String),

    /// Pending tasks, waiting joins and outputs together outgrew [`RunOptions::memory_limit`](crate::RunOptions::memory_limit).
    #[error("pending work outgrew the memory limit of {}", ByteSize(*limit))]
    MemoryLimit {
        /// The limit, in bytes.
        limit: u64,
    },

    /// A recorded run had not finished when its budget of dispatches ran out.
    #[error("the budget of dispatches ran out with {pending} tasks still to run")]
    OverBudget {
        /// The tasks that were queued or waiting. They would have made more.
        pending: u64,
    },

    /// A recorded run's queues or frames filled up. It needs more [`RunOptions::queue_memory`](crate::RunOptions::queue_memory).
    #[error("the queues filled up with {pending} tasks still to run, and a recorded run cannot spill")]
    QueuesFull {
        /// The tasks that were queued or waiting.
        pending: u64,
    },

    /// A recorded run emitted more records than their buffer holds, or a count of roots is more than theirs does.
    #[error("the buffer of `{name}` has room for {room} values, but there are {needed}")]
    BufferTooSmall {
        /// The output's name, or `roots`.
        name: String,
        /// How many there are.
        needed: u32,
        /// How many it holds.
        room: u32,
    },

    /// The run passed [`RunOptions::timeout`](crate::RunOptions::timeout).
    #[error("timed out after {0:?}")]
    TimedOut(Duration),

    /// The run's [`Cancel`](crate::run::Cancel) was set.
    #[error("cancelled")]
    Cancelled,

    /// A graph timed out or was cancelled while a [tile codelet](crate::graph::TileCodelet) was under way.
    #[error("{cause} before {codelet} had finished")]
    Interrupted {
        /// The oldest.
        codelet: String,
        /// [`Self::TimedOut`] or [`Self::Cancelled`].
        cause: Box<Error>,
    },

    /// A task called a `@fail` function, or [`Spawner::fail`](crate::cpu::Spawner::fail). If several did,
    /// this has one of their codes: on a GPU, the greatest.
    #[error("a task failed with code {code}")]
    Task {
        /// What the task passed.
        code: u32,
    },

    /// A task stopped the run early, so a root that returns a value has none.
    #[error("a task stopped the run before its roots had their results")]
    Stopped,

    /// A task's loops made more trips than [`RunOptions::fuel`](crate::RunOptions::fuel).
    #[error("a task ran out of fuel: its loops made more than {fuel} trips")]
    OutOfFuel {
        /// The allowance.
        fuel: u32,
    },

    /// A task spawned or emitted more often than its `@spawns` says.
    #[error("a task spawned or emitted more than the {bound} times that `@spawns` allows")]
    TooManySpawns {
        /// The program's largest `@spawns`.
        bound: u32,
    },

    /// A sum does not fit in 64 bits.
    #[error("a sum overflowed 64 bits")]
    Overflow,

    /// A codelet or task on the CPU panicked.
    #[error("{} panicked: {message}", codelet.as_deref().unwrap_or("a codelet"))]
    Panicked {
        /// The codelet's name, if it is one of a graph's.
        codelet: Option<String>,
        /// The panic's message.
        message: String,
    },

    /// A codelet gave an error of its own.
    #[error("{} failed: {cause}", codelet.as_deref().unwrap_or("a codelet"))]
    Failed {
        /// The codelet's name, if it is one of a graph's.
        codelet: Option<String>,
        /// The error that the codelet returned.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },

    /// A graph is not well behaved.
    #[error("{codelet} {fault}")]
    IllFormed {
        /// The codelet at fault.
        codelet: String,
        /// What is wrong with it.
        fault: String,
    },

    /// Codelets are waiting, and nothing is left that could wake them.
    #[error("the run can go no further: {0}")]
    Stalled(Stall),

    /// A [`SingleAssignment`](crate::cpu::SingleAssignment) already had a value, which it keeps.
    #[error("{variable} was written twice")]
    SecondWrite {
        /// The variable's name.
        variable: String,
    },

    /// What [`agree`](crate::run::agree) found.
    #[error("the two runs differ in {0}")]
    Disagreement(String),

    /// A checkpoint cannot be resumed, or a file is not to be replaced by one. It is left as it is.
    #[error("the checkpoint {path:?} {problem}")]
    BadCheckpoint {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },

    /// A checkpoint could not be written. The file has what it had before.
    #[error("cannot write the checkpoint {path:?}, which is left as it was: {cause}")]
    CheckpointNotWritten {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: String,
    },

    /// Another process of a [cluster](crate::run::Cluster) failed.
    #[error("rank {rank}: {message}")]
    Rank {
        /// The rank that failed.
        rank: u32,
        /// The text of that rank's error.
        message: String,
    },

    /// The runtime caught the device or its driver going wrong.
    #[error("self-check failed: {0}")]
    SelfCheck(String),

    /// The device was lost, ran out of memory, did not answer, or refused a command.
    #[error("GPU error: {0}")]
    Device(String),
}

impl Error {
    /// Flattens the several lines in which wgpu reports an error.
    pub(crate) fn device(error: impl fmt::Display) -> Self {
        Self::Device(error.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub(crate) fn no_thread(error: std::io::Error) -> Self {
        Self::Unsupported(format!("cannot start a thread: {error}"))
    }
}

/// Who waits for what, in a run that can go no further.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stall {
    /// A sentence for each of the first 100 waits.
    pub waits: Vec<String>,
    /// How many there are in all.
    pub count: u64,
}

impl Stall {
    pub(crate) fn of(wait: &str) -> Self {
        Self { waits: vec![wait.into()], count: 1 }
    }

    pub(crate) fn add(&mut self, wait: impl FnOnce() -> String) {
        self.count += 1;
        if self.waits.len() < 100 {
            self.waits.push(wait());
        }
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.waits[..self.waits.len().min(10)];
        write!(f, "{}", shown.join("; "))?;
        match self.count.saturating_sub(shown.len() as u64) {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}
