//! A worker's rings on a GPU: which kinds of task each holds, and what it must have room for.
//!
//! Each kind has its own ring, so that a taskfront's lanes all run the same code. Kinds share rings in two cases. Where there would be
//! too many, the parts of a task share the ring of that task. And a program with cut-offs keeps its tasks in one ring, in the order
//! in which serial code would run them, so that the tasks that a cut-off may cancel run last.

use crate::Program;
use crate::layout::{MAX_RINGS, RING_BITS};
use crate::program::{Cost, Join};

/// What one of a worker's rings must have room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ring {
    /// The most entries that one task puts in it; at least 1.
    pub spawns: u32,
    /// Whether it grows with the depth of the search. The others are emptied as soon as they hold a taskfront or so.
    pub is_deep: bool,
}

impl Program {
    /// How many kinds of task there are: one for each task, and one for each forked range's splitter.
    pub fn kinds(&self) -> u32 {
        (self.tasks.len() + self.forked_ranges.len()) as u32
    }

    pub(crate) fn assign_rings(&self) -> Vec<u32> {
        let (is_crowded, mut holders) =
            (self.kinds() + self.output_rings().len() as u32 >= MAX_RINGS, Vec::new());
        let ring = |kind: usize| {
            let task = self.tasks.get(kind);
            let holder = match task {
                _ if self.has_cut_offs() => {
                    task.filter(|task| task.is_oldest_first).map(|task| task.shown_as)
                }
                Some(task) if is_crowded => Some(task.shown_as),
                _ => Some(kind),
            };
            // The ring that is kept in order is the first.
            holders.extend((self.has_cut_offs() && holders.is_empty()).then_some(None));
            holders.iter().position(|&known| known == holder).unwrap_or_else(|| {
                holders.push(holder);
                holders.len() - 1
            }) as u32
        };
        (0..self.kinds() as usize).map(ring).collect()
    }

    /// How many rings hold tasks. They come first.
    pub fn task_rings(&self) -> u32 {
        self.rings_of_kinds.iter().max().map_or(0, |last| last + 1)
    }

    /// Whether any ring holds several kinds, as the ring of strays does.
    pub(crate) fn shares_rings(&self) -> bool {
        self.task_rings() < self.kinds() || self.has_pinned_tasks()
    }

    /// The kinds that this `ring` holds.
    pub(crate) fn kinds_in(&self, ring: u32) -> impl Iterator<Item = usize> + Clone {
        (0..self.rings_of_kinds.len()).filter(move |&kind| self.rings_of_kinds[kind] == ring)
    }

    /// The ring that holds this `kind`.
    pub fn ring_of_kind(&self, kind: u32) -> u32 {
        self.rings_of_kinds[kind as usize]
    }

    /// What an entry of this `kind` says that it is: its ring, and where rings are shared, its kind above that.
    pub fn kind_word(&self, kind: u32) -> u32 {
        self.ring_of_kind(kind) | if self.shares_rings() { kind << RING_BITS } else { 0 }
    }

    /// The reverse. `None` if the `word` is that of a record or a message.
    pub fn kind_of_word(&self, word: u32) -> Option<u32> {
        let kind = if self.shares_rings() { word >> RING_BITS } else { word };
        (word % MAX_RINGS < self.task_rings() && kind < self.kinds()).then_some(kind)
    }

    /// The rings of tasks, then one for each output, and then the outbox if there are frames, or the later ring if there are buckets.
    pub fn rings(&self) -> u32 {
        self.output_rings().end + u32::from(self.has_frames() || self.has_buckets)
    }

    /// The rings of its outputs, and then any [ring of strays](Self::stray_ring). Each is emptied to the host.
    pub fn output_rings(&self) -> std::ops::Range<u32> {
        self.task_rings()..self.task_rings() + self.outputs.len() as u32 + u32::from(self.has_pinned_tasks())
    }

    /// The ring for *strays*: tasks that have come up to run on a device which does not own their element.
    pub fn stray_ring(&self) -> Option<u32> {
        self.has_pinned_tasks().then(|| self.output_rings().end - 1)
    }

    /// Whether the tasks of this `ring` may all run on any device.
    pub fn is_movable(&self, ring: u32) -> bool {
        self.kinds_in(ring).all(|kind| self.affinity(kind as u32).is_none_or(|affinity| !affinity.is_hard))
    }

    /// Whether spawns go to the bottom of this ring.
    pub fn is_oldest_first(&self, ring: u32) -> bool {
        self.kinds_in(ring).any(|kind| self.tasks.get(kind).is_some_and(|task| task.is_oldest_first))
    }

    /// What each ring needs.
    pub fn ring_needs(&self) -> Vec<Ring> {
        let is_deferred = |task: usize| self.costs.iter().any(|cost| cost.deferred[task] > 0);
        let later =
            self.costs.iter().map(|cost| cost.deferred.iter().copied().fold(0, u32::saturating_add)).max();
        let (later, all_leaves) = (later.unwrap_or(0), (0..self.tasks.len()).all(|task| self.is_leaf(task)));
        let ring = |spawns: u32, is_deep| Ring { spawns: spawns.clamp(1, self.spawns), is_deep };

        // The later ring is sifted into the others, so none of them that it feeds is shorter.
        let of_kind = |kind: usize| match self.split_by(kind as u32) {
            Some((task, _)) => ring(self.most_spawns_of(task as usize), true),
            None if is_deferred(kind) => ring(self.most_spawns_of(kind).max(later), true),
            None => ring(self.most_spawns_of(kind), all_leaves || !self.is_leaf(kind)),
        };
        let together = |a: Ring, b: Ring| ring(a.spawns + b.spawns, a.is_deep || b.is_deep);
        let of_tasks = (0..self.task_rings())
            .map(|number| self.kinds_in(number).map(of_kind).reduce(together).unwrap_or(ring(1, false)));
        let records =
            |output: usize| self.costs.iter().map(|cost| cost.staged[self.tasks.len() + output]).max();
        let of_outputs = (0..self.outputs.len()).map(|output| ring(records(output).unwrap_or(0), false));
        let last = [
            (self.has_frames(), ring(1 + u32::from(self.has_blocks()), false)),
            (self.has_buckets, ring(later, true)),
        ];
        let last = last.into_iter().filter_map(|(is_there, ring)| is_there.then_some(ring));
        of_tasks.chain(of_outputs).chain(self.stray_ring().map(|_| ring(1, false))).chain(last).collect()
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
        // A task that halves itself does so besides all else.
        self.costs.iter().enumerate().map(staged_by).fold(halves, u32::max)
            + 2 * u32::from(self.halves_itself(task))
    }
}
