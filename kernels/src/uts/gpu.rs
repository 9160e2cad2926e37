//! The search on a GPU.

use taskfront::gpu::{CompileOptions, Gpu};
use taskfront::run::Results;
use taskfront::{Program, Report, RunOptions, Source};

use super::{Counts, Rules, Tree, node_wgsl, published};
use crate::{Error, Result, reduction};

/// Some shapes have a different rule at every depth, and no last depth. So a search starts with few depths
/// tabulated, and starts again with more if it gets past them.
const TABLE_ROWS: [u32; 3] = [256, 4096, 65_536];

/// The compiled search. It serves every tree.
#[derive(Debug)]
pub struct GpuSearch {
    program: Program,
}

impl Counts {
    /// What a run of this many `tasks` has counted, in either form.
    pub fn of(tasks: u64, results: &Results) -> Self {
        Self { nodes: tasks, depth: reduction(results, "deepest"), leaves: reduction(results, "leaves") }
    }
}

impl GpuSearch {
    /// The task program.
    pub fn source() -> Source {
        Source::new("uts.wgsl", [include_str!("task.wgsl"), &node_wgsl()].join("\n"))
    }

    /// Compiles it.
    pub fn new(gpu: &Gpu, options: CompileOptions) -> Result<Self> {
        Ok(Self { program: crate::compile_for(gpu, Self::source(), options)? })
    }

    /// The compiled program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Searches `tree`. A published tree is checked against its published counts.
    pub fn run(&self, tree: &Tree, options: &RunOptions) -> Result<(Counts, Report)> {
        search(&self.program, tree, options)
    }
}

fn search(program: &Program, tree: &Tree, options: &RunOptions) -> Result<(Counts, Report)> {
    let visit = program.task::<[u32; 6], ()>("visit")?;
    let report = pollster::block_on(with_deepening_rules(options, async |rows, options| {
        let rules = Rules::new(program.first_gpu()?.gpu(), tree, rows)?;
        let run = visit.run(rules.root).bind("rules", &rules.uniform).bind("thresholds", &rules.thresholds);
        Ok(run.options(options).wait()?)
    }))?;
    Ok((published::checked(tree, Counts::of(report.tasks, &report))?, report))
}

/// Calls `search` with more and more rows to tabulate, until the tree ends within them.
pub(super) async fn with_deepening_rules<T>(
    options: &RunOptions,
    search: impl AsyncFn(u32, &RunOptions) -> Result<T>,
) -> Result<T> {
    let (watch, mut reached) = (options.watch(), 0);
    for rows in TABLE_ROWS {
        let result = search(rows, &watch.remaining()).await;
        let Err(Error::Runtime(error)) = &result else { return result };
        let &taskfront::Error::Task { code } = error.cause() else { return result };
        reached = code;
    }
    let limit = TABLE_ROWS[TABLE_ROWS.len() - 1];
    Err(Error::Limit(format!(
        "the tree reached depth {reached}, past its rules: in WGSL a geometric rule is tabulated for {limit} \
         depths, and for a mean of up to 9.9e7 children"
    )))
}
