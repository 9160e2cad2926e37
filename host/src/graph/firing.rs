//! The firing rule, and the life of a codelet in a run.
//!
//! A codelet is *dormant* while an input arc is empty, and *enabled* once none is. It is *ready*, and queued, once
//! it also has room on every output arc and holds the resources that it requires. It is *active* from taking its
//! tokens until it has put its results. One counter stands for both the tokens and the room.

use std::cell::UnsafeCell;

use super::arc::TokenArc;
use super::bodies::Body;
use super::level::Change;
use super::net::{Kind, Net};
use super::tiles::Session;
use crate::Error;
use crate::core::panics::guarded;
use crate::cpu::job::Job;
use crate::cpu::worker::Worker;

/// The node that draws the graph's inputs.
pub(super) const INPUT: u32 = 0;

/// One run of a graph. It outlives every job that refers to it.
pub(super) struct GraphRun<'a> {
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
    run: &'a GraphRun<'a>,
    node: u32,
    /// The next input arc to read.
    input: u32,
    /// The conditions of the next firing that this one has left unmet.
    unmet: i32,
}

/// A firing that has been put aside. It cannot be copied, so a node still has one firing at a time.
pub(super) struct Paused {
    /// The address of its run.
    run: usize,
    node: u32,
    input: u32,
    unmet: i32,
}

impl Paused {
    pub fn resume<'a>(self, run: &'a GraphRun<'a>) -> Firing<'a> {
        assert_eq!(self.run, std::ptr::from_ref(run).addr(), "a firing resumes in its own run");
        Firing { run, node: self.node, input: self.input, unmet: self.unmet }
    }
}

/// The state of a body, which only its node's firings use.
pub(super) struct NodeState<T>(UnsafeCell<T>);

// SAFETY: a node has one `Firing` at a time, and `with` holds it.
unsafe impl<T: Send> Sync for NodeState<T> {}

impl<T> NodeState<T> {
    pub fn new(state: T) -> Self {
        Self(UnsafeCell::new(state))
    }

    /// `firing` is the one that the body was called with.
    #[inline]
    pub fn with<R>(&self, _firing: &mut Firing, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: a node has one `Firing` at a time, and this call borrows it mutably.
        work(unsafe { &mut *self.0.get() })
    }
}

impl<'a> GraphRun<'a> {
    /// The job of a node that is ready.
    #[inline]
    fn job(&'a self, node: u32, worker: &mut Worker) -> Job {
        // SAFETY: a `GraphRun` fires nodes only inside a call of `Executor::lead` that borrows it and outlasts every job.
        unsafe { Job::new(worker, move |worker| self.fire(node, worker)) }
    }

    pub fn fire(&'a self, node: u32, worker: &mut Worker) {
        self.net.prefetch_after(node);
        let state = self.net.node(node);
        let end = if state.kind == Kind::Input { self.input } else { self.output };
        let firing = Firing { run: self, node, input: state.first_input, unmet: 0 };
        let (body, started) = (state.body.as_deref().unwrap_or(end), worker.start_of_span());
        if let Err(error) = guarded(|| body.fire(firing, worker), || Some(self.net.label(node))) {
            worker.fail(error);
        }
        worker.trace(|| self.net.name(node).clone(), started.filter(|_| state.kind == Kind::Codelet));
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
    pub(super) fn run(&self) -> &'a GraphRun<'a> {
        self.run
    }

    pub(super) fn pause(self) -> Paused {
        Paused {
            run: std::ptr::from_ref(self.run).addr(),
            node: self.node,
            input: self.input,
            unmet: self.unmet,
        }
    }

    #[inline]
    pub(super) fn input(&self, ahead: usize) -> &'a TokenArc {
        &self.run.net.arcs[self.input as usize + ahead]
    }

    /// Takes a token from the next input arc, which must have one.
    #[inline]
    pub(super) unsafe fn take<T>(&mut self, worker: &mut Worker) -> T {
        let arc = self.input(0);
        self.input += 1;
        // SAFETY: the arc carries `T`s and has one, and this firing is its only consumer.
        let (token, change) = unsafe { arc.take() };
        if !self.run.fires_once {
            self.follow(change, arc.producer, false, worker);
        }
        token
    }

    #[inline]
    pub(super) fn skip(&mut self, inputs: u32) {
        self.input += inputs;
    }

    /// Puts `token` on each arc of the first output, and ends the firing.
    #[inline]
    pub(super) unsafe fn finish<T>(mut self, token: T, worker: &mut Worker) {
        // SAFETY: the output's arcs carry `T`s.
        unsafe { self.put(token, false, worker) };
        self.end(0, worker);
    }

    /// Puts `token` on each arc of one output, which this firing has not used yet.
    #[inline]
    pub(super) unsafe fn put<T>(&mut self, token: T, is_second: bool, worker: &mut Worker) {
        let outputs = self.run.net.outputs(self.node);
        // The token itself goes to the arc that cannot clone it, or else to the last.
        let mut heir: Option<&TokenArc> = None;
        for mut arc in outputs.filter(|arc| arc.token.is_second == is_second) {
            let Some(heir) = &mut heir else {
                heir = Some(arc);
                continue;
            };
            if heir.token.is_cloned() {
                std::mem::swap(heir, &mut arc);
            }
            // SAFETY: the arc carries `T`s and had room when the node became ready, and this is its only producer.
            self.follow(unsafe { arc.put_clone(&token) }, arc.consumer, true, worker);
        }
        match heir {
            // SAFETY: this arc too carries `T`s and has room, and this is its only producer.
            Some(arc) => self.follow(unsafe { arc.put(token) }, arc.consumer, true, worker),
            None => drop(token),
        }
    }

    /// Ends the firing, with this many conditions `unmet` besides those of the arcs that it used.
    #[inline]
    pub(super) fn end(self, unmet: i32, worker: &mut Worker) {
        let Self { run, node, .. } = self;
        let state = run.net.node(node);
        if state.has_claims {
            for ready in run.net.resources.release(node) {
                run.queue_by_priority(ready, worker);
            }
        }
        if run.fires_once {
            state.counter.set((self.input - state.first_input) as i32);
        } else if state.counter.rearm(self.unmet + unmet) {
            run.enable(node, true, worker);
        }
    }

    pub(super) fn fail(self, cause: Box<dyn std::error::Error + Send + Sync>, worker: &mut Worker) {
        worker.fail(Error::Failed { codelet: Some(self.run.net.label(self.node)), cause: cause.into() });
    }

    #[inline]
    fn follow(&mut self, change: Change, other: u32, is_last: bool, worker: &mut Worker) {
        self.unmet += i32::from(change.blocks);
        let counter = &self.run.net.node(other).counter;
        if change.signals
            && if self.run.fires_once { counter.signal_once(|| false) } else { counter.signal() }
        {
            self.run.enable(other, is_last, worker);
        }
    }
}
