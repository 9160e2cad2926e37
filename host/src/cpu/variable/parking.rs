//! Codelets that wait at variables, and how their run finds them again.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::sync::{MutexGuard, Weak};

use super::wait_queue::{Mailbox, State, WaitQueue, Waiter};
use crate::core::error::Stall;
use crate::core::panics::drop_quietly;
use crate::cpu::job::Job;
use crate::cpu::registry::Registry;
use crate::cpu::sync::{Arc, Mutex, lock};
use crate::cpu::worker::Worker;

/// What errors call a variable.
pub(super) enum Name {
    Given(Cow<'static, str>),
    MadeAt(&'static Location<'static>),
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given(name) => write!(f, "variable {name:?}"),
            Self::MadeAt(place) => write!(f, "the variable made at {place}"),
        }
    }
}

/// A continuation in a variable's queue.
pub(super) struct Parked {
    job: Job,
    parking: Arc<Parking>,
    /// As in "waits to read".
    verb: &'static str,
    place: &'static Location<'static>,
}

impl Parked {
    /// Queues the codelet in its own run. The variable must be locked, which keeps that run from ending.
    pub fn resume(self, waker: Option<&mut Worker>) {
        match waker {
            Some(worker) if self.parking.registry.as_ptr() == Arc::as_ptr(&worker.registry) => {
                worker.push(self.job)
            }
            _ => self.parking.registry().inject(self.job),
        }
    }
}

/// Either kind of variable.
pub(super) trait Variable: Send + Sync {
    type Token;
    fn name(&self) -> &Name;
    fn wait_queue(&self) -> &WaitQueue<Self::Token, Parked>;
}

/// What runs and ports need of a variable, whatever its type.
pub(super) trait AnyVariable: Send + Sync {
    /// `None` if no codelet from `parking` waits here. Otherwise, whether the variable has a port.
    fn hope_for(&self, parking: &Parking) -> Option<bool>;
    fn evict(&self, parking: &Parking, stall: &mut Stall);
    fn open_port(&self);
    fn close_port(&self);
}

impl<V: Variable> AnyVariable for V {
    fn hope_for(&self, parking: &Parking) -> Option<bool> {
        let state = self.wait_queue().lock();
        state.waiting.iter().any(|(waiter, _)| parking.has(waiter)).then_some(state.ports > 0)
    }

    fn evict(&self, parking: &Parking, stall: &mut Stall) {
        let mut state = self.wait_queue().lock();
        let (evicted, others) = state.waiting.drain(..).partition(|(waiter, _)| parking.has(waiter));
        state.waiting = others;
        drop(state);
        for waiting in evicted {
            if let (Waiter::Codelet(Parked { verb, place, .. }), _) = &waiting {
                stall.add(|| format!("the codelet at {place} waits to {verb} {}", self.name()));
            }
            drop_quietly(|| drop(waiting));
        }
    }

    fn open_port(&self) {
        self.wait_queue().lock().ports += 1;
    }

    fn close_port(&self) {
        let mut state = self.wait_queue().lock();
        state.ports -= 1;
        if state.ports == 0 {
            for (waiter, _) in &state.waiting {
                if let Waiter::Codelet(parked) = waiter {
                    // It may now find that it has stalled.
                    parked.parking.registry().sleep.wake_lead();
                }
            }
        }
    }
}

/// The variables at which one worker slot's codelets have parked.
pub(in crate::cpu) struct Parking {
    registry: Weak<Registry>,
    /// By address. These borrow for the run's `'env`, and `evict` empties the map before that ends.
    variables: Mutex<HashMap<usize, Arc<dyn AnyVariable>>>,
}

impl Parking {
    pub fn new(registry: Weak<Registry>) -> Self {
        Self { registry, variables: Mutex::default() }
    }

    fn registry(&self) -> Arc<Registry> {
        self.registry.upgrade().expect("a run evicts its codelets before it ends")
    }

    fn has(&self, waiter: &Waiter<Parked>) -> bool {
        matches!(waiter, Waiter::Codelet(parked) if std::ptr::eq(&*parked.parking, self))
    }

    /// Puts `job` in the queue of `variable`, whose `state` is locked.
    ///
    /// # Safety
    ///
    /// The run must end while all that `V` borrows is alive.
    #[track_caller]
    pub(super) unsafe fn park<V: Variable>(
        self: &Arc<Self>,
        variable: &Arc<V>,
        mut state: MutexGuard<State<V::Token, Parked>>,
        verb: &'static str,
        (job, mailbox): (Job, Mailbox<V::Token>),
    ) {
        let parked = Parked { job, parking: self.clone(), verb, place: Location::caller() };
        state.waiting.push_back((Waiter::Codelet(parked), mailbox));
        drop(state);

        let mut variables = lock(&self.variables);
        variables.entry(Arc::as_ptr(variable).addr()).or_insert_with(|| {
            // SAFETY: the run ends while `V`'s borrows are alive, and `evict` then drops this handle.
            unsafe {
                std::mem::transmute::<Arc<dyn AnyVariable + '_>, Arc<dyn AnyVariable>>(variable.clone())
            }
        });
        // Forget the variables that have been served, so that memory follows what waits now.
        if variables.len() == variables.capacity() {
            let served: Vec<_> =
                variables.extract_if(|_, variable| variable.hope_for(self).is_none()).collect();
            let still_waiting = variables.len();
            variables.reserve(still_waiting + 1);
            drop(variables);
            drop(served);
        }
    }

    /// Whether an outside thread may yet wake one of the codelets.
    pub fn awaits_a_port(&self) -> bool {
        lock(&self.variables).values().any(|variable| variable.hope_for(self) == Some(true))
    }

    /// Drops the codelets, and lists what they waited for.
    pub fn evict(&self, stall: &mut Stall) {
        let variables = std::mem::take(&mut *lock(&self.variables));
        for variable in variables.into_values() {
            variable.evict(self, stall);
            drop_quietly(|| drop(variable));
        }
    }
}
