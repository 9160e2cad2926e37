//! Taking tasks, bounds and writes out of a GPU between submissions, for other devices or for a snapshot.

use taskfront_shaders::layout;
use web_time::Instant;

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use super::store::Store;
use crate::Result;
use crate::core::indexed;
use crate::core::memory::{Replica, Twin};
use crate::core::pending::Pending;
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

    /// Offers the strays, and the tasks of later buckets. It also keeps some of its oldest tasks in the pool, so that a device that
    /// runs dry need not wait for a submission to end.
    pub(super) async fn share(&mut self, signals: &Signals) -> Result<()> {
        let mut offered = Pending::at(self.bucket);
        if self.program.has_buckets {
            let started = Instant::now();
            self.settle().await?;
            self.pack([self.program.rings() - 1].into_iter(), layout::PACK_ALL).await?;
            self.flows.store.release(self.bucket);
            let deferred = self.flows.store.take_later();
            offered.append(self.removed(deferred, started).into_pending(self.bucket));
        }
        if self.pending > 0 && !signals.pool_has_tasks.load(std::sync::atomic::Ordering::Relaxed) {
            self.donation = if signals.wants_tasks() {
                (2 * self.donation).min(1024)
            } else {
                (self.donation * 3 / 4).max(2)
            };
            let donated = self.donate().await?;
            offered.append(self.lend(donated, signals).await?);
        }
        if let Some(ring) = self.program.stray_ring() {
            self.settle().await?;
            self.pack([ring].into_iter(), layout::PACK_ALL).await?;
            let strays = self.take_strays();
            offered.append(self.lend(strays, signals).await?);
        }
        if !(offered.is_empty() && offered.results.is_empty()) {
            self.release().await?;
            signals.offer_from(Some(self.options.device_number as usize), offered);
        }
        Ok(())
    }

    /// Half of what no worker holds, or else the oldest entries in the rings of some workers. Pinned tasks stay.
    async fn donate(&mut self) -> Result<Store<'a>> {
        let program = self.program;
        let rings = (0..program.task_rings()).filter(|&ring| program.is_movable(ring));
        let has_due = |epochs: &Self| rings.clone().any(|ring| epochs.flows.store.entries(ring) > 0);
        if rings.clone().next().is_none() {
            return Ok(Store::new(program));
        }
        self.settle().await?;
        let started = Instant::now();
        if !has_due(self) {
            self.flows.recall(&mut self.backend, &self.summary).await?;
        }
        let parts =
            if has_due(self) { 2 } else { self.pack(rings.clone(), self.donation).await.map(|()| 1)? };
        let tasks = self.flows.store.take_part(rings, parts);
        Ok(self.removed(tasks, started))
    }

    pub(super) fn take_strays(&mut self) -> Store<'a> {
        let mut strays = Store::new(self.program);
        strays.insert(None, &std::mem::take(&mut self.flows.strays));
        strays
    }

    /// Publishes what the GPU has written to the buffers that are merged.
    pub(super) async fn release(&mut self) -> Result<()> {
        if self.replica.is_some() {
            self.settle().await?;
        }
        let has_run = std::mem::replace(&mut self.released_after, self.epochs) < self.epochs;
        let (program, backend, started, mut bytes) = (self.program, &mut self.backend, Instant::now(), 0);
        let read = async |twin: &Twin| {
            let (memory, output) = (
                Memory::Variable(twin.binding),
                program.indexed.iter().find(|output| output.binding == twin.binding),
            );
            let used = match output {
                Some(output) => {
                    indexed::words_for(output, backend.read(&[(memory, 0..1)]).await?[0].into()) as usize
                }
                None => twin.words.len(),
            };
            let words = backend.read(&[(memory, 0..used.min(backend.words(memory)))]).await?;
            bytes += 4 * words.len() as u64;
            Ok(words.into_iter())
        };
        if let Some(replica) = self.replica.as_mut().filter(|_| has_run) {
            replica.release(read).await?;
        }
        self.trace_transfer("release", started, bytes);
        Ok(())
    }

    /// Gives the GPU what the other devices have published. It holds no tasks.
    pub(super) fn acquire(&mut self) -> Result<()> {
        let (started, mut bytes) = (Instant::now(), 0);
        for (twin, changed) in self.replica.iter_mut().flat_map(Replica::acquire) {
            let memory = Memory::Variable(twin.binding);
            if self.backend.words(memory) < twin.words.len() {
                self.backend.grow(memory, twin.words.len())?;
            }
            if !changed.is_empty() {
                bytes += 4 * changed.len() as u64;
                self.backend.write(memory, changed.start, &twin.words[changed])?;
            }
        }
        self.trace_transfer("acquire", started, bytes);
        Ok(())
    }

    /// Empties every queue but the outputs'. The submissions have settled.
    pub(super) async fn take_all(&mut self) -> Result<Store<'a>> {
        let (started, outputs) = (Instant::now(), self.program.output_rings());
        self.flows.recall(&mut self.backend, &self.summary).await?;
        self.pack((0..self.program.rings()).filter(|ring| !outputs.contains(ring)), layout::PACK_ALL).await?;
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
