//! One run's tile codelets, as the executor's workers see them. No worker waits for the GPU: a firing is put aside
//! with its job, and goes on as a new piece of work when that has finished.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::thread;

use web_time::Instant;

use super::forms::FormResult;
use super::gpu_thread::GpuThread;
use super::jobs::JobId;
use super::machine::Kept;
use super::schedule::{CpuWork, Schedule};
use crate::core::error::Stall;
use crate::core::panics::guarded;
use crate::core::trace::Track;
use crate::core::watch::Cancel;
use crate::cpu::job::Job;
use crate::cpu::registry::Registry;
use crate::cpu::sync::lock;
use crate::cpu::worker::Worker;
use crate::cpu::{Executor, Report};
use crate::graph::bodies::Body;
use crate::graph::firing::{Firing, GraphRun, INPUT};
use crate::{Error, Result, RunOptions};

/// A codelet that puts its tokens early fires at most this many times ahead of its jobs.
const LEAD: u64 = 64;

pub(in crate::graph) struct Session {
    pub(super) state: Mutex<State>,
    /// Rung for the GPU thread when the stream has grown, or the run has ended.
    pub(super) wakes_gpu_thread: Condvar,
    pub(super) registry: OnceLock<Arc<Registry>>,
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
        let run = firing.run();
        let (codelet, mut early) = (&run.net.tiles.codelets[self.0], None);
        // SAFETY: `TileCodelet::add` made this body's node and these forms together, so the firing is theirs.
        unsafe { codelet.forms.take_tokens(&mut firing, worker) };
        run.change(|schedule| {
            schedule.jobs.fire(self.0);
            match codelet.runs_ahead && schedule.jobs.backlog(self.0) < LEAD {
                true => early = Some(firing),
                false => schedule.paused[self.0] = Some(firing.pause()),
            }
        });
        if let Some(firing) = early {
            // SAFETY: it is the firing whose tokens these forms have just taken.
            unsafe { codelet.forms.finish(firing, worker) };
        }
    }
}

impl Body for Observer {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: a condition is a wire of `bool`.
        let token = unsafe { firing.take(worker) };
        firing.run().change(|schedule| schedule.walk.hear(self.0, token));
        firing.end(0, worker);
    }
}

impl Session {
    /// Does what [`Executor::lead`] would for `run`, which has no session yet.
    pub fn lead(run: GraphRun, executor: &Executor, options: &RunOptions) -> Result<Report> {
        let (net, abandoned) = (run.net, Cancel::default());
        let machine = net.tiles.machine.as_ref().expect("a plan with codelets has one");
        let Kept { memory, estimates, mut blocks } = machine.take()?;
        let schedule =
            Schedule::new(net, memory, estimates, executor.threads() as usize, machine.0.shares_cores);
        let session = Self {
            state: Mutex::new(State { schedule, is_over: false }),
            wakes_gpu_thread: Condvar::new(),
            registry: OnceLock::new(),
            options: options.clone(),
        };
        let run = GraphRun { session: Some(&session), ..run };
        let result = thread::scope(|scope| {
            if let Some(gpu) = machine.gpu() {
                let gpu_thread = GpuThread::new(&run, gpu, &mut blocks);
                let named = thread::Builder::new().name("taskfront-gpu".into());
                // A task tree that the GPU is running is cancelled when the graph's run ends.
                named
                    .spawn_scoped(scope, || Cancel::enclose(Some(abandoned.clone()), || gpu_thread.drive()))
                    .map_err(Error::no_thread)?;
            }
            let start = |worker: &mut Worker| {
                _ = session.registry.set(worker.registry().clone());
                run.fire(INPUT, worker);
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
            session.state.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()).schedule;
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
        self.wakes_gpu_thread.notify_one();
        state.schedule.jobs.unfinished.values().min_by_key(|job| job.place.is_none()).map(|job| job.codelet)
    }
}

impl<'a> GraphRun<'a> {
    pub(super) fn session(&self) -> &'a Session {
        self.session.expect("a graph with tile codelets runs in a session")
    }

    pub(super) fn registry(&self) -> &'a Arc<Registry> {
        self.session().registry.get().expect("it is set before anything fires")
    }

    pub(super) fn state(&self) -> MutexGuard<'a, State> {
        lock(&self.session().state)
    }

    /// Changes the schedule, and sets off all that follows from that. A worker or the GPU thread calls it, and either keeps
    /// the run from ending meanwhile.
    pub(super) fn change(&'a self, change: impl FnOnce(&mut Schedule)) {
        let (mut state, registry) = (self.state(), self.registry());
        let schedule = &mut state.schedule;
        change(schedule);
        if registry.is_stopped() {
            return;
        }
        if let Err(error) = schedule.advance(self.net) {
            return registry.fail(error);
        }
        if !schedule.memory.stream.is_empty() {
            registry.await_injection(true);
            self.session().wakes_gpu_thread.notify_one();
        }
        let cpu_work = std::mem::take(&mut schedule.cpu_work);
        if let Some(trace) = self.session().options.trace.as_ref().filter(|_| !cpu_work.is_empty()) {
            trace.reading(Track::Cpu(0), "ready codelets", (schedule.given[0] + schedule.waiting()) as u64);
        }
        drop(state);
        for (priority, work) in cpu_work {
            // SAFETY: a job that is injected after the run has ended is never run, and has nothing to drop.
            registry
                .inject_ranked(priority, unsafe { Job::boxed(move |worker| self.carry_out(work, worker)) });
        }
    }

    fn carry_out(&'a self, work: CpuWork, worker: &mut Worker) {
        match work {
            CpuWork::Run { job, codelet } => self.run_on_cpu(job, codelet, worker),
            CpuWork::Resume { codelet, firing } => {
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
        let (declared, started) = (&self.net.tiles.codelets[codelet], Instant::now());
        // SAFETY: its hazards have cleared, its transfers have landed, and none of its tiles that is written overlaps
        // another of them.
        if self.guard(codelet, || unsafe { declared.forms.run_on_cpu() }).is_some() {
            let seconds = started.elapsed().as_secs_f64();
            worker.count(1);
            worker.trace(|| declared.name.clone(), started);
            self.change(|schedule| schedule.ran(self.net, job, Some(seconds)));
        }
    }

    /// Runs a codelet's code. If that fails or panics, so does the run, by the codelet's name.
    pub(super) fn guard<T>(&self, codelet: usize, code: impl FnOnce() -> FormResult<T>) -> Option<T> {
        let label = || Some(self.net.label(self.net.tiles.codelets[codelet].node));
        let named = |result: FormResult<T>| {
            result.map_err(|cause| Error::Failed { codelet: label(), cause: cause.into() })
        };
        guarded(code, label).and_then(named).map_err(|error| self.registry().fail(error)).ok()
    }
}
