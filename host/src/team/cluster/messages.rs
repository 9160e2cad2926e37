//! What ranks say to each other. All of them are one build, so none of this is a stored format.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::thief::Note;
use crate::{
    Error,
    store::Packed,
    team::{course::Record, identity::Identity, leg::Haul},
};

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// From any rank to any, in the leg of this number.
    Peer(u64, Peer),

    /// Between rank 0 and another: the sender has dropped its cluster.
    Gone,

    // From rank 0.
    Order(Order),
    Recall,

    // To rank 0.
    Ready(Result<Identity, Fault>),
    /// With how many more `Peer` messages the rank had sent than heard.
    Haul(Box<Haul>, i64),
    /// For each of those that came after that: the tasks in it.
    Late(Packed),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Peer {
    Stealing(Note<Packed>),
    /// By output.
    Bounds(Vec<Option<u32>>),
    /// The tasks that the sender has run in this leg.
    Progress(u64),
}

#[derive(Serialize, Deserialize)]
pub(in crate::team) enum Order {
    Leg { horizon: u32, is_retry: bool },
    End(Result<Box<Record>, Fault>),
}

impl Peer {
    pub fn into_tasks(self) -> Packed {
        if let Self::Stealing(Note::Loot { tasks, .. }) = self { tasks } else { Packed::default() }
    }
}

/// An error that can be sent. Those that a caller may act on arrive as they are, and the rest as [`Error::Rank`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Sent", into = "Sent")]
pub(in crate::team) struct Fault(pub Error);

#[derive(Serialize, Deserialize)]
enum Sent {
    Task(u32),
    TimedOut(Duration),
    Cancelled,
    MemoryLimit(u64),
    Other(u32, String),
}

impl Fault {
    /// For one that has come from `rank`.
    pub fn of_rank(self, rank: u32) -> Self {
        Self(if let Error::Rank { message, .. } = self.0 { Error::Rank { rank, message } } else { self.0 })
    }
}

impl From<Fault> for Sent {
    fn from(Fault(error): Fault) -> Self {
        match error {
            Error::Task { code } => Self::Task(code),
            Error::TimedOut(timeout) => Self::TimedOut(timeout),
            Error::Cancelled => Self::Cancelled,
            Error::MemoryLimit { limit } => Self::MemoryLimit(limit),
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
            Sent::MemoryLimit(limit) => Error::MemoryLimit { limit },
            Sent::Other(rank, message) => Error::Rank { rank, message },
        })
    }
}
