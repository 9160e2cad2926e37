//! Task trees: tasks that are written in Rust, with the verbs of a WGSL program.

mod buckets;
mod device;
mod front;
mod joins;
mod range_stack;
mod saved_joins;
mod score;
mod search;
mod spawner;
mod tally;
mod task_stack;

use std::fmt;

pub use front::Front;
pub(super) use range_stack::Range;
pub(super) use saved_joins::SavedJoins;
pub use score::Score;
pub(crate) use search::Outcome;
pub(super) use search::{Search, recharge};
pub use spawner::Spawner;
pub use tally::{Output, Reduction};

use super::{Executor, Run};

/// Tasks that spawn or fork more. They have the verbs of a [WGSL program](crate::Program), through a [`Spawner`].
///
/// ```
/// use taskfront::cpu::{Executor, Spawner, TaskTree};
///
/// struct Fib;
///
/// impl TaskTree for Fib {
///     type Arguments = u32;
///     type Value = u64;
///
///     fn task(&self, n: u32, _: u32, spawner: &mut Spawner<Self>) {
///         if n < 2 { spawner.finish(n.into()) } else { spawner.join(n, &[n - 1, n - 2]) }
///     }
///
///     fn resume(&self, _: u32, values: &[u64], spawner: &mut Spawner<Self>) {
///         spawner.finish(values[0] + values[1]);
///     }
/// }
///
/// assert_eq!(Executor::new()?.tree(&Fib).run(20).wait()?.value, 6765);
/// # Ok::<(), taskfront::Error>(())
/// ```
pub trait TaskTree: Sync + Sized {
    /// What a task is given. For several kinds of task, use an enum.
    type Arguments: Copy + Send + Sync;

    /// What a task gives back, or `()`.
    type Value: Copy + Send + Default;

    /// What tasks may name in [`Spawner::reduce`] and [`Spawner::reduce_float`].
    const REDUCTIONS: &[Reduction] = &[];

    /// What they may name in [`Spawner::emit`].
    const OUTPUTS: &[Output] = &[];

    /// Which of its tasks a worker prefers. A tree whose tasks have values runs newest first.
    const ORDER: Order = Order::NewestFirst;

    /// Runs one task. `index` is its place in its range, or 0 if it is alone.
    fn task(&self, arguments: Self::Arguments, index: u32, spawner: &mut Spawner<Self>);

    /// Runs a continuation: the `arguments` that a task gave to [`Spawner::join`], with its forks' `values` in their
    /// order. It can do whatever a task can. A tree that joins must have this.
    fn resume(&self, arguments: Self::Arguments, values: &[Self::Value], spawner: &mut Spawner<Self>) {
        _ = (arguments, values, spawner);
        panic!("the tree joins, but has no `resume`");
    }

    /// Makes one value of two neighbours', for [`Spawner::join_range`]. It must be associative.
    fn combine(&self, left: Self::Value, right: Self::Value) -> Self::Value {
        _ = (left, right);
        panic!("the tree joins a range, but has no `combine`");
    }

    /// The most tasks to pass to [`Self::front`] at once: up to 256, or 1 if they have values. At 1, only
    /// [`Self::task`] is called.
    fn width(&self) -> usize {
        1
    }

    /// Runs a taskfront: several tasks in one call, so that they can share vector instructions. It must do
    /// what [`Self::task`] would do for each of them.
    fn front(&self, front: &Front<Self::Arguments>, spawner: &mut Spawner<Self>) {
        front.tasks().for_each(|(&arguments, index)| self.task(arguments, index, spawner));
    }
}

/// Which of its tasks a worker prefers. For an order that holds across workers, use [`Spawner::defer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Depth first, which keeps memory in proportion to the tree's depth.
    NewestFirst,
    /// Breadth first, as `@oldest_first`.
    OldestFirst,
}

/// A [`TaskTree`] on an executor.
pub struct Task<'a, T> {
    executor: &'a Executor,
    tree: &'a T,
}

impl Executor {
    /// A handle from which to run `tree`.
    pub fn tree<'a, T: TaskTree>(&'a self, tree: &'a T) -> Task<'a, T> {
        Task { executor: self, tree }
    }
}

impl<'a, T: TaskTree> Task<'a, T> {
    /// A run from one root, with index 0.
    pub fn run(&self, arguments: T::Arguments) -> Run<'a, T::Value> {
        let Self { executor, tree } = *self;
        Run::new(move |options| {
            Ok(device::run(executor, tree, &[arguments], 1, options)?.map(|values| values[0]))
        })
    }

    /// A run from one root for each of `arguments`. Their values are in the same order.
    pub fn run_many(&self, arguments: &[T::Arguments]) -> Run<'a, Vec<T::Value>> {
        let (executor, tree, roots) = (self.executor, self.tree, arguments.to_vec());
        Run::new(move |options| device::run(executor, tree, &roots, 1, options))
    }

    /// A run from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: T::Arguments, count: u32) -> Run<'a, Vec<T::Value>> {
        let Self { executor, tree } = *self;
        Run::new(move |options| device::run(executor, tree, &[arguments], count, options))
    }
}

impl<T> fmt::Debug for Task<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").field("executor", self.executor).finish_non_exhaustive()
    }
}
