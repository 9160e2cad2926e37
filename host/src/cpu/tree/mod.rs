//! Task trees: the CPU's form of a GPU program.

mod bounds;
mod buckets;
mod front;
mod joins;
mod outlet;
mod pending;
mod recall;
mod search;
mod spawner;
mod strand;
mod tally;

use std::fmt;

pub(crate) use bounds::Bounds;
pub use bounds::Score;
pub use front::Front;
pub(crate) use outlet::{Outlet, orders};
pub(crate) use pending::Range;
pub(crate) use recall::Ground;
pub(crate) use search::{run_forest, run_share};
pub use spawner::Spawner;
pub use tally::{Output, Reduction};

use super::{Executor, Run};

/// Tasks that spawn or fork more. They have the verbs of a [GPU program](crate::Program), through a [`Spawner`].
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
            Ok(search::run(executor, tree, &[arguments], 1, options)?.map(|values| values[0]))
        })
    }

    /// A run from one root for each of `arguments`. Their values are in the same order.
    pub fn run_many(&self, arguments: &[T::Arguments]) -> Run<'a, Vec<T::Value>> {
        let (executor, tree, roots) = (self.executor, self.tree, arguments.to_vec());
        Run::new(move |options| search::run(executor, tree, &roots, 1, options))
    }

    /// A run from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: T::Arguments, count: u32) -> Run<'a, Vec<T::Value>> {
        let Self { executor, tree } = *self;
        Run::new(move |options| search::run(executor, tree, &[arguments], count, options))
    }
}

impl<T> fmt::Debug for Task<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").field("executor", self.executor).finish_non_exhaustive()
    }
}
