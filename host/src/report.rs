//! What a finished run reports.

use std::{ops::Deref, time::Duration};

use crate::Results;

/// The results and statistics of a run on a GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<T = ()> {
    /// What the root returned, or each of the roots.
    pub value: T,
    /// The tasks that ran, roots and continuations included.
    pub tasks: u64,
    /// The time from the first epoch to the last, without compiling or allocating the queues.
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
    pub(crate) results: Results,
}

impl Report {
    /// Of a GPU that has done nothing.
    pub(crate) fn blank() -> Self {
        let (elapsed, sync_ops, results) = Default::default();
        Self {
            value: (),
            tasks: 0,
            elapsed,
            device_time: Some(elapsed),
            workgroups: 0,
            epochs: 0,
            lane_utilization: 0.0,
            spilled_tasks: 0,
            sync_ops,
            results,
        }
    }

    /// Adds the statistics of `more` work on the same GPU.
    pub(crate) fn add(&mut self, more: &Self) {
        let lanes = |own: &Self| if own.tasks == 0 { 0.0 } else { own.tasks as f64 / own.lane_utilization };
        self.lane_utilization = (self.tasks + more.tasks) as f64 / (lanes(self) + lanes(more)).max(1.0);
        self.device_time = self.device_time.zip(more.device_time).map(|(own, more)| own + more);
        self.workgroups = more.workgroups;
        self.tasks += more.tasks;
        self.elapsed += more.elapsed;
        self.epochs += more.epochs;
        self.spilled_tasks += more.spilled_tasks;
        self.sync_ops.subgroup += more.sync_ops.subgroup;
        self.sync_ops.workgroup += more.sync_ops.workgroup;
        self.sync_ops.device += more.sync_ops.device;
    }
}

impl<T> Report<T> {
    /// The same report with another value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        let Self {
            value,
            tasks,
            elapsed,
            device_time,
            workgroups,
            epochs,
            lane_utilization,
            spilled_tasks,
            sync_ops,
            results,
        } = self;
        Report {
            value: change(value),
            tasks,
            elapsed,
            device_time,
            workgroups,
            epochs,
            lane_utilization,
            spilled_tasks,
            sync_ops,
            results,
        }
    }
}

impl<T> Deref for Report<T> {
    type Target = Results;

    fn deref(&self) -> &Results {
        &self.results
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
