//! Continuations: the part of a procedure's frame that waits on the heap for its callees' results.
//!
//! A *block* holds a counter, a slot for each result, and the codelet that takes them. Its continuations own it
//! together, and the last to be signalled or dropped owns it alone, as a job. A block's link to its caller is a
//! field and not part of the codelet, so a chain of any depth is dropped by a loop.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::allocator;
use super::counter::Counter;
use super::job::{Header, Job};
use super::worker::Worker;
use crate::core::panics::drop_quietly;

/// Where a procedure's result goes. It is one word, so that a frame is passed in registers.
pub(crate) struct Continuation<T> {
    /// Of a `Slot<T>`, or `None` if nobody waits for the result.
    share: Option<Share>,
    invariant: PhantomData<fn(T) -> T>,
}

// SAFETY: a continuation moves a `T` to another thread, and a block is made only of parts that are `Send`.
unsafe impl<T: Send> Send for Continuation<T> {}

/// One of the conditions of a block's counter. It points to a slot, which is nobody else's until the share is
/// given up. Dropping it abandons the result.
struct Share(NonNull<Owner>);

/// The block that a slot is in.
type Owner = NonNull<Head>;

#[repr(C)]
struct Slot<T> {
    owner: Owner,
    result: Option<T>,
}

// SAFETY: `owner` is followed only by the holder of the slot's share.
unsafe impl<T: Send> Send for Slot<T> {}

#[repr(C)]
struct Head {
    job: Header,
    missing: Counter,
    /// Frees the block without running it, and returns `caller`.
    discard: unsafe fn(Owner) -> Option<Share>,
    caller: Option<Share>,
}

#[repr(C)]
struct Block<S, F> {
    head: Head,
    slots: S,
    codelet: F,
}

impl<T: Send> Continuation<T> {
    /// One that drops the result.
    pub fn nobody() -> Self {
        Self { share: None, invariant: PhantomData }
    }

    #[inline]
    pub fn signal(self, result: T, worker: &mut Worker) {
        let Some(share) = self.share else { return };
        // SAFETY: the slot is this continuation's alone, and its result is still `None`.
        unsafe { (&raw mut (*share.0.cast::<Slot<T>>().as_ptr()).result).write(Some(result)) };
        if let Some(block) = share.give_up(|block| worker.take_back(block.addr().get())) {
            // SAFETY: no share is left, and the block's own contract covers what it borrows.
            worker.then(unsafe { Job::from_raw(block.cast()) });
        }
    }

    /// A job that passes `self` to `codelet`.
    ///
    /// # Safety
    ///
    /// The job must be run or dropped while all that `codelet` and `T` borrow is alive.
    #[inline]
    pub unsafe fn job(self, worker: &mut Worker, codelet: impl FnOnce(&mut Worker, Self) + Send) -> Job {
        // SAFETY: a share keeps its slot alive.
        let block = self.share.as_ref().map_or(0, |share| unsafe { share.0.read() }.addr().get());
        // SAFETY: the caller keeps the borrows alive, and the job holds a share of `block`.
        unsafe { Job::signalling(block, worker, move |worker| codelet(worker, self)) }
    }

    /// One that passes the result to `codelet`, together with `self`.
    ///
    /// # Safety
    ///
    /// The new continuation must be signalled or dropped while all that `codelet`, `A` and `T` borrow is alive.
    #[inline]
    pub unsafe fn after_one<A: Send>(
        self,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, A) + Send,
    ) -> Continuation<A> {
        let (block, slot) = self.wait_for(1, Slot::empty(), worker, |worker, caller, slot| {
            _ = slot.result.map(|a| codelet(worker, caller, a));
        });
        // SAFETY: nothing else has the block yet.
        unsafe { &mut *slot }.open(block)
    }

    /// Two continuations whose results go to `codelet`, with the contract of [`Self::after_one`].
    #[inline]
    pub unsafe fn after_two<A: Send, B: Send>(
        self,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, A, B) + Send,
    ) -> (Continuation<A>, Continuation<B>) {
        let (block, slots) =
            self.wait_for(2, (Slot::empty(), Slot::empty()), worker, |worker, caller, (a, b)| {
                if let (Some(a), Some(b)) = (a.result, b.result) {
                    codelet(worker, caller, a, b);
                }
            });
        // SAFETY: nothing else has the block yet.
        let (a, b) = unsafe { &mut *slots };
        (a.open(block), b.open(block))
    }

    /// `count` continuations, at least 1, whose results go to `codelet`, with the contract of [`Self::after_one`].
    pub unsafe fn after_all<A: Send>(
        self,
        count: i32,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, Vec<A>) + Send,
    ) -> Vec<Continuation<A>> {
        let empty: Vec<Slot<A>> = (0..count).map(|_| Slot::empty()).collect();
        worker.allocator.charge(size_of_val(&*empty));
        let (block, slots) = self.wait_for(count, empty, worker, |worker, caller, slots| {
            worker.allocator.refund(size_of_val(&*slots));
            let results: Option<_> = slots.into_iter().map(|slot| slot.result).collect();
            _ = results.map(|results| codelet(worker, caller, results));
        });
        // SAFETY: nothing else has the block yet.
        unsafe { &mut *slots }.iter_mut().map(|slot| slot.open(block)).collect()
    }

    /// Makes a block, of which the caller must then open exactly `count` slots.
    #[inline]
    fn wait_for<S: Send>(
        self,
        count: i32,
        slots: S,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, S) + Send,
    ) -> (Owner, *mut S) {
        let codelet = |worker: &mut Worker, share, slots| {
            codelet(worker, Self { share, invariant: PhantomData }, slots)
        };
        let block = worker.allocator.place(Block::new(count, self.share, slots, codelet));
        // SAFETY: the block was just made.
        (block.cast(), unsafe { &raw mut (*block.as_ptr()).slots })
    }
}

impl<T> Slot<T> {
    #[inline]
    fn empty() -> Self {
        Self { owner: NonNull::dangling(), result: None }
    }

    #[inline]
    fn open(&mut self, owner: Owner) -> Continuation<T> {
        self.owner = owner;
        Continuation { share: Some(Share(NonNull::from(self).cast())), invariant: PhantomData }
    }
}

/// For each unsafe function, the pointer is to a block of this type, which the caller owns alone.
impl<S, F: FnOnce(&mut Worker, Option<Share>, S)> Block<S, F> {
    #[inline]
    fn new(count: i32, caller: Option<Share>, slots: S, codelet: F) -> Self {
        let (job, missing) = (Header { consume: Self::consume, signals: 0 }, Counter::new(count));
        Self { head: Head { job, missing, discard: Self::discard, caller }, slots, codelet }
    }

    unsafe fn consume(block: NonNull<Header>, worker: Option<&mut Worker>) {
        // SAFETY: a job that is being dropped owns its block alone.
        let Some(worker) = worker else { return unsafe { abandon(block.cast()) } };
        // SAFETY: `Block::new` stored this function in a block of this type, which has no shares left.
        let Self { head, slots, codelet } =
            unsafe { allocator::take(block.cast(), Some(&mut worker.allocator)) };
        codelet(worker, head.caller, slots);
    }

    unsafe fn discard(block: Owner) -> Option<Share> {
        // SAFETY: `Block::new` stored this function in a block of this type, which has no shares left.
        let Self { head, slots, codelet } = unsafe { allocator::take(block.cast(), None) };
        drop_quietly(|| drop((slots, codelet)));
        head.caller
    }
}

impl Share {
    /// Returns the block if this was its last share.
    #[inline]
    fn give_up(self, take_the_other: impl FnOnce(Owner) -> bool) -> Option<Owner> {
        // SAFETY: a share keeps its block alive. Once it is counted, only the last may touch the block.
        unsafe {
            let block = ManuallyDrop::new(self).0.read();
            (*block.as_ptr()).missing.signal_once(|| take_the_other(block)).then_some(block)
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if let Some(block) = Share(self.0).give_up(|_| false) {
            // SAFETY: that was the last share.
            unsafe { abandon(block) };
        }
    }
}

/// Drops a block, and each caller that was waiting only for it.
///
/// # Safety
///
/// The caller owns the block alone.
#[cold]
unsafe fn abandon(block: Owner) {
    let mut next = Some(block);
    while let Some(block) = next {
        // SAFETY: the block has no shares left, and the function is its own.
        next = unsafe { (block.as_ref().discard)(block) }.and_then(|caller| caller.give_up(|_| false));
    }
}
