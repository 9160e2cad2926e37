//! A variable with a full/empty bit.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::Open;
use super::parking::{Name, Parked, Variable};
use super::wait_queue::{Mailbox, WaitQueue};
use crate::cpu::sync::{Arc, Mutex, lock};
use crate::cpu::{End, Frame};
use crate::{Error, Result};

/// A variable that is full or empty. A put waits until it is empty, and a take until it is full, each in the
/// order of arrival. Clones are the same variable.
///
/// Codelets use [`Frame::put`] and [`Frame::take`]. Other threads use a [`Port`].
pub struct ProducerConsumer<T>(Arc<Shared<T>>);

/// An outside thread's access to a [`ProducerConsumer`]. Its calls spin briefly, and then block.
///
/// While it exists, a run that waits for the variable is not [stalled](Error::Stalled).
pub struct Port<T: Send>(Open<Shared<T>>);

struct Shared<T> {
    name: Name,
    wait_queue: WaitQueue<T, Parked>,
}

impl<T: Send> Variable for Shared<T> {
    type Token = T;

    fn name(&self) -> &Name {
        &self.name
    }

    fn wait_queue(&self) -> &WaitQueue<T, Parked> {
        &self.wait_queue
    }
}

impl<T: Send> ProducerConsumer<T> {
    /// A variable that is full if it is given a value. Errors name it by where it was made.
    #[track_caller]
    pub fn new(value: Option<T>) -> Self {
        Self(Arc::new(Shared { name: Name::MadeAt(Location::caller()), wait_queue: WaitQueue::new(value) }))
    }

    /// A variable that starts with `value`, and has a name for errors to use.
    pub fn named(name: impl Into<Cow<'static, str>>, value: Option<T>) -> Self {
        Self(Arc::new(Shared { name: Name::Given(name.into()), wait_queue: WaitQueue::new(value) }))
    }

    /// Lets an outside thread put and take. Call this before a run can wait for the variable.
    pub fn port(&mut self) -> Port<T> {
        Port(Open::new(&self.0))
    }
}

impl<T: Send> Port<T> {
    /// Fills the variable once it is empty, or gives `value` back after `limit`.
    pub fn put(&self, value: T, limit: Duration) -> Result<(), T> {
        self.0.0.wait_queue.put_within(value, limit, |parked| parked.resume(None))
    }

    /// Empties the variable once it is full, or fails after `limit`.
    pub fn take(&self, limit: Duration) -> Result<T> {
        self.0.0.wait_queue.take_within(limit, |parked| parked.resume(None)).ok_or(Error::TimedOut(limit))
    }
}

impl<'env, R: Send + 'env> Frame<'_, 'env, R> {
    /// Fills `variable` once it is empty, and goes on in `then`.
    #[track_caller]
    pub fn put<T: Send + 'env>(
        self,
        variable: &ProducerConsumer<T>,
        value: T,
        then: impl FnOnce(Frame<'_, 'env, R>) -> End + Send + 'env,
    ) -> End {
        let mut state = variable.0.wait_queue.lock();
        let Err(value) = state.put(value, |parked| parked.resume(Some(self.worker))) else {
            return self.go_on(then);
        };
        let waiting = (Frame::job(self.worker, self.caller, then), Arc::new(Mutex::new(Some(value))));
        // SAFETY: the run ends within `'env`, which `T` outlives.
        unsafe { self.worker.slot.parking.park(&variable.0, state, "put into", waiting) };
        End(())
    }

    /// Empties `variable` once it is full, and goes on in `then` with its value.
    #[track_caller]
    pub fn take<T: Send + 'env>(
        self,
        variable: &ProducerConsumer<T>,
        then: impl FnOnce(Frame<'_, 'env, R>, T) -> End + Send + 'env,
    ) -> End {
        let mut state = variable.0.wait_queue.lock();
        if let Some(value) = state.take(|parked| parked.resume(Some(self.worker))) {
            return self.go_on(move |frame| then(frame, value));
        }
        let mailbox = Mailbox::default();
        let delivered = mailbox.clone();
        let job = Frame::job(self.worker, self.caller, move |frame| {
            let value = lock(&delivered).take();
            then(frame, value.expect("a consumer is served before it is woken"))
        });
        // SAFETY: the run ends within `'env`, which `T` outlives.
        unsafe { self.worker.slot.parking.park(&variable.0, state, "take from", (job, mailbox)) };
        End(())
    }
}

impl<T> Clone for ProducerConsumer<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send> Clone for Port<T> {
    fn clone(&self) -> Self {
        Self(Open::new(&self.0.0))
    }
}

impl<T> fmt::Debug for ProducerConsumer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ProducerConsumer({})", self.0.name)
    }
}

impl<T: Send> fmt::Debug for Port<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Port({})", self.0.0.name)
    }
}
