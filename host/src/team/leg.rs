//! One rank's part in a *leg*: the stretch of a run from one snapshot to the next.

use std::{
    thread::{self, Scope, ScopedJoinHandle},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    cluster::{Fault, Link},
    cpu_member,
    depot::Depot,
    devices::Devices,
    governor::Gate,
    gpu_member,
    report::Rank,
    run::Job,
    snapshot::Snapshot,
    supervisor::Supervisor,
};
use crate::{Error, Report, Result, RunOptions, Watch, cpu::crew::guarded};

/// What a rank has at the end of a leg.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Haul {
    /// What it ran and found in this leg, and what it had left.
    pub part: Snapshot,
    pub tasks: Rank,
    pub migrated_tasks: u64,
    pub trouble: Option<Trouble>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Trouble {
    /// The run must stop, but nothing is lost.
    Interrupted(Fault),
    /// The leg is lost, and the rank is ready for another.
    RolledBack(String),
    Failed(Fault),
}

/// What lasts from one leg to the next on each rank.
pub(super) struct Runner<'a> {
    pub job: &'a Job<'a>,
    pub devices: Devices<'a>,
    pub watch: Option<Watch<'a>>,
    pub gate: Gate<'a>,
    pub link: Option<Link<'a>>,
    /// Each GPU's statistics.
    pub reports: Vec<Report>,
    /// When the last leg's devices were all ready, and when they were recalled.
    pub span: [Instant; 2],
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self {
            job,
            devices: Devices::new(job),
            watch: None,
            gate: Gate::new(&job.team.governor),
            link: job.team.cluster.filter(|cluster| cluster.ranks() > 1).map(Link::new),
            reports: vec![Report::blank(); job.team.programs.len()],
            span: [Instant::now(); 2],
        }
    }

    /// Runs until no task is due, or until a snapshot `is_due` after the time that the leg has had.
    pub fn leg(&mut self, from: &Snapshot, is_due: &dyn Fn(Duration) -> bool) -> Haul {
        let (gpu, error) = match self.try_leg(from, is_due) {
            Ok(haul) => return haul,
            Err(failure) => failure,
        };
        let remedy = match (gpu, error) {
            // Each member had only a part of it.
            (_, Error::MemoryLimit { .. }) => {
                Err(Error::MemoryLimit { limit: self.job.options.memory_limit })
            }
            (Some(number), error) => self.devices.replace(number, error),
            (None, error) => Err(error),
        };
        let trouble = remedy.map_or_else(|error| Trouble::Failed(Fault(error)), Trouble::RolledBack);
        Haul { trouble: Some(trouble), ..Haul::default() }
    }

    /// A failure has the number of the GPU whose it is.
    fn try_leg(
        &mut self,
        from: &Snapshot,
        is_due: &dyn Fn(Duration) -> bool,
    ) -> Result<Haul, (Option<usize>, Error)> {
        let Self { job, devices, watch, gate, link, .. } = self;
        let (job, executor) = (*job, devices.executor());
        let depot = &Depot::new(job, devices, from, link.is_some()).map_err(|error| (None, error))?;
        // Members are stopped by a recall, and so lose nothing.
        let (limit, mut held) = (job.options.memory_limit, from.findings.bytes());
        // A GPU counts the forest among its own frames, but the CPU leaves it on the host.
        held += executor.map_or(0, |_| from.forest.bytes());
        let memory_limit =
            limit.checked_sub(held).ok_or((None, Error::MemoryLimit { limit }))? / devices.count() as u64;
        let options = &RunOptions { memory_limit, ..job.options.unwatched() };
        let is_alone = devices.count() == 1 && link.is_none();

        let (supervised, gpus, threads) = thread::scope(|scope| {
            let on_gpu = |(number, program): (usize, &Option<_>)| {
                let post = gpu_member::Post { job, depot, number, executor, is_alone, options };
                let program = program.clone()?;
                start(scope, depot, Some(number), move || gpu_member::work(&program, &from.buffers, &post))
            };
            let gpus: Vec<_> = devices.gpus.iter().enumerate().map(on_gpu).collect();
            let cpu = executor.zip(job.cpu_form).and_then(|(executor, form)| {
                let post = cpu_member::Post { depot, member: gpus.len(), executor, options };
                start(scope, depot, None, move || {
                    job.write_cells(&from.buffers);
                    let threads = cpu_member::work(form, &post)?;
                    depot.lock().buffers = job.read_cells();
                    Ok(threads)
                })
            });
            let supervisor =
                Supervisor { depot, from, watch, options: &job.options, gate, link: link.as_mut() };
            let supervised = guarded(|| supervisor.supervise(is_due), || None);
            depot.change(|state| state.is_recalled = true);
            (supervised, Vec::from_iter(gpus.into_iter().map(result_of)), result_of(cpu).unwrap_or_default())
        });

        let mut state = depot.lock();
        let interruption;
        (self.span, interruption) = supervised.map_err(|error| (None, error))?;
        state.failure.take().map_or(Ok(()), Err)?;
        self.reports.iter_mut().zip(&gpus).for_each(|(total, leg)| leg.iter().for_each(|leg| total.add(leg)));
        let tasks_by_gpu =
            gpus.iter().map(|report| report.as_ref().map_or(0, |report| report.tasks)).collect();
        Ok(Haul {
            part: state.take_snapshot(&job.team.parsed),
            tasks: Rank { tasks_by_thread: threads, tasks_by_gpu },
            migrated_tasks: state.migrated_tasks,
            trouble: interruption.map(|error| Trouble::Interrupted(Fault(error))),
        })
    }
}

/// A member's thread. Its failure is the leg's.
fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    depot: &'scope Depot,
    gpu: Option<usize>,
    work: impl FnOnce() -> Result<T> + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, Option<T>>> {
    let fail = move |error| depot.change(|state| state.fail(gpu, error));
    let work = move || guarded(work, || None).flatten().map_err(fail).ok();
    let spawned = thread::Builder::new().name("taskfront-team".into()).spawn_scoped(scope, work);
    spawned.map_err(Error::no_thread).map_err(fail).ok()
}

fn result_of<T>(member: Option<ScopedJoinHandle<Option<T>>>) -> Option<T> {
    member?.join().ok()?
}
