//! Keeps runs to their timeouts and cancel handles, and reports their progress, so that workers need no clock.

use std::time::Duration;

use web_time::Instant;

use super::registry::Registry;
use super::sync::{Arc, Mutex, Parker, Unparker, lock};
use crate::RunOptions;
use crate::core::panics::guarded;
use crate::core::trace::Track;
use crate::core::watch::{Cancel, Watch};

const TICK: Duration = Duration::from_millis(5);

/// `None` once the run is over. Locked during a check, so that no callback outlasts its run.
type Watched = Arc<Mutex<Option<(Arc<Registry>, RunOptions, Instant, Option<Cancel>)>>>;

pub(super) struct Timer {
    /// `None` once the executor is dropped.
    runs: Mutex<Option<Vec<Watched>>>,
    thread: Unparker,
}

impl Timer {
    pub fn new(thread: &Parker) -> Self {
        Self { runs: Mutex::new(Some(Vec::new())), thread: thread.unparker().clone() }
    }

    /// Watches `registry` for as long as `run` takes.
    pub fn watch<T>(&self, registry: &Arc<Registry>, options: &RunOptions, run: impl FnOnce() -> T) -> T {
        if !options.needs_watching() {
            return run();
        }
        let watched = Arc::new(Mutex::new(Some((
            registry.clone(),
            options.clone(),
            Instant::now(),
            Cancel::enclosing(),
        ))));
        check(&watched);
        if let Some(runs) = &mut *lock(&self.runs) {
            runs.push(watched.clone());
            if runs.len() == 1 {
                self.thread.unpark();
            }
        }
        let result = run();
        *lock(&watched) = None;
        result
    }

    /// The timer's thread. It sleeps for good when there is nothing to watch.
    pub fn keep_time(&self, parker: &Parker) {
        let mut pause = Duration::MAX;
        loop {
            parker.park_timeout(pause);
            let Some(runs) = lock(&self.runs).clone() else { return };
            runs.iter().for_each(check);
            if let Some(runs) = &mut *lock(&self.runs) {
                runs.retain(|watched| lock(watched).is_some());
                pause = if runs.is_empty() { Duration::MAX } else { TICK };
            }
        }
    }

    pub fn close(&self) {
        *lock(&self.runs) = None;
        self.thread.unpark();
    }
}

fn check(watched: &Watched) {
    if let Some((registry, options, started, enclosing)) = &*lock(watched) {
        registry
            .trace
            .iter()
            .for_each(|trace| trace.reading(Track::Cpu(0), "queued jobs", registry.queued() as u64));
        let check =
            || Watch::since(options, *started, enclosing.clone()).check(registry.tasks_by_thread().sum());
        if let Err(error) = guarded(check, || None).flatten() {
            registry.fail(error);
        }
    }
}
