//! What the threads of one run share, and how a run of codelets starts and ends.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};

use crossbeam_deque::{Stealer, Worker as Deque};
use crossbeam_utils::CachePadded;
use web_time::Instant;

use super::Report;
use super::idle::IdleWorkers;
use super::job::Job;
use super::ranked::Ranked;
use super::sleep::Sleep;
use super::sync::{Arc, Mutex, Parker, lock};
use super::variable::Parking;
use super::worker::Worker;
use crate::core::error::Stall;
use crate::core::panics::drop_quietly;
use crate::core::trace::Trace;
use crate::core::watch::Cancel;
use crate::{Error, RunOptions};

pub(crate) struct Registry {
    pub(super) sleep: Sleep,
    /// One for each thread. The lead has the first.
    pub(super) slots: Vec<Arc<WorkerSlot>>,
    /// The owner's end of the queue of each worker slot that no helper has taken.
    vacant: Mutex<Vec<(usize, Deque<Job>)>>,
    idle: Arc<IdleWorkers<Arc<Registry>>>,
    /// Set with `error`, and read before every job.
    is_stopped: AtomicBool,
    error: Mutex<Option<Error>>,
    /// The bytes of pending work, but for what each worker has yet to settle.
    bytes: CachePadded<AtomicI64>,
    memory_limit: u64,
    /// Whether a thread outside the executor has work of the run's, at whose end it may inject a job.
    awaits_injection: AtomicBool,
    pub(super) trace: Option<Trace>,
    /// Stops the runs that this one's codelets start. It is set only once this run has failed, so a codelet that ignores
    /// an inner run's error cannot make this one succeed, and one that panics at it does not hide the cause.
    pub(super) interruption: Option<Cancel>,
}

/// One thread's place in a run, as the others see it.
pub(super) struct WorkerSlot {
    /// Written only by the worker slot's thread.
    pub tasks: CachePadded<AtomicU64>,
    /// Set when a job is stolen from it or the run stops, so that a tight loop has one word to watch.
    pub poll_flag: AtomicBool,
    pub stealer: Stealer<Job>,
    pub ranked: Ranked,
    pub parking: Arc<Parking>,
}

impl Registry {
    pub(super) fn new(
        threads: u32,
        idle: &Arc<IdleWorkers<Arc<Registry>>>,
        lead: &Parker,
        options: &RunOptions,
    ) -> Arc<Self> {
        Arc::new_cyclic(|registry| {
            let deques: Vec<_> = (0..threads).map(|_| Deque::new_lifo()).collect();
            let slot = |deque: &Deque<Job>| WorkerSlot {
                tasks: Default::default(),
                poll_flag: AtomicBool::new(false),
                stealer: deque.stealer(),
                ranked: Ranked::new(),
                parking: Arc::new(Parking::new(registry.clone())),
            };
            Self {
                sleep: Sleep::new(threads - 1, lead),
                slots: deques.iter().map(slot).map(Arc::new).collect(),
                vacant: Mutex::new(deques.into_iter().enumerate().rev().collect()),
                idle: idle.clone(),
                is_stopped: AtomicBool::new(false),
                error: Mutex::new(None),
                bytes: Default::default(),
                memory_limit: options.memory_limit,
                awaits_injection: AtomicBool::new(false),
                trace: options.trace.clone(),
                interruption: options.can_be_interrupted().then(Cancel::default),
            }
        })
    }

    /// Runs `root` and all that follows from it. When this returns, each job has been run or dropped.
    pub(super) fn lead(
        self: &Arc<Self>,
        parker: &Parker,
        root: impl FnOnce(&mut Worker) + Send,
    ) -> (Report, Option<Error>) {
        let started = Instant::now();
        let mut worker = self.take_slot();
        // SAFETY: the root and all that it borrows outlive this call, and `clear` drops each job that has not run.
        let root = unsafe { Job::new(&mut worker, root) };
        worker.then(root);
        worker.work();
        while !self.close() {
            self.sleep.lead_sleeps(parker, || self.has_jobs());
            worker.search();
        }
        let elapsed = started.elapsed();

        self.idle.withdraw(|registry| Arc::ptr_eq(registry, self));
        let stall = self.clear();
        let report = Report::new(self.tasks_by_thread().collect(), elapsed);
        (report, lock(&self.error).take().or(stall.map(Error::Stalled)))
    }

    /// Answers a request for help, and leaves when there is nothing more to steal.
    pub(super) fn help(self: &Arc<Self>) {
        let mut worker = self.take_slot();
        worker.search();
        lock(&self.vacant).push(worker.leave());
        if self.sleep.helper_sleeps(|| self.has_jobs()) {
            self.request_helper();
        }
    }

    fn take_slot(self: &Arc<Self>) -> Worker {
        let (number, deque) = lock(&self.vacant).pop().expect("each request is for a vacant worker slot");
        Worker::new(self.clone(), number, deque)
    }

    /// Ends the run if no job is running, queued, or waiting for an outside thread.
    fn close(&self) -> bool {
        if !self.sleep.close() {
            return false;
        }
        // In this order, because a port takes a job out of its variable and queues it in one step.
        let goes_on = !self.is_stopped()
            && (self.awaits_injection.load(Ordering::Acquire)
                || self.slots.iter().any(|slot| slot.parking.awaits_a_port())
                || self.has_jobs());
        if goes_on {
            self.sleep.reopen();
        }
        !goes_on
    }

    /// Drops the jobs that have not run. If there were any, returns what they were waiting for.
    fn clear(&self) -> Option<Stall> {
        let mut stall = Stall::default();
        self.slots.iter().for_each(|slot| slot.parking.evict(&mut stall));
        for slot in &self.slots {
            while let Some(job) = slot.ranked.pop().or_else(|| slot.stealer.steal().success()) {
                // Another run can wake a codelet just as this one gives up on it.
                stall.add(|| "a codelet waits for a variable that has no port".into());
                drop_quietly(|| drop(job));
            }
        }
        (stall.count > 0).then_some(stall)
    }

    pub(super) fn has_jobs(&self) -> bool {
        !self.is_stopped()
            && self.slots.iter().any(|slot| !slot.stealer.is_empty() || slot.ranked.best().is_some())
    }

    /// Follows the queuing of a job.
    #[inline]
    pub(super) fn notify(self: &Arc<Self>, queue_was_empty: bool) {
        if self.sleep.notify(queue_was_empty) {
            self.request_helper();
        }
    }

    #[cold]
    fn request_helper(self: &Arc<Self>) {
        self.idle.request_helper(self.clone());
    }

    /// Queues a job from a thread that has no worker slot.
    pub(super) fn inject(self: &Arc<Self>, job: Job) {
        self.inject_ranked(0, job);
    }

    pub(crate) fn inject_ranked(self: &Arc<Self>, priority: i32, job: Job) {
        self.slots[0].ranked.push(priority, job);
        self.notify(true);
    }

    /// Keeps the run from ending until this is called with `false`, after the last injection.
    pub(crate) fn await_injection(&self, awaits: bool) {
        // Publishes the injected jobs to `close`.
        if self.awaits_injection.swap(awaits, Ordering::Release) && !awaits {
            self.sleep.wake_lead();
        }
    }

    /// A hint: the jobs that nobody has taken.
    pub(super) fn queued(&self) -> usize {
        self.slots.iter().map(|slot| slot.stealer.len() + slot.ranked.len()).sum()
    }

    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    /// Stops the run. Its first error is the one that it returns.
    pub(crate) fn fail(&self, error: Error) {
        // A later error may hold a user's value, which must not be dropped under the lock.
        let mut error = Some(error);
        let mut first = lock(&self.error);
        let cause = first.get_or_insert_with(|| error.take().expect("it was just set"));
        self.is_stopped.store(true, Ordering::Relaxed);
        self.interruption
            .iter()
            .for_each(|interruption| interruption.pass_on(error.as_ref().unwrap_or(cause)));
        drop(first);
        self.slots.iter().for_each(|slot| _ = slot.poll_flag.swap(true, Ordering::Release));
        self.sleep.wake_lead();
    }

    #[cold]
    pub(super) fn settle(&self, bytes: i64) {
        let total = self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if u64::try_from(total).is_ok_and(|total| total > self.memory_limit) {
            self.fail(Error::MemoryLimit { limit: self.memory_limit });
        }
    }

    pub(crate) fn tasks_by_thread(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().map(|slot| slot.tasks.load(Ordering::Relaxed))
    }
}
