//! The host's store of pending tasks: roots, and whatever the device has no room for.

use taskfront_shaders::Program;

use crate::{Error, Result};

/// A stack of queue entries. Newest first keeps a search's memory in proportion to its depth.
pub(crate) struct Store {
    entry_words: usize,
    /// Where an entry has its first index, and then the end of its range.
    next_word: usize,
    words: Vec<u32>,
    tasks: u64,
}

impl Store {
    pub fn new(program: &Program) -> Self {
        Self {
            entry_words: program.entry_words() as usize,
            next_word: program.next_word(),
            words: Vec::new(),
            tasks: 0,
        }
    }

    fn tasks_in(&self, entries: &[u32]) -> u64 {
        let count = |entry: &[u32]| u64::from(entry[self.next_word + 1].wrapping_sub(entry[self.next_word]));
        entries.chunks_exact(self.entry_words).map(count).sum()
    }

    pub fn entries(&self) -> usize {
        self.words.len() / self.entry_words
    }

    pub fn tasks(&self) -> u64 {
        self.tasks
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(self.words.as_slice()) as u64
    }

    /// Adds `entries`, oldest first. Returns how many tasks they hold.
    pub fn push(&mut self, entries: &[u32]) -> Result<u64> {
        self.words.try_reserve(entries.len()).map_err(|_| Error::MemoryLimit { limit: self.bytes() })?;
        self.words.extend_from_slice(entries);
        let tasks = self.tasks_in(entries);
        self.tasks += tasks;
        Ok(tasks)
    }

    /// Removes the newest `count` entries, or all if there are fewer. Returns them oldest first.
    pub fn pop(&mut self, count: usize) -> Vec<u32> {
        let entries = self.words.split_off(self.words.len().saturating_sub(count * self.entry_words));
        self.tasks -= self.tasks_in(&entries);
        entries
    }
}
