//! What ranks say to each other. All of them are one build, so none of this is a stored format.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use web_time::SystemTime;

use super::thief::StealMessage;
use crate::Error;
use crate::core::checkpoint::Identity;
use crate::core::error::TaskFailure;
use crate::core::memory::{Changes, Update, Written};
use crate::core::pending::Pending;
use crate::core::report::Rank;
use crate::core::results::Results;
use crate::core::snapshot::Snapshot;
use crate::core::trace::Recording;

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// From any rank to any, in the interval of this number.
    Peer(u64, Peer),

    /// Between rank 0 and another: the sender has dropped its cluster.
    Gone,

    // From rank 0.
    Command(Command),
    /// End the interval, and hand in its result.
    Recall,

    // To rank 0.
    Ready(Result<Arrival, Fault>),
    /// A rank's result, and how many more `Peer` messages the rank had sent than received. Then the rest of its log.
    Result(Box<RankResult>, i64, Option<Changes>),
    /// The tasks in one `Peer` message that came after that.
    Late(Pending),
}

#[derive(Serialize, Deserialize)]
#[allow(
    clippy::large_enum_variant,
    reason = "nearly all are of the large variant, and each is soon sent or handled"
)]
pub(super) enum Peer {
    /// With what the receiver must know of memory, and in a traced run when it was sent.
    Stealing(StealMessage<Pending>, Option<Changes>, Option<SystemTime>),
    /// The best key of each output.
    Bounds(Vec<Option<u32>>),
    /// The tasks that the sender has run in this interval.
    Progress(u64),
}

impl Peer {
    pub fn into_tasks(self) -> Pending {
        match self {
            Self::Stealing(StealMessage::Stolen { tasks, .. } | StealMessage::Posted(tasks), ..) => tasks,
            _ => Pending::default(),
        }
    }
}

/// What a rank says as it comes to a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub identity: Identity,
    /// The digest of its parts of the partitioned buffers.
    pub parts: u64,
    pub devices: u32,
    /// Whether it expects those buffers whole at the end.
    pub wants_whole_buffers: bool,
}

/// What every rank must agree on, for all of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    /// By rank, the devices that it has started with.
    pub devices: Vec<u32>,
    /// Whether rank 0 gathers the partitioned buffers for each snapshot, and whether it then gives them whole to all.
    pub gathers: bool,
    pub shares_whole_buffers: bool,
    pub is_traced: bool,
}

/// Each has what has become of the buffers in the last interval, unless that `is_lost`.
#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    Start { bucket: u32, is_lost: bool, terms: Terms, update: Update },
    End { summary: Result<Box<Summary>, Fault>, is_lost: bool, update: Update },
}

/// What a rank has at the end of an interval.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RankResult {
    /// What it ran and found in this interval, and what it had left.
    pub part: Snapshot,
    pub tasks: Rank,
    pub migrated_tasks: u64,
    pub trouble: Option<Trouble>,
    pub written: Written,
    pub trace: Option<Recording>,
}

#[derive(Serialize, Deserialize)]
pub enum Trouble {
    /// The run must stop, but nothing is lost.
    Interrupted(Fault),
    /// The interval is lost, as this warning says, and the rank is ready for another.
    RolledBack(String),
    Failed(Fault),
}

impl From<Trouble> for RankResult {
    fn from(trouble: Trouble) -> Self {
        Self { trouble: Some(trouble), ..Self::default() }
    }
}

impl RankResult {
    pub fn failed(error: Error) -> Self {
        Trouble::Failed(Fault(error)).into()
    }
}

/// The end of a run, from which every rank makes its report. The fields are those of `Report`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub tasks: u64,
    pub values: Vec<u32>,
    #[serde(with = "crate::core::results::sent")]
    pub results: Results,
    pub interruption: Option<Fault>,
    pub resumed_tasks: u64,
    pub elapsed: Duration,
    pub ranks: Vec<Rank>,
    pub migrated_tasks: u64,
    pub checkpoints: u64,
    pub longest_pause: Duration,
    pub rollbacks: u64,
    pub warnings: Vec<String>,
}

/// An error that can be sent. Those that a caller may act on arrive as they are, and the rest as [`Error::Rank`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Sent", into = "Sent")]
pub struct Fault(pub Error);

#[derive(Serialize, Deserialize)]
enum Sent {
    Task(u32),
    TimedOut(Duration),
    Cancelled,
    MemoryLimit(u64),
    NotOwned(u32),
    Other(u32, String),
    /// Its cause, file, line, task and arguments.
    InTask(Box<Fault>, String, u32, String, String),
}

impl Fault {
    /// For one that has come from `rank`.
    pub fn of_rank(self, rank: u32) -> Self {
        Self(match self.0 {
            Error::Rank { message, .. } => Error::Rank { rank, message },
            Error::InTask(failure) => {
                TaskFailure { cause: Self(failure.cause).of_rank(rank).0, ..*failure }.into()
            }
            other => other,
        })
    }
}

impl From<Fault> for Sent {
    fn from(Fault(error): Fault) -> Self {
        match error {
            Error::Task { code } => Self::Task(code),
            Error::TimedOut(timeout) => Self::TimedOut(timeout),
            Error::Cancelled => Self::Cancelled,
            Error::NotOwned { index } => Self::NotOwned(index),
            Error::MemoryLimit { limit } => Self::MemoryLimit(limit),
            Error::InTask(failure) => {
                let TaskFailure { cause, file, line, task, arguments, .. } = *failure;
                Self::InTask(Fault(cause).into(), file, line, task, arguments)
            }
            Error::Rank { rank, message } => Self::Other(rank, message),
            other => Self::Other(0, other.to_string()),
        }
    }
}

impl From<Sent> for Fault {
    fn from(sent: Sent) -> Self {
        Self(match sent {
            Sent::Task(code) => Error::Task { code },
            Sent::TimedOut(timeout) => Error::TimedOut(timeout),
            Sent::Cancelled => Error::Cancelled,
            Sent::NotOwned(index) => Error::NotOwned { index },
            Sent::MemoryLimit(limit) => Error::MemoryLimit { limit },
            Sent::InTask(cause, file, line, task, arguments) => {
                TaskFailure::new(cause.0, file, line, task, arguments).into()
            }
            Sent::Other(rank, message) => Error::Rank { rank, message },
        })
    }
}
