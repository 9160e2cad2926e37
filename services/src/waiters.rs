//! The waiters of one side, in its private memory.
//!
//! A waiter ends only by being removed from here, which happens once. So whatever handles arrive, no codelet goes on twice.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use taskfront::cpu::Writer;

use crate::layout::Condition;

/// How a wait has ended. A put that has succeeded has the value that it gave.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    Served(u32),
    TimedOut,
    PeerGone,
}

/// Names a waiter. Tickets are given out in order of arrival.
pub type Ticket = (Condition, u64);

struct Waiter {
    /// What it is to put.
    given: u32,
    deadline: Instant,
    /// Writing this makes its codelet ready.
    outcome: Writer<Outcome>,
}

#[derive(Default)]
struct Queue {
    waiters: BTreeMap<u64, Waiter>,
    /// The serial number of the one handle that is now valid for the first of them.
    posted: Option<u64>,
}

#[derive(Default)]
pub struct Waiters {
    /// No queue is empty.
    queues: HashMap<Condition, Queue>,
    deadlines: BTreeSet<(Instant, u64)>,
    conditions: HashMap<u64, Condition>,
    arrivals: u64,
}

/// The end of a wait of this `limit` that has `started`. One of more than a century is cut to that.
pub fn deadline(started: Instant, limit: Duration) -> Instant {
    started + limit.min(Duration::from_secs(1 << 32))
}

impl Waiters {
    pub fn add(
        &mut self,
        condition: Condition,
        given: u32,
        deadline: Instant,
        outcome: Writer<Outcome>,
    ) -> Ticket {
        self.arrivals += 1;
        self.queues
            .entry(condition)
            .or_default()
            .waiters
            .insert(self.arrivals, Waiter { given, deadline, outcome });
        self.deadlines.insert((deadline, self.arrivals));
        self.conditions.insert(self.arrivals, condition);
        (condition, self.arrivals)
    }

    /// Removes the waiter, if it is still there, and gives what makes it ready.
    pub fn remove(&mut self, (condition, arrival): Ticket) -> Option<Writer<Outcome>> {
        let queue = self.queues.get_mut(&condition)?;
        let waiter = queue.waiters.remove(&arrival)?;
        if queue.waiters.is_empty() {
            self.queues.remove(&condition);
        }
        self.deadlines.remove(&(waiter.deadline, arrival));
        self.conditions.remove(&arrival);
        Some(waiter.outcome)
    }

    /// The first waiter for a `condition`, and what it is to put.
    pub fn first(&self, condition: Condition) -> Option<(Ticket, u32)> {
        let (&arrival, waiter) = self.queues.get(&condition)?.waiters.first_key_value()?;
        Some(((condition, arrival), waiter.given))
    }

    /// The waiter whose deadline is the earliest, with that.
    pub fn most_urgent(&self) -> Option<(Ticket, Instant)> {
        self.deadlines.first().map(|&(deadline, arrival)| ((self.conditions[&arrival], arrival), deadline))
    }

    pub fn conditions(&self) -> Vec<Condition> {
        self.queues.keys().copied().collect()
    }

    /// The serial number of the valid handle of a `condition` that has waiters.
    pub fn posted(&mut self, condition: Condition) -> Option<&mut Option<u64>> {
        self.queues.get_mut(&condition).map(|queue| &mut queue.posted)
    }
}
