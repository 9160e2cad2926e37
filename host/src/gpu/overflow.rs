//! What leaves the device's rings for the host: tasks until there is room for them again, and outputs for good.

use taskfront_shaders::Program;

use super::backend::{Backend, Memory};
use super::control::Control;
use super::geometry::Geometry;
use super::store::Store;
use crate::Result;
use crate::core::results::{Output, Results};

pub(super) struct Overflow<'a> {
    program: &'a Program,
    geometry: Geometry,
    pub store: Store<'a>,
    pub outputs: Vec<Output>,
    /// The records taken from the device, whether or not they were kept.
    taken_records: u64,
    pub spilled_tasks: u64,
    /// Of entries, in both directions.
    pub moved_bytes: u64,
}

/// What a ring holds.
#[derive(Clone, Copy)]
enum Contents {
    /// Tasks that are due, or messages.
    Due,
    Deferred,
    Output(usize),
}

impl<'a> Overflow<'a> {
    pub fn new(program: &'a Program, geometry: Geometry) -> Self {
        let (store, outputs) = (Store::new(program), Results::of(program).outputs);
        Self { program, geometry, store, outputs, taken_records: 0, spilled_tasks: 0, moved_bytes: 0 }
    }

    fn contents(&self, ring: u32) -> Contents {
        match ring.checked_sub(self.program.kinds()).map(|output| output as usize) {
            Some(output) if output < self.outputs.len() => Contents::Output(output),
            Some(_) if self.program.has_buckets => Contents::Deferred,
            _ => Contents::Due,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.store.bytes() + self.outputs.iter().map(|output| output.bytes.len() as u64).sum::<u64>()
    }

    /// The records that have been emitted, wherever they are.
    pub fn records(&self, control: &Control) -> u64 {
        self.taken_records + self.program.output_rings().map(|ring| control.entries_in(ring)).sum::<u64>()
    }

    /// Whether any message is on its way. The outbox is the last ring of a program with frames.
    pub fn has_messages(&self, control: &Control) -> bool {
        let outbox = self.geometry.rings - 1;
        self.store.entries(outbox) > 0
            || control.entries_in(outbox) > 0
            || control.messages(self.program).next().is_some()
    }

    /// Where one worker's ring is too full, cuts that ring of every worker down from its bottom.
    pub fn spill(&mut self, backend: &mut dyn Backend, control: &mut Control) -> Result<()> {
        let Geometry { capacity, front, rings, .. } = self.geometry;
        for ring in 0..rings {
            // A later ring's entries must fit in another ring on top of a refill.
            let fullest =
                if let Contents::Deferred = self.contents(ring) { capacity / 2 } else { capacity - front };
            if control.fullest(ring) > fullest {
                self.take(backend, control, ring)?;
            }
        }
        Ok(())
    }

    /// Takes the outputs' last records.
    pub fn drain(&mut self, backend: &mut dyn Backend, control: &mut Control) -> Result<()> {
        self.program.output_rings().try_for_each(|ring| self.take(backend, control, ring))
    }

    /// Empties the later ring, if there is one.
    pub fn take_deferred(&mut self, backend: &mut dyn Backend, control: &mut Control) -> Result<()> {
        if self.program.has_buckets { self.take(backend, control, self.geometry.rings - 1) } else { Ok(()) }
    }

    /// Takes entries from the bottom of one `ring` of each worker: a `count` of the worker and the ring's length.
    pub fn read(
        &mut self,
        backend: &mut dyn Backend,
        control: &mut Control,
        ring: u32,
        count: impl Fn(u32, u32) -> u32,
    ) -> Result<Vec<u32>> {
        let mut ranges = Vec::new();
        for worker in 0..self.geometry.workers() {
            let (bottom, count) = (control.bottom(worker, ring), count(worker, control.len(worker, ring)));
            ranges.extend(self.geometry.ring(worker, ring, bottom, count));
            control.set_bottom(worker, ring, bottom.wrapping_add(count));
        }
        let entries = if ranges.is_empty() { Vec::new() } else { backend.read(Memory::Entries, &ranges)? };
        self.moved_bytes += 4 * entries.len() as u64;
        Ok(entries)
    }

    fn take(&mut self, backend: &mut dyn Backend, control: &mut Control, ring: u32) -> Result<()> {
        let contents = self.contents(ring);
        let kept = if let Contents::Due = contents { self.geometry.capacity / 2 } else { 0 };
        let mut entries = self.read(backend, control, ring, |_, len| len.saturating_sub(kept))?;
        match contents {
            Contents::Due => self.spilled_tasks += self.store.push(ring, &entries)?,
            Contents::Deferred => self.spilled_tasks += self.store.defer(&mut entries),
            Contents::Output(number) => {
                let (record, output) = (&self.program.outputs[number].record, &mut self.outputs[number]);
                for entry in entries.chunks_exact(self.geometry.entry_words as usize) {
                    record.unpack(entry, &mut output.bytes);
                    self.taken_records += 1;
                }
                output.keep_best();
            }
        }
        Ok(())
    }

    /// Shares the store's next entries among the rings that are under a quarter full, up to half full.
    pub fn refill(&mut self, backend: &mut dyn Backend, control: &mut Control) -> Result<()> {
        let Geometry { capacity, lanes, entry_words, rings, .. } = self.geometry;
        for ring in 0..rings {
            if self.store.entries(ring) == 0 {
                continue;
            }
            let low: Vec<u32> =
                (0..self.geometry.workers()).filter(|&w| control.len(w, ring) < capacity / 4).collect();
            // Each share is a write of its own, and the workers spread what they are given.
            let share = self.store.entries(ring).div_ceil(low.len().max(1)).max(4 * lanes as usize);
            for worker in low {
                let entries =
                    self.store.pop(ring, share.min((capacity / 2 - control.len(worker, ring)) as usize));
                if entries.is_empty() {
                    break;
                }
                let count = entries.len() as u32 / entry_words;
                // They are older than what the ring holds, so they go where its oldest are.
                let position = control.extend(worker, ring, count, self.program.is_oldest_first(ring));
                let mut rest = entries.as_slice();
                for range in self.geometry.ring(worker, ring, position, count) {
                    let (part, after) = rest.split_at(range.len());
                    backend.write(Memory::Entries, range.start, part)?;
                    rest = after;
                }
                self.moved_bytes += 4 * entries.len() as u64;
                control.mark_holder(worker);
            }
        }
        Ok(())
    }
}
