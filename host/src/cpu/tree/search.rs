//! How workers share a tree. Each runs tasks from a stack of its own, and keeps halves of it queued for thieves.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{
    Front, Order, Spawner, TaskTree,
    bounds::Bounds,
    buckets::{Buckets, Deferred},
    front::WIDEST,
    joins::Joins,
    pending::Pending,
    spawner::Halt,
    tally::Tally,
};
use crate::{
    Error, Result, RunOptions,
    cpu::{
        Executor, Report,
        job::Job,
        sync::{Mutex, lock},
        worker::Worker,
    },
};

/// What the jobs of one run share.
pub(super) struct Search<'a, T: TaskTree> {
    pub tree: &'a T,
    width: usize,
    /// The jobs that a worker keeps queued. Halving this often gives every thread a share at once.
    pub stock: usize,
    pub bounds: Bounds,
    buckets: Buckets<T::Arguments>,
    /// A job adds its own as it ends.
    tally: Mutex<Tally>,
    was_stopped: AtomicBool,
}

/// Runs a range of `count` tasks for each of `roots`. The value has theirs, unless they are `()`.
pub(super) fn run<T: TaskTree>(
    executor: &Executor,
    tree: &T,
    roots: &[T::Arguments],
    count: u32,
    options: &RunOptions,
) -> Result<Report<Vec<T::Value>>> {
    Tally::check_names::<T>()?;
    let (width, has_values) = (tree.width(), size_of::<T::Value>() > 0);
    if !(1..=WIDEST).contains(&width) {
        return Err(Error::Invalid(format!("a taskfront has 1 to {WIDEST} tasks, not {width}")));
    }
    if has_values && (width > 1 || T::ORDER != Order::NewestFirst) {
        return Err(Error::Invalid(
            "a tree whose tasks have values has a width of 1, and runs newest first".into(),
        ));
    }
    let search = Search {
        tree,
        width,
        stock: executor.threads().next_power_of_two().ilog2() as usize,
        bounds: Bounds::new::<T>(options)?,
        buckets: Buckets::new(executor.threads() as usize),
        tally: Mutex::new(Tally::new::<T>()),
        was_stopped: false.into(),
    };
    let (report, error) = if has_values {
        (Joins::run(&search, executor, roots, count, options)?, None)
    } else {
        let mut pending = Pending::default();
        roots.iter().for_each(|&arguments| pending.push(arguments, count));
        let (report, error) = executor.lead_to_any_end(|worker| search.work(0, pending, 0, worker), options);
        (report.map(|()| vec![T::Value::default(); roots.len() * count as usize]), error)
    };
    let interruption = error.map(|error| options.tolerate(error)).transpose()?;
    let tally = std::mem::replace(&mut *lock(&search.tally), Tally::new::<T>());
    let mut results = tally.into_results::<T>(search.was_stopped.load(Ordering::Relaxed))?;
    results.interrupt(interruption, has_values)?;
    Ok(Report { results, ..report })
}

impl<T: TaskTree> Search<'_, T> {
    /// Runs `pending`, which has been `charged` with this many bytes, and its descendants in the same `bucket`.
    fn work(&self, bucket: u32, pending: Pending<T::Arguments>, mut charged: usize, worker: &mut Worker) {
        let (mut spawner, mut front) = (Spawner::new(bucket, &self.bounds), Front::new());
        // Oldest first, tasks run from here a generation at a time, while the next gathers in the spawner.
        let mut generation = Pending::default();
        spawner.pending = pending;
        while self.goes_on(worker) {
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
                due.deal(&mut front, self.width);
                self.tree.front(&front, &mut spawner);
                worker.count(front.lanes() as u64);
            } else if let Some((arguments, index)) = due.pop() {
                self.tree.task(arguments, index, &mut spawner);
                worker.count(1);
            }
            let bytes = spawner.pending.bytes() + generation.bytes() + spawner.deferred.bytes();
            self.account(&mut spawner, bytes, &mut charged, worker);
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

    fn job(&self, bucket: u32, pending: Pending<T::Arguments>, charged: usize, worker: &mut Worker) -> Job {
        // SAFETY: the run ends before `self` does.
        unsafe { Job::new(worker, move |worker| self.work(bucket, pending, charged, worker)) }
    }

    /// Half of the tasks that are `due`, if they are wanted and both halves fill a front. Tasks that wait in a queued
    /// job fall behind in age, so a tree that runs oldest first keeps no stock.
    #[inline]
    fn surplus(&self, due: &mut Pending<T::Arguments>, worker: &Worker) -> Option<Pending<T::Arguments>> {
        let can_split = due.tasks() >= 2 * self.width as u64;
        match T::ORDER {
            Order::NewestFirst => (worker.queued() < self.stock && can_split).then(|| due.halve()),
            Order::OldestFirst => (can_split && self.buckets.wants_a_job()).then(|| due.split_top()),
        }
    }

    #[inline]
    pub fn goes_on(&self, worker: &Worker) -> bool {
        !(worker.is_stopped() | self.was_stopped.load(Ordering::Relaxed))
    }

    /// Follows a task. Its job now holds this many `bytes`.
    #[inline]
    pub fn account(&self, spawner: &mut Spawner<T>, bytes: usize, charged: &mut usize, worker: &mut Worker) {
        match spawner.halt {
            None => {}
            Some(Halt::Stop) => self.was_stopped.store(true, Ordering::Relaxed),
            Some(Halt::Fail(code)) => worker.fail(Error::Task { code }),
        }
        if !T::OUTPUTS.is_empty() {
            worker.pool.charge(std::mem::take(&mut spawner.emitted_bytes));
        }
        if bytes.abs_diff(*charged) > 4096 {
            recharge(bytes, charged, worker);
        }
    }

    pub fn collect(&self, spawner: Spawner<T>) {
        if !(T::REDUCTIONS.is_empty() && T::OUTPUTS.is_empty()) {
            lock(&self.tally).merge::<T>(spawner.tally);
        }
    }
}

pub(super) fn recharge(bytes: usize, charged: &mut usize, worker: &mut Worker) {
    worker.pool.refund(charged.saturating_sub(bytes));
    worker.pool.charge(bytes.saturating_sub(*charged));
    *charged = bytes;
}
