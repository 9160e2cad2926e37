//! The host's ends of the flows, which `flows.wgsl` explains. What comes out goes to the store, or to the outputs. What
//! the store holds goes back in. Each transfer is at most two copies for each flow.

use taskfront_shaders::Program;
use taskfront_shaders::layout::{INFLOWS, MAX_RINGS};

use super::backend::{Backend, Memory, Words};
use super::geometry::Geometry;
use super::store::Store;
use super::summary::Summary;
use crate::Result;
use crate::core::results::{Output, Results};

pub(super) struct Flows<'a> {
    program: &'a Program,
    geometry: Geometry,
    pub store: Store<'a>,
    pub outputs: Vec<Output>,
    /// The entries of tasks that belong with another device.
    pub strays: Vec<u32>,
    /// By ring: how many entries of its outflow the host has asked for, and how many of those have come.
    requested: [u64; MAX_RINGS as usize],
    arrived: [u64; MAX_RINGS as usize],
    /// By ring: the end of its inflow.
    sent: [u32; MAX_RINGS as usize],
    /// The table of flows, as the device has it.
    table: Vec<u32>,
}

/// How many entries of each ring's outflow a read is for.
pub(super) type Request = Vec<(u32, u32)>;

impl<'a> Flows<'a> {
    pub fn new(program: &'a Program, geometry: Geometry) -> Self {
        let (store, outputs) = (Store::new(program), Results::of(program).outputs);
        let none = [0; MAX_RINGS as usize];
        Self {
            program,
            geometry,
            store,
            outputs,
            strays: Vec::new(),
            requested: none,
            arrived: none,
            sent: <_>::default(),
            table: Vec::new(),
        }
    }

    /// The host's memory.
    pub fn bytes(&self) -> u64 {
        self.store.bytes() + self.outputs.iter().map(|output| output.bytes.len() as u64).sum::<u64>()
    }

    /// The entries of a `ring`'s outflow that the host has yet to ask for.
    fn unread(&self, summary: &Summary, ring: u32) -> u32 {
        summary.flow_head(ring).wrapping_sub(self.requested[ring as usize] as u32)
    }

    /// The entries of its inflow that no worker had claimed.
    fn unclaimed(&self, summary: &Summary, ring: u32) -> u32 {
        self.sent[ring as usize].wrapping_sub(summary.flow_head(INFLOWS + ring))
    }

    /// The entries that had been put in a `ring` that is emptied to the host, wherever they are.
    fn emitted(&self, summary: &Summary, ring: u32) -> u64 {
        self.requested[ring as usize]
            + u64::from(self.unread(summary, ring))
            + u64::from(summary.entries_in(ring))
    }

    /// The records that had been emitted, and the strays.
    pub fn records(&self, summary: &Summary) -> u64 {
        self.program.output_rings().map(|ring| self.emitted(summary, ring)).sum()
    }

    /// The strays alone. The device has counted each as a task that has run.
    pub fn strayed(&self, summary: &Summary) -> u64 {
        self.program.stray_ring().map_or(0, |ring| self.emitted(summary, ring))
    }

    /// Whether an inflow holds anything.
    pub fn has_inflow(&self, summary: &Summary) -> bool {
        (0..self.geometry.rings()).any(|ring| self.unclaimed(summary, ring) > 0)
    }

    /// Whether any task or message is on its way between the workers and the store.
    pub fn has_tasks_in_transit(&self, summary: &Summary) -> bool {
        let mut rings = (0..self.geometry.rings()).filter(|ring| !self.program.output_rings().contains(ring));
        self.has_inflow(summary)
            || rings.any(|ring| summary.flow_head(ring) != self.arrived[ring as usize] as u32)
    }

    /// The reads that empty the outflows. Their room is free for any submission that comes after those.
    pub fn request(&mut self, summary: &Summary) -> (Request, Vec<Words>) {
        let (mut request, mut reads) = (Request::new(), Vec::new());
        for ring in 0..self.geometry.rings() {
            let (position, count) = (self.requested[ring as usize] as u32, self.unread(summary, ring));
            if count > 0 {
                reads.extend(
                    self.geometry.in_flow(ring, position, count).map(|words| (Memory::Entries, words)),
                );
                request.push((ring, count));
                self.requested[ring as usize] += u64::from(count);
            }
        }
        (request, reads)
    }

    /// Takes the `words` that were read for a `request`. Returns how many tasks they hold.
    pub fn accept(&mut self, request: &Request, mut words: &mut [u32]) -> Result<u64> {
        let (program, entry_words, mut tasks) = (self.program, self.geometry.entry_words as usize, 0);
        for &(ring, count) in request {
            let entries = words.split_off_mut(..count as usize * entry_words).expect("they were read");
            self.arrived[ring as usize] += u64::from(count);
            match ring.checked_sub(program.task_rings()).map(|number| number as usize) {
                Some(number) if number < self.outputs.len() => {
                    let (record, output) = (&program.outputs[number].record, &mut self.outputs[number]);
                    entries
                        .chunks_exact(entry_words)
                        .for_each(|entry| record.unpack(entry, &mut output.bytes));
                    output.keep_best();
                }
                Some(_) if program.stray_ring() == Some(ring) => {
                    entries.chunks_exact_mut(entry_words).for_each(|entry| program.restore_stray(entry));
                    self.strays.extend_from_slice(entries);
                }
                Some(_) if program.has_buckets => tasks += self.store.defer(entries),
                _ => tasks += self.store.push(ring, entries)?,
            }
        }
        Ok(tasks)
    }

    /// Fills the inflows with the store's next entries. Returns how many bytes that has moved.
    pub fn refill(&mut self, backend: &mut impl Backend, summary: &Summary) -> Result<u64> {
        let mut bytes = 0;
        for ring in 0..self.geometry.rings() {
            let room = self.geometry.flow_capacity(INFLOWS + ring) - self.unclaimed(summary, ring);
            let entries = self.store.pop(ring, room as usize);
            let (count, mut rest) = (entries.len() as u32 / self.geometry.entry_words, entries.as_slice());
            for words in self.geometry.in_flow(INFLOWS + ring, self.sent[ring as usize], count) {
                backend.write(
                    Memory::Entries,
                    words.start,
                    rest.split_off(..words.len()).expect("they fit"),
                )?;
            }
            self.sent[ring as usize] = self.sent[ring as usize].wrapping_add(count);
            bytes += 4 * entries.len() as u64;
        }
        Ok(bytes)
    }

    /// Takes what is left in the inflows back to the store, when no submission is on its way.
    pub async fn recall(&mut self, backend: &mut impl Backend, summary: &Summary) -> Result<()> {
        let left =
            Vec::from_iter((0..self.geometry.rings()).map(|ring| (ring, self.unclaimed(summary, ring))));
        let in_flow =
            |&(ring, count)| self.geometry.in_flow(INFLOWS + ring, summary.flow_head(INFLOWS + ring), count);
        let reads = Vec::from_iter(left.iter().flat_map(in_flow).map(|words| (Memory::Entries, words)));
        let words = if reads.is_empty() { Vec::new() } else { backend.read(&reads).await? };
        let mut rest = words.as_slice();
        for (ring, count) in left {
            let entries = rest.split_off(..count as usize * self.geometry.entry_words as usize);
            self.store.put_back(ring, entries.expect("they were read"));
            self.sent[ring as usize] = summary.flow_head(INFLOWS + ring);
        }
        Ok(())
    }

    /// Tells the device where each flow now ends, if any has moved.
    pub fn publish(&mut self, backend: &mut impl Backend, summary: &Summary) -> Result<()> {
        let end = |flow: u32| match flow.checked_sub(INFLOWS) {
            Some(ring) => self.sent[ring as usize],
            None => (self.requested[flow as usize] as u32).wrapping_add(self.geometry.flow_capacity(flow)),
        };
        let open =
            (0..self.geometry.rings()).map(|ring| u32::from(self.unclaimed(summary, ring) > 0) << ring);
        let table = self.geometry.flow_table(end, open.sum());
        if table != self.table {
            backend.write(Memory::Entries, 0, &table)?;
            self.table = table;
        }
        Ok(())
    }
}
