//! `taskfront compare uts`

mod policy_chart;

use std::time::Instant;

use serde_json::json;
use taskfront::cpu::Executor;
use taskfront::gpu::{Gpu, Policy};
use taskfront::{Program, RunOptions, Runtime};
use taskfront_kernels::uts::{
    Counts, CpuCeiling, CpuSearch, GpuCeiling, GpuSearch, HashPath, Published, Search, Tree, search_serially,
};
use taskfront_kernels::{Error, Problem};
use taskfront_measure::Timing;

use super::table::Table;
use super::{caveat, rationed, setting, throughput_chart};
use crate::failure::Failure;
use crate::options::LaunchOptions;
use crate::outcome::merged;
use crate::svg::SvgFlag;
use crate::terminal::Terminal;
use crate::tree_flags::TreeFlags;
use crate::uts::HashFlag;

/// In the order of the turns.
const ROWS: [&str; 8] =
    ["serial", "cpu", "cpu-ceiling", "gpu-direct", "gpu-indirect", "gpu-ceiling", "hybrid", "cpu-wgsl"];
/// The serial search takes no turns at a published tree with more nodes than this, which would take it minutes.
const SERIAL_NODES: u64 = 200_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// Published trees; the HRF paper's are T1 T2 T4 T5
    #[arg(value_name = "TREE")]
    trees: Vec<String>,

    /// The turns that each row takes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    #[command(flatten)]
    pub svg: SvgFlag,

    #[command(flatten)]
    hash: HashFlag,

    #[command(flatten)]
    flags: TreeFlags,

    #[command(flatten)]
    launch: LaunchOptions,
}

struct Contest<'a> {
    executor: &'a Executor,
    hash: HashPath,
    /// The program on the CPU alone.
    wgsl: Program,
    gpu: Option<GpuRows>,
    options: RunOptions,
    runs: u32,
}

struct GpuRows {
    direct: GpuSearch,
    indirect: GpuSearch,
    ceiling: GpuCeiling,
    hybrid: Program,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let names: Vec<_> =
        if args.trees.is_empty() { vec![None] } else { args.trees.iter().map(|t| Some(&**t)).collect() };
    let trees = names.into_iter().map(|name| args.flags.tree(name)).collect::<Result<Vec<_>, _>>()?;

    let (gpu, executor) = (args.launch.gpu_if_any(terminal)?, &args.launch.executor(terminal)?);
    let contest = Contest {
        executor,
        hash: args.hash.path().unwrap_or_else(HashPath::best),
        wgsl: Runtime::new().cpu(executor).cpu_path(args.launch.cpu_path()).compile(GpuSearch::source())?,
        gpu: gpu.as_ref().map(|gpu| GpuRows::new(gpu, executor, &args.launch)).transpose()?,
        options: args.launch.run_options(terminal),
        runs: args.runs,
    };
    let layer = contest.gpu.as_ref().map(|rows| rows.direct.program().gpus()[0].variant().layer);
    let (mut notes, about) = setting(executor, gpu.as_ref(), args.runs);
    let details = [Some(format!("; {} hashes", contest.hash)), layer.map(|layer| format!("; {layer} layer"))];
    notes.iter_mut().zip(details).for_each(|(note, detail)| note.extend(detail));
    let caveat = caveat(gpu.as_ref(), layer, terminal);
    terminal.text(notes.join("\n"))?;

    let mut tables = Vec::new();
    for tree in &trees {
        let table = contest.hold(tree)?;
        terminal.text(format!("\n{table}"))?;
        tables.push(table);
    }
    if let Some(caveat) = caveat {
        terminal.text(format!("\n{caveat}"))?;
    }
    let results = match tables.as_slice() {
        [table] => table.json(),
        _ => json!({ "trees": tables.iter().map(Table::json).collect::<Vec<_>>() }),
    };
    let fields = json!({ "hash": contest.hash.to_string(), "sync": layer.map(|layer| layer.to_string()) });
    terminal.json(merged(merged(results, about), fields));

    notes.extend(caveat.map(String::from));
    // The HRF paper's figure sets trees side by side. For one tree, its ratio is in the table.
    let has_figure = layer.is_some() && tables.len() > 1;
    let (bars, figure) =
        (throughput_chart::height(&tables), if has_figure { policy_chart::HEIGHT } else { 0 });
    args.svg.write("Unbalanced Tree Search: millions of nodes a second", &notes, bars + figure, |area| {
        let (above, below) = area.split_vertically(bars);
        throughput_chart::draw(&above, &tables)?;
        if has_figure { policy_chart::draw(&below, &tables) } else { Ok(()) }
    })
}

impl GpuRows {
    fn new(gpu: &Gpu, executor: &Executor, launch: &LaunchOptions) -> Result<Self, Error> {
        let compile = |policy| GpuSearch::new(gpu, launch.compile_options().policy(policy));
        Ok(Self {
            direct: compile(Policy::Direct)?,
            indirect: compile(Policy::Indirect)?,
            ceiling: GpuCeiling::new(gpu)?,
            hybrid: Runtime::new()
                .cpu(executor)
                .gpu(gpu)
                .compile_options(launch.compile_options())
                .compile(GpuSearch::source())?,
        })
    }
}

impl Contest<'_> {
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
        // With `-g`, each node costs that many hashes.
        let in_nodes =
            |hashed: Timing| Some(Timing { work: hashed.work / u64::from(tree.granularity), ..hashed });

        let serial = || {
            if expected.nodes > SERIAL_NODES {
                return Ok(None);
            }
            let started = Instant::now();
            let counts = search_serially(tree, &self.options)?;
            checked(counts, Timing { work: counts.nodes, elapsed: started.elapsed(), device_time: None })
        };
        let (search, ceiling) =
            (CpuSearch::new(tree, self.hash)?, CpuCeiling::new(self.executor.threads(), self.hash)?);
        let on_cpu = || {
            let (counts, report) = search.run(self.executor, &self.options)?;
            checked(counts, Timing::from(&report))
        };
        let on_gpu = |search: &GpuSearch| {
            let (counts, report) = search.run(tree, &self.options)?;
            checked(counts, Timing::from(&report))
        };
        let on_devices = |program, path| {
            let report = Search { tree: *tree, path }.run(program, &self.options)?;
            checked(report.value, Timing::from(&report))
        };
        let mut contestants =
            vec![rationed(serial), rationed(on_cpu), Box::new(|| ceiling.run().map(in_nodes))];
        if let Some(GpuRows { direct, indirect, ceiling, hybrid }) = &self.gpu {
            contestants.push(Box::new(|| on_gpu(direct)));
            contestants.push(Box::new(|| on_gpu(indirect)));
            contestants.push(Box::new(|| ceiling.run().map(in_nodes)));
            contestants.push(Box::new(|| on_devices(hybrid, Some(self.hash))));
        }
        contestants.resize_with(ROWS.len() - 1, || Box::new(|| Ok(None)));
        contestants.push(rationed(|| on_devices(&self.wgsl, None)));
        Ok(Table::new(
            tree.to_string(),
            (expected.nodes, "nodes"),
            &ROWS,
            &taskfront_measure::alternate(&mut contestants, self.runs)?,
        ))
    }
}
