//! A GPU's part in a leg: its epoch loop, with a visit to the depot after each submission.

use std::time::{Duration, Instant};

use super::{
    depot::{Depot, Share},
    run::Job,
    state::Status,
};
use crate::{Program, Report, Result, RunOptions, Tuning, cpu::Executor, gpu::epochs::Epochs};

/// The others wait up to one submission for work, so a GPU that shares keeps them shorter than one that does not.
const SHARED_EPOCH: Duration = Duration::from_millis(10);
/// A CPU thread gets through this many tasks in about the time that a GPU takes for one round.
const TASKS_IN_A_ROUND: u64 = 64;
/// A software adapter takes the CPU's own cores, and does less with them. So they take turns, and the CPU runs this
/// many tasks for each of the adapter's.
const SOFTWARE_RATIO: u64 = 18;
const SOFTWARE_POLL: Duration = Duration::from_millis(3);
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

pub(super) struct Post<'d, 'a> {
    pub job: &'d Job<'a>,
    pub depot: &'d Depot<'a>,
    pub number: usize,
    pub executor: Option<&'d Executor>,
    pub is_alone: bool,
    pub options: &'d RunOptions,
}

/// The writable buffers start with `buffers`. Returns its statistics.
pub(super) fn work(program: &Program, buffers: &[Vec<u32>], post: &Post) -> Result<Report> {
    let (&Post { job, depot, number, is_alone, .. }, gpu) = (post, program.gpu());
    let mut options = RunOptions { gpu_number: number as u32, ..post.options.clone() };
    if !is_alone {
        options.tuning.get_or_insert(Tuning { epoch: SHARED_EPOCH, ..program.tuning() });
    }
    let resources = job.resources(gpu, buffers)?;
    // Uploads are set-up, and are not to be timed with the run.
    gpu.read::<u32>(&gpu.zeroed_buffer(4)?)?;
    let (bound, result_words) = (Vec::from_iter(&resources), job.roots.result_words(depot.program));
    let mut report = program.with_epochs(depot.program, &bound, result_words, &options, |epochs| {
        let threads = post.executor.map_or(0, |executor| u64::from(executor.threads()));
        let thin = epochs.lanes().min(threads * TASKS_IN_A_ROUND);
        let shares_cores = threads > 0 && gpu.adapter().is_software();
        let mut member =
            Member { epochs, depot, number, is_alone, shares_cores, thin, ration: 2, rest: Duration::ZERO };
        member.work()?;
        member.epochs.finish()
    })?;
    let written = resources.iter().zip(&depot.program.bindings).filter(|(_, own)| own.kind.is_written());
    let buffers =
        written.filter_map(|(resource, _)| Some(gpu.read(resource.buffer()?))).collect::<Result<_>>()?;
    depot.lock().buffers = buffers;
    depot.add_results(std::mem::take(&mut report.results));
    Ok(report)
}

impl Member<'_, '_, '_> {
    fn work(&mut self) -> Result<()> {
        while let Some(Share { store, horizon, forest }) = self.depot.take(self.number, self.is_alone) {
            match self.depot.program.has_frames() {
                true => self.epochs.plant(&forest)?,
                false => self.epochs.admit(store, horizon, self.is_alone),
            }
            while self.depot.pass_gate(self.number) && self.submit()? {}
            if self.epochs.was_stopped() {
                break;
            }
            self.hand_back()?;
            if !self.rest.is_zero() {
                self.depot.rest(self.number, self.rest);
            }
            while self.is_ahead() {
                self.depot.rest(self.number, SOFTWARE_POLL);
            }
        }
        Ok(())
    }

    fn hand_back(&mut self) -> Result<()> {
        if self.depot.program.has_frames() {
            self.depot.lock().forest = self.epochs.uproot()?;
        } else if self.epochs.pending() > 0 {
            let (tasks, horizon) = self.epochs.surrender()?;
            self.depot.lock().horizon = horizon;
            self.depot.give(tasks);
        }
        self.depot.lock().members[self.number].takes_cores = false;
        Ok(())
    }

    /// Runs one submission. Returns whether the GPU is to go on with its tasks.
    fn submit(&mut self) -> Result<bool> {
        let (started, before) = (Instant::now(), self.epochs.tasks_run()?);
        self.epochs.exchange_bounds(&self.depot.bounds);
        self.epochs.step()?;
        self.epochs.exchange_bounds(&self.depot.bounds);
        if !self.is_alone {
            self.depot.give(self.epochs.take_deferred()?);
        }
        let (tasks, pending) = (self.epochs.tasks_run()?, self.epochs.pending());
        self.depot.change(|state| {
            let own = &mut state.members[self.number];
            (own.tasks, own.is_submitting) = (tasks, false);
            own.takes_cores = self.shares_cores && pending >= self.thin;
        });
        let is_thin = pending < self.thin && (pending > 0 || tasks - before < self.thin * TASKS_IN_A_ROUND);
        // The longer the tree stays thin, the more rarely the GPU tries it again.
        let least = if pending > 0 { 4 * started.elapsed() } else { SHORTEST_REST };
        self.rest = if is_thin { (2 * self.rest).max(least).min(LONGEST_REST) } else { Duration::ZERO };
        if self.epochs.was_stopped() || pending == 0 || is_thin {
            return Ok(false);
        }
        while !self.is_alone && self.stock_depot()? && self.is_ahead() {
            drop(self.depot.wait(self.depot.lock(), SOFTWARE_POLL));
        }
        // If it is ahead even so, it has only tasks that cannot be skimmed.
        Ok(self.epochs.pending() > 0 && !self.is_ahead())
    }

    /// Keeps some of its oldest tasks in the depot, so that a member that runs dry need not wait for a submission to
    /// end. Returns whether there are some.
    fn stock_depot(&mut self) -> Result<bool> {
        let (is_stocked, is_wanted) = {
            let mut state = self.depot.lock();
            (state.store.has_due(), std::mem::take(&mut state.was_robbed) || state.count(Status::Hungry) > 0)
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

    /// Whether it is a software adapter that has had its share of the tasks.
    fn is_ahead(&self) -> bool {
        let state = self.depot.lock();
        let is_behind = |cpu: &super::state::Member| {
            cpu.tasks_so_far() < SOFTWARE_RATIO * state.members[self.number].tasks
        };
        self.shares_cores && !state.is_recalled && state.cpu().is_some_and(is_behind)
    }
}
