//! How workers share a tree. Each runs tasks from a stack of its own, and keeps halves of it queued for thieves.

use super::buckets::{Buckets, Deferred};
use super::front::WIDEST;
use super::range_stack::{Range, RangeStack};
use super::spawner::Halt;
use super::tally::Tally;
use super::{Front, Order, Spawner, TaskTree};
use crate::core::signals::{HAND_BACK, SHARE, STOP, Signals};
use crate::cpu::job::Job;
use crate::cpu::sync::{Mutex, lock};
use crate::cpu::worker::Worker;
use crate::cpu::{Executor, Report};
use crate::{Error, Result, RunOptions};

/// Hands some tasks of a bucket, oldest first, to the run's other devices.
type Offer<'a, A> = &'a (dyn Fn(u32, Vec<Range<A>>) -> Result<()> + Sync);

/// What the jobs of a tree share, from when the CPU is given tasks until it has none.
pub(crate) struct Search<'a, T: TaskTree> {
    executor: &'a Executor,
    pub(super) tree: &'a T,
    width: usize,
    /// The jobs that a worker keeps queued. Halving this often gives every thread a share at once.
    pub(super) jobs_to_queue: usize,
    buckets: Buckets<T::Arguments>,
    /// A job adds its own as it ends.
    tally: Mutex<Tally>,
    pub(super) signals: &'a Signals,
    /// If the tree is a program's CPU form. Its deferred tasks then all go this way.
    offer: Option<Offer<'a, T::Arguments>>,
}

/// How far a search has come, and the error that ended it if one did.
pub(crate) struct Outcome {
    pub report: Report,
    pub error: Option<Error>,
    /// The lanes that its tasks have had, with those that were left empty beside them.
    pub lanes: u64,
}

impl<'a, T: TaskTree> Search<'a, T> {
    pub fn new(
        executor: &'a Executor,
        tree: &'a T,
        signals: &'a Signals,
        offer: Option<Offer<'a, T::Arguments>>,
    ) -> Result<Self> {
        let (width, threads) = (tree.width(), executor.threads());
        if !(1..=WIDEST).contains(&width) {
            return Err(Error::Invalid(format!("a taskfront has 1 to {WIDEST} tasks, not {width}")));
        }
        if size_of::<T::Value>() > 0 && (width > 1 || T::ORDER != Order::NewestFirst) {
            return Err(Error::Invalid(
                "a tree whose tasks have values has a width of 1, and runs newest first".into(),
            ));
        }
        let (jobs_to_queue, buckets) =
            (threads.next_power_of_two().ilog2() as usize, Buckets::new(threads as usize));
        Ok(Self {
            executor,
            tree,
            width,
            jobs_to_queue,
            buckets,
            tally: Mutex::new(Tally::new::<T>()),
            signals,
            offer,
        })
    }

    /// Runs these `ranges` of a `bucket`, until they and their descendants have run or been handed over.
    pub fn run_ranges(
        &self,
        bucket: u32,
        ranges: Vec<Range<T::Arguments>>,
        options: &RunOptions,
    ) -> Result<Outcome> {
        self.lead(|worker| self.work(bucket, ranges.into(), 0, worker), options)
    }

    /// Runs `root` and all that follows from it on the executor.
    pub(super) fn lead(
        &self,
        root: impl FnOnce(&mut Worker) + Send,
        options: &RunOptions,
    ) -> Result<Outcome> {
        let (mut report, error) = self.executor.lead_to_any_end(root, options);
        match std::mem::take(&mut *lock(&self.tally)).into_results::<T>() {
            Ok(results) => report.results = results,
            Err(overflow) => {
                return Err(error
                    .filter(|error| options.tolerate(error.clone()).is_err())
                    .unwrap_or(overflow));
            }
        }
        Ok(Outcome { lanes: report.tasks, report, error })
    }

    /// Runs `pending`, which has been `charged` with this many bytes, and its descendants in the same `bucket`.
    fn work(&self, bucket: u32, pending: RangeStack<T::Arguments>, mut charged: usize, worker: &mut Worker) {
        let (mut spawner, mut front) = (Spawner::new(bucket, &self.signals.bounds), Front::new());
        // Oldest first, tasks run from here a generation at a time, while the next gathers in the spawner.
        let mut generation = RangeStack::default();
        spawner.pending = pending;
        while !worker.is_stopped()
            && (!self.signals.has(!0) || self.obey(bucket, [&mut generation, &mut spawner.pending], worker))
        {
            let due = match T::ORDER {
                Order::NewestFirst => &mut spawner.pending,
                Order::OldestFirst => {
                    generation.turn_over(&mut spawner.pending);
                    &mut generation
                }
            };
            while let Some(half) = self.surplus(due, worker) {
                let share = charged.min(half.bytes());
                charged -= share;
                self.buckets.start_job();
                let job = self.job(bucket, half, share, worker);
                worker.push(job);
            }
            if due.tasks() == 0 {
                break;
            } else if self.width > 1 {
                due.fill_front(&mut front, self.width);
                self.tree.front(&front, &mut spawner);
                worker.count(front.lanes() as u64);
            } else if let Some((arguments, index)) = due.pop() {
                self.tree.task(arguments, index, &mut spawner);
                worker.count(1);
            }
            let bytes = spawner.pending.bytes() + generation.bytes() + spawner.deferred.bytes();
            self.account(&mut spawner, bytes, &mut charged, worker);
        }
        if self.offer.is_some() {
            let deferred = std::mem::replace(&mut spawner.deferred, Deferred::new(bucket));
            deferred.into_buckets().for_each(|(bucket, mut part)| self.hand_over(bucket, &mut part, worker));
        }
        // Deferred tasks stay charged until their own jobs end.
        recharge(spawner.deferred.bytes(), &mut charged, worker);
        let next = self.buckets.end_job(std::mem::replace(&mut spawner.deferred, Deferred::new(bucket)));
        if let Some((bucket, parts)) = next.filter(|_| self.goes_on(worker)) {
            for part in parts {
                let bytes = part.bytes();
                let job = self.job(bucket, part, bytes, worker);
                worker.then(job);
            }
        }
        self.collect(spawner);
    }

    /// Does what the signals say with a job's `tasks`. Returns whether the job goes on.
    #[cold]
    fn obey(&self, bucket: u32, mut tasks: [&mut RangeStack<T::Arguments>; 2], worker: &Worker) -> bool {
        let can_share = |tasks: &RangeStack<_>| tasks.tasks() >= 2 * self.width as u64;
        if let Some(tasks) = tasks.iter_mut().find(|tasks| self.signals.has(SHARE) && can_share(tasks)) {
            self.hand_over(bucket, &mut tasks.halve(), worker);
        }
        worker.pause(self.signals, if tasks.iter().any(|tasks| can_share(tasks)) { SHARE } else { 0 });
        if self.signals.has(HAND_BACK) {
            tasks.iter_mut().for_each(|tasks| self.hand_over(bucket, tasks, worker));
        }
        !self.signals.has(STOP)
    }

    fn hand_over(&self, bucket: u32, tasks: &mut RangeStack<T::Arguments>, worker: &Worker) {
        if let Some(Err(error)) = self.offer.map(|offer| offer(bucket, tasks.drain().collect())) {
            worker.fail(error);
        }
    }

    fn job(
        &self,
        bucket: u32,
        pending: RangeStack<T::Arguments>,
        charged: usize,
        worker: &mut Worker,
    ) -> Job {
        // SAFETY: a `Search` is worked on only inside its own `lead`, which borrows it and outlasts every job.
        unsafe { Job::new(worker, move |worker| self.work(bucket, pending, charged, worker)) }
    }

    /// Half of the tasks that are `due`, if they are wanted and both halves fill a front. Tasks that wait in a queued
    /// job fall behind in age, so a tree that runs oldest first keeps none queued.
    #[inline]
    fn surplus(
        &self,
        due: &mut RangeStack<T::Arguments>,
        worker: &Worker,
    ) -> Option<RangeStack<T::Arguments>> {
        let can_split = due.tasks() >= 2 * self.width as u64;
        match T::ORDER {
            Order::NewestFirst => (worker.queued() < self.jobs_to_queue && can_split).then(|| due.halve()),
            Order::OldestFirst => (can_split && self.buckets.wants_a_job()).then(|| due.split_top()),
        }
    }

    #[inline]
    pub(super) fn goes_on(&self, worker: &Worker) -> bool {
        !(worker.is_stopped() | self.signals.has(STOP))
    }

    /// Follows a task. Its job now holds this many `bytes`.
    #[inline]
    pub(super) fn account(
        &self,
        spawner: &mut Spawner<T>,
        bytes: usize,
        charged: &mut usize,
        worker: &mut Worker,
    ) {
        match spawner.halt {
            None => {}
            Some(Halt::Stop) => self.signals.stop(),
            Some(Halt::Fail(code)) => worker.fail(Error::Task { code }),
        }
        if !T::OUTPUTS.is_empty() {
            worker.allocator.charge(std::mem::take(&mut spawner.emitted_bytes));
        }
        if bytes.abs_diff(*charged) > 4096 {
            recharge(bytes, charged, worker);
        }
    }

    pub(super) fn collect(&self, spawner: Spawner<T>) {
        if !(T::REDUCTIONS.is_empty() && T::OUTPUTS.is_empty()) {
            lock(&self.tally).merge::<T>(spawner.tally);
        }
    }
}

/// Tells the run that what it has `charged` for now takes this many `bytes`.
pub(crate) fn recharge(bytes: usize, charged: &mut usize, worker: &mut Worker) {
    worker.allocator.refund(charged.saturating_sub(bytes));
    worker.allocator.charge(bytes.saturating_sub(*charged));
    *charged = bytes;
}
