//! How a job shares its tasks with the other threads and devices.

use super::{SHARING_NANOSECONDS, Work};
use crate::core::pending::Pending;
use crate::core::signals::{RETURN, SHARE, STOP};
use crate::cpu::batches::forks::Forks;
use crate::cpu::batches::spawns::Spawns;
use crate::cpu::job::Job;
use crate::cpu::worker::Worker;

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

    /// Does what the signals say. Returns whether the job goes on.
    #[cold]
    pub(super) fn obey(&mut self, worker: &Worker) -> bool {
        let signals = self.batches.signals;
        if signals.has(SHARE)
            && let Some(halves) = self.halve_spawns()
        {
            let mut offered = Pending::at(self.batches.bucket);
            offered.ready.extend(halves.iter().enumerate().flat_map(|(kind, spawns)| spawns.ranges(kind)));
            signals.offer(offered);
        }
        worker.pause(signals, if self.spawns.iter().any(Spawns::can_halve) { SHARE } else { 0 });
        !signals.has(STOP | RETURN)
    }
}
