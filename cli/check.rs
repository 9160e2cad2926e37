//! `taskfront check`

use std::time::Duration;

use clap::{Subcommand, value_parser};
use serde_json::{Value, json};
use taskfront::{Cancel, Policy, RunOptions};
use taskfront_check::{Check, Fault, Findings, Model, Verdict};
use taskfront_kernels::{
    Error,
    relay::Relay,
    uts::{self, Counts, GpuSearch, Tables, Tree},
};

use crate::{
    failure::{Exit, Failure},
    options::{PolicyName, Sync},
    terminal::Terminal,
    tree_flags::TreeFlags,
};

/// Enough for the trees T1 to T5, each of whose schedules takes up to a minute.
const MOST_TASKS: u32 = 5_000_000;

#[derive(Subcommand)]
pub enum Workload {
    /// Unbalanced Tree Search, against the serial search's counts
    Uts {
        /// A published tree
        tree: Option<String>,

        #[command(flatten)]
        flags: TreeFlags,

        #[command(flatten)]
        options: Options,
    },
    /// Tasks that read what their ancestors wrote
    Relay {
        /// The tasks in the tree
        #[arg(value_name = "N", default_value_t = 4096, allow_negative_numbers = true)]
        #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MOST_TASKS)))]
        tasks: u32,

        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Check")]
pub struct Options {
    /// The scopes at which the queues synchronise
    #[arg(long, default_value = "indirect")]
    policy: PolicyName,

    /// The HRF model that decides races [default: the policy's own]
    #[arg(long)]
    model: Option<PolicyName>,

    /// The synchronisation layer; under `auto`, schedules use both
    #[arg(long, default_value = "auto")]
    sync: Sync,

    /// A worker's width [default: 4, 32 and 64 in turn]
    #[arg(long, value_name = "N", value_parser = ["4", "8", "16", "32", "64", "128"])]
    lanes: Option<String>,

    /// The launch size [default: 2 to 4]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(u32).range(1..=256))]
    workgroups: Option<u32>,

    /// How many runs to make
    #[arg(long, value_name = "N", default_value_t = Check::DEFAULT_SCHEDULES, allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    schedules: u32,

    /// The first schedule's seed; the others count up from it
    #[arg(
        id = "first seed",
        long = "seed",
        value_name = "N",
        default_value_t = 0,
        allow_negative_numbers = true
    )]
    seed: u64,

    /// Stop after this long, as in 500ms, 2s or 1h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

pub fn run(workload: &Workload, terminal: &Terminal) -> Result<(), Failure> {
    let (Workload::Uts { options, .. } | Workload::Relay { options, .. }) = workload;
    let (policy, limits) = (Policy::from(options.policy), terminal.run_options().timeout(options.timeout));
    let model = Model::from(options.model.map_or(policy, Policy::from));
    let check = |source| -> Result<Check, Failure> {
        let lanes = options.lanes.as_ref().and_then(|lanes| lanes.parse().ok());
        let check = Check::new(source)?.policy(policy).model(model).layer(options.sync.layer()).lanes(lanes);
        Ok(check
            .workgroups(options.workgroups)
            .schedules(options.schedules)
            .seed(options.seed)
            .options(&limits))
    };
    let findings = match workload {
        Workload::Uts { tree, flags, .. } => {
            search(check(GpuSearch::source())?, &flags.tree(tree.as_deref())?, &limits)
        }
        Workload::Relay { tasks, .. } => relay(check(Relay::source())?, *tasks),
    }?;

    let Findings { schedules, epochs, spilled_tasks, faults, .. } = &findings;
    let verdict = findings.verdict();
    terminal.text(format!(
        "The {policy} policy under {model}: {epochs} epochs, {spilled_tasks} tasks spilled\n\n{findings}"
    ))?;
    let fault = |fault: &Fault| json!({ "verdict": fault.verdict.to_string(), "seed": fault.seed, "lines": fault.lines, "text": fault.to_string() });
    terminal.json(&json!({
        "verdict": verdict.to_string(),
        "schedules": schedules,
        "races": faults.iter().filter(|fault| fault.verdict == Verdict::Race).count(),
        "faults": faults.iter().map(fault).collect::<Value>(),
        "policy": policy.to_string(),
        "model": options.model.map_or(policy, Policy::from).to_string(),
        "epochs": epochs,
        "spilled_tasks": spilled_tasks,
    }))?;
    faults.iter().find(|fault| fault.verdict == verdict).map_or(Ok(()), |fault| {
        let message =
            format!("the verdict is `{verdict}`; to replay it, use --seed {} --schedules 1", fault.seed);
        Err(Failure::new(Exit::Failed, message))
    })
}

fn search(check: Check, tree: &Tree, limits: &RunOptions) -> Result<Findings, Failure> {
    let too_large = Cancel::default();
    let (past_limit, most) = (too_large.clone(), u64::from(MOST_TASKS / tree.granularity.max(1)));
    let counting = limits
        .clone()
        .cancel(&too_large)
        .progress(move |nodes| _ = (nodes > most).then(|| past_limit.cancel()));
    let expected = match uts::search_serially(tree, &counting) {
        Err(Error::Runtime(taskfront::Error::Cancelled)) => {
            let message = format!("the tree is too large to check: it takes more than {MOST_TASKS} hashes");
            return Err(Failure::new(Exit::BadArguments, message));
        }
        counted => counted?,
    };
    let Tables { rules, thresholds, root } = Tables::new(tree, expected.depth as u32 + 1)?;
    let check = check.bind("rules", &rules).bind("thresholds", &thresholds);
    Ok(check.expect(move |run| Counts::of(&run.report) == expected).run("visit", root)?)
}

fn relay(check: Check, tasks: u32) -> Result<Findings, Failure> {
    let check = check.bind("cells", &vec![[0_u32; 2]; tasks as usize]).expect(move |run| {
        let stale = run.buffer("cells").map(|cells| Relay::stale(tasks, &run.report, &cells));
        matches!(stale, Some(Ok(0)))
    });
    Ok(check.run("relay", Relay::root(tasks))?)
}
