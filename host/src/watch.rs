//! Keeping a run to its limits.

use std::{
    cell::RefCell,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use crate::{Error, Result, RunOptions};

/// Stops runs from another thread. Clones share one flag, which stays set.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes every run that has this handle end with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Passes a run's timeout or cancellation on to the runs that its codelets start.
///
/// It is set only once the outer run has failed. So a codelet that ignores an inner run's error cannot make the outer one
/// succeed, and one that panics at it does not hide the cause.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interruption(Arc<OnceLock<Error>>);

thread_local! {
    /// That of the run whose codelets this thread is running, if the run can be interrupted.
    static ENCLOSING: RefCell<Option<Interruption>> = const { RefCell::new(None) };
}

impl Interruption {
    /// That of the run inside which the calling thread is working.
    pub fn enclosing() -> Option<Self> {
        ENCLOSING.with_borrow(Clone::clone)
    }

    /// Makes `this` the enclosing one while `work` runs, which must not unwind.
    pub fn within<T>(this: Option<Self>, work: impl FnOnce() -> T) -> T {
        let (outer, result) = (ENCLOSING.replace(this), work());
        ENCLOSING.set(outer);
        result
    }

    /// Passes `error` on, if it is a timeout or a cancellation.
    pub fn pass_on(&self, error: &Error) {
        if matches!(error, Error::TimedOut(_) | Error::Cancelled) {
            self.0.get_or_init(|| error.clone());
        }
    }
}

/// A run's clock and limits.
#[derive(Debug)]
pub struct Watch<'a> {
    options: &'a RunOptions,
    started: Instant,
    enclosing: Option<Interruption>,
}

impl<'a> Watch<'a> {
    pub(crate) fn since(options: &'a RunOptions, started: Instant, enclosing: Option<Interruption>) -> Self {
        Self { options, started, enclosing }
    }

    /// The time since the run started.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// The options for one part of a job that this watches, whose timeout ends when the job's does.
    pub fn remaining(&self) -> RunOptions {
        RunOptions { spent: self.options.spent + self.elapsed(), ..self.options.clone() }
    }

    /// Reports that an unfinished run has run this many `tasks`, and fails if it must stop.
    pub fn check(&self, tasks: u64) -> Result<()> {
        if let Some(progress) = &self.options.progress {
            progress(tasks);
        }
        self.check_time()
    }

    /// Fails if the run has been cancelled or is past its timeout, or if that is so of a run that it is inside.
    pub fn check_time(&self) -> Result<()> {
        if let Some(error) = self.enclosing.as_ref().and_then(|outer| outer.0.get()) {
            return Err(error.clone());
        }
        if self
            .options
            .cancel
            .iter()
            .chain(&self.options.abandoned)
            .any(|cancel| cancel.0.load(Ordering::Relaxed))
        {
            return Err(Error::Cancelled);
        }
        match self.options.timeout {
            Some(timeout) if self.options.spent + self.elapsed() >= timeout => Err(Error::TimedOut(timeout)),
            _ => Ok(()),
        }
    }

    /// Fails if pending tasks may not take this many `bytes`.
    pub fn check_memory(&self, bytes: u64) -> Result<()> {
        let limit = self.options.memory_limit;
        if bytes > limit { Err(Error::MemoryLimit { limit }) } else { Ok(()) }
    }
}
