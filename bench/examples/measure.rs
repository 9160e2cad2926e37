//! Runs one of the benchmark's measurements. It is an example because a workspace with two binaries cannot
//! be installed by `cargo install --git`.

use std::error::Error;
use std::fs::File;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use clap::{Parser, Subcommand};
use taskfront::Source;
use taskfront::cpu::Path;
use taskfront::gpu::{Adapter, Gpu};
use taskfront_bench::{
    cpu, footprint, graphs, hybrid, long_runs, model, problems, programs, relay, statistics, stealing, sweep,
    targets, throughput, transfers,
};
use taskfront_kernels::graphs::{Graph, Metric};
use taskfront_kernels::uts::Published;

#[derive(Subcommand)]
enum Measurement {
    /// Each policy and layer, beside the ceiling and the per-level baseline
    Throughput(Trees),
    /// fib, nqueens and sort on a GPU, under each policy and layer
    Problems,
    /// Users' WGSL on a GPU, beside the CPU
    Programs {
        /// The programs [default: all]
        #[arg(value_parser = ["queens", "fib", "mandelbrot", "barnes_hut", "sudoku", "clique", "connect4"])]
        names: Vec<String>,
    },
    /// The relay on a GPU, for ten billion payloads
    Relay,
    /// Records and spills with 2 work-groups and with 1,056, and the copies that they take
    Transfers,
    /// Which of the targets for a hardware GPU hold
    Targets {
        /// What the other measurements have printed
        report: std::path::PathBuf,
    },
    /// bfs and sssp on a GPU, beside the per-level baseline
    Graphs,
    /// The scheduler's parameters, one at a time
    Sweep(Trees),
    /// Set-up time, latency and memory on a GPU
    Footprint(Trees),
    /// UTS on the CPU and a GPU together, beside each alone, and what a trace costs
    HybridUts(Trees),
    /// Cholesky on the CPU and a GPU together, beside each alone, and the bytes that each protocol moves
    HybridDense,
    /// The bytes that a stencil moves, with and without locality hints
    Hints,
    /// Placement, on simulated devices of known speeds
    Placement,
    /// How long a checkpoint holds a search up
    Pauses(Trees),
    /// How closely a governor keeps its share
    Governor(Trees),
    /// Ranks under `mpirun`, beside as many threads. It needs a `taskfront` with the feature `mpi` on the path
    Ranks {
        /// Commands of `taskfront`, each as one argument
        #[arg(default_values = ["fib 40", "nqueens 15", "uts T1L"])]
        workloads: Vec<String>,
    },
    /// A partitioned graph under `mpirun`, beside one process. It needs the same, and GNU `time`
    GraphRanks,
    /// Stealing and termination, on 1,024 simulated ranks
    Stealing,
    /// The scheduler on the checker's model of a hardware GPU
    Model {
        #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=2048))]
        workgroups: u32,

        #[command(flatten)]
        trees: Trees,
    },
    /// A Vulkan driver's own statistics of the composed shader. With no GPU, set RADV_FORCE_FAMILY=navi21
    Statistics {
        /// Built-in programs by name, or WGSL files
        #[arg(required = true)]
        programs: Vec<String>,

        /// Prints the driver's assembly too
        #[arg(long)]
        assembly: bool,
    },
    /// Cholesky on the CPU, beside faer
    CpuCholesky,
    /// UTS on the CPU, beside the ceiling and rayon
    CpuUts(Trees),
    /// Users' WGSL on the CPU, beside serial C and Rust
    CpuPrograms {
        /// The programs [default: all]
        #[arg(value_parser = ["queens", "fib", "mandelbrot", "barnes_hut", "sudoku", "clique", "connect4", "chain"])]
        names: Vec<String>,

        /// The graph whose cliques are counted
        #[arg(long, required_if_eq("names", "clique"))]
        graph: Option<String>,

        /// The code that runs the programs [default: the quickest]
        #[arg(long, value_parser = path_named)]
        cpu_path: Option<Path>,
    },
    /// fib(35) on the CPU, beside rayon and chili
    CpuFib,
    /// bfs and sssp on the CPU, beside petgraph
    CpuGraphs,
    /// Reading graph files
    Reading,
    /// A graph of a million codelets, beside oneTBB's flow graph
    CpuWavefront,
    /// Latency, idle time and memory on the CPU
    CpuFootprint(Trees),
    /// A round trip between two processes through a shared region, beside a Unix socket
    #[cfg(unix)]
    RoundTrip,
    #[command(hide = true)]
    WavefrontTurn { side: usize },
    #[cfg(unix)]
    #[command(hide = true)]
    RoundTripPeer { folder: std::path::PathBuf },
}

#[derive(clap::Args)]
struct Trees {
    /// Published trees
    #[arg(required = true, value_parser = Published::named)]
    trees: Vec<&'static Published>,
}

#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    measurement: Measurement,

    /// About how long to spend on each table
    #[arg(long, global = true, default_value_t = 30)]
    seconds: u16,

    /// An index, or part of a name, from `taskfront devices`
    #[arg(long, global = true)]
    adapter: Option<String>,

    /// The threads of each contestant on the CPU
    #[arg(long, global = true, default_value_t = 2)]
    threads: u32,
}

fn path_named(name: &str) -> Result<Path, &'static str> {
    Path::available().find(|path| path.to_string() == name).ok_or("this processor has no such path")
}

fn read_graph(name: String) -> Result<Graph, Box<dyn Error>> {
    Ok(Graph::read(&name, File::open(&name)?, Metric::Hops)?.undirected()?)
}

fn read_program(name: String) -> Result<(String, Source), String> {
    let source = match taskfront_kernels::programs().into_iter().find(|(built_in, _)| *built_in == name) {
        Some((_, source)) => source,
        None => Source::new(
            name.clone(),
            std::fs::read_to_string(&name).map_err(|error| format!("{name}: {error}"))?,
        ),
    };
    Ok((name, source))
}

fn open(adapter: Option<&str>) -> taskfront::Result<Gpu> {
    let gpu = Gpu::open(adapter.map_or_else(Adapter::best, Adapter::find)?)?;
    println!("{} ({})", gpu.adapter().name(), gpu.adapter().driver());
    if gpu.adapter().is_software() {
        println!("A SOFTWARE ADAPTER: these figures say nothing about a GPU, or about the policies' speed.");
    }
    Ok(gpu)
}

fn measure(Args { measurement, seconds, adapter, threads }: Args) -> Result<(), Box<dyn Error>> {
    let (started, allowed) = (Instant::now(), Duration::from_secs(seconds.into()));
    let gpu = || open(adapter.as_deref());
    match measurement {
        Measurement::Throughput(Trees { trees }) => throughput::report(&gpu()?, &trees, allowed)?,
        Measurement::Problems => problems::report(&gpu()?, allowed)?,
        Measurement::Programs { names } => programs::report(&gpu()?, threads, &names, allowed)?,
        Measurement::Relay => relay::report(&gpu()?, allowed)?,
        Measurement::Transfers => transfers::report(&gpu()?, allowed)?,
        Measurement::Targets { report } => {
            print!("{}", targets::summary(&String::from_utf8_lossy(&std::fs::read(report)?)))
        }
        Measurement::Sweep(Trees { trees }) => sweep::report(&gpu()?, &trees, allowed)?,
        Measurement::Footprint(Trees { trees }) => footprint::report(&gpu()?, started, &trees, allowed)?,
        Measurement::CpuUts(Trees { trees }) => cpu::uts::report(threads, &trees, allowed)?,
        Measurement::HybridUts(Trees { trees }) => hybrid::report_uts(&gpu()?, threads, &trees, allowed)?,
        Measurement::HybridDense => hybrid::report_dense(&gpu()?, threads, allowed)?,
        Measurement::Hints => hybrid::hints::report(&gpu()?, threads, allowed)?,
        Measurement::Placement => hybrid::placement::report(&gpu()?, threads)?,
        Measurement::Pauses(Trees { trees }) => long_runs::report_pauses(&gpu()?, threads, &trees)?,
        Measurement::Governor(Trees { trees }) => long_runs::report_governor(&gpu()?, &trees)?,
        Measurement::Ranks { workloads } => long_runs::report_ranks(threads, &workloads, allowed)?,
        Measurement::GraphRanks => graphs::report_ranks(allowed)?,
        Measurement::Stealing => stealing::report()?,
        Measurement::Model { workgroups, trees } => model::report(workgroups, &trees.trees)?,
        Measurement::Statistics { programs, assembly } => {
            statistics::report(programs.into_iter().map(read_program).collect::<Result<_, _>>()?, assembly)?;
        }
        Measurement::CpuCholesky => hybrid::report_cpu(threads, allowed)?,
        Measurement::Graphs => graphs::report_gpu(&gpu()?, allowed)?,
        Measurement::CpuGraphs => graphs::report_cpu(threads, allowed)?,
        Measurement::Reading => graphs::report_reading(allowed)?,
        Measurement::CpuPrograms { names, graph, cpu_path } => {
            let graph = graph.map(read_graph).transpose()?;
            let choice =
                cpu::programs::Choice { threads, path: cpu_path, names: &names, graph: graph.as_ref() };
            cpu::programs::report(&choice, allowed)?;
        }
        Measurement::CpuFib => cpu::fib::report(threads, allowed)?,
        Measurement::CpuFootprint(Trees { trees }) => cpu::footprint::report(threads, &trees)?,
        #[cfg(unix)]
        Measurement::RoundTrip => {
            taskfront_bench::round_trip::report(
                Command::new(std::env::current_exe()?).arg("round-trip-peer"),
            )?;
        }
        #[cfg(unix)]
        Measurement::RoundTripPeer { folder } => taskfront_bench::round_trip::peer(&folder)?,
        Measurement::WavefrontTurn { side } => cpu::wavefront::turn(side, threads)?,
        Measurement::CpuWavefront => {
            let program = std::env::current_exe()?;
            cpu::wavefront::report(threads, |side| {
                let mut turn = Command::new(&program);
                turn.args(["wavefront-turn", &side.to_string(), "--threads", &threads.to_string()]);
                turn
            })?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    measure(Args::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
