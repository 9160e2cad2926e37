//! The host's store of pending tasks: roots, and whatever the device has no room for.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use taskfront_shaders::Program;

use crate::{Error, Result};

/// About what a bucket takes besides its entries.
const BUCKET_BYTES: u64 = 64;

/// Queue entries by the ring that they are for, and by bucket until that is due.
pub(crate) struct Store<'a> {
    program: &'a Program,
    entry_words: usize,
    /// Each is in a ring's own order: those at the back are next to run.
    due: Vec<VecDeque<u32>>,
    later: BTreeMap<u32, Vec<u32>>,
    words: u64,
    /// Letters are not counted.
    tasks: u64,
}

/// Tasks by bucket, in a form that does not follow a queue's layout. Each range is its task's number, its first index,
/// its count, and then the numbers of its arguments. Checkpoints store it as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Packed(pub Vec<(u32, Vec<u32>)>);

impl Packed {
    pub fn earliest_bucket(&self) -> Option<u32> {
        self.0.iter().map(|&(bucket, _)| bucket).min()
    }
}

impl<'a> Store<'a> {
    /// Those that are due are of the bucket `horizon`. The program has no frames.
    pub fn pack(mut self, horizon: u32) -> Packed {
        let (program, later) = (self.program, std::mem::take(&mut self.later));
        let pack = |(bucket, entries): (u32, Vec<u32>)| {
            let mut words = Vec::new();
            for entry in entries.chunks_exact(program.entry_words() as usize) {
                let (task, first, end) =
                    (program.kind_of(entry), entry[program.next_word()], entry[program.next_word() + 1]);
                if first != end {
                    words.extend([task, first, end - first]);
                    words.extend(&entry[..program.tasks[task as usize].arguments.words()]);
                }
            }
            (!words.is_empty()).then_some((bucket, words))
        };
        Packed([(horizon, self.into_due())].into_iter().chain(later).filter_map(pack).collect())
    }

    /// `None` if those cannot be tasks of `program`.
    pub fn unpack(program: &'a Program, Packed(buckets): &Packed, horizon: u32) -> Option<Self> {
        let mut store = Self::new(program);
        for (bucket, words) in buckets {
            let mut rest = &words[..];
            while !rest.is_empty() {
                let (&[task, first, count], after) = rest.split_first_chunk()?;
                let (arguments, after) =
                    after.split_at_checked(program.tasks.get(task as usize)?.arguments.words())?;
                first.checked_add(count)?;
                store.insert(
                    (*bucket > horizon).then_some(*bucket),
                    &program.entry(task, arguments, first, count),
                );
                rest = after;
            }
        }
        Some(store)
    }

    pub fn new(program: &'a Program) -> Self {
        let (entry_words, due) =
            (program.entry_words() as usize, vec![VecDeque::new(); program.rings() as usize]);
        Self { program, entry_words, due, later: BTreeMap::new(), words: 0, tasks: 0 }
    }

    fn tasks_in(&self, entries: &[u32]) -> u64 {
        let (program, next) = (self.program, self.program.next_word());
        let tasks =
            entries.chunks_exact(self.entry_words).filter(|entry| program.kind_of(entry) < program.kinds());
        tasks.map(|entry| u64::from(entry[next + 1].wrapping_sub(entry[next]))).sum()
    }

    /// Those that are due.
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

    /// The same from a later ring.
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

    /// Makes the bucket `horizon` due. There is no earlier one.
    pub fn release(&mut self, horizon: u32) {
        for entry in self.later.remove(&horizon).unwrap_or_default().rchunks_exact(self.entry_words) {
            self.due[self.program.kind_of(entry) as usize].extend(entry);
        }
    }

    /// The earliest bucket that it holds, while the device runs `horizon`. With none it is the last there can be.
    pub fn earliest(&self, horizon: u32) -> u32 {
        if self.has_due() { horizon } else { self.later.keys().next().copied().unwrap_or(u32::MAX) }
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
                None => self.due[self.program.kind_of(entry) as usize].extend(entry),
            }
            self.count_in(entry);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.due.iter_mut().zip(other.due).for_each(|(own, more)| own.extend(more));
        other.later.into_iter().for_each(|(bucket, more)| self.later.entry(bucket).or_default().extend(more));
        (self.words, self.tasks) = (self.words + other.words, self.tasks + other.tasks);
    }

    /// Removes the first of each run of so many `parts` entries that are due, which keeps the parts alike in age.
    pub fn take_part(&mut self, parts: usize) -> Self {
        let (due, mut part) =
            (Vec::from_iter(self.due.iter_mut().flat_map(std::mem::take)), Self::new(self.program));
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

    /// Removes the next `count` entries for a `ring`, or all if there are fewer. The one to run first comes last.
    pub fn pop(&mut self, ring: u32, count: usize) -> Vec<u32> {
        let due = &mut self.due[ring as usize];
        let entries = Vec::from(due.split_off(due.len().saturating_sub(count * self.entry_words)));
        self.tasks -= self.tasks_in(&entries);
        self.words -= entries.len() as u64;
        entries
    }
}
