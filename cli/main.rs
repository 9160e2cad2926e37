//! The `taskfront` command: parse, run, print.

#![cfg_attr(not(feature = "dense"), allow(dead_code, reason = "some helpers serve only those commands"))]

mod check;
mod compare;
#[cfg(feature = "dense")]
mod dense;
mod devices;
mod failure;
mod file_workloads;
mod files;
mod from_file;
mod graph_parts;
mod json;
mod litmus;
mod long_runs;
mod options;
mod outcome;
mod place;
mod problems;
mod ranks;
mod relay;
mod run;
mod selftest;
mod solve;
mod svg;
mod terminal;
mod trace;
mod tree_flags;
mod uts;

use std::backtrace::Backtrace;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use taskfront::run::Cluster;

use crate::failure::{Exit, Failure};
use crate::files::Use;
use crate::long_runs::LongOptions;
use crate::terminal::Terminal;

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
    /// Run a program of your own, on a GPU or on the CPU
    Run(run::Args),
    /// Count the nodes of an Unbalanced Tree Search tree
    Uts(uts::Args),
    #[command(flatten)]
    Problem(problems::Named<options::WorkloadOptions>),
    #[command(flatten)]
    FromFile(file_workloads::Args),
    /// A tiled matrix product, as a graph across the CPU and a GPU
    #[cfg(feature = "dense")]
    Gemm(dense::Args),
    /// A tiled Cholesky factorisation, in the same way
    #[cfg(feature = "dense")]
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
    /// Print a script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    // Mesa's device-select layer prints an `error:` line where there is no desktop, and we choose for ourselves.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("off")).init();

    // The library turns the panics that it expects, as wgpu's at a lost device, into errors.
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    std::panic::set_hook(Box::new(|panic| {
        log::error!("{panic}\n{}", Backtrace::capture());
        _ = LAST_PANIC.lock().map(|mut last| *last = panic.to_string().replace('\n', " "));
    }));

    let parsed = Cli::try_parse();
    let asks_for_json = || std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if parsed.as_ref().map_or_else(|_| asks_for_json(), |cli| cli.json) && ranks::is_first() {
        json::promise();
    }
    let result = match parsed {
        Ok(cli) => catch_unwind(AssertUnwindSafe(|| run_as_rank(cli))).unwrap_or_else(|_| {
            let panic = LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default();
            Err(Failure::new(Exit::Failed, format!("a bug in taskfront: it {panic}")))
        }),
        Err(error) if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => error.exit(),
        Err(error) if !error.use_stderr() => error.exit(),
        Err(error) => Err(error.into()),
    };
    let result = result.and_then(|()| Failure::unless_printed(json::print(None)));
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run_as_rank(cli: Cli) -> Result<(), Failure> {
    let cluster = match cli.command {
        Command::Devices => None,
        Command::Uts(_) | Command::Run(_) | Command::Problem(_) | Command::FromFile(_) => ranks::join()?,
        _ => ranks::refuse_several().map(|()| None)?,
    };
    let result = run(cli, cluster.clone());
    if let Some(cluster) = cluster.filter(|_| result.is_err()) {
        // Rank 0 usually has the same error, and `mpirun` ends the rest when it exits.
        if cluster.rank() > 0 {
            std::thread::sleep(Duration::from_secs(3));
        }
        // Finalising would wait for ranks that may have no error.
        std::mem::forget(cluster);
    }
    result
}

fn run(Cli { command, json }: Cli, cluster: Option<Cluster>) -> Result<(), Failure> {
    let options = command.workload_options();
    let (traces, long) =
        (options.map_or(&[][..], |options| &options.trace), options.map(|options| &options.long));
    let checkpoint = long.and_then(|long| long.file());
    let terminal = Terminal::new(json, !traces.is_empty(), checkpoint.is_some(), cluster)?;
    long.map_or(Ok(()), LongOptions::check)?;
    if terminal.is_lead() {
        files::check(&command.files()?)?;
    }
    if long.is_some_and(|long| long.saves_nothing_more()) {
        terminal.notice("--resume only reads: add --checkpoint to save further progress");
    }
    let mut result = command.run(&terminal);
    if let (Err(Failure { exit: Exit::Stopped, message }), Some(path)) = (&mut result, checkpoint) {
        *message += &format!("; --resume {path:?} goes on from here");
    }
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
            #[cfg(feature = "dense")]
            Self::Gemm(args) | Self::Cholesky(dense::CholeskyArgs { dense: args, .. }) => &args.options,
            Self::Relay(args) => &args.options,
            _ => return None,
        })
    }

    /// Every file that it reads or writes. Fails if it cannot write the format that a name promises.
    fn files(&self) -> Result<Vec<Use>, Failure> {
        let mut uses = match self {
            Self::Run(args) => args.files()?,
            Self::FromFile(args) => file_workloads::files(args)?,
            Self::Compare(workload) => workload.files()?,
            _ => Vec::new(),
        };
        if let Some(options) = self.workload_options() {
            for path in &options.trace {
                files::check_format("--trace", path, "JSON, or a picture if the name ends in .svg")?;
                uses.push(Use::output("--trace", path));
            }
            uses.extend(options.long.files());
        }
        Ok(uses)
    }

    fn run(&self, terminal: &Terminal) -> Result<(), Failure> {
        match self {
            Self::Uts(args) => uts::run(args, terminal),
            Self::Run(args) => run::run(args, terminal),
            Self::Problem(named) => problems::run(named, terminal),
            Self::FromFile(args) => file_workloads::run(args, terminal),
            #[cfg(feature = "dense")]
            Self::Gemm(args) => dense::gemm(args, terminal),
            #[cfg(feature = "dense")]
            Self::Cholesky(args) => dense::cholesky(args, terminal),
            Self::Relay(args) => relay::run(args, terminal),
            Self::Compare(workload) => compare::run(workload, terminal),
            Self::Check(args) => check::run(args, terminal),
            Self::Litmus(args) => litmus::run(args, terminal),
            Self::Devices => devices::run(terminal),
            Self::Selftest(adapter) => selftest::run(adapter, terminal),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Cli::command(), "taskfront", &mut script);
                let script = String::from_utf8_lossy(&script);
                terminal.json(serde_json::json!({ "script": script }));
                terminal.text(&script)
            }
        }
    }
}
