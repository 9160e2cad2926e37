//! The self-test: known answers under every form of the scheduler that an adapter can run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use taskfront::gpu::{Capability, CompileOptions, Gpu, Layer, Policy, Variant};
use taskfront::{Program, Report, RunOptions, Source};

use crate::fib::Fib;
use crate::graphs::{Graph, Paths};
use crate::knapsack::{Item, Knapsack};
use crate::nqueens::Queens;
use crate::relay::Relay;
use crate::sort::{Keys, Sort};
use crate::uts::{Counts, GpuSearch, Kind, Published, Search, Shape, Tree, search_serially};
use crate::{Error, Problem, Result, Verified};

/// Many times what any one check takes on a GPU. A software adapter gets this many times as long.
const TIMEOUT: (Duration, u32) = (Duration::from_secs(10), 6);
/// Sizes that divide nothing, the last of them more than a small GPU runs at once.
const ODD_LAUNCHES: [u32; 3] = [1, 7, 211];

/// Something that the self-test has done. It displays as a line of the report.
#[derive(Debug)]
pub enum Step {
    /// It has compiled the workload of this name, for the checks that follow.
    Compiled(String, Variant),
    /// It has made a check.
    Checked {
        /// The arguments with which the command would make the same run.
        name: String,
        /// The form of the scheduler, unless the check was to compile that.
        scheduler: Option<Variant>,
        /// The run's report, if its answer was right.
        result: Result<Box<Report>>,
    },
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compiled(name, variant) => write!(f, "\n{name}: {variant}"),
            Self::Checked { name, result: Err(error), .. } => write!(f, "  FAIL  {name}: {error}"),
            Self::Checked { name, result: Ok(report), .. } => {
                let Report { elapsed, epochs, spilled_tasks, .. } = **report;
                let millis = elapsed.as_secs_f64() * 1e3;
                write!(f, "  ok    {name:66} {millis:7.1} ms {epochs:5} epochs {spilled_tasks:7} spilled")
            }
        }
    }
}

struct Selftest<L> {
    listener: L,
    options: RunOptions,
    /// Each with the counts that the serial search gives it.
    trees: Vec<(Tree, Counts)>,
}

/// Tests `gpu`, and tells `listener` of each step. A check that fails is a step like any other. The test itself fails
/// only if the `options` cancel it, or if the listener fails.
pub async fn run<E: From<Error>>(
    gpu: &Gpu,
    options: RunOptions,
    listener: impl FnMut(Step) -> Result<(), E>,
) -> Result<(), E> {
    let adapter = gpu.adapter();
    let options = options.timeout(TIMEOUT.0 * if adapter.is_software() { TIMEOUT.1 } else { 1 });
    let trees = small_trees().into_iter().map(|tree| Ok((tree, search_serially(&tree, &options)?)));
    let trees = trees.collect::<Result<_>>()?;
    let mut test = Selftest { listener, options, trees };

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
            test.uts(gpu, options).await?;
            test.relay(gpu, options).await?;
            // A software adapter takes up to half a minute to compile each of these in the other forms.
            let is_default = (layer, policy) == (adapter.layer(), Policy::default());
            for problem in problems.into_iter().filter(|_| is_default || !adapter.is_software()) {
                test.problem(problem, gpu, options).await?;
            }
        }
    }
    // Only tasks that read each other's stores can tell that variant from the one with chains.
    if adapter.layer() == Layer::Scoped && adapter.has(Capability::Chains) {
        let gpu = Gpu::open(adapter.clone().without(Capability::Chains)).map_err(Error::from)?;
        test.relay(&gpu, CompileOptions::default()).await?;
        test.problem(problems[0], &gpu, CompileOptions::default()).await?;
    }
    Ok(())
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

impl<E: From<Error>, L: FnMut(Step) -> Result<(), E>> Selftest<L> {
    /// Odd launch sizes, and queues with room for only a few taskfronts.
    fn stresses(&self, program: &Program, kibibytes_per_lane: u64) -> Vec<(String, RunOptions)> {
        let launches =
            ODD_LAUNCHES.map(|n| (format!("--workgroups {n}"), self.options.clone().workgroups(n)));
        let kibibytes = kibibytes_per_lane * u64::from(program.gpus()[0].variant().lanes);
        let tiny =
            (format!("--queue-memory {kibibytes}KiB"), self.options.clone().queue_memory(kibibytes << 10));
        launches.into_iter().chain([tiny]).collect()
    }

    /// `None` if the workload of this `name` does not compile, which counts as a failed check.
    async fn compile(
        &mut self,
        name: &str,
        source: Source,
        gpu: &Gpu,
        options: CompileOptions,
    ) -> Result<Option<Program>, E> {
        match crate::runtime_for(gpu, options).compile_async(source).await {
            Ok(program) => (self.listener)(Step::Compiled(name.into(), program.gpus()[0].variant()))
                .map(|()| Some(program)),
            Err(error) => self
                .record(None, format!("compile {name} with {options:?}"), Err(error.into()))
                .map(|()| None),
        }
    }

    async fn uts(&mut self, gpu: &Gpu, options: CompileOptions) -> Result<(), E> {
        let Some(program) = self.compile("uts", GpuSearch::source(), gpu, options).await? else {
            return Ok(());
        };
        let published =
            ["T1", "T3"].map(Published::named).into_iter().flatten().map(|known| (known.tree, known.counts));
        let plain =
            published.chain(self.trees.clone()).map(|known| (known, (String::new(), self.options.clone())));
        let stressed = self.stresses(&program, 2).into_iter().map(|stress| (self.trees[0], stress));
        for ((tree, expected), (flags, options)) in plain.chain(stressed).collect::<Vec<_>>() {
            let result = Search { tree, path: None }.run_async(&program, &options).await.and_then(|report| {
                let counts = report.value;
                let wrong = || Error::WrongAnswer(format!("found {counts}, not {expected}"));
                (counts == expected).then(|| report.map(drop)).ok_or_else(wrong)
            });
            self.record(Some(&program), format!("uts {tree} {flags}"), result)?;
        }
        Ok(())
    }

    async fn relay(&mut self, gpu: &Gpu, options: CompileOptions) -> Result<(), E> {
        let Some(relay) = self.compile("relay", Relay::source(), gpu, options).await? else { return Ok(()) };
        // A software adapter shows no stale reads whatever the orderings; hardware shows them only rarely.
        let (tasks, repeats) = if gpu.adapter().is_software() { (50_000, 1) } else { (1 << 20, 8) };
        for (flags, options) in
            [(String::new(), self.options.clone())].into_iter().chain(self.stresses(&relay, 2))
        {
            let once = async || match Relay::run_async(&relay, tasks, &options).await? {
                report if report.value == 0 => Ok(report.map(drop)),
                Report { value: stale, .. } => {
                    Err(Error::WrongAnswer(format!("{stale} tasks did not see an ancestor's store")))
                }
            };
            let mut result = once().await;
            for _ in 1..if flags.is_empty() { repeats } else { 1 } {
                result = if result.is_ok() { once().await } else { break };
            }
            self.record(Some(&relay), format!("relay {tasks} {flags}"), result)?;
        }
        Ok(())
    }

    async fn problem(&mut self, problem: &dyn Problem, gpu: &Gpu, options: CompileOptions) -> Result<(), E> {
        let Some(program) = self.compile(&problem.to_string(), problem.source(), gpu, options).await? else {
            return Ok(());
        };
        for (flags, options) in
            [(String::new(), self.options.clone())].into_iter().chain(self.stresses(&program, 8))
        {
            let result = problem.run_async(&program, &options).await.map(|report| report.map(drop));
            self.record(Some(&program), format!("{problem} {flags}"), result)?;
        }
        Ok(())
    }

    fn record(&mut self, program: Option<&Program>, name: String, result: Result<Report>) -> Result<(), E> {
        if let Err(error @ Error::Runtime(taskfront::Error::Cancelled)) = result {
            return Err(error.into());
        }
        let scheduler = program.map(|program| program.gpus()[0].variant());
        (self.listener)(Step::Checked {
            name: name.trim_end().into(),
            scheduler,
            result: result.map(Box::new),
        })
    }
}
