//! Runs a program's own WGSL on an executor, in batches of tasks of one kind. `taskfront-cpu` compiles the kernels.
//!
//! Each job has a [stack of forks and joins](forks), and a [stack of spawned tasks](spawns) for each kind. It takes a
//! batch from the newest, so it goes breadth first until a batch is full, and then depth first by batches. Its memory
//! grows with the depth of the tree, and not with its size. A job whose thread has few others queued puts some of its
//! tasks in that queue, as a new job that another thread can steal.

mod destinations;
mod forks;
mod job;
mod loans;
mod plans;
mod saved;
mod spawns;
mod tally;

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use taskfront_cpu::{Buffer, Executable};
use taskfront_shaders::Program;

use self::job::Work;
use self::loans::Loans;
use self::plans::Plans;
use self::tally::Tally;
use super::Executor;
use super::tree::Outcome;
use crate::core::panics::lock;
use crate::core::pending::Pending;
use crate::core::signals::{STOP, Signals};
use crate::{Result, RunOptions};

/// What the jobs of a program share, from when the CPU is given tasks until it has none.
pub(crate) struct Batches<'a> {
    program: &'a Program,
    executable: &'a Executable,
    buffers: &'a [Buffer<'a>],
    signals: &'a Signals,
    options: &'a RunOptions,
    threads: u32,
    /// The bucket whose tasks are running.
    bucket: u32,
    plans: Plans,
    loans: Loans,
    /// The lanes in which the jobs that have ended had a task, or could have had one.
    lanes: AtomicU64,
    /// Each job adds what its tasks have found as it ends, and the tasks that it has deferred or must hand back.
    ended: Mutex<(Tally, Pending)>,
}

impl<'a> Batches<'a> {
    /// Runs the ready `tasks` until none is left, or the `signals` end the work. What is left of them stays in `tasks`.
    pub fn run(
        (program, executable): (&'a Program, &'a Executable),
        buffers: &'a [Buffer<'a>],
        tasks: &mut Pending,
        executor: &Executor,
        signals: &'a Signals,
        options: &'a RunOptions,
    ) -> Result<Outcome> {
        let (bucket, threads, plans) = (tasks.bucket, executor.threads(), Plans::new(executable.layout()));
        let (loans, ended) = (Loans::default(), Mutex::new((Tally::new(program), Pending::at(bucket))));
        let batches = Self {
            program,
            executable,
            buffers,
            signals,
            options,
            threads,
            bucket,
            plans,
            loans,
            lanes: 0.into(),
            ended,
        };
        let (forks, spawns) = saved::import(&batches, tasks)?;
        let (mut report, error) =
            executor.lead_to_any_end(|worker| Work::run(&batches, forks, spawns, worker), options);
        let (tally, left) = &mut *lock(&batches.ended);
        if error.is_none() && !signals.has(STOP) {
            let settled = saved::export(&batches, tasks);
            (report.tasks, report.tasks_by_thread[0]) =
                (report.tasks + settled, report.tasks_by_thread[0] + settled);
        }
        tasks.append(std::mem::take(left));
        match tally.finish() {
            Ok(results) => report.results = results,
            Err(overflow) => {
                return Err(error
                    .filter(|error| options.tolerate(error.clone()).is_err())
                    .unwrap_or(overflow));
            }
        }
        Ok(Outcome { report, error, lanes: batches.lanes.load(Relaxed) })
    }
}

/// Copies `words` to the start of `to`. A thin phase has many copies of one word, which are quicker with no call.
#[inline(always)]
fn copy(words: &[u32], to: &mut [u32]) {
    match words {
        [word] => to[0] = *word,
        _ => to[..words.len()].copy_from_slice(words),
    }
}
