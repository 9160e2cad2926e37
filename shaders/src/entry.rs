//! How a program's tasks lie in queue entries, rings, frames and records. Sizes are in words.

use crate::layout::Total;
use crate::program::Join;
use crate::{Program, layout};

impl Program {
    /// The rings of tasks: one for each, and one for each forked range's splitter.
    pub fn kinds(&self) -> u32 {
        (self.tasks.len() + self.forked_ranges.len()) as u32
    }

    /// The rings of tasks, then one for each output, and then the outbox if there are frames, or the later ring if there are buckets.
    pub fn rings(&self) -> u32 {
        self.kinds() + self.outputs.len() as u32 + u32::from(self.has_frames() || self.has_buckets)
    }

    /// The rings of its outputs.
    pub fn output_rings(&self) -> std::ops::Range<u32> {
        self.kinds()..self.kinds() + self.outputs.len() as u32
    }

    /// Whether an entry has to say what it is.
    pub(crate) fn has_kind_word(&self) -> bool {
        self.rings() - u32::from(self.has_buckets) > 1
    }

    /// The ring in which `entry` belongs once its bucket is due.
    pub fn kind_of(&self, entry: &[u32]) -> u32 {
        if self.has_kind_word() { entry[self.next_word() + 2] } else { 0 }
    }

    /// The bucket of an `entry` that is new or waits in a later ring. Its range is moved back to start at 0.
    pub fn take_bucket(&self, entry: &mut [u32]) -> u32 {
        let next = self.next_word();
        let bucket = if self.has_buckets { std::mem::take(&mut entry[next]) } else { 0 };
        entry[next + 1] = entry[next + 1].wrapping_sub(bucket);
        bucket
    }

    /// Whether spawns go to the bottom of this ring.
    pub fn is_oldest_first(&self, ring: u32) -> bool {
        self.tasks.get(ring as usize).is_some_and(|task| task.is_oldest_first)
    }

    /// Where a splitter's entry has its first index, and then its count. Before those are its task's arguments, or
    /// the result of an empty range.
    pub(crate) fn splitter_word(&self, task: usize) -> usize {
        self.tasks[task].arguments.words().max(self.tasks[task].result.words())
    }

    pub(crate) fn argument_words(&self) -> usize {
        let values = self
            .tasks
            .iter()
            .map(|task| &task.arguments)
            .chain(self.outputs.iter().map(|output| &output.record));
        let splitters = self.forked_ranges.iter().map(|&task| self.splitter_word(task) + 2);
        values.map(|values| values.words()).chain(splitters).max().unwrap_or(0)
    }

    /// An entry's words, by name. It has only those that the program needs.
    pub(crate) fn entry_fields(&self) -> Vec<String> {
        let rest = [
            ("next", true),
            ("end", true),
            ("kind", self.has_kind_word()),
            ("frame", self.has_frames()),
            ("port", self.has_frames()),
        ];
        (0..self.argument_words())
            .map(|word| format!("w{word}"))
            .chain(rest.into_iter().filter(|&(_, is_needed)| is_needed).map(|(name, _)| name.into()))
            .collect()
    }

    /// The size of a queue entry, which is padded to 16 bytes.
    pub fn entry_words(&self) -> u32 {
        (self.entry_fields().len() as u32).next_multiple_of(4)
    }

    /// Where an entry has `next`, and after it `end`.
    pub fn next_word(&self) -> usize {
        self.next_word
    }

    /// The entry for `count` tasks from the index `first`, whose results nobody wants.
    pub fn entry(&self, task: u32, arguments: &[u32], first: u32, count: u32) -> Vec<u32> {
        let mut entry = arguments.to_vec();
        entry.resize(self.next_word(), 0);
        entry.extend([first, first + count, task]);
        entry.resize(self.entry_words() as usize, 0);
        entry
    }

    /// The kind that splits a `task`'s forked ranges, and where its entry has the first index and the count.
    pub fn splitter_of(&self, task: u32) -> Option<(u32, usize)> {
        let number = self.forked_ranges.iter().position(|&forked| forked == task as usize)?;
        Some(((self.tasks.len() + number) as u32, self.splitter_word(task as usize)))
    }

    /// The task whose forked ranges this `kind` splits, and where its entry has the first index and the count.
    pub fn split_by(&self, kind: u32) -> Option<(u32, usize)> {
        let &task = self.forked_ranges.get((kind as usize).checked_sub(self.tasks.len())?)?;
        Some((task as u32, self.splitter_word(task)))
    }

    /// For each forked range, the task that combines its results.
    pub fn combining_tasks(&self) -> impl Iterator<Item = u32> {
        self.forked_ranges.iter().filter_map(|&range| Some(self.tasks[range].combine? as u32))
    }

    /// The word of its continuation's arguments to which each of a join's forks gives its result.
    pub(crate) fn words_of(&self, join: &Join) -> Vec<u32> {
        let fields = &self.tasks[join.continuation.task].arguments.fields;
        let word =
            |parameter| fields[..parameter].iter().map(|(.., shape)| shape.numbers().count() as u32).sum();
        join.forks.iter().map(|&(parameter, _)| word(parameter)).collect()
    }

    /// The words that get the forks' results, in the first join that gives this `continuation` this many `forks`. Any task can be given none.
    pub fn forked_words(&self, continuation: u32, forks: usize) -> Option<Vec<u32>> {
        let is_meant =
            |join: &&Join| (join.continuation.task, join.forks.len()) == (continuation as usize, forks);
        self.joins.iter().find(is_meant).map(|join| self.words_of(join)).or((forks == 0).then(Vec::new))
    }

    /// A continuation for which two such joins differ.
    pub fn ambiguous_continuation(&self) -> Option<&str> {
        let differs = |join: &&Join| {
            self.forked_words(join.continuation.task as u32, join.forks.len()) != Some(self.words_of(join))
        };
        self.joins.iter().find(differs).map(|join| &*self.tasks[join.continuation.task].name)
    }

    /// The most forks of one frame.
    pub fn slots(&self) -> u32 {
        let splitters = self.forked_ranges.iter().map(|_| 2);
        self.joins.iter().map(|join| join.forks.len() as u32).chain(splitters).max().unwrap_or(0)
    }

    /// The words of a continuation's entry that its frame keeps.
    pub(crate) fn frame_fields(&self) -> Vec<String> {
        let combines = self.forked_ranges.iter().filter_map(|&task| self.tasks[task].combine);
        let continuations = self.joins.iter().map(|join| join.continuation.task).chain(combines);
        let words = continuations.map(|task| self.tasks[task].arguments.words()).max().unwrap_or(0);
        (0..words).map(|word| format!("w{word}")).chain(["kind", "frame", "port"].map(String::from)).collect()
    }

    /// The size of a frame.
    pub fn frame_words(&self) -> u32 {
        1 + self.slots() + self.frame_fields().len() as u32
    }

    /// Where it has its continuation's arguments.
    pub fn frame_arguments(&self) -> std::ops::Range<usize> {
        1 + self.slots() as usize..self.frame_words() as usize - 3
    }

    /// Where a worker's record has the bottom and top of each ring.
    pub fn record_rings(&self) -> u32 {
        layout::RECORD_TOTALS + 2 * (Total::COUNT + self.reductions.len() as u32)
    }

    /// Where it has its inbox.
    pub fn record_inbox(&self) -> u32 {
        self.record_rings() + 2 * self.rings()
    }

    /// The size of a record, for a worker of this many `lanes`.
    pub fn record_words(&self, lanes: u32) -> u32 {
        self.record_inbox() + if self.has_frames() { 2 * lanes } else { 0 }
    }
}
