//! A run's sleep state: which threads are at work, and which must be woken.
//!
//! The thread that starts a run is its *lead*, and the executor's threads are its *helpers*. Each is *busy*
//! (it may hold or make jobs), *searching* (it spins, and holds nothing) or *sleeping*.
//!
//! - **No job waits while a thread sleeps.** The bad interleaving: a thread finds no job; another queues one
//!   and finds nobody sleeping; the first sleeps. So each side writes, fences and then reads the other's word,
//!   and one of them sees the other. A push onto a queue that was not empty skips the fence. The sleeping thread
//!   sees the earlier job, unless a thief took that in the same instant; then the new job waits for the thief,
//!   its owner or the next push, which costs time but never the job.
//! - **A run ends only when it is quiet.** A thread is busy before it takes a job, and until its own queue is
//!   empty. So once the lead has turned a count of 0 into `CLOSED`, no job is running and none can start.
//! - **The lead does not sleep through the end.** The last thread to stop being busy unparks it.

use crossbeam_utils::CachePadded;

use super::sync::{AtomicU32, Ordering, Parker, Unparker, fence};

/// In `busy`.
const CLOSED: u32 = 1 << 31;
/// In `sleeping`.
const LEAD: u32 = 1 << 31;

pub(crate) struct Sleep {
    busy: CachePadded<AtomicU32>,
    /// The helpers that are sleeping and have not been asked for, and `LEAD`. Read at every push.
    sleeping: CachePadded<AtomicU32>,
    lead: Unparker,
}

impl Sleep {
    /// The state at a run's start: the lead, which parks on `lead`, is busy, and all the helpers sleep.
    pub fn new(helpers: u32, lead: &Parker) -> Self {
        let [busy, sleeping] = [1, helpers].map(|count| AtomicU32::new(count).into());
        Self { busy, sleeping, lead: lead.unparker().clone() }
    }

    /// Follows the queuing of a job. Wakes the lead if it sleeps, or returns whether to ask for a helper.
    #[inline]
    #[must_use]
    pub fn notify(&self, queue_was_empty: bool) -> bool {
        if queue_was_empty {
            // Pairs with the fences in `helper_sleeps` and `lead_sleeps`.
            fence(Ordering::SeqCst);
        }
        self.sleeping.load(Ordering::Relaxed) != 0 && self.wake_one()
    }

    #[cold]
    fn wake_one(&self) -> bool {
        let fewer = |sleeping: u32| {
            if sleeping & LEAD != 0 { Some(sleeping - LEAD) } else { sleeping.checked_sub(1) }
        };
        // Acquires the worker slot that the helper gave back before `helper_sleeps`.
        let called = self.sleeping.fetch_update(Ordering::Acquire, Ordering::Relaxed, fewer);
        if called.is_ok_and(|sleeping| sleeping & LEAD != 0) {
            self.wake_lead();
        }
        called.is_ok_and(|sleeping| sleeping & LEAD == 0)
    }

    /// A helper leaves. Returns whether to ask for one after all.
    #[must_use]
    pub fn helper_sleeps(&self, has_jobs: impl FnOnce() -> bool) -> bool {
        self.sleeping.fetch_add(1, Ordering::Release);
        fence(Ordering::SeqCst);
        has_jobs() && self.wake_one()
    }

    /// The lead sleeps until there is a job, the run is quiet or it is woken.
    pub fn lead_sleeps(&self, parker: &Parker, has_jobs: impl FnOnce() -> bool) {
        self.sleeping.fetch_or(LEAD, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if !has_jobs() {
            parker.park();
        }
        self.sleeping.fetch_and(!LEAD, Ordering::Relaxed);
    }

    pub fn wake_lead(&self) {
        self.lead.unpark();
    }

    /// A searching thread becomes busy, unless the run is closed.
    #[must_use]
    pub fn start(&self) -> bool {
        let one_more = |busy: u32| (busy != CLOSED).then(|| busy + 1);
        self.busy.fetch_update(Ordering::Acquire, Ordering::Relaxed, one_more).is_ok()
    }

    pub fn stop(&self) {
        // Publishes all that this thread's jobs did to `close`.
        if self.busy.fetch_sub(1, Ordering::Release) == 1 {
            self.wake_lead();
        }
    }

    /// A hint that searching is pointless.
    pub fn is_quiet(&self) -> bool {
        self.busy.load(Ordering::Relaxed) & !CLOSED == 0
    }

    /// For the lead. Succeeds if nobody is busy, and keeps it so.
    #[must_use]
    pub fn close(&self) -> bool {
        self.busy.compare_exchange(0, CLOSED, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    /// Undoes `close`. The lead must then look for jobs itself.
    pub fn reopen(&self) {
        self.busy.fetch_and(!CLOSED, Ordering::Release);
    }
}
