//! Why a call failed.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;

use taskfront_shaders::CompileError;

use crate::run::Results;

/// The result of a Taskfront call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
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

    /// A task of a WGSL program has failed. This says which, where and why. Its [cause](Self::cause) is [`Self::MemoryLimit`],
    /// [`Self::Task`], [`Self::OutOfFuel`], [`Self::TooManySpawns`], or one of the next four.
    ///
    /// The [first release's entry points](crate::released), and recorded runs, give the first four by themselves.
    #[error(transparent)]
    InTask(Box<TaskFailure>),

    /// The condition of an `assert` was false.
    #[error("an assertion failed")]
    Assertion,

    /// In a [checked](crate::Source::checked) program, an index was out of range.
    #[error("the index {} is out of range for a length of {length}", index.cast_signed())]
    IndexOutOfRange {
        /// The index, or its bits if it is an `i32`.
        index: u32,
        /// The length of what it indexes.
        length: u32,
    },

    /// In a checked program, an integer was divided by zero.
    #[error("an integer was divided by zero")]
    DivisionByZero,

    /// A task touched an element of a partitioned buffer that its device does not own.
    #[error(
        "the element {index} of a partitioned buffer is not this device's: only a task with `@affinity` for its owner can touch it"
    )]
    NotOwned {
        /// The element's index in the whole buffer.
        index: u32,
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

/// Which task has failed a run, where and why.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}:{line}: {cause}, in {task}({arguments})")]
#[non_exhaustive]
pub struct TaskFailure {
    /// Why it failed.
    pub cause: Error,
    /// The name of the program's source.
    pub file: String,
    /// The line at which it failed, or else that of its name.
    pub line: u32,
    /// The task's name. If memory ran out, it is that of a task that was next to run.
    pub task: String,
    /// What the task was given, as in `n = 3, place = [1, 2]`. It is `…` if the task had waited, and had not kept that.
    pub arguments: String,
    /// What the run's tasks had emitted and reduced in this process by then.
    pub results: Results,
    /// The error that the first release gave, if that is not `cause`. It may be another task's.
    pub(crate) as_released: Option<Error>,
}

impl TaskFailure {
    pub(crate) fn new(cause: Error, file: String, line: u32, task: String, arguments: String) -> Self {
        Self { cause, file, line, task, arguments, results: Results::default(), as_released: None }
    }
}

impl From<TaskFailure> for Error {
    fn from(failure: TaskFailure) -> Self {
        Self::InTask(failure.into())
    }
}

impl Error {
    /// Why the task failed, if this is [`Self::InTask`], and otherwise this error itself.
    pub fn cause(&self) -> &Self {
        if let Self::InTask(failure) = self { &failure.cause } else { self }
    }

    /// As the first release gave it, if that had such an error.
    #[doc(hidden)]
    pub fn into_released(self) -> Self {
        match self {
            Self::InTask(failure)
                if !matches!(
                    failure.cause,
                    Self::Assertion | Self::IndexOutOfRange { .. } | Self::DivisionByZero
                ) =>
            {
                failure.as_released.unwrap_or(failure.cause)
            }
            other => other,
        }
    }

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
