//! The tasks of a job that belong with another device.
//!
//! Spawned ones are sent off in batches. A forked one has a continuation on the job's stack, which cannot go on without it. So that stack is set
//! aside, and the job goes on with its other ready tasks. The run loop lends the fork once the CPU has given its work up.

use taskfront_cpu::Rows;

use super::{Stack, Work};
use crate::core::pending::{Pending, TaskRange};
use crate::cpu::tree::recharge;
use crate::cpu::worker::Worker;

/// A job ends once it has set this much aside, so that the search does not grow wider without bound.
pub(super) const MOST_STUCK_BYTES: usize = 1 << 20;

impl Work<'_> {
    /// Whether all the `rows` of a table of spawns of this `kind` are known to belong here.
    #[inline(always)]
    pub(super) fn owns_all(&self, kind: usize, rows: Rows) -> bool {
        self.batches.owned[kind].is_none_or(|(affinity, part)| {
            affinity.word.is_some_and(|word| {
                let elements = rows.column(word)[..rows.count].iter();
                let (least, most) = elements.fold((u32::MAX, 0), |(a, b), &at| (at.min(a), at.max(b)));
                least <= most && part.contains(least, (most - least).saturating_add(1))
            })
        })
    }

    /// Adds the `rows` of a table of spawns, whose `kind` has an affinity.
    pub(super) fn spawn_with_owners(&mut self, kind: usize, rows: Rows) {
        let own = self.batches.plans.kinds[kind];
        for row in 0..rows.count {
            self.spawn_one(kind, (rows, row), if own.is_range { rows.column(own.arguments)[row] } else { 1 });
        }
    }

    /// Adds a `count` of tasks of this `kind`, whose arguments are in a `row`.
    #[inline]
    pub(super) fn spawn_one(&mut self, kind: usize, (rows, row): (Rows, usize), count: u32) {
        let (batches, arguments) = (self.batches, rows.row(row, self.batches.plans.kinds[kind].arguments));
        let is_own = batches.owned[kind].is_none_or(|(affinity, part)| match affinity.word {
            Some(word) => part.contains(rows.column(word)[row], 1),
            None => part.contains(0, count),
        });
        if is_own {
            self.grow(Stack::Spawns(kind));
            return self.spawns[kind].push(arguments, 0..count);
        }
        self.foreign.push(
            batches.bucket,
            TaskRange { arguments: arguments.collect(), ..TaskRange::new(kind as u32, &[], 0..count) },
        );
        if self.foreign.ready.len() >= batches.exchange.foreign_batch {
            batches.exchange.offer(std::mem::replace(&mut self.foreign, Pending::at(batches.bucket)));
        }
    }

    /// Leaves the stack of forks, whose top segment has a task for another owner. Each ready segment below that becomes a stack of its own.
    pub(super) fn set_stack_aside(&mut self, worker: &mut Worker) {
        let (batches, mut stuck) = (self.batches, std::mem::take(&mut self.forks));
        while let Some(rows) = stuck.ready_below_top() {
            self.detours.push(stuck.lend_rows(&batches.plans, rows, batches.loans.open()));
        }
        self.stuck_bytes += stuck.bytes() + size_of_val(&stuck);
        recharge(0, &mut stuck.charged, worker);
        batches.loans.keep(stuck);
    }

    /// Whether the next batch of forks, of this `kind` and up to the `most` tasks, has one that is pinned to another device.
    pub(super) fn has_foreign_forks(&self, kind: usize, most: usize) -> bool {
        let Some((affinity, part)) = self.batches.owned[kind] else { return false };
        let (rows, splitter) =
            (self.forks.batch(&self.forks.words, most), self.batches.program.split_by(kind as u32));
        let own_index = splitter.map_or(self.batches.plans.kinds[kind].arguments, |(_, first)| first);
        let is_foreign = |row: usize| {
            let count = splitter.map_or(1, |(_, first)| rows.column(first + 1)[row]);
            // A splitter of several indices only halves them.
            (count == 1 || (count > 1 && affinity.word.is_some()))
                && !part.contains(rows.column(affinity.word.unwrap_or(own_index))[row], 1)
        };
        (0..rows.count).any(is_foreign)
    }
}
