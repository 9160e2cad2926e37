//! What a finished run reports.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cluster::Summary;
use super::results::Results;
use crate::{Result, RunOptions};

/// The results and statistics of a run. It dereferences to its [`Results`]: reductions, outputs and buffers.
///
/// On a cluster every rank gets the same results. The statistics of GPUs are sums over this process's, and are 0 if it
/// has none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report<T = ()> {
    /// What the root returned, or each of the roots.
    pub value: T,
    /// The tasks that ran on all devices, roots and continuations included. Work that was rolled back is not counted.
    pub tasks: u64,
    /// The time from when every device was ready until the last task ended. It leaves out compiling and other set-up.
    pub elapsed: Duration,
    /// The tasks that each of this process's CPU threads ran. It is empty if the CPU took no part.
    pub tasks_by_thread: Vec<u64>,
    /// The tasks that each worker of a GPU ran, if the options [asked for that](RunOptions::count_by_worker). With several GPUs, see [`Self::devices`].
    pub tasks_by_worker: Vec<u64>,
    /// The statistics of each of this process's devices: its GPUs, any that the run added, and then the CPU.
    pub devices: Vec<Report>,
    /// The tasks that each process ran. Without a cluster there is one.
    pub ranks: Vec<Rank>,
    /// The pending tasks that a device handed to the others, counted each time.
    pub migrated_tasks: u64,
    /// The code with which the CPU ran the program's WGSL. It is `None` if the CPU took no part, or ran a form in Rust.
    pub cpu_path: Option<taskfront_cpu::Path>,
    /// What each of the program's tasks has done in this process, if it was [profiled](crate::Source::profiled).
    pub profile: Vec<TaskProfile>,

    /// The time that the GPUs spent in dispatches, if their adapters have timestamps.
    pub device_time: Option<Duration>,
    /// The GPUs' launch size.
    pub workgroups: u32,
    /// The dispatches in which tasks ran.
    pub epochs: u64,
    /// The share of the GPUs' lanes, over all taskfronts, that had a task: 0 to 1. The CPU's own report has that of its vectors.
    pub lane_utilization: f64,
    /// The tasks that were moved from a GPU to the host for want of room, counted each time.
    pub spilled_tasks: u64,
    /// The acquires and releases of the GPUs' queues.
    pub sync_ops: SyncOps,

    /// How many of the tasks had run before the checkpoint that the run resumed. The other statistics leave them out.
    pub resumed_tasks: u64,
    /// How many checkpoints were written, not counting the first.
    pub checkpoints: u64,
    /// The longest that a snapshot held the devices up. Its file is written while they go on.
    pub longest_pause: Duration,
    /// How often a device failed, and the run went back to its last snapshot.
    pub rollbacks: u64,
    /// The first hundred [warnings](RunOptions::on_warning).
    pub warnings: Vec<String>,
    pub(crate) results: Results,
}

impl Report {
    /// Adds the statistics of `more` work on the same device.
    pub(crate) fn add(&mut self, more: &Self) {
        let lanes = |report: &Self| {
            if report.tasks == 0 { 0.0 } else { report.tasks as f64 / report.lane_utilization }
        };
        self.lane_utilization = (self.tasks + more.tasks) as f64 / (lanes(self) + lanes(more)).max(1.0);
        let earlier = if self.workgroups == 0 { Some(Duration::ZERO) } else { self.device_time };
        self.device_time = earlier.zip(more.device_time).map(|(earlier, more)| earlier + more);
        (self.workgroups, self.cpu_path) = (more.workgroups, more.cpu_path);
        TaskProfile::add_all(&mut self.profile, &more.profile);
        add_each(&mut self.tasks_by_worker, &more.tasks_by_worker);
        self.tasks += more.tasks;
        self.elapsed += more.elapsed;
        self.epochs += more.epochs;
        self.spilled_tasks += more.spilled_tasks;
        self.sync_ops.subgroup += more.sync_ops.subgroup;
        self.sync_ops.workgroup += more.sync_ops.workgroup;
        self.sync_ops.device += more.sync_ops.device;
    }
}

impl Report<Vec<u32>> {
    /// The report of this `rank`, whose `devices` have these statistics.
    pub(super) fn of_run(
        mut summary: Summary,
        mut devices: Vec<Report>,
        rank: u32,
        has_values: bool,
        options: &RunOptions,
    ) -> Result<Self> {
        let interruption = summary.interruption.map(|fault| options.tolerate(fault.0)).transpose()?;
        summary.results.interrupt(interruption, has_values)?;
        let (counts, mut gpus) = (&summary.ranks[rank as usize], Report::default());
        devices.iter().filter(|device| device.workgroups > 0).for_each(|device| gpus.add(device));
        // A device has also counted the intervals that another rank has lost.
        let tasks = counts.tasks_by_gpu.iter().copied().chain([counts.tasks_by_thread.iter().sum()]);
        devices.iter_mut().zip(tasks).for_each(|(device, tasks)| device.tasks = tasks);
        let mut profile = Vec::new();
        devices.iter().for_each(|device| TaskProfile::add_all(&mut profile, &device.profile));
        Ok(Self {
            profile,
            tasks: summary.tasks,
            elapsed: summary.elapsed,
            tasks_by_thread: counts.tasks_by_thread.clone(),
            workgroups: devices.iter().map(|device| device.workgroups).sum(),
            cpu_path: devices.last().and_then(|cpu| cpu.cpu_path),
            devices,
            ranks: summary.ranks,
            migrated_tasks: summary.migrated_tasks,
            resumed_tasks: summary.resumed_tasks,
            checkpoints: summary.checkpoints,
            longest_pause: summary.longest_pause,
            rollbacks: summary.rollbacks,
            warnings: summary.warnings,
            results: summary.results,
            ..gpus.map(|()| summary.values)
        })
    }
}

impl<T> Report<T> {
    /// This report, with `change` applied to its value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        Report {
            value: change(self.value),
            tasks: self.tasks,
            elapsed: self.elapsed,
            tasks_by_thread: self.tasks_by_thread,
            tasks_by_worker: self.tasks_by_worker,
            devices: self.devices,
            ranks: self.ranks,
            migrated_tasks: self.migrated_tasks,
            cpu_path: self.cpu_path,
            profile: self.profile,
            device_time: self.device_time,
            workgroups: self.workgroups,
            epochs: self.epochs,
            lane_utilization: self.lane_utilization,
            spilled_tasks: self.spilled_tasks,
            sync_ops: self.sync_ops,
            resumed_tasks: self.resumed_tasks,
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

impl<T> DerefMut for Report<T> {
    fn deref_mut(&mut self) -> &mut Results {
        &mut self.results
    }
}

/// What one of a program's tasks has done in a run, with all the parts into which its waits have split it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TaskProfile {
    /// The task's name.
    pub task: String,
    /// How often it has started, whether it was queued or inlined.
    pub count: u64,
    /// Its time. The CPU measures that on each thread. A GPU's time is shared out by the operations of each taskfront's slowest lane.
    pub time: Duration,
    /// The lanes that have run it, and all the lanes of those taskfronts or vectors.
    pub(crate) lanes: [u64; 2],
}

impl TaskProfile {
    /// The share of the lanes that it has had, in the taskfronts or vectors that it was in: 0 to 1.
    pub fn lane_utilization(&self) -> f64 {
        self.lanes[0] as f64 / self.lanes[1].max(1) as f64
    }

    /// One for each task of `program`, if that is profiled.
    pub(crate) fn blank(program: &taskfront_shaders::Program) -> Vec<Self> {
        let tasks = program.declared_tasks().iter().filter(|_| program.is_profiled());
        tasks.map(|task| Self { task: task.name.clone(), ..Self::default() }).collect()
    }

    pub(crate) fn add_all(all: &mut Vec<Self>, more: &[Self]) {
        all.resize_with(all.len().max(more.len()), Self::default);
        for (one, more) in all.iter_mut().zip(more) {
            let lanes = [0, 1].map(|place| one.lanes[place] + more.lanes[place]);
            *one = Self {
                task: more.task.clone(),
                count: one.count + more.count,
                time: one.time + more.time,
                lanes,
            };
        }
    }
}

/// The tasks that one process of a run has run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rank {
    /// The tasks on each of its CPU threads.
    pub tasks_by_thread: Vec<u64>,
    /// The tasks on each of its GPUs, and then on each device that the run added.
    pub tasks_by_gpu: Vec<u64>,
}

impl Rank {
    /// The tasks on all of its devices.
    pub fn tasks(&self) -> u64 {
        self.tasks_by_thread.iter().chain(&self.tasks_by_gpu).sum()
    }

    pub(super) fn add(&mut self, more: &Self) {
        add_each(&mut self.tasks_by_thread, &more.tasks_by_thread);
        add_each(&mut self.tasks_by_gpu, &more.tasks_by_gpu);
    }
}

fn add_each(totals: &mut Vec<u64>, more: &[u64]) {
    totals.resize(totals.len().max(more.len()), 0);
    totals.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

/// The acquires and releases of a GPU's queues by scope, counted by the shader as each worker made them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncOps {
    /// The operations at sub-group scope.
    pub subgroup: u64,
    /// The operations at work-group scope.
    pub workgroup: u64,
    /// The operations at device scope.
    pub device: u64,
}
