//! The firing rule, and the life of a codelet in a run.
//!
//! A codelet is *dormant* while an input arc is empty, and *enabled* once none is. It is *ready*, and queued, once
//! it also has room on every output arc and holds the resources that it requires. It is *active* from taking its
//! tokens until it has put its results. One counter stands for both the tokens and the room.

use std::cell::UnsafeCell;

use super::{
    arc::Arc,
    bodies::Body,
    level::Change,
    net::{Kind, Net},
    tiles::Session,
};
use crate::{
    Error,
    cpu::{crew::guarded, job::Job, worker::Worker},
};

/// The node that draws the graph's inputs.
pub(super) const INPUT: u32 = 0;

/// One run of a graph. It outlives every job that refers to it.
pub(super) struct Running<'a> {
    pub net: &'a Net<'a>,
    pub input: &'a dyn Body,
    pub output: &'a dyn Body,
    /// Whether each node fires just once. Then none lacks room, and none is signalled after it is enabled.
    pub fires_once: bool,
    /// If the graph has tile codelets.
    pub session: Option<&'a Session>,
}

/// An active codelet.
pub struct Firing<'a> {
    running: &'a Running<'a>,
    node: u32,
    /// The next input arc to read.
    input: u32,
    /// The conditions of the next firing that this one has left unmet.
    unmet: i32,
}

/// A firing that has been put aside. It is resumed at most once, in its own run.
#[derive(Clone, Copy)]
pub(super) struct Paused {
    node: u32,
    input: u32,
    unmet: i32,
}

impl Paused {
    pub fn resume<'a>(self, running: &'a Running<'a>) -> Firing<'a> {
        Firing { running, node: self.node, input: self.input, unmet: self.unmet }
    }
}

/// The state of a body, which only its node's firings use.
pub(super) struct Own<T>(UnsafeCell<T>);

// SAFETY: a node has one `Firing` at a time, and `with` holds it.
unsafe impl<T: Send> Sync for Own<T> {}

impl<T> Own<T> {
    pub fn new(state: T) -> Self {
        Self(UnsafeCell::new(state))
    }

    /// `firing` is the one that the body was called with.
    #[inline]
    pub fn with<R>(&self, _firing: &mut Firing, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: see `Sync`.
        work(unsafe { &mut *self.0.get() })
    }
}

impl<'a> Running<'a> {
    /// The job of a node that is ready.
    #[inline]
    fn job(&'a self, node: u32, worker: &mut Worker) -> Job {
        // SAFETY: see `Running`.
        unsafe { Job::new(worker, move |worker| self.fire(node, worker)) }
    }

    pub fn fire(&'a self, node: u32, worker: &mut Worker) {
        self.net.prefetch_after(node);
        let own = self.net.node(node);
        let end = if own.kind == Kind::Input { self.input } else { self.output };
        let firing = Firing { running: self, node, input: own.first_input, unmet: 0 };
        let (body, started) = (own.body.as_deref().unwrap_or(end), worker.start_of_span());
        if let Err(error) = guarded(|| body.fire(firing, worker), || Some(self.net.label(node))) {
            worker.fail(error);
        }
        worker.trace(|| self.net.name(node).clone(), started.filter(|_| own.kind == Kind::Codelet));
    }

    /// Queues a node whose counter has reached 0. With `is_last`, the present job is about to end.
    #[inline]
    fn enable(&'a self, node: u32, is_last: bool, worker: &mut Worker) {
        if node == INPUT || self.net.resources.has_priorities() || self.net.node(node).has_claims {
            return self.enable_constrained(node, worker);
        }
        let job = self.job(node, worker);
        if is_last { worker.then(job) } else { worker.push(job) }
    }

    #[inline(never)]
    fn enable_constrained(&'a self, node: u32, worker: &mut Worker) {
        if node == INPUT {
            // Drawing an input may block, as on a channel. So a thread first does all that it has to do for earlier ones.
            let job = self.job(node, worker);
            worker.push_ranked(i32::MIN, job);
        } else if self.net.resources.acquire(node) {
            self.queue_by_priority(node, worker);
        }
    }

    fn queue_by_priority(&'a self, node: u32, worker: &mut Worker) {
        let job = self.job(node, worker);
        worker.push_ranked(self.net.resources.priority(node), job);
    }
}

/// For each unsafe method, `T` must be the type of the wire that the arc was made from.
impl<'a> Firing<'a> {
    pub(super) fn running(&self) -> &'a Running<'a> {
        self.running
    }

    pub(super) fn pause(self) -> Paused {
        Paused { node: self.node, input: self.input, unmet: self.unmet }
    }

    #[inline]
    pub(super) fn input(&self, ahead: usize) -> &'a Arc {
        &self.running.net.arcs[self.input as usize + ahead]
    }

    /// Takes a token from the next input arc, which must have one.
    #[inline]
    pub(super) unsafe fn take<T>(&mut self, worker: &mut Worker) -> T {
        let arc = self.input(0);
        self.input += 1;
        // SAFETY: see above.
        let (token, change) = unsafe { arc.take() };
        if !self.running.fires_once {
            self.follow(change, arc.producer, false, worker);
        }
        token
    }

    #[inline]
    pub(super) fn skip(&mut self, inputs: u32) {
        self.input += inputs;
    }

    /// Puts `token` on each arc of one output, and ends the firing.
    #[inline]
    pub(super) unsafe fn finish<T>(mut self, token: T, is_second: bool, worker: &mut Worker) {
        // SAFETY: the caller's.
        unsafe { self.put(token, is_second, worker) };
        self.end(0, worker);
    }

    /// Puts `token` on each arc of one output, which this firing has not used yet.
    #[inline]
    pub(super) unsafe fn put<T>(&mut self, token: T, is_second: bool, worker: &mut Worker) {
        let outputs = self.running.net.outputs(self.node);
        // The token itself goes to the arc that cannot clone it, or else to the last.
        let mut heir: Option<&Arc> = None;
        for mut arc in outputs.filter(|arc| arc.token.is_second == is_second) {
            let Some(heir) = &mut heir else {
                heir = Some(arc);
                continue;
            };
            if heir.token.is_cloned() {
                std::mem::swap(heir, &mut arc);
            }
            // SAFETY: see above. The node was ready, so there is room.
            self.follow(unsafe { arc.put_clone(&token) }, arc.consumer, true, worker);
        }
        match heir {
            // SAFETY: the same.
            Some(arc) => self.follow(unsafe { arc.put(token) }, arc.consumer, true, worker),
            None => drop(token),
        }
    }

    /// Ends the firing, with this many conditions `unmet` besides those of the arcs that it used.
    #[inline]
    pub(super) fn end(self, unmet: i32, worker: &mut Worker) {
        let Self { running, node, .. } = self;
        let own = running.net.node(node);
        if own.has_claims {
            for ready in running.net.resources.release(node) {
                running.queue_by_priority(ready, worker);
            }
        }
        if running.fires_once {
            own.counter.set((self.input - own.first_input) as i32);
        } else if own.counter.rearm(self.unmet + unmet) {
            running.enable(node, true, worker);
        }
    }

    pub(super) fn fail(self, cause: Box<dyn std::error::Error + Send + Sync>, worker: &mut Worker) {
        worker.fail(Error::Failed { codelet: Some(self.running.net.label(self.node)), cause: cause.into() });
    }

    #[inline]
    fn follow(&mut self, change: Change, other: u32, is_last: bool, worker: &mut Worker) {
        self.unmet += i32::from(change.blocks);
        let counter = &self.running.net.node(other).counter;
        if change.signals
            && if self.running.fires_once { counter.signal_once(|| false) } else { counter.signal() }
        {
            self.running.enable(other, is_last, worker);
        }
    }
}
