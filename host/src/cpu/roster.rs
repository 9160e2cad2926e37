//! Who is at work in a run, and who must be woken: the protocol of sleep and wake.
//!
//! The thread that starts a run is its *lead*, and the executor's threads are its *helpers*. Each is *busy*
//! (it may hold or make jobs), *searching* (it spins, and holds nothing) or *resting*.
//!
//! - **No job lies beside a resting thread.** The bad interleaving: a thread finds no job; another queues one
//!   and finds nobody resting; the first rests. So each side writes, fences and then reads the other's word,
//!   and one of them sees the other. A push onto a queue that was not empty skips the fence. The resting thread
//!   sees the earlier job, unless a thief took that in the same instant; then the new job waits for the thief,
//!   its owner or the next push, which costs time but never the job.
//! - **A run ends only when it is quiet.** A thread is busy before it takes a job, and until its own queue is
//!   empty. So once the lead has turned a count of 0 into `CLOSED`, no job is running and none can start.
//! - **The lead does not sleep through the end.** The last thread to stop being busy rings its bell.

use std::time::Duration;

use super::{
    bell::Bell,
    sync::{AtomicU32, Ordering, fence},
};

/// In `busy`.
const CLOSED: u32 = 1 << 31;
/// In `resting`.
const LEAD: u32 = 1 << 31;

/// A word with a cache line, and the line that is prefetched with it, to itself.
#[repr(align(128))]
struct Alone(AtomicU32);

pub(crate) struct Roster {
    busy: Alone,
    /// The helpers that are resting and have not been called, and `LEAD`. Read at every push.
    resting: Alone,
    lead: Bell,
}

impl Roster {
    /// The lead is busy, and all the helpers rest.
    pub fn new(helpers: u32) -> Self {
        Self {
            busy: Alone(AtomicU32::new(1)),
            resting: Alone(AtomicU32::new(helpers)),
            lead: Bell::default(),
        }
    }

    /// Follows the queuing of a job. Wakes the lead if it rests, or returns whether to summon a helper.
    #[inline]
    #[must_use]
    pub fn call(&self, queue_was_empty: bool) -> bool {
        if queue_was_empty {
            // Pairs with the fences in `rest` and `sleep`.
            fence(Ordering::SeqCst);
        }
        self.resting.0.load(Ordering::Relaxed) != 0 && self.call_resting()
    }

    #[cold]
    fn call_resting(&self) -> bool {
        let fewer =
            |resting: u32| if resting & LEAD != 0 { Some(resting - LEAD) } else { resting.checked_sub(1) };
        // Acquires the seat that the helper gave back before `rest`.
        let called = self.resting.0.fetch_update(Ordering::Acquire, Ordering::Relaxed, fewer);
        if called.is_ok_and(|resting| resting & LEAD != 0) {
            self.wake_lead();
        }
        called.is_ok_and(|resting| resting & LEAD == 0)
    }

    /// A helper leaves. Returns whether to summon one after all.
    #[must_use]
    pub fn rest(&self, has_jobs: impl FnOnce() -> bool) -> bool {
        self.resting.0.fetch_add(1, Ordering::Release);
        fence(Ordering::SeqCst);
        has_jobs() && self.call_resting()
    }

    /// The lead rests until there is a job, the run is quiet or it is woken.
    pub fn sleep(&self, has_jobs: impl FnOnce() -> bool) {
        self.resting.0.fetch_or(LEAD, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if !has_jobs() {
            self.lead.block(Duration::MAX);
        }
        self.resting.0.fetch_and(!LEAD, Ordering::Relaxed);
    }

    pub fn wake_lead(&self) {
        self.lead.ring();
    }

    /// A searching thread becomes busy, unless the run is closed.
    #[must_use]
    pub fn start(&self) -> bool {
        let one_more = |busy: u32| (busy != CLOSED).then(|| busy + 1);
        self.busy.0.fetch_update(Ordering::Acquire, Ordering::Relaxed, one_more).is_ok()
    }

    pub fn stop(&self) {
        // Publishes all that this thread's jobs did to `close`.
        if self.busy.0.fetch_sub(1, Ordering::Release) == 1 {
            self.wake_lead();
        }
    }

    /// A hint that searching is pointless.
    pub fn is_quiet(&self) -> bool {
        self.busy.0.load(Ordering::Relaxed) & !CLOSED == 0
    }

    /// For the lead. Succeeds if nobody is busy, and keeps it so.
    #[must_use]
    pub fn close(&self) -> bool {
        self.busy.0.compare_exchange(0, CLOSED, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    /// Undoes `close`. The lead must then look for jobs itself.
    pub fn reopen(&self) {
        self.busy.0.fetch_and(!CLOSED, Ordering::Release);
    }
}
