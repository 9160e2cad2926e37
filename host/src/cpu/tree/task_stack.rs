//! A task stack: a stack of steps and a stack of values, so that a join on one thread is a few pushes and pops.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::search::Search;
use super::spawner::TaskOutcome;
use super::{Spawner, TaskTree};
use crate::core::pending::Destination;
use crate::cpu::worker::Worker;

/// A task stack grows or shrinks by about this much before the memory limit hears of it.
const UNCHARGED_STEPS: usize = 64;

/// A step that `is_wanted` pushes one value, once it and all the steps that it pushes have run.
#[derive(Clone, Copy)]
pub(super) enum Step<A> {
    Task {
        arguments: A,
        index: u32,
        is_wanted: bool,
    },
    /// Of two or more tasks.
    Range {
        arguments: A,
        first: u32,
        count: u32,
        is_wanted: bool,
    },
    /// Pushes a value for each of these roots, of which there is at least one.
    Roots {
        first: usize,
        count: usize,
    },
    /// Runs these parts of the saved joins, of which there is at least one, and delivers their values.
    Saved {
        first: usize,
        count: usize,
    },
    /// Pops a value for the saved joins.
    Deliver(Destination),
    /// Pops two values.
    Combine,
    /// Pops a value for each of its forks.
    Resume {
        arguments: A,
        forks: usize,
        is_wanted: bool,
    },
    /// Pushes the values of another task stack.
    Await {
        join_point: usize,
    },
    /// A task that was given away, and whose value is not wanted.
    Gone,
}

impl<A> Step<A> {
    #[inline]
    pub fn of_range(arguments: A, first: u32, count: u32, is_wanted: bool) -> Self {
        match count {
            1 => Self::Task { arguments, index: first, is_wanted },
            _ => Self::Range { arguments, first, count, is_wanted },
        }
    }

    /// Whether its values are wanted. `None` if it needs the steps above it first, and so cannot be given away.
    pub fn if_independent(&self) -> Option<bool> {
        match *self {
            Self::Task { is_wanted, .. } | Self::Range { is_wanted, .. } => Some(is_wanted),
            Self::Roots { .. } => Some(true),
            Self::Saved { .. } => Some(false),
            _ => None,
        }
    }
}

pub(super) struct TaskStack<T: TaskTree> {
    pub steps: Vec<Step<T::Arguments>>,
    /// None of the steps below this can be given away.
    pub oldest: usize,
    pub values: Vec<T::Value>,
    /// Where its values go.
    pub join_point: Option<usize>,
    /// The stack's bytes that count against the memory limit.
    pub charged: usize,
}

/// What arrives at a join point: the forks' values, or the task stack that waits for them.
pub(super) enum Arrival<T: TaskTree> {
    Values(Vec<T::Value>),
    TaskStack(TaskStack<T>),
}

impl<T: TaskTree> TaskStack<T> {
    pub fn new(step: Step<T::Arguments>, join_point: Option<usize>) -> Self {
        Self { steps: vec![step], oldest: 0, values: Vec::new(), join_point, charged: 0 }
    }
}

/// Pushes `item` of each place below `count`. Unlike `Vec::extend` it lends the stack's address to no call, so the
/// compiler can keep the stack's length, and whatever lies beside it, in registers.
#[inline(always)]
pub(super) fn push_each<T>(stack: &mut Vec<T>, count: usize, item: impl Fn(usize) -> T) {
    #[cold]
    #[inline(never)]
    fn with_room<T>(mut stack: Vec<T>, count: usize) -> Vec<T> {
        stack.reserve(count);
        stack
    }

    let height = stack.len();
    if stack.capacity() - height < count {
        *stack = with_room(std::mem::take(stack), count);
    }
    // SAFETY: there is room for `count` more, and each is written before it is counted.
    unsafe {
        let top = stack.as_mut_ptr().add(height);
        for place in 0..count {
            top.add(place).write(item(place));
        }
        stack.set_len(height + count);
    }
}

/// Runs the task or continuation on top, and more for as long as its caller would have nothing else to do.
/// Returns the lowest place from which it took a continuation.
#[inline(never)]
pub(super) fn inner_loop<T: TaskTree>(
    search: &Search<T>,
    spawner: &mut Spawner<T>,
    values: &mut Vec<T::Value>,
    worker: &Worker,
) -> usize {
    static ALWAYS: AtomicBool = AtomicBool::new(true);
    let (&Search { tree, jobs_to_queue, signals, .. }, (poll_flag, count)) =
        (search, worker.poll_flag_and_count());
    let (poll_flag, mut tasks) =
        (if worker.queued() < jobs_to_queue { &ALWAYS } else { poll_flag }, count.load(Relaxed));
    let mut fewest = spawner.steps.len();
    let (floor, ceiling) = (fewest.saturating_sub(UNCHARGED_STEPS), fewest + UNCHARGED_STEPS);
    while let Some((&step, below)) = spawner.steps.split_last() {
        let height = below.len();
        // Each kind has the rest of the loop to itself, so that the compiler knows what its task has done.
        macro_rules! conclude {
            ($is_wanted:expr, $goes_on:expr) => {{
                tasks += 1;
                count.store(tasks, Relaxed);
                if !(spawner.outcome.conclude($is_wanted, values, worker)
                    && $goes_on
                    && !poll_flag.load(Relaxed)
                    && !signals.has(!0))
                {
                    break;
                }
            }};
        }
        match step {
            Step::Task { arguments, index, is_wanted } => {
                spawner.steps.truncate(height);
                spawner.outcome = TaskOutcome::new(is_wanted);
                tree.task(arguments, index, spawner);
                conclude!(is_wanted, spawner.steps.len() < ceiling);
            }
            Step::Resume { arguments, forks, is_wanted } => {
                let first = values.len() - forks;
                spawner.steps.truncate(height);
                spawner.outcome = TaskOutcome::new(is_wanted);
                tree.resume(arguments, &values[first..], spawner);
                values.truncate(first);
                fewest = fewest.min(height);
                conclude!(is_wanted, (floor..ceiling).contains(&spawner.steps.len()));
            }
            _ => break,
        }
    }
    fewest
}
