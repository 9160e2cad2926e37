//! A task tree with no program, as the only device of a run. Its tasks have Rust types, and never leave it.

use super::TaskTree;
use super::range_stack::Range;
use super::search::{Outcome, Search};
use super::tally::Tally;
use crate::core::device::{Device, DeviceInfo, Progress, Setup};
use crate::core::pending::{Pending, TaskRange};
use crate::core::run_loop;
use crate::core::run_loop::{Devices, Plan, Role};
use crate::core::snapshot::Snapshot;
use crate::cpu::Executor;
use crate::{Report, Result, RunOptions, cpu};

struct LoneTree<'a, T: TaskTree> {
    executor: &'a Executor,
    tree: &'a T,
    /// Each is a range of `count` tasks.
    roots: &'a [T::Arguments],
    count: u32,
    setup: Option<Setup>,
    report: Report,
    values: Vec<T::Value>,
}

/// Runs a range of `count` tasks for each of `roots`. The report's value has theirs.
pub(super) fn run<T: TaskTree>(
    executor: &Executor,
    tree: &T,
    roots: &[T::Arguments],
    count: u32,
    options: &RunOptions,
) -> Result<cpu::Report<Vec<T::Value>>> {
    options.refuse_long_run("a task tree with no program")?;
    let mut first = Snapshot { results: Tally::declared::<T>()?, ..Snapshot::default() };
    // This one task stands for all the roots, which the device has already.
    first.pending.ready.push(TaskRange::new(0, &[], 0..1));
    let plan =
        Plan { first, has_values: size_of::<T::Value>() > 0, program: None, partitions: &[], identity: None };
    let mut device =
        LoneTree { executor, tree, roots, count, setup: None, report: Report::default(), values: Vec::new() };
    let devices = Devices { all: vec![&mut device as _], cpu: Some(Role::Active), can_roll_back: false };
    let Report { tasks, tasks_by_thread, elapsed, results, .. } =
        crate::core::blocking::wait_for(run_loop::run(Ok(plan), options, devices))?;
    if size_of::<T::Value>() == 0 {
        device.values.resize(roots.len() * count as usize, T::Value::default());
    }
    Ok(cpu::Report { value: device.values, tasks, tasks_by_thread, elapsed, results })
}

impl<T: TaskTree> Device for LoneTree<'_, T> {
    fn name(&self) -> String {
        "the CPU".into()
    }

    async fn start(&mut self, setup: Setup) -> Result<DeviceInfo> {
        self.report.tasks_by_thread = vec![0; self.executor.threads() as usize];
        self.setup = Some(setup);
        Ok(DeviceInfo { threads: self.executor.threads(), ..DeviceInfo::default() })
    }

    async fn take(&mut self, _: Pending) -> Result<()> {
        Ok(())
    }

    async fn work(&mut self) -> Result<Progress> {
        let Setup { options, signals, .. } = self.setup.as_ref().expect("the run has started");
        let (search, count) = (Search::new(self.executor, self.tree, signals, None)?, self.count);
        let Outcome { report, error, .. } = if size_of::<T::Value>() > 0 {
            search.run_roots(self.roots, count, &mut self.values, options)?
        } else {
            let ranges = self.roots.iter().filter(|_| count > 0).map(|&arguments| Range {
                arguments,
                first: 0,
                count,
            });
            search.run_ranges(0, ranges.collect(), options)?
        };
        (self.report.tasks, self.report.tasks_by_thread) = (report.tasks, report.tasks_by_thread);
        self.report.results = report.results;
        error.map_or(Ok(Progress { tasks: report.tasks, pending: 0 }), Err)
    }

    async fn give_up(&mut self) -> Result<Pending> {
        Ok(Pending::default())
    }

    async fn finish(&mut self) -> Result<Report> {
        Ok(std::mem::take(&mut self.report))
    }
}
