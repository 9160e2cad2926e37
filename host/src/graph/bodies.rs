//! What each kind of node does when it fires.
//!
//! Arcs have no types, so this file is where tokens get theirs back. It rests on one invariant: `Builder::add` makes a
//! body together with its node, from typed wires, so the body's types are those of the node's arcs. Most nodes are a
//! [`Function`], whose closure is safe code.

use std::error::Error;
use std::marker::PhantomData;

use super::firing::{Firing, NodeState};
use super::net::{CONTROL, IF_FALSE, IF_TRUE};
use super::wire::Reader;
use crate::cpu::worker::Worker;
use crate::cpu::{End, Frame, procedure};

pub(super) trait Body: Send + Sync {
    fn fire(&self, firing: Firing, worker: &mut Worker);
}

/// What a firing puts on its node's first output, whose tokens are `A`s, and on its second.
pub(super) enum Put<A, B = ()> {
    First(A),
    Second(B),
    Both(A, B),
    Nothing,
    /// Ends the run with this error.
    Failure(Box<dyn Error + Send + Sync>),
}

/// Takes a token from each input, and puts what a closure makes of them.
pub(super) struct Function<R, F>(pub R, pub NodeState<F>);

impl<R: Reader, A, B, F: FnMut(R::Tokens, &mut Worker) -> Put<A, B> + Send> Body for Function<R, F> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: the reader was made with this node's input arcs, of which the firing has read none.
        let tokens = unsafe { self.0.read(&mut firing, worker) };
        let put = self.1.with(&mut firing, |function| function(tokens, worker));
        // SAFETY: the node's outputs are a `Wire<A>` and a `Wire<B>`, and each gets at most one token.
        unsafe {
            match put {
                Put::First(first) => firing.put(first, false, worker),
                Put::Second(second) => firing.put(second, true, worker),
                Put::Both(first, second) => {
                    firing.put(first, false, worker);
                    firing.put(second, true, worker);
                }
                Put::Nothing => {}
                Put::Failure(cause) => return firing.fail(cause, worker),
            }
        }
        firing.end(0, worker);
    }
}

/// Stays active until the procedure that it invokes has finished.
pub(super) struct Procedure<'env, R, T, F>(pub R, pub F, pub PhantomData<fn(&'env ()) -> T>);

impl<'env, R: Reader, T: Send + 'env, F> Body for Procedure<'env, R, T, F>
where
    F: Fn(Frame<'_, 'env, T>, R::Tokens) -> End + Send + Sync,
{
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: the reader was made with this node's input arcs, of which the firing has read none.
        let tokens = unsafe { self.0.read(&mut firing, worker) };
        // SAFETY: the node's output is a `Wire<T>`.
        let receive = move |worker: &mut Worker, token: T| unsafe { firing.finish(token, worker) };
        // SAFETY: a run borrows its graph, so it ends within `'env`. And it ends before `firing`'s borrow does.
        unsafe { procedure::call(worker, |frame| self.1(frame, tokens), receive) };
    }
}

/// Passes on a token from the side that its control token picks. If that side is empty, it fires again later.
pub(super) struct Merge<T>(pub PhantomData<fn(T)>);

impl<T> Body for Merge<T> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        // SAFETY: a merge's first arc carries `bool`s, and a token on it is what enables the node.
        let side = if unsafe { firing.input(CONTROL).peek() } { IF_TRUE } else { IF_FALSE };
        if !firing.input(side).level.ask() {
            return firing.end(1, worker);
        }
        // SAFETY: both sides and the output carry `T`s, and `ask` has found a token on this side.
        unsafe {
            firing.take::<bool>(worker);
            firing.skip((side - IF_TRUE) as u32);
            let token = firing.take::<T>(worker);
            firing.finish(token, worker);
        }
    }
}

/// Puts the next item on the graph's input wire. After the last it is not re-armed, so its counter stays at 0.
pub(super) struct Feed<I>(pub NodeState<I>);

impl<I: Iterator + Send> Body for Feed<I> {
    fn fire(&self, mut firing: Firing, worker: &mut Worker) {
        if let Some(token) = self.0.with(&mut firing, I::next) {
            // SAFETY: a `Graph<I, O>` is run only on items of the type of its input wire.
            unsafe { firing.finish(token, worker) };
        }
    }
}
