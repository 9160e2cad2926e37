//! The primitives of the protocols that have loom models. `host/tests/models` compiles the same files
//! against loom's.

pub(crate) use std::{
    hint::spin_loop,
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicI32, AtomicU32, Ordering, fence},
    },
};

/// A thread looks at its bell this often before it blocks: for some tens of microseconds.
pub(crate) const SPINS: u32 = 1000;

/// No user's code runs under the executor's locks, so none is left in a broken state.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
