//! A rank's writable buffers as of the last snapshot, from which its devices start each interval.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use taskfront_shaders::{Binding, BindingKind, Program, Sharing};

use super::diff::Diff;
use super::log::Log;
use super::partition::{Partition, Share};
use super::replica::{Replica, Twin};
use crate::core::indexed;
use crate::core::panics::lock;
use crate::core::results::{Buffers, Results};

/// An interval ends once its log has this many bytes, and four times those of the buffers besides. That frees the log.
const LONGEST_LOG: usize = 64 << 20;

/// A release reads every merged word. A device works this long for each between two that it makes to offer tasks, which is several times that.
const NANOSECONDS_FOR_A_WORD: u64 = 3;

/// One of the writable buffers.
enum Held<'a> {
    /// All its words.
    Merged(Vec<u32>),
    /// What it starts as, and by device what has become of that.
    Cache(Vec<u32>, Vec<Option<Vec<u32>>>),
    /// This rank's part, and what the interval under way has made of that.
    Part(&'a Partition<'a>, Vec<u32>, Option<Vec<u32>>),
}

pub(crate) struct Home<'a> {
    program: &'a Program,
    rank: u32,
    ranks: u32,
    /// In the order of the bindings, each with its place among those.
    buffers: Vec<(usize, Held<'a>)>,
    pub log: Arc<Mutex<Log>>,
    /// For each indexed output, the next index of each device that has finished the interval.
    next_indices: Vec<(usize, u32)>,
}

/// What rank 0 tells a rank of a new snapshot. Each buffer is given by its place among the writable ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Update {
    diffs: Vec<(usize, Diff)>,
    /// The rank's parts, if they come from a checkpoint. At the end, the whole buffers if they are wanted.
    parts: Vec<(usize, Vec<u32>)>,
}

/// What a rank tells rank 0 of an interval, besides its log.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Written {
    parts: Vec<(usize, Vec<u32>)>,
    next_indices: Vec<(usize, u32)>,
}

impl<'a> Home<'a> {
    /// Starts with these `buffers`, as they were bound. What is left of those is what a snapshot holds: no cache, and no mere part.
    pub fn new(
        program: &'a Program,
        partitions: &'a [Partition<'a>],
        (rank, ranks): (u32, u32),
        buffers: &mut Buffers,
    ) -> Self {
        let writable =
            program.bindings.iter().enumerate().filter(|(_, binding)| binding.kind == BindingKind::Writable);
        let hold = |((place, binding), (_, words)): ((usize, &Binding), &mut (String, Vec<u32>))| {
            let held = match partitions
                .iter()
                .find(|partition| partition.binding == place && binding.is_partitioned())
            {
                Some(partition) if partition.is_whole => Held::Part(
                    partition,
                    partition.part_of(rank, ranks).select((&*words).into(), partition.element_words).into(),
                    None,
                ),
                Some(partition) => Held::Part(partition, std::mem::take(words), None),
                None if binding.sharing == Sharing::Cache => Held::Cache(std::mem::take(words), Vec::new()),
                None => Held::Merged(words.clone()),
            };
            (place, held)
        };
        let (buffers, log) =
            (writable.zip(buffers).map(hold).collect(), Arc::new(Mutex::new(Log::new(rank, ranks))));
        Self { program, rank, ranks, buffers, log, next_indices: Vec::new() }
    }

    fn merged(&self) -> impl Iterator<Item = (usize, usize, &Vec<u32>)> {
        let buffers = self.buffers.iter().enumerate();
        buffers.filter_map(
            |(place, (binding, held))| {
                if let Held::Merged(words) = held { Some((place, *binding, words)) } else { None }
            },
        )
    }

    /// Whether any buffer is merged, so that messages must say what has been written.
    pub fn merges(&self) -> bool {
        self.merged().next().is_some()
    }

    fn merged_words(&self) -> usize {
        self.merged().map(|(.., words)| words.len()).sum()
    }

    /// For how long a device should work between two offers of tasks.
    pub fn quiet_time(&self) -> Duration {
        // Indexed outputs have grown by no more than the log has.
        let grown = if self.program.indexed.is_empty() { 0 } else { lock(&self.log).bytes / 4 };
        Duration::from_nanos(NANOSECONDS_FOR_A_WORD * (self.merged_words() + grown) as u64)
    }

    /// Whether the interval should end, to free its log.
    pub fn is_log_full(&self) -> bool {
        lock(&self.log).bytes > LONGEST_LOG + 16 * self.merged_words()
    }

    /// Whether this rank has been given the whole of a partitioned buffer, and so expects it back.
    pub fn wants_whole_buffers(&self) -> bool {
        self.buffers.iter().any(|(_, held)| matches!(held, Held::Part(partition, ..) if partition.is_whole))
    }

    /// The buffers that a `device` with these `shares` starts an interval with. It takes this `turn` of so many at indices.
    pub fn equip(
        &mut self,
        device: usize,
        shares: &[Option<Share>],
        (turn, turns): (u32, u32),
    ) -> (Buffers, Option<Replica>) {
        let has_records =
            |binding: usize| self.program.indexed.iter().any(|output| output.binding == binding);
        let twin = |(place, binding, words): (usize, usize, &Vec<u32>)| {
            let has_halves = self.program.bindings[binding]
                .shape
                .as_ref()
                .is_some_and(taskfront_shaders::Shape::has_halves);
            Twin { binding, place, words: words.clone(), has_halves, has_records: has_records(binding) }
        };
        let replica = self.merges().then(|| Replica {
            log: self.log.clone(),
            device,
            applied: 0,
            twins: self.merged().map(twin).collect(),
        });
        let copy = |(binding, held): &mut (usize, Held)| {
            let mut words = match held {
                Held::Merged(words) => words.clone(),
                Held::Cache(first, own) => {
                    own.get_mut(device).and_then(Option::take).unwrap_or_else(|| first.clone())
                }
                Held::Part(partition, words, _) => {
                    let share = shares[*binding].expect("it has owners");
                    let mut own =
                        share.of_rank.select((&*words).into(), partition.element_words).into_owned();
                    // Nothing can be bound to less than one element.
                    own.resize(own.len().max(partition.element_words), 0);
                    own
                }
            };
            if has_records(*binding) {
                (words[0], words[1]) = (words[0] + turn, turns);
            }
            (self.program.bindings[*binding].name.clone(), words)
        };
        (self.buffers.iter_mut().map(copy).collect(), replica)
    }

    /// Takes back the `buffers` with which a `device` has finished. It has released what it wrote to those that are merged.
    pub fn collect(&mut self, device: usize, shares: &[Option<Share>], buffers: Buffers) {
        for (name, words) in buffers {
            let place =
                self.buffers.iter().position(|(binding, _)| self.program.bindings[*binding].name == name);
            let Some((place, (binding, held))) = place.map(|place| (place, &mut self.buffers[place])) else {
                continue;
            };
            match held {
                Held::Merged(_) if self.program.indexed.iter().any(|output| output.binding == *binding) => {
                    self.next_indices.push((place, words[0]))
                }
                Held::Merged(_) => {}
                Held::Cache(_, own) => {
                    own.resize(own.len().max(device + 1), None);
                    own[device] = Some(words);
                }
                Held::Part(partition, old, new) => {
                    let share = shares[*binding].expect("it has owners");
                    share.of_rank.place(
                        &words,
                        new.get_or_insert_with(|| old.clone()),
                        partition.element_words,
                    );
                }
            }
        }
    }

    /// What rank 0 must hear of the interval. It has this rank's parts only if rank 0 `gathers` them.
    pub fn written(&mut self, gathers: bool) -> Written {
        let parts = self.buffers.iter().enumerate().filter_map(|(place, (_, held))| match held {
            Held::Part(_, old, new) if gathers => Some((place, new.as_ref().unwrap_or(old).clone())),
            _ => None,
        });
        Written { parts: parts.collect(), next_indices: std::mem::take(&mut self.next_indices) }
    }

    /// On rank 0: brings the buffers of a snapshot's `results` up to the end of the interval, given what each rank has `written`. So many devices
    /// have taken `turns` at indices.
    pub fn advance(&self, results: &mut Results, written: Vec<Written>, turns: u32) {
        for (place, diff) in lock(&self.log).releases.iter().flat_map(|release| &release.diffs) {
            diff.apply(&mut results.buffers[*place].1);
        }
        let first = self.buffers.len() - self.program.indexed.len();
        for (number, output) in self.program.indexed.iter().enumerate() {
            let next = written
                .iter()
                .flat_map(|written| &written.next_indices)
                .filter(|(place, _)| *place == first + number);
            let words = &mut results.buffers[first + number].1;
            results.gaps.extend(indexed::close_turns(
                (number, output),
                words,
                next.map(|&(_, next)| next),
                turns,
            ));
        }
        for (rank, written) in (0..).zip(written) {
            for (place, part) in written.parts {
                let (Held::Part(partition, ..), whole) =
                    (&self.buffers[place].1, &mut results.buffers[place].1)
                else {
                    continue;
                };
                whole.resize(whole.len().max(partition.length as usize * partition.element_words), 0);
                partition.part_of(rank, self.ranks).place(&part, whole, partition.element_words);
            }
        }
    }

    /// On rank 0: what has changed in the merged buffers, if a snapshot has these `results`.
    pub fn update(&self, results: &Results) -> Update {
        let diff = |(place, _, words): (usize, usize, &Vec<u32>)| {
            (place, Diff::between(&mut words.clone(), results.buffers[place].1.iter().copied(), 0, false))
        };
        Update { diffs: self.merged().map(diff).collect(), parts: Vec::new() }
    }

    /// On rank 0: `update`, with the parts that a `rank` has of those results' partitioned buffers, or with those buffers whole.
    pub fn with_parts(&self, update: &Update, results: &Results, rank: Option<u32>) -> Update {
        let parts = self.buffers.iter().zip(&results.buffers).enumerate().filter_map(
            |(place, ((_, held), (_, whole)))| match (held, rank) {
                (Held::Part(partition, ..), Some(rank)) if !whole.is_empty() => Some((
                    place,
                    partition.part_of(rank, self.ranks).select(whole.into(), partition.element_words).into(),
                )),
                (Held::Part(..), None) => Some((place, whole.clone())),
                _ => None,
            },
        );
        Update { diffs: update.diffs.clone(), parts: parts.collect() }
    }

    /// Moves on to the snapshot that `update` is of. If the last interval `is_lost`, what it has made of parts and caches is dropped.
    pub fn settle(&mut self, update: Update, is_lost: bool) {
        (*lock(&self.log), self.next_indices) = (Log::new(self.rank, self.ranks), Vec::new());
        for (_, held) in &mut self.buffers {
            match held {
                Held::Cache(_, own) if is_lost => own.clear(),
                Held::Part(_, old, new) => {
                    new.take().filter(|_| !is_lost).into_iter().for_each(|new| *old = new)
                }
                _ => {}
            }
        }
        for (place, diff) in update.diffs {
            if let Held::Merged(words) = &mut self.buffers[place].1 {
                diff.apply(words);
            }
        }
        for (place, part) in update.parts {
            if let Held::Part(_, words, _) = &mut self.buffers[place].1 {
                *words = part;
            }
        }
    }

    /// The buffers of this rank's report, given the last `update`. Each is whole if it was bound whole.
    pub fn into_buffers(mut self, mut update: Update, is_lost: bool) -> Buffers {
        update.parts.retain(
            |&(place, _)| matches!(self.buffers[place].1, Held::Part(partition, ..) if partition.is_whole),
        );
        self.settle(update, is_lost);
        let named = |(binding, held): (usize, Held)| {
            let (Held::Merged(words) | Held::Cache(words, _) | Held::Part(_, words, _)) = held;
            (self.program.bindings[binding].name.clone(), words)
        };
        self.buffers.into_iter().map(named).collect()
    }
}
