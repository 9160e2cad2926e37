//! How a program's tasks lie in queue entries, frames, blocks and records. Sizes are in words.

use std::ops::Range;

use crate::layout::{BLOCK_HEADER, MAX_RINGS, MOST_QUEUED_WORDS, PRINTED_LINES, PROFILE_COUNTS, Total};
use crate::program::Join;
use crate::{Program, layout};

impl Program {
    /// Whether the arguments of this `kind` are in a block, and not in its entries. A range and its splitter are alike in that.
    pub fn is_large(&self, kind: u32) -> bool {
        let task = self.split_by(kind).map_or(kind, |(task, _)| task) as usize;
        let result = if self.forked_ranges.contains(&task) { self.tasks[task].result.words() } else { 0 };
        self.tasks[task].arguments.offsets.len().max(result) > MOST_QUEUED_WORDS
    }

    /// Whether any kind is large.
    pub fn has_blocks(&self) -> bool {
        (0..self.tasks.len() as u32).any(|kind| self.is_large(kind))
    }

    /// Whether `task` is a large range. Each of its entries is one task, which also queues the rest of its range.
    pub(crate) fn halves_itself(&self, task: usize) -> bool {
        self.tasks[task].is_range && self.is_large(task as u32)
    }

    /// The most blocks that a task of this `kind` takes.
    pub(crate) fn blocks_needed(&self, kind: usize) -> u32 {
        let count = |task: usize| u32::from(self.is_large(task as u32));
        if let Some((task, _)) = self.split_by(kind as u32) {
            return 2 * count(kind) + self.tasks[task as usize].combine.map_or(0, count);
        }
        let spawned = (0..self.tasks.len())
            .map(|task| count(task).saturating_mul(self.costs[kind].staged[task]))
            .fold(0, u32::saturating_add);
        let joined = |(_, join): (_, &Join)| {
            join.forks.iter().map(|(_, fork)| count(fork.task)).sum::<u32>() + count(join.continuation.task)
        };
        spawned.min(self.tasks[kind].most_spawns)
            + self.joins_in(kind).map(joined).max().unwrap_or(0)
            + 2 * u32::from(self.halves_itself(kind))
    }

    /// The most that any task takes.
    pub fn blocks_per_task(&self) -> u32 {
        (0..self.kinds() as usize).map(|kind| self.blocks_needed(kind)).max().unwrap_or(0)
    }

    /// How many frames make a block. It is 1 if there are no blocks.
    pub fn block_frames(&self) -> u32 {
        let large = (0..self.tasks.len()).filter(|&task| self.is_large(task as u32));
        let words =
            large.map(|task| self.splitter_word(task).next_multiple_of(4) as u32 + BLOCK_HEADER).max();
        words.map_or(1, |words| words.div_ceil(self.frame_words()))
    }

    /// Whether an entry has to say what it is.
    pub(crate) fn has_kind_word(&self) -> bool {
        self.rings() - u32::from(self.has_buckets) > 1
    }

    /// The ring in which `entry` belongs once its bucket is due.
    pub fn ring_of(&self, entry: &[u32]) -> u32 {
        self.kind_word_of(entry) % MAX_RINGS
    }

    /// The kind of task that `entry` has. `None` if it is a record or a message.
    pub fn kind_of(&self, entry: &[u32]) -> Option<u32> {
        self.kind_of_word(self.kind_word_of(entry))
    }

    fn kind_word_of(&self, entry: &[u32]) -> u32 {
        if self.has_kind_word() { entry[self.next_word() + 2] } else { 0 }
    }

    /// The task, the indices and the arguments of an `entry`, given the words of the buffer of `frames`. A splitter stands for its
    /// range, and if that has no indices its result is in place of the arguments. `None` if the entry is no task.
    pub fn tasks_of<'a>(&self, entry: &'a [u32], frames: &'a [u32]) -> Option<(u32, Range<u32>, &'a [u32])> {
        let (kind, next) = (self.kind_of(entry)?, self.next_word());
        let (task, first, count) = match self.split_by(kind) {
            Some((task, _)) => (
                task,
                entry[self.queued_splitter_word(task as usize)],
                entry[self.queued_splitter_word(task as usize) + 1],
            ),
            None if self.halves_itself(kind as usize) => (kind, entry[next], entry[3]),
            None => (kind, entry[next], entry[next + 1].wrapping_sub(entry[next])),
        };
        Some((task, first..first.wrapping_add(count), self.arguments_of(task, entry, frames)?))
    }

    /// The words that start with the arguments of `task`, given those that it has in an entry or a frame.
    pub fn arguments_of<'a>(&self, task: u32, queued: &'a [u32], frames: &'a [u32]) -> Option<&'a [u32]> {
        match self.is_large(task) {
            true => frames
                .get(queued[0] as usize + BLOCK_HEADER as usize..)?
                .get(..self.splitter_word(task as usize)),
            false => Some(queued),
        }
    }

    /// The bucket of an `entry` that is new or waits in a later ring. Its range is moved back to start at 0.
    pub fn take_bucket(&self, entry: &mut [u32]) -> u32 {
        let next = self.next_word();
        let bucket = if self.has_buckets { std::mem::take(&mut entry[next]) } else { 0 };
        entry[next + 1] = entry[next + 1].wrapping_sub(bucket);
        bucket
    }

    /// Where a splitter has its first index, and then its count. Before those are its task's arguments, or
    /// the result of an empty range.
    pub(crate) fn splitter_word(&self, task: usize) -> usize {
        self.tasks[task].arguments.words().max(self.tasks[task].result.words())
    }

    /// The same, in its entry.
    pub(crate) fn queued_splitter_word(&self, task: usize) -> usize {
        if self.is_large(task as u32) { 2 } else { self.splitter_word(task) }
    }

    /// The words that `task` has in an entry or a frame. A large one has its block and that block's owner, and room for a range.
    fn queued_argument_words(&self, task: usize) -> usize {
        if self.is_large(task as u32) {
            2 + 2 * usize::from(self.tasks[task].is_range)
        } else {
            self.tasks[task].arguments.words()
        }
    }

    /// Where an entry in the ring of strays has its index, if `task` is a range that can stray. Its `next` would pass for a bucket.
    pub(crate) fn stray_index_word(&self, task: usize) -> Option<usize> {
        self.tasks[task]
            .pinned()
            .filter(|_| self.tasks[task].is_range)
            .map(|_| if self.is_large(task as u32) { 2 } else { self.tasks[task].arguments.words() })
    }

    /// Makes an `entry` of the ring of strays that of its one task again.
    pub fn restore_stray(&self, entry: &mut [u32]) {
        let (next, task) = (self.next_word(), entry[self.next_word() + 2] >> layout::RING_BITS);
        let index = self.stray_index_word(task as usize).map_or(0, |word| entry[word]);
        entry[next..next + 3].copy_from_slice(&[index, index + 1, self.kind_word(task)]);
        if self.halves_itself(task as usize) {
            entry[3] = 1;
        }
    }

    pub(crate) fn argument_words(&self) -> usize {
        let tasks = (0..self.tasks.len()).map(|task| self.queued_argument_words(task));
        let splitters = self.forked_ranges.iter().map(|&task| self.queued_splitter_word(task) + 2);
        let strays = (0..self.tasks.len()).filter_map(|task| Some(self.stray_index_word(task)? + 1));
        tasks
            .chain(splitters)
            .chain(strays)
            .chain(self.outputs.iter().map(|output| output.record.words()))
            .max()
            .unwrap_or(0)
    }

    /// An entry's words, by name. It has only those that the program needs.
    pub(crate) fn entry_fields(&self) -> Vec<String> {
        let rest = [
            ("next", true),
            ("end", true),
            ("kind", self.has_kind_word()),
            ("frame", self.has_frames()),
            ("port", self.has_frames()),
            ("place", self.has_blocks()),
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

    /// The words of an entry that a ring keeps. Its kind is the ring's, but in the later ring and in shared ones.
    pub(crate) fn queued_fields(&self) -> Vec<String> {
        let has_ranges =
            self.has_buckets || self.has_cut_offs() || self.tasks.iter().any(|task| task.is_range);
        let is_kept = |field: &String| match &**field {
            "kind" => self.has_buckets || self.shares_rings(),
            "next" | "end" => has_ranges,
            _ => true,
        };
        self.entry_fields().into_iter().filter(is_kept).collect()
    }

    /// The size of an entry in a ring, which is padded to 16 bytes.
    pub fn queued_words(&self) -> u32 {
        (self.queued_fields().len() as u32).max(1).next_multiple_of(4)
    }

    /// Where an entry has `next`, and after it `end`.
    pub fn next_word(&self) -> usize {
        self.next_word
    }

    /// The entry for `count` tasks from the index `first`, whose results nobody wants. A large task's `arguments` are its block and that block's owner.
    pub fn entry(&self, task: u32, arguments: &[u32], first: u32, count: u32) -> Vec<u32> {
        let (mut entry, halves_itself) = (arguments.to_vec(), self.halves_itself(task as usize));
        entry.extend(halves_itself.then_some([first, count]).into_iter().flatten());
        entry.resize(self.next_word(), 0);
        entry.extend([first, first + if halves_itself { 1 } else { count }, self.kind_word(task)]);
        entry.resize(self.entry_words() as usize, 0);
        entry
    }

    /// The same for the splitter of a forked range.
    pub fn splitter_entry(&self, task: u32, arguments: &[u32], first: u32, count: u32) -> Option<Vec<u32>> {
        let (mut entry, (kind, _)) = (self.entry(task, arguments, 0, 1), self.splitter_of(task)?);
        entry[self.queued_splitter_word(task as usize)..][..2].copy_from_slice(&[first, count]);
        entry[self.next_word() + 2] = self.kind_word(kind);
        Some(entry)
    }

    /// The kind that splits a `task`'s forked ranges, and where that has the first index and the count.
    pub fn splitter_of(&self, task: u32) -> Option<(u32, usize)> {
        let number = self.forked_ranges.iter().position(|&forked| forked == task as usize)?;
        Some(((self.tasks.len() + number) as u32, self.splitter_word(task as usize)))
    }

    /// The task whose forked ranges this `kind` splits, and where that has the first index and the count.
    pub fn split_by(&self, kind: u32) -> Option<(u32, usize)> {
        let &task = self.forked_ranges.get((kind as usize).checked_sub(self.tasks.len())?)?;
        Some((task as u32, self.splitter_word(task)))
    }

    /// For each forked range, the task that combines its results.
    pub fn combining_tasks(&self) -> impl Iterator<Item = u32> {
        self.forked_ranges.iter().filter_map(|&range| Some(self.tasks[range].combine? as u32))
    }

    /// The word of its continuation's arguments to which each of a join's forks gives its result.
    fn words_of(&self, join: &Join) -> Vec<u32> {
        join.forks.iter().map(|&(word, _)| word as u32).collect()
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

    /// The words of the largest continuation's arguments.
    fn continuation_words(&self) -> usize {
        let combines = self.forked_ranges.iter().filter_map(|&task| self.tasks[task].combine);
        let continuations = self.joins.iter().map(|join| join.continuation.task).chain(combines);
        continuations.map(|task| self.queued_argument_words(task)).max().unwrap_or(0)
    }

    /// Where a frame has its continuation's arguments. Before them are its stamps, and then its frame, port, kind and any place. A scope
    /// starts a quad.
    pub fn frame_arguments(&self) -> Range<usize> {
        let first = self.slots() as usize + 3 + usize::from(self.has_blocks());
        let first = first.next_multiple_of(if self.has_cut_offs() { 4 } else { 1 });
        first..first + self.continuation_words()
    }

    /// The size of a frame, which is padded to 16 bytes.
    pub fn frame_words(&self) -> u32 {
        (self.frame_arguments().end as u32).next_multiple_of(4)
    }

    /// How many totals a worker keeps: the scheduler's own, and then the program's reductions.
    pub fn totals(&self) -> u32 {
        Total::COUNT + self.reductions.len() as u32
    }

    /// The words of its profile, and then those of its printed lines. They end `control`.
    pub fn extra_words(&self) -> [usize; 2] {
        let profiled = if self.is_profiled() { self.declared_tasks().len() } else { 0 };
        let lines = if self.prints.is_empty() { 0 } else { PRINTED_LINES as usize };
        [2 * PROFILE_COUNTS as usize * profiled, lines * (1 + self.printed_words())]
    }

    /// The size of a worker's record, in quads.
    pub fn record_quads(&self) -> u32 {
        layout::RECORD_FIELDS + self.rings() + self.totals()
    }
}
