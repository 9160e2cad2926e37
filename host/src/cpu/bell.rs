//! One thread's wait for a ring from any other. A ring that comes early is kept.

use std::{
    sync::PoisonError,
    time::{Duration, Instant},
};

use super::sync::{AtomicU32, Condvar, Mutex, Ordering, SPINS, lock, spin_loop};

const QUIET: u32 = 0;
const ASLEEP: u32 = 1;
const RUNG: u32 = 2;

#[derive(Default)]
pub(crate) struct Bell {
    state: AtomicU32,
    /// Held by the waiter from `ASLEEP` until it blocks, so that a ring cannot fall between the two.
    lock: Mutex<()>,
    condvar: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        // Publishes what the ringer did to the swap that ends `block`.
        if self.state.swap(RUNG, Ordering::Release) == ASLEEP {
            drop(lock(&self.lock));
            self.condvar.notify_one();
        }
    }

    /// Spins briefly, then blocks. Returns whether the bell rang within `limit`.
    pub fn wait(&self, limit: Duration) -> bool {
        for _ in 0..SPINS {
            if limit.is_zero() || self.state.load(Ordering::Relaxed) == RUNG {
                break;
            }
            spin_loop();
        }
        self.block(limit)
    }

    /// Blocks at once. Returns whether the bell rang within `limit`.
    pub fn block(&self, limit: Duration) -> bool {
        let (started, mut guard) = (Instant::now(), lock(&self.lock));
        _ = self.state.compare_exchange(QUIET, ASLEEP, Ordering::Relaxed, Ordering::Relaxed);
        while self.state.load(Ordering::Relaxed) == ASLEEP && started.elapsed() < limit {
            let left = limit.saturating_sub(started.elapsed());
            guard = self.condvar.wait_timeout(guard, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        self.state.swap(QUIET, Ordering::Acquire) == RUNG
    }
}
