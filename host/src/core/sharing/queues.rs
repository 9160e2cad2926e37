//! The work of one rank that no device holds, by where it is to run.

#![allow(missing_docs, reason = "it is public only for the benchmark's simulation")]

use std::collections::BTreeMap;
use std::sync::Arc;

use taskfront_shaders::Program;

use super::loans::{Delivery, Loans};
use super::slots::Slots;
use crate::core::memory::{Owner, Owners};
use crate::core::pending::{Destination, Lender, Pending, Returned, TaskRange};

/// The most parts that are cut from a range at once, when its tasks have many owners.
const MOST_RUNS: usize = 1 << 16;

/// Tasks that can each run by themselves, and whole trees of joins. Both are oldest first.
#[derive(Default)]
struct Queue {
    tasks: Pending,
    trees: Vec<Pending>,
    bytes_of_trees: u64,
}

#[derive(Default)]
struct DeviceQueues {
    /// The tasks that only it may run, and those that another may steal.
    pinned: Queue,
    preferred: Queue,
    slots: Slots,
    /// Whether it was last given tasks that prefer another device. What it offers is then for other thieves, and does not go back.
    has_stolen: bool,
}

/// The queue that some work belongs in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Anywhere,
    With { owner: Owner, is_hard: bool },
}

/// The queues of a rank whose run is shared.
pub struct Queues<'a> {
    program: &'a Program,
    /// By binding, for each buffer that has owners.
    owners: Vec<Option<Owners>>,
    rank: u32,
    bucket: u32,
    free: Queue,
    devices: Vec<DeviceQueues>,
    /// The rests of ranges that have too many owners to be cut up at once.
    uncut: Pending,
    /// What is to be sent to each other rank.
    outboxes: BTreeMap<u32, Pending>,
    loans: Loans<'a>,
    /// The roots' values on rank 0. Any other keeps its roots' results here until the interval ends.
    finished: Pending,
}

impl Queue {
    fn has_ready(&self) -> bool {
        !(self.tasks.ready.is_empty() && self.trees.is_empty())
    }

    fn with_trees(&mut self, mut work: Pending, trees: Vec<Pending>) -> Pending {
        for tree in trees {
            self.bytes_of_trees -= tree.bytes();
            work.append(tree);
        }
        work
    }

    /// Removes one in every so many `parts` of what is ready.
    fn take_part(&mut self, parts: usize) -> Pending {
        let mut places = self.tasks.ready.len()..;
        let trees =
            self.trees.extract_if(.., |_| places.next().is_some_and(|place| place % parts == 0)).collect();
        let tasks = self.tasks.take_part(parts);
        self.with_trees(tasks, trees)
    }

    /// Removes the newest of what is ready: up to the `most` tasks, and as many trees.
    fn take_newest(&mut self, most: usize) -> Pending {
        let mut tasks = Pending::at(self.tasks.bucket);
        tasks.ready = self.tasks.ready.split_off(self.tasks.ready.len().saturating_sub(most));
        let trees = self.trees.split_off(self.trees.len().saturating_sub(most));
        self.with_trees(tasks, trees)
    }
}

impl<'a> Queues<'a> {
    /// The queues for so many `devices`, which start with `work`.
    pub fn new(
        program: &'a Program,
        lender: Arc<Lender>,
        devices: usize,
        owners: Vec<Option<Owners>>,
        mut work: Pending,
    ) -> Self {
        let mut queues = Self {
            program,
            owners,
            rank: lender.rank,
            bucket: 0,
            free: Queue::default(),
            devices: (0..devices).map(|_| DeviceQueues::default()).collect(),
            uncut: Pending::default(),
            outboxes: BTreeMap::new(),
            loans: Loans::new(program, lender),
            finished: Pending::default(),
        };
        queues.finished.values = std::mem::take(&mut work.values);
        queues.open_bucket(work.bucket);
        queues.add(work, None);
        queues
    }

    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// Takes in what has been offered by a device that is at work. That `device` must be given if the tasks may be its roots.
    pub fn offered(&mut self, device: Option<usize>, mut work: Pending) {
        device.into_iter().for_each(|device| self.devices[device].slots.release(&mut work));
        self.route(work, device.is_none_or(|device| !self.devices[device].has_stolen));
    }

    /// Takes in all that a `device` had left.
    pub fn gave_up(&mut self, device: usize, mut work: Pending) {
        std::mem::take(&mut self.devices[device].slots).close(self.program, &mut work);
        self.add(work, Some(Owner::Device(device)));
    }

    /// Takes in what another rank has sent. Tasks that are stolen do not go back to where they prefer to be.
    pub fn received(&mut self, mut work: Pending, is_stolen: bool) {
        self.open_bucket(work.bucket);
        work.cut_offs.drain(..).for_each(|(loan, flags)| self.loans.hear(loan, flags));
        self.route(work, !is_stolen);
    }

    /// Trees stay whole, unless some task in one cannot run with the owner that they are `from`. They are then all taken apart, so that
    /// a device gets their tasks in batches, and does not hand the same joins back again and again.
    fn add(&mut self, mut work: Pending, from: Option<Owner>) {
        if !(work.joins.is_empty() && work.holes.is_empty()) {
            let must_leave = |tasks: &TaskRange| {
                let (place, _) = place_of(self.program, &self.owners, tasks);
                matches!(place, Place::With { owner, is_hard: true } if Some(owner) != from && tasks.destination.join().is_some())
            };
            let takes_apart = self.program.has_pinned_tasks() && work.ready.iter().any(must_leave);
            self.loans.keep_blocked(&mut work, takes_apart);
        }
        self.route(work, true);
    }

    fn route(&mut self, mut work: Pending, takes_hints: bool) {
        work.take_trees().into_iter().for_each(|tree| self.route_tree(tree));
        std::mem::take(&mut work.results).into_iter().for_each(|result| self.deliver(result));
        if self.owners.iter().all(Option::is_none) {
            return self.free.tasks.append(work);
        }
        for (bucket, ranges) in work.into_buckets() {
            ranges.into_iter().for_each(|tasks| self.route_tasks(bucket, tasks, takes_hints));
        }
    }

    fn route_tasks(&mut self, bucket: u32, mut tasks: TaskRange, takes_hints: bool) {
        for _ in 0..MOST_RUNS {
            let (place, count) = match place_of(self.program, &self.owners, &tasks) {
                (Place::With { is_hard: false, .. }, _) if !takes_hints => (Place::Anywhere, tasks.count),
                found => found,
            };
            if count == tasks.count {
                return self.tasks_at(place).push(bucket, tasks);
            }
            let first = tasks.part(self.program, 0, count);
            self.tasks_at(place).push(bucket, first);
            tasks = tasks.part(self.program, count, tasks.count - count);
        }
        self.uncut.push(bucket, tasks);
    }

    fn route_tree(&mut self, tree: Pending) {
        let places =
            tree.ready.iter().chain(&tree.joins).map(|tasks| place_of(self.program, &self.owners, tasks).0);
        let mut pinned = places.filter(|place| matches!(place, Place::With { is_hard: true, .. }));
        let queue = match if self.program.has_pinned_tasks() { pinned.next() } else { None } {
            Some(place @ Place::With { owner: Owner::Rank(_), .. }) => {
                return self.tasks_at(place).append(tree);
            }
            Some(Place::With { owner: Owner::Device(device), .. }) => &mut self.devices[device].pinned,
            _ => &mut self.free,
        };
        queue.bytes_of_trees += tree.bytes();
        queue.trees.push(tree);
    }

    fn tasks_at(&mut self, place: Place) -> &mut Pending {
        match place {
            Place::Anywhere => &mut self.free.tasks,
            Place::With { owner: Owner::Device(device), is_hard: true } => {
                &mut self.devices[device].pinned.tasks
            }
            Place::With { owner: Owner::Device(device), is_hard: false } => {
                &mut self.devices[device].preferred.tasks
            }
            Place::With { owner: Owner::Rank(rank), .. } => self.outbox(rank),
        }
    }

    fn outbox(&mut self, rank: u32) -> &mut Pending {
        self.outboxes.entry(rank).or_insert_with(|| Pending::at(self.bucket))
    }

    fn deliver(&mut self, result: Returned) {
        let place = |tasks: &TaskRange| place_of(self.program, &self.owners, tasks).0;
        let may_follow = |join: &TaskRange, ready: &TaskRange| {
            self.program.tasks[join.task as usize].pinned().is_none() || place(join) == place(ready)
        };
        match self.loans.deliver(result, may_follow) {
            Delivery::Kept => {}
            Delivery::Completed(task, joins) if joins.is_empty() => {
                self.route_tasks(self.bucket, task, false)
            }
            Delivery::Completed(task, joins) => {
                let mut tree = Pending::at(self.bucket);
                (tree.ready, tree.joins) = (vec![task], joins);
                self.route_tree(tree);
            }
            Delivery::Elsewhere(result) => match result.destination {
                Destination::Loan(loan) => self.outbox(loan.rank).results.push(result),
                root if self.rank == 0 => self.finished.fill(root, &result.words),
                _ => self.finished.results.push(result),
            },
        }
    }

    /// Cuts more parts from a range that has many owners. It is for when a device has nothing to do.
    pub fn cut_more(&mut self) {
        if let Some(tasks) = self.uncut.ready.pop() {
            self.route_tasks(self.bucket, tasks, true);
        }
    }

    fn all(&self) -> impl Iterator<Item = &Queue> {
        [&self.free]
            .into_iter()
            .chain(self.devices.iter().flat_map(|device| [&device.pinned, &device.preferred]))
    }

    /// Whether a `device` has ready tasks that are pinned to it, and any that prefer it.
    pub fn has_own(&self, device: usize) -> [bool; 2] {
        [&self.devices[device].pinned, &self.devices[device].preferred].map(Queue::has_ready)
    }

    /// Whether there are ready tasks that any device may take.
    pub fn has_movable(&self) -> bool {
        self.free.has_ready() || self.devices.iter().any(|device| device.preferred.has_ready())
    }

    /// Whether nothing is ready to run, or to be sent.
    pub fn is_idle(&self) -> bool {
        !self.all().any(Queue::has_ready) && self.uncut.ready.is_empty() && self.outboxes.is_empty()
    }

    /// One in so many `parts` of the tasks that prefer nowhere, or else half of those that prefer some device.
    fn take_movable(&mut self, parts: usize) -> Pending {
        match self.devices.iter_mut().find(|device| device.preferred.has_ready()) {
            Some(device) if !self.free.has_ready() => device.preferred.take_part(2),
            _ => self.free.take_part(parts),
        }
    }

    /// Work for a `device`: its pinned tasks, up to the `most` if they may have results, or those that prefer it, or its part of the rest.
    pub fn take(&mut self, device: usize, parts: usize, most: usize) -> Pending {
        let mut work = match self.has_own(device) {
            [true, _] if self.program.has_frames() => {
                let mut work = self.devices[device].pinned.take_newest(most);
                // The CPU runs roots in one batch only if they are of one kind and follow each other.
                work.ready.sort_by_key(|tasks| tasks.task);
                work
            }
            [true, _] => self.devices[device].pinned.take_part(1),
            [_, true] => self.devices[device].preferred.take_part(1),
            _ => self.take_movable(parts),
        };
        self.devices[device].has_stolen = work.ready.iter().any(|tasks| {
            let (place, _) = place_of(self.program, &self.owners, tasks);
            matches!(place, Place::With { owner, is_hard: false } if owner != Owner::Device(device))
        });
        self.post_news();
        self.devices[device].slots = Slots::open(self.program, &mut work, &mut self.loans);
        work
    }

    /// Whether others are held up until a `device` gives its work up: by a cut-off that it may find, or by a call that it answers.
    pub fn is_awaited(&self, device: usize) -> bool {
        self.program.has_cut_offs()
            || (self.program.has_pinned_tasks() && self.devices[device].slots.are_awaited())
    }

    /// Work for the thief on this `rank`, which is one of so many `thieves`.
    pub fn spare(&mut self, rank: u32, thieves: usize) -> Pending {
        let mut work = self.take_movable(thieves);
        self.loans.send(&mut work, rank);
        work
    }

    fn post_news(&mut self) {
        for (rank, loan, flags) in self.loans.news() {
            self.outbox(rank).cut_offs.push((loan, flags));
        }
    }

    /// All that is to be sent to one other rank: tasks that it owns, results, and news of cut-offs.
    pub fn next_post(&mut self) -> Option<(u32, Pending)> {
        self.post_news();
        let (rank, mut work) = self.outboxes.pop_first()?;
        self.loans.send(&mut work, rank);
        Some((rank, work))
    }

    /// The earliest bucket that tasks have been deferred to.
    pub fn next_bucket(&self) -> Option<u32> {
        self.all().map(|queue| &queue.tasks).chain([&self.uncut]).filter_map(Pending::next_bucket).min()
    }

    /// Makes `bucket` the current one, unless a later one is.
    pub fn open_bucket(&mut self, bucket: u32) {
        if bucket > self.bucket {
            self.bucket = bucket;
            let queues = self
                .devices
                .iter_mut()
                .flat_map(|device| [&mut device.pinned.tasks, &mut device.preferred.tasks]);
            queues.chain([&mut self.free.tasks, &mut self.uncut]).for_each(|tasks| tasks.open_bucket(bucket));
        }
    }

    /// How many tasks there are outside trees.
    pub fn tasks(&self) -> u64 {
        self.all().map(|queue| queue.tasks.tasks()).sum()
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> u64 {
        let queued: u64 = self.all().map(|queue| queue.tasks.bytes() + queue.bytes_of_trees).sum();
        queued + self.loans.bytes() + self.finished.bytes()
    }

    /// All that it has, once no device holds anything.
    pub fn into_pending(self) -> Pending {
        let mut work = self.finished;
        let queues =
            self.devices.into_iter().flat_map(|device| [device.pinned, device.preferred]).chain([self.free]);
        let queued = queues.flat_map(|queue| queue.trees.into_iter().chain([queue.tasks]));
        queued
            .chain(self.outboxes.into_values())
            .chain([self.uncut, self.loans.into_pending()])
            .for_each(|more| work.append(more));
        work
    }
}

/// Where the first of `tasks` are to run, and how many of them. A range whose results are combined cannot be cut here, so unless it has one
/// owner it goes anywhere, and a device halves it.
fn place_of(program: &Program, owners: &[Option<Owners>], tasks: &TaskRange) -> (Place, u32) {
    let affinity = program.tasks[tasks.task as usize].affinity;
    let Some((affinity, owners)) =
        affinity.and_then(|affinity| Some((affinity, owners.get(affinity.binding)?.as_ref()?)))
    else {
        return (Place::Anywhere, tasks.count);
    };
    let (owner, alike) = owners.of(tasks.element(affinity));
    let place = Place::With { owner, is_hard: affinity.is_hard };
    match tasks.destination {
        _ if affinity.word.is_some() || alike >= tasks.count => (place, tasks.count),
        Destination::Nowhere | Destination::Root(_) => (place, alike),
        _ => (Place::Anywhere, tasks.count),
    }
}
