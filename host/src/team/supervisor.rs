//! The calling thread's part in a team's run: it starts the members, keeps the limits, and sees the end.

use std::{
    thread::{self, Scope, ScopedJoinHandle},
    time::{Duration, Instant},
};

use super::{
    Report,
    cpu_member::{self, Post},
    depot::{Depot, Member, State, Status},
    gpu_member,
    run::Job,
};
use crate::{
    Error, Result, Results, RunOptions, Track, Watch,
    cpu::{
        crew::guarded,
        tree::{Bounds, orders},
    },
    store::Store,
};

/// A software adapter takes the CPU's own cores, and does less with them. So the CPU runs this many tasks for each of
/// the adapter's: whichever is ahead waits.
pub(super) const SOFTWARE_RATIO: u64 = 15;

const TICK: Duration = Duration::from_millis(2);

pub(super) fn run(job: &Job) -> Result<Report<Vec<u8>>> {
    let (team, options, watch) = (job.team, &job.options, job.options.watch());
    let mut store = Store::new(&team.parsed);
    store.push(job.roots.task as u32, &job.roots.entries)?;
    let members = (0..job.members())
        .map(|number| Member { is_cpu: number == team.programs.len(), ..Member::default() });
    let state = State {
        store,
        horizon: 0,
        members: members.collect(),
        results: Results::empty(&team.parsed),
        migrated_tasks: 0,
        is_open: false,
        is_recalled: false,
        error: None,
    };
    let goals = team.parsed.outputs.iter().map(|output| (&*output.name, output.goal));
    let depot = &Depot::new(&team.parsed, Bounds::seeded(goals, options)?, state);
    // Members are stopped by a recall, and so lose nothing.
    let own =
        &RunOptions { memory_limit: options.memory_limit / job.members() as u64, ..options.unwatched() };

    let (ending, gpus, tasks_by_thread) = thread::scope(|scope| {
        let on_gpu = |(number, program)| {
            start(scope, depot, move || gpu_member::work(job, program, depot, number, own.clone()))
        };
        let gpus: Vec<_> = team.programs.iter().enumerate().map(on_gpu).collect();
        let cpu = team.executor.zip(job.cpu_form).and_then(|(executor, form)| {
            let post = Post { depot, member: team.programs.len(), executor, options: own.clone() };
            start(scope, depot, move || cpu_member::work(form, &post))
        });
        let ending = guarded(|| supervise(depot, &watch, options), || None).flatten();
        depot.change(|state| state.is_recalled = true);
        (ending, gpus.into_iter().filter_map(result_of).collect(), result_of(cpu).unwrap_or_default())
    });

    let mut state = depot.lock();
    if let Some(error) = state.error.take() {
        let limit = options.memory_limit;
        return Err(if let Error::MemoryLimit { .. } = error { Error::MemoryLimit { limit } } else { error });
    }
    let (opened, interruption) = ending?;
    let mut results = std::mem::take(&mut state.results);
    results.interrupt(interruption.map(|error| options.tolerate(error)).transpose()?, false)?;
    let (tasks, migrated_tasks) =
        (state.members.iter().map(Member::tasks_so_far).sum(), state.migrated_tasks);
    Ok(Report {
        value: Vec::new(),
        tasks,
        elapsed: opened.elapsed(),
        tasks_by_thread,
        gpus,
        migrated_tasks,
        results,
    })
}

/// A member's thread. Its failure is the run's.
fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    depot: &'scope Depot,
    work: impl FnOnce() -> Result<T> + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, Option<T>>> {
    let fail = |error| depot.change(|state| state.fail(error));
    let work = move || guarded(work, || None).flatten().map_err(fail).ok();
    thread::Builder::new()
        .name("taskfront-team".into())
        .spawn_scoped(scope, work)
        .map_err(Error::no_thread)
        .map_err(fail)
        .ok()
}

fn result_of<T>(member: Option<ScopedJoinHandle<Option<T>>>) -> Option<T> {
    member?.join().ok()?
}

/// Returns when the run is over or must stop: with when it opened, and what interrupted it.
fn supervise(depot: &Depot, watch: &Watch, options: &RunOptions) -> Result<(Instant, Option<Error>)> {
    let (mut state, mut opened, mut checked) = (depot.lock(), Instant::now(), None::<Instant>);
    while !state.is_recalled {
        if checked.is_none_or(|last| last.elapsed() >= TICK) {
            let (tasks, stored) = (state.members.iter().map(Member::tasks_so_far).sum(), state.store.tasks());
            watch.check_memory(state.store.bytes() + state.results.bytes())?;
            drop(state);
            options
                .trace
                .iter()
                .for_each(|trace| trace.reading(Track::Cpu(0), "tasks in the host store", stored));
            if let Err(error) = watch.check(tasks) {
                return Ok((opened, Some(error)));
            }
            (state, checked) = (depot.lock(), Some(Instant::now()));
        }
        if !state.is_open && state.count(Status::Starting) == 0 {
            (state.is_open, opened) = (true, Instant::now());
            depot.announce(&state);
        }
        if state.count(Status::Busy) == 0 && !state.store.has_due() {
            if state.store.tasks() == 0 {
                break;
            }
            let horizon = state.store.earliest(state.horizon);
            state.store.release(horizon);
            state.horizon = horizon;
            depot.announce(&state);
        }
        depot.order(orders::WAIT, is_cpu_ahead(&state));
        state = depot.wait(state, TICK);
    }
    Ok((opened, None))
}

fn is_cpu_ahead(state: &State) -> bool {
    let allowances =
        state.members.iter().filter_map(|member| Some(SOFTWARE_RATIO * (member.tasks + member.stride?)));
    allowances.min().zip(state.cpu()).is_some_and(|(allowed, cpu)| cpu.tasks_so_far() > allowed)
}
