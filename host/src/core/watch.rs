//! Stopping a run: at its timeout, by a handle, or because the run that it is inside has stopped.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use web_time::Instant;

use crate::{Error, Result, RunOptions};

/// Stops runs from another thread. Clones share one flag, which stays set.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Flag>);

#[derive(Debug, Default)]
struct Flag {
    /// Set when the runs are to stop, with the timeout if that is the cause.
    cause: OnceLock<Option<Duration>>,
    /// Another handle, which stops the same runs.
    parent: Option<Cancel>,
}

thread_local! {
    /// Stops each run that starts on this thread. It belongs to the run or the future that the thread is working for.
    static ENCLOSING: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

impl Cancel {
    /// Makes every run that has this handle end with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.pass_on(&Error::Cancelled);
    }

    /// Makes those runs end with `error`, if it is a timeout or a cancellation.
    pub(crate) fn pass_on(&self, error: &Error) {
        match error {
            Error::TimedOut(timeout) => _ = self.0.cause.set(Some(*timeout)),
            Error::Cancelled => _ = self.0.cause.set(None),
            _ => {}
        }
    }

    fn check(&self) -> Result<()> {
        match self.0.cause.get() {
            Some(timeout) => Err(timeout.map_or(Error::Cancelled, Error::TimedOut)),
            None => self.0.parent.as_ref().map_or(Ok(()), Self::check),
        }
    }

    /// The handle that stops each run which starts on this thread.
    pub(crate) fn enclosing() -> Option<Self> {
        ENCLOSING.with_borrow(Clone::clone)
    }

    /// A new handle, which also counts as set once the enclosing one is.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn nested() -> Self {
        Self(Arc::new(Flag { cause: OnceLock::new(), parent: Self::enclosing() }))
    }

    /// Makes `handle` the enclosing one while `work` runs, which must not unwind.
    pub(crate) fn enclose<T>(handle: Option<Self>, work: impl FnOnce() -> T) -> T {
        let outer = ENCLOSING.replace(handle);
        let result = work();
        ENCLOSING.set(outer);
        result
    }
}

/// A run's clock and limits.
#[derive(Debug)]
pub struct Watch<'a> {
    options: &'a RunOptions,
    started: Instant,
    enclosing: Option<Cancel>,
}

impl<'a> Watch<'a> {
    pub(crate) fn since(options: &'a RunOptions, started: Instant, enclosing: Option<Cancel>) -> Self {
        Self { options, started, enclosing }
    }

    /// The time since the run started.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// The options for one part of a job that this watches, whose timeout ends when the job's does.
    pub fn remaining(&self) -> RunOptions {
        RunOptions { earlier_time: self.options.earlier_time + self.elapsed(), ..self.options.clone() }
    }

    /// Reports that an unfinished run has run this many `tasks`, and fails if it must stop.
    pub fn check(&self, tasks: u64) -> Result<()> {
        if let Some(progress) = &self.options.progress {
            progress(self.options.earlier_tasks + tasks);
        }
        self.check_time()
    }

    /// Fails if the run has been cancelled or is past its timeout, or if that is so of a run that it is inside.
    pub fn check_time(&self) -> Result<()> {
        self.enclosing.iter().chain(&self.options.cancel).try_for_each(Cancel::check)?;
        match self.options.timeout {
            Some(limit) if self.options.earlier_time + self.elapsed() >= limit => Err(Error::TimedOut(limit)),
            _ => Ok(()),
        }
    }

    /// Fails if pending tasks may not take this many `bytes`.
    pub fn check_memory(&self, bytes: u64) -> Result<()> {
        let limit = self.options.memory_limit;
        if bytes > limit { Err(Error::MemoryLimit { limit }) } else { Ok(()) }
    }
}
