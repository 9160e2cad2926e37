//! A ready codelet, as the queues hold it: one pointer, to a closure whose type is erased.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::allocator;
use super::worker::Worker;

/// The first field of what a job points to.
#[derive(Clone, Copy)]
pub(super) struct Header {
    /// Moves the whole off the heap, and calls it or, with no worker, drops it.
    pub consume: unsafe fn(NonNull<Header>, Option<&mut Worker>),
    /// The address of a block of which the job holds a share, or 0.
    pub signals: usize,
}

pub struct Job(NonNull<Header>);

// SAFETY: a job owns what it points to, and each constructor requires that to be `Send`.
unsafe impl Send for Job {}

#[repr(C)]
struct Closure<F>(Header, F);

impl Job {
    /// # Safety
    ///
    /// The job must be run or dropped while all that `codelet` borrows is alive. `Registry::lead` does one or the
    /// other to every job in its queues and variables before it returns.
    #[inline]
    pub unsafe fn new<F: FnOnce(&mut Worker) + Send>(worker: &mut Worker, codelet: F) -> Self {
        // SAFETY: the caller keeps the codelet's borrows alive, and 0 names no block.
        unsafe { Self::signalling(0, worker, codelet) }
    }

    /// # Safety
    ///
    /// The job must be run or dropped while all that `codelet` borrows is alive. `signals` is 0, or the address of a
    /// block of which `codelet` holds a share.
    #[inline]
    pub(super) unsafe fn signalling<F>(signals: usize, worker: &mut Worker, codelet: F) -> Self
    where
        F: FnOnce(&mut Worker) + Send,
    {
        unsafe fn consume<F: FnOnce(&mut Worker)>(place: NonNull<Header>, mut worker: Option<&mut Worker>) {
            // SAFETY: `new` placed it, and a job is consumed once.
            let Closure::<F>(_, codelet) =
                unsafe { allocator::take(place.cast(), worker.as_mut().map(|w| &mut w.allocator)) };
            if let Some(worker) = worker {
                codelet(worker);
            }
        }
        Self(worker.allocator.place(Closure(Header { consume: consume::<F>, signals }, codelet)).cast())
    }

    /// For a thread that has no allocator.
    ///
    /// # Safety
    ///
    /// The job must be run or dropped while all that `codelet` borrows is alive.
    pub unsafe fn boxed<F: FnOnce(&mut Worker) + Send>(codelet: F) -> Self {
        unsafe fn consume<F: FnOnce(&mut Worker)>(place: NonNull<Header>, worker: Option<&mut Worker>) {
            // SAFETY: `boxed` leaked it, and a job is consumed once.
            let Closure::<F>(_, codelet) = *unsafe { Box::from_raw(place.cast().as_ptr()) };
            worker.map(codelet).unwrap_or_default()
        }
        Self(
            NonNull::from(Box::leak(Box::new(Closure(
                Header { consume: consume::<F>, signals: 0 },
                codelet,
            ))))
            .cast(),
        )
    }

    /// # Safety
    ///
    /// What `place` points to is `Send`, is from now on the job's alone, and borrows only what outlives the job.
    #[inline]
    pub(super) unsafe fn from_raw(place: NonNull<Header>) -> Self {
        Self(place)
    }

    #[inline]
    pub(super) fn signals(&self) -> usize {
        // SAFETY: the job owns its header.
        unsafe { self.0.as_ref().signals }
    }

    #[inline]
    pub fn run(self, worker: &mut Worker) {
        let place = ManuallyDrop::new(self).0;
        // SAFETY: `drop` will not consume it again.
        unsafe { (place.read().consume)(place, Some(worker)) }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: `run` has not consumed it.
        unsafe { (self.0.read().consume)(self.0, None) }
    }
}
