//! `taskfront gemm` and `cholesky`

use std::time::Instant;

use bytesize::ByteSize;
use clap::ValueEnum;
use serde_json::json;
use taskfront::cpu::Executor;
use taskfront::gpu::{Capability, Gpu};
use taskfront::graph;
use taskfront::graph::{Coherence, Machine};
use taskfront_kernels::dense::{Dense, Devices, Precision, Solved, TileKernels};

use crate::failure::{Exit, Failure};
use crate::options;
use crate::options::WorkloadOptions;
use crate::outcome::{On, Outcome, merged};
use crate::place::Place;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The rows of a matrix
    #[arg(value_name = "N", allow_negative_numbers = true)]
    n: u32,

    /// The rows of a tile [default: by N and the device]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    tile: Option<u32>,

    /// The elements' type [default: f64, if the adapter has it]
    #[arg(long)]
    precision: Option<PrecisionName>,

    /// When writes move between the host and the GPU [default: lazy]
    #[arg(long)]
    coherence: Option<CoherenceName>,

    /// The most device memory for tiles, as in 64MiB [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = options::size)]
    gpu_memory: Option<u64>,

    #[command(flatten)]
    pub options: WorkloadOptions,
}

#[derive(clap::Args)]
pub struct CholeskyArgs {
    /// The value on the diagonal. Below about 1.15√N the matrix is not positive definite [default: 3√N]
    #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = finite)]
    pub diagonal: Option<f64>,

    #[command(flatten)]
    pub dense: Args,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionName {
    F32,
    F64,
}

#[derive(Clone, Copy, ValueEnum)]
enum CoherenceName {
    Lazy,
    Eager,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&number: &f64| (number as f32).is_finite())
        .ok_or("expected a number that an f32 can hold")
}

pub fn gemm(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    run(args, terminal, |tile, precision| Dense::gemm(args.n, tile, precision))
}

pub fn cholesky(CholeskyArgs { diagonal, dense }: &CholeskyArgs, terminal: &Terminal) -> Result<(), Failure> {
    run(dense, terminal, |tile, precision| {
        Dense::cholesky(dense.n, tile, precision)
            .map(|value| diagonal.iter().copied().fold(value, Dense::with_diagonal))
    })
}

fn run(
    args: &Args,
    terminal: &Terminal,
    problem: impl Fn(u32, Precision) -> taskfront_kernels::Result<Dense>,
) -> Result<(), Failure> {
    // Bad sizes are refused before a device is opened.
    problem(args.tile.unwrap_or(Dense::usual_tile(args.n, false)), Precision::F64)?;
    let gpu_flags = [("--coherence", args.coherence.is_some()), ("--gpu-memory", args.gpu_memory.is_some())];
    let (started, place) = (Instant::now(), args.options.choose_for_graph(&gpu_flags, terminal)?);
    let (gpu, executor, pin) = match place {
        Place::Serial => (None, None, None),
        Place::Cpu(executor) => (None, Some(executor), None),
        Place::Gpu(mut gpus) => {
            (gpus.pop(), Some(Executor::builder().threads(1).build()?), Some(graph::Place::Gpu))
        }
        Place::Hybrid(mut gpus, executor) => (gpus.pop(), Some(executor), None),
    };
    let precision = precision(args, gpu.as_ref(), terminal);
    let tile = args
        .tile
        .unwrap_or(Dense::usual_tile(args.n, gpu.as_ref().is_some_and(|gpu| !gpu.adapter().is_software())));
    let (dense, options) = (problem(tile, precision)?, args.options.launch.run_options(terminal));
    // A graph works on a copy of the matrices.
    check_memory(&dense, dense.bytes() * if executor.is_some() { 2 } else { 1 })?;

    let (solved, on) = match &executor {
        None => (terminal.serially(|| dense.serially(&options))?, On::Serial),
        Some(executor) => {
            let coherence = if let Some(CoherenceName::Eager) = args.coherence {
                Coherence::Eager
            } else {
                Coherence::Lazy
            };
            let budget = args.gpu_memory.unwrap_or(Machine::DEFAULT_GPU_MEMORY);
            let machine =
                &Machine::builder().gpu(gpu.as_ref()).coherence(coherence).gpu_memory(budget).build();
            let kernels = gpu
                .as_ref()
                .map(|gpu| terminal.compiling(gpu.adapter(), || TileKernels::new(gpu, precision)))
                .transpose()?;
            let solved =
                dense.run(&Devices { executor, machine, kernels: kernels.as_ref(), pin }, &options)?;
            let (threads, gpu_tasks) = (solved.tasks_by_thread.clone(), solved.gpu_tasks);
            let on = match gpu {
                Some(gpu) => On::Graph {
                    adapter: Box::new(gpu.adapter().clone()),
                    is_hybrid: pin.is_none(),
                    threads,
                    gpu_tasks,
                },
                None => On::Cpu(threads),
            };
            (solved, on)
        }
    };
    let Solved { residual, elapsed, bytes_moved, .. } = solved;
    let tasks = solved.tasks_by_thread.iter().sum::<u64>() + solved.gpu_tasks;
    let outcome = Outcome::new(tasks, elapsed, started, on);
    let (seconds, gflops) =
        (elapsed.as_secs_f64(), dense.operations() / elapsed.as_secs_f64().max(1e-9) / 1e9);
    terminal.text(format!(
        "{}\n\n{dense}: residual {residual:.1e}, {} moved\n{tasks} codelets in {seconds:.3} s: {gflops:.2} GFLOP/s",
        outcome.text(),
        ByteSize(bytes_moved)
    ))?;
    let fields = json!({ "residual": residual, "gflops": gflops, "bytes_moved": bytes_moved, "precision": precision.to_string(), "tile": tile });
    terminal.json(merged(fields, outcome.json()));
    Ok(())
}

/// The system would grant more than it has, and then kill the process as it filled the matrices.
fn check_memory(dense: &Dense, needed: u64) -> Result<(), Failure> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_group = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory + limits.free_swap);
    let free = (system.available_memory() + system.free_swap()).min(in_group);
    if needed <= free || !sysinfo::IS_SUPPORTED_SYSTEM {
        return Ok(());
    }
    let (needed, free) = (ByteSize(needed), ByteSize(free));
    Err(Failure::new(Exit::Failed, format!("{dense} needs {needed} of memory, and {free} is free")))
}

fn precision(args: &Args, gpu: Option<&Gpu>, terminal: &Terminal) -> Precision {
    match (args.precision, gpu.map(Gpu::adapter)) {
        (Some(PrecisionName::F32), _) => Precision::F32,
        (None, Some(adapter)) if !adapter.has(Capability::F64) => {
            terminal.notice(format!("computing in f32: {} has no f64", adapter.name()));
            Precision::F32
        }
        _ => Precision::F64,
    }
}
