//! Threaded procedures.

use std::fmt;
use std::marker::PhantomData;

use super::continuation::Continuation;
use super::job::Job;
use super::sync::{Arc, Mutex, lock};
use super::worker::Worker;
use super::{Executor, Run};
use crate::Error;
use crate::core::error::Stall;

/// A threaded procedure whose result is a `T`, as one of its codelets holds it.
///
/// A codelet never waits. It ends by passing the frame to one method that returns [`End`]: to give the result,
/// or to name the codelet that goes on once some callees or a variable are ready. What that codelet captures
/// lives on the heap meanwhile, so recursion costs no stack. It may borrow whatever outlives `'env`.
///
/// ```
/// use taskfront::cpu::{End, Executor, Frame};
///
/// fn sum<'env>(frame: Frame<'_, 'env, u64>, numbers: &'env [u64]) -> End {
///     if numbers.len() < 1000 {
///         return frame.finish(numbers.iter().sum());
///     }
///     let (left, right) = numbers.split_at(numbers.len() / 2);
///     frame.join(|frame| sum(frame, left), |frame| sum(frame, right), |frame, a, b| frame.finish(a + b))
/// }
///
/// let numbers: Vec<u64> = (1..=100_000).collect();
/// assert_eq!(Executor::new()?.invoke(|frame| sum(frame, &numbers)).wait()?.value, 5_000_050_000);
/// # Ok::<(), taskfront::Error>(())
/// ```
///
/// A codelet's own locals end with it, so its callees cannot borrow them:
///
/// ```compile_fail,E0597
/// # let executor = taskfront::cpu::Executor::new().unwrap();
/// executor.invoke(|frame| {
///     let local = 1;
///     let borrowed = &local;
///     frame.invoke(move |frame| frame.finish(*borrowed), |frame, one: i32| frame.finish(one))
/// });
/// ```
pub struct Frame<'codelet, 'env, T> {
    /// Of a run that ends within `'env`. Everything that this frame makes stays in that run.
    pub(super) worker: &'codelet mut Worker,
    pub(super) caller: Continuation<T>,
    env: PhantomData<fn(&'env ()) -> &'env ()>,
}

/// Shows that a codelet has passed its [`Frame`] on. Return it at once.
#[derive(Debug)]
#[must_use = "a codelet ends by returning this"]
pub struct End(pub(super) ());

impl Executor {
    /// A run of a threaded procedure. It ends when the procedure has finished, and all that it spawned.
    pub fn invoke<'env, T: Send + 'env>(
        &'env self,
        procedure: impl FnOnce(Frame<'_, 'env, T>) -> End + Send + 'env,
    ) -> Run<'env, T> {
        Run::new(move |options| {
            let result = Mutex::new(None);
            let root = |worker: &mut Worker| {
                // SAFETY: the run ends before `result` does, and within `'env`.
                unsafe { call(worker, procedure, |_, value| *lock(&result) = Some(value)) };
            };
            let report = self.lead(root, options)?;
            let value = lock(&result)
                .take()
                .ok_or_else(|| Stall::of("the caller waits for a frame that was dropped"));
            value.map(|value| report.map(|()| value)).map_err(Error::Stalled)
        })
    }
}

/// Runs a procedure's first codelet, and arranges for `receive` to get its result.
///
/// # Safety
///
/// The worker's run must end within `'env`, and while all that `receive` borrows is alive.
pub(crate) unsafe fn call<'env, T: Send + 'env>(
    worker: &mut Worker,
    procedure: impl FnOnce(Frame<'_, 'env, T>) -> End,
    receive: impl FnOnce(&mut Worker, T) + Send,
) {
    // SAFETY: a continuation stays in its run.
    let caller =
        unsafe { Continuation::<()>::nobody().after_one(worker, |worker, _, value| receive(worker, value)) };
    Frame::enter(worker, caller, procedure);
}

impl<'env, T: Send + 'env> Frame<'_, 'env, T> {
    /// Ends the procedure, and signals its caller's continuation with the result.
    #[inline]
    pub fn finish(self, result: T) -> End {
        self.caller.signal(result, self.worker);
        End(())
    }

    /// Ends the whole run with [`Error::Failed`].
    pub fn fail(self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> End {
        self.worker.fail(Error::Failed { codelet: None, cause: Arc::from(cause.into()) });
        End(())
    }

    /// Invokes a procedure, and goes on in `then` with its result.
    #[inline]
    pub fn invoke<A: Send + 'env>(
        self,
        procedure: impl FnOnce(Frame<'_, 'env, A>) -> End + Send + 'env,
        then: impl FnOnce(Frame<'_, 'env, T>, A) -> End + Send + 'env,
    ) -> End {
        let then = |worker: &mut Worker, caller, a| Self::enter(worker, caller, |frame| then(frame, a));
        // SAFETY: all that this borrows outlives `'env`, and a frame's run drops its jobs and blocks within `'env`.
        let callee = unsafe { self.caller.after_one(self.worker, then) };
        Frame::of(self.worker, callee).go_on(procedure)
    }

    /// Invokes two procedures, which may run in parallel, and goes on in `then` with their results.
    #[inline]
    pub fn join<A: Send + 'env, B: Send + 'env>(
        self,
        first: impl FnOnce(Frame<'_, 'env, A>) -> End + Send + 'env,
        second: impl FnOnce(Frame<'_, 'env, B>) -> End + Send + 'env,
        then: impl FnOnce(Frame<'_, 'env, T>, A, B) -> End + Send + 'env,
    ) -> End {
        let then = |worker: &mut Worker, caller, a, b| Self::enter(worker, caller, |frame| then(frame, a, b));
        // SAFETY: all that this borrows outlives `'env`, and a frame's run drops its jobs and blocks within `'env`.
        let (a, b) = unsafe { self.caller.after_two(self.worker, then) };
        let second = Frame::job(self.worker, b, second);
        self.worker.push(second);
        Frame::of(self.worker, a).go_on(first)
    }

    /// Invokes `procedure` on each item, in parallel, and goes on in `then` with the results in the items' order.
    ///
    /// There may be up to 2³¹ − 1 items.
    pub fn join_all<I: Send + 'env, A: Send + 'env>(
        self,
        items: impl IntoIterator<Item = I>,
        procedure: impl FnOnce(Frame<'_, 'env, A>, I) -> End + Clone + Send + 'env,
        then: impl FnOnce(Frame<'_, 'env, T>, Vec<A>) -> End + Send + 'env,
    ) -> End {
        let mut callees = Vec::new();
        for item in items {
            // Counted as they come, so that endless items meet the memory limit.
            self.worker.allocator.charge(size_of::<I>().max(1));
            if self.worker.is_stopped() {
                return End(());
            }
            callees.push(item);
        }
        self.worker.allocator.refund(callees.len() * size_of::<I>().max(1));
        let count = match i32::try_from(callees.len()) {
            Ok(0) => return self.go_on(|frame| then(frame, Vec::new())),
            Ok(count) => count,
            Err(_) => return self.fail(format!("`join_all` takes up to {} items", i32::MAX)),
        };
        let then = |worker: &mut Worker, caller, all| Self::enter(worker, caller, |frame| then(frame, all));
        // SAFETY: all that this borrows outlives `'env`, and a frame's run drops its jobs and blocks within `'env`.
        let continuations = unsafe { self.caller.after_all(count, self.worker, then) };
        for (continuation, item) in continuations.into_iter().zip(callees).rev() {
            if self.worker.is_stopped() {
                break;
            }
            let procedure = procedure.clone();
            let End(()) = Frame::of(self.worker, continuation).go_on(move |frame| procedure(frame, item));
        }
        End(())
    }

    /// Starts a procedure that nothing waits for but the run itself. This codelet goes on meanwhile.
    #[inline]
    pub fn spawn(&mut self, procedure: impl FnOnce(Frame<'_, 'env, ()>) -> End + Send + 'env) {
        if !self.worker.is_stopped() {
            let job = Frame::job(self.worker, Continuation::nobody(), procedure);
            self.worker.push(job);
        }
    }

    /// Goes on in a new codelet, so that a loop written as recursion costs no stack.
    #[inline]
    pub fn go_on(self, then: impl FnOnce(Frame<'_, 'env, T>) -> End + Send + 'env) -> End {
        let job = Self::job(self.worker, self.caller, then);
        self.worker.then(job);
        End(())
    }

    /// The same, once the codelets that are already waiting for a thread have had one. A chain that may never end should do this now and then.
    pub fn yield_now(self, then: impl FnOnce(Frame<'_, 'env, T>) -> End + Send + 'env) -> End {
        let job = Self::job(self.worker, self.caller, then);
        self.worker.registry.inject(job);
        End(())
    }

    #[inline]
    fn of(worker: &mut Worker, caller: Continuation<T>) -> Frame<'_, 'env, T> {
        Frame { worker, caller, env: PhantomData }
    }

    /// A job for the run of a frame with this `'env`.
    #[inline]
    pub(super) fn job(
        worker: &mut Worker,
        caller: Continuation<T>,
        codelet: impl FnOnce(Frame<'_, 'env, T>) -> End + Send + 'env,
    ) -> Job {
        // SAFETY: all that this borrows outlives `'env`, and a frame's run drops its jobs and blocks within `'env`.
        unsafe { caller.job(worker, |worker, caller| Self::enter(worker, caller, codelet)) }
    }

    #[inline]
    fn enter(worker: &mut Worker, caller: Continuation<T>, codelet: impl FnOnce(Frame<'_, 'env, T>) -> End) {
        worker.count(1);
        let End(()) = codelet(Frame::of(worker, caller));
    }
}

impl<T> fmt::Debug for Frame<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame").finish_non_exhaustive()
    }
}
