//! What each kind of node does when it fires.
//!
//! The builder makes a body together with its arcs, from typed wires, and that is why each take and each
//! finish here has its arc's own type.

use std::{error::Error, marker::PhantomData};

use super::{
    firing::{Firing, Own},
    net::{CONTROL, IF_FALSE, IF_TRUE},
    wire::Reader,
};
use crate::cpu::{End, Frame, procedure, worker::Worker};

pub(super) trait Body: Send + Sync {
    fn fire(&self, firing: Firing, worker: &mut Worker);
}

/// A function of its inputs.
pub(super) struct Codelet<R, F>(pub R, pub Own<F>);

impl<R: Reader, T, E, F> Body for Codelet<R, F>
where
    F: FnMut(R::Tokens) -> Result<T, E> + Send,
    E: Into<Box<dyn Error + Send + Sync>>,
{
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        worker.count(1);
        // SAFETY: see above.
        let tokens = unsafe { self.0.read(&mut firing, worker) };
        match self.1.with(&mut firing, |function| function(tokens)) {
            // SAFETY: see above.
            Ok(token) => unsafe { firing.finish(token, false, worker) },
            Err(cause) => firing.fail(cause.into(), worker),
        }
    }
}

/// Stays active until the procedure that it invokes has finished.
pub(super) struct Procedure<'env, R, T, F>(pub R, pub F, pub PhantomData<fn(&'env ()) -> T>);

impl<'env, R: Reader, T: Send + 'env, F> Body for Procedure<'env, R, T, F>
where
    F: Fn(Frame<'_, 'env, T>, R::Tokens) -> End + Send + Sync,
{
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: see above.
        let tokens = unsafe { self.0.read(&mut firing, worker) };
        // SAFETY: see above.
        let receive = move |worker: &mut Worker, token: T| unsafe { firing.finish(token, false, worker) };
        // SAFETY: a run borrows its graph, so it ends within `'env`. And it ends before `firing`'s borrow does.
        unsafe { procedure::call(worker, |frame| self.1(frame, tokens), receive) };
    }
}

/// Sends its data token to the side that its control token picks. A gate is a split with arcs on one side.
pub(super) struct Split<T>(pub PhantomData<fn(T)>);

impl<T> Body for Split<T> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: see above.
        unsafe {
            let (control, token) = (firing.take::<bool>(worker), firing.take::<T>(worker));
            firing.finish(token, !control, worker);
        }
    }
}

/// Passes on a token from the side that its control token picks. If that side is empty, it fires again later.
pub(super) struct Merge<T>(pub PhantomData<fn(T)>);

impl<T> Body for Merge<T> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: see above.
        let side = if unsafe { firing.input(CONTROL).peek() } { IF_TRUE } else { IF_FALSE };
        if !firing.input(side).level.ask() {
            return firing.end(1, worker);
        }
        // SAFETY: see above.
        unsafe {
            firing.take::<bool>(worker);
            firing.skip((side - IF_TRUE) as u32);
            let token = firing.take::<T>(worker);
            firing.finish(token, false, worker);
        }
    }
}

pub(super) struct Unzip<A, B>(pub PhantomData<fn(A, B)>);

impl<A, B> Body for Unzip<A, B> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: see above.
        unsafe {
            let (first, second) = firing.take::<(A, B)>(worker);
            firing.put(first, false, worker);
            firing.finish(second, true, worker);
        }
    }
}

pub(super) struct Forward<T>(pub PhantomData<fn(T)>);

impl<T> Body for Forward<T> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: see above.
        unsafe {
            let token = firing.take::<T>(worker);
            firing.finish(token, false, worker);
        }
    }
}

/// Puts the next item on the graph's input wire. After the last it is not re-armed, so its counter stays at 0.
pub(super) struct Input<I>(pub Own<I>);

impl<I: Iterator + Send> Body for Input<I> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        if let Some(token) = self.0.with(&mut firing, I::next) {
            // SAFETY: `Graph` has the type of its input wire.
            unsafe { firing.finish(token, false, worker) };
        }
    }
}

pub(super) struct Output<T, F>(pub Own<F>, pub PhantomData<fn(T)>);

impl<T, F: FnMut(T) + Send> Body for Output<T, F> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: `Graph` has the type of its output wire.
        let token = unsafe { firing.take(worker) };
        self.0.with(&mut firing, |receive| receive(token));
        firing.end(0, worker);
    }
}
