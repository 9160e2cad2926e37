//! A run on the CPU, before it starts and after it ends.

use std::{fmt, time::Duration};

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

    /// Sets the run's timeout, cancel handle, progress callback and memory limit. The rest are for a GPU.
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

/// The result and statistics of a run in which everything has run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<T = ()> {
    /// What the procedure or graph gave.
    pub value: T,
    /// The codelets, or the tasks of a tree, that ran.
    pub tasks: u64,
    /// Each thread's share of them. The first thread is the caller's.
    pub tasks_by_thread: Vec<u64>,
    /// The time from the first of them to the last.
    pub elapsed: Duration,
    pub(super) reductions: Vec<(&'static str, u64)>,
}

impl Report {
    pub(super) fn new(tasks_by_thread: Vec<u64>, elapsed: Duration) -> Self {
        Self {
            value: (),
            tasks: tasks_by_thread.iter().sum(),
            tasks_by_thread,
            elapsed,
            reductions: Vec::new(),
        }
    }

    pub(crate) fn with<T>(self, value: T) -> Report<T> {
        let Self { tasks, tasks_by_thread, elapsed, reductions, .. } = self;
        Report { value, tasks, tasks_by_thread, elapsed, reductions }
    }
}

impl<T> Report<T> {
    /// The result of the task tree's reduction of this name, if it has one.
    ///
    /// A reduction that no task called gives 0, or `u64::MAX` if it is a minimum.
    pub fn reduction(&self, name: &str) -> Option<u64> {
        self.reductions.iter().find(|(own, _)| *own == name).map(|&(_, value)| value)
    }
}
