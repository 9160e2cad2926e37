//! `taskfront uts`

use std::time::Instant;

use serde_json::json;
use taskfront_kernels::uts::{Counts, HashPath, Published, Search, Tree};

use crate::failure::Failure;
use crate::options::WorkloadOptions;
use crate::outcome::{Outcome, merged};
use crate::solve::solve;
use crate::terminal::Terminal;
use crate::tree_flags::TreeFlags;

#[derive(clap::Args)]
pub struct Args {
    /// A published tree: T1 to T5, T1L, T2L, T3L, T1XL, T1XXL, T2XXL, T3XXL, T1WL, T2WL or T3WL
    tree: Option<String>,

    /// 0 prints the reference program's one-line form
    #[arg(short = 'v', default_value_t = 1, allow_negative_numbers = true)]
    verbosity: i32,

    #[command(flatten)]
    hash: HashFlag,

    #[command(flatten)]
    flags: TreeFlags,

    #[command(flatten)]
    ignored: IgnoredFlags,

    #[command(flatten)]
    pub options: WorkloadOptions,
}

#[derive(clap::Args)]
pub struct HashFlag {
    /// How the CPU executor hashes: avx512, avx2, sha-ni, portable or single, or wgsl to run the WGSL
    /// program [default: the fastest there is]
    #[arg(long, value_name = "PATH")]
    hash: Option<Hash>,
}

/// A hash that is written in Rust, or else the program's own.
#[derive(Clone, Copy)]
struct Hash(Option<HashPath>);

impl std::str::FromStr for Hash {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let path = (name != "wgsl").then(|| name.parse()).transpose();
        path.map(Self).map_err(|error| format!("{error}, or wgsl"))
    }
}

impl HashFlag {
    /// It is `None` for the WGSL.
    pub fn path(&self) -> Option<HashPath> {
        self.hash.map_or(Some(HashPath::best()), |Hash(path)| path)
    }
}

/// The flags that steer the parallel reference programs' own schedulers.
#[derive(clap::Args)]
struct IgnoredFlags {
    #[arg(short = 'c', hide = true)]
    chunk_size: Option<u32>,
    #[arg(short = 's', hide = true)]
    steal: Option<u32>,
    #[arg(short = 'i', hide = true)]
    barrier_interval: Option<u32>,
    #[arg(short = 'I', hide = true)]
    polling_interval: Option<u32>,
    #[arg(short = 'x', hide = true)]
    debug: Option<u32>,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let tree = args.flags.tree(args.tree.as_deref())?;
    let IgnoredFlags { chunk_size, steal, barrier_interval, polling_interval, debug } = args.ignored;
    for (flag, value) in "csiIx".chars().zip([chunk_size, steal, barrier_interval, polling_interval, debug]) {
        if value.is_some() {
            terminal.notice(format!("-{flag} is ignored: it steers the reference program, not the tree"));
        }
    }

    // A path for WGSL implies it.
    let path =
        args.hash.path().filter(|_| args.hash.hash.is_some() || args.options.launch.cpu_path().is_none());
    let search = Search { tree, path };
    let (counts, outcome) = solve(&search, &args.options, Instant::now(), terminal, Failure::from)?;
    let hash = (!outcome.threads().is_empty()).then(|| path.map_or("wgsl".into(), |path| path.to_string()));
    if hash.is_none() && args.hash.hash.is_some() {
        terminal.notice("--hash is ignored: it is for --device cpu");
    }
    terminal.text(if args.verbosity > 0 {
        summary(&tree, counts, &outcome, hash.as_deref())
    } else {
        one_line(&tree, &outcome)
    })?;
    let Counts { nodes, depth, leaves } = counts;
    let fields =
        json!({ "nodes": nodes, "depth": depth, "leaves": leaves, "nodes_per_second": outcome.per_second() });
    let on_cpu = hash.map_or(json!({}), |hash| json!({ "hash": hash }));
    terminal.json(merged(merged(fields, outcome.json()), on_cpu));
    Ok(())
}

/// What the reference calls processing elements.
fn elements(outcome: &Outcome) -> u32 {
    let workgroups: u32 = outcome.gpus().iter().map(|gpu| gpu.report.workgroups).sum();
    ((outcome.threads().len() as u32 + workgroups) * outcome.ranks()).max(1)
}

/// Scripts parse the last two lines, which are the reference's to the character.
fn summary(
    tree: &Tree,
    Counts { nodes, depth, leaves }: Counts,
    outcome: &Outcome,
    hash: Option<&str>,
) -> String {
    let hash = hash.map_or(String::new(), |hash| format!("\nHash:      {hash}"));
    let checked =
        if Published::matching(tree).is_some() { ", checked against its published counts" } else { "" };
    let share = f64::from(leaves as f32 / nodes as f32) * 100.0;
    let (seconds, rate) = (outcome.elapsed.as_secs_f64(), outcome.per_second());
    format!(
        "Tree:      {}{checked}\n{}{hash}\n\n\
         Tree size = {nodes}, tree depth = {depth}, num leaves = {leaves} ({share:.2}%)\n\
         Wallclock time = {seconds:.3} sec, performance = {rate:.0} nodes/sec ({:.0} nodes/sec per PE)",
        tree,
        outcome.text(),
        rate / f64::from(elements(outcome)),
    )
}

/// A GPU's taskfront stands in for the reference's chunk.
fn one_line(tree: &Tree, outcome: &Outcome) -> String {
    let Tree { kind, branching, seed, shape, depth, chance, children, .. } = *tree;
    let (elements, rate) = (elements(outcome), outcome.per_second() as u64);
    format!(
        "{elements:4} {:7.3} {:9} {rate:7} {:7} {} {} {branching:.2} {seed} {depth} {} {chance:.6} {children:3}",
        outcome.elapsed.as_secs_f64(),
        outcome.tasks,
        rate / u64::from(elements),
        outcome.gpu().map_or(0, |gpu| gpu.variant.lanes),
        kind as u8,
        shape as u8,
    )
}
