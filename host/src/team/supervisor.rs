//! The calling thread's part in a leg: it keeps the limits, speaks to the other ranks, and sees the end.

use std::time::{Duration, Instant};

use super::{
    cluster::Link,
    depot::Depot,
    governor::Gate,
    snapshot::Snapshot,
    state::{State, Status},
};
use crate::{Error, Result, RunOptions, Track, Watch};

const TICK: Duration = Duration::from_millis(2);

pub(super) struct Supervisor<'s, 'a> {
    pub depot: &'s Depot<'a>,
    pub from: &'s Snapshot,
    /// It starts when the first leg opens, since set-up does not count.
    pub watch: &'s mut Option<Watch<'a>>,
    pub options: &'a RunOptions,
    pub gate: &'s mut Gate<'a>,
    pub link: Option<&'s mut Link<'a>>,
}

impl Supervisor<'_, '_> {
    /// Returns when the members must be recalled: with when the leg opened and ended, and what interrupted it.
    pub fn supervise(mut self, is_due: &dyn Fn(Duration) -> bool) -> ([Instant; 2], Option<Error>) {
        let (depot, mut opened, mut checked) = (self.depot, None::<Instant>, None::<Instant>);
        let interruption = loop {
            if let Some(opened) = opened
                && checked.is_none_or(|last| last.elapsed() >= TICK)
            {
                let passed = checked.replace(Instant::now()).map_or(Duration::ZERO, |last| last.elapsed());
                match self.keep_limits(passed) {
                    Err(error) => break Some(error),
                    Ok(1..) if is_due(opened.elapsed()) => break None,
                    Ok(_) => {}
                }
            }
            if self.link.as_mut().is_some_and(|link| link.visit(depot)) {
                break None;
            }
            let mut state = depot.lock();
            if !state.is_open && state.count(Status::Starting) == 0 {
                (state.is_open, opened) = (true, Some(Instant::now()));
                depot.announce(&state);
                continue;
            }
            // On several ranks, each bucket is a leg of its own.
            if state.is_recalled || (self.link.is_none() && state.is_open && !go_on(depot, &mut state)) {
                break None;
            }
            drop(depot.wait(state, self.link.as_ref().map_or(TICK, |link| link.patience().min(TICK))));
        };
        let now = Instant::now();
        ([opened.unwrap_or(now), now], interruption)
    }

    /// Returns the tasks that this rank has run in this leg.
    fn keep_limits(&mut self, passed: Duration) -> Result<u64> {
        let state = self.depot.lock();
        let (tasks, stored, bytes) =
            (state.tasks(), state.store.tasks(), state.store.bytes() + state.results.bytes());
        let is_gpu_busy = state.members.iter().any(|member| member.is_submitting);
        let was_gated = state.is_gated;
        drop(state);

        if let Some(trace) = &self.options.trace {
            trace.reading(Track::Cpu(0), "tasks in the host store", stored);
        }
        let watch = self.watch.get_or_insert_with(|| self.options.watch());
        watch.check_memory(bytes + self.from.findings.bytes())?;
        watch.check(self.from.tasks + self.link.as_mut().map_or(tasks, |link| link.progress(tasks)))?;
        if self.gate.pass(passed, is_gpu_busy)? != was_gated {
            self.depot.change(|state| state.is_gated = !was_gated);
        }
        Ok(tasks)
    }
}

/// Opens the next bucket if the last has drained. Returns whether any task is left.
fn go_on(depot: &Depot, state: &mut State) -> bool {
    if state.is_idle() {
        if state.store.tasks() == 0 {
            return false;
        }
        state.horizon = state.store.earliest(state.horizon);
        state.store.release(state.horizon);
        depot.announce(state);
    }
    true
}
