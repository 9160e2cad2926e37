//! Keeps runs to their timeouts and cancel handles, and reports their progress, so that workers need no clock.

use std::time::{Duration, Instant};

use super::{
    bell::Bell,
    crew::{Crew, guarded},
    sync::{Arc, Mutex, lock},
};
use crate::{RunOptions, Track, Watch, watch::Interruption};

const TICK: Duration = Duration::from_millis(5);

/// `None` once the run is over. Locked during a check, so that no callback outlasts its run.
type Watched = Arc<Mutex<Option<(Arc<Crew>, RunOptions, Instant, Option<Interruption>)>>>;

pub(super) struct Timer {
    /// `None` once the executor is dropped.
    runs: Mutex<Option<Vec<Watched>>>,
    bell: Bell,
}

impl Timer {
    pub fn new() -> Self {
        Self { runs: Mutex::new(Some(Vec::new())), bell: Bell::default() }
    }

    /// Watches `crew` for as long as `run` takes.
    pub fn watch<T>(&self, crew: &Arc<Crew>, options: &RunOptions, run: impl FnOnce() -> T) -> T {
        if !options.needs_watching() {
            return run();
        }
        let watched = Arc::new(Mutex::new(Some((
            crew.clone(),
            options.clone(),
            Instant::now(),
            Interruption::enclosing(),
        ))));
        check(&watched);
        if let Some(runs) = &mut *lock(&self.runs) {
            runs.push(watched.clone());
            if runs.len() == 1 {
                self.bell.ring();
            }
        }
        let result = run();
        *lock(&watched) = None;
        result
    }

    /// The timer's thread. It sleeps for good when there is nothing to watch.
    pub fn keep_time(&self) {
        let mut pause = Duration::MAX;
        loop {
            self.bell.block(pause);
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
        self.bell.ring();
    }
}

fn check(watched: &Watched) {
    if let Some((crew, options, started, enclosing)) = &*lock(watched) {
        crew.trace.iter().for_each(|trace| trace.reading(Track::Cpu(0), "queued jobs", crew.queued() as u64));
        let check = || Watch::since(options, *started, enclosing.clone()).check(crew.tasks_by_thread().sum());
        if let Err(error) = guarded(check, || None).flatten() {
            crew.fail(error);
        }
    }
}
