//! `taskfront check`

mod from_file;
mod workloads;

use std::time::Duration;

use clap::value_parser;
use serde_json::{Value, json};
use taskfront::gpu::Policy;
use taskfront_check::{Check, Fault, Findings, Model, Verdict};

use crate::failure::{Exit, Failure};
use crate::options::{PolicyName, Sync};
use crate::run::Inputs;
use crate::terminal::Terminal;

/// The checker takes about four times a buffer's size.
const LARGEST_BUFFER: u64 = 1 << 30;

#[derive(clap::Args)]
#[command(
    subcommand_negates_reqs = true,
    subcommand_value_name = "WORKLOAD",
    subcommand_help_heading = "Workloads"
)]
pub struct Args {
    #[command(subcommand)]
    workload: Option<workloads::Workload>,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Check")]
pub struct Options {
    /// The scopes at which the queues synchronise
    #[arg(long, global = true, default_value = "indirect")]
    policy: PolicyName,

    /// The HRF model that decides races [default: the policy's own]
    #[arg(long, global = true)]
    model: Option<PolicyName>,

    /// The synchronisation layer; under `auto`, schedules use both
    #[arg(long, global = true, default_value = "auto")]
    sync: Sync,

    /// A worker's width [default: 4, 32 and 64 in turn]
    #[arg(long, global = true, value_name = "N", value_parser = ["4", "8", "16", "32", "64", "128"])]
    lanes: Option<String>,

    /// The launch size [default: 2 to 4]
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(u32).range(1..=256))]
    workgroups: Option<u32>,

    /// How many GPUs share each run; with more than one, races are decided at system scope
    #[arg(long, global = true, value_name = "N", default_value_t = 1, allow_negative_numbers = true, value_parser = value_parser!(u32).range(1..=8))]
    devices: u32,

    /// How many runs to make
    #[arg(long, global = true, value_name = "N", default_value_t = Check::DEFAULT_SCHEDULES, allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    schedules: u32,

    /// The first schedule's seed; the others count up from it
    #[arg(
        id = "first seed",
        long = "seed",
        global = true,
        value_name = "N",
        default_value_t = 0,
        allow_negative_numbers = true
    )]
    seed: u64,

    /// Stop after this long, as in 500ms, 2s or 1h
    #[arg(long, global = true, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

pub fn run(Args { workload, inputs, options }: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (policy, limits) =
        (Policy::from(options.policy), inputs.options(terminal.run_options().timeout(options.timeout)));
    let model = Model::from(options.model.map_or(policy, Policy::from));
    let check = |source| -> Result<Check, Failure> {
        let lanes = options.lanes.as_ref().and_then(|lanes| lanes.parse().ok());
        let check = Check::new(source)?.policy(policy).model(model).layer(options.sync.layer()).lanes(lanes);
        Ok(check
            .workgroups(options.workgroups)
            .devices(options.devices)
            .schedules(options.schedules)
            .seed(options.seed)
            .options(&limits))
    };
    let findings = match workload {
        Some(_) if inputs.is_given() => {
            return Err(Failure::bad_input("name a program or a workload, not both"));
        }
        Some(workload) => workloads::check(workload, check, &limits, terminal)?,
        None => {
            let (source, program) = inputs.program()?;
            let (task, arguments) = inputs.root(&program)?;
            let contents = inputs.contents(&program, ("a check", LARGEST_BUFFER), terminal)?;
            let (count, bound) =
                (inputs.count(task, &contents), program.variables.iter().zip(contents.bytes));
            bound
                .fold(check(source)?, |check, (binding, bytes)| check.bind(&binding.name, &bytes))
                .call(&task.name, &arguments, count)?
        }
    };

    let Findings { schedules, epochs, spilled_tasks, faults, .. } = &findings;
    let verdict = findings.verdict();
    terminal.text(format!(
        "The {policy} policy under {model}: {epochs} epochs, {spilled_tasks} tasks spilled\n\n{findings}"
    ))?;
    let fault = |fault: &Fault| json!({ "verdict": fault.verdict.to_string(), "seed": fault.seed, "lines": fault.lines, "text": fault.to_string() });
    terminal.json(json!({
        "verdict": verdict.to_string(),
        "schedules": schedules,
        "races": faults.iter().filter(|fault| fault.verdict == Verdict::Race).count(),
        "faults": faults.iter().map(fault).collect::<Value>(),
        "policy": policy.to_string(),
        "model": options.model.map_or(policy, Policy::from).to_string(),
        "epochs": epochs,
        "spilled_tasks": spilled_tasks,
    }));
    faults.iter().find(|fault| fault.verdict == verdict).map_or(Ok(()), |fault| {
        let message =
            format!("the verdict is `{verdict}`; to replay it, use --seed {} --schedules 1", fault.seed);
        Err(Failure::new(Exit::Failed, message))
    })
}
