//! Runs one of the benchmark's measurements. It is an example because a workspace with two binaries cannot
//! be installed by `cargo install --git`.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::{Parser, ValueEnum};
use taskfront::{Adapter, Gpu};
use taskfront_bench::{footprint, sweep, throughput};
use taskfront_kernels::{Result, uts::Published};

#[derive(Clone, Copy, ValueEnum)]
enum Measurement {
    /// Each policy and layer, beside the ceiling and the per-level baseline
    Throughput,
    /// The scheduler's parameters, one at a time
    Sweep,
    /// Set-up time, latency and memory
    Footprint,
}

#[derive(Parser)]
struct Args {
    measurement: Measurement,

    /// Published trees
    #[arg(required = true)]
    trees: Vec<String>,

    /// About how long to spend on each tree
    #[arg(long, default_value_t = 30)]
    seconds: u16,

    /// An index, or part of a name, from `taskfront devices`
    #[arg(long)]
    adapter: Option<String>,
}

fn measure(args: &Args) -> Result<()> {
    let trees = args.trees.iter().map(|name| Published::named(name)).collect::<Result<Vec<_>>>()?;
    let (opened, allowed) = (Instant::now(), Duration::from_secs(args.seconds.into()));
    let gpu = Gpu::open(args.adapter.as_deref().map_or_else(Adapter::best, Adapter::find)?)?;
    println!("{} ({})", gpu.adapter().name(), gpu.adapter().driver());
    if gpu.adapter().is_software() {
        println!("A SOFTWARE ADAPTER: these figures say nothing about a GPU, or about the policies' speed.");
    }
    match args.measurement {
        Measurement::Throughput => throughput::report(&gpu, &trees, allowed),
        Measurement::Sweep => sweep::report(&gpu, &trees, allowed),
        Measurement::Footprint => footprint::report(&gpu, opened, &trees, allowed),
    }
}

fn main() -> ExitCode {
    measure(&Args::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
