//! How the CPU has run a program's WGSL.

use std::time::Duration;

use serde_json::{Value, json};
use taskfront::cpu::Path;
use taskfront::{Program, Report};

pub struct CpuCode {
    pub path: Path,
    lane_utilization: f64,
}

impl CpuCode {
    /// It is `None` if the run had a GPU, or ran a form in Rust.
    pub fn new<T>(program: &Program, report: &Report<T>) -> Option<Self> {
        let cpu = report.devices.last().filter(|_| program.gpus().is_empty())?;
        Some(Self { path: report.cpu_path?, lane_utilization: cpu.lane_utilization })
    }

    pub fn text(&self, setup: Duration) -> String {
        let (path, used, setup) = (self.path, self.lane_utilization, setup.as_secs_f64());
        format!("Run:       {path} code, lane utilization {used:.3}, set-up {setup:.2} s")
    }

    /// Every field that a GPU has, since scripts read them from a run on any device. A thread stands for a work-group.
    pub fn json(&self, threads: usize) -> Value {
        json!({
            "cpu_path": self.path.to_string(),
            "adapter": { "name": "CPU", "software": true },
            "policy": "none",
            "sync": "threads",
            "chains": true,
            "worker": "thread",
            "lanes": self.path.lanes(),
            "workgroups": threads,
            "epochs": 0,
            "lane_utilization": self.lane_utilization,
            "spilled_tasks": 0,
            "sync_ops": { "subgroup": 0, "workgroup": 0, "device": 0 },
        })
    }
}
