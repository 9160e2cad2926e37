//! Moving a program that joins between [`Pending`] and a GPU's entries and frames.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use taskfront_shaders::layout::{AWAITED, BLOCK_HEADER, INSIDE_SCOPE, SCOPE_FLAGS, UNUSED};
use taskfront_shaders::{Program, layout};

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use super::frames::Frames;
use super::store::Store;
use crate::core::depth_first::Scope;
use crate::core::pending::{Destination, Hole, Loan, Pending, TaskRange};
use crate::core::signals::Signals;
use crate::{Error, Result};

/// A fork that has gone to another device: its loan, its frame, port and place, and its link to its scope.
pub(super) struct Lent {
    loan: Loan,
    origin: [u32; 3],
    link: u32,
}

/// The frame, the port and any place of an `entry`.
fn origin(program: &Program, entry: &[u32]) -> [u32; 3] {
    let next = program.next_word();
    [entry[next + 3], entry[next + 4], if program.has_blocks() { entry[next + 5] } else { 0 }]
}

/// Adds the tasks of an `entry` to `pending`, given the `words` of the buffer of frames. If it is a range of none, its result goes to the
/// `destination` instead, and this is false.
fn add_tasks(
    program: &Program,
    pending: &mut Pending,
    (entry, words): (&[u32], &[u32]),
    destination: Destination,
) -> Option<bool> {
    let (task, indices, arguments) = program.tasks_of(entry, words)?;
    let destination = match destination {
        Destination::Root(word) if program.split_by(program.kind_of(entry)?).is_some() => {
            Destination::Slot(word)
        }
        other => other,
    };
    let whole = TaskRange::single(program, task, arguments, destination).without_addresses(program);
    match indices.len() as u32 {
        0 => pending.fill(destination, &arguments[..program.tasks[task as usize].result.words()]),
        count => pending.ready.push(whole.part(program, indices.start, count)),
    }
    Some(!indices.is_empty())
}

/// Makes pending work of a GPU's words.
struct Exporter<'a> {
    program: &'a Program,
    pending: Pending,
    /// Each frame's number, by its address, and the other way round.
    numbers: HashMap<u32, u32>,
    addresses: Vec<u32>,
    /// The ranges of no tasks that it has found.
    settled: u64,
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

    /// That of a task with this frame, port and place. `words` are those of the buffer of frames.
    fn destination(&mut self, [frame, port, place]: [u32; 3], words: &[u32]) -> Option<Destination> {
        let arguments = self.program.frame_arguments().start as u32;
        Some(match port {
            layout::PORT_ROOT => Destination::Root(frame.wrapping_sub(1)),
            _ if port & layout::PORT_FORK == 0 => Destination::Nowhere,
            _ => {
                let word = match place {
                    0 => (port & layout::PORT_WORD).wrapping_sub(arguments),
                    _ => place.wrapping_sub(words.get((frame + arguments) as usize)? + BLOCK_HEADER),
                };
                Destination::Join { number: self.number_of(frame), word }
            }
        })
    }

    /// The word of `words` at `place`, in a program that has blocks.
    fn place(&self, words: &[u32], place: usize) -> u32 {
        if self.program.has_blocks() { words[place] } else { 0 }
    }

    /// Adds the frames that have been named since the last call, and their ancestors, which so lie beside them.
    fn export_frames(&mut self, words: &[u32]) -> Option<()> {
        let (program, slots) = (self.program, self.program.slots() as usize);
        while let Some(&address) = self.addresses.get(self.pending.joins.len()) {
            let frame = words.get(address as usize..)?.get(..program.frame_words() as usize)?;
            let task = program
                .kind_of_word(frame[slots + 2])
                .filter(|&task| (task as usize) < program.tasks.len())?;
            let destination =
                self.destination([frame[slots], frame[slots + 1], self.place(frame, slots + 3)], words)?;
            let arguments = program.arguments_of(task, &frame[program.frame_arguments()], words)?;
            self.pending
                .joins
                .push(TaskRange::single(program, task, arguments, destination).without_addresses(program));
        }
        Some(())
    }

    fn export_entry(&mut self, entry: &[u32], words: &[u32]) -> Option<()> {
        let destination = self.destination(origin(self.program, entry), words)?;
        self.export_frames(words)?;
        // A message's result is already in its frame.
        if self.program.kind_of(entry).is_some() {
            self.settled +=
                u64::from(!add_tasks(self.program, &mut self.pending, (entry, words), destination)?);
        }
        Some(())
    }
}

/// Makes a GPU's words of pending work. The frames come first in the pool, by their joins' numbers, and then the blocks.
struct Importer<'a> {
    program: &'a Program,
    /// The address of the first frame, and the words from there on.
    first: u32,
    words: Vec<u32>,
    /// By join: the address of its arguments, and how many of its slots have forks.
    arguments: Vec<u32>,
    taken: Vec<u32>,
    workers: u64,
}

impl Importer<'_> {
    /// The frame, the port and any place of some `tasks`.
    fn link(&mut self, tasks: &TaskRange, joins: &[TaskRange]) -> Vec<u32> {
        let program = self.program;
        let link = match tasks.destination {
            Destination::Nowhere => [0; 3],
            Destination::Loan(_) => unreachable!("no device is given one"),
            Destination::Slot(word) if tasks.count > 1 => [1 + word, layout::PORT_ROOT, 0],
            Destination::Root(word) | Destination::Slot(word) => {
                let skipped =
                    tasks.first.wrapping_mul(program.tasks[tasks.task as usize].result.words() as u32);
                [(1 + word).wrapping_sub(skipped), layout::PORT_ROOT, 0]
            }
            Destination::Join { number, word } => {
                // Neighbours have one owner, so that a chain of frames needs few messages.
                let (join, owner) =
                    (number as usize, (u64::from(number) * self.workers / joins.len() as u64) as u32);
                let port = layout::PORT_FORK
                    | owner << layout::PORT_OWNER_SHIFT
                    | self.taken[join] << layout::PORT_SLOT_SHIFT;
                let frame = self.first + number * program.frame_words();
                self.taken[join] += 1;
                match program.is_large(joins[join].task) {
                    true => [frame, port, self.arguments[join] + word],
                    false => [frame, port | (program.frame_arguments().start as u32 + word), 0],
                }
            }
        };
        link[..2 + usize::from(program.has_blocks())].into()
    }

    /// What an entry or a frame has for these `arguments` of `task`. A large one's go in a new block.
    fn queued(&mut self, task: u32, arguments: &[u32]) -> Vec<u32> {
        if !self.program.is_large(task) {
            return arguments.into();
        }
        let (start, size) =
            (self.words.len(), (self.program.block_frames() * self.program.frame_words()) as usize);
        self.words.resize(start + size, 0);
        self.words[start + BLOCK_HEADER as usize..][..arguments.len()].copy_from_slice(arguments);
        vec![self.first + start as u32, ((start / size) as u64 % self.workers) as u32]
    }

    fn add_frame(&mut self, number: usize, join: &TaskRange, arguments: &[u32], mut header: Vec<u32>) {
        let (program, queued) = (self.program, self.queued(join.task, arguments));
        let (start, first) = (number * program.frame_words() as usize, program.frame_arguments().start);
        header.insert(2, program.kind_word(join.task));
        self.words[start + program.slots() as usize..][..header.len()].copy_from_slice(&header);
        self.words[start + first..][..queued.len()].copy_from_slice(&queued);
        self.arguments[number] = if program.is_large(join.task) {
            queued[0] + BLOCK_HEADER
        } else {
            self.first + (start + first) as u32
        };
    }

    fn entry(&mut self, tasks: &TaskRange, arguments: &[u32], link: &[u32]) -> Vec<u32> {
        let (program, queued) = (self.program, self.queued(tasks.task, arguments));
        let splitter = program.splitter_entry(tasks.task, &queued, tasks.first, tasks.count).filter(|_| {
            tasks.count > 1 && matches!(tasks.destination, Destination::Join { .. } | Destination::Slot(_))
        });
        let mut entry =
            splitter.unwrap_or_else(|| program.entry(tasks.task, &queued, tasks.first, tasks.count));
        entry[program.next_word() + 3..][..link.len()].copy_from_slice(link);
        entry
    }
}

impl Pending {
    /// The work in these `entries`, with the frames at the addresses in `stamped` and those of the forks that are `lent`, given the `words`
    /// of the buffer of frames. Also returns how many frames it has found, and how many empty ranges.
    fn exported(
        program: &Program,
        (entries, stamped, lent): (&[u32], &[u32], &[Lent]),
        words: &[u32],
        result_words: usize,
    ) -> Option<(Self, [u64; 2])> {
        let mut pending = Self::default();
        pending.values = words.get(1..1 + result_words)?.to_vec();
        let mut exporter =
            Exporter { program, pending, numbers: HashMap::new(), addresses: Vec::new(), settled: 0 };
        let entries = entries.chunks_exact(program.entry_words() as usize);
        for entry in entries.filter(|entry| entry[program.next_word()] != entry[program.next_word() + 1]) {
            exporter.export_entry(entry, words)?;
        }
        stamped.iter().for_each(|&address| _ = exporter.number_of(address));
        for &Lent { loan, origin, link } in lent {
            let destination = exporter.destination(origin, words)?;
            exporter.pending.holes.push(Hole { loan, destination, link });
        }
        exporter.export_frames(words)?;
        Some((exporter.pending.compacted(), [exporter.addresses.len() as u64, exporter.settled]))
    }
}

impl<'a, B: Backend> Epochs<'a, B> {
    /// Writes the joins and values of `work` to a GPU whose queues are as new, and returns the entries for the ready tasks.
    pub(super) fn import(&mut self, work: &Pending) -> Result<Store<'a>> {
        let (program, Pending { joins: frames, values, .. }) = (self.program, work);
        self.frames = Frames::new(program, &self.geometry, self.pacer.popped_fronts(), values.len() as u64);
        let (size, by_join, workers) =
            (program.frame_words() as usize, vec![0; frames.len()], self.geometry.workers().into());
        let words = vec![0; frames.len() * size];
        let mut importer = Importer {
            program,
            first: self.frames.first(),
            words,
            arguments: by_join.clone(),
            taken: by_join,
            workers,
        };
        let (mut store, watch) = (Store::new(program), self.options.watch());
        for stacked in work.depth_first(program)? {
            let arguments = stacked.arguments(program, |scope| match scope {
                Scope::Join(join) => importer.arguments[join],
                Scope::Outer(word) => 1 + word,
            });
            for tasks in stacked.tasks.queued(program) {
                let link = importer.link(&tasks, frames);
                match stacked.join {
                    Some(number) => importer.add_frame(number, &tasks, &arguments, link),
                    None => store.insert(None, &importer.entry(&tasks, &arguments, &link)),
                }
                watch.check_memory(4 * importer.words.len() as u64)?;
            }
        }
        let Importer { mut words, taken, .. } = importer;
        for (frame, taken) in words.chunks_exact_mut(size).zip(taken) {
            (0..program.slots())
                .for_each(|slot| frame[slot as usize] = if slot < taken { AWAITED } else { UNUSED });
        }

        let (counts, spare) = (
            [frames.len(), words.len() / size - frames.len()].map(|count| count as u64),
            self.spare_bytes()?,
        );
        self.frames.adopt(counts, &mut self.backend, spare, self.options.memory_limit)?;
        self.frames.write(&mut self.backend, values, &words)?;
        (self.admitted, self.pending) = (frames.len() as u64, frames.len() as u64);
        Ok(store)
    }

    /// Makes pending work of `tasks` that have been taken out of the queues. The joins of any forks stay, and wait for ever.
    pub(super) async fn lend(&mut self, tasks: Store<'a>, signals: &Signals) -> Result<Pending> {
        let (program, mut offered) = (self.program, Pending::at(self.bucket));
        if !program.has_frames() || tasks.tasks() == 0 {
            return Ok(tasks.into_pending(self.bucket));
        }
        let words = match program.has_blocks() || program.has_cut_offs() {
            true => self.backend.read(&[self.frames.used(&self.summary)]).await?,
            false => Vec::new(),
        };
        let mut lend = |entry: &[u32]| {
            let (origin @ [frame, port, _], (_, indices, arguments)) =
                (origin(program, entry), program.tasks_of(entry, &words)?);
            let link = if program.has_cut_offs() && !indices.is_empty() { arguments[0] } else { 0 };
            let destination = match port {
                layout::PORT_ROOT => Destination::Root(frame.wrapping_sub(1)),
                _ if port & layout::PORT_FORK == 0 => Destination::Nowhere,
                _ => {
                    let loan = signals.lender.lend();
                    self.lent.push(Lent { loan, origin, link: link & INSIDE_SCOPE });
                    Destination::Loan(loan)
                }
            };
            self.settled += u64::from(!add_tasks(program, &mut offered, (entry, &words), destination)?);
            if link > INSIDE_SCOPE {
                offered
                    .ready
                    .last_mut()?
                    .learn(program, *words.get(((link & !INSIDE_SCOPE) + SCOPE_FLAGS) as usize)?);
            }
            Some(())
        };
        let lent = tasks.into_due().chunks_exact(program.entry_words() as usize).try_for_each(&mut lend);
        lent.map(|()| offered)
            .ok_or_else(|| Error::SelfCheck("a task names words that the frames do not have".into()))
    }

    /// All that is left of the run, once the submissions have settled. The queues must then be reset before they take more.
    pub(super) async fn export(&mut self) -> Result<Pending> {
        let (program, results) = (self.program, self.frames.results());
        let (mut tasks, lent) = (self.take_strays(), std::mem::take(&mut self.lent));
        if self.pending == 0 && tasks.tasks() == 0 {
            let mut finished = Pending::default();
            finished.values = match self.few_results.len() == results.1.len() {
                true => self.few_results.clone(),
                false => self.backend.read(&[results]).await?,
            };
            return Ok(finished);
        }
        let waiting = self.frames.in_use(&self.summary);
        tasks.append(self.take_all().await?);
        let entries = tasks.into_due();
        let inboxes = self.geometry.inboxes();
        let words =
            self.backend.read(&[(Memory::Control, inboxes.clone()), self.frames.used(&self.summary)]).await?;
        let (cells, words) = words.split_at(inboxes.len());
        let stamped = Vec::from_iter(
            cells.iter().filter(|&&cell| cell != 0).filter_map(|&word| self.frames.stamped_by(word)),
        );
        match Pending::exported(program, (&entries, &stamped, &lent), words, results.1.len()) {
            Some((pending, [found, settled])) if found == waiting && pending.fits(program) => {
                self.settled += settled;
                Ok(pending)
            }
            _ => Err(Error::SelfCheck(format!("the tasks do not lead to the {waiting} joins that wait"))),
        }
    }
}
