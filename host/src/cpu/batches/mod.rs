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
mod scopes;
mod spawns;
mod tally;
mod time_slice;

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use taskfront_cpu::{Buffer, Executable};
use taskfront_shaders::{Affinity, Program};

use self::job::Work;
use self::loans::Loans;
use self::plans::Plans;
use self::scopes::Scopes;
use self::tally::Tally;
pub(super) use self::time_slice::SHORTEST_SLICE;
use self::time_slice::TimeSlice;
use super::Executor;
use super::exchange::Exchange;
use super::tree::Outcome;
use crate::core::failure::Culprit;
use crate::core::indexed;
use crate::core::memory::Part;
use crate::core::panics::lock;
use crate::core::pending::Pending;
use crate::core::report::TaskProfile;
use crate::core::signals::{STOP, Signals};
use crate::{Error, Result, RunOptions};

/// What the jobs of a program share, from when the CPU is given tasks until it has none.
pub(crate) struct Batches<'a> {
    program: &'a Program,
    executable: &'a Executable,
    buffers: &'a [Buffer<'a>],
    signals: &'a Signals,
    exchange: &'a Exchange<'a>,
    /// By kind, if other devices own some of its tasks: its affinity, and what this one owns.
    owned: Vec<Option<(Affinity, Part)>>,
    options: &'a RunOptions,
    threads: u32,
    /// The bucket whose tasks are running.
    bucket: u32,
    time_slice: TimeSlice,
    plans: Plans,
    loans: Loans,
    scopes: Scopes,
    /// The next task of the largest job that has stopped short, with the bytes of that job, its kind and its words.
    unfinished: Mutex<Option<(usize, usize, Vec<u32>)>>,
    /// The lanes in which the jobs that have ended had a task, or could have had one.
    lanes: AtomicU64,
    /// Each job adds what its tasks have found as it ends, and the tasks that it has deferred or must hand back.
    ended: Mutex<(Tally, Pending)>,
}

impl<'a> Batches<'a> {
    /// Runs the ready `tasks` until none is left, or the signals end the work. What is left of them stays in `tasks`. A
    /// profiled program adds to the `profile`.
    pub fn run(
        (program, executable): (&'a Program, &'a Executable),
        buffers: &'a [Buffer<'a>],
        (tasks, profile): (&mut Pending, &mut Vec<TaskProfile>),
        executor: &Executor,
        exchange: &'a Exchange<'a>,
        options: &'a RunOptions,
    ) -> Result<Outcome> {
        let signals = exchange.signals;
        let (bucket, threads, plans) =
            (tasks.bucket, executor.threads(), Plans::new(program, executable.layout()));
        let (loans, ended) = (Loans::default(), Mutex::new((Tally::new(program), Pending::at(bucket))));
        let mut batches = Self {
            program,
            executable,
            buffers,
            signals,
            exchange,
            owned: exchange.owned(&tasks.ready),
            options,
            threads,
            bucket,
            time_slice: TimeSlice::ENDLESS,
            plans,
            loans,
            scopes: Scopes::default(),
            unfinished: Mutex::default(),
            lanes: 0.into(),
            ended,
        };
        let (time_slice, imported) = TimeSlice::after(|| saved::import(&batches, tasks));
        let (forks, spawns, outer_scopes) = imported?;
        batches.time_slice = time_slice;
        let (mut report, error) =
            executor.lead_to_any_end(|worker| Work::run(&batches, forks, spawns, worker), options);
        let (tally, left) = &mut *lock(&batches.ended);
        if error.is_none() && !signals.has(STOP) {
            let settled = saved::export(&batches, tasks, &outer_scopes);
            (report.tasks, report.tasks_by_thread[0]) =
                (report.tasks + settled, report.tasks_by_thread[0] + settled);
        }
        tasks.append(std::mem::take(left));
        TaskProfile::add_all(profile, &tally.profile);
        let error = match (error, &*lock(&batches.unfinished)) {
            (Some(cause @ Error::MemoryLimit { .. }), Some((_, kind, words))) => {
                Some(batches.culprit(*kind, words).blamed(program, cause, 0))
            }
            (error, _) => error,
        };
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

    /// The most records that the batches of so many `threads` could be adding to an indexed output at once.
    pub fn most_appended(program: &Program, threads: u32) -> u64 {
        u64::from(threads * program.most_appended()) * job::most_tasks(program) as u64
    }

    /// Whether each indexed output has room for those. If not, the jobs end, and the device grows it.
    fn has_room_for_records(&self) -> bool {
        self.program.indexed.iter().all(|output| {
            let Buffer::Writable(words) = self.buffers[output.binding] else {
                unreachable!("it is writable")
            };
            // Only a read-modify-write is sure to see the newest count.
            let more = Self::most_appended(self.program, self.threads) * u64::from(words[1].load(Relaxed));
            let count = u64::from(words[0].fetch_add(0, Relaxed)) + more;
            indexed::words_for(output, count) <= words.len() as u64
        })
    }

    /// Whether the tasks of this `kind` may run on any device.
    fn is_movable(&self, kind: usize) -> bool {
        self.owned[kind].is_none_or(|(affinity, _)| !affinity.is_hard)
    }

    /// The task of this `kind` that has these `words` in a batch.
    fn culprit<'w>(&self, kind: usize, words: &'w [u32]) -> Culprit<'w> {
        match self.program.split_by(kind as u32) {
            Some((task, first)) => Culprit { kind: task, words: Some(words), index: words[first] },
            None => {
                Culprit { kind: kind as u32, words: Some(words), index: words.last().copied().unwrap_or(0) }
            }
        }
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
