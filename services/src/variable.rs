//! A full/empty variable in a region.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use taskfront::cpu::{End, Frame, SingleAssignment};

use crate::endpoint::Open;
use crate::layout::Condition;
use crate::waiters::{self, Outcome, Ticket};
use crate::{Error, Result};

/// How long a waiter spins before it gives its thread up: about what that and being woken would cost.
const SPIN: Duration = Duration::from_micros(20);
/// The same, just after this side has woken the other. With less, each side would be asleep by the time of the other's answer, for ever.
const SPIN_AFTER_WAKING: Duration = Duration::from_micros(300);
/// The attempts between two readings of the clock.
const ATTEMPTS: u32 = 64;

/// A variable that is empty, or full with a `u32`. A put waits until it is empty, and a take until it is full. Each side's
/// waiters are served in order of arrival. Clones are the same variable, and keep its region open.
///
/// A take sees what was written to the region's buffers before the put. **The value may be anything that the other process chooses.**
#[derive(Clone)]
pub struct Variable {
    pub(crate) region: Arc<Open>,
    pub(crate) number: u32,
}

/// A wait that has left its thread. Once it has been dropped with its run, it takes no value.
struct Parked {
    region: Arc<Open>,
    ticket: Ticket,
    outcome: SingleAssignment<Outcome>,
    limit: Duration,
}

impl Parked {
    fn result(&self, outcome: Outcome) -> Result<u32> {
        match outcome {
            Outcome::Served(value) => Ok(value),
            Outcome::TimedOut => Err(Error::TimedOut(self.limit)),
            Outcome::PeerGone => Err(Error::PeerGone),
        }
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        if self.outcome.get().is_none() {
            self.region.endpoint.abandon(self.ticket);
        }
    }
}

impl Variable {
    /// Empties the variable once it is full, and goes on in `then` with its value. If the `limit` passes or the other process
    /// goes first, `then` gets the error. If the run is cancelled just as the value is taken, the value is dropped with `then`.
    pub fn take<'env, R: Send + 'env>(
        &self,
        frame: Frame<'_, 'env, R>,
        limit: Duration,
        then: impl FnOnce(Frame<'_, 'env, R>, Result<u32>) -> End + Send + 'env,
    ) -> End {
        self.go_on(frame, None, limit, then)
    }

    /// Fills the variable with `value` once it is empty, and goes on in `then`, which may get the same errors.
    pub fn put<'env, R: Send + 'env>(
        &self,
        frame: Frame<'_, 'env, R>,
        value: u32,
        limit: Duration,
        then: impl FnOnce(Frame<'_, 'env, R>, Result<()>) -> End + Send + 'env,
    ) -> End {
        self.go_on(frame, Some(value), limit, |frame, result| then(frame, result.map(drop)))
    }

    /// The form of [`Self::take`] for a thread that is not running a codelet.
    pub fn take_blocking(&self, limit: Duration) -> Result<u32> {
        self.block(None, limit)
    }

    /// The form of [`Self::put`] for a thread that is not running a codelet.
    pub fn put_blocking(&self, value: u32, limit: Duration) -> Result<()> {
        self.block(Some(value), limit).map(drop)
    }

    fn go_on<'env, R: Send + 'env>(
        &self,
        frame: Frame<'_, 'env, R>,
        given: Option<u32>,
        limit: Duration,
        then: impl FnOnce(Frame<'_, 'env, R>, Result<u32>) -> End + Send + 'env,
    ) -> End {
        match self.spin_or_park(given, limit) {
            // A peer that always answers at once must not keep this thread from other codelets.
            Ok(value) => frame.yield_now(move |frame| then(frame, Ok(value))),
            Err(parked) => {
                frame.read(&parked.outcome.clone(), move |frame, outcome| then(frame, parked.result(outcome)))
            }
        }
    }

    fn block(&self, given: Option<u32>, limit: Duration) -> Result<u32> {
        self.spin_or_park(given, limit).or_else(|parked| {
            // The timer keeps the limit.
            parked.result(parked.outcome.wait(Duration::MAX).map_or(Outcome::TimedOut, |&outcome| outcome))
        })
    }

    /// Puts what is `given`, or else takes. If that cannot be done within a brief spin, it leaves the wait to the daemon.
    fn spin_or_park(&self, given: Option<u32>, limit: Duration) -> Result<u32, Parked> {
        let (endpoint, condition) =
            (&self.region.endpoint, Condition { variable: self.number, is_taking: given.is_none() });
        let (given, mut started) = (given.unwrap_or(0), None);
        while !endpoint.must_queue(condition) {
            for _ in 0..ATTEMPTS {
                if let Some(value) = endpoint.attempt(condition, given) {
                    return Ok(value);
                }
                std::hint::spin_loop();
            }
            let first = || {
                (
                    Instant::now(),
                    if endpoint.has_woken_peer.swap(false, Relaxed) { SPIN_AFTER_WAKING } else { SPIN },
                )
            };
            let (started, spin) = *started.get_or_insert_with(first);
            if started.elapsed() >= spin.min(limit) {
                break;
            } else if spin > SPIN {
                // The threads that are waking may need this core.
                std::thread::yield_now();
            }
        }
        let deadline = waiters::deadline(started.map_or_else(Instant::now, |(started, _)| started), limit);
        let mut outcome = SingleAssignment::new();
        let ticket = endpoint.wait(condition, given, deadline, outcome.writer());
        Err(Parked { region: self.region.clone(), ticket, outcome, limit })
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Variable").field(&self.number).finish()
    }
}
