//! `taskfront compare`

mod chart;
mod table;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use serde_json::json;
use taskfront::{Layer, Policy, RunOptions};
use taskfront_kernels::{
    Error,
    measure::{self, Contestant, Timing},
    uts::{Ceiling, Counts, GpuSearch, Published, Tree, search_serially},
};

use self::table::Table;
use crate::{
    failure::{Exit, Failure},
    options::LaunchOptions,
    outcome::{PORTABLE_DIRECT, adapter_json, adapter_label, merged},
    terminal::Terminal,
    tree_flags::{TreeFlags, describe},
};

/// The serial search takes no more turns at a tree once it has had this long.
const SERIAL_TIME: Duration = Duration::from_secs(3);
/// And none at a published tree with more nodes than this, which would take it minutes.
const SERIAL_NODES: u64 = 200_000_000;

#[derive(clap::Subcommand)]
pub enum Workload {
    /// Unbalanced Tree Search, beside a serial search and the GPU's hash-only ceiling
    Uts(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// Published trees; the HRF paper's are T1 T2 T4 T5
    #[arg(value_name = "TREE")]
    trees: Vec<String>,

    /// The turns that each row takes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Draw HRF-indirect's speed over HRF-direct's, with 95% confidence intervals [default: compare.svg]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "compare.svg")]
    svg: Option<PathBuf>,

    #[command(flatten)]
    flags: TreeFlags,

    #[command(flatten)]
    launch: LaunchOptions,
}

struct Contest {
    direct: GpuSearch,
    indirect: GpuSearch,
    ceiling: Ceiling,
    options: RunOptions,
    runs: u32,
}

pub fn run(Workload::Uts(args): &Workload, terminal: &Terminal) -> Result<(), Failure> {
    let names: Vec<_> =
        if args.trees.is_empty() { vec![None] } else { args.trees.iter().map(|t| Some(&**t)).collect() };
    let trees = names.into_iter().map(|name| args.flags.tree(name)).collect::<Result<Vec<_>, _>>()?;
    if let Some(folder) = args.svg.as_deref().and_then(|path| path.parent())
        && !(folder.as_os_str().is_empty() || folder.is_dir())
    {
        return Err(Failure::new(Exit::BadArguments, format!("--svg: there is no folder {folder:?}")));
    }

    let gpu = args.launch.adapter.open(terminal)?;
    let compile = |policy| GpuSearch::new(&gpu, args.launch.compile_options().policy(policy));
    let contest = Contest {
        direct: compile(Policy::Direct)?,
        indirect: compile(Policy::Indirect)?,
        ceiling: Ceiling::new(&gpu)?,
        options: args.launch.run_options(terminal),
        runs: args.runs,
    };
    let layer = contest.direct.program().variant().layer;
    let setting = format!("{}; {layer} layer; {} turns each", adapter_label(gpu.adapter()), args.runs);
    let caveat = match layer {
        _ if gpu.adapter().is_software() => {
            Some("on a software adapter the ratio says nothing about the policies' cost")
        }
        Layer::Portable => Some("in the portable layer the ratio is dispatch overhead, not the HRF paper's"),
        _ => None,
    };
    if layer == Layer::Portable {
        terminal.notice(PORTABLE_DIRECT);
    }
    terminal.text(&setting)?;

    let mut tables = Vec::new();
    for tree in &trees {
        let table = contest.hold(tree)?;
        terminal.text(format!("\n{table}"))?;
        tables.push(table);
    }
    if let Some(caveat) = caveat {
        terminal.text(format!("\nNote: {caveat}."))?;
    }
    let results = match tables.as_slice() {
        [table] => table.json(),
        _ => json!({ "trees": tables.iter().map(Table::json).collect::<Vec<_>>() }),
    };
    let about =
        json!({ "adapter": adapter_json(gpu.adapter()), "sync": layer.to_string(), "runs": args.runs });
    terminal.json(&merged(results, about))?;

    let Some(path) = &args.svg else { return Ok(()) };
    let written = chart::draw(&tables, &setting, caveat).and_then(|svg| Ok(std::fs::write(path, svg)?));
    written.map_err(|error| Failure::new(Exit::Failed, format!("cannot write {path:?}: {error}")))
}

impl Contest {
    /// Every search's answer is checked against the published one, or else the serial search's.
    fn hold(&self, tree: &Tree) -> Result<Table, Error> {
        let expected = match Published::matching(tree) {
            Some(published) => published.counts,
            None => search_serially(tree, &self.options)?,
        };
        let checked = move |counts: Counts, timing: Timing| match counts == expected {
            true => Ok(Some(timing)),
            false => Err(Error::WrongAnswer(format!("found {counts}, not {expected}"))),
        };
        let mut serial_time = Duration::ZERO;
        let serial = || {
            if serial_time > SERIAL_TIME || expected.nodes > SERIAL_NODES {
                return Ok(None);
            }
            let started = Instant::now();
            let counts = search_serially(tree, &self.options)?;
            let elapsed = started.elapsed();
            serial_time += elapsed;
            checked(counts, Timing { work: counts.nodes, elapsed, device_time: None })
        };
        let on_gpu = |search: &GpuSearch| {
            let (counts, report) = search.run(tree, &self.options)?;
            checked(counts, Timing::from(&report))
        };
        // With `-g`, each node costs that many hashes.
        let in_nodes = |hashed: Timing| Timing { work: hashed.work / u64::from(tree.granularity), ..hashed };
        let mut contestants: [Contestant; 4] = [
            Box::new(serial),
            Box::new(|| on_gpu(&self.direct)),
            Box::new(|| on_gpu(&self.indirect)),
            Box::new(|| self.ceiling.run().map(in_nodes).map(Some)),
        ];
        let turns = measure::alternate(&mut contestants, self.runs)?;
        Ok(Table::new(describe(tree), expected.nodes, &turns[0], [&turns[1], &turns[2], &turns[3]]))
    }
}
