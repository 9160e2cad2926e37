//! What a team's finished run reports.

use std::{ops::Deref, time::Duration};

use crate::Results;

/// The results and statistics of a run by a [`Team`](super::Team).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<T = ()> {
    /// What the root returned, or each of the roots.
    pub value: T,
    /// The tasks that ran, on all devices.
    pub tasks: u64,
    /// The time from when every device was ready to the last task.
    pub elapsed: Duration,
    /// Each CPU thread's share of the tasks. Empty if the team has no CPU.
    pub tasks_by_thread: Vec<u64>,
    /// Each GPU's statistics. Their results are in this report's own.
    pub gpus: Vec<crate::Report>,
    /// The pending tasks that a device handed to the others, counted each time.
    pub migrated_tasks: u64,
    pub(super) results: Results,
}

impl<T> Report<T> {
    /// The same report with another value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        let Self { value, tasks, elapsed, tasks_by_thread, gpus, migrated_tasks, results } = self;
        Report { value: change(value), tasks, elapsed, tasks_by_thread, gpus, migrated_tasks, results }
    }
}

impl<T> Deref for Report<T> {
    type Target = Results;

    fn deref(&self) -> &Results {
        &self.results
    }
}
