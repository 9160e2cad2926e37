//! The order in which a device stacks the joins and the tasks of a snapshot, so that they run as they would in serial code.

use std::cmp::Reverse;

use smallvec::SmallVec;
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_CURSOR};
use taskfront_shaders::{CutOffRole, Program};

use super::pending::{Destination, Pending, TaskRange};
use crate::{Error, Result};

/// A tree whose scope stays behind has a stand-in for that among the values, in so many words before its slot.
pub(crate) const OUTER_SCOPE_WORDS: u32 = SCOPE_CURSOR + 1;

/// Where a scope is.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// In the closer that is the join of this number.
    Join(usize),
    /// Among the values, from this word on.
    Outer(u32),
}

/// One of a snapshot's joins or ready ranges.
pub(crate) struct Stacked<'a> {
    pub tasks: &'a TaskRange,
    /// Its number, if it is a join.
    pub join: Option<usize>,
    /// The nearest scope above it. A snapshot's links have no addresses, since this gives them.
    pub scope: Option<Scope>,
}

impl TaskRange {
    pub(crate) fn closes_scope(&self, program: &Program) -> bool {
        program.tasks[self.task as usize].cut_off == Some(CutOffRole::Closer)
    }

    /// The first word of the stand-in for its scope, if it is the top of a tree that has one.
    pub(crate) fn outer_scope(&self, program: &Program) -> Option<u32> {
        let Destination::Slot(word) = self.destination else { return None };
        word.checked_sub(OUTER_SCOPE_WORDS).filter(|_| program.has_cut_offs() && self.arguments[0] != 0)
    }

    /// Without the addresses that a device has given to scopes.
    pub(crate) fn without_addresses(mut self, program: &Program) -> Self {
        if program.has_cut_offs() {
            self.arguments[0] &= INSIDE_SCOPE;
        }
        if self.closes_scope(program) {
            self.arguments[SCOPE_CURSOR as usize] = 0;
        }
        self
    }
}

impl Stacked<'_> {
    /// Its arguments on a device, on which each scope has this `address`.
    pub fn arguments(&self, program: &Program, address: impl Fn(Scope) -> u32) -> SmallVec<[u32; 4]> {
        let mut words = self.tasks.clone().without_addresses(program).arguments;
        if program.has_cut_offs() && words[0] != 0 {
            words[0] = self.scope.map_or(0, |scope| address(scope) | words[0]);
        }
        words
    }
}

impl Pending {
    /// Each join is before all that it waits for, and its first fork is the last of those.
    pub(crate) fn depth_first(&self, program: &Program) -> Result<Vec<Stacked<'_>>> {
        let joins = self
            .joins
            .iter()
            .enumerate()
            .filter(|(_, join)| join.count > 0)
            .map(|(number, join)| (join, Some(number)));
        let mut all = Vec::from_iter(joins.chain(self.ready.iter().map(|tasks| (tasks, None))));
        all.sort_by_key(|(tasks, _)| match tasks.destination {
            Destination::Join { number, word } => Some((number, Reverse(word))),
            _ => None,
        });
        let tops = all.partition_point(|(tasks, _)| tasks.destination.join().is_none());
        all[..tops]
            .sort_by_key(|(tasks, _)| if let Destination::Slot(word) = tasks.destination { word } else { 0 });
        let below = |join: Option<usize>, scope: Option<Scope>| {
            let first = all.partition_point(|(tasks, _)| tasks.destination.join() < join);
            let count = all[first..].partition_point(|(tasks, _)| tasks.destination.join() == join);
            all[first..][..count].iter().rev().map(move |&(tasks, join)| Stacked {
                tasks,
                join,
                scope: scope.or(tasks.outer_scope(program).map(Scope::Outer)),
            })
        };
        let (mut open, mut order) = (Vec::from_iter(below(None, None)), Vec::new());
        while let Some(next) = open.pop() {
            if next.join.is_some() {
                open.extend(below(
                    next.join,
                    if next.tasks.closes_scope(program) { next.join.map(Scope::Join) } else { next.scope },
                ));
            }
            order.push(next);
        }
        (order.len() == all.len())
            .then_some(order)
            .ok_or_else(|| Error::Invalid("the saved joins wait for each other".into()))
    }
}
