//! The `taskfront` command: parse, run, print.

mod check;
mod compare;
mod dense;
mod devices;
mod failure;
mod file_workloads;
mod from_file;
mod litmus;
mod options;
mod outcome;
mod problems;
mod relay;
mod run;
mod selftest;
mod svg;
mod terminal;
mod trace;
mod tree_flags;
mod uts;

use std::process::ExitCode;

use clap::{Parser, Subcommand, error::ErrorKind};

use crate::{failure::Failure, terminal::Terminal};

/// Runs irregular task trees on a GPU, under the HRF-direct or HRF-indirect policy, and on the CPU.
#[derive(Parser)]
#[command(name = "taskfront", version, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print one JSON object, and nothing else, to standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program of your own on a GPU
    Run(run::Args),
    /// Count the nodes of an Unbalanced Tree Search tree
    Uts(uts::Args),
    #[command(flatten)]
    Problem(problems::Named<options::WorkloadOptions>),
    #[command(flatten)]
    FromFile(file_workloads::Args),
    /// A tiled matrix product, as a graph across the CPU and a GPU
    Gemm(dense::Args),
    /// A tiled Cholesky factorisation, in the same way
    Cholesky(dense::CholeskyArgs),
    /// Check that each task of a tree sees what its ancestors stored
    Relay(relay::Args),
    /// Time each device and policy, in alternating turns
    #[command(subcommand)]
    Compare(compare::Workload),
    /// Find races in a program or workload and the scheduler, by interpreting their shader
    Check(check::Args),
    /// Decide litmus tests under DRF, HRF-direct and HRF-indirect
    Litmus(litmus::Args),
    /// List the GPU adapters
    Devices,
    /// Check a GPU against known answers, in a minute or so
    Selftest(options::AdapterOptions),
}

fn main() -> ExitCode {
    // Mesa's device-select layer prints an `error:` line where there is no desktop, and we choose for ourselves.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("off")).init();

    let result = match Cli::try_parse() {
        Ok(cli) => run(cli),
        Err(error) if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => error.exit(),
        Err(error) if !error.use_stderr() => error.exit(),
        Err(error) => Err(error.into()),
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(Cli { command, json }: Cli) -> Result<(), Failure> {
    let traces = command.workload_options().map_or(&[][..], |options| &options.trace);
    traces.iter().try_for_each(|path| Failure::unless_writable("--trace", path))?;
    let terminal = Terminal::new(json, !traces.is_empty())?;
    let result = command.run(&terminal);
    // The timeline of a run that has failed is often the one that is wanted.
    let Some(trace) = terminal.trace().filter(|trace| result.is_ok() || !trace.events().is_empty()) else {
        return result;
    };
    if trace.dropped_events() > 0 {
        terminal.notice(format!("--trace: the last {} events did not fit", trace.dropped_events()));
    }
    result.and(traces.iter().try_for_each(|path| trace::write(trace, path)))
}

impl Command {
    fn workload_options(&self) -> Option<&options::WorkloadOptions> {
        Some(match self {
            Self::Uts(args) => &args.options,
            Self::Run(args) => &args.options,
            Self::Problem(named) => named.options(),
            Self::FromFile(args) => file_workloads::options(args).0,
            Self::Gemm(args) | Self::Cholesky(dense::CholeskyArgs { dense: args, .. }) => &args.options,
            Self::Relay(args) => &args.options,
            _ => return None,
        })
    }

    fn run(&self, terminal: &Terminal) -> Result<(), Failure> {
        match self {
            Self::Uts(args) => uts::run(args, terminal),
            Self::Run(args) => run::run(args, terminal),
            Self::Problem(named) => problems::run(named, terminal),
            Self::FromFile(args) => file_workloads::run(args, terminal),
            Self::Gemm(args) => dense::gemm(args, terminal),
            Self::Cholesky(args) => dense::cholesky(args, terminal),
            Self::Relay(args) => relay::run(args, terminal),
            Self::Compare(workload) => compare::run(workload, terminal),
            Self::Check(args) => check::run(args, terminal),
            Self::Litmus(args) => litmus::run(args, terminal),
            Self::Devices => devices::run(terminal),
            Self::Selftest(adapter) => selftest::run(adapter, terminal),
        }
    }
}
