//! A variable that is written once and read by any number.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::Open;
use super::parking::{Name, Parked, Variable};
use super::wait_queue::{Mailbox, Once, WaitQueue};
use crate::cpu::sync::Arc;
use crate::cpu::worker::Worker;
use crate::cpu::{End, Frame};
use crate::{Error, Result};

/// A variable that is written once. Reads that come early wait for the write. Clones are the same variable.
///
/// Codelets use [`Frame::read`] and [`Frame::write`]. Other threads use [`Self::wait`] and a [`Writer`].
pub struct SingleAssignment<T>(Arc<Shared<T>>);

/// An outside thread's right to write a [`SingleAssignment`].
///
/// While it exists, a run that waits for the variable is not [stalled](Error::Stalled).
pub struct Writer<T: Send + Sync>(Open<Shared<T>>);

struct Shared<T> {
    name: Name,
    once: Once<T, Parked>,
}

impl<T: Send + Sync> Variable for Shared<T> {
    type Token = ();

    fn name(&self) -> &Name {
        &self.name
    }

    fn wait_queue(&self) -> &WaitQueue<(), Parked> {
        &self.once.readers
    }
}

impl<T> Shared<T> {
    fn write(&self, value: T, mut waker: Option<&mut Worker>) -> Result<()> {
        let written = self.once.write(value, |parked| parked.resume(waker.as_deref_mut()));
        written.map_err(|_| Error::SecondWrite { variable: self.name.to_string() })
    }
}

impl<T: Send + Sync> SingleAssignment<T> {
    /// An empty variable, which errors name by where it was made.
    #[track_caller]
    pub fn new() -> Self {
        Self(Arc::new(Shared { name: Name::MadeAt(Location::caller()), once: Once::new() }))
    }

    /// An empty variable with a name for errors to use.
    pub fn named(name: impl Into<Cow<'static, str>>) -> Self {
        Self(Arc::new(Shared { name: Name::Given(name.into()), once: Once::new() }))
    }

    /// The value, if it has been written. This takes no lock and writes nothing.
    pub fn get(&self) -> Option<&T> {
        self.0.once.value.get()
    }

    /// For an outside thread: spins briefly and then blocks until the write, or fails after `limit`.
    pub fn wait(&self, limit: Duration) -> Result<&T> {
        self.0.once.read_within(limit).ok_or(Error::TimedOut(limit))
    }

    /// Lets an outside thread write. Call this before a run can wait for the variable.
    pub fn writer(&mut self) -> Writer<T> {
        Writer(Open::new(&self.0))
    }
}

impl<T: Send + Sync> Writer<T> {
    /// Writes the variable and wakes its readers, or fails with [`Error::SecondWrite`].
    pub fn write(self, value: T) -> Result<()> {
        self.0.0.write(value, None)
    }
}

impl<'env, R: Send + 'env> Frame<'_, 'env, R> {
    /// Writes `variable` and wakes its readers. If it had a value, the run ends with [`Error::SecondWrite`].
    pub fn write<T: Send + Sync>(&mut self, variable: &SingleAssignment<T>, value: T) {
        if let Err(error) = variable.0.write(value, Some(self.worker)) {
            self.worker.fail(error);
        }
    }

    /// Goes on in `then` with the value of `variable`, once it has one.
    #[track_caller]
    pub fn read<T: Clone + Send + Sync + 'env>(
        self,
        variable: &SingleAssignment<T>,
        then: impl FnOnce(Frame<'_, 'env, R>, T) -> End + Send + 'env,
    ) -> End {
        let state = match variable.0.once.read() {
            Ok(value) => {
                let value = value.clone();
                return self.go_on(move |frame| then(frame, value));
            }
            Err(state) => state,
        };
        let awaited = variable.clone();
        let job = Frame::job(self.worker, self.caller, move |frame| {
            then(frame, awaited.get().expect("it was written").clone())
        });
        let waiting = (job, Mailbox::default());
        // SAFETY: the run ends within `'env`, which `T` outlives.
        unsafe { self.worker.slot.parking.park(&variable.0, state, "read", waiting) };
        End(())
    }
}

impl<T: Send + Sync> Default for SingleAssignment<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for SingleAssignment<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: fmt::Debug> fmt::Debug for SingleAssignment<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SingleAssignment").field(&self.0.once.value.get()).finish()
    }
}

impl<T: Send + Sync> fmt::Debug for Writer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Writer({})", self.0.0.name)
    }
}
