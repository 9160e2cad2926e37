//! How workers share a tree. Each runs tasks from a stack of its own, and keeps halves of it queued for thieves.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{
    Front, Spawner, TaskTree, front::WIDEST, joins::Joins, pending::Pending, spawner::Halt, tally::Tally,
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
pub(super) struct Search<'a, T> {
    pub tree: &'a T,
    width: usize,
    /// The jobs that a worker keeps queued. Halving this often gives every thread a share at once.
    pub stock: usize,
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
    if has_values && width > 1 {
        return Err(Error::Invalid("a tree whose tasks have values has a width of 1".into()));
    }
    let stock = executor.threads().next_power_of_two().ilog2() as usize;
    let search =
        Search { tree, width, stock, tally: Mutex::new(Tally::new::<T>()), was_stopped: false.into() };
    let report = if has_values {
        Joins::run(&search, executor, roots, count, options)?
    } else {
        let mut pending = Pending::default();
        roots.iter().for_each(|&arguments| pending.push(arguments, count));
        let report = executor.lead(|worker| search.work(pending, 0, worker), options)?;
        report.map(|()| vec![T::Value::default(); roots.len() * count as usize])
    };
    let was_stopped = search.was_stopped.load(Ordering::Relaxed);
    if was_stopped && has_values {
        return Err(Error::Stopped);
    }
    let tally = std::mem::replace(&mut *lock(&search.tally), Tally::new::<T>());
    Ok(Report { results: tally.into_results::<T>(was_stopped)?, ..report })
}

impl<T: TaskTree> Search<'_, T> {
    /// Runs `pending` and its descendants. It has been `charged` with this many bytes.
    fn work(&self, pending: Pending<T::Arguments>, mut charged: usize, worker: &mut Worker) {
        let (mut spawner, mut front) = (Spawner::new(pending), Front::new());
        while spawner.pending.tasks() > 0 && self.goes_on(worker) {
            // Both halves must fill a front.
            while worker.queued() < self.stock && spawner.pending.tasks() >= 2 * self.width as u64 {
                let half = spawner.pending.halve();
                let share = charged.min(half.bytes());
                charged -= share;
                // SAFETY: the run ends before `self` does.
                let job = unsafe { Job::new(worker, move |worker| self.work(half, share, worker)) };
                worker.push(job);
            }
            if self.width > 1 {
                spawner.pending.deal(&mut front, self.width);
                self.tree.front(&front, &mut spawner);
                worker.count(front.lanes() as u64);
            } else if let Some((arguments, index)) = spawner.pending.pop() {
                self.tree.task(arguments, index, &mut spawner);
                worker.count(1);
            }
            let bytes = spawner.pending.bytes();
            self.account(&mut spawner, bytes, &mut charged, worker);
        }
        worker.pool.refund(charged);
        self.collect(spawner);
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
