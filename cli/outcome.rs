//! What every workload reports about how it ran.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use taskfront::{Adapter, Layer, Policy, Program, Report, Variant, cpu};

pub struct Outcome {
    pub tasks: u64,
    pub elapsed: Duration,
    pub setup: Duration,
    pub on: On,
}

pub enum On {
    Gpu(Box<GpuOutcome>),
    /// Each thread's tasks.
    Cpu(Vec<u64>),
    Serial,
}

pub struct GpuOutcome {
    pub adapter: Adapter,
    pub variant: Variant,
    pub report: Report,
}

/// The adapter's name, and whether it is software.
pub fn adapter_label(adapter: &Adapter) -> String {
    format!("{}{}", adapter.name(), if adapter.is_software() { ", a software adapter" } else { "" })
}

pub fn cpu_label(threads: u32) -> String {
    format!("the CPU executor, on {threads} thread{}", if threads == 1 { "" } else { "s" })
}

pub fn adapter_json(adapter: &Adapter) -> Value {
    json!({ "name": adapter.name(), "software": adapter.is_software() })
}

/// The fields of `first`, then those of `second`. Both must be objects.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

/// Why portable HRF-direct is no measure of the policy.
pub const PORTABLE_DIRECT: &str = "in the portable layer HRF-direct hands every task over between dispatches, so its \
     cost is dispatch overhead, and its ratio to HRF-indirect is not the HRF paper's";

impl Outcome {
    pub fn on_gpu<T>(program: &Program, report: Report<T>, setup: Duration) -> Self {
        Self {
            tasks: report.tasks,
            elapsed: report.elapsed,
            setup,
            on: On::Gpu(Box::new(GpuOutcome {
                adapter: program.gpu().adapter().clone(),
                variant: program.variant(),
                report: report.map(drop),
            })),
        }
    }

    /// For a command that `started` then, and has just run.
    pub fn on_cpu<T>(report: cpu::Report<T>, started: Instant) -> Self {
        let cpu::Report { tasks, elapsed, tasks_by_thread, .. } = report;
        Self {
            tasks,
            elapsed,
            setup: started.elapsed().saturating_sub(elapsed),
            on: On::Cpu(tasks_by_thread),
        }
    }

    /// Times `run`, which gives its answer and its count of tasks, for a command that `started` then.
    pub fn serial<T, E>(started: Instant, run: impl FnOnce() -> Result<(T, u64), E>) -> Result<(T, Self), E> {
        let setup = started.elapsed();
        let (answer, tasks) = run()?;
        Ok((answer, Self { tasks, elapsed: started.elapsed() - setup, setup, on: On::Serial }))
    }

    pub fn gpu(&self) -> Option<&GpuOutcome> {
        if let On::Gpu(gpu) = &self.on { Some(gpu) } else { None }
    }

    pub fn per_second(&self) -> f64 {
        self.tasks as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    pub fn caveat(&self) -> Option<&'static str> {
        let Variant { layer, policy, .. } = self.gpu()?.variant;
        ((layer, policy) == (Layer::Portable, Policy::Direct)).then_some(PORTABLE_DIRECT)
    }

    pub fn text(&self) -> String {
        let GpuOutcome { adapter, variant, report } = match &self.on {
            On::Gpu(gpu) => &**gpu,
            On::Cpu(threads) => return format!("Device:    {}", cpu_label(threads.len() as u32)),
            On::Serial => return "Device:    serial, on one CPU thread".into(),
        };
        let ops = report.sync_ops;
        format!(
            "Device:    {}\n\
             Scheduler: {variant}\n\
             Run:       {} work-groups, {} epochs, lane utilization {:.3}, {} tasks spilled, set-up {:.2} s\n\
             Sync ops:  {} sub-group, {} work-group, {} device",
            adapter_label(adapter),
            report.workgroups,
            report.epochs,
            report.lane_utilization,
            report.spilled_tasks,
            self.setup.as_secs_f64(),
            ops.subgroup,
            ops.workgroup,
            ops.device,
        )
    }

    pub fn json(&self) -> Value {
        let (device, kind, workers) = match &self.on {
            On::Gpu(_) => ("gpu", "gpu", vec![self.tasks]),
            On::Cpu(threads) => ("cpu", "cpu", threads.clone()),
            On::Serial => ("serial", "cpu", vec![self.tasks]),
        };
        let common = json!({
            "device": device,
            "seconds": self.elapsed.as_secs_f64(),
            "setup_seconds": self.setup.as_secs_f64(),
            "tasks": self.tasks,
            "workers": workers.iter().map(|tasks| json!({ "kind": kind, "tasks": tasks })).collect::<Value>(),
        });
        let Some(GpuOutcome { adapter, variant, report }) = self.gpu() else { return common };
        let ops = report.sync_ops;
        let on_gpu = json!({
            "adapter": adapter_json(adapter),
            "policy": variant.policy.to_string(),
            "sync": variant.layer.to_string(),
            "chains": variant.chains,
            "worker": variant.worker.to_string(),
            "lanes": variant.lanes,
            "workgroups": report.workgroups,
            "epochs": report.epochs,
            "lane_utilization": report.lane_utilization,
            "spilled_tasks": report.spilled_tasks,
            "sync_ops": { "subgroup": ops.subgroup, "workgroup": ops.workgroup, "device": ops.device },
        });
        merged(common, on_gpu)
    }
}
