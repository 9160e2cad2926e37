//! What a finished run reports.

use std::time::Duration;

/// The results and statistics of a run in which every task has run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The tasks that ran, roots included.
    pub tasks: u64,
    /// The time from the first epoch to the last, without compiling or allocating.
    pub elapsed: Duration,
    /// The part of that which the device spent in dispatches, if the adapter has timestamps.
    pub device_time: Option<Duration>,
    /// The launch size.
    pub workgroups: u32,
    /// The dispatches in which tasks ran.
    pub epochs: u64,
    /// The share of lanes, over all taskfronts, that had a task: 0 to 1.
    pub lane_utilization: f64,
    /// The tasks that were moved to the host for want of room, counted each time.
    pub spilled_tasks: u64,
    /// The queues' acquires and releases.
    pub sync_ops: SyncOps,
    pub(crate) reductions: Vec<(String, u64)>,
}

impl Report {
    /// The result of the program's reduction of this name, if it has one.
    ///
    /// A reduction that no task called gives 0, or `u64::MAX` if it is a minimum.
    pub fn reduction(&self, name: &str) -> Option<u64> {
        self.reductions.iter().find(|(own, _)| own == name).map(|&(_, value)| value)
    }
}

/// The queues' acquires and releases by scope, counted by the shader as each worker made them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncOps {
    /// At sub-group scope.
    pub subgroup: u64,
    /// At work-group scope.
    pub workgroup: u64,
    /// At device scope.
    pub device: u64,
}
