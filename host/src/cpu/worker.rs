//! One thread's part in one run.

use std::borrow::Cow;
use std::hint::spin_loop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_deque::Worker as Deque;
use web_time::Instant;

use super::allocator::Allocator;
use super::job::Job;
use super::registry::{Registry, WorkerSlot};
use super::sync::Arc;
use crate::Error;
use crate::core::panics::{drop_quietly, guarded};
use crate::core::signals::{HAND_BACK, PAUSE, STOP, Signals};
use crate::core::trace::Track;
use crate::core::watch::Cancel;

/// How long a thread searches before it sleeps: about what it costs to be woken.
const PATIENCE: Duration = Duration::from_micros(100);

pub struct Worker {
    pub(super) registry: Arc<Registry>,
    pub(super) slot: Arc<WorkerSlot>,
    number: usize,
    deque: Deque<Job>,
    /// What the last codelet enabled as it ended. It skips the queue, so a chain never leaves its thread.
    next: Option<Job>,
    pub(super) allocator: Allocator,
    random: fastrand::Rng,
}

impl Worker {
    pub(super) fn new(registry: Arc<Registry>, number: usize, deque: Deque<Job>) -> Self {
        let (slot, random) = (registry.slots[number].clone(), fastrand::Rng::new());
        Self {
            allocator: Allocator::new(registry.clone()),
            registry,
            slot,
            number,
            deque,
            next: None,
            random,
        }
    }

    pub(super) fn leave(self) -> (usize, Deque<Job>) {
        (self.number, self.deque)
    }

    /// For a busy thread: runs jobs, and then searches for more.
    pub(super) fn work(&mut self) {
        self.run_jobs();
        self.search();
    }

    /// For a thread that is not busy: runs what turns up, until nothing has for a while.
    pub(super) fn search(&mut self) {
        while self.spin_until_a_job_shows() && self.registry.sleep.start() {
            self.run_jobs();
        }
    }

    fn spin_until_a_job_shows(&self) -> bool {
        let started = Instant::now();
        while !self.registry.has_jobs() {
            if self.registry.sleep.is_quiet() || started.elapsed() > PATIENCE {
                return false;
            }
            // Each look costs the queues' owners a cache miss, so look seldom.
            (0..32).for_each(|_| spin_loop());
            std::thread::yield_now();
        }
        true
    }

    /// Ends with the thread no longer busy.
    fn run_jobs(&mut self) {
        let (started, before) = (self.start_of_span(), self.slot.tasks.load(Ordering::Relaxed));
        let interruption = self.registry.interruption.clone();
        let run = || {
            while !self.is_stopped()
                && let Some(job) = self.find_job()
            {
                job.run(self);
            }
        };
        if let Err(error) = Cancel::enclose(interruption, || guarded(run, || None)) {
            drop_quietly(|| self.fail(error));
        }
        drop_quietly(|| self.next = None);
        if let Some((trace, started)) = self.registry.trace.as_ref().zip(started) {
            let tasks = self.slot.tasks.load(Ordering::Relaxed) - before;
            trace.span(Track::Cpu(self.number as u32), "busy", started, tasks);
        }
        self.allocator.settle();
        self.registry.sleep.stop();
    }

    #[inline]
    fn find_job(&mut self) -> Option<Job> {
        self.next.take().or_else(|| self.deque.pop()).or_else(|| self.find_job_elsewhere())
    }

    #[inline(never)]
    fn find_job_elsewhere(&mut self) -> Option<Job> {
        let job = self.take_highest_ranked().or_else(|| self.steal())?;
        if self.registry.has_jobs() {
            self.registry.notify(true);
        }
        Some(job)
    }

    fn take_highest_ranked(&self) -> Option<Job> {
        // Of equals, the last is taken, and that is the worker's own.
        let slots = self.slots_from(self.number + 1);
        slots
            .filter_map(|slot| Some((slot.ranked.best()?, slot)))
            .max_by_key(|&(best, _)| best)?
            .1
            .ranked
            .pop()
    }

    fn steal(&mut self) -> Option<Job> {
        let first = self.random.usize(..self.registry.slots.len());
        let (slot, job) =
            self.slots_from(first).find_map(|slot| Some((slot, slot.stealer.steal().success()?)))?;
        slot.poll_flag.swap(true, Ordering::Release);
        Some(job)
    }

    fn slots_from(&self, first: usize) -> impl Iterator<Item = &WorkerSlot> {
        let (before, after) = self.registry.slots.split_at(first);
        after.iter().chain(before).map(Arc::as_ref)
    }

    /// Queues a job that any thread may take at once.
    #[inline]
    pub fn push(&mut self, job: Job) {
        let was_empty = self.deque.is_empty();
        self.deque.push(job);
        self.registry.notify(was_empty);
    }

    /// Queues a job to run on this thread as soon as the present one ends, which must be soon.
    #[inline]
    pub fn then(&mut self, job: Job) {
        if let Some(earlier) = self.next.replace(job) {
            self.push(earlier);
        }
    }

    /// If the newest queued job signals `block`, makes it the next to run here, where no thief can reach it.
    #[inline]
    pub(super) fn take_back(&mut self, block: usize) -> bool {
        let Some(job) = self.deque.pop() else { return false };
        let is_sibling = job.signals() == block;
        if is_sibling {
            self.then(job)
        } else {
            self.push(job)
        }
        is_sibling
    }

    /// Queues a job to run before those of lower priority.
    pub fn push_ranked(&mut self, priority: i32, job: Job) {
        self.slot.ranked.push(priority, job);
        self.registry.notify(true);
    }

    /// The jobs that `push` has queued and nobody has taken.
    #[inline]
    pub fn queued(&self) -> usize {
        self.deque.len()
    }

    #[inline]
    pub fn count(&mut self, tasks: u64) {
        self.slot.tasks.store(self.slot.tasks.load(Ordering::Relaxed) + tasks, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.registry.is_stopped()
    }

    /// The flag to poll, and the word behind [`Self::count`], for a loop to keep in registers.
    #[inline]
    pub fn poll_flag_and_count(&self) -> (&AtomicBool, &AtomicU64) {
        (&self.slot.poll_flag, &self.slot.tasks)
    }

    /// Clears the flag to poll. Its cause now shows in [`Self::queued`] or [`Self::is_stopped`].
    #[inline]
    pub fn clear_poll_flag(&self) {
        // Pairs with the stores in `steal` and `Registry::fail`.
        if self.slot.poll_flag.load(Ordering::Relaxed) {
            self.slot.poll_flag.swap(false, Ordering::Acquire);
        }
    }

    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Now, if the run is traced.
    #[inline]
    pub fn start_of_span(&self) -> Option<Instant> {
        self.registry.trace.as_ref().map(|_| Instant::now())
    }

    /// Notes that the thread has done this since it `started`.
    #[inline]
    pub fn trace(&self, name: impl FnOnce() -> Cow<'static, str>, started: impl Into<Option<Instant>>) {
        if let Some((started, trace)) = started.into().zip(self.registry.trace.as_ref()) {
            trace.span(Track::Cpu(self.number as u32), name(), started, 0);
        }
    }

    /// Pauses for as long as the `signals` say, or until one of the flags `unless` is set.
    #[cold]
    pub(crate) fn pause(&self, signals: &Signals, unless: u32) {
        let mut started = None;
        while signals.has(PAUSE) && !signals.has(STOP | HAND_BACK | unless) && !self.is_stopped() {
            started = started.or_else(|| self.start_of_span());
            std::thread::sleep(Duration::from_micros(500));
        }
        self.trace(|| "parked".into(), started);
    }

    pub fn fail(&self, error: Error) {
        self.registry.fail(error);
    }
}
