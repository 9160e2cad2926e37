//! The kind of device and policy that a shader is composed for.

use crate::{Layer, Policy, Program};

/// What a shader is composed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The scopes of its queues.
    pub policy: Policy,
    /// What they synchronise with. The scoped layer needs sub-groups as its workers.
    pub layer: Layer,
    /// What owns a queue and runs a taskfront.
    pub worker: Worker,
    /// A worker's width: a power of two from 4 to 128.
    pub lanes: u32,
}

/// What owns a queue and runs a taskfront.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worker {
    /// Each sub-group.
    Subgroup {
        /// How many make a work-group: 1 to 8.
        per_group: u32,
    },
    /// Each work-group.
    Workgroup,
}

impl Target {
    /// The workers in a work-group.
    pub fn workers_per_group(&self) -> u32 {
        match self.worker {
            Worker::Subgroup { per_group } => per_group,
            Worker::Workgroup => 1,
        }
    }

    /// Whether a task never runs in the dispatch that spawned it. A dispatch boundary is the portable
    /// layer's only synchronisation of device scope, and HRF-direct needs that scope for every task.
    pub fn runs_one_generation(&self) -> bool {
        (self.layer, self.policy) == (Layer::Portable, Policy::Direct)
    }

    /// A work-group slot serves a pair of workers.
    pub(crate) fn group_slots(&self) -> u32 {
        (self.workers_per_group() / 2).max(1)
    }

    /// An upper bound on the work-group memory that the shader for `program` takes.
    pub fn workgroup_bytes(&self, program: &Program) -> u32 {
        let rows = self.group_slots() + u32::from(self.worker == Worker::Workgroup);
        let summarising = 2 * self.workers_per_group();
        (rows * program.entry_words() + 2).max(summarising) * self.lanes * 4 + 256
    }
}
