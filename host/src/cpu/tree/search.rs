//! How workers share a tree. Each runs tasks from a stack of its own, and keeps halves of it queued for thieves.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use super::{
    Front, Order, Spawner, TaskTree,
    bounds::Bounds,
    buckets::{Buckets, Deferred},
    front::WIDEST,
    joins::Joins,
    outlet::{Outlet, orders},
    pending::{Pending, Range},
    recall::Ground,
    spawner::Halt,
    tally::Tally,
};
use crate::{
    Error, Result, Results, RunOptions,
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
    pub orders: &'a AtomicU32,
    outlet: Option<&'a Outlet<'a, T::Arguments>>,
}

/// Runs a range of `count` tasks for each of `roots`. The value has theirs, unless they are `()`.
pub(super) fn run<T: TaskTree>(
    executor: &Executor,
    tree: &T,
    roots: &[T::Arguments],
    count: u32,
    options: &RunOptions,
) -> Result<Report<Vec<T::Value>>> {
    let (orders, has_values) = (AtomicU32::new(0), size_of::<T::Value>() > 0);
    let bounds = Bounds::seeded(T::OUTPUTS.iter().map(|output| (output.name, output.goal)), options)?;
    let search = Search::new(executor, tree, bounds, &orders)?;
    let (report, error) = if has_values {
        (Joins::run(&search, executor, roots, count, options)?, None)
    } else {
        let mut pending = Pending::default();
        roots.iter().for_each(|&arguments| pending.push(arguments, count));
        let (report, error) = executor.lead_to_any_end(|worker| search.work(0, pending, 0, worker), options);
        (report.map(|()| vec![T::Value::default(); roots.len() * count as usize]), error)
    };
    let interruption = error.map(|error| options.tolerate(error)).transpose()?;
    let mut results = search.results()?;
    results.interrupt(interruption, has_values)?;
    Ok(Report { results, ..report })
}

/// Runs some tasks of a `bucket` for a team, until they and their descendants have run or been handed over.
pub(crate) fn run_share<T: TaskTree>(
    executor: &Executor,
    tree: &T,
    (bucket, ranges): (u32, Vec<Range<T::Arguments>>),
    outlet: &Outlet<T::Arguments>,
    options: &RunOptions,
) -> Result<Report> {
    let search = Search::in_team(executor, tree, outlet)?;
    let start = |worker: &mut Worker| {
        (outlet.started)(worker.crew());
        search.work(bucket, ranges.into(), 0, worker);
    };
    let report = executor.lead(start, options)?;
    Ok(Report { results: search.results()?, ..report })
}

/// The same for a tree with values, all of which it has.
pub(crate) fn run_forest<T: TaskTree>(
    executor: &Executor,
    tree: &T,
    ground: &dyn Ground<T::Arguments, T::Value>,
    outlet: &Outlet<T::Arguments>,
    options: &RunOptions,
) -> Result<Report> {
    let search = Search::in_team(executor, tree, outlet)?;
    let report = Joins::run_on(ground, &search, executor, outlet.started, options)?;
    Ok(Report { results: search.results()?, ..report })
}

impl<'a, T: TaskTree> Search<'a, T> {
    fn new(executor: &Executor, tree: &'a T, bounds: Bounds, orders: &'a AtomicU32) -> Result<Self> {
        Tally::check_names::<T>()?;
        let (width, threads) = (tree.width(), executor.threads());
        if !(1..=WIDEST).contains(&width) {
            return Err(Error::Invalid(format!("a taskfront has 1 to {WIDEST} tasks, not {width}")));
        }
        if size_of::<T::Value>() > 0 && (width > 1 || T::ORDER != Order::NewestFirst) {
            return Err(Error::Invalid(
                "a tree whose tasks have values has a width of 1, and runs newest first".into(),
            ));
        }
        let (stock, buckets) = (threads.next_power_of_two().ilog2() as usize, Buckets::new(threads as usize));
        Ok(Self {
            tree,
            width,
            stock,
            bounds,
            buckets,
            tally: Mutex::new(Tally::new::<T>()),
            orders,
            outlet: None,
        })
    }

    fn in_team(executor: &Executor, tree: &'a T, outlet: &'a Outlet<T::Arguments>) -> Result<Self> {
        Ok(Self { outlet: Some(outlet), ..Self::new(executor, tree, outlet.bounds.clone(), outlet.orders)? })
    }

    fn results(&self) -> Result<Results> {
        let tally = std::mem::replace(&mut *lock(&self.tally), Tally::new::<T>());
        tally.into_results::<T>(self.has(orders::STOP))
    }

    /// Runs `pending`, which has been `charged` with this many bytes, and its descendants in the same `bucket`.
    fn work(&self, bucket: u32, pending: Pending<T::Arguments>, mut charged: usize, worker: &mut Worker) {
        let (mut spawner, mut front) = (Spawner::new(bucket, &self.bounds), Front::new());
        // Oldest first, tasks run from here a generation at a time, while the next gathers in the spawner.
        let mut generation = Pending::default();
        spawner.pending = pending;
        while !worker.is_stopped()
            && (self.orders.load(Ordering::Relaxed) == 0
                || self.obey(bucket, [&mut generation, &mut spawner.pending], worker))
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
        if self.outlet.is_some() {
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

    /// Does what the orders say with a job's `tasks`. Returns whether the job goes on.
    #[cold]
    fn obey(&self, bucket: u32, mut tasks: [&mut Pending<T::Arguments>; 2], worker: &Worker) -> bool {
        let can_share = |tasks: &Pending<_>| tasks.tasks() >= 2 * self.width as u64;
        if let Some(tasks) = tasks.iter_mut().find(|tasks| self.has(orders::SHARE) && can_share(tasks)) {
            self.hand_over(bucket, &mut tasks.halve(), worker);
        }
        self.wait(if tasks.iter().any(|tasks| can_share(tasks)) { orders::SHARE } else { 0 }, worker);
        if self.has(orders::RECALL) {
            tasks.iter_mut().for_each(|tasks| self.hand_over(bucket, tasks, worker));
        }
        !self.has(orders::STOP)
    }

    /// Whether any of these `orders` holds.
    #[inline]
    pub fn has(&self, orders: u32) -> bool {
        self.orders.load(Ordering::Relaxed) & orders != 0
    }

    /// For as long as it is ordered to, or until one of the orders `unless` is given.
    #[cold]
    pub fn wait(&self, unless: u32, worker: &Worker) {
        let mut started = None;
        while self.has(orders::WAIT)
            && !self.has(orders::STOP | orders::RECALL | unless)
            && !worker.is_stopped()
        {
            started = started.or_else(|| worker.start_of_span());
            std::thread::sleep(Duration::from_micros(500));
        }
        worker.trace(|| "parked".into(), started);
    }

    fn hand_over(&self, bucket: u32, tasks: &mut Pending<T::Arguments>, worker: &Worker) {
        if let Some(Err(error)) = self.outlet.map(|outlet| (outlet.give)(bucket, tasks.drain().collect())) {
            worker.fail(error);
        }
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
        !(worker.is_stopped() | self.has(orders::STOP))
    }

    /// Follows a task. Its job now holds this many `bytes`.
    #[inline]
    pub fn account(&self, spawner: &mut Spawner<T>, bytes: usize, charged: &mut usize, worker: &mut Worker) {
        match spawner.halt {
            None => {}
            Some(Halt::Stop) => _ = self.orders.fetch_or(orders::STOP, Ordering::Relaxed),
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
