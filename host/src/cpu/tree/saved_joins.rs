//! Between a worker's task stacks and saved joins, which is the form in which waiting joins move and are checkpointed.

use std::collections::HashMap;
use std::ops;

use super::TaskTree;
use super::range_stack::Range;
use super::task_stack::{Arrival, Step, TaskStack};
use crate::Result;
use crate::core::pending::{Destination, Loan};

/// Ready tasks and waiting joins, in a tree's own types. The tasks are cut into parts that each give one result.
pub(crate) trait SavedJoins<A, V>: Sync {
    /// The number of parts.
    fn count(&self) -> usize;
    /// The tasks of one part, and where their result goes.
    fn tasks(&self, part: usize) -> Result<(Range<A>, Destination)>;
    /// Stores a result. Returns the continuation that was waiting only for it, if any.
    fn deliver(&self, target: Destination, value: V) -> Result<Option<(A, Destination)>>;

    /// Offers parts that have not started to the other devices.
    fn lend_unstarted(&self, parts: ops::Range<usize>);
    /// Offers them `tasks`. Returns their loan, if their value `is_wanted`.
    fn lend(&self, tasks: Range<A>, is_wanted: bool) -> Result<Option<Loan>>;

    // The rest save unfinished work, once nothing runs.
    fn put_unstarted(&self, parts: ops::Range<usize>);
    fn put_tasks(&self, tasks: Range<A>, target: Destination) -> Result<()>;
    fn put_hole(&self, loan: Loan, target: Destination);
    fn put_value(&self, target: Destination, value: V);
    /// Saves a continuation with its count of forks, or else a call of `combine`. Returns the forks' targets.
    fn put_frame(&self, continuation: Option<(A, usize)>, target: Destination) -> Result<Vec<Destination>>;
}

/// Saves all that a paused run has left: its task stacks, and the values that have come to join points. The tasks
/// of some join points have been `lent` to other devices.
///
/// A task stack's bottom step runs last. So going up from it, each step fills a hole that an earlier one has opened, and
/// the values that are already there fill the rest.
pub(super) fn export<T: TaskTree>(
    left: impl Iterator<Item = (Option<usize>, Arrival<T>)>,
    lent: &HashMap<usize, Loan>,
    saved: &dyn SavedJoins<T::Arguments, T::Value>,
) -> Result<()> {
    let (mut unvisited, mut by_join_point) = (Vec::new(), HashMap::new());
    for (join_point, giver) in left {
        match join_point {
            Some(join_point) => _ = by_join_point.insert(join_point, giver),
            None => unvisited.push((giver, Vec::new())),
        }
    }
    while let Some((giver, mut holes)) = unvisited.pop() {
        let (steps, values) = match giver {
            Arrival::TaskStack(TaskStack { steps, values, .. }) => (steps, values),
            Arrival::Values(values) => (Vec::new(), values),
        };
        for step in steps {
            let mut hole =
                |is_wanted: bool| is_wanted.then(|| holes.pop()).flatten().unwrap_or(Destination::Nowhere);
            match step {
                Step::Task { arguments, index, is_wanted } => {
                    saved.put_tasks(Range { arguments, first: index, count: 1 }, hole(is_wanted))?
                }
                Step::Range { arguments, first, count, is_wanted } => {
                    saved.put_tasks(Range { arguments, first, count }, hole(is_wanted))?
                }
                Step::Resume { arguments, forks, is_wanted } => {
                    let forks = saved.put_frame(Some((arguments, forks)), hole(is_wanted))?;
                    holes.extend(forks);
                }
                Step::Combine => {
                    let forks = saved.put_frame(None, hole(true))?;
                    holes.extend(forks);
                }
                Step::Await { join_point } if let Some(&loan) = lent.get(&join_point) => {
                    saved.put_hole(loan, hole(true))
                }
                Step::Await { join_point } => unvisited.push((
                    by_join_point.remove(&join_point).expect("a task stack is to come"),
                    vec![hole(true)],
                )),
                Step::Saved { first, count } => saved.put_unstarted(first..first + count),
                Step::Deliver(target) => holes.push(target),
                Step::Gone => {}
                Step::Roots { .. } => unreachable!("saved roots are parts"),
            }
        }
        assert_eq!(holes.len(), values.len(), "each value has its place");
        holes.into_iter().zip(values).for_each(|(target, value)| saved.put_value(target, value));
    }
    Ok(())
}
