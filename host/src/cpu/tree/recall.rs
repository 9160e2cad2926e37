//! A tree with values as a team's member: its tasks come from a forest, and what is left of it goes back there.

use std::{collections::HashMap, ops};

use super::{
    TaskTree,
    pending::Range,
    strand::{Early, Step, Strand},
};
use crate::{Result, forest::Target};

/// A forest, in a tree's own types. Its tasks are cut into *seeds*, each of which gives one result.
pub(crate) trait Ground<A, V>: Sync {
    fn seeds(&self) -> usize;
    fn seed(&self, number: usize) -> Result<(Range<A>, Target)>;
    /// Gives the continuation that was waiting only for this.
    fn deliver(&self, target: Target, value: V) -> Result<Option<(A, Target)>>;

    // The rest are for when nothing runs.
    fn put_seeds(&self, numbers: ops::Range<usize>);
    fn put_tasks(&self, tasks: Range<A>, target: Target) -> Result<()>;
    fn put_value(&self, target: Target, value: V);
    /// For a continuation and its count of forks, or else for `combine`. Returns the forks' targets.
    fn put_frame(&self, continuation: Option<(A, usize)>, target: Target) -> Result<Vec<Target>>;
}

/// Puts back all that a recalled run has left: its strands, and the values that have come to meetings.
///
/// A strand's bottom step runs last. So going up from it, each step fills a hole that an earlier one has opened, and
/// the values that are already there fill the rest.
pub(super) fn put_back<T: TaskTree>(
    left: impl Iterator<Item = (Option<usize>, Early<T>)>,
    ground: &dyn Ground<T::Arguments, T::Value>,
) -> Result<()> {
    let (mut unvisited, mut by_meeting) = (Vec::new(), HashMap::new());
    for (meeting, giver) in left {
        match meeting {
            Some(meeting) => _ = by_meeting.insert(meeting, giver),
            None => unvisited.push((giver, Vec::new())),
        }
    }
    while let Some((giver, mut holes)) = unvisited.pop() {
        let (steps, values) = match giver {
            Early::Strand(Strand { steps, values, .. }) => (steps, values),
            Early::Values(values) => (Vec::new(), values),
        };
        for step in steps {
            let mut hole =
                |is_wanted: bool| is_wanted.then(|| holes.pop()).flatten().unwrap_or(Target::Nowhere);
            match step {
                Step::Task { arguments, index, is_wanted } => {
                    ground.put_tasks(Range { arguments, first: index, count: 1 }, hole(is_wanted))?
                }
                Step::Range { arguments, first, count, is_wanted } => {
                    ground.put_tasks(Range { arguments, first, count }, hole(is_wanted))?
                }
                Step::Resume { arguments, forks, is_wanted } => {
                    let forks = ground.put_frame(Some((arguments, forks)), hole(is_wanted))?;
                    holes.extend(forks);
                }
                Step::Combine => {
                    let forks = ground.put_frame(None, hole(true))?;
                    holes.extend(forks);
                }
                Step::Await { meeting } => unvisited
                    .push((by_meeting.remove(&meeting).expect("a strand is to come"), vec![hole(true)])),
                Step::Seeds { first, count } => ground.put_seeds(first..first + count),
                Step::Deliver(target) => holes.push(target),
                Step::Gone => {}
                Step::Roots { .. } => unreachable!("a team's roots are seeds"),
            }
        }
        assert_eq!(holes.len(), values.len(), "each value has its place");
        holes.into_iter().zip(values).for_each(|(target, value)| ground.put_value(target, value));
    }
    Ok(())
}
