//! The tasks on the CPU's executor.

use std::time::Duration;

use taskfront::RunOptions;
use taskfront::cpu::{End, Executor, Frame, Reduction, Spawner, TaskTree};

use super::{Work, checked};
use crate::Result;

/// Runs each task as a threaded procedure, which joins its children's checksums.
pub fn by_procedures(work: Work, executor: &Executor, options: &RunOptions) -> Result<Duration> {
    let report = executor.invoke(|frame| procedure(frame, &work, 0)).options(options).wait()?;
    checked(report.value, work.checksum(), report.elapsed)
}

fn procedure<'env>(frame: Frame<'_, 'env, u32>, work: &'env Work, task: u32) -> End {
    let checksum = work.steps_from(task);
    match work.children_of(task) {
        (_, 0) => frame.finish(checksum),
        (child, 1) => {
            frame.invoke(move |f| procedure(f, work, child), move |f, a| f.finish(checksum.wrapping_add(a)))
        }
        (child, _) => frame.join(
            move |f| procedure(f, work, child),
            move |f| procedure(f, work, child + 1),
            move |f, a, b| f.finish(checksum.wrapping_add(a).wrapping_add(b)),
        ),
    }
}

/// Runs the tasks as a task tree, as `task.wgsl` does.
pub fn by_tree(work: Work, executor: &Executor, options: &RunOptions) -> Result<Duration> {
    let report = executor.tree(&Tree(work)).run(0).options(options).wait()?;
    checked(report.reduction("checksum").expect("it is declared") as u32, work.checksum(), report.elapsed)
}

struct Tree(Work);

impl TaskTree for Tree {
    type Arguments = u32;
    type Value = ();
    const REDUCTIONS: &[Reduction] = &[Reduction::Sum("checksum")];

    fn task(&self, first: u32, index: u32, spawner: &mut Spawner<Self>) {
        spawner.reduce("checksum", self.0.steps_from(first + index).into());
        let (child, children) = self.0.children_of(first + index);
        spawner.spawn_range(child, children);
    }
}
