//! Task trees: the CPU's form of a GPU program.

mod front;
mod pending;
mod reduction;
mod search;

use std::fmt;

use bytemuck::Pod;
pub use front::Front;
pub use reduction::Reduction;

use self::{pending::Pending, reduction::Totals};
use super::{Executor, Run};

/// A kind of task that spawns more of its kind. It has the verbs of a [GPU program](crate::Program), and the
/// same arguments.
///
/// ```
/// use taskfront::cpu::{Executor, Reduction, Spawner, TaskTree};
///
/// struct Catalan;
///
/// impl TaskTree for Catalan {
///     type Arguments = u32;
///     const REDUCTIONS: &[Reduction] = &[Reduction::Sum("leaves")];
///
///     fn task(&self, depth: u32, i: u32, spawner: &mut Spawner<Self>) {
///         if depth == 0 { spawner.reduce("leaves", 1) } else { spawner.spawn_range(depth - 1, i + 2) }
///     }
/// }
///
/// let report = Executor::new()?.tree(&Catalan).run(9).wait()?;
/// assert_eq!(report.reduction("leaves"), Some(16_796));
/// # Ok::<(), taskfront::Error>(())
/// ```
pub trait TaskTree: Sync + Sized {
    /// What a task is given.
    type Arguments: Pod + Send;

    /// What tasks may name in [`Spawner::reduce`].
    const REDUCTIONS: &[Reduction] = &[];

    /// Runs one task. `index` is its place in its range, or 0 if it was spawned alone.
    fn task(&self, arguments: Self::Arguments, index: u32, spawner: &mut Spawner<Self>);

    /// The most tasks to pass to [`Self::front`] at once, up to 256. At 1, only [`Self::task`] is called.
    fn width(&self) -> usize {
        1
    }

    /// Runs a taskfront: several tasks in one call, so that they can share vector instructions. It must do
    /// what [`Self::task`] would do for each of them.
    fn front(&self, front: &Front<Self::Arguments>, spawner: &mut Spawner<Self>) {
        front.tasks().for_each(|(&arguments, index)| self.task(arguments, index, spawner));
    }
}

/// What a task can do besides compute. Nothing here is shared with another thread.
pub struct Spawner<T: TaskTree> {
    pending: Pending<T::Arguments>,
    totals: Totals,
    failure: Option<u32>,
}

impl<T: TaskTree> Spawner<T> {
    /// Queues one task.
    #[inline]
    pub fn spawn(&mut self, arguments: T::Arguments) {
        self.spawn_range(arguments, 1);
    }

    /// Queues a task for each index below `count`, as one entry.
    #[inline]
    pub fn spawn_range(&mut self, arguments: T::Arguments, count: u32) {
        self.pending.push(arguments, count);
    }

    /// Folds `value` into the reduction of this name. A constant name costs no search.
    ///
    /// # Panics
    ///
    /// If [`TaskTree::REDUCTIONS`] has no such name.
    #[inline(always)]
    #[track_caller]
    pub fn reduce(&mut self, name: &str, value: u64) {
        self.totals.fold(T::REDUCTIONS, name, value);
    }

    /// Ends the run with [`Error::Task`](crate::Error::Task). The task itself goes on to its end.
    pub fn fail(&mut self, code: u32) {
        self.failure = self.failure.max(Some(code));
    }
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
    pub fn run(&self, arguments: T::Arguments) -> Run<'a> {
        self.run_range(arguments, 1)
    }

    /// A run from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: T::Arguments, count: u32) -> Run<'a> {
        let Self { executor, tree } = *self;
        Run::new(move |options| {
            let mut roots = Pending::default();
            roots.push(arguments, count);
            search::run(executor, tree, roots, options)
        })
    }
}

impl<T: TaskTree> fmt::Debug for Spawner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner").field("pending", &self.pending.tasks()).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Task<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").field("executor", self.executor).finish_non_exhaustive()
    }
}
