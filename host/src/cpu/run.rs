//! A run on the CPU, before it starts and after it ends.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use crate::core::agreement::AnyReport;
use crate::core::results::Results;
use crate::{Result, RunOptions};

type Start<'a, T> = Box<dyn FnOnce(&RunOptions) -> Result<Report<T>> + 'a>;

/// A run that has yet to start. Nothing happens until [`Run::wait`].
#[must_use]
pub struct Run<'a, T = ()> {
    start: Start<'a, T>,
    options: RunOptions,
}

impl<'a, T> Run<'a, T> {
    pub(crate) fn new(start: impl FnOnce(&RunOptions) -> Result<Report<T>> + 'a) -> Self {
        Self { start: Box::new(start), options: RunOptions::default() }
    }

    /// Sets the run's limits. Those that only a GPU has are ignored.
    pub fn options(self, options: &RunOptions) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Works on the run, with the executor's threads, until it has finished or failed.
    pub fn wait(self) -> Result<Report<T>> {
        (self.start)(&self.options)
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("options", &self.options).finish_non_exhaustive()
    }
}

/// The result and statistics of a run on the CPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<T = ()> {
    /// What the procedure, the graph or the tree's roots gave.
    pub value: T,
    /// The codelets, or the tasks of a tree, that ran.
    pub tasks: u64,
    /// Each thread's share of them. The first thread is the caller's.
    pub tasks_by_thread: Vec<u64>,
    /// The time from the first of them to the last.
    pub elapsed: Duration,
    pub(crate) results: Results,
}

impl Report {
    pub(super) fn new(tasks_by_thread: Vec<u64>, elapsed: Duration) -> Self {
        Self {
            value: (),
            tasks: tasks_by_thread.iter().sum(),
            tasks_by_thread,
            elapsed,
            results: Results::default(),
        }
    }
}

impl<T> Report<T> {
    /// This report, with `change` applied to its value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        let Self { value, tasks, tasks_by_thread, elapsed, results } = self;
        Report { value: change(value), tasks, tasks_by_thread, elapsed, results }
    }
}

/// Only a task tree has any.
impl<T> Deref for Report<T> {
    type Target = Results;

    fn deref(&self) -> &Results {
        &self.results
    }
}

impl<T> AnyReport for Report<T> {
    type Value = T;

    fn value(&self) -> &T {
        &self.value
    }
}
