//! Continuations: the part of a procedure's frame that waits on the heap for its callees' results.
//!
//! A *block* holds a counter, a slot for each result, and the codelet that takes them. Its continuations own it
//! together, and the last to be signalled or dropped owns it alone. A block's link to its caller is a field
//! and not part of the codelet, so a chain of any depth is dropped by a loop.

use std::{marker::PhantomData, mem::ManuallyDrop, ptr::NonNull};

use super::{counter::Counter, crew::drop_quietly, job::Job, worker::Worker};

/// Where a procedure's result goes.
pub(crate) struct Continuation<T> {
    /// `None` if nobody waits for the result.
    share: Option<Share>,
    /// In `share`'s block, and nobody else's until the share is given up.
    slot: NonNull<Option<T>>,
    invariant: PhantomData<fn(T) -> T>,
}

// SAFETY: a continuation moves a `T` to another thread, and a block is made only of parts that are `Send`.
unsafe impl<T: Send> Send for Continuation<T> {}

/// One of the conditions of a block's counter. Dropping it abandons the result.
struct Share(NonNull<Head>);

/// A block with no shares left. Dropping it abandons the codelet, and so the caller's result.
struct Enabled(NonNull<Head>);

// SAFETY: a block is made only of parts that are `Send`.
unsafe impl Send for Enabled {}

struct Head {
    missing: Counter,
    caller: Option<Share>,
    /// Frees the block without running it, and returns `caller`.
    discard: unsafe fn(NonNull<Head>) -> Option<Share>,
    /// Frees the block and runs its codelet.
    fire: unsafe fn(NonNull<Head>, &mut Worker),
}

#[repr(C)]
struct Block<S, T, F> {
    head: Head,
    caller_slot: NonNull<Option<T>>,
    slots: S,
    codelet: F,
}

impl<T: Send> Continuation<T> {
    /// One that drops the result.
    pub fn nobody() -> Self {
        Self { share: None, slot: NonNull::dangling(), invariant: PhantomData }
    }

    #[inline]
    pub fn signal(self, result: T, worker: &mut Worker) {
        let Some(share) = self.share else { return };
        // SAFETY: the slot is this continuation's alone, and is still `None`.
        unsafe { self.slot.write(Some(result)) };
        if let Some(block) = share.give_up() {
            // SAFETY: the block's own contract covers what it borrows.
            worker.then(unsafe { Job::new(move |worker| block.fire(worker)) });
        }
    }

    /// One that passes the result to `codelet`, together with `self`.
    ///
    /// # Safety
    ///
    /// It must be signalled or dropped while all that `codelet`, `A` and `T` borrow is alive.
    #[inline]
    pub unsafe fn after_one<A: Send>(
        self,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, A) + Send,
    ) -> Continuation<A> {
        let (head, slot) =
            self.wait_for(1, None, worker, |worker, own, a| _ = a.map(|a| codelet(worker, own, a)));
        Continuation::to(head, slot)
    }

    /// The same for two results. It has the same contract.
    #[inline]
    pub unsafe fn after_two<A: Send, B: Send>(
        self,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, A, B) + Send,
    ) -> (Continuation<A>, Continuation<B>) {
        let (head, slots) = self.wait_for(2, (None, None), worker, |worker, own, slots| {
            if let (Some(a), Some(b)) = slots {
                codelet(worker, own, a, b);
            }
        });
        // SAFETY: nothing else has the block yet.
        let (a, b) = unsafe { &mut *slots.as_ptr() };
        (Continuation::to(head, a.into()), Continuation::to(head, b.into()))
    }

    /// The same for `count` results, which is at least 1. It has the same contract.
    pub unsafe fn after_all<A: Send>(
        self,
        count: i32,
        worker: &mut Worker,
        codelet: impl FnOnce(&mut Worker, Self, Vec<A>) + Send,
    ) -> Vec<Continuation<A>> {
        let empty: Vec<Option<A>> = (0..count).map(|_| None).collect();
        let (head, slots) = self.wait_for(count, empty, worker, |worker, own, slots| {
            _ = slots.into_iter().collect::<Option<_>>().map(|results| codelet(worker, own, results));
        });
        // SAFETY: nothing else has the block yet.
        unsafe { &mut *slots.as_ptr() }.iter_mut().map(|slot| Continuation::to(head, slot.into())).collect()
    }

    #[inline]
    fn to(head: NonNull<Head>, slot: NonNull<Option<T>>) -> Self {
        Self { share: Some(Share(head)), slot, invariant: PhantomData }
    }

    /// Makes a block, for which the caller must then make exactly `count` shares.
    #[inline]
    fn wait_for<S: Send, F: FnOnce(&mut Worker, Self, S) + Send>(
        self,
        count: i32,
        slots: S,
        worker: &mut Worker,
        codelet: F,
    ) -> (NonNull<Head>, NonNull<S>) {
        worker.charge(size_of::<Block<S, T, F>>() + size_of::<Job>());
        let (discard, fire) = (Block::<S, T, F>::discard, Block::<S, T, F>::fire);
        let head = Head { missing: Counter::new(count), caller: self.share, discard, fire };
        let block =
            NonNull::from(Box::leak(Box::new(Block { head, caller_slot: self.slot, slots, codelet })));
        // SAFETY: the block was just made.
        (block.cast(), unsafe { NonNull::new_unchecked(&raw mut (*block.as_ptr()).slots) })
    }
}

impl<S, T, F: FnOnce(&mut Worker, Continuation<T>, S)> Block<S, T, F> {
    /// # Safety
    ///
    /// `head` is that of a block of this type, which the caller owns alone.
    unsafe fn fire(head: NonNull<Head>, worker: &mut Worker) {
        // SAFETY: as above.
        let Self { head, caller_slot, slots, codelet } = *unsafe { Box::from_raw(head.cast().as_ptr()) };
        worker.refund(size_of::<Self>() + size_of::<Job>());
        codelet(
            worker,
            Continuation { share: head.caller, slot: caller_slot, invariant: PhantomData },
            slots,
        );
    }

    /// # Safety
    ///
    /// As for `fire`.
    unsafe fn discard(head: NonNull<Head>) -> Option<Share> {
        // SAFETY: as above.
        let mut block: Box<Self> = unsafe { Box::from_raw(head.cast().as_ptr()) };
        let caller = block.head.caller.take();
        drop_quietly(|| drop(block));
        caller
    }
}

impl Share {
    #[inline]
    fn give_up(self) -> Option<Enabled> {
        let head = ManuallyDrop::new(self).0;
        // SAFETY: a share keeps its block alive. Once it is counted, only the last may touch the block.
        unsafe { &(*head.as_ptr()).missing }.signal_once().then(|| Enabled(head))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        drop(Share(self.0).give_up());
    }
}

impl Enabled {
    #[inline]
    fn fire(self, worker: &mut Worker) {
        let head = ManuallyDrop::new(self).0;
        // SAFETY: `self` owned the block alone, and the function is the block's own.
        unsafe { (head.as_ref().fire)(head, worker) }
    }
}

impl Drop for Enabled {
    fn drop(&mut self) {
        let mut next = Some(self.0);
        while let Some(head) = next {
            // SAFETY: the block has no shares left, and the function is its own.
            let caller = unsafe { (head.as_ref().discard)(head) };
            next = caller.and_then(Share::give_up).map(|block| ManuallyDrop::new(block).0);
        }
    }
}
