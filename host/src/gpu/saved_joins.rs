//! Moving a program that joins between [`Pending`] and a GPU's entries and frames.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use taskfront_shaders::layout::{AWAITED, UNUSED};
use taskfront_shaders::{Program, layout};

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use super::frames::Frames;
use super::store::Store;
use crate::core::pending::{Destination, Pending, TaskRange};
use crate::{Error, Result};

/// Makes pending work of a GPU's words.
struct Exporter<'a> {
    program: &'a Program,
    pending: Pending,
    /// Each frame's number, by its address, and the other way round.
    numbers: HashMap<u32, u32>,
    addresses: Vec<u32>,
}

impl Exporter<'_> {
    fn number_of(&mut self, address: u32) -> u32 {
        match self.numbers.entry(address) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.addresses.push(address);
                *new.insert(self.addresses.len() as u32 - 1)
            }
        }
    }

    fn destination(&mut self, frame: u32, port: u32) -> Destination {
        match port {
            0 => Destination::Nowhere,
            layout::PORT_ROOT => Destination::Root(frame.wrapping_sub(1)),
            _ => {
                let word =
                    (port & layout::PORT_WORD).wrapping_sub(self.program.frame_arguments().start as u32);
                Destination::Join { number: self.number_of(frame), word }
            }
        }
    }

    /// Adds the frames that have been named since the last call, and their ancestors, which so lie beside them.
    fn export_frames(&mut self, words: &[u32]) -> Option<()> {
        while let Some(&address) = self.addresses.get(self.pending.joins.len()) {
            let frame = words.get(address as usize..)?.get(..self.program.frame_words() as usize)?;
            let &[parent, port, task] = frame[self.program.slots() as usize..].first_chunk()?;
            self.program.tasks.get(task as usize)?;
            let (destination, arguments) = (self.destination(parent, port), self.program.frame_arguments());
            self.pending.joins.push(TaskRange::single(self.program, task, &frame[arguments], destination));
        }
        Some(())
    }

    fn export_entry(&mut self, entry: &[u32], words: &[u32]) -> Option<()> {
        let (program, &[next, end, kind, frame, port]) =
            (self.program, entry[self.program.next_word()..].first_chunk()?);
        let destination = self.destination(frame, port);
        self.export_frames(words)?;
        match program.split_by(kind) {
            // A message's result is already in its frame.
            _ if kind >= program.kinds() => {}
            None => {
                let whole = TaskRange::single(program, kind, entry, destination);
                self.pending.ready.push(whole.part(program, next, end - next));
            }
            Some((task, at)) if entry[at + 1] == 0 => {
                self.pending.fill(destination, &entry[..program.tasks[task as usize].result.words()]);
            }
            Some((task, at)) => {
                self.pending.ready.push(TaskRange::single(program, task, entry, destination).part(
                    program,
                    entry[at],
                    entry[at + 1],
                ));
            }
        }
        Some(())
    }
}

impl Pending {
    /// The work in these `entries`, with the frames at the addresses in `stamped`, given the `words` of the buffer of
    /// frames. Also returns how many frames it has found.
    fn exported(
        program: &Program,
        (entries, stamped): (&[u32], &[u32]),
        words: &[u32],
        result_words: usize,
    ) -> Option<(Self, u64)> {
        let mut pending = Self::default();
        pending.values = words.get(1..1 + result_words)?.to_vec();
        let mut exporter = Exporter { program, pending, numbers: HashMap::new(), addresses: Vec::new() };
        let entries = entries.chunks_exact(program.entry_words() as usize);
        for entry in entries.filter(|entry| entry[program.next_word()] != entry[program.next_word() + 1]) {
            exporter.export_entry(entry, words)?;
        }
        stamped.iter().for_each(|&address| _ = exporter.number_of(address));
        exporter.export_frames(words)?;
        Some((exporter.pending.compacted(), exporter.addresses.len() as u64))
    }
}

impl<'a, B: Backend> Epochs<'a, B> {
    /// Writes the joins and values of `work` to a GPU that has had no tasks, and returns the entries for the ready tasks.
    pub(super) fn import(&mut self, work: &Pending) -> Result<Store<'a>> {
        let Pending { ready: tasks, joins: frames, values, .. } = work;
        self.frames =
            Frames::new(self.program, &self.geometry, self.pacer.popped_fronts(), values.len() as u64);
        let (program, workers, spare) =
            (self.program, u64::from(self.geometry.workers()), self.spare_bytes()?);
        self.frames.adopt(frames.len() as u64, &mut self.backend, spare, self.options.memory_limit)?;

        let (size, slots, first) = (program.frame_words() as usize, program.slots(), self.frames.first());
        let (mut words, mut taken) = (vec![0; frames.len() * size], vec![0; frames.len()]);
        let mut link = |range: &TaskRange| match range.destination {
            Destination::Nowhere => [0, 0],
            Destination::Root(word) => {
                let skipped =
                    range.first.wrapping_mul(program.tasks[range.task as usize].result.words() as u32);
                [(1 + word).wrapping_sub(skipped), layout::PORT_ROOT]
            }
            Destination::Join { number, word } => {
                // Neighbours have one owner, so that a chain of frames needs few messages.
                let owner = (u64::from(number) * workers / frames.len() as u64) as u32;
                let slot = taken[number as usize];
                taken[number as usize] += 1;
                let word = program.frame_arguments().start as u32 + word;
                let port = owner << layout::PORT_OWNER_SHIFT | slot << layout::PORT_SLOT_SHIFT | word;
                [first + number * size as u32, layout::PORT_FORK | port]
            }
        };
        for (range, frame) in frames.iter().zip(words.chunks_exact_mut(size)) {
            let [parent, port] = link(range);
            frame[program.frame_arguments()][..range.arguments.len()].copy_from_slice(&range.arguments);
            frame[slots as usize..][..3].copy_from_slice(&[parent, port, range.task]);
        }
        let mut store = Store::new(program);
        for range in tasks.iter().flat_map(|range| range.queued(program)) {
            let mut entry = program.entry(range.task, &range.arguments, range.first, range.count);
            let next = program.next_word();
            if let Some((kind, at)) = program
                .splitter_of(range.task)
                .filter(|_| range.count > 1 && range.destination.join().is_some())
            {
                entry[at..at + 2].copy_from_slice(&[range.first, range.count]);
                entry[next..next + 3].copy_from_slice(&[0, 1, kind]);
            }
            entry[next + 3..next + 5].copy_from_slice(&link(&range));
            store.insert(None, &entry);
        }
        for (frame, taken) in words.chunks_exact_mut(size).zip(taken) {
            (0..slots).for_each(|slot| frame[slot as usize] = if slot < taken { AWAITED } else { UNUSED });
        }

        self.frames.write(&mut self.backend, values, &words)?;
        (self.admitted, self.pending) = (frames.len() as u64, frames.len() as u64);
        Ok(store)
    }

    /// All that is left of the run, once the submissions have settled. The interval can then only be finished.
    pub(super) fn export(&mut self) -> Result<Pending> {
        let (program, results) = (self.program, self.frames.results());
        if self.pending == 0 {
            let mut finished = Pending::default();
            finished.values = match self.few_results.len() == results.1.len() {
                true => self.few_results.clone(),
                false => self.backend.read(&[results])?,
            };
            return Ok(finished);
        }
        let (waiting, entries) = (self.frames.in_use(&self.summary), self.take_all()?.into_due());
        let inboxes = self.geometry.inboxes();
        let words =
            self.backend.read(&[(Memory::Control, inboxes.clone()), self.frames.used(&self.summary)])?;
        let (cells, words) = words.split_at(inboxes.len());
        let stamped =
            Vec::from_iter(cells.iter().filter(|&&cell| cell != 0).map(|&stamp| self.frames.holding(stamp)));
        match Pending::exported(program, (&entries, &stamped), words, results.1.len()) {
            Some((pending, found)) if found == waiting && pending.fits(program) => Ok(pending),
            _ => Err(Error::SelfCheck(format!("the tasks do not lead to the {waiting} joins that wait"))),
        }
    }
}
