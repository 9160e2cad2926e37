//! The one form of a task that has yet to run: between devices, between ranks, and in a snapshot.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use taskfront_shaders::{Affinity, Program};

/// Where a task's result goes. Checkpoints store this type as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Destination {
    /// Nothing waits for the result.
    Nowhere,
    /// To [`Pending::values`], from this word on. The results of a range follow each other.
    Root(u32),
    /// To the arguments of one of [`Pending::joins`]. The results of a range are combined into one.
    Join {
        /// The join's place in the list.
        number: u32,
        /// The first word of its arguments that the result fills.
        word: u32,
    },
    /// To [`Pending::values`], from this word on. The results of a range are combined into one. No checkpoint has this.
    Slot(u32),
    /// To a join that the task has left behind. No device is given this, and no checkpoint has it.
    #[doc(hidden)]
    Loan(Loan),
}

/// Names a task that has left its join, in one interval: by the rank that has the join, and a number of that rank's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loan {
    pub(crate) rank: u32,
    pub(crate) number: u32,
}

/// Numbers the loans of one rank, for all its devices.
#[derive(Debug)]
pub struct Lender {
    pub(crate) rank: u32,
    next: AtomicU32,
}

/// What a task that has been lent leaves behind: where its result goes, and its link to its scope.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Hole {
    pub(crate) loan: Loan,
    pub(crate) destination: Destination,
    pub(crate) link: u32,
}

/// A result on its way, with the flags of the scope that its task was in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Returned {
    pub destination: Destination,
    pub flags: u32,
    pub words: SmallVec<[u32; 4]>,
}

/// Tasks of one kind that share their arguments, and differ in their index. Checkpoints store this type as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskRange {
    /// The kind of task: its place in [`Interface::tasks`](crate::dynamic::Interface::tasks).
    pub task: u32,
    /// The index of the first task.
    pub first: u32,
    /// How many tasks there are.
    pub count: u32,
    /// Where their results go.
    pub destination: Destination,
    pub(crate) arguments: SmallVec<[u32; 4]>,
}

/// Work that has yet to be done, in a form that belongs to no device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pending {
    /// The current bucket. No task of an earlier one is left.
    pub bucket: u32,
    /// The tasks that can run now, oldest first.
    pub ready: Vec<TaskRange>,
    /// The continuations that wait for results. Each is one task, or has a count of 0 if it is no longer in use.
    pub joins: Vec<TaskRange>,
    /// The numbers of the roots' results, as far as those are known.
    pub values: Vec<u32>,
    deferred: BTreeMap<u32, Vec<TaskRange>>,
    deferred_bytes: u64,
    /// The rest is empty unless the run is shared. It has the holes of tasks that have been lent, results that are on their way, and the
    /// flags that the scopes of lent tasks have gained.
    #[doc(hidden)]
    pub holes: Vec<Hole>,
    pub(crate) results: Vec<Returned>,
    pub(crate) cut_offs: Vec<(Loan, u32)>,
}

impl Lender {
    /// Starts an interval's loans of this `rank`.
    pub fn new(rank: u32) -> Self {
        Self { rank, next: 0.into() }
    }

    /// A new loan.
    pub fn lend(&self) -> Loan {
        self.lend_many(1)
    }

    /// The first of so many new loans.
    pub(crate) fn lend_many(&self, count: u32) -> Loan {
        Loan { rank: self.rank, number: self.next.fetch_add(count, Relaxed) }
    }

    /// Whether the interval should end, long before the numbers could wrap.
    pub(crate) fn is_running_out(&self) -> bool {
        self.next.load(Relaxed) > u32::MAX / 2
    }
}

impl Loan {
    /// The loan that is so many `places` after it.
    pub(crate) fn after(self, places: usize) -> Self {
        Self { number: self.number + places as u32, ..self }
    }
}

impl Destination {
    pub(crate) fn join(self) -> Option<usize> {
        if let Self::Join { number, .. } = self { Some(number as usize) } else { None }
    }

    /// If it is a join, gives that its `new` number.
    pub(crate) fn renumber(&mut self, new: impl FnOnce(usize) -> u32) {
        if let Self::Join { number, .. } = self {
            *number = new(*number as usize);
        }
    }
}

impl TaskRange {
    /// The tasks with these `indices`, whose results nothing waits for. `arguments` has their numbers with no padding.
    pub fn new(task: u32, arguments: &[u32], indices: std::ops::Range<u32>) -> Self {
        let (first, count) = (indices.start, indices.len() as u32);
        Self { task, first, count, destination: Destination::Nowhere, arguments: arguments.into() }
    }

    /// The numbers of the tasks' arguments, in order and with no padding.
    pub fn arguments(&self) -> &[u32] {
        &self.arguments
    }

    /// The element that the first of them has this `affinity` to.
    pub(crate) fn element(&self, affinity: Affinity) -> u32 {
        affinity.word.map_or(self.first, |word| self.arguments[word])
    }

    /// One task, from `words` that start with its arguments.
    pub(crate) fn single(program: &Program, task: u32, words: &[u32], destination: Destination) -> Self {
        Self {
            destination,
            ..Self::new(task, &words[..program.tasks[task as usize].arguments.words()], 0..1)
        }
    }

    /// A `count` of its tasks, after those that are `skipped`.
    pub(crate) fn part(&self, program: &Program, skipped: u32, count: u32) -> Self {
        let mut part = Self { first: self.first + skipped, count, ..self.clone() };
        if let Destination::Root(word) = &mut part.destination {
            // A GPU names the word of index 0, which may lie before the first value.
            *word = word
                .wrapping_add(skipped.wrapping_mul(program.tasks[self.task as usize].result.words() as u32));
        }
        part
    }

    /// Its parts as a GPU queues them. There only a `@range` task's entry has indices.
    pub(crate) fn queued(&self, program: &Program) -> impl Iterator<Item = Self> {
        let is_range = program.tasks[self.task as usize].is_range;
        let part = move |number| {
            if is_range { self.clone() } else { Self { first: 0, ..self.part(program, number, 1) } }
        };
        (0..if is_range { 1 } else { self.count }).map(part)
    }

    pub(crate) fn bytes(&self) -> u64 {
        (size_of::<Self>() + if self.arguments.spilled() { 4 * self.arguments.len() } else { 0 }) as u64
    }
}

impl Pending {
    /// No tasks, while `bucket` is the current one.
    pub fn at(bucket: u32) -> Self {
        Self { bucket, ..Self::default() }
    }

    /// Adds `tasks` to a `bucket`. They are ready unless that is later than the current one.
    pub fn push(&mut self, bucket: u32, tasks: TaskRange) {
        if tasks.count > 0 && bucket > self.bucket {
            self.deferred_bytes += tasks.bytes();
            self.deferred.entry(bucket).or_default().push(tasks);
        } else if tasks.count > 0 {
            self.ready.push(tasks);
        }
    }

    /// The tasks of each bucket, starting with the ready ones.
    pub fn buckets(&self) -> impl Iterator<Item = (u32, &[TaskRange])> {
        let deferred = self.deferred.iter().map(|(&bucket, tasks)| (bucket, &tasks[..]));
        [(self.bucket, &self.ready[..])].into_iter().chain(deferred)
    }

    /// The same, by value.
    pub(crate) fn into_buckets(self) -> impl Iterator<Item = (u32, Vec<TaskRange>)> {
        [(self.bucket, self.ready)].into_iter().chain(self.deferred)
    }

    /// The destination of each ready task, join and hole.
    pub(crate) fn destinations(&mut self) -> impl Iterator<Item = &mut Destination> {
        let holes = self.holes.iter_mut().map(|hole| &mut hole.destination);
        self.ready.iter_mut().chain(&mut self.joins).map(|tasks| &mut tasks.destination).chain(holes)
    }

    /// Whether no task is ready or deferred.
    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.deferred.is_empty()
    }

    /// How many tasks are ready or deferred.
    pub fn tasks(&self) -> u64 {
        self.buckets().flat_map(|(_, ranges)| ranges).map(|range| u64::from(range.count)).sum()
    }

    /// About how much memory it takes. The first range of a list stands for the rest.
    pub(crate) fn bytes(&self) -> u64 {
        let of = |ranges: &[TaskRange]| ranges.len() as u64 * ranges.first().map_or(0, TaskRange::bytes);
        let others = 4 * self.values.len() + size_of_val(&*self.results);
        of(&self.ready) + of(&self.joins) + others as u64 + self.deferred_bytes
    }

    /// Adds the work of `other`. At most one of the two has values.
    #[doc(hidden)]
    pub fn append(&mut self, mut other: Self) {
        self.bucket = self.bucket.max(other.bucket);
        if let first @ 1.. = self.joins.len() {
            other.destinations().for_each(|destination| destination.renumber(|join| (first + join) as u32));
        }
        self.holes.append(&mut other.holes);
        self.results.append(&mut other.results);
        self.cut_offs.append(&mut other.cut_offs);
        extend(&mut self.ready, other.ready);
        self.joins.append(&mut other.joins);
        self.values.append(&mut other.values);
        self.deferred_bytes += other.deferred_bytes;
        other
            .deferred
            .into_iter()
            .for_each(|(bucket, more)| extend(self.deferred.entry(bucket).or_default(), more));
    }

    /// Removes one in every so many `parts` of the ready ranges, which keeps the parts alike in age. Any joins and
    /// values go with them, so it must be in one part if it has those.
    pub(crate) fn take_part(&mut self, parts: usize) -> Self {
        let mut places = 0..;
        let is_taken = |_: &mut _| places.next().is_some_and(|place| place % parts == 0);
        Self {
            ready: if parts == 1 {
                std::mem::take(&mut self.ready)
            } else {
                self.ready.extract_if(.., is_taken).collect()
            },
            joins: std::mem::take(&mut self.joins),
            values: std::mem::take(&mut self.values),
            ..Self::at(self.bucket)
        }
    }

    /// If no task is ready, makes the earliest bucket that has any the current one.
    pub(crate) fn open_next_bucket(&mut self) {
        if let Some(next) = self.next_bucket().filter(|_| self.ready.is_empty()) {
            self.open_bucket(next);
        }
    }

    /// The earliest bucket that tasks have been deferred to.
    pub(crate) fn next_bucket(&self) -> Option<u32> {
        self.deferred.keys().next().copied()
    }

    /// Makes `bucket` the current one. No earlier one has tasks.
    pub(crate) fn open_bucket(&mut self, bucket: u32) {
        let due = self.deferred.remove(&bucket).unwrap_or_default();
        self.deferred_bytes -= due.iter().map(TaskRange::bytes).sum::<u64>();
        self.bucket = bucket;
        extend(&mut self.ready, due);
    }

    /// Writes a task's `result` to its `destination`.
    #[doc(hidden)]
    pub fn fill(&mut self, destination: Destination, result: &[u32]) {
        let words = match destination {
            Destination::Nowhere => return,
            Destination::Loan(_) => {
                return self.results.push(Returned { destination, flags: 0, words: result.into() });
            }
            Destination::Root(word) | Destination::Slot(word) => &mut self.values[word as usize..],
            Destination::Join { number, word } => &mut self.joins[number as usize].arguments[word as usize..],
        };
        words[..result.len()].copy_from_slice(result);
    }

    /// For each join, how many results it waits for.
    pub(crate) fn awaited(&self) -> Vec<u32> {
        let mut awaited = vec![0; self.joins.len()];
        let live = self.ready.iter().chain(&self.joins).filter(|range| range.count > 0);
        let destinations =
            live.map(|range| range.destination).chain(self.holes.iter().map(|hole| hole.destination));
        destinations.filter_map(Destination::join).for_each(|join| awaited[join] += 1);
        awaited
    }

    /// Drops the joins that are not in use, and makes ready tasks of those that wait for nothing.
    #[doc(hidden)]
    pub fn compacted(mut self) -> Self {
        let (awaited, mut numbers) = (self.awaited(), Vec::new());
        for (join, awaited) in std::mem::take(&mut self.joins).into_iter().zip(awaited) {
            numbers.push(self.joins.len() as u32);
            match awaited {
                _ if join.count == 0 => {}
                0 => self.ready.push(join),
                _ => self.joins.push(join),
            }
        }
        self.destinations().for_each(|destination| destination.renumber(|join| numbers[join]));
        self
    }

    /// Whether it could be a compacted state of `program`.
    pub(crate) fn fits(&self, program: &Program) -> bool {
        let fits = |range: &TaskRange| {
            let task = program.tasks.get(range.task as usize)?;
            let (words, end) = (task.result.words(), range.first.checked_add(range.count)?);
            let has_room = match range.destination {
                Destination::Nowhere => true,
                Destination::Root(word) => word as usize + range.count as usize * words <= self.values.len(),
                Destination::Slot(word) => word as usize + words <= self.values.len(),
                Destination::Loan(_) => false,
                Destination::Join { number, word } => {
                    word as usize + words <= self.joins.get(number as usize)?.arguments.len()
                        && (range.count == 1 || program.splitter_of(range.task).is_some())
                }
            };
            Some(has_room && end > range.first && range.arguments.len() == task.arguments.words())
        };
        self.buckets()
            .flat_map(|(_, ranges)| ranges)
            .chain(&self.joins)
            .all(|range| fits(range) == Some(true))
            && (program.has_buckets || self.deferred.is_empty())
            && self.joins.iter().all(|join| {
                program.is_large(join.task) || join.arguments.len() <= program.frame_arguments().len()
            })
            && self.awaited().iter().all(|forks| (1..=program.slots()).contains(forks))
    }
}

/// Adds `more` to `tasks`, with no copy if there are none yet.
fn extend(tasks: &mut Vec<TaskRange>, more: Vec<TaskRange>) {
    if tasks.is_empty() { *tasks = more } else { tasks.extend(more) }
}
