//! The verbs of a task.

use std::fmt;

use bytemuck::Pod;

use super::buckets::Deferred;
use super::range_stack::RangeStack;
use super::tally::Tally;
use super::task_stack::{Step, push_each};
use super::{Score, TaskTree};
use crate::Error;
use crate::core::bounds::Bounds;
use crate::cpu::worker::Worker;

/// What a task can do besides compute. Only bounds are shared with another thread.
pub struct Spawner<T: TaskTree> {
    pub(super) pending: RangeStack<T::Arguments>,
    pub(super) deferred: Deferred<T::Arguments>,
    /// What the job has yet to do, if its tree has values.
    pub(super) steps: Vec<Step<T::Arguments>>,
    pub(super) outcome: TaskOutcome<T::Value>,
    pub(super) tally: Tally,
    bounds: Bounds,
    /// The bytes of records that have yet to count against the memory limit.
    pub(super) emitted_bytes: usize,
    pub(super) halt: Option<Halt>,
}

/// What the running task of a tree with values has done.
pub(super) struct TaskOutcome<V> {
    /// Whether anything waits for its value.
    is_wanted: bool,
    endings: u8,
    /// Whether it has spawned or emitted, and whether it has ended the run.
    has_more: bool,
    has_halted: bool,
    value: Option<V>,
}

impl<V: Copy> TaskOutcome<V> {
    #[inline(always)]
    pub fn new(is_wanted: bool) -> Self {
        Self { is_wanted, endings: 0, has_more: false, has_halted: false, value: None }
    }

    /// Pushes its value, if that `is_wanted`. Returns whether there is nothing more to see to.
    #[inline(always)]
    pub fn conclude(&self, is_wanted: bool, values: &mut Vec<V>, worker: &Worker) -> bool {
        match (self.endings, self.value) {
            (1, Some(value)) if is_wanted => push_each(values, 1, |_| value),
            (0, _) if is_wanted && !self.has_halted => {
                misuse("ended with neither `finish` nor a join", worker)
            }
            (0 | 1, _) => {}
            _ => misuse("called `finish` or joined more than once", worker),
        }
        !(self.has_more | self.has_halted)
    }
}

#[cold]
fn misuse(problem: &str, worker: &Worker) {
    worker.fail(Error::Invalid(format!("a task {problem}")));
}

/// How a task has ended its run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Halt {
    Stop,
    Fail(u32),
}

impl<T: TaskTree> Spawner<T> {
    pub(super) fn new(bucket: u32, bounds: &Bounds) -> Self {
        Self {
            pending: RangeStack::default(),
            deferred: Deferred::new(bucket),
            bounds: bounds.clone(),
            steps: Vec::new(),
            outcome: TaskOutcome::new(false),
            tally: Tally::new::<T>(),
            emitted_bytes: 0,
            halt: None,
        }
    }

    /// Queues one task. Nothing waits for it but the run.
    #[inline]
    pub fn spawn(&mut self, arguments: T::Arguments) {
        self.spawn_range(arguments, 1);
    }

    /// Queues a task for each index below `count`, as one entry.
    #[inline]
    pub fn spawn_range(&mut self, arguments: T::Arguments, count: u32) {
        self.outcome.has_more |= size_of::<T::Value>() > 0 && count > 0;
        self.pending.push(arguments, count);
    }

    /// Queues one task, to start once every task of an earlier `bucket` has ended. It sees all that they wrote.
    ///
    /// Roots are in bucket 0, and a spawn is in its parent's. So is a task that is deferred to no later one.
    #[inline]
    pub fn defer(&mut self, bucket: u32, arguments: T::Arguments) {
        self.defer_range(bucket, arguments, 1);
    }

    /// [Defers](Self::defer) a task for each index below `count`.
    #[inline]
    pub fn defer_range(&mut self, bucket: u32, arguments: T::Arguments, count: u32) {
        const { assert!(size_of::<T::Value>() == 0, "a tree that defers tasks has `()` as its `Value`") };
        match bucket > self.deferred.current_bucket {
            true => self.deferred.push(bucket, arguments, count),
            false => self.pending.push(arguments, count),
        }
    }

    /// Gives the task's value. A root or a fork calls exactly one of this, [`Self::join`] and [`Self::join_range`],
    /// unless the tree's value is `()`.
    #[inline]
    pub fn finish(&mut self, value: T::Value) {
        self.outcome.value = Some(value);
        self.outcome.endings = self.outcome.endings.saturating_add(1);
    }

    /// Forks a task for each of `forks`. [`TaskTree::resume`] gets `then` and their values, and gives this task's.
    #[inline]
    pub fn join(&mut self, then: T::Arguments, forks: &[T::Arguments]) {
        let resume = self.resumption(then, forks.len());
        let fork = |place| Step::Task { arguments: forks[forks.len() - place], index: 0, is_wanted: true };
        push_each(&mut self.steps, 1 + forks.len(), |place| if place == 0 { resume } else { fork(place) });
    }

    /// Forks a task for each index below `count`. [`TaskTree::resume`] gets `then` and the one value that
    /// [`TaskTree::combine`] makes of theirs, or none if `count` is 0.
    #[inline]
    pub fn join_range(&mut self, then: T::Arguments, arguments: T::Arguments, count: u32) {
        let resume = self.resumption(then, usize::from(count > 0));
        self.steps.push(resume);
        self.steps.extend((count > 0).then(|| Step::of_range(arguments, 0, count, true)));
    }

    #[inline]
    fn resumption(&mut self, arguments: T::Arguments, forks: usize) -> Step<T::Arguments> {
        const { assert!(size_of::<T::Value>() > 0, "a tree that joins needs a `Value`") };
        self.outcome.endings = self.outcome.endings.saturating_add(1);
        Step::Resume { arguments, forks, is_wanted: self.outcome.is_wanted }
    }

    /// Folds `value` into the integer reduction of this name. A constant name costs no search.
    ///
    /// # Panics
    ///
    /// If [`TaskTree::REDUCTIONS`] has none.
    #[inline(always)]
    #[track_caller]
    pub fn reduce(&mut self, name: &str, value: u64) {
        self.tally.fold::<T>(name, false, value);
    }

    /// Folds `value` into the float reduction of this name.
    #[inline(always)]
    #[track_caller]
    pub fn reduce_float(&mut self, name: &str, value: f64) {
        self.tally.fold::<T>(name, true, value.to_bits());
    }

    /// Adds `record` to the output of this name. An argmin or argmax takes it only if it beats the bound.
    ///
    /// # Panics
    ///
    /// If [`TaskTree::OUTPUTS`] has none with records of this size.
    #[inline(always)]
    #[track_caller]
    pub fn emit<R: Pod>(&mut self, name: &str, record: R) {
        self.outcome.has_more |= size_of::<T::Value>() > 0;
        self.emitted_bytes += self.tally.emit::<T>(name, bytemuck::bytes_of(&record), &self.bounds);
    }

    /// The best score so far of the argmin or argmax of this name, or its [seed](crate::RunOptions::bound). With
    /// neither it is the worst that an `S` can be.
    ///
    /// # Panics
    ///
    /// If [`TaskTree::OUTPUTS`] has none that is ranked by an `S`.
    #[inline(always)]
    #[track_caller]
    pub fn bound<S: Score>(&self, name: &str) -> S {
        let found = T::OUTPUTS.iter().enumerate().find(|(_, output)| output.name == name);
        match found.and_then(|(place, output)| Some((place, output.goal?))) {
            Some((place, goal)) if goal.number == S::NUMBER => {
                bytemuck::cast(goal.bits(self.bounds.key(place)))
            }
            _ => panic!("the tree has no argmin or argmax of `{}` named {name:?}", S::NUMBER.name()),
        }
    }

    /// Ends the run early, with the reductions and outputs so far. The task itself goes on to its end.
    pub fn stop(&mut self) {
        self.outcome.has_halted = true;
        self.halt = self.halt.max(Some(Halt::Stop));
    }

    /// Ends the run with [`Error::Task`](crate::Error::Task). The task itself goes on to its end.
    pub fn fail(&mut self, code: u32) {
        self.outcome.has_halted = true;
        self.halt = self.halt.max(Some(Halt::Fail(code)));
    }
}

impl<T: TaskTree> fmt::Debug for Spawner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner").field("pending", &self.pending.tasks()).finish_non_exhaustive()
    }
}
