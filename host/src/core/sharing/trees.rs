//! Taking trees of joins apart, and putting them together again.
//!
//! A task that is cancelled gives zeros, and whatever would compute with those must be cancelled too. So the flags of a scope travel with
//! each task and each result that leaves it: a result has them beside its words, and a task has them in its link.

use std::collections::HashMap;

use taskfront_shaders::Program;
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_FLAGS};

use crate::core::pending::{Destination, Hole, Loan, Pending, TaskRange};
use crate::{Error, Result};

/// On the host a link has no address. It has the flags that its scope is known to have in these bits instead.
const KNOWN_SHIFT: u32 = INSIDE_SCOPE.count_ones();

/// The flags that the scope of a task with this `link` is known to have.
pub(super) fn known_flags(link: u32) -> u32 {
    link >> KNOWN_SHIFT
}

/// `link`, with more `flags` known. A task that is in no scope has none.
pub(super) fn with_flags(link: u32, flags: u32) -> u32 {
    if link == 0 { 0 } else { link | flags << KNOWN_SHIFT }
}

impl TaskRange {
    /// Its link to its scope, which is 0 if it is in none.
    pub(crate) fn link(&self, program: &Program) -> u32 {
        if program.has_cut_offs() { self.arguments[0] } else { 0 }
    }

    /// Notes that its scope has these `flags`.
    #[doc(hidden)]
    pub fn learn(&mut self, program: &Program, flags: u32) {
        if program.has_cut_offs() {
            self.arguments[0] = with_flags(self.arguments[0], flags);
        }
    }

    /// Sends its result to a `loan`, and returns the hole that this leaves.
    #[doc(hidden)]
    pub fn lend(&mut self, program: &Program, loan: Loan) -> Hole {
        Hole {
            loan,
            destination: std::mem::replace(&mut self.destination, Destination::Loan(loan)),
            link: self.link(program),
        }
    }
}

/// A value for each of `joins`. `of` is given a join's number, and the value of the join that waits for it if one does.
pub(super) fn top_down<T: Copy>(joins: &[TaskRange], mut of: impl FnMut(usize, Option<T>) -> T) -> Vec<T> {
    let (mut values, mut path) = (vec![None; joins.len()], Vec::new());
    for start in 0..joins.len() {
        let mut next = Some(start);
        // A path that is longer than that has gone round a cycle, which a device refuses.
        while let Some(join) = next.filter(|&join| values[join].is_none() && path.len() <= joins.len()) {
            path.push(join);
            next = joins[join].destination.join();
        }
        let mut above = next.and_then(|join| values[join]);
        for join in path.drain(..).rev() {
            above = Some(of(join, above));
            values[join] = above;
        }
    }
    values.into_iter().flatten().collect()
}

impl Pending {
    /// The ready tasks and the joins that no join here waits for.
    pub(super) fn tops(&mut self) -> impl Iterator<Item = &mut TaskRange> {
        self.ready.iter_mut().chain(&mut self.joins).filter(|tasks| tasks.destination.join().is_none())
    }

    /// Removes each tree of joins, with its ready tasks. It must have no holes.
    pub(super) fn take_trees(&mut self) -> Vec<Self> {
        let mut sizes = Vec::new();
        let places = top_down(&self.joins, |_, above: Option<(usize, u32)>| {
            let tree = above.map_or(sizes.len(), |(tree, _)| tree);
            sizes.resize(sizes.len().max(tree + 1), 0);
            sizes[tree] += 1;
            (tree, sizes[tree] - 1)
        });
        let mut trees = vec![Self::at(self.bucket); sizes.len()];
        let mut joins = Vec::from_iter(places.iter().zip(std::mem::take(&mut self.joins)));
        joins.sort_unstable_by_key(|&(place, _)| place);
        for (&(tree, _), mut join) in joins {
            join.destination.renumber(|join| places[join].1);
            trees[tree].joins.push(join);
        }
        for mut tasks in self.ready.extract_if(.., |tasks| tasks.destination.join().is_some()) {
            let tree = tasks.destination.join().map_or(0, |join| places[join].0);
            tasks.destination.renumber(|join| places[join].1);
            trees[tree].ready.push(tasks);
        }
        trees
    }

    /// Given all that every rank has left, puts each lent task and each result back in its hole.
    #[doc(hidden)]
    pub fn reunited(mut self, program: &Program) -> Result<Self> {
        let (holes, results) = (std::mem::take(&mut self.holes), std::mem::take(&mut self.results));
        let mut homes: HashMap<_, _> = holes.iter().map(|hole| (hole.loan, *hole)).collect();
        // Each hole has one borrower, which may have lent the task on.
        let mut home = |mut destination: Destination, mut flags: u32| {
            while let Destination::Loan(loan) = destination {
                let hole = homes
                    .remove(&loan)
                    .ok_or_else(|| Error::SelfCheck("a lent task has lost its join".into()))?;
                (destination, flags) = (hole.destination, flags | known_flags(hole.link));
            }
            Ok::<_, Error>((destination, flags))
        };
        let mut flagged = Vec::new();
        for tasks in self.ready.iter_mut().chain(&mut self.joins) {
            let flags;
            (tasks.destination, flags) = home(tasks.destination, known_flags(tasks.link(program)))?;
            flagged.extend(tasks.destination.join().filter(|_| flags != 0).map(|join| (join, flags)));
            if program.has_cut_offs() {
                tasks.arguments[0] &= INSIDE_SCOPE;
            }
        }
        for result in results {
            let (destination, flags) = home(result.destination, result.flags)?;
            flagged.extend(destination.join().filter(|_| flags != 0).map(|join| (join, flags)));
            self.fill(destination, &result.words);
        }
        if !homes.is_empty() {
            return Err(Error::SelfCheck(format!("{} lent tasks or their results were lost", homes.len())));
        }
        let closer = |join: usize, above: Option<Option<usize>>| {
            self.joins[join].closes_scope(program).then_some(join).or(above.flatten())
        };
        let closers = if flagged.is_empty() { Vec::new() } else { top_down(&self.joins, closer) };
        for (closer, flags) in flagged.into_iter().filter_map(|(join, flags)| Some((closers[join]?, flags))) {
            self.joins[closer].arguments[SCOPE_FLAGS as usize] |= flags;
        }
        self.cut_offs.clear();
        Ok(self.compacted())
    }
}
