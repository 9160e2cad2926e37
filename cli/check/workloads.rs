//! The built-in workloads under the checker, each held to its known answer.

use clap::{Subcommand, value_parser};
use taskfront::run::Cancel;
use taskfront::{RunOptions, Source};
use taskfront_check::{Check, Findings, Finished};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::relay::Relay;
use taskfront_kernels::sort::Sort;
use taskfront_kernels::uts::{Counts, GpuSearch, Tables, Tree};
use taskfront_kernels::{Error, Problem, uts};

use crate::failure::{Exit, Failure};
use crate::from_file::FromFile;
use crate::problems::Named;
use crate::terminal::Terminal;
use crate::tree_flags::TreeFlags;

/// Enough for the trees T1 to T5, each of whose schedules takes up to a minute.
pub const MOST_TASKS: u32 = 5_000_000;

#[derive(Subcommand)]
pub enum Workload {
    /// Unbalanced Tree Search, against the serial search's counts
    Uts {
        /// A published tree
        tree: Option<String>,

        #[command(flatten)]
        flags: TreeFlags,
    },
    /// Tasks that read what their ancestors wrote
    Relay {
        /// The tasks in the tree
        #[arg(value_name = "N", default_value_t = 4096, allow_negative_numbers = true)]
        #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MOST_TASKS)))]
        tasks: u32,
    },
    #[command(flatten)]
    Problem(Named<NoOptions>),
    #[command(flatten)]
    FromFile(FromFile<NoOptions, NoOptions>),
}

#[derive(clap::Args)]
pub struct NoOptions {}

/// `start` makes a check of a program, with the command's settings.
pub fn check<'a>(
    workload: &Workload,
    start: impl Fn(Source) -> Result<Check<'a>, Failure>,
    limits: &RunOptions,
    terminal: &Terminal,
) -> Result<Findings, Failure> {
    // Each of these is about as many tasks as the others' limit.
    let at_most = |n: u32, most: u32| match n <= most {
        true => Ok(n),
        false => Err(Failure::new(
            Exit::BadArguments,
            format!("too large to check: N must be at most {most}, not {n}"),
        )),
    };
    let value = |run: &Finished| run.values::<u32>().map_or(0, |values| values[0].into());
    Ok(match workload {
        Workload::Uts { tree, flags } => {
            search(start(GpuSearch::source())?, &flags.tree(tree.as_deref())?, limits)?
        }
        &Workload::Relay { tasks } => {
            let check = start(Relay::source())?.bind("cells", &vec![[0_u32; 2]; tasks as usize]);
            let stale = move |run: &Finished| {
                run.buffer("cells").map(|cells| Relay::stale(tasks, (run.report.tasks, &run.report), &cells))
            };
            check.expect(move |run| matches!(stale(run), Some(Ok(0)))).run("relay", Relay::root(tasks))?
        }
        Workload::FromFile(named) => super::from_file::check(named, start, limits, terminal)?,
        Workload::Problem(Named::Fib(sized)) => {
            let fib = Fib::new(at_most(sized.n, 30)?)?;
            start(fib.source())?
                .expect(move |run| fib.checked(value(run)).is_ok())
                .run("fib", fib.narrow_root()?)?
        }
        Workload::Problem(Named::Nqueens(sized)) => {
            let queens = Queens::new(at_most(sized.n, 13)?)?;
            let (attacked, choices) = queens.roots();
            start(queens.source())?
                .expect(move |run| queens.count(&run.report).is_ok())
                .run_range("place", attacked, choices)?
        }
        Workload::Problem(Named::Sort { keys, sized }) => {
            let sort = Sort::new(at_most(sized.n, 1_000_000)?, (*keys).into())?;
            let (check, root) = (start(sort.source())?.bind("keys", &sort.halves()), sort.root());
            let is_sorted =
                move |run: &Finished| run.buffer("keys").is_some_and(|keys| sort.checked(&keys).is_ok());
            check.expect(is_sorted).run("sort", root)?
        }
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
    Ok(check.expect(move |run| Counts::of(run.report.tasks, &run.report) == expected).run("visit", root)?)
}
