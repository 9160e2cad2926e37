//! A ready codelet, as the queues hold it: a closure with its type erased. A small one takes no allocation.

use std::mem::{ManuallyDrop, MaybeUninit};

use super::worker::Worker;

type Payload = MaybeUninit<[usize; 4]>;

pub struct Job {
    /// Moves the closure out of `payload`, and calls it or, with no worker, drops it. Called exactly once.
    consume: unsafe fn(*const Payload, Option<&mut Worker>),
    payload: Payload,
}

impl Job {
    /// # Safety
    ///
    /// The job must be run or dropped while all that `codelet` borrows is alive. `Crew::lead` does one or the
    /// other to every job in its queues and variables before it returns.
    #[inline]
    pub unsafe fn new<F: FnOnce(&mut Worker) + Send>(codelet: F) -> Self {
        if fits::<F>() { Self::inline(codelet) } else { Self::inline(Box::new(codelet)) }
    }

    #[inline]
    fn inline<F: FnOnce(&mut Worker) + Send>(codelet: F) -> Self {
        unsafe fn consume<F: FnOnce(&mut Worker)>(payload: *const Payload, worker: Option<&mut Worker>) {
            // SAFETY: `inline` wrote an `F` there, and this is the only read.
            let codelet = unsafe { payload.cast::<F>().read() };
            if let Some(worker) = worker {
                codelet(worker);
            }
        }
        assert!(fits::<F>());
        let mut payload = Payload::uninit();
        // SAFETY: it fits.
        unsafe { payload.as_mut_ptr().cast::<F>().write(codelet) };
        Self { consume: consume::<F>, payload }
    }

    #[inline]
    pub fn run(self, worker: &mut Worker) {
        let job = ManuallyDrop::new(self);
        // SAFETY: `drop` will not consume it again.
        unsafe { (job.consume)(&job.payload, Some(worker)) }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: `run` has not consumed it.
        unsafe { (self.consume)(&self.payload, None) }
    }
}

const fn fits<F>() -> bool {
    size_of::<F>() <= size_of::<Payload>() && align_of::<F>() <= align_of::<Payload>()
}
