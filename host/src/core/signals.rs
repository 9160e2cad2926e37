//! How the run loop and a working device reach each other.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::bounds::Bounds;
use super::panics::lock;
use super::pending::{Lender, Pending};

/// A task has stopped the run, or a device has failed. Drop every task.
pub(crate) const STOP: u32 = 1;
/// The interval is over. Keep every task, and return.
pub(crate) const RETURN: u32 = 2;
/// Another device has no tasks. Offer some.
pub(crate) const SHARE: u32 = 4;
/// Leave the cores to others.
pub(crate) const PAUSE: u32 = 8;
/// Others wait for what the CPU has found. Keep every task, and return, though the interval goes on.
pub(crate) const YIELD: u32 = 16;
/// Each of the flags at which a device returns with its tasks.
pub(crate) const HAND_BACK: u32 = RETURN | YIELD;

/// How the run loop and a [`Device`](super::device::Device) reach each other while the device works.
#[derive(Debug)]
pub struct Signals {
    /// The one word that a CPU worker reads before each task. Nothing is published through it.
    pub(crate) flags: AtomicU32,
    /// Whether the pool has ready tasks. A device that answers `SHARE` slowly offers some while it has none.
    pub(crate) pool_has_tasks: AtomicBool,
    pub(crate) bounds: Bounds,
    pub(crate) lender: Arc<Lender>,
    /// Each with the number of its device, if it may have results.
    offers: Mutex<Vec<(Option<usize>, Pending)>>,
    warnings: Mutex<Vec<String>>,
    run_loop: Waker,
}

impl Signals {
    pub(super) fn new(bounds: Bounds, rank: u32, run_loop: Waker) -> Self {
        let (offers, warnings) = (Mutex::default(), Mutex::default());
        Self {
            flags: 0.into(),
            pool_has_tasks: false.into(),
            bounds,
            lender: Lender::new(rank).into(),
            offers,
            warnings,
            run_loop,
        }
    }

    /// Whether the device should return from its work soon.
    pub fn must_return(&self) -> bool {
        self.has(STOP | HAND_BACK)
    }

    /// Whether the interval is over.
    pub(super) fn is_ending(&self) -> bool {
        self.has(STOP | RETURN)
    }

    /// Whether another device or rank could use tasks.
    pub fn wants_tasks(&self) -> bool {
        self.has(SHARE)
    }

    /// Hands `tasks` to the other devices. Nothing may be waiting for their results.
    pub fn offer(&self, tasks: Pending) {
        self.offer_from(None, tasks);
    }

    /// The same, for `tasks` that a `device` has lent, or that are its roots.
    pub(crate) fn offer_from(&self, device: Option<usize>, tasks: Pending) {
        if !tasks.ready.is_empty() {
            self.set(SHARE, false);
            self.pool_has_tasks.store(true, Relaxed);
        }
        if !(tasks.is_empty() && tasks.results.is_empty()) {
            lock(&self.offers).push((device, tasks));
            self.run_loop.wake_by_ref();
        }
    }

    /// Ends the run early, with the results so far, as `@stop` does.
    pub fn stop(&self) {
        self.set(STOP, true);
    }

    /// Makes the CPU's jobs return with their tasks. The run loop clears that before it gives the CPU more.
    pub(crate) fn end_time_slice(&self) {
        self.set(YIELD, true);
    }

    /// The bits of the best value so far of the `@argmin` or `@argmax` that is this `output` of the program.
    pub fn bound(&self, output: usize) -> Option<u32> {
        self.bounds.get(output)
    }

    /// Whether the value with these `bits` beats that bound. If so it is now the bound, and its record is to be emitted.
    pub fn improve_bound(&self, output: usize, bits: u32) -> bool {
        self.bounds.improve(output, bits)
    }

    /// Whether any of these `flags` is set.
    #[inline]
    pub(crate) fn has(&self, flags: u32) -> bool {
        self.flags.load(Relaxed) & flags != 0
    }

    pub(super) fn set(&self, flag: u32, is_set: bool) {
        // A write would take the word out of every worker's cache.
        match (self.has(flag), is_set) {
            (false, true) => _ = self.flags.fetch_or(flag, Relaxed),
            (true, false) => _ = self.flags.fetch_and(!flag, Relaxed),
            _ => {}
        }
    }

    /// Tells the user of something that a device goes on in spite of.
    pub(crate) fn warn(&self, warning: &str) {
        lock(&self.warnings).push(warning.into());
    }

    pub(super) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    pub(super) fn take_offers(&self) -> Vec<(Option<usize>, Pending)> {
        std::mem::take(&mut lock(&self.offers))
    }
}
