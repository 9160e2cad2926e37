//! The threads that run codelets.

use std::thread::JoinHandle;
use std::time::Duration;
use std::{fmt, thread};

use super::Report;
use super::idle::IdleWorkers;
use super::registry::Registry;
use super::sync::{Arc, Parker};
use super::timer::Timer;
use super::worker::Worker;
use crate::core::blocking::{self, IS_IN_A_BROWSER};
use crate::{Error, Result, RunOptions};

/// A pool of threads that runs [procedures](Self::invoke), [task trees](Self::tree) and
/// [graphs](crate::graph).
///
/// The thread that waits for a run works on it, and the pool's threads join in as jobs appear. So any number
/// of runs can share an executor, from any threads and from inside each other, and each of them goes on.
///
/// Clones share the threads, which end with the last of them.
#[derive(Clone)]
pub struct Executor(Arc<Threads>);

struct Threads {
    count: u32,
    idle: Arc<IdleWorkers<Arc<Registry>>>,
    timer: Arc<Timer>,
    handles: Vec<JoinHandle<()>>,
}

/// The settings of an [`Executor`].
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ExecutorBuilder {
    threads: Option<u32>,
    stack_size: Option<usize>,
}

impl ExecutorBuilder {
    /// The threads that work on a run, the caller's included. The default is one for each core.
    pub fn threads(self, threads: impl Into<Option<u32>>) -> Self {
        Self { threads: threads.into(), ..self }
    }

    /// The bytes of stack for each of the pool's threads. The default is that of [`std::thread`].
    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack_size: Some(bytes), ..self }
    }

    /// Starts the threads.
    pub fn build(self) -> Result<Executor> {
        let most = if IS_IN_A_BROWSER { 1 } else { Executor::MOST_THREADS };
        let threads = self.threads.unwrap_or_else(|| blocking::cores().min(most));
        if !(1..=most).contains(&threads) {
            return Err(Error::Invalid(format!("an executor has 1 to {most} threads, not {threads}")));
        }
        let (idle, parker) = (Arc::new(IdleWorkers::new()), Parker::new());
        let timer = Arc::new(Timer::new(&parker));
        let mut executor = Threads { count: threads, idle, timer: timer.clone(), handles: Vec::new() };
        if !IS_IN_A_BROWSER {
            executor.handles.push(self.spawn("timer", move || timer.keep_time(&parker))?);
        }
        for number in 1..threads {
            let idle = executor.idle.clone();
            let help =
                move || std::iter::from_fn(|| idle.wait_for_request()).for_each(|registry| registry.help());
            executor.handles.push(self.spawn(number, help)?);
        }
        Ok(Executor(executor.into()))
    }

    fn spawn(&self, name: impl fmt::Display, body: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
        let named = thread::Builder::new().name(format!("taskfront-{name}"));
        let sized = self.stack_size.into_iter().fold(named, thread::Builder::stack_size);
        sized.spawn(body).map_err(Error::no_thread)
    }
}

impl Executor {
    /// The most threads that an executor can have.
    pub const MOST_THREADS: u32 = 4096;

    /// An executor with one thread for each core.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// An executor with other settings.
    pub fn builder() -> ExecutorBuilder {
        ExecutorBuilder::default()
    }

    /// The threads that work on a run, the caller's included.
    pub fn threads(&self) -> u32 {
        self.0.count
    }

    /// Runs `root` and all that follows from it. When this returns, each job has been run or dropped.
    pub(crate) fn lead(&self, root: impl FnOnce(&mut Worker) + Send, options: &RunOptions) -> Result<Report> {
        options.refuse_long_run("a run of codelets")?;
        let (report, error) = self.lead_to_any_end(root, options);
        error.map_or(Ok(report), Err)
    }

    /// Runs `root` and all that follows from it, and reports how far it got even if it failed.
    pub(super) fn lead_to_any_end(
        &self,
        root: impl FnOnce(&mut Worker) + Send,
        options: &RunOptions,
    ) -> (Report, Option<Error>) {
        if IS_IN_A_BROWSER && options.timeout.is_some() {
            let refusal = Error::Unsupported("in a browser, only WGSL tasks can have a timeout".into());
            return (Report::new(vec![0], Duration::ZERO), Some(refusal));
        }
        let parker = Parker::new();
        let registry = Registry::new(self.0.count, &self.0.idle, &parker, options);
        self.0.timer.watch(&registry, options, || registry.lead(&parker, root))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.idle.close();
        self.timer.close();
        for handle in self.handles.drain(..) {
            _ = handle.join();
        }
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("threads", &self.0.count).finish_non_exhaustive()
    }
}
