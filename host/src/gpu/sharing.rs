//! Taking tasks and bounds out of a GPU between submissions, for other devices or for a snapshot.

use std::time::Instant;

use taskfront_shaders::layout;

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use super::store::Store;
use crate::Result;
use crate::core::signals::Signals;

/// The most workers whose rings are read for one donation. Each is a copy of its own.
const DONORS: u32 = 64;

impl<'a, B: Backend> Epochs<'a, B> {
    /// Makes the GPU's bounds and the host's each as good as the better.
    pub(super) fn exchange_bounds(&mut self, signals: &Signals) {
        let outputs = self.program.outputs.iter().enumerate().filter(|(_, output)| output.goal.is_some());
        let words = self.control.words[layout::BOUNDS as usize..].as_chunks_mut().0;
        for ((output, _), [key, is_given]) in outputs.zip(words) {
            if let Some(best) = signals.bounds.exchange(output, (*key > 0 || *is_given > 0).then_some(*key)) {
                (*key, *is_given) = (best, 1);
            }
        }
    }

    /// Offers the tasks of later buckets. It also keeps some of its oldest tasks in the pool, so that a device that
    /// runs dry need not wait for a submission to end.
    pub(super) fn share(&mut self, signals: &Signals) -> Result<()> {
        let started = Instant::now();
        self.overflow.take_deferred(&mut self.backend, &mut self.control)?;
        self.overflow.store.release(self.bucket);
        let deferred = self.overflow.store.take_later();
        signals.offer(self.removed(deferred, started).into_pending(self.bucket));

        if self.pending > 0 && !signals.pool_has_tasks.load(std::sync::atomic::Ordering::Relaxed) {
            self.donation = if signals.wants_tasks() {
                (2 * self.donation).min(1024)
            } else {
                (self.donation * 3 / 4).max(2)
            };
            signals.offer(self.donate()?.into_pending(self.bucket));
        }
        Ok(())
    }

    /// Half of what has spilled, or else the oldest entries in the rings of some workers.
    fn donate(&mut self) -> Result<Store<'a>> {
        let (started, workers, most) = (Instant::now(), self.geometry.workers(), self.donation);
        let mut tasks = self.overflow.store.take_half();
        if tasks.tasks() == 0 {
            let first = self.dispatches.wrapping_mul(DONORS) % workers;
            for ring in 0..self.program.kinds() {
                // A lone entry goes from every other donor.
                let spare = |worker: u32, len: u32| match (worker + workers - first) % workers {
                    turn if turn < DONORS => ((len + turn % 2) / 2).min(most),
                    _ => 0,
                };
                tasks.push(ring, &self.overflow.read(&mut self.backend, &mut self.control, ring, spare)?)?;
            }
        }
        Ok(self.removed(tasks, started))
    }

    /// Empties every queue.
    pub(super) fn take_all(&mut self) -> Result<Store<'a>> {
        let started = Instant::now();
        self.overflow.take_deferred(&mut self.backend, &mut self.control)?;
        let mut tasks = std::mem::replace(&mut self.overflow.store, Store::new(self.program));
        tasks.release(self.bucket);
        for ring in 0..self.program.kinds() {
            tasks
                .push(ring, &self.overflow.read(&mut self.backend, &mut self.control, ring, |_, len| len)?)?;
        }
        let device_slots: Vec<_> = self
            .control
            .empty_device_slots()
            .into_iter()
            .map(|worker| self.geometry.device_slot(worker))
            .collect();
        if !device_slots.is_empty() {
            tasks.insert(None, &self.backend.read(Memory::Entries, &device_slots)?);
        }
        Ok(self.removed(tasks, started))
    }

    /// Counts `tasks` as no longer this GPU's. It has been reading them since it `started`.
    fn removed(&mut self, tasks: Store<'a>, started: Instant) -> Store<'a> {
        self.admitted = self.admitted.wrapping_sub(tasks.tasks());
        self.pending -= tasks.tasks();
        self.trace_transfer("tasks to the host", started, tasks.bytes());
        tasks
    }
}
