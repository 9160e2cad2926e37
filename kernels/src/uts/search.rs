//! The search on any devices.

use std::fmt;

use taskfront::cpu::Executor;
use taskfront::{Program, RunOptions, Source, cpu};

use super::{
    Counts, CpuSearch, GpuSearch, HashPath, Published, Tables, Tree, gpu, published, search_serially,
};
use crate::{Comparable, Problem, Result, Solving, problem};

/// The search of a tree. A published one is checked against its published counts.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// The tree.
    pub tree: Tree,
    /// How the CPU hashes, in the search that is vectorised by hand. With `None` it runs the program's WGSL.
    pub path: Option<HashPath>,
}

impl From<Tree> for Search {
    fn from(tree: Tree) -> Self {
        Self { tree, path: Some(HashPath::best()) }
    }
}

impl Comparable for Counts {
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        Ok(problem::difference("the counts", self, other))
    }
}

impl Problem<Counts> for Search {
    fn source(&self) -> Source {
        GpuSearch::source()
    }

    fn in_rust(&self, executor: &Executor, options: &RunOptions) -> Option<Result<cpu::Report<Counts>>> {
        let found = CpuSearch::new(&self.tree, self.path?).and_then(|search| search.run(executor, options));
        Some(found.map(|(counts, report)| report.map(|()| counts)))
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, Counts> {
        Box::pin(async move {
            let visit = program.task::<[u32; 6], ()>("visit")?;
            let in_rust = self.path.map(|path| CpuSearch::new(&self.tree, path)).transpose()?;
            let report = gpu::with_deepening_rules(options, async |rows, options| {
                let Tables { rules, thresholds, root } = &Tables::new(&self.tree, rows)?;
                // The name says all that the tables do, and a checkpoint must outlive their growth.
                let run = visit
                    .run(*root)
                    .named(self)
                    .bind_auxiliary("rules", rules)
                    .bind_auxiliary("thresholds", thresholds);
                Ok(in_rust
                    .iter()
                    .fold(run, |run, search| run.cpu_form(search))
                    .options(options)
                    .wait_async()
                    .await?)
            })
            .await?;
            published::checked(&self.tree, Counts::of(report.tasks, &report))
                .map(|counts| report.map(|()| counts))
        })
    }

    fn serially(&self, options: &RunOptions) -> Result<(Counts, u64)> {
        search_serially(&self.tree, options).map(|counts| (counts, counts.nodes))
    }

    fn unit(&self) -> &'static str {
        "nodes"
    }
}

/// Checkpoints are known by this, so it has every parameter that shapes the tree.
impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tree { kind, branching, seed, shape, depth, chance, children, shift, .. } = self.tree;
        let (kind, shape) = (kind as u8, shape as u8);
        match Published::matching(&self.tree) {
            Some(published) => write!(f, "uts {}", published.name),
            None => write!(
                f,
                "uts -t {kind} -b {branching} -r {seed} -a {shape} -d {depth} -q {chance} -m {children} -f {shift}"
            ),
        }
    }
}
