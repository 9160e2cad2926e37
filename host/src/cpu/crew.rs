//! What the threads of one run share, and a run's course from start to end.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering},
    time::Instant,
};

use crossbeam_deque::{Stealer, Worker as Deque};

use super::{
    Report,
    job::Job,
    lobby::Lobby,
    ranked::Ranked,
    roster::Roster,
    sync::{Arc, Mutex, lock},
    variable::Parking,
    worker::Worker,
};
use crate::{Error, Result, RunOptions, Stall, Trace, watch::Interruption};

pub(crate) struct Crew {
    pub(super) roster: Roster,
    /// One for each thread. The lead has the first.
    pub(super) seats: Vec<Arc<Seat>>,
    /// The owner's end of the queue of each seat that no helper has taken.
    vacant: Mutex<Vec<(usize, Deque<Job>)>>,
    lobby: Arc<Lobby<Arc<Crew>>>,
    /// Set with `error`, and read before every job.
    is_stopped: AtomicBool,
    error: Mutex<Option<Error>>,
    /// The bytes of pending work, but for what each worker has yet to settle.
    bytes: crossbeam_utils::CachePadded<AtomicI64>,
    memory_limit: u64,
    /// Whether a GPU has work of the run's, at whose end a job may be injected.
    awaits_gpu: AtomicBool,
    pub(super) trace: Option<Trace>,
    /// For the runs that this one's codelets start.
    pub(super) interruption: Option<Interruption>,
}

/// One thread's place in a run, as the others see it.
#[repr(align(128))]
pub(super) struct Seat {
    /// Written only by the seat's thread.
    pub tasks: crossbeam_utils::CachePadded<AtomicU64>,
    /// Set when a job is stolen from it or the run stops, so that a tight loop has one word to watch.
    pub has_news: AtomicBool,
    pub stealer: Stealer<Job>,
    pub ranked: Ranked,
    pub parking: Arc<Parking>,
}

impl Crew {
    pub(super) fn new(threads: u32, lobby: &Arc<Lobby<Arc<Crew>>>, options: &RunOptions) -> Arc<Self> {
        Arc::new_cyclic(|crew| {
            let deques: Vec<_> = (0..threads).map(|_| Deque::new_lifo()).collect();
            let seat = |deque: &Deque<Job>| Seat {
                tasks: Default::default(),
                has_news: AtomicBool::new(false),
                stealer: deque.stealer(),
                ranked: Ranked::new(),
                parking: Arc::new(Parking::new(crew.clone())),
            };
            Self {
                roster: Roster::new(threads - 1),
                seats: deques.iter().map(seat).map(Arc::new).collect(),
                vacant: Mutex::new(deques.into_iter().enumerate().rev().collect()),
                lobby: lobby.clone(),
                is_stopped: AtomicBool::new(false),
                error: Mutex::new(None),
                bytes: Default::default(),
                memory_limit: options.memory_limit,
                awaits_gpu: AtomicBool::new(false),
                trace: options.trace.clone(),
                interruption: options.can_be_interrupted().then(Interruption::default),
            }
        })
    }

    /// Runs `root` and all that follows from it. When this returns, each job has been run or dropped.
    pub(super) fn lead(self: &Arc<Self>, root: impl FnOnce(&mut Worker) + Send) -> (Report, Option<Error>) {
        let started = Instant::now();
        let mut worker = self.take_seat();
        // SAFETY: it is run or dropped below.
        let root = unsafe { Job::new(&mut worker, root) };
        worker.then(root);
        worker.work();
        while !self.close() {
            self.roster.sleep(|| self.has_jobs());
            worker.search();
        }
        let elapsed = started.elapsed();

        self.lobby.withdraw(|crew| Arc::ptr_eq(crew, self));
        let stall = self.clear();
        let report = Report::new(self.tasks_by_thread().collect(), elapsed);
        (report, lock(&self.error).take().or(stall.map(Error::Stalled)))
    }

    /// Answers a summons, and leaves when there is nothing more to steal.
    pub(super) fn help(self: &Arc<Self>) {
        let mut worker = self.take_seat();
        worker.search();
        lock(&self.vacant).push(worker.leave());
        if self.roster.rest(|| self.has_jobs()) {
            self.summon();
        }
    }

    fn take_seat(self: &Arc<Self>) -> Worker {
        let (number, deque) = lock(&self.vacant).pop().expect("each summons is for a vacant seat");
        Worker::new(self.clone(), number, deque)
    }

    /// Ends the run if no job is running, queued, or waiting for an outside thread.
    fn close(&self) -> bool {
        if !self.roster.close() {
            return false;
        }
        // In this order, because a port takes a job out of its variable and queues it in one step.
        let goes_on = !self.is_stopped()
            && (self.awaits_gpu.load(Ordering::Acquire)
                || self.seats.iter().any(|seat| seat.parking.awaits_a_port())
                || self.has_jobs());
        if goes_on {
            self.roster.reopen();
        }
        !goes_on
    }

    /// Drops the jobs that have not run. If there were any, returns what they were waiting for.
    fn clear(&self) -> Option<Stall> {
        let mut stall = Stall::default();
        self.seats.iter().for_each(|seat| seat.parking.evict(&mut stall));
        for seat in &self.seats {
            while let Some(job) = seat.ranked.pop().or_else(|| seat.stealer.steal().success()) {
                // Another run can wake a codelet just as this one gives up on it.
                stall.add(|| "a codelet waits for a variable that has no port".into());
                drop_quietly(|| drop(job));
            }
        }
        (stall.count > 0).then_some(stall)
    }

    pub(super) fn has_jobs(&self) -> bool {
        !self.is_stopped()
            && self.seats.iter().any(|seat| !seat.stealer.is_empty() || seat.ranked.best().is_some())
    }

    /// Follows the queuing of a job.
    #[inline]
    pub(super) fn call(self: &Arc<Self>, queue_was_empty: bool) {
        if self.roster.call(queue_was_empty) {
            self.summon();
        }
    }

    #[cold]
    fn summon(self: &Arc<Self>) {
        self.lobby.summon(self.clone());
    }

    /// Queues a job from a thread that has no seat.
    pub(super) fn inject(self: &Arc<Self>, job: Job) {
        self.inject_ranked(0, job);
    }

    pub(crate) fn inject_ranked(self: &Arc<Self>, priority: i32, job: Job) {
        self.seats[0].ranked.push(priority, job);
        self.call(true);
    }

    /// It is set only while the run cannot end, and cleared only after the last injection.
    pub(crate) fn await_gpu(&self, awaits: bool) {
        // Publishes the injected jobs to `close`.
        if self.awaits_gpu.swap(awaits, Ordering::Release) && !awaits {
            self.roster.wake_lead();
        }
    }

    /// A hint: the jobs that nobody has taken.
    pub(super) fn queued(&self) -> usize {
        self.seats.iter().map(|seat| seat.stealer.len() + seat.ranked.len()).sum()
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
        self.seats.iter().for_each(|seat| _ = seat.has_news.swap(true, Ordering::Release));
        self.roster.wake_lead();
    }

    #[cold]
    pub(super) fn settle(&self, bytes: i64) {
        let total = self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if u64::try_from(total).is_ok_and(|total| total > self.memory_limit) {
            self.fail(Error::MemoryLimit { limit: self.memory_limit });
        }
    }

    pub(crate) fn tasks_by_thread(&self) -> impl Iterator<Item = u64> {
        self.seats.iter().map(|seat| seat.tasks.load(Ordering::Relaxed))
    }
}

/// Runs a user's code, and turns its panic into an error that names the `codelet`.
#[inline]
pub(crate) fn guarded<T>(code: impl FnOnce() -> T, codelet: impl FnOnce() -> Option<String>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(code))
        .map_err(|payload| Error::Panicked { codelet: codelet(), message: message_of(payload) })
}

#[cold]
fn message_of(payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    let message = text.unwrap_or("its payload is not text").to_owned();
    drop_quietly(|| drop(payload));
    message
}

/// Drops a user's values while clearing up after a failure. A destructor's panic must not cut that short.
pub(crate) fn drop_quietly(dropping: impl FnOnce()) {
    // The payload's own destructor could panic too.
    _ = catch_unwind(AssertUnwindSafe(dropping)).map_err(std::mem::forget);
}
