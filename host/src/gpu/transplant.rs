//! Moving a program that joins between a [`Forest`] and a device's entries and frames.

use std::collections::{HashMap, hash_map::Entry};

use taskfront_shaders::{Program, layout};

use super::epochs::Epochs;
use crate::{
    Error, Result,
    forest::{Forest, Node, Target},
    store::Store,
};

/// As in `joins.wgsl`. Any other stamp is that of a result which has come.
const AWAITED: u32 = 0;
const UNUSED: u32 = 1;

/// Makes a forest of a device's words.
struct Lifter<'a> {
    program: &'a Program,
    forest: Forest,
    /// Each frame's number, by its address, and the other way round.
    numbers: HashMap<u32, u32>,
    addresses: Vec<u32>,
}

impl Lifter<'_> {
    fn number_of(&mut self, address: u32) -> u32 {
        match self.numbers.entry(address) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.addresses.push(address);
                *new.insert(self.addresses.len() as u32 - 1)
            }
        }
    }

    fn target(&mut self, frame: u32, port: u32) -> Target {
        match port {
            0 => Target::Nowhere,
            layout::PORT_ROOT => Target::Root(frame.wrapping_sub(1)),
            _ => {
                let word = (port & layout::PORT_WORD).wrapping_sub(1 + self.program.slots());
                Target::Frame { number: self.number_of(frame), word }
            }
        }
    }

    /// Adds the frames that have been named since the last call, and their ancestors, which so lie beside them.
    fn lift_frames(&mut self, words: &[u32]) -> Option<()> {
        while let Some(&address) = self.addresses.get(self.forest.frames.len()) {
            let frame = words.get(address as usize..)?.get(..self.program.frame_words() as usize)?;
            let &[task, parent, port] = frame.last_chunk()?;
            self.program.tasks.get(task as usize)?;
            let (target, arguments) = (self.target(parent, port), self.program.frame_arguments());
            self.forest.frames.push(Node::new(self.program, task, &frame[arguments], target));
        }
        Some(())
    }

    fn lift_entry(&mut self, entry: &[u32], words: &[u32]) -> Option<()> {
        let (program, &[next, end, kind, frame, port]) =
            (self.program, entry[self.program.next_word()..].first_chunk()?);
        let target = self.target(frame, port);
        self.lift_frames(words)?;
        match program.split_by(kind) {
            // A letter's result is already in its frame.
            _ if kind >= program.kinds() => {}
            None => {
                let whole = Node::new(program, kind, entry, target);
                self.forest.tasks.push(whole.part(program, next, end - next));
            }
            Some((task, at)) if entry[at + 1] == 0 => {
                self.forest.fill(target, &entry[..program.tasks[task as usize].result.words()]);
            }
            Some((task, at)) => {
                self.forest.tasks.push(Node::new(program, task, entry, target).part(
                    program,
                    entry[at],
                    entry[at + 1],
                ));
            }
        }
        Some(())
    }
}

impl Forest {
    /// Of these `entries`, of the frames at the addresses in `stamped`, and of the `words` of the buffer of frames.
    pub(crate) fn lifted(
        program: &Program,
        (entries, stamped): (&[u32], &[u32]),
        words: &[u32],
        result_words: usize,
    ) -> Option<(Self, u64)> {
        let forest = Self { values: words.get(1..1 + result_words)?.to_vec(), ..Self::default() };
        let mut lifter = Lifter { program, forest, numbers: HashMap::new(), addresses: Vec::new() };
        let entries = entries.chunks_exact(program.entry_words() as usize);
        for entry in entries.filter(|entry| entry[program.next_word()] != entry[program.next_word() + 1]) {
            lifter.lift_entry(entry, words)?;
        }
        stamped.iter().for_each(|&address| _ = lifter.number_of(address));
        lifter.lift_frames(words)?;
        Some((lifter.forest.tidied(), lifter.addresses.len() as u64))
    }
}

impl Epochs<'_, '_> {
    /// Gives a loop that has had no tasks all of `forest`.
    pub fn plant(&mut self, Forest { tasks, frames, values }: &Forest) -> Result<()> {
        let (program, workers, spare) =
            (self.program, u64::from(self.geometry.workers()), self.spare_bytes()?);
        self.frames.adopt(
            frames.len() as u64,
            self.backend,
            &mut self.control,
            spare,
            self.options.memory_limit,
        )?;

        let (size, slots, first) = (program.frame_words() as usize, program.slots(), self.frames.first());
        let (mut words, mut taken) = (vec![0; frames.len() * size], vec![0; frames.len()]);
        let mut link = |node: &Node| match node.target {
            Target::Nowhere => [0, 0],
            Target::Root(word) => {
                let skipped =
                    node.first.wrapping_mul(program.tasks[node.task as usize].result.words() as u32);
                [(1 + word).wrapping_sub(skipped), layout::PORT_ROOT]
            }
            Target::Frame { number, word } => {
                // Neighbours have one owner, so that a chain of frames needs few letters.
                let owner = (u64::from(number) * workers / frames.len() as u64) as u32;
                let slot = taken[number as usize];
                taken[number as usize] += 1;
                let port =
                    owner << layout::PORT_OWNER_SHIFT | slot << layout::PORT_SLOT_SHIFT | (1 + slots + word);
                [first + number * size as u32, layout::PORT_FORK | port]
            }
        };
        for (node, frame) in frames.iter().zip(words.chunks_exact_mut(size)) {
            let [parent, port] = link(node);
            frame[program.frame_arguments()][..node.arguments.len()].copy_from_slice(&node.arguments);
            frame[size - 3..].copy_from_slice(&[node.task, parent, port]);
        }
        let mut store = Store::new(program);
        for node in tasks {
            let mut entry = program.entry(node.task, &node.arguments, node.first, node.count);
            let next = program.next_word();
            if let Some((kind, at)) =
                program.splitter_of(node.task).filter(|_| node.count > 1 && node.target.frame().is_some())
            {
                entry[at..at + 2].copy_from_slice(&[node.first, node.count]);
                entry[next..next + 3].copy_from_slice(&[0, 1, kind]);
            }
            entry[next + 3..next + 5].copy_from_slice(&link(node));
            store.insert(None, &entry);
        }
        for (frame, taken) in words.chunks_exact_mut(size).zip(taken) {
            (0..slots)
                .for_each(|slot| frame[1 + slot as usize] = if slot < taken { AWAITED } else { UNUSED });
        }

        self.frames.write(self.backend, values, &words)?;
        (self.admitted, self.pending) = (frames.len() as u64, frames.len() as u64);
        self.admit(store, 0, true);
        Ok(())
    }

    /// All that is left of the run. The loop can then only be finished.
    pub fn uproot(&mut self) -> Result<Forest> {
        if self.pending == 0 {
            return Ok(Forest { values: self.frames.results(self.backend)?, ..Forest::default() });
        }
        let (program, outbox, waiting) =
            (self.program, self.geometry.rings - 1, self.frames.in_use(&self.control));
        let letters = self.overflow.read(self.backend, &mut self.control, outbox, |_, len| len)?;
        let stamped: Vec<_> = self.control.letters(program).map(|stamp| self.frames.holding(stamp)).collect();
        let entries = [self.surrender()?.0.into_due(), letters].concat();
        let (words, result_words) = self.frames.read(self.backend, &self.control)?;
        match Forest::lifted(program, (&entries, &stamped), &words, result_words) {
            Some((forest, found)) if found == waiting && forest.fits(program) => Ok(forest),
            _ => Err(Error::SelfCheck(format!("the tasks do not lead to the {waiting} joins that wait"))),
        }
    }
}
