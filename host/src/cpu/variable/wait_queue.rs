//! The state machine of both kinds of variable: a full/empty slot, and the queue of those who wait at it.
//!
//! While the slot is empty the queue holds only consumers, and while it is full only producers. The bad
//! interleaving is for the slot to change between a look at it and joining the queue. It cannot, since the two
//! happen under one lock. A waiter is served and woken under that lock too, so one who has given up either finds
//! itself still in the queue or finds that it has been served.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::time::Duration;

use web_time::Instant;

use super::super::sync::{Arc, Mutex, MutexGuard, Parker, SPINS, Unparker, lock, spin_loop};

/// Holds what a waiting producer offers, or what a waiting consumer is given.
pub(crate) type Mailbox<T> = Arc<Mutex<Option<T>>>;

/// `C` is a parked codelet.
pub(crate) enum Waiter<C> {
    Codelet(C),
    Thread(Unparker),
}

pub(crate) struct State<T, C> {
    pub slot: Option<T>,
    pub waiting: VecDeque<(Waiter<C>, Mailbox<T>)>,
    pub ports: usize,
}

/// A producer-consumer variable.
pub(crate) struct WaitQueue<T, C>(Mutex<State<T, C>>);

/// A single-assignment variable. Its readers wait in a queue that is never full.
pub(crate) struct Once<T, C> {
    pub value: OnceLock<T>,
    pub readers: WaitQueue<(), C>,
}

impl<C> Waiter<C> {
    fn wake(self, resume: impl FnOnce(C)) {
        match self {
            Self::Codelet(codelet) => resume(codelet),
            Self::Thread(thread) => thread.unpark(),
        }
    }
}

impl<T, C> State<T, C> {
    /// Empties the slot, if it is full, and refills it from the first producer in the queue.
    pub fn take(&mut self, resume: impl FnOnce(C)) -> Option<T> {
        let value = self.slot.take()?;
        if let Some((producer, mailbox)) = self.waiting.pop_front() {
            self.slot = lock(&mailbox).take();
            producer.wake(resume);
        }
        Some(value)
    }

    /// Gives `value` to the first consumer in the queue, or else to the slot. Gives it back if the slot is full.
    pub fn put(&mut self, value: T, resume: impl FnOnce(C)) -> Result<(), T> {
        if self.slot.is_some() {
            return Err(value);
        }
        match self.waiting.pop_front() {
            Some((consumer, mailbox)) => {
                *lock(&mailbox) = Some(value);
                consumer.wake(resume);
            }
            None => self.slot = Some(value),
        }
        Ok(())
    }
}

impl<T, C> WaitQueue<T, C> {
    pub fn new(slot: Option<T>) -> Self {
        Self(Mutex::new(State { slot, waiting: VecDeque::new(), ports: 0 }))
    }

    pub fn lock(&self) -> MutexGuard<'_, State<T, C>> {
        lock(&self.0)
    }

    pub fn take_within(&self, limit: Duration, resume: impl FnOnce(C)) -> Option<T> {
        let mut state = self.lock();
        state.take(resume).or_else(|| self.wait(state, None, limit))
    }

    pub fn put_within(&self, value: T, limit: Duration, resume: impl FnOnce(C)) -> Result<(), T> {
        let mut state = self.lock();
        let Err(value) = state.put(value, resume) else { return Ok(()) };
        self.wait(state, Some(value), limit).map_or(Ok(()), Err)
    }

    /// Waits with `held` in a mailbox until served or out of time, and returns what is in it then.
    fn wait(&self, mut state: MutexGuard<State<T, C>>, held: Option<T>, limit: Duration) -> Option<T> {
        let (parker, mailbox, started) = (Parker::new(), Arc::new(Mutex::new(held)), Instant::now());
        state.waiting.push_back((Waiter::Thread(parker.unparker().clone()), mailbox.clone()));
        drop(state);
        // Whoever serves this thread drops the queue's handle to the mailbox, before it unlocks the queue.
        let is_queued = || Arc::strong_count(&mailbox) > 1;
        (0..SPINS).take_while(|_| is_queued() && !limit.is_zero()).for_each(|_| spin_loop());
        let mut state = self.lock();
        while is_queued() && started.elapsed() < limit {
            drop(state);
            parker.park_timeout(limit.saturating_sub(started.elapsed()));
            state = self.lock();
        }
        state.waiting.retain(|(_, other)| !Arc::ptr_eq(other, &mailbox));
        lock(&mailbox).take()
    }
}

impl<T, C> Once<T, C> {
    pub fn new() -> Self {
        Self { value: OnceLock::new(), readers: WaitQueue::new(None) }
    }

    /// Wakes every reader. Gives `value` back if the variable has one.
    pub fn write(&self, value: T, mut resume: impl FnMut(C)) -> Result<(), T> {
        self.value.set(value)?;
        let mut state = self.readers.lock();
        std::mem::take(&mut state.waiting).into_iter().for_each(|(reader, _)| reader.wake(&mut resume));
        Ok(())
    }

    /// The value, or else the queue to join. A write that this misses has yet to take the lock.
    pub fn read(&self) -> Result<&T, MutexGuard<'_, State<(), C>>> {
        self.value.get().ok_or(()).or_else(|()| {
            let state = self.readers.lock();
            self.value.get().ok_or(state)
        })
    }

    pub fn read_within(&self, limit: Duration) -> Option<&T> {
        if let Err(state) = self.read() {
            self.readers.wait(state, None, limit);
        }
        self.value.get()
    }
}
