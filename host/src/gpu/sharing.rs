//! Taking tasks and bounds out of a GPU between submissions, for other devices or for a snapshot.

use std::time::Instant;

use taskfront_shaders::layout;

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use super::store::Store;
use crate::Result;
use crate::core::signals::Signals;

impl<'a, B: Backend> Epochs<'a, B> {
    /// Makes the GPU's bounds and the host's each as good as the better. The write may undo what a submission that is on its
    /// way has found since. That costs some pruning until the host hears of it, and never the optimum.
    pub(super) fn exchange_bounds(&mut self, signals: &Signals) -> Result<()> {
        let outputs = self.program.outputs.iter().enumerate().filter(|(_, output)| output.goal.is_some());
        for (number, ((output, _), bound)) in outputs.zip(self.summary.bounds_mut()).enumerate() {
            let own = (*bound != [0, 0]).then_some(bound[0]);
            if let Some(best) = signals.bounds.exchange(output, own).filter(|&best| Some(best) > own) {
                *bound = [best, 1];
                self.backend.write(Memory::Control, layout::BOUNDS as usize + 2 * number, bound)?;
            }
        }
        Ok(())
    }

    /// Offers the tasks of later buckets. It also keeps some of its oldest tasks in the pool, so that a device that
    /// runs dry need not wait for a submission to end.
    pub(super) fn share(&mut self, signals: &Signals) -> Result<()> {
        if self.program.has_buckets {
            let started = Instant::now();
            self.settle()?;
            self.pack([self.program.rings() - 1].into_iter(), layout::PACK_ALL)?;
            self.flows.store.release(self.bucket);
            let deferred = self.flows.store.take_later();
            signals.offer(self.removed(deferred, started).into_pending(self.bucket));
        }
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

    /// Half of what no worker holds, or else the oldest entries in the rings of some workers.
    fn donate(&mut self) -> Result<Store<'a>> {
        self.settle()?;
        let started = Instant::now();
        if !self.flows.store.has_due() {
            self.flows.recall(&mut self.backend, &self.summary)?;
        }
        let tasks = if self.flows.store.has_due() {
            self.flows.store.take_half()
        } else {
            self.pack(0..self.program.task_rings(), self.donation)?;
            std::mem::replace(&mut self.flows.store, Store::new(self.program))
        };
        Ok(self.removed(tasks, started))
    }

    /// Empties every queue but the outputs'. The submissions have settled.
    pub(super) fn take_all(&mut self) -> Result<Store<'a>> {
        let (started, outputs) = (Instant::now(), self.program.output_rings());
        self.flows.recall(&mut self.backend, &self.summary)?;
        self.pack((0..self.program.rings()).filter(|ring| !outputs.contains(ring)), layout::PACK_ALL)?;
        let mut tasks = std::mem::replace(&mut self.flows.store, Store::new(self.program));
        tasks.release(self.bucket);
        Ok(self.removed(tasks, started))
    }

    /// Counts `tasks` as no longer this GPU's. It has been reading them since it `started`.
    fn removed(&mut self, tasks: Store<'a>, started: Instant) -> Store<'a> {
        self.admitted = self.admitted.wrapping_sub(tasks.tasks());
        self.pending = self.pending.saturating_sub(tasks.tasks());
        self.trace_transfer("tasks to the host", started, tasks.bytes());
        tasks
    }
}
