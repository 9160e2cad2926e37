//! One run's tile codelets, as the executor's workers see them. No worker waits for the GPU: a firing is put aside
//! with its job, and goes on as a new piece of work when that has finished.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock},
    thread,
    time::Instant,
};

use super::{
    driver::Driver,
    forms::Outcome,
    jobs::JobId,
    machine::Kept,
    schedule::{Chore, Schedule},
};
use crate::{
    Cancel, Error, Result, RunOptions, Stall, Track,
    cpu::{
        Executor, Report,
        crew::{Crew, guarded},
        job::Job,
        sync::lock,
        worker::Worker,
    },
    graph::{
        bodies::Body,
        firing::{Firing, INPUT, Running},
    },
};

/// A codelet that puts its tokens early fires at most this many times ahead of its jobs.
const LEAD: u64 = 64;

pub(in crate::graph) struct Session {
    pub(super) state: Mutex<State>,
    /// Rung for the driver when the stream has grown, or the run has ended.
    pub(super) bell: Condvar,
    pub(super) crew: OnceLock<Arc<Crew>>,
    /// For task trees. They are abandoned when the run ends.
    pub(super) options: RunOptions,
}

pub(super) struct State {
    pub schedule: Schedule,
    pub is_over: bool,
}

/// The body of the tile codelet of this number.
pub(super) struct Issuer(pub usize);

/// The body that tells the schedule of the condition of this number.
pub(super) struct Observer(pub usize);

impl Body for Issuer {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        let running = firing.running();
        let (codelet, mut early) = (&running.net.tiles.codelets[self.0], None);
        // SAFETY: the body and the codelet were made together.
        unsafe { codelet.forms.take_tokens(&mut firing, worker) };
        running.change(|schedule| {
            schedule.jobs.fire(self.0);
            match codelet.runs_ahead && schedule.jobs.backlog(self.0) < LEAD {
                true => early = Some(firing),
                false => schedule.paused[self.0] = Some(firing.pause()),
            }
        });
        if let Some(firing) = early {
            // SAFETY: the same.
            unsafe { codelet.forms.finish(firing, worker) };
        }
    }
}

impl Body for Observer {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: a condition is a wire of `bool`.
        let token = unsafe { firing.take(worker) };
        firing.running().change(|schedule| schedule.walk.hear(self.0, token));
        firing.end(0, worker);
    }
}

impl Session {
    /// Does what [`Executor::lead`] would for `running`, which has no session yet.
    pub fn lead(running: Running, executor: &Executor, options: &RunOptions) -> Result<Report> {
        let (net, abandoned) = (running.net, Cancel::default());
        let machine = net.tiles.machine.as_ref().expect("a plan with codelets has one");
        let Kept { memory, estimates, mut blocks } = machine.take()?;
        let schedule =
            Schedule::new(net, memory, estimates, executor.threads() as usize, machine.0.shares_cores);
        let session = Self {
            state: Mutex::new(State { schedule, is_over: false }),
            bell: Condvar::new(),
            crew: OnceLock::new(),
            options: RunOptions { abandoned: Some(abandoned.clone()), ..options.clone() },
        };
        let running = Running { session: Some(&session), ..running };
        let result = thread::scope(|scope| {
            if let Some(gpu) = machine.gpu() {
                let driver = Driver::new(&running, gpu, &mut blocks);
                let named = thread::Builder::new().name("taskfront-gpu".into());
                named.spawn_scoped(scope, || driver.drive()).map_err(Error::no_thread)?;
            }
            let start = |worker: &mut Worker| {
                _ = session.crew.set(worker.crew().clone());
                running.fire(INPUT, worker);
            };
            let result = executor.lead(start, options);
            let unfinished = session.end();
            abandoned.cancel();
            match (result, unfinished.map(|codelet| net.label(net.tiles.codelets[codelet].node))) {
                (Ok(_), Some(codelet)) => {
                    Err(Error::Stalled(Stall::of(&format!("{codelet} has yet to run"))))
                }
                (Err(cause @ (Error::Cancelled | Error::TimedOut(_))), Some(codelet)) => {
                    Err(Error::Interrupted { codelet, cause: cause.into() })
                }
                (result, _) => result,
            }
        });
        let Schedule { mut memory, estimates, .. } =
            session.state.into_inner().unwrap_or_else(|own| own.into_inner()).schedule;
        memory.traffic.peak_gpu_bytes = blocks.peak_bytes;
        *lock(&machine.0.kept) = Some(Kept { memory, estimates, blocks });
        if result.is_err() {
            net.tiles.codelets.iter().for_each(|codelet| codelet.forms.clear());
        }
        result
    }

    /// Returns the codelet of the oldest unfinished job that has a place, or else of the oldest.
    fn end(&self) -> Option<usize> {
        let mut state = lock(&self.state);
        state.is_over = true;
        self.bell.notify_one();
        state.schedule.jobs.unfinished.values().min_by_key(|job| job.place.is_none()).map(|job| job.codelet)
    }
}

impl<'a> Running<'a> {
    pub(super) fn session(&self) -> &'a Session {
        self.session.expect("a graph with tile codelets runs in a session")
    }

    pub(super) fn crew(&self) -> &'a Arc<Crew> {
        self.session().crew.get().expect("it is set before anything fires")
    }

    pub(super) fn state(&self) -> MutexGuard<'a, State> {
        lock(&self.session().state)
    }

    /// Changes the schedule, and sets off all that follows from that. A worker or the driver calls it, and either keeps
    /// the run from ending meanwhile.
    pub(super) fn change(&'a self, change: impl FnOnce(&mut Schedule)) {
        let (mut state, crew) = (self.state(), self.crew());
        let schedule = &mut state.schedule;
        change(schedule);
        if crew.is_stopped() {
            return;
        }
        if let Err(error) = schedule.advance(self.net) {
            return crew.fail(error);
        }
        if !schedule.memory.stream.is_empty() {
            crew.await_gpu(true);
            self.session().bell.notify_one();
        }
        let chores = std::mem::take(&mut schedule.chores);
        if let Some(trace) = self.session().options.trace.as_ref().filter(|_| !chores.is_empty()) {
            trace.reading(Track::Cpu(0), "ready codelets", (schedule.given[0] + schedule.waiting()) as u64);
        }
        drop(state);
        for (priority, chore) in chores {
            // SAFETY: a job that is injected after the run has ended is never run, and has nothing to drop.
            crew.inject_ranked(priority, unsafe { Job::boxed(move |worker| self.carry_out(chore, worker)) });
        }
    }

    fn carry_out(&'a self, chore: Chore, worker: &mut Worker) {
        match chore {
            Chore::Run { job, codelet } => self.run_on_cpu(job, codelet, worker),
            Chore::Resume { codelet, firing } => {
                // SAFETY: it is that codelet's firing.
                self.guard(codelet, || unsafe {
                    self.net.tiles.codelets[codelet].forms.finish(firing.resume(self), worker);
                    Ok(())
                });
            }
        }
    }

    fn run_on_cpu(&'a self, job: JobId, codelet: usize, worker: &mut Worker) {
        self.state().schedule.start_on_cpu(job);
        let (own, started) = (&self.net.tiles.codelets[codelet], Instant::now());
        // SAFETY: its hazards have cleared, its transfers have landed, and none of its tiles that is written overlaps
        // another of them.
        if self.guard(codelet, || unsafe { own.forms.run_on_cpu() }).is_some() {
            let seconds = started.elapsed().as_secs_f64();
            worker.count(1);
            worker.trace(|| own.name.clone(), started);
            self.change(|schedule| schedule.ran(self.net, job, Some(seconds)));
        }
    }

    /// Runs a codelet's code. If that fails or panics, so does the run, by the codelet's name.
    pub(super) fn guard<T>(&self, codelet: usize, code: impl FnOnce() -> Outcome<T>) -> Option<T> {
        let label = || Some(self.net.label(self.net.tiles.codelets[codelet].node));
        let named = |result: Outcome<T>| {
            result.map_err(|cause| Error::Failed { codelet: label(), cause: cause.into() })
        };
        guarded(code, label).and_then(named).map_err(|error| self.crew().fail(error)).ok()
    }
}
