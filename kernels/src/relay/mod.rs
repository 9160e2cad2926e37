//! The relay: a test that a child sees what its ancestors wrote, which is what the policies pay for.
//!
//! Each task writes its own cell of a buffer with an ordinary store, and reads the cells of all its ancestors.

use taskfront::run::Results;
use taskfront::{Program, Report, RunOptions, Source, include_wgsl};

use crate::{Error, Result, cells, reduction, words};

/// The most tasks: their cells fill the 128 MiB that every adapter can bind.
pub const MOST_TASKS: u32 = 1 << 24;

/// The relay's program, and the check of its outcome.
#[derive(Debug)]
pub struct Relay;

impl Relay {
    /// The task program.
    pub fn source() -> Source {
        include_wgsl!("relay.wgsl")
    }

    /// Runs a tree of this many `tasks` with the `program` that was compiled from [`Self::source`]. The value is how many
    /// did not see an ancestor's store, which must be 0.
    pub fn run(program: &Program, tasks: u32, options: &RunOptions) -> Result<Report<u64>> {
        pollster::block_on(Self::run_async(program, tasks, options))
    }

    /// The form of [`Self::run`] that also works in a browser.
    pub async fn run_async(program: &Program, tasks: u32, options: &RunOptions) -> Result<Report<u64>> {
        let cells = cells(vec![0; cell_words(tasks)?]);
        let run =
            program.task::<_, ()>("relay")?.run(Self::root(tasks)).named(format_args!("relay({tasks})"));
        let report = run.bind_writable("cells", &cells).options(options).wait_async().await?;
        let stale = Self::stale(tasks, (report.tasks, &report), words(cells).as_chunks().0)?;
        Ok(report.map(|()| stale))
    }

    /// The root's arguments, for a tree of this many `tasks`.
    pub fn root(tasks: u32) -> [u32; 4] {
        [0, tasks, 0, 0]
    }

    /// The stale tasks of a run that `ran` this many and left these `cells`, after checking the rest of it against the CPU.
    pub fn stale(tasks: u32, (ran, report): (u64, &Results), cells: &[[u32; 2]]) -> Result<u64> {
        let (stale, (expected_cells, ancestors)) = (reduction(report, "stale"), relay_serially(tasks));
        let is_exact = ran == u64::from(tasks)
            && (stale > 0 || reduction(report, "ancestors_seen") == ancestors)
            && cells == expected_cells;
        is_exact
            .then_some(stale)
            .ok_or_else(|| Error::WrongAnswer("the relay's tree differs from the CPU's".into()))
    }
}

fn cell_words(tasks: u32) -> Result<usize> {
    let refusal = || Error::Parameter(format!("a relay has 1 to {MOST_TASKS} tasks, not {tasks}"));
    (1..=MOST_TASKS).contains(&tasks).then_some(2 * tasks as usize).ok_or_else(refusal)
}

/// The cells that `relay.wgsl` leaves, and the sum of its tasks' depths.
fn relay_serially(tasks: u32) -> (Vec<[u32; 2]>, u64) {
    let (mut cells, mut ancestors_seen) = (vec![[0; 2]; tasks as usize], 0);
    let mut pending = vec![(0u32, tasks, 0, 0)];
    while let Some((id, size, parent, depth)) = pending.pop() {
        cells[id as usize] = [parent + 1, id.wrapping_mul(0x9e37_79b1) | 1];
        ancestors_seen += depth;
        let small = (size - 1) / 3;
        let large = size - 1 - small;
        let children = [(id + 1, large, id, depth + 1), (id + 1 + large, small, id, depth + 1)];
        pending.extend(children.into_iter().filter(|child| child.1 != 0));
    }
    (cells, ancestors_seen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_is_not_seen_counts_as_stale() {
        // Task 1 has 665 descendants. It looks to them as if its store had not arrived.
        let blind =
            include_str!("relay.wgsl").replace("cells[ancestor];", "cells[ancestor] * u32(ancestor != 1u);");
        let program = taskfront::Runtime::new().compile(Source::new("blind.wgsl", blind)).unwrap();
        assert_eq!(Relay::run(&program, 1000, &RunOptions::default()).unwrap().value, 665);
    }
}
