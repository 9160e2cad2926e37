//! The body of a checkpoint in format 1. Changing any of these types makes a new version of the format.

use serde::{Deserialize, Serialize};
use taskfront_shaders::{Program, Sharing};

use crate::core::indexed;
use crate::core::memory::Partition;
use crate::core::pending::{Destination, Pending, TaskRange};
use crate::core::snapshot::Snapshot;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Body {
    pub tasks: u64,
    bucket: u32,
    /// The tasks of a program with no results or joins, by bucket. Each range is its task's number, its first index,
    /// its count, and then its arguments.
    packed: Vec<(u32, Vec<u32>)>,
    /// The ready tasks of any other program, as in [`Pending`].
    ready: Vec<TaskRange>,
    joins: Vec<TaskRange>,
    values: Vec<u32>,
    /// The total of each reduction. A float is the bits of its `f64`.
    totals: Vec<u64>,
    /// The records of each output.
    records: Vec<Vec<u8>>,
    was_stopped: bool,
    /// The writable buffers, in the program's order. In format 2, one that is empty is as it was bound.
    buffers: Vec<Vec<u32>>,
}

impl Body {
    /// The buffers of the names that are `left_out` are empty.
    pub fn new(
        Snapshot { tasks, pending, results }: &Snapshot,
        has_frames: bool,
        left_out: &[String],
    ) -> Self {
        let words = |range: &TaskRange| [&[range.task, range.first, range.count], range.arguments()].concat();
        let buckets = pending.buckets().filter(|(_, ranges)| !(has_frames || ranges.is_empty()));
        Self {
            tasks: *tasks,
            bucket: pending.bucket,
            packed: buckets
                .map(|(bucket, ranges)| (bucket, ranges.iter().flat_map(words).collect()))
                .collect(),
            ready: if has_frames { pending.ready.clone() } else { Vec::new() },
            joins: pending.joins.clone(),
            values: pending.values.clone(),
            totals: results.reductions.iter().map(|reduction| reduction.total.bits()).collect(),
            records: results.outputs.iter().map(|output| output.bytes.clone()).collect(),
            was_stopped: results.was_stopped,
            buffers: results
                .buffers
                .iter()
                .map(|(name, words)| if left_out.contains(name) { Vec::new() } else { words.clone() })
                .collect(),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.packed.is_empty() && self.ready.is_empty()
    }

    /// `None` unless it could follow from `first`, a snapshot of `program`.
    pub fn into_snapshot(
        self,
        program: &Program,
        partitions: &[Partition],
        first: &Snapshot,
    ) -> Option<Snapshot> {
        let mut results = first.results.blank();
        let is_whole = (self.totals.len(), self.records.len())
            == (results.reductions.len(), results.outputs.len())
            && self
                .records
                .iter()
                .zip(&results.outputs)
                .all(|(bytes, output)| bytes.len().is_multiple_of(output.record_bytes))
            && self.buffers.len() == first.results.buffers.len()
            && self.buffers.iter().zip(&first.results.buffers).all(|(words, (name, first))| {
                let indexed =
                    program.indexed.iter().find(|output| program.bindings[output.binding].name == *name);
                let is_tagged = program
                    .bindings
                    .iter()
                    .any(|binding| binding.name == *name && binding.sharing != Sharing::Replicated);
                let partition = partitions.iter().find(|partition| {
                    !partition.is_whole && program.bindings[partition.binding].name == *name
                });
                match (indexed, &words[..]) {
                    (Some(output), &[count, step, ..]) => {
                        step == 1 && words.len() as u64 == indexed::words_for(output, count.into())
                    }
                    (_, []) if is_tagged => true,
                    _ => {
                        words.len()
                            == partition.map_or(first.len(), |partition| {
                                partition.length as usize * partition.element_words
                            })
                    }
                }
            })
            && (self.was_stopped || self.values.len() == first.pending.values.len())
            && self
                .ready
                .iter()
                .chain(&self.joins)
                .all(|tasks| !matches!(tasks.destination, Destination::Slot(_)))
            && if program.has_frames() { self.packed.is_empty() } else { self.ready.is_empty() };

        let mut pending = Pending::at(self.bucket);
        (pending.ready, pending.joins, pending.values) = (self.ready, self.joins, self.values);
        for (bucket, words) in &self.packed {
            let mut rest = &words[..];
            while !rest.is_empty() {
                let (&[task, first, count], after) = rest.split_first_chunk()?;
                let (arguments, after) =
                    after.split_at_checked(program.tasks.get(task as usize)?.arguments.words())?;
                pending.push(*bucket, TaskRange::new(task, arguments, first..first.checked_add(count)?));
                rest = after;
            }
        }
        pending.open_next_bucket();

        for (reduction, bits) in results.reductions.iter_mut().zip(self.totals) {
            reduction.total = reduction.total.with_bits(bits);
        }
        results.outputs.iter_mut().zip(self.records).for_each(|(output, bytes)| output.bytes = bytes);
        let or_first = |((name, first), words): (&(String, Vec<u32>), Vec<u32>)| {
            (name.clone(), if words.is_empty() { first.clone() } else { words })
        };
        results.buffers = first.results.buffers.iter().zip(self.buffers).map(or_first).collect();
        results.was_stopped = self.was_stopped;
        (is_whole && pending.fits(program)).then_some(Snapshot { tasks: self.tasks, pending, results })
    }
}
