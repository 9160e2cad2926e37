//! One thread's part in one run.

use std::{
    borrow::Cow,
    hint::spin_loop,
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
    time::{Duration, Instant},
};

use crossbeam_deque::Worker as Deque;

use super::{
    crew::{Crew, Seat, drop_quietly, guarded},
    job::Job,
    pool::Pool,
    sync::Arc,
};
use crate::{Error, Track, watch::Interruption};

/// How long a thread searches before it rests: about what it costs to be woken.
const PATIENCE: Duration = Duration::from_micros(100);

pub struct Worker {
    pub(super) crew: Arc<Crew>,
    pub(super) seat: Arc<Seat>,
    number: usize,
    deque: Deque<Job>,
    /// What the last codelet enabled as it ended. It skips the queue, so a chain never leaves its thread.
    next: Option<Job>,
    pub(super) pool: Pool,
    random: fastrand::Rng,
}

impl Worker {
    pub(super) fn new(crew: Arc<Crew>, number: usize, deque: Deque<Job>) -> Self {
        let (seat, random) = (crew.seats[number].clone(), fastrand::Rng::new());
        Self { pool: Pool::new(crew.clone()), crew, seat, number, deque, next: None, random }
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
        while self.spin_until_a_job_shows() && self.crew.roster.start() {
            self.run_jobs();
        }
    }

    fn spin_until_a_job_shows(&self) -> bool {
        let started = Instant::now();
        while !self.crew.has_jobs() {
            if self.crew.roster.is_quiet() || started.elapsed() > PATIENCE {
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
        let (started, before) = (self.start_of_span(), self.seat.tasks.load(Ordering::Relaxed));
        let interruption = self.crew.interruption.clone();
        let run = || {
            while !self.is_stopped()
                && let Some(job) = self.find_job()
            {
                job.run(self);
            }
        };
        if let Err(error) = Interruption::within(interruption, || guarded(run, || None)) {
            drop_quietly(|| self.fail(error));
        }
        drop_quietly(|| self.next = None);
        if let Some((trace, started)) = self.crew.trace.as_ref().zip(started) {
            let tasks = self.seat.tasks.load(Ordering::Relaxed) - before;
            trace.span(Track::Cpu(self.number as u32), "busy", started, tasks);
        }
        self.pool.settle();
        self.crew.roster.stop();
    }

    #[inline]
    fn find_job(&mut self) -> Option<Job> {
        self.next.take().or_else(|| self.deque.pop()).or_else(|| self.find_job_elsewhere())
    }

    #[inline(never)]
    fn find_job_elsewhere(&mut self) -> Option<Job> {
        let job = self.take_highest_ranked().or_else(|| self.steal())?;
        if self.crew.has_jobs() {
            self.crew.call(true);
        }
        Some(job)
    }

    fn take_highest_ranked(&self) -> Option<Job> {
        // Of equals, the last is taken, and that is the worker's own.
        let seats = self.seats_from(self.number + 1);
        seats
            .filter_map(|seat| Some((seat.ranked.best()?, seat)))
            .max_by_key(|&(best, _)| best)?
            .1
            .ranked
            .pop()
    }

    fn steal(&mut self) -> Option<Job> {
        let first = self.random.usize(..self.crew.seats.len());
        let (seat, job) =
            self.seats_from(first).find_map(|seat| Some((seat, seat.stealer.steal().success()?)))?;
        seat.has_news.swap(true, Ordering::Release);
        Some(job)
    }

    fn seats_from(&self, first: usize) -> impl Iterator<Item = &Seat> {
        let (before, after) = self.crew.seats.split_at(first);
        after.iter().chain(before).map(Arc::as_ref)
    }

    /// Queues a job that any thread may take at once.
    #[inline]
    pub fn push(&mut self, job: Job) {
        let was_empty = self.deque.is_empty();
        self.deque.push(job);
        self.crew.call(was_empty);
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
        self.seat.ranked.push(priority, job);
        self.crew.call(true);
    }

    /// The jobs that `push` has queued and nobody has taken.
    #[inline]
    pub fn queued(&self) -> usize {
        self.deque.len()
    }

    #[inline]
    pub fn count(&mut self, tasks: u64) {
        self.seat.tasks.store(self.seat.tasks.load(Ordering::Relaxed) + tasks, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.crew.is_stopped()
    }

    /// The seat's news, and the word behind [`Self::count`], for a loop to keep in registers.
    #[inline]
    pub fn gauges(&self) -> (&AtomicBool, &AtomicU64) {
        (&self.seat.has_news, &self.seat.tasks)
    }

    /// Clears the news. Whatever it was now shows in [`Self::queued`] or [`Self::is_stopped`].
    #[inline]
    pub fn heed_news(&self) {
        // Pairs with the stores in `steal` and `Crew::fail`.
        if self.seat.has_news.load(Ordering::Relaxed) {
            self.seat.has_news.swap(false, Ordering::Acquire);
        }
    }

    pub(crate) fn crew(&self) -> &Arc<Crew> {
        &self.crew
    }

    /// Now, if the run is traced.
    #[inline]
    pub fn start_of_span(&self) -> Option<Instant> {
        self.crew.trace.as_ref().map(|_| Instant::now())
    }

    /// Notes that the thread has done this since it `started`.
    #[inline]
    pub fn trace(&self, name: impl FnOnce() -> Cow<'static, str>, started: impl Into<Option<Instant>>) {
        if let Some((started, trace)) = started.into().zip(self.crew.trace.as_ref()) {
            trace.span(Track::Cpu(self.number as u32), name(), started, 0);
        }
    }

    pub fn fail(&self, error: Error) {
        self.crew.fail(error);
    }
}
