//! `taskfront selftest`: known answers under every form of the scheduler that an adapter can run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use taskfront::gpu::{Capability, CompileOptions, Gpu, Layer, Policy};
use taskfront::{Program, Report, RunOptions};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::graphs::{Graph, Paths};
use taskfront_kernels::knapsack::{Item, Knapsack};
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::relay::Relay;
use taskfront_kernels::sort::{Keys, Sort};
use taskfront_kernels::uts::{Counts, GpuSearch, Kind, Published, Shape, Tree, search_serially};
use taskfront_kernels::{Error, Problem, Result, Verified};

use crate::failure::{Exit, Failure};
use crate::options::AdapterOptions;
use crate::outcome::{adapter_json, adapter_label};
use crate::terminal::Terminal;
use crate::tree_flags::describe;

/// Many times what any one check takes on a software adapter.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Sizes that divide nothing, the last of them more than a small GPU runs at once.
const ODD_LAUNCHES: [u32; 3] = [1, 7, 211];

struct Selftest<'a> {
    terminal: &'a Terminal,
    options: RunOptions,
    /// Each with the counts that the serial search gives it.
    trees: Vec<(Tree, Counts)>,
    checks: Vec<Value>,
    failed: usize,
}

pub fn run(adapter: &AdapterOptions, terminal: &Terminal) -> Result<(), Failure> {
    let started = Instant::now();
    let gpu = adapter.open(terminal)?;
    let adapter = gpu.adapter();
    terminal.text(format!("{}\n{}", adapter_label(adapter), adapter.driver()))?;
    let options = terminal.run_options().timeout(TIMEOUT);
    let trees = small_trees().into_iter().map(|tree| Ok((tree, search_serially(&tree, &options)?)));
    let trees = trees.collect::<Result<_>>()?;
    let mut test = Selftest { terminal, options, trees, checks: Vec::new(), failed: 0 };

    let (fib, queens, keys) = if adapter.is_software() { (22, 9, 20_000) } else { (30, 12, 1 << 20) };
    let paths = Paths::new(Arc::new(scattered_graph(keys / 4)?), 0);
    let problems: [&dyn Problem; 5] = [
        &Fib::new(fib)?,
        &Queens::new(queens)?,
        &Sort::new(keys, Keys::Random)?,
        &Verified::new(paths, &test.options)?,
        &Verified::new(correlated_knapsack()?, &test.options)?,
    ];
    let layers = [Layer::Scoped, Layer::Portable].into_iter().skip_while(|&layer| layer != adapter.layer());
    for layer in layers {
        for policy in Policy::ALL {
            let options = CompileOptions::default().layer(layer).policy(policy);
            test.uts(&gpu, options)?;
            test.relay(&gpu, options)?;
            // A software adapter takes up to half a minute to compile each of these in the other forms.
            let is_default = (layer, policy) == (adapter.layer(), Policy::default());
            for problem in problems.into_iter().filter(|_| is_default || !adapter.is_software()) {
                test.problem(problem, &gpu, options)?;
            }
        }
    }
    // Only tasks that read each other's stores can tell that variant from the one with chains.
    if adapter.layer() == Layer::Scoped && adapter.has(Capability::Chains) {
        let gpu = Gpu::open(adapter.clone().without(Capability::Chains))?;
        test.relay(&gpu, CompileOptions::default())?;
        test.problem(problems[0], &gpu, CompileOptions::default())?;
    }

    let (passed, failed, seconds) =
        (test.checks.len() - test.failed, test.failed, started.elapsed().as_secs_f64());
    terminal.text(format!("\n{passed} passed, {failed} failed, in {seconds:.1} s"))?;
    let adapter = adapter_json(adapter);
    terminal.json(json!({ "passed": passed, "failed": failed, "seconds": seconds, "adapter": adapter, "checks": test.checks }));
    if failed > 0 { Err(Failure::new(Exit::Failed, format!("{failed} checks failed"))) } else { Ok(()) }
}

/// First a deep and bushy tree, which overflows short queues. Then each other type and shape, a lone root, a
/// root with very many children, a chain, and repeated hashes.
fn small_trees() -> [Tree; 8] {
    let base = Tree { seed: 19, ..Tree::default() };
    [
        Tree { shape: Shape::Cyclic, depth: 14, branching: 4.5, seed: 502, ..base },
        Tree { shape: Shape::Exponential, depth: 10, branching: 6.0, ..base },
        Tree { kind: Kind::Hybrid, depth: 12, branching: 6.0, seed: 1, ..base },
        Tree { kind: Kind::Balanced, depth: 9, branching: 3.9, ..base },
        Tree { kind: Kind::Binomial, branching: 0.0, ..base },
        Tree { kind: Kind::Binomial, branching: 100_000.0, chance: 0.05, children: 8, ..base },
        Tree { kind: Kind::Balanced, depth: 2000, branching: 1.0, ..base },
        Tree { shape: Shape::Fixed, depth: 7, granularity: 3, ..base },
    ]
}

/// A number below `end` that looks random.
fn scatter(number: u32, end: u32) -> u32 {
    (number.wrapping_mul(number ^ 0x9e37_79b1).wrapping_mul(0x85eb_ca6b) >> 8) % end
}

fn scattered_graph(vertices: u32) -> Result<Graph> {
    let arc = |number| ([number % vertices, scatter(number, vertices)], scatter(!number, 100));
    let (arcs, weights): (Vec<_>, Vec<_>) = (0..6 * vertices).map(arc).unzip();
    Ok(Graph::new(vertices, &arcs, Some(&weights))?)
}

/// A knapsack whose bound prunes little.
fn correlated_knapsack() -> Result<Knapsack> {
    let weights = (0..40).map(|number| 1 + scatter(number, 1000));
    Knapsack::new(weights.map(|weight| Item { profit: weight + 100, weight }).collect(), 9000)
}

impl Selftest<'_> {
    /// Odd launch sizes, and queues with room for only a few taskfronts.
    fn stresses(&self, program: &Program, kibibytes_per_lane: u64) -> Vec<(String, RunOptions)> {
        let launches =
            ODD_LAUNCHES.map(|n| (format!("--workgroups {n}"), self.options.clone().workgroups(n)));
        let kibibytes = kibibytes_per_lane * u64::from(program.gpus()[0].variant().lanes);
        let tiny =
            (format!("--queue-memory {kibibytes}KiB"), self.options.clone().queue_memory(kibibytes << 10));
        launches.into_iter().chain([tiny]).collect()
    }

    fn uts(&mut self, gpu: &Gpu, options: CompileOptions) -> Result<(), Failure> {
        let search = match GpuSearch::new(gpu, options) {
            Ok(search) => search,
            Err(error) => return self.record(None, format!("compile uts with {options:?}"), Err(error)),
        };
        self.terminal.text(format!("\nuts: {}", search.program().gpus()[0].variant()))?;
        let published =
            ["T1", "T3"].map(Published::named).into_iter().flatten().map(|known| (known.tree, known.counts));
        let plain =
            published.chain(self.trees.clone()).map(|known| (known, (String::new(), self.options.clone())));
        let stressed = self.stresses(search.program(), 2).into_iter().map(|stress| (self.trees[0], stress));
        for ((tree, expected), (flags, options)) in plain.chain(stressed).collect::<Vec<_>>() {
            let result = search.run(&tree, &options).and_then(|(counts, report)| {
                let wrong = || Error::WrongAnswer(format!("found {counts}, not {expected}"));
                (counts == expected).then_some(report).ok_or_else(wrong)
            });
            self.record(Some(search.program()), format!("uts {} {flags}", describe(&tree)), result)?;
        }
        Ok(())
    }

    fn relay(&mut self, gpu: &Gpu, options: CompileOptions) -> Result<(), Failure> {
        let relay = match taskfront_kernels::compile_for(gpu, Relay::source(), options) {
            Ok(relay) => relay,
            Err(error) => {
                return self.record(None, format!("compile relay with {options:?}"), Err(error.into()));
            }
        };
        self.terminal.text(format!("\nrelay: {}", relay.gpus()[0].variant()))?;
        // A software adapter shows no stale reads whatever the orderings; hardware shows them only rarely.
        let (tasks, repeats) = if gpu.adapter().is_software() { (50_000, 1) } else { (1 << 20, 8) };
        for (flags, options) in
            [(String::new(), self.options.clone())].into_iter().chain(self.stresses(&relay, 2))
        {
            let once = || match Relay::run(&relay, tasks, &options)? {
                report if report.value == 0 => Ok(report.map(drop)),
                Report { value: stale, .. } => {
                    Err(Error::WrongAnswer(format!("{stale} tasks did not see an ancestor's store")))
                }
            };
            let repeats = if flags.is_empty() { repeats } else { 1 };
            let result = (1..repeats).try_for_each(|_| once().map(drop)).and_then(|()| once());
            self.record(Some(&relay), format!("relay {tasks} {flags}"), result)?;
        }
        Ok(())
    }

    fn problem(&mut self, problem: &dyn Problem, gpu: &Gpu, options: CompileOptions) -> Result<(), Failure> {
        let program = match taskfront_kernels::compile_for(gpu, problem.source(), options) {
            Ok(program) => program,
            Err(error) => {
                return self.record(None, format!("compile {problem} with {options:?}"), Err(error.into()));
            }
        };
        self.terminal.text(format!("\n{problem}: {}", program.gpus()[0].variant()))?;
        for (flags, options) in
            [(String::new(), self.options.clone())].into_iter().chain(self.stresses(&program, 8))
        {
            let result = problem.run(&program, &options).map(|report| report.map(drop));
            self.record(Some(&program), format!("{problem} {flags}"), result)?;
        }
        Ok(())
    }

    fn record(
        &mut self,
        program: Option<&Program>,
        name: String,
        result: Result<Report>,
    ) -> Result<(), Failure> {
        if let Err(error @ Error::Runtime(taskfront::Error::Cancelled)) = result {
            return Err(error.into());
        }
        let name = name.trim_end();
        self.terminal.text(match &result {
            Ok(report) => {
                let millis = report.elapsed.as_secs_f64() * 1e3;
                format!(
                    "  ok    {name:66} {millis:7.1} ms {:5} epochs {:7} spilled",
                    report.epochs, report.spilled_tasks
                )
            }
            Err(error) => format!("  FAIL  {name}: {error}"),
        })?;
        self.failed += usize::from(result.is_err());
        let scheduler = program.map(|program| program.gpus()[0].variant().to_string());
        self.checks.push(
            json!({ "name": name, "scheduler": scheduler, "error": result.err().map(|e| e.to_string()) }),
        );
        Ok(())
    }
}
