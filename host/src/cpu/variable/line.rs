//! The state machine of both kinds of variable: a full/empty slot, and the line of those who wait at it.
//!
//! While the slot is empty the line holds only consumers, and while it is full only producers. The bad
//! interleaving is for the slot to change between a look at it and joining the line. It cannot, since the two
//! happen under one lock. A waiter is served and woken under that lock too, so one who has given up either finds
//! itself still in line or finds that it has been served.

use std::{collections::VecDeque, sync::OnceLock, time::Duration};

use super::super::{
    bell::Bell,
    sync::{Arc, Mutex, MutexGuard, lock},
};

/// Holds what a waiting producer offers, or what a waiting consumer is given.
pub(crate) type Mailbox<T> = Arc<Mutex<Option<T>>>;

/// `C` is a parked codelet.
pub(crate) enum Waiter<C> {
    Codelet(C),
    Thread(Arc<Bell>),
}

pub(crate) struct State<T, C> {
    pub slot: Option<T>,
    pub waiting: VecDeque<(Waiter<C>, Mailbox<T>)>,
    pub ports: usize,
}

/// A producer-consumer variable.
pub(crate) struct Line<T, C>(Mutex<State<T, C>>);

/// A single-assignment variable. Its readers wait in a line that is never full.
pub(crate) struct Once<T, C> {
    pub value: OnceLock<T>,
    pub readers: Line<(), C>,
}

impl<C> Waiter<C> {
    fn wake(self, resume: impl FnOnce(C)) {
        match self {
            Self::Codelet(codelet) => resume(codelet),
            Self::Thread(bell) => bell.ring(),
        }
    }
}

impl<T, C> State<T, C> {
    /// Empties the slot, if it is full, and refills it from the first producer in line.
    pub fn take(&mut self, resume: impl FnOnce(C)) -> Option<T> {
        let value = self.slot.take()?;
        if let Some((producer, mailbox)) = self.waiting.pop_front() {
            self.slot = lock(&mailbox).take();
            producer.wake(resume);
        }
        Some(value)
    }

    /// Gives `value` to the first consumer in line, or else to the slot. Gives it back if the slot is full.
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

impl<T, C> Line<T, C> {
    pub fn new(slot: Option<T>) -> Self {
        Self(Mutex::new(State { slot, waiting: VecDeque::new(), ports: 0 }))
    }

    pub fn lock(&self) -> MutexGuard<'_, State<T, C>> {
        lock(&self.0)
    }

    pub fn take_within(&self, limit: Duration, resume: impl FnOnce(C)) -> Option<T> {
        let mut state = self.lock();
        state.take(resume).or_else(|| self.stand_in_line(state, None, limit))
    }

    pub fn put_within(&self, value: T, limit: Duration, resume: impl FnOnce(C)) -> Result<(), T> {
        let mut state = self.lock();
        let Err(value) = state.put(value, resume) else { return Ok(()) };
        self.stand_in_line(state, Some(value), limit).map_or(Ok(()), Err)
    }

    /// Waits with `held` in a mailbox until served or out of time, and returns what is in it then.
    fn stand_in_line(
        &self,
        mut state: MutexGuard<State<T, C>>,
        held: Option<T>,
        limit: Duration,
    ) -> Option<T> {
        let (bell, mailbox) = (Arc::new(Bell::default()), Arc::new(Mutex::new(held)));
        state.waiting.push_back((Waiter::Thread(bell.clone()), mailbox.clone()));
        drop(state);
        if !bell.wait(limit) {
            self.lock().waiting.retain(|(_, other)| !Arc::ptr_eq(other, &mailbox));
        }
        lock(&mailbox).take()
    }
}

impl<T, C> Once<T, C> {
    pub fn new() -> Self {
        Self { value: OnceLock::new(), readers: Line::new(None) }
    }

    /// Wakes every reader. Gives `value` back if the variable has one.
    pub fn write(&self, value: T, mut resume: impl FnMut(C)) -> Result<(), T> {
        self.value.set(value)?;
        let mut state = self.readers.lock();
        std::mem::take(&mut state.waiting).into_iter().for_each(|(reader, _)| reader.wake(&mut resume));
        Ok(())
    }

    /// The value, or else the line to join. A write that this misses has yet to take the lock.
    pub fn read(&self) -> Result<&T, MutexGuard<'_, State<(), C>>> {
        self.value.get().ok_or(()).or_else(|()| {
            let state = self.readers.lock();
            self.value.get().ok_or(state)
        })
    }

    pub fn read_within(&self, limit: Duration) -> Option<&T> {
        if let Err(state) = self.read() {
            self.readers.stand_in_line(state, None, limit);
        }
        self.value.get()
    }
}
