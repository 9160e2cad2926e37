//! How workers share a tree. Each runs tasks from a stack of its own, and keeps halves of it queued for thieves.

use super::{Front, Pending, Spawner, TaskTree, Totals, front::WIDEST};
use crate::{
    Error, Result, RunOptions,
    cpu::{
        Executor, Report,
        job::Job,
        sync::{Mutex, lock},
        worker::Worker,
    },
};

struct Search<'a, T> {
    tree: &'a T,
    width: usize,
    /// The jobs that a worker keeps queued. Halving this often gives every thread a share at once.
    stock: usize,
    /// A job adds its own as it ends.
    totals: Mutex<Totals>,
}

pub(super) fn run<T: TaskTree>(
    executor: &Executor,
    tree: &T,
    roots: Pending<T::Arguments>,
    options: &RunOptions,
) -> Result<Report> {
    Totals::check(T::REDUCTIONS)?;
    let width = tree.width();
    if !(1..=WIDEST).contains(&width) {
        return Err(Error::Invalid(format!("a taskfront has 1 to {WIDEST} tasks, not {width}")));
    }
    let stock = executor.threads().next_power_of_two().ilog2() as usize;
    let search = Search { tree, width, stock, totals: Mutex::new(Totals::new(T::REDUCTIONS)) };
    let report = executor.lead(|worker| search.work(roots, 0, worker), options)?;
    Ok(Report { reductions: lock(&search.totals).results(T::REDUCTIONS)?, ..report })
}

impl<T: TaskTree> Search<'_, T> {
    /// Runs `pending` and its descendants. It has been `charged` with this many bytes.
    fn work(&self, pending: Pending<T::Arguments>, mut charged: usize, worker: &mut Worker) {
        let mut spawner = Spawner { pending, totals: Totals::new(T::REDUCTIONS), failure: None };
        let mut front = Front::new();
        while spawner.pending.tasks() > 0 && !worker.is_stopped() {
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
            if let Some(code) = spawner.failure {
                worker.fail(Error::Task { code });
            }
            let bytes = spawner.pending.bytes();
            if bytes.abs_diff(charged) > 4096 {
                worker.pool.refund(charged.saturating_sub(bytes));
                worker.pool.charge(bytes.saturating_sub(charged));
                charged = bytes;
            }
        }
        worker.pool.refund(charged);
        lock(&self.totals).merge(T::REDUCTIONS, &spawner.totals);
    }
}
