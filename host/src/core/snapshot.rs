//! The whole state of a run between two intervals, in a form that belongs to no device, launch size or policy.

use serde::{Deserialize, Serialize};
use taskfront_shaders::Program;

use super::pending::Pending;
use super::results::Results;
use crate::Result;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// How many tasks have run.
    pub tasks: u64,
    pub pending: Pending,
    /// What those tasks have found, and what the writable buffers hold.
    #[serde(with = "super::results::sent")]
    pub results: Results,
}

impl Snapshot {
    /// Moves on by an interval. Each rank's part of it has what that rank ran and found, and what it had left. Tasks of the `lent` program
    /// may have left their joins.
    pub fn advance(&mut self, parts: impl Iterator<Item = Self>, lent: Option<&Program>) -> Result<()> {
        self.pending = Pending::at(self.pending.bucket);
        for part in parts {
            self.tasks += part.tasks;
            self.pending.append(part.pending);
            self.results.merge(part.results)?;
        }
        if self.results.was_stopped {
            self.pending = Pending::default();
        } else if let Some(program) = lent {
            self.pending = std::mem::take(&mut self.pending).reunited(program)?;
        }
        // A rank may have ended the interval before it heard that the last bucket had started.
        self.pending.open_bucket(self.pending.bucket);
        self.pending.open_next_bucket();
        Ok(())
    }
}
