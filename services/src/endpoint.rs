//! One side's end of a region: how its waiters are served, its daemon and its timer.
//!
//! A waiter that has stopped spinning joins a private queue, and the region gets a sealed handle for the first of that queue.
//! When the other side changes the variable, it moves the handle to this side's indirect queue. The daemon opens the handle,
//! and tries the variable for the waiter. So a handle only ever causes an attempt:
//!
//! | The other side | What happens |
//! |---|---|
//! | Forges or damages a handle | It does not open, and is dropped |
//! | Repeats one | Its serial number is no longer the posted one, so it is dropped |
//! | Moves one early, or from another slot | The attempt fails, and a new handle is posted |
//! | Keeps one, or floods the queue | The timer ends the wait at its deadline. Handles are opened outside the lock |
//! | Makes the daemon block, as by passing it a file that is slow to close | The same. The timer touches nothing that the other side can reach but memory |
//! | Ends | The socket closes, and the daemon ends every wait |

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use taskfront::cpu::Writer;

use crate::handle::{Handle, Sealer};
use crate::layout::Condition;
use crate::memory::Memory;
use crate::system::Link;
use crate::waiters::{Outcome, Ticket, Waiters};
use crate::{Result, threads};

pub struct Endpoint {
    pub memory: Memory,
    link: Link,
    sealer: Sealer,
    state: Mutex<State>,
    /// Wakes the timer when its alarm is brought forward, or the region is closed.
    alarm_changed: Condvar,
    /// How many waiters this side has for each condition, by variable and verb. It changes only under the lock.
    waiting: Vec<[AtomicU32; 2]>,
    /// Set once the other side has gone, or this one has been dropped.
    is_closed: AtomicBool,
    /// Set when this side wakes the other's daemon. An answer then takes longer.
    pub has_woken_peer: AtomicBool,
}

struct State {
    waiters: Waiters,
    /// How many handles this side has sealed.
    sealed: u64,
    /// How many handles this side has put on the other's indirect queue.
    tail: u64,
    /// When the timer will wake by itself, if it will.
    alarm: Option<Instant>,
}

/// An endpoint whose daemon and timer are running. They end by themselves once this is dropped.
pub struct Open {
    pub endpoint: Arc<Endpoint>,
}

impl Open {
    pub fn new(memory: Memory, link: Link) -> Result<Self> {
        let open = Self { endpoint: Arc::new(Endpoint::new(memory, link)) };
        let [for_daemon, for_timer] = [(); 2].map(|()| open.endpoint.clone());
        threads::start("taskfront-daemon", move || for_daemon.run_daemon())?;
        threads::start("taskfront-timer", move || for_timer.run_timer())?;
        Ok(open)
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.endpoint.close();
    }
}

impl Endpoint {
    fn new(memory: Memory, link: Link) -> Self {
        Self {
            waiting: (0..memory.layout.variables).map(|_| Default::default()).collect(),
            memory,
            link,
            sealer: Sealer::new(),
            alarm_changed: Condvar::new(),
            state: Mutex::new(State { waiters: Waiters::default(), sealed: 0, tail: 0, alarm: None }),
            is_closed: false.into(),
            has_woken_peer: false.into(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn waiting(&self, condition: Condition) -> &AtomicU32 {
        &self.waiting[condition.variable as usize][usize::from(condition.is_taking)]
    }

    /// Whether a newcomer for this `condition` must queue behind other waiters, or has nobody to wait for.
    pub fn must_queue(&self, condition: Condition) -> bool {
        self.waiting(condition).load(Relaxed) > 0 || self.is_closed.load(Relaxed)
    }

    /// Takes or puts, unless that would have to wait, and wakes whoever can then go on.
    pub fn attempt(&self, condition: Condition, given: u32) -> Option<u32> {
        let value = self.memory.attempt(condition, given)?;
        // This pairs with `wait`, which counts a waiter and then tries the variable. Both are sequentially consistent.
        let has_own_waiters = self.waiting(condition.opposite()).load(SeqCst) > 0;
        let handle = self.memory.unpost(condition.opposite());
        if has_own_waiters || handle.is_some() {
            let mut state = self.lock();
            self.wake_peer(&mut state, handle);
            self.serve(&mut state, condition.variable);
        }
        Some(value)
    }

    /// Adds a waiter, whose `outcome` is written once it has been served or has failed.
    pub fn wait(
        &self,
        condition: Condition,
        given: u32,
        deadline: Instant,
        outcome: Writer<Outcome>,
    ) -> Ticket {
        let mut state = self.lock();
        let ticket = state.waiters.add(condition, given, deadline, outcome);
        self.waiting(condition).fetch_add(1, SeqCst);
        if self.is_closed.load(Relaxed) {
            self.fail_all(&mut state);
            return ticket;
        }
        self.serve(&mut state, condition.variable);
        if state.alarm.is_none_or(|alarm| deadline < alarm) {
            state.alarm = Some(deadline);
            self.alarm_changed.notify_one();
        }
        ticket
    }

    /// Removes a waiter that nobody waits for any more, if it is still there.
    pub fn abandon(&self, ticket: Ticket) {
        self.remove(&mut self.lock(), ticket);
    }

    /// Ends every wait, the timer and the daemon, and lets the other side know.
    fn close(&self) {
        let mut state = self.lock();
        self.is_closed.store(true, Relaxed);
        self.fail_all(&mut state);
        self.alarm_changed.notify_one();
        self.link.shut_down();
    }

    fn remove(&self, state: &mut State, ticket @ (condition, _): Ticket) -> Option<Writer<Outcome>> {
        let outcome = state.waiters.remove(ticket)?;
        if self.waiting(condition).fetch_sub(1, Relaxed) == 1 {
            self.memory.withdraw(condition);
        }
        Some(outcome)
    }

    fn end(&self, state: &mut State, ticket: Ticket, outcome: Outcome) {
        if let Some(writer) = self.remove(state, ticket) {
            writer.write(outcome).expect("a waiter is removed once");
        }
    }

    fn wake_peer(&self, state: &mut State, handle: Option<Handle>) {
        if handle.is_some_and(|handle| self.memory.enqueue(&mut state.tail, handle)) {
            self.link.wake_other_daemon();
            self.has_woken_peer.store(true, Relaxed);
        }
    }

    /// Serves the waiters at a `variable` in order, until those that are left must wait and have their handles posted.
    fn serve(&self, state: &mut State, variable: u32) {
        let conditions = [true, false].map(|is_taking| Condition { variable, is_taking });
        while conditions.into_iter().any(|condition| self.serve_first(state, condition)) {}
    }

    /// Returns whether it has served the first waiter for a `condition`, or has posted a handle and so must try again.
    fn serve_first(&self, state: &mut State, condition: Condition) -> bool {
        let Some((ticket, given)) = state.waiters.first(condition) else { return false };
        if let Some(value) = self.memory.attempt(condition, given) {
            self.end(state, ticket, Outcome::Served(value));
            self.wake_peer(state, self.memory.unpost(condition.opposite()));
            return true;
        }
        let Some(posted @ None) = state.waiters.posted(condition) else { return false };
        state.sealed += 1;
        *posted = Some(state.sealed);
        self.memory.post(condition, self.sealer.seal(condition, state.sealed));
        true
    }

    /// Ends every wait. What the other side put before it went can still be taken.
    fn fail_all(&self, state: &mut State) {
        while let Some((ticket @ (condition, _), _)) = state.waiters.most_urgent() {
            let (first, _) = state.waiters.first(condition).unwrap_or((ticket, 0));
            let taken = condition.is_taking.then(|| self.memory.attempt(condition, 0)).flatten();
            self.end(state, first, taken.map_or(Outcome::PeerGone, Outcome::Served));
        }
    }

    /// The daemon, which runs until either side closes the region.
    fn run_daemon(&self) {
        let mut head = 0;
        loop {
            match self.memory.dequeue(&mut head) {
                Some(handles) => handles
                    .into_iter()
                    .filter_map(|handle| self.sealer.open(handle))
                    .for_each(|opened| self.wake(opened)),
                // Some have been lost, so every waiter tries again.
                None => self.wake_all(),
            }
            if !self.link.sleep(self.memory.fall_asleep(head)) {
                return self.close();
            }
        }
    }

    /// Serves the waiters of a handle that has been opened, if it is still the posted one.
    fn wake(&self, (condition, serial): (Condition, u64)) {
        let mut state = self.lock();
        if state
            .waiters
            .posted(condition)
            .and_then(|posted| posted.take_if(|posted| *posted == serial))
            .is_some()
        {
            self.serve(&mut state, condition.variable);
        }
    }

    fn wake_all(&self) {
        let conditions = self.lock().waiters.conditions();
        for condition in conditions {
            let mut state = self.lock();
            state.waiters.posted(condition).map(Option::take);
            self.serve(&mut state, condition.variable);
        }
    }

    /// The timer, which ends each wait that is overdue, until the region is closed.
    fn run_timer(&self) {
        let mut state = self.lock();
        while !self.is_closed.load(Relaxed) {
            let now = Instant::now();
            match state.waiters.most_urgent() {
                Some((ticket, deadline)) if deadline <= now => {
                    self.end(&mut state, ticket, Outcome::TimedOut)
                }
                next => {
                    // An alarm that is no longer needed is kept, so that the next waiter need not set one.
                    let kept = state.alarm.filter(|&alarm| alarm > now);
                    state.alarm = next.map(|(_, deadline)| deadline).into_iter().chain(kept).min();
                    let time = state.alarm.map_or(Duration::MAX, |alarm| alarm - now);
                    state = self
                        .alarm_changed
                        .wait_timeout(state, time)
                        .unwrap_or_else(PoisonError::into_inner)
                        .0;
                }
            }
        }
    }
}
