//! What leaves the device's rings for the host: tasks until there is room for them again, and outputs for good.

use taskfront_shaders::Program;

use super::{
    backend::{Backend, Memory},
    control::Control,
    geometry::Geometry,
};
use crate::{Error, Result, results::Output, store::Store};

pub(super) struct Overflow<'a> {
    program: &'a Program,
    geometry: Geometry,
    /// By ring. Those of outputs stay empty.
    stores: Vec<Store>,
    pub outputs: Vec<Output>,
    pub spilled_tasks: u64,
}

impl<'a> Overflow<'a> {
    pub fn new(program: &'a Program, geometry: Geometry) -> Self {
        let stores = (0..program.rings()).map(|_| Store::new(program)).collect();
        let outputs = program.outputs.iter().map(|(name, record)| Output {
            name: name.clone(),
            record_bytes: record.bytes as usize,
            bytes: Vec::new(),
        });
        Self { program, geometry, stores, outputs: outputs.collect(), spilled_tasks: 0 }
    }

    /// Adds roots of one `task`, and returns how many they are.
    pub fn add(&mut self, task: usize, entries: &[u32]) -> Result<u64> {
        self.stores[task].push(entries)
    }

    fn output_of(&self, ring: u32) -> Option<usize> {
        Some(ring.checked_sub(self.program.kinds())? as usize).filter(|&output| output < self.outputs.len())
    }

    pub fn bytes(&self) -> u64 {
        self.stores
            .iter()
            .map(Store::bytes)
            .chain(self.outputs.iter().map(|output| output.bytes.len() as u64))
            .sum()
    }

    /// The tasks on the host.
    pub fn tasks(&self) -> u64 {
        self.stores[..self.program.kinds() as usize].iter().map(Store::tasks).sum()
    }

    /// The records that have been emitted, wherever they are.
    pub fn records(&self, control: &Control) -> u64 {
        let rings = (self.program.kinds()..).zip(&self.outputs);
        rings
            .map(|(ring, output)| {
                control.entries_in(ring) + (output.bytes.len() / output.record_bytes) as u64
            })
            .sum()
    }

    /// Whether any letter is on its way. The outbox is the last ring of a program with frames.
    pub fn has_mail(&self, control: &Control) -> bool {
        let outbox = self.geometry.rings - 1;
        self.stores[outbox as usize].entries() > 0
            || control.entries_in(outbox) > 0
            || control.has_letters(self.program)
    }

    /// Where one worker's ring has no room for another round, cuts that ring of every worker down from its old end:
    /// an output's to nothing, and any other to half full. It may take `spare` bytes of the memory `limit`.
    pub fn spill(
        &mut self,
        backend: &mut dyn Backend,
        control: &mut Control,
        spare: u64,
        limit: u64,
    ) -> Result<()> {
        let (Geometry { capacity, front, rings, .. }, most) = (self.geometry, self.bytes() + spare);
        for ring in 0..rings {
            if (0..self.geometry.workers()).any(|worker| control.len(worker, ring) + front > capacity) {
                self.take(backend, control, ring)?;
                if self.bytes() > most {
                    return Err(Error::MemoryLimit { limit });
                }
            }
        }
        Ok(())
    }

    /// Takes the outputs' last records.
    pub fn drain(&mut self, backend: &mut dyn Backend, control: &mut Control) -> Result<()> {
        let first = self.program.kinds();
        (first..first + self.outputs.len() as u32).try_for_each(|ring| self.take(backend, control, ring))
    }

    fn take(&mut self, backend: &mut dyn Backend, control: &mut Control, ring: u32) -> Result<()> {
        let (output, mut ranges) = (self.output_of(ring), Vec::new());
        let kept = if output.is_some() { 0 } else { self.geometry.capacity / 2 };
        for worker in 0..self.geometry.workers() {
            let (bottom, excess) =
                (control.bottom(worker, ring), control.len(worker, ring).saturating_sub(kept));
            ranges.extend(self.geometry.ring(worker, ring, bottom, excess));
            control.set_bottom(worker, ring, bottom.wrapping_add(excess));
        }
        let entries = if ranges.is_empty() { Vec::new() } else { backend.read(Memory::Entries, &ranges)? };
        if let Some(output) = output {
            let (record, bytes) = (&self.program.outputs[output].1, &mut self.outputs[output].bytes);
            entries
                .chunks_exact(self.geometry.entry_words as usize)
                .for_each(|entry| record.unpack(entry, bytes));
        } else {
            let tasks = self.stores[ring as usize].push(&entries)?;
            self.spilled_tasks += if ring < self.program.kinds() { tasks } else { 0 };
        }
        Ok(())
    }

    /// Shares each store's newest entries among the rings that are under a quarter full, up to half full.
    pub fn refill(&mut self, backend: &mut dyn Backend, control: &mut Control) -> Result<()> {
        let Geometry { capacity, lanes, entry_words, .. } = self.geometry;
        for (ring, store) in (0..).zip(&mut self.stores).filter(|(_, store)| store.entries() > 0) {
            let low: Vec<u32> =
                (0..self.geometry.workers()).filter(|&w| control.len(w, ring) < capacity / 4).collect();
            // Each share is a write of its own, and the workers spread what they are given.
            let share = store.entries().div_ceil(low.len().max(1)).max(4 * lanes as usize);
            for worker in low {
                let entries = store.pop(share.min((capacity / 2 - control.len(worker, ring)) as usize));
                if entries.is_empty() {
                    break;
                }
                let count = entries.len() as u32 / entry_words;
                let bottom = control.bottom(worker, ring).wrapping_sub(count);
                let mut rest = entries.as_slice();
                for range in self.geometry.ring(worker, ring, bottom, count) {
                    let (part, after) = rest.split_at(range.len());
                    backend.write(Memory::Entries, range.start, part)?;
                    rest = after;
                }
                control.set_bottom(worker, ring, bottom);
                control.mark_holder(worker);
            }
        }
        Ok(())
    }
}
