//! `taskfront compare`

mod contest;
mod grain;
mod problem;
mod program;
mod table;
mod throughput_chart;
mod uts;

use std::time::Duration;

use serde_json::{Value, json};
use taskfront::cpu::Executor;
use taskfront::gpu::{Gpu, Layer};
use taskfront_kernels::Error;
use taskfront_measure::{Contestant, Timing};

use self::contest::Options;
use crate::failure::Failure;
use crate::files::Use;
use crate::from_file::FromFile;
use crate::outcome::{PORTABLE_DIRECT, adapter_json, adapter_label, cpu_label};
use crate::problems::Named;
use crate::terminal::Terminal;

/// A CPU row takes no more turns once it has had this long.
const CPU_TIME: Duration = Duration::from_secs(3);

#[derive(clap::Subcommand)]
pub enum Workload {
    /// Unbalanced Tree Search on each device, beside that device's hash-only ceiling
    Uts(uts::Args),
    /// A program of your own on each device
    Run(program::Args),
    /// Throughput against task size, and the smallest task that each device can afford
    Grain(grain::Args),
    #[command(flatten)]
    Problem(Named<Options>),
    #[command(flatten)]
    FromFile(FromFile<Options, Options>),
}

impl Workload {
    pub fn files(&self) -> Result<Vec<Use>, Failure> {
        let (svg, input) = match self {
            Self::Run(args) => return Ok(args.inputs.files().chain(args.options.svg.file()?).collect()),
            Self::Uts(args) => (&args.svg, None),
            Self::Grain(args) => (&args.svg, None),
            Self::Problem(named) => (&named.options().svg, None),
            Self::FromFile(named) => (&named.options().svg, Some(named.input())),
        };
        Ok(input.into_iter().chain(svg.file()?).collect())
    }
}

pub fn run(workload: &Workload, terminal: &Terminal) -> Result<(), Failure> {
    match workload {
        Workload::Uts(args) => uts::run(args, terminal),
        Workload::Run(args) => program::run(args, terminal),
        Workload::Grain(args) => grain::run(args, terminal),
        Workload::Problem(named) => problem::run(|_| named.problem(), named.options(), terminal),
        Workload::FromFile(named) => {
            problem::run(|limits| named.verified(limits, terminal), named.options(), terminal)
        }
    }
}

/// What is being compared, as a line for each device and as JSON.
fn setting(executor: &Executor, gpu: Option<&Gpu>, runs: u32) -> (Vec<String>, Value) {
    let mut lines = vec![format!("CPU: {}", cpu_label(executor.threads()))];
    lines.extend(gpu.map(|gpu| format!("GPU: {}", adapter_label(gpu.adapter()))));
    let adapter = gpu.map(|gpu| adapter_json(gpu.adapter()));
    (lines, json!({ "threads": executor.threads(), "adapter": adapter, "runs": runs }))
}

/// The note that goes under the GPU's rows, if they need one.
fn caveat(gpu: Option<&Gpu>, layer: Option<Layer>, terminal: &Terminal) -> Option<&'static str> {
    if layer == Some(Layer::Portable) {
        terminal.notice(PORTABLE_DIRECT);
    }
    match layer {
        _ if gpu.is_some_and(|gpu| gpu.adapter().is_software()) => {
            Some("Note: a software adapter's rows say nothing about a GPU's speed, or the policies' cost.")
        }
        Some(Layer::Portable) => {
            Some("Note: in the portable layer the ratio is dispatch overhead, not the HRF paper's.")
        }
        _ => None,
    }
}

/// Keeps a CPU row to `CPU_TIME`: a problem that suits a large GPU would hold everything else up.
fn rationed<'a>(
    run: impl Fn() -> Result<Option<Timing>, Error> + 'a,
) -> Contestant<'a, taskfront_kernels::Error> {
    let mut spent = Duration::ZERO;
    Box::new(move || {
        let timing = if spent < CPU_TIME { run()? } else { None };
        Ok(timing.inspect(|timing| spent += timing.elapsed))
    })
}
