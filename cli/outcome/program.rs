//! What the run of a program adds to an outcome.

use std::time::Duration;

use serde_json::{Value, json};
use taskfront::run::Rank;
use taskfront::{Program, Report};

use super::{CpuCode, GpuOutcome};

pub struct ProgramOutcome {
    /// This process's GPUs, and the tasks of its threads.
    pub gpus: Vec<GpuOutcome>,
    pub threads: Vec<u64>,
    /// How the CPU has run the WGSL, if it was the only device and has.
    pub cpu: Option<CpuCode>,
    pub is_serial: bool,
    pub ranks: Vec<Rank>,
    pub resumed_tasks: u64,
    migrated_tasks: u64,
    checkpoints: u64,
    longest_pause: Duration,
    rollbacks: u64,
}

impl ProgramOutcome {
    pub fn new<T>(program: &Program, report: &Report<T>, is_serial: bool) -> Self {
        let gpus = program.gpus().iter().zip(report.devices.clone()).map(GpuOutcome::new).collect();
        let &Report { resumed_tasks, migrated_tasks, checkpoints, longest_pause, rollbacks, .. } = report;
        let (threads, ranks) = (report.tasks_by_thread.clone(), report.ranks.clone());
        let cpu = CpuCode::new(program, report);
        Self {
            gpus,
            threads,
            cpu,
            is_serial,
            ranks,
            resumed_tasks,
            migrated_tasks,
            checkpoints,
            longest_pause,
            rollbacks,
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let Self { ranks, resumed_tasks, checkpoints, longest_pause, rollbacks, .. } = self;
        let tasks = ranks.iter().map(Rank::tasks);
        let (least, most) = (tasks.clone().min().unwrap_or(0), tasks.max().unwrap_or(0));
        [
            (ranks.len() > 1).then(|| {
                format!("Ranks:     {}, with {least} to {most} tasks each; the above is rank 0", ranks.len())
            }),
            (*resumed_tasks > 0).then(|| format!("Resumed:   after {resumed_tasks} tasks")),
            (*checkpoints > 0).then(|| {
                format!(
                    "Saved:     checkpoints written {checkpoints}, longest pause {:.3} s",
                    longest_pause.as_secs_f64()
                )
            }),
            (*rollbacks > 0).then(|| format!("Rollbacks: {rollbacks}")),
        ]
        .into_iter()
        .flatten()
    }

    pub fn workers(&self) -> Vec<Value> {
        let mut workers = Vec::new();
        for (rank, counts) in self.ranks.iter().enumerate() {
            for (kind, tasks) in [("cpu", &counts.tasks_by_thread), ("gpu", &counts.tasks_by_gpu)] {
                workers
                    .extend(tasks.iter().map(|tasks| json!({ "kind": kind, "tasks": tasks, "rank": rank })));
            }
        }
        workers
    }

    pub fn json(&self) -> Value {
        json!({
            "ranks": self.ranks.len(),
            "resumed_tasks": self.resumed_tasks,
            "migrated_tasks": self.migrated_tasks,
            "checkpoints": self.checkpoints,
            "longest_pause_seconds": self.longest_pause.as_secs_f64(),
            "rollbacks": self.rollbacks,
        })
    }
}
