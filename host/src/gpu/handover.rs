//! What a team needs of the epoch loop between submissions: to put tasks in, and to take them out again.

use std::time::Instant;

use taskfront_shaders::layout;

use super::{backend::Memory, epochs::Epochs};
use crate::{Result, cpu::tree::Bounds, store::Store};

/// The most workers whose rings are read for one skim. Each is a copy of its own.
const DONORS: u32 = 64;

impl<'a> Epochs<'_, 'a> {
    /// Those of the whole launch.
    pub fn lanes(&self) -> u64 {
        u64::from(self.geometry.workers() * self.geometry.lanes)
    }

    /// Makes the GPU's bounds and the others' each as good as the better.
    pub fn exchange_bounds(&mut self, bounds: &Bounds) {
        let outputs = self.program.outputs.iter().enumerate().filter(|(_, own)| own.goal.is_some());
        let words = self.control.words[layout::BOUNDS as usize..].as_chunks_mut().0;
        for ((output, _), [key, is_given]) in outputs.zip(words) {
            if let Some(best) = bounds.exchange(output, (*key > 0 || *is_given > 0).then_some(*key)) {
                (*key, *is_given) = (best, 1);
            }
        }
    }

    fn handed_over(&mut self, tasks: Store<'a>, started: Instant) -> Store<'a> {
        self.admitted = self.admitted.wrapping_sub(tasks.tasks());
        self.pending -= tasks.tasks();
        self.trace_transfer("tasks to the host", started, tasks.bytes());
        tasks
    }

    /// The tasks of later buckets.
    pub fn take_deferred(&mut self) -> Result<Store<'a>> {
        let started = Instant::now();
        self.overflow.take_deferred(self.backend, &mut self.control)?;
        self.overflow.store.release(self.horizon);
        let tasks = self.overflow.store.take_later();
        Ok(self.handed_over(tasks, started))
    }

    /// Half of what has spilled, or else up to this many of the oldest entries in the rings of some workers.
    pub fn skim(&mut self, entries: u32) -> Result<Store<'a>> {
        let (started, workers) = (Instant::now(), self.geometry.workers());
        let mut tasks = self.overflow.store.take_part(2);
        if tasks.tasks() == 0 {
            let first = self.dispatches.wrapping_mul(DONORS) % workers;
            for ring in 0..self.program.kinds() {
                // A lone entry goes from every other donor.
                let spare = |worker: u32, len: u32| match (worker + workers - first) % workers {
                    turn if turn < DONORS => ((len + turn % 2) / 2).min(entries),
                    _ => 0,
                };
                tasks.push(ring, &self.overflow.read(self.backend, &mut self.control, ring, spare)?)?;
            }
        }
        Ok(self.handed_over(tasks, started))
    }

    /// Every task, and the bucket that is due.
    pub fn surrender(&mut self) -> Result<(Store<'a>, u32)> {
        let started = Instant::now();
        self.overflow.take_deferred(self.backend, &mut self.control)?;
        let mut tasks = std::mem::replace(&mut self.overflow.store, Store::new(self.program));
        tasks.release(self.horizon);
        for ring in 0..self.program.kinds() {
            tasks.push(ring, &self.overflow.read(self.backend, &mut self.control, ring, |_, len| len)?)?;
        }
        let shelves: Vec<_> =
            self.control.empty_shelves().into_iter().map(|worker| self.geometry.shelf(worker)).collect();
        if !shelves.is_empty() {
            tasks.insert(None, &self.backend.read(Memory::Entries, &shelves)?);
        }
        Ok((self.handed_over(tasks, started), self.horizon))
    }
}
