//! What every workload reports about how it ran.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use taskfront::{
    Adapter, Layer, Policy, Program, Report, Variant, cpu,
    team::{self, Team},
};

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
    Team {
        gpus: Vec<GpuOutcome>,
        threads: Vec<u64>,
        migrated_tasks: u64,
    },
    /// A graph of tiles with a GPU. Some of its codelets are always the CPU's.
    Graph {
        adapter: Box<Adapter>,
        is_hybrid: bool,
        threads: Vec<u64>,
        gpu_tasks: u64,
    },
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
            on: On::Gpu(Box::new(GpuOutcome::new(program, report.map(drop)))),
        }
    }

    /// For a command that `started` then, and has just run.
    pub fn on_team<T>(team: &Team, report: team::Report<T>, started: Instant) -> Self {
        let team::Report { tasks, elapsed, tasks_by_thread: threads, gpus, migrated_tasks, .. } = report;
        let gpus = team
            .programs()
            .iter()
            .zip(gpus)
            .map(|(program, report)| GpuOutcome::new(program, report))
            .collect();
        Self {
            tasks,
            elapsed,
            setup: started.elapsed().saturating_sub(elapsed),
            on: On::Team { gpus, threads, migrated_tasks },
        }
    }

    /// The same.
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
        self.gpus().first()
    }

    pub fn gpus(&self) -> &[GpuOutcome] {
        match &self.on {
            On::Gpu(gpu) => std::slice::from_ref(gpu),
            On::Team { gpus, .. } => gpus,
            _ => &[],
        }
    }

    /// The tasks of each of the executor's threads.
    pub fn threads(&self) -> &[u64] {
        match &self.on {
            On::Cpu(threads) | On::Team { threads, .. } | On::Graph { threads, .. } => threads,
            _ => &[],
        }
    }

    pub fn per_second(&self) -> f64 {
        self.tasks as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    pub fn caveat(&self) -> Option<&'static str> {
        let Variant { layer, policy, .. } = self.gpu()?.variant;
        ((layer, policy) == (Layer::Portable, Policy::Direct)).then_some(PORTABLE_DIRECT)
    }

    pub fn text(&self) -> String {
        let share =
            |tasks: u64| format!(": {:.1}% of the tasks", 100.0 * tasks as f64 / self.tasks.max(1) as f64);
        let cpu = format!("Device:    {}", cpu_label(self.threads().len() as u32));
        let shared_cpu =
            (!self.threads().is_empty()).then(|| cpu.clone() + &share(self.threads().iter().sum()));
        let lines: Vec<_> = match &self.on {
            On::Gpu(gpu) => vec![gpu.text("", self.setup)],
            On::Cpu(_) => vec![cpu],
            On::Serial => vec!["Device:    serial, on one CPU thread".into()],
            On::Team { gpus, .. } => shared_cpu
                .into_iter()
                .chain(gpus.iter().map(|gpu| gpu.text(&share(gpu.report.tasks), self.setup)))
                .collect(),
            On::Graph { adapter, gpu_tasks, .. } => shared_cpu
                .into_iter()
                .chain([format!("Device:    {}{}", adapter_label(adapter), share(*gpu_tasks))])
                .collect(),
        };
        lines.join("\n")
    }

    pub fn json(&self) -> Value {
        let threads = self.threads().iter().map(|&tasks| ("cpu", tasks));
        let mut workers: Vec<_> =
            threads.chain(self.gpus().iter().map(|gpu| ("gpu", gpu.report.tasks))).collect();
        let (device, own) = match &self.on {
            On::Gpu(_) => ("gpu", json!({})),
            On::Cpu(_) => ("cpu", json!({})),
            On::Team { gpus, threads, migrated_tasks } => {
                let device = if gpus.is_empty() {
                    "cpu"
                } else if threads.is_empty() {
                    "gpu"
                } else {
                    "hybrid"
                };
                (device, json!({ "migrated_tasks": migrated_tasks }))
            }
            On::Graph { adapter, is_hybrid, gpu_tasks, .. } => {
                workers.push(("gpu", *gpu_tasks));
                (if *is_hybrid { "hybrid" } else { "gpu" }, json!({ "adapter": adapter_json(adapter) }))
            }
            On::Serial => {
                workers.push(("cpu", self.tasks));
                ("serial", json!({}))
            }
        };
        let common = json!({
            "device": device,
            "seconds": self.elapsed.as_secs_f64(),
            "setup_seconds": self.setup.as_secs_f64(),
            "tasks": self.tasks,
            "workers": workers.iter().map(|(kind, tasks)| json!({ "kind": kind, "tasks": tasks })).collect::<Value>(),
        });
        merged(merged(common, own), self.gpu().map_or(json!({}), GpuOutcome::json))
    }
}

impl GpuOutcome {
    fn new(program: &Program, report: Report) -> Self {
        Self { adapter: program.gpu().adapter().clone(), variant: program.variant(), report }
    }

    fn text(&self, share: &str, setup: Duration) -> String {
        let (Self { adapter, variant, report }, ops) = (self, self.report.sync_ops);
        format!(
            "Device:    {}{share}\n\
             Scheduler: {variant}\n\
             Run:       {} work-groups, {} epochs, lane utilization {:.3}, {} tasks spilled, set-up {:.2} s\n\
             Sync ops:  {} sub-group, {} work-group, {} device",
            adapter_label(adapter),
            report.workgroups,
            report.epochs,
            report.lane_utilization,
            report.spilled_tasks,
            setup.as_secs_f64(),
            ops.subgroup,
            ops.workgroup,
            ops.device,
        )
    }

    fn json(&self) -> Value {
        let (Self { adapter, variant, report }, ops) = (self, self.report.sync_ops);
        json!({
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
        })
    }
}
