//! The queue entries that wait on the host for a GPU: those that it has yet to be given, and those that have spilled.

use std::collections::{BTreeMap, VecDeque};

use taskfront_shaders::Program;

use crate::core::pending::{Pending, TaskRange};
use crate::{Error, Result};

/// About what a bucket takes besides its entries.
const BUCKET_BYTES: u64 = 64;

/// Queue entries by the ring that they are for, and by bucket until that is due.
pub(super) struct Store<'a> {
    program: &'a Program,
    entry_words: usize,
    /// Each is in a ring's own order: those at the back are next to run.
    due: Vec<VecDeque<u32>>,
    later: BTreeMap<u32, Vec<u32>>,
    words: u64,
    /// Messages are not counted.
    tasks: u64,
}

impl<'a> Store<'a> {
    /// The entries for `tasks`, which have no joins.
    pub fn of_pending(program: &'a Program, tasks: &Pending) -> Self {
        let mut store = Self::new(program);
        for (bucket, ranges) in tasks.buckets() {
            for range in ranges.iter().flat_map(|range| range.queued(program)) {
                let entry = program.entry(range.task, range.arguments(), range.first, range.count);
                store.insert((bucket > tasks.bucket).then_some(bucket), &entry);
            }
        }
        store
    }

    /// The reverse, while `bucket` is the current one.
    pub fn into_pending(mut self, bucket: u32) -> Pending {
        let (program, later, mut tasks) =
            (self.program, std::mem::take(&mut self.later), Pending::at(bucket));
        for (bucket, entries) in [(bucket, self.into_due())].into_iter().chain(later) {
            for entry in entries.chunks_exact(program.entry_words() as usize) {
                if let Some((task, indices, words)) = program.tasks_of(entry, &[]) {
                    tasks.push(
                        bucket,
                        TaskRange::new(
                            task,
                            &words[..program.tasks[task as usize].arguments.words()],
                            indices,
                        ),
                    );
                }
            }
        }
        tasks
    }

    pub fn new(program: &'a Program) -> Self {
        let (entry_words, due) =
            (program.entry_words() as usize, vec![VecDeque::new(); program.rings() as usize]);
        Self { program, entry_words, due, later: BTreeMap::new(), words: 0, tasks: 0 }
    }

    fn tasks_in(&self, entries: &[u32]) -> u64 {
        let (program, next) = (self.program, self.program.next_word());
        let tasks = entries
            .chunks_exact(self.entry_words)
            .filter(|entry| program.ring_of(entry) < program.task_rings());
        tasks.map(|entry| u64::from(entry[next + 1].wrapping_sub(entry[next]))).sum()
    }

    /// The number of a `ring`'s entries that are due.
    pub fn entries(&self, ring: u32) -> usize {
        self.due[ring as usize].len() / self.entry_words
    }

    pub fn tasks(&self) -> u64 {
        self.tasks
    }

    pub fn bytes(&self) -> u64 {
        4 * self.words + BUCKET_BYTES * self.later.len() as u64
    }

    /// Adds `entries` from the bottom of a `ring`. Returns how many tasks they hold.
    pub fn push(&mut self, ring: u32, entries: &[u32]) -> Result<u64> {
        let (limit, due) = (self.bytes(), &mut self.due[ring as usize]);
        due.try_reserve(entries.len()).map_err(|_| Error::MemoryLimit { limit })?;
        due.extend(entries);
        if self.program.is_oldest_first(ring) {
            due.rotate_right(entries.len());
        }
        Ok(self.count_in(entries))
    }

    /// Adds `entries` of later buckets. Returns how many tasks they hold.
    pub fn defer(&mut self, entries: &mut [u32]) -> u64 {
        for entry in entries.chunks_exact_mut(self.entry_words) {
            self.later.entry(self.program.take_bucket(entry)).or_default().extend_from_slice(entry);
        }
        self.count_in(entries)
    }

    fn count_in(&mut self, entries: &[u32]) -> u64 {
        let tasks = self.tasks_in(entries);
        self.tasks += tasks;
        self.words += entries.len() as u64;
        tasks
    }

    /// Makes the bucket `current_bucket` due. There is no earlier one.
    pub fn release(&mut self, current_bucket: u32) {
        for entry in self.later.remove(&current_bucket).unwrap_or_default().rchunks_exact(self.entry_words) {
            self.due[self.program.ring_of(entry) as usize].extend(entry);
        }
    }

    /// The earliest bucket of what is not due. With none it is the last there can be.
    pub fn earliest_later(&self) -> u32 {
        self.later.keys().next().copied().unwrap_or(u32::MAX)
    }

    pub fn has_due(&self) -> bool {
        self.due.iter().any(|ring| !ring.is_empty())
    }

    /// Adds `entries` of any kinds, to be due or in a later `bucket`. It drops those that hold no task.
    pub fn insert(&mut self, bucket: Option<u32>, entries: &[u32]) {
        for entry in entries.chunks_exact(self.entry_words) {
            match bucket {
                _ if self.tasks_in(entry) == 0 => continue,
                Some(bucket) => self.later.entry(bucket).or_default().extend_from_slice(entry),
                None => self.due[self.program.ring_of(entry) as usize].extend(entry),
            }
            self.count_in(entry);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.due.iter_mut().zip(other.due).for_each(|(ring, more)| ring.extend(more));
        other.later.into_iter().for_each(|(bucket, more)| self.later.entry(bucket).or_default().extend(more));
        (self.words, self.tasks) = (self.words + other.words, self.tasks + other.tasks);
    }

    /// Removes one in every so many `parts` of the entries that are due in some `rings`, which keeps the parts alike in age.
    pub fn take_part(&mut self, rings: impl Iterator<Item = u32>, parts: usize) -> Self {
        let (due, mut part) = (
            Vec::from_iter(rings.flat_map(|ring| std::mem::take(&mut self.due[ring as usize]))),
            Self::new(self.program),
        );
        (self.tasks, self.words) = (self.tasks - self.tasks_in(&due), self.words - due.len() as u64);
        for (number, entry) in due.chunks_exact(self.entry_words).enumerate() {
            if number % parts == 0 { part.insert(None, entry) } else { self.insert(None, entry) }
        }
        part
    }

    /// Removes all that is not due.
    pub fn take_later(&mut self) -> Self {
        let mut later = Self::new(self.program);
        std::mem::take(&mut self.later)
            .iter()
            .for_each(|(&bucket, entries)| later.insert(Some(bucket), entries));
        self.tasks -= later.tasks;
        self.words = self.due.iter().map(|ring| ring.len() as u64).sum();
        later
    }

    /// The entries that are due.
    pub fn into_due(self) -> Vec<u32> {
        self.due.into_iter().flatten().collect()
    }

    /// Removes the next `count` entries for a `ring`, or all if there are fewer, in the order in which they are to run.
    pub fn pop(&mut self, ring: u32, count: usize) -> Vec<u32> {
        let due = &mut self.due[ring as usize];
        let last = Vec::from(due.split_off(due.len().saturating_sub(count * self.entry_words)));
        self.tasks -= self.tasks_in(&last);
        self.words -= last.len() as u64;
        Vec::from_iter(last.rchunks_exact(self.entry_words)).concat()
    }

    /// Undoes that for these `entries`.
    pub fn put_back(&mut self, ring: u32, entries: &[u32]) {
        self.due[ring as usize].extend(entries.rchunks_exact(self.entry_words).flatten());
        self.count_in(entries);
    }
}
