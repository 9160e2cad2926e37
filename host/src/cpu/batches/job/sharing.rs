//! How a job shares its tasks with the other threads and devices.

use taskfront_shaders::layout::INSIDE_SCOPE;

use super::{SHARING_NANOSECONDS, Work};
use crate::core::panics::lock;
use crate::core::pending::{Destination, Pending};
use crate::core::signals::SHARE;
use crate::cpu::batches::forks::{Forks, Segment};
use crate::cpu::batches::saved;
use crate::cpu::batches::spawns::Spawns;
use crate::cpu::job::Job;
use crate::cpu::worker::Worker;

/// Another device is lent at least one in this many of a stack's ready forks. They are its oldest, which hold most of its work.
const FORKS_OVER_LENT: u32 = 32;

impl Work<'_> {
    fn no_spawns(&self) -> Vec<Spawns> {
        self.batches.plans.kinds.iter().map(|&kind| Spawns::new(kind)).collect()
    }

    /// Half of the spawned tasks of each kind, if some kind has more than one.
    fn halve_spawns(&mut self) -> Option<Vec<Spawns>> {
        let halves = self
            .spawns
            .iter()
            .any(Spawns::can_halve)
            .then(|| self.spawns.iter_mut().map(Spawns::halve).collect())?;
        self.reset_order();
        Some(halves)
    }

    /// Queues some of its tasks as a job, if its thread has too few queued. Returns whether it has.
    #[cold]
    pub(super) fn share(&mut self, worker: &mut Worker) -> bool {
        let batches = self.batches;
        // Halving this often gives every thread a share at once.
        if worker.queued() >= batches.threads.next_power_of_two().ilog2() as usize {
            self.until_sharing =
                if batches.threads == 1 { f32::INFINITY } else { SHARING_NANOSECONDS[0] / 8.0 };
            return false;
        }
        let (forks, spawns) = match self.forks.lend(&batches.plans, || batches.loans.open()) {
            Some(forks) => (forks, self.no_spawns()),
            None if let Some(spawns) = self.halve_spawns() => (Forks::default(), spawns),
            None => {
                self.until_sharing = SHARING_NANOSECONDS[0] / 8.0;
                return false;
            }
        };
        let bytes = forks.bytes() + spawns.iter().map(Spawns::bytes).sum::<usize>();
        self.until_sharing = SHARING_NANOSECONDS[0] + SHARING_NANOSECONDS[1] * bytes as f32;
        // SAFETY: `Batches` is worked on only inside its own `run`, which borrows it and outlasts every job.
        let job = unsafe { Job::new(worker, move |worker| Work::run(batches, forks, spawns, worker)) };
        worker.push(job);
        true
    }

    /// Whether another device could be given half of the spawned tasks of this `kind`.
    fn can_offer(&self, kind: usize) -> bool {
        self.batches.is_movable(kind) && self.spawns[kind].can_halve()
    }

    /// How many of the oldest ready forks another device could be lent.
    fn spare_forks(&mut self) -> u32 {
        let is_movable =
            self.forks.oldest_ready().is_some_and(|oldest| self.batches.is_movable(oldest.kind as usize));
        if is_movable { self.forks.spare_rows(true) } else { 0 }
    }

    /// Adds the oldest ready forks to what is `offered`. Their continuations stay here.
    fn lend_forks(&mut self, offered: &mut Pending, worker: &mut Worker) {
        let (batches, program) = (self.batches, self.batches.program);
        let mut wanted =
            self.forks.segments.iter().map(Segment::ready).sum::<u32>().div_ceil(FORKS_OVER_LENT);
        while let rows @ 1.. = self.spare_forks() * u32::from(wanted > 0) {
            let (number, first) = (batches.loans.open(), batches.signals.lender.lend_many(rows));
            lock(&batches.loans.abroad).insert(number, first);
            let (lent, mut words) = (self.forks.take_oldest(rows, number), Vec::new());
            let kind = batches.plans.kinds[lent.kind as usize];
            for row in 0..rows as usize {
                words.clear();
                words.extend(
                    (0..kind.columns())
                        .map(|column| self.forks.words[lent.column(column) + lent.end as usize + row]),
                );
                let mut tasks =
                    saved::tasks_of(batches, lent.kind, &words, Destination::Loan(first.after(row)));
                if tasks.count == 0 {
                    offered
                        .fill(tasks.destination, &words[..program.tasks[tasks.task as usize].result.words()]);
                    worker.count(1);
                    continue;
                } else if program.has_cut_offs() && words[0] > INSIDE_SCOPE {
                    tasks.learn(program, batches.scopes.flags(words[0]));
                }
                offered.ready.push(tasks);
            }
            wanted = wanted.saturating_sub(rows);
        }
    }

    /// Does what the signals say. Returns whether the job goes on.
    #[cold]
    pub(super) fn obey(&mut self, worker: &mut Worker) -> bool {
        let (signals, kinds) = (self.batches.signals, 0..self.spawns.len());
        let can_share =
            |work: &mut Self| work.spare_forks() > 0 || kinds.clone().any(|kind| work.can_offer(kind));
        if signals.has(SHARE) && can_share(self) {
            let mut offered = Pending::at(self.batches.bucket);
            self.lend_forks(&mut offered, worker);
            for kind in kinds.clone().filter(|&kind| self.batches.is_movable(kind)) {
                offered.ready.extend(self.spawns[kind].halve().ranges(kind));
            }
            self.reset_order();
            self.batches.exchange.offer(offered);
        }
        worker.pause(signals, if can_share(self) { SHARE } else { 0 });
        !signals.must_return()
    }
}
