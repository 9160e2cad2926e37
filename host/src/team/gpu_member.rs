//! A GPU's part in a team's run: its epoch loop, with a visit to the depot after each submission.

use std::time::{Duration, Instant};

use super::{
    depot::{Depot, Status},
    run::Job,
    supervisor::SOFTWARE_RATIO,
};
use crate::{Program, Report, Result, RunOptions, Tuning, gpu::epochs::Epochs};

/// The others wait up to one submission for work, so a GPU that shares keeps them shorter than one that does not.
const SHARED_EPOCH: Duration = Duration::from_millis(10);
/// A CPU thread gets through this many tasks in about the time that a GPU takes for one round.
const TASKS_IN_A_ROUND: u64 = 64;
const SHORTEST_REST: Duration = Duration::from_micros(100);
const LONGEST_REST: Duration = Duration::from_millis(200);

struct Member<'e, 'd, 'a> {
    epochs: Epochs<'e, 'a>,
    depot: &'d Depot<'a>,
    number: usize,
    is_alone: bool,
    shares_cores: bool,
    /// With fewer tasks pending than this, the CPU is quicker.
    thin: u64,
    /// The entries that it takes from a ring to stock the depot.
    ration: u32,
    rest: Duration,
}

/// Returns its statistics.
pub(super) fn work<'a>(
    job: &Job,
    program: &Program,
    depot: &Depot<'a>,
    number: usize,
    mut options: RunOptions,
) -> Result<Report> {
    let (resources, is_alone) = (job.resources(program.gpu())?, job.members() == 1);
    if !is_alone {
        options.tuning.get_or_insert(Tuning { epoch: SHARED_EPOCH, ..program.tuning() });
    }
    options.gpu_number = number as u32;
    program.with_epochs(depot.program, &resources.iter().collect::<Vec<_>>(), 0, &options, |epochs| {
        let threads = job.team.executor.map_or(0, |executor| u64::from(executor.threads()));
        let thin = epochs.lanes().min(threads * TASKS_IN_A_ROUND);
        let shares_cores = threads > 0 && program.gpu().adapter().is_software();
        let mut member =
            Member { epochs, depot, number, is_alone, shares_cores, thin, ration: 2, rest: Duration::ZERO };
        member.work()?;
        let mut report = member.epochs.finish()?;
        depot.add_results(std::mem::take(&mut report.results));
        Ok(report)
    })
}

impl Member<'_, '_, '_> {
    fn work(&mut self) -> Result<()> {
        while let Some((share, horizon)) = self.depot.take(self.number, self.is_alone) {
            self.epochs.admit(share, horizon, self.is_alone);
            while self.submit()? {}
            if self.epochs.was_stopped() {
                break;
            }
            self.depot.lock().members[self.number].stride = None;
            if !self.rest.is_zero() {
                self.depot.rest(self.number, self.rest);
            }
        }
        Ok(())
    }

    /// Runs one submission. Returns whether the GPU still has tasks that are due.
    fn submit(&mut self) -> Result<bool> {
        let (started, before) = (Instant::now(), self.epochs.tasks_run()?);
        self.epochs.exchange_bounds(&self.depot.bounds);
        self.epochs.step()?;
        self.epochs.exchange_bounds(&self.depot.bounds);
        if !self.is_alone {
            self.depot.give(self.epochs.take_deferred()?);
        }
        let (tasks, pending) = (self.epochs.tasks_run()?, self.epochs.pending());
        let is_recalled = {
            let mut state = self.depot.lock();
            state.members[self.number].tasks = tasks;
            state.members[self.number].stride =
                (self.shares_cores && pending >= self.thin).then_some(tasks - before);
            state.is_recalled
        };
        let is_thin = pending < self.thin && (pending > 0 || tasks - before < self.thin * TASKS_IN_A_ROUND);
        // The longer the tree stays thin, the more rarely the GPU tries it again.
        let least = if pending > 0 { 4 * started.elapsed() } else { SHORTEST_REST };
        self.rest = if is_thin { (2 * self.rest).max(least).min(LONGEST_REST) } else { Duration::ZERO };
        if self.epochs.was_stopped() || pending == 0 {
            return Ok(false);
        }
        if is_recalled || is_thin {
            let (tasks, horizon) = self.epochs.surrender()?;
            self.depot.lock().horizon = horizon;
            self.depot.give(tasks);
            return Ok(false);
        }
        while !self.is_alone && self.stock_depot()? && self.is_ahead() {}
        Ok(self.epochs.pending() > 0)
    }

    /// Keeps some of its oldest tasks in the depot, so that a member that runs dry need not wait for a submission to
    /// end. Returns whether there are some.
    fn stock_depot(&mut self) -> Result<bool> {
        let (is_stocked, is_wanted) = {
            let state = self.depot.lock();
            (state.store.has_due(), state.count(Status::Hungry) > 0)
        };
        if is_stocked {
            return Ok(true);
        }
        self.ration = if is_wanted { (2 * self.ration).min(1024) } else { (self.ration * 3 / 4).max(2) };
        let tasks = self.epochs.skim(self.ration)?;
        let has_some = tasks.tasks() > 0;
        self.depot.give(tasks);
        Ok(has_some)
    }

    /// Whether it is a software adapter that has had its share of the tasks. If so, it has waited a little.
    fn is_ahead(&self) -> bool {
        let state = self.depot.lock();
        let is_behind = |cpu: &super::depot::Member| {
            cpu.tasks_so_far() < SOFTWARE_RATIO * state.members[self.number].tasks
        };
        let is_ahead = self.shares_cores && !state.is_recalled && state.cpu().is_some_and(is_behind);
        if is_ahead {
            drop(self.depot.wait(state, Duration::from_millis(1)));
        }
        is_ahead
    }
}
