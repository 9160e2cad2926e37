//! What a team's finished run reports.

use std::{ops::Deref, time::Duration};

use serde::{Deserialize, Serialize};

use crate::Results;

/// The results and statistics of a run by a [`Team`](super::Team). Every rank gets the same results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<T = ()> {
    /// What the root returned, or each of the roots.
    pub value: T,
    /// The tasks that ran, on all devices and since the roots. Work that was rolled back is not counted anywhere.
    pub tasks: u64,
    /// Those of them that had run before the checkpoint that it resumed. The other statistics leave them out.
    pub resumed_tasks: u64,
    /// The time from when every device was ready to the last task.
    pub elapsed: Duration,
    /// Each of this process's CPU threads' share of the tasks. Empty if the CPU took no part.
    pub tasks_by_thread: Vec<u64>,
    /// Each of its GPUs' statistics. Their results are in this report's own.
    pub gpus: Vec<crate::Report>,
    /// What each process ran. Without a cluster there is one.
    pub ranks: Vec<Rank>,
    /// The pending tasks that a device handed to the others, counted each time.
    pub migrated_tasks: u64,
    /// Those that were written after the run had started, the last one included.
    pub checkpoints: u64,
    /// The longest that a snapshot held the devices up. Its file is written while they go on.
    pub longest_pause: Duration,
    /// How often a GPU failed, and the run went back to its last snapshot.
    pub rollbacks: u64,
    /// The first hundred [warnings](super::Team::on_warning).
    pub warnings: Vec<String>,
    pub(super) results: Results,
}

/// The tasks that one process of a run has run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rank {
    /// On each of its CPU threads.
    pub tasks_by_thread: Vec<u64>,
    /// On each of its GPUs.
    pub tasks_by_gpu: Vec<u64>,
}

impl Rank {
    /// On all of them.
    pub fn tasks(&self) -> u64 {
        self.tasks_by_thread.iter().chain(&self.tasks_by_gpu).sum()
    }

    pub(super) fn add(&mut self, more: &Self) {
        for (own, more) in
            [(&mut self.tasks_by_thread, &more.tasks_by_thread), (&mut self.tasks_by_gpu, &more.tasks_by_gpu)]
        {
            own.resize(own.len().max(more.len()), 0);
            own.iter_mut().zip(more).for_each(|(own, more)| *own += more);
        }
    }
}

impl<T> Report<T> {
    /// The same report with another value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        Report {
            value: change(self.value),
            tasks: self.tasks,
            resumed_tasks: self.resumed_tasks,
            elapsed: self.elapsed,
            tasks_by_thread: self.tasks_by_thread,
            gpus: self.gpus,
            ranks: self.ranks,
            migrated_tasks: self.migrated_tasks,
            checkpoints: self.checkpoints,
            longest_pause: self.longest_pause,
            rollbacks: self.rollbacks,
            warnings: self.warnings,
            results: self.results,
        }
    }
}

impl<T> Deref for Report<T> {
    type Target = Results;

    fn deref(&self) -> &Results {
        &self.results
    }
}
