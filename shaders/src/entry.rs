//! How a program's tasks lie in queue entries, rings, frames and records. Sizes are in words.

use crate::layout::Total;
use crate::program::{Cost, Join};
use crate::{Program, layout};

/// What one of a worker's rings must have room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ring {
    /// The most entries that one task puts in it; at least 1.
    pub spawns: u32,
    /// Whether it grows with the depth of the search. The others are emptied as soon as they hold a taskfront or so.
    pub is_deep: bool,
}

impl Program {
    /// What each ring needs.
    pub fn ring_needs(&self) -> Vec<Ring> {
        let is_deferred = |task: usize| self.costs.iter().any(|cost| cost.deferred[task] > 0);
        let later =
            self.costs.iter().map(|cost| cost.deferred.iter().copied().fold(0, u32::saturating_add)).max();
        let (later, all_leaves) = (later.unwrap_or(0), (0..self.tasks.len()).all(|task| self.is_leaf(task)));
        let ring = |spawns: u32, is_deep| Ring { spawns: spawns.clamp(1, self.spawns), is_deep };

        // The later ring is sifted into the others, so none of them that it feeds is shorter.
        let of_tasks = (0..self.tasks.len()).map(|number| match is_deferred(number) {
            true => ring(self.most_spawns_of(number).max(later), true),
            false => ring(self.most_spawns_of(number), all_leaves || !self.is_leaf(number)),
        });
        let of_splitters = self.forked_ranges.iter().map(|&task| ring(self.most_spawns_of(task), true));
        let records =
            |output: usize| self.costs.iter().map(|cost| cost.staged[self.tasks.len() + output]).max();
        let of_outputs = (0..self.outputs.len()).map(|output| ring(records(output).unwrap_or(0), false));
        let last = [(self.has_frames(), ring(1, false)), (self.has_buckets, ring(later, true))];
        let last = last.into_iter().filter_map(|(is_there, ring)| is_there.then_some(ring));
        of_tasks.chain(of_splitters).chain(of_outputs).chain(last).collect()
    }

    /// The most entries of `task`, or of its splitter, that any one task stages. Besides its spawns, a task stages either
    /// a join's forks or one continuation.
    fn most_spawns_of(&self, task: usize) -> u32 {
        let forks = |join: &Join| join.forks.iter().filter(|(_, fork)| fork.task == task).count() as u32;
        let is_continuation = self.joins.iter().any(|join| join.continuation.task == task)
            || self.combining_tasks().any(|combining| combining as usize == task);
        let staged_by = |(number, cost): (usize, &Cost)| {
            let joined = self.joins_in(number).map(|(_, join)| forks(join)).max();
            cost.staged[task].saturating_add(joined.unwrap_or(0).max(is_continuation.into()))
        };
        let halves = if self.forked_ranges.contains(&task) { 2 } else { 0 };
        self.costs.iter().enumerate().map(staged_by).fold(halves, u32::max)
    }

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

    /// The words of an entry that a ring keeps. Its kind is the ring's, but in the later ring.
    pub(crate) fn queued_fields(&self) -> Vec<String> {
        let has_ranges = self.has_buckets || self.tasks.iter().any(|task| task.is_range);
        let is_kept = |field: &String| match &**field {
            "kind" => self.has_buckets,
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

    /// The words of the largest continuation's arguments.
    fn continuation_words(&self) -> usize {
        let combines = self.forked_ranges.iter().filter_map(|&task| self.tasks[task].combine);
        let continuations = self.joins.iter().map(|join| join.continuation.task).chain(combines);
        continuations.map(|task| self.tasks[task].arguments.words()).max().unwrap_or(0)
    }

    /// Where a frame has its continuation's arguments. Before them are its stamps, and then its frame, port and kind.
    pub fn frame_arguments(&self) -> std::ops::Range<usize> {
        let first = self.slots() as usize + 3;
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

    /// The size of a worker's record, in quads.
    pub fn record_quads(&self) -> u32 {
        layout::RECORD_FIELDS + self.rings() + self.totals()
    }
}
