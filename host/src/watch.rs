//! Keeping a run to its limits.

use std::{
    sync::{
        Arc,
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

/// A run's clock and limits.
#[derive(Debug)]
pub struct Watch<'a> {
    options: &'a RunOptions,
    started: Instant,
}

impl<'a> Watch<'a> {
    pub(crate) fn since(options: &'a RunOptions, started: Instant) -> Self {
        Self { options, started }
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

    /// Fails if the run has been cancelled, or is past its timeout.
    pub fn check_time(&self) -> Result<()> {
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
