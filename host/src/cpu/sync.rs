//! The primitives of the protocols that have loom models. `host/tests/models` compiles the same files
//! against loom's.

pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::atomic::{AtomicI32, AtomicU32, Ordering, fence};
pub(crate) use std::sync::{Arc, Condvar, Mutex, MutexGuard};

pub(crate) use crossbeam_utils::sync::{Parker, Unparker};

pub(crate) use crate::core::panics::lock;

/// How often a thread that waits at a variable polls before it parks, which takes some tens of microseconds.
pub(crate) const SPINS: u32 = 1000;
