//! What the depot's lock guards.

use std::sync::Arc;

use taskfront_shaders::Program;

use super::snapshot::Snapshot;
use crate::{Error, Results, cpu::crew::Crew, forest::Forest, store::Store};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Starting,
    Hungry,
    Busy,
    /// It wants no work for a while.
    Resting,
}

#[derive(Default)]
pub(super) struct Member {
    pub status: Status,
    pub is_cpu: bool,
    /// Those that it has run, but for the ones of its `crew`.
    pub tasks: u64,
    pub crew: Option<Arc<Crew>>,
    pub is_submitting: bool,
    /// Whether it is a software adapter with work enough for every core, so that the CPU's workers make way for it.
    pub takes_cores: bool,
}

pub(super) struct State<'a> {
    pub store: Store<'a>,
    /// The bucket that is due.
    pub horizon: u32,
    pub forest: Forest,
    /// The GPUs, and then the CPU.
    pub members: Vec<Member>,
    /// Of the work that members have finished.
    pub results: Results,
    /// The writable buffers, once the member that had them has left.
    pub buffers: Vec<Vec<u32>>,
    pub migrated_tasks: u64,
    /// Whether another rank has taken from the stock since a GPU last filled it.
    pub was_robbed: bool,
    /// By the governor.
    pub is_gated: bool,
    /// Members take work only once all are ready, and hand all of it back once they are recalled.
    pub is_open: bool,
    pub is_recalled: bool,
    /// With the number of the GPU whose it is.
    pub failure: Option<(Option<usize>, Error)>,
}

impl Member {
    pub fn tasks_so_far(&self) -> u64 {
        self.tasks + self.crew.iter().flat_map(|crew| crew.tasks_by_thread()).sum::<u64>()
    }
}

impl<'a> State<'a> {
    pub fn count(&self, status: Status) -> usize {
        self.members.iter().filter(|member| member.status == status).count()
    }

    pub fn cpu(&self) -> Option<&Member> {
        self.members.iter().find(|member| member.is_cpu)
    }

    /// Those that the members have run.
    pub fn tasks(&self) -> u64 {
        self.members.iter().map(Member::tasks_so_far).sum()
    }

    pub fn has_due(&self) -> bool {
        self.store.has_due() || !self.forest.tasks.is_empty()
    }

    /// Whether no task is due, here or with a member.
    pub fn is_idle(&self) -> bool {
        self.count(Status::Busy) == 0 && !self.has_due()
    }

    pub fn fail(&mut self, gpu: Option<usize>, error: Error) {
        self.failure.get_or_insert((gpu, error));
        self.is_recalled = true;
    }

    /// Once every member has left: what they ran and found, and what is still to run.
    pub fn take_snapshot(&mut self, program: &'a Program) -> Snapshot {
        Snapshot {
            tasks: self.tasks(),
            horizon: self.horizon,
            pending: std::mem::replace(&mut self.store, Store::new(program)).pack(self.horizon),
            forest: std::mem::take(&mut self.forest),
            findings: std::mem::take(&mut self.results).into(),
            buffers: std::mem::take(&mut self.buffers),
        }
    }
}
