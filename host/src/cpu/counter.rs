//! The join counter: how many conditions a codelet, a continuation or the next bucket still waits for.
//!
//! At 0 the codelet is enabled, and whoever brought the count there owns it until it is re-armed. Conditions
//! of the next firing may be met while this one is still active. The bad interleaving would be for one of those
//! to enable the codelet a second time. It cannot: until `rearm` the count only falls from 0, and a signal
//! enables the codelet only by taking it from 1 to 0.

use super::sync::{AtomicI32, Ordering};

pub(crate) struct Counter(AtomicI32);

impl Counter {
    pub fn new(unmet: i32) -> Self {
        Self(AtomicI32::new(unmet))
    }

    /// Meets one condition. Returns whether that enabled the codelet.
    #[inline]
    #[must_use]
    pub fn signal(&self) -> bool {
        // Each change releases the signaller's token or room, and the last acquires them all.
        self.0.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Signals a codelet that fires only once. Whoever holds all of its conditions races with nobody, so
    /// if there is one other, `take_the_other` may take that over and save an atomic change.
    #[inline]
    #[must_use]
    pub fn signal_once(&self, take_the_other: impl FnOnce() -> bool) -> bool {
        let unmet = self.0.load(Ordering::Acquire);
        if unmet == 1 || (unmet == 2 && take_the_other()) {
            self.set(unmet - 1);
            return unmet == 1;
        }
        self.signal()
    }

    /// For a thread that no other can race with.
    #[inline]
    pub fn set(&self, unmet: i32) {
        self.0.store(unmet, Ordering::Relaxed);
    }

    /// Ends a firing that has left this many conditions `unmet`. Returns whether they have all been met since.
    #[inline]
    #[must_use]
    pub fn rearm(&self, unmet: i32) -> bool {
        // Releases the codelet's own state to its next firing.
        self.0.fetch_add(unmet, Ordering::AcqRel) == -unmet
    }

    /// Adds a condition. The caller holds an unmet one, so the count cannot reach 0 meanwhile.
    pub fn add_condition(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    /// The conditions that are unmet. It is only a hint until the run has ended.
    #[inline]
    pub fn unmet(&self) -> i32 {
        self.0.load(Ordering::Relaxed)
    }
}
