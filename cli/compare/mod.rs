//! `taskfront compare`

mod grain;
mod svg;
mod uts;

use serde_json::{Value, json};
use taskfront::{Gpu, cpu::Executor};

use crate::{
    failure::Failure,
    outcome::{adapter_json, adapter_label, cpu_label},
    terminal::Terminal,
};

#[derive(clap::Subcommand)]
pub enum Workload {
    /// Unbalanced Tree Search on each device, beside that device's hash-only ceiling
    Uts(uts::Args),
    /// Throughput against task size, and the smallest task that each device can afford
    Grain(grain::Args),
}

pub fn run(workload: &Workload, terminal: &Terminal) -> Result<(), Failure> {
    match workload {
        Workload::Uts(args) => uts::run(args, terminal),
        Workload::Grain(args) => grain::run(args, terminal),
    }
}

/// What is being compared, as a line for each device and as JSON.
fn setting(executor: &Executor, gpu: Option<&Gpu>, runs: u32) -> (Vec<String>, Value) {
    let mut lines = vec![format!("CPU: {}", cpu_label(executor.threads()))];
    lines.extend(gpu.map(|gpu| format!("GPU: {}", adapter_label(gpu.adapter()))));
    let adapter = gpu.map(|gpu| adapter_json(gpu.adapter()));
    (lines, json!({ "threads": executor.threads(), "adapter": adapter, "runs": runs }))
}
