//! What every workload reports about how it ran.

mod cpu_code;
mod gpu;
mod program;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use taskfront::gpu::{Adapter, Layer, Policy, Variant};
use taskfront::{Program, Report, cpu};

use self::cpu_code::CpuCode;
use self::gpu::GpuOutcome;
use self::program::ProgramOutcome;

pub struct Outcome {
    pub tasks: u64,
    pub elapsed: Duration,
    pub setup: Duration,
    pub on: On,
    pub verified: Option<Verified>,
}

/// A second run that agreed with the first.
pub struct Verified {
    pub devices: String,
    /// Whether one driver compiled the tasks for both.
    pub same_driver: bool,
}

pub const ONE_DRIVER: &str = "both runs used one driver, so a fault in its compiler would not show";

pub enum On {
    /// Each thread's tasks.
    Cpu(Vec<u64>),
    Program(Box<ProgramOutcome>),
    /// A graph of tiles with a GPU. Some of its codelets are always the CPU's.
    Graph {
        adapter: Box<Adapter>,
        is_hybrid: bool,
        threads: Vec<u64>,
        gpu_tasks: u64,
    },
    Serial,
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
    /// For a command that `started` then, and has just run.
    pub fn new(tasks: u64, elapsed: Duration, started: Instant, on: On) -> Self {
        Self { tasks, elapsed, setup: started.elapsed().saturating_sub(elapsed), on, verified: None }
    }

    pub fn of_program<T>(program: &Program, report: &Report<T>, is_serial: bool, started: Instant) -> Self {
        Self::new(
            report.tasks,
            report.elapsed,
            started,
            On::Program(Box::new(ProgramOutcome::new(program, report, is_serial))),
        )
    }

    pub fn on_cpu<T>(report: &cpu::Report<T>, started: Instant) -> Self {
        Self::new(report.tasks, report.elapsed, started, On::Cpu(report.tasks_by_thread.clone()))
    }

    /// Times `run`, which gives its answer and its count of tasks.
    pub fn serial<T, E>(started: Instant, run: impl FnOnce() -> Result<(T, u64), E>) -> Result<(T, Self), E> {
        let (began, (answer, tasks)) = (Instant::now(), run()?);
        Ok((answer, Self::new(tasks, began.elapsed(), started, On::Serial)))
    }

    fn program(&self) -> Option<&ProgramOutcome> {
        if let On::Program(program) = &self.on { Some(program) } else { None }
    }

    pub fn ranks(&self) -> u32 {
        self.program().map_or(1, |program| program.ranks.len() as u32)
    }

    /// The tasks that this command has run itself.
    fn own_tasks(&self) -> u64 {
        self.tasks - self.program().map_or(0, |program| program.resumed_tasks)
    }

    /// The names of its devices, as a sentence would give them.
    pub fn devices(&self) -> String {
        let cpu = (self.gpus().is_empty() || !self.threads().is_empty()).then_some("the CPU");
        Vec::from_iter(cpu.into_iter().chain(self.gpus().iter().map(|gpu| gpu.adapter.name()))).join(" with ")
    }

    /// The code with which the CPU alone has run the program's WGSL, if it has.
    pub fn cpu_path(&self) -> Option<cpu::Path> {
        self.program()?.cpu.as_ref().map(|cpu| cpu.path)
    }

    /// Whether a GPU of this run has the driver of one of `other`'s, or the CPU's compiler has served both.
    pub fn shares_a_driver(&self, other: &Self) -> bool {
        self.cpu_path().and(other.cpu_path()).is_some()
            || self
                .gpus()
                .iter()
                .any(|first| other.gpus().iter().any(|gpu| gpu.adapter.driver() == first.adapter.driver()))
    }

    pub fn gpu(&self) -> Option<&GpuOutcome> {
        self.gpus().first()
    }

    pub fn gpus(&self) -> &[GpuOutcome] {
        self.program().map_or(&[], |program| &program.gpus)
    }

    /// The tasks of each of the executor's threads.
    pub fn threads(&self) -> &[u64] {
        match &self.on {
            On::Cpu(threads) | On::Graph { threads, .. } => threads,
            On::Program(program) => &program.threads,
            On::Serial => &[],
        }
    }

    pub fn per_second(&self) -> f64 {
        self.own_tasks() as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    pub fn caveat(&self) -> Option<&'static str> {
        let Variant { layer, policy, .. } = self.gpu()?.variant;
        ((layer, policy) == (Layer::Portable, Policy::Direct)).then_some(PORTABLE_DIRECT)
    }

    pub fn text(&self) -> String {
        let (threads, gpus) = (self.threads(), self.gpus());
        let is_shared =
            matches!(self.on, On::Graph { .. }) || gpus.len() + threads.len().min(1) > 1 || self.ranks() > 1;
        let share = |tasks: u64| match is_shared {
            true => format!(": {:.1}% of the tasks", 100.0 * tasks as f64 / self.own_tasks().max(1) as f64),
            false => String::new(),
        };
        let cpu = format!("Device:    {}{}", cpu_label(threads.len() as u32), share(threads.iter().sum()));
        let mut lines = Vec::from_iter((!threads.is_empty()).then_some(cpu));
        lines.extend(self.program().and_then(|program| program.cpu.as_ref()).map(|cpu| cpu.text(self.setup)));
        lines.extend(gpus.iter().map(|gpu| gpu.text(&share(gpu.report.tasks), self.setup)));
        match &self.on {
            On::Cpu(_) => {}
            On::Serial => lines.push("Device:    serial, on one CPU thread".into()),
            On::Program(program) => lines.extend(program.lines()),
            On::Graph { adapter, gpu_tasks, .. } => {
                lines.push(format!("Device:    {}{}", adapter_label(adapter), share(*gpu_tasks)))
            }
        }
        if let Some(Verified { devices, same_driver }) = &self.verified {
            let caveat = if *same_driver { format!("; {ONE_DRIVER}") } else { String::new() };
            lines.push(format!("Verified:  by a second run, on {devices}{caveat}"));
        }
        lines.join("\n")
    }

    pub fn json(&self) -> Value {
        let worker = |kind, tasks| json!({ "kind": kind, "tasks": tasks });
        let mut workers: Vec<_> = self.threads().iter().map(|&tasks| worker("cpu", tasks)).collect();
        let (device, fields) = match &self.on {
            On::Cpu(_) => ("cpu", json!({})),
            On::Program(program) => {
                workers = program.workers();
                let device = match (program.gpus.is_empty(), program.threads.is_empty()) {
                    _ if program.is_serial => "serial",
                    (true, _) => "cpu",
                    (_, true) => "gpu",
                    _ => "hybrid",
                };
                (device, program.json())
            }
            On::Graph { adapter, is_hybrid, gpu_tasks, .. } => {
                workers.push(worker("gpu", *gpu_tasks));
                (if *is_hybrid { "hybrid" } else { "gpu" }, json!({ "adapter": adapter_json(adapter) }))
            }
            On::Serial => {
                workers.push(worker("cpu", self.tasks));
                ("serial", json!({}))
            }
        };
        let common = json!({
            "device": device,
            "seconds": self.elapsed.as_secs_f64(),
            "setup_seconds": self.setup.as_secs_f64(),
            "tasks": self.tasks,
            "workers": workers,
            "verified": self.verified.is_some(),
            "same_driver": self.verified.as_ref().is_some_and(|verified| verified.same_driver),
        });
        let cpu =
            self.program().and_then(|program| program.cpu.as_ref()).map(|cpu| cpu.json(self.threads().len()));
        merged(merged(common, fields), self.gpu().map(GpuOutcome::json).or(cpu).unwrap_or_default())
    }
}
