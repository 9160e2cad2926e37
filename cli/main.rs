//! The `taskfront` command: parse, run, print.

mod check;
mod compare;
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
mod terminal;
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

fn run(cli: Cli) -> Result<(), Failure> {
    let terminal = Terminal::new(cli.json)?;
    match cli.command {
        Command::Uts(args) => uts::run(&args, &terminal),
        Command::Run(args) => run::run(&args, &terminal),
        Command::Problem(named) => problems::run(&named, &terminal),
        Command::FromFile(args) => file_workloads::run(&args, &terminal),
        Command::Relay(args) => relay::run(&args, &terminal),
        Command::Compare(workload) => compare::run(&workload, &terminal),
        Command::Check(args) => check::run(&args, &terminal),
        Command::Litmus(args) => litmus::run(&args, &terminal),
        Command::Devices => devices::run(&terminal),
        Command::Selftest(adapter) => selftest::run(&adapter, &terminal),
    }
}
