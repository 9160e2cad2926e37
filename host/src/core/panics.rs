//! Keeping a panic in a user's code from breaking a run's state.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// Runs a user's code, and turns its panic into an error that names the `codelet`.
#[inline]
pub fn guarded<T>(code: impl FnOnce() -> T, codelet: impl FnOnce() -> Option<String>) -> Result<T> {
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
pub fn drop_quietly(dropping: impl FnOnce()) {
    // The payload's own destructor could panic too.
    _ = catch_unwind(AssertUnwindSafe(dropping)).map_err(std::mem::forget);
}

/// Locks `mutex` even if it is poisoned. No user's code runs while the runtime's state is half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
