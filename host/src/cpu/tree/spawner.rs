//! The verbs of a task.

use std::fmt;

use bytemuck::Pod;

use super::{
    Score, TaskTree, bounds::Bounds, buckets::Deferred, joins::Step, pending::Pending, tally::Tally,
};

/// What a task can do besides compute. Only bounds are shared with another thread.
pub struct Spawner<T: TaskTree> {
    pub(super) pending: Pending<T::Arguments>,
    pub(super) deferred: Deferred<T::Arguments>,
    /// What the job has yet to do, if its tree has values.
    pub(super) steps: Vec<Step<T::Arguments>>,
    /// Whether anything waits for the running task's value, and what the task has done about it.
    pub(super) is_wanted: bool,
    pub(super) value: Option<T::Value>,
    pub(super) endings: u32,
    pub(super) tally: Tally,
    bounds: Bounds,
    /// Those that have yet to count against the memory limit.
    pub(super) emitted_bytes: usize,
    pub(super) halt: Option<Halt>,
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
            pending: Pending::default(),
            deferred: Deferred::new(bucket),
            bounds: bounds.clone(),
            steps: Vec::new(),
            is_wanted: false,
            value: None,
            endings: 0,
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
        self.pending.push(arguments, count);
    }

    /// Queues one task, to start once every task of an earlier `bucket` has ended. It sees all that they wrote.
    ///
    /// Roots are in bucket 0, and a spawn is in its parent's. So is a task that is deferred to no later one.
    #[inline]
    pub fn defer(&mut self, bucket: u32, arguments: T::Arguments) {
        self.defer_range(bucket, arguments, 1);
    }

    /// The same for each index below `count`.
    #[inline]
    pub fn defer_range(&mut self, bucket: u32, arguments: T::Arguments, count: u32) {
        const { assert!(size_of::<T::Value>() == 0, "a tree that defers tasks has `()` as its `Value`") };
        match bucket > self.deferred.horizon {
            true => self.deferred.push(bucket, arguments, count),
            false => self.pending.push(arguments, count),
        }
    }

    /// Gives the task's value. A root or a fork calls exactly one of this, [`Self::join`] and [`Self::join_range`],
    /// unless the tree's value is `()`.
    #[inline]
    pub fn finish(&mut self, value: T::Value) {
        self.value = Some(value);
        self.endings = self.endings.saturating_add(1);
    }

    /// Forks a task for each of `forks`. [`TaskTree::resume`] gets `then` and their values, and gives this task's.
    #[inline]
    pub fn join(&mut self, then: T::Arguments, forks: &[T::Arguments]) {
        self.resume_after(then, forks.len());
        self.steps.extend(forks.iter().rev().map(|&arguments| Step::Task {
            arguments,
            index: 0,
            is_wanted: true,
        }));
    }

    /// Forks a task for each index below `count`. [`TaskTree::resume`] gets `then` and the one value that
    /// [`TaskTree::combine`] makes of theirs, or none if `count` is 0.
    #[inline]
    pub fn join_range(&mut self, then: T::Arguments, arguments: T::Arguments, count: u32) {
        self.resume_after(then, usize::from(count > 0));
        self.steps.extend((count > 0).then(|| Step::of_range(arguments, 0, count, true)));
    }

    #[inline]
    fn resume_after(&mut self, arguments: T::Arguments, forks: usize) {
        const { assert!(size_of::<T::Value>() > 0, "a tree that joins needs a `Value`") };
        self.endings = self.endings.saturating_add(1);
        self.steps.push(Step::Resume { arguments, forks, is_wanted: self.is_wanted });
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

    /// The same for a float reduction.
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
        self.bounds.read::<T, S>(name)
    }

    /// Ends the run early, with the reductions and outputs so far. The task itself goes on to its end.
    pub fn stop(&mut self) {
        self.halt = self.halt.max(Some(Halt::Stop));
    }

    /// Ends the run with [`Error::Task`](crate::Error::Task). The task itself goes on to its end.
    pub fn fail(&mut self, code: u32) {
        self.halt = self.halt.max(Some(Halt::Fail(code)));
    }
}

impl<T: TaskTree> fmt::Debug for Spawner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner").field("pending", &self.pending.tasks()).finish_non_exhaustive()
    }
}
