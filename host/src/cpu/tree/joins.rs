//! How workers share a tree whose tasks have values.
//!
//! A *strand* is a stack of steps and a stack of values, so a join on one thread is a few pushes and pops. To feed
//! thieves, a worker makes a new strand of its oldest task, and leaves in that place a step that awaits it. Whichever
//! of the two strands comes to their *meeting* second goes on with both, so no thread waits. All tasks older than a
//! meeting have been given away, so a strand that is left at one holds up no work.

use slab::Slab;

use super::{
    Spawner, TaskTree,
    pending::Range,
    search::{Search, recharge},
};
use crate::{
    Error, Result, RunOptions,
    cpu::{
        Executor, Report,
        job::Job,
        sync::{Mutex, lock},
        worker::Worker,
    },
};

/// A step that `is_wanted` pushes one value, once it and all the steps that it pushes have run.
#[derive(Clone, Copy)]
pub(super) enum Step<A> {
    Task {
        arguments: A,
        index: u32,
        is_wanted: bool,
    },
    /// Of two or more tasks.
    Range {
        arguments: A,
        first: u32,
        count: u32,
        is_wanted: bool,
    },
    /// Pushes a value for each of these roots, of which there is at least one.
    Roots {
        first: usize,
        count: usize,
    },
    /// Pops two values.
    Combine,
    /// Pops a value for each of its forks.
    Resume {
        arguments: A,
        forks: usize,
        is_wanted: bool,
    },
    /// Pushes the values of another strand.
    Await {
        meeting: usize,
    },
    /// A task that was given away, and whose value is not wanted.
    Gone,
}

impl<A> Step<A> {
    #[inline]
    pub fn of_range(arguments: A, first: u32, count: u32, is_wanted: bool) -> Self {
        match count {
            1 => Self::Task { arguments, index: first, is_wanted },
            _ => Self::Range { arguments, first, count, is_wanted },
        }
    }

    /// Whether its values are wanted. `None` if it needs the steps above it first, and so cannot be given away.
    fn if_independent(&self) -> Option<bool> {
        match *self {
            Self::Task { is_wanted, .. } | Self::Range { is_wanted, .. } => Some(is_wanted),
            Self::Roots { .. } => Some(true),
            _ => None,
        }
    }
}

struct Strand<T: TaskTree> {
    steps: Vec<Step<T::Arguments>>,
    /// None of the steps below this can be given away.
    oldest: usize,
    values: Vec<T::Value>,
    /// Where its values go.
    meeting: Option<usize>,
    /// Its bytes that count against the memory limit.
    charged: usize,
}

/// What has come to a meeting first.
enum Early<T: TaskTree> {
    Values(Vec<T::Value>),
    Strand(Strand<T>),
}

pub(super) struct Joins<'a, T: TaskTree> {
    search: &'a Search<'a, T>,
    /// Each is a range of `each` tasks.
    roots: &'a [T::Arguments],
    each: usize,
    /// Strands name each other by their place here, so that a chain of any length is dropped without recursion.
    meetings: Mutex<Slab<Option<Early<T>>>>,
}

impl<T: TaskTree> Strand<T> {
    fn new(step: Step<T::Arguments>, meeting: Option<usize>) -> Self {
        Self { steps: vec![step], oldest: 0, values: Vec::new(), meeting, charged: 0 }
    }
}

impl<'a, T: TaskTree> Joins<'a, T> {
    pub fn run(
        search: &'a Search<'a, T>,
        executor: &Executor,
        roots: &'a [T::Arguments],
        each: u32,
        options: &RunOptions,
    ) -> Result<Report<Vec<T::Value>>> {
        let (mut meetings, count) = (Slab::new(), roots.len() * each as usize);
        let last = meetings.insert(None);
        let joins = Self { search, roots, each: each as usize, meetings: Mutex::new(meetings) };
        let first =
            Strand::new(if count > 0 { Step::Roots { first: 0, count } } else { Step::Gone }, Some(last));
        let report = executor.lead(|worker| joins.work(first, worker), options)?;
        // A run that a task has stopped has none.
        let values = if let Some(Early::Values(values)) = lock(&joins.meetings).remove(last) {
            values
        } else {
            Vec::new()
        };
        Ok(report.map(|()| values))
    }

    /// Runs a strand, and then each one that was waiting for the last.
    fn work(&self, mut strand: Strand<T>, worker: &mut Worker) {
        let mut spawner = Spawner::new(0, &self.search.bounds);
        loop {
            spawner.steps = std::mem::take(&mut strand.steps);
            let awaited = self.advance(&mut strand, &mut spawner, worker);
            strand.steps = std::mem::take(&mut spawner.steps);
            let held = size_of::<Strand<T>>() + size_of_val(&*strand.steps) + size_of_val(&*strand.values);
            recharge(if awaited.is_some() { held } else { 0 }, &mut strand.charged, worker);
            let (meeting, arrival) = match (awaited, strand.meeting) {
                _ if !self.search.goes_on(worker) => break,
                (Some(meeting), _) => (meeting, Early::Strand(strand)),
                (None, Some(meeting)) => {
                    worker.pool.charge(size_of_val(&*strand.values));
                    (meeting, Early::Values(strand.values))
                }
                (None, None) => break,
            };
            let Some((waiting, values)) = self.meet(meeting, arrival) else { break };
            worker.pool.refund(size_of_val(&*values));
            strand = waiting;
            strand.values.extend(values);
        }
        self.search.collect(spawner);
    }

    fn meet(&self, meeting: usize, arrival: Early<T>) -> Option<(Strand<T>, Vec<T::Value>)> {
        let mut meetings = lock(&self.meetings);
        match (meetings[meeting].take(), arrival) {
            (Some(Early::Strand(strand)), Early::Values(values))
            | (Some(Early::Values(values)), Early::Strand(strand)) => {
                meetings.remove(meeting);
                Some((strand, values))
            }
            (_, arrival) => {
                meetings[meeting] = Some(arrival);
                None
            }
        }
    }

    /// Runs the strand, whose steps are the spawner's, to its end or to the meeting that it returns.
    fn advance(
        &self,
        strand: &mut Strand<T>,
        spawner: &mut Spawner<T>,
        worker: &mut Worker,
    ) -> Option<usize> {
        let (Strand { oldest, values, charged, .. }, tree) = (strand, self.search.tree);
        while self.search.goes_on(worker) {
            let step = spawner.steps.pop()?;
            *oldest = spawner.steps.len().min(*oldest);
            if worker.queued() < self.search.stock && !matches!(step, Step::Await { .. }) {
                self.give_oldest(&mut spawner.steps, oldest, worker);
            }
            match step {
                Step::Task { arguments, index, is_wanted } => {
                    spawner.is_wanted = is_wanted;
                    tree.task(arguments, index, spawner);
                }
                Step::Resume { arguments, forks, is_wanted } => {
                    let first = values.len() - forks;
                    spawner.is_wanted = is_wanted;
                    tree.resume(arguments, &values[first..], spawner);
                    values.truncate(first);
                }
                Step::Await { meeting } => return Some(meeting),
                other => {
                    self.expand(other, &mut spawner.steps, values);
                    continue;
                }
            }
            worker.count(1);
            match (std::mem::take(&mut spawner.endings), spawner.value.take()) {
                (1, Some(value)) if spawner.is_wanted => values.push(value),
                (0, _) if spawner.is_wanted && spawner.halt.is_none() => {
                    misuse("ended with neither `finish` nor a join", worker)
                }
                (0 | 1, _) => {}
                _ => misuse("called `finish` or joined more than once", worker),
            }
            if spawner.pending.tasks() > 0 {
                let step = |Range { arguments, first, count }| Step::of_range(arguments, first, count, false);
                spawner.steps.extend(spawner.pending.drain().map(step));
            }
            let bytes = size_of_val(&*spawner.steps) + size_of_val(&**values);
            self.search.account(spawner, bytes, charged, worker);
        }
        None
    }

    /// Runs a step that is no task. Ranges are halved as on a GPU, so both combine their values in the same order.
    fn expand(
        &self,
        step: Step<T::Arguments>,
        steps: &mut Vec<Step<T::Arguments>>,
        values: &mut Vec<T::Value>,
    ) {
        match step {
            Step::Range { arguments, first, count, is_wanted } => {
                steps.extend(is_wanted.then_some(Step::Combine));
                steps.push(Step::of_range(arguments, first + count / 2, count - count / 2, is_wanted));
                steps.push(Step::of_range(arguments, first, count / 2, is_wanted));
            }
            Step::Roots { first, count: 1 } => {
                steps.push(Step::Task {
                    arguments: self.roots[first / self.each],
                    index: (first % self.each) as u32,
                    is_wanted: true,
                });
            }
            Step::Roots { first, count } => {
                steps.push(Step::Roots { first: first + count / 2, count: count - count / 2 });
                steps.push(Step::Roots { first, count: count / 2 });
            }
            Step::Combine => {
                let first = values.len() - 2;
                values[first] = self.search.tree.combine(values[first], values[first + 1]);
                values.pop();
            }
            _ => {}
        }
    }

    #[cold]
    fn give_oldest(&self, steps: &mut [Step<T::Arguments>], oldest: &mut usize, worker: &mut Worker) {
        while let Some(step) = steps.get_mut(*oldest) {
            *oldest += 1;
            let Some(is_wanted) = step.if_independent() else { continue };
            let meeting = is_wanted.then(|| lock(&self.meetings).insert(None));
            let strand = Strand::new(
                std::mem::replace(step, meeting.map_or(Step::Gone, |meeting| Step::Await { meeting })),
                meeting,
            );
            // SAFETY: the run ends before `self` does.
            let job = unsafe { Job::new(worker, move |worker| self.work(strand, worker)) };
            return worker.push(job);
        }
    }
}

#[cold]
fn misuse(problem: &str, worker: &Worker) {
    worker.fail(Error::Invalid(format!("a task {problem}")));
}
