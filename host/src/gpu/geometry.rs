//! How many workers a run has, how long their queues are, and where each thing lies in their buffers.

use std::ops::Range;

use bytesize::ByteSize;
use taskfront_shaders::{Program, Target, layout};

use crate::{Error, Result, RunOptions};

/// A ring has room for the spawns of at least this many taskfronts, so that a spill of half makes room for one.
const FEWEST_FRONTS: u32 = 2;
/// One full queue stops the whole device, so a default launch shrinks before its queues fall below this.
const FAIR_FRONTS: u32 = 16;
/// By default it has room for this many: a depth-first search queues about one for each level.
pub const USUAL_FRONTS: u32 = 64;
/// A worker's rings grow to at most this many rows in all, which the audit walks.
const MOST_ROWS: u32 = 2048;
/// Few workers get longer queues, up to this much in all.
const AMPLE_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub workgroups: u32,
    pub workers_per_group: u32,
    pub lanes: u32,
    /// Entries in each of a worker's rings: a power of two.
    pub capacity: u32,
    pub rings: u32,
    /// The most entries that one taskfront spawns.
    pub front: u32,
    pub entry_words: u32,
    pub record_words: u32,
    /// Where a record has its rings' ends.
    pub record_rings: u32,
}

/// What the device allows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    /// The work-groups that it runs at once.
    pub resident: u32,
    pub most_workgroups: u32,
    pub largest_binding: u64,
    /// Whether there is a host to take what does not fit.
    pub can_spill: bool,
}

impl Geometry {
    /// Workers with no queues, for a dispatch with no tasks.
    pub fn without_queues(program: &Program, target: &Target, workgroups: u32) -> Self {
        Self {
            workgroups,
            workers_per_group: target.workers_per_group(),
            lanes: target.lanes,
            capacity: 0,
            rings: program.rings(),
            front: program.spawns * target.lanes,
            entry_words: program.entry_words(),
            record_words: program.record_words(target.lanes),
            record_rings: program.record_rings(),
        }
    }

    /// The launch that `options` ask for, with the longest useful queues that they allow.
    pub fn plan(program: &Program, target: &Target, room: Room, options: &RunOptions) -> Result<Self> {
        let mut plan = Self::without_queues(program, target, options.workgroups.unwrap_or(room.resident));
        if !(1..=room.most_workgroups).contains(&plan.workgroups) {
            let (most, asked) = (room.most_workgroups, plan.workgroups);
            return Err(Error::Launch(format!("a launch has 1 to {most} work-groups, not {asked}")));
        }
        // The other half of the memory limit is left for the host to spill into.
        let (allowed, source) = [
            (options.queue_memory.unwrap_or(u64::MAX), "the queue memory"),
            (options.memory_limit / 2, "half of the memory limit"),
            (room.largest_binding.min(u32::MAX.into()), "this adapter's largest buffer"),
        ]
        .into_iter()
        .min()
        .unwrap_or_default();

        plan.capacity = (FAIR_FRONTS * plan.front).next_power_of_two();
        while options.workgroups.is_none() && plan.workgroups > 1 && plan.bytes() > allowed {
            plan.workgroups -= 1;
        }
        plan.capacity = (FEWEST_FRONTS * plan.front).next_power_of_two();
        if plan.bytes() > allowed {
            let (workgroups, needed, allowed) = (plan.workgroups, ByteSize(plan.bytes()), ByteSize(allowed));
            let launch =
                if workgroups == 1 { "one work-group".into() } else { format!("{workgroups} work-groups") };
            return Err(Error::Launch(format!(
                "the queues of {launch} need {needed}, but {source} is {allowed}"
            )));
        }
        loop {
            let longer = Self { capacity: 2 * plan.capacity, ..plan };
            let is_useful = (!room.can_spill && options.queue_memory.is_some())
                || longer.capacity <= USUAL_FRONTS * plan.front
                || longer.bytes() <= AMPLE_BYTES;
            if !is_useful || longer.bytes() > allowed || longer.capacity * plan.rings > MOST_ROWS * plan.lanes
            {
                return Ok(plan);
            }
            plan = longer;
        }
    }

    pub fn workers(&self) -> u32 {
        self.workgroups * self.workers_per_group
    }

    pub fn control_words(&self) -> usize {
        self.record(self.workers())
    }

    pub fn entries_words(&self) -> usize {
        // With no queues there are no tasks to put in a device slot, but a buffer cannot be empty.
        let entries = if self.capacity == 0 {
            1
        } else {
            self.workers() as usize * (self.rings * self.capacity + self.lanes) as usize
        };
        entries * self.entry_words as usize
    }

    pub fn bytes(&self) -> u64 {
        4 * (self.control_words() + self.entries_words()) as u64
    }

    /// Where `worker`'s record starts in `control`.
    pub fn record(&self, worker: u32) -> usize {
        (layout::DEVICE_SLOT_WORDS + self.workers()) as usize + worker as usize * self.record_words as usize
    }

    /// The words of `entries` that are `worker`'s device slot.
    pub fn device_slot(&self, worker: u32) -> Range<usize> {
        let first =
            self.workers() as usize * (self.rings * self.capacity) as usize + (worker * self.lanes) as usize;
        first * self.entry_words as usize..(first + self.lanes as usize) * self.entry_words as usize
    }

    /// The words of `entries` that hold `count` entries of one of `worker`'s rings from `position` up: one range, or
    /// two where the ring wraps.
    pub fn ring(
        &self,
        worker: u32,
        ring: u32,
        position: u32,
        count: u32,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let (base, words) =
            ((worker * self.rings + ring) as usize * self.capacity as usize, self.entry_words as usize);
        let start = position % self.capacity;
        let before_wrap = count.min(self.capacity - start);
        [start..start + before_wrap, 0..count - before_wrap]
            .into_iter()
            .filter(|slots| !slots.is_empty())
            .map(move |slots| (base + slots.start as usize) * words..(base + slots.end as usize) * words)
    }
}

#[cfg(test)]
mod tests {
    use taskfront_shaders::{Layer, Policy, Source, Worker};

    use super::*;

    /// On a GPU that runs 1,056 work-groups of four 32-lane sub-groups at once.
    fn plan(options: RunOptions) -> Result<Geometry> {
        let source = Source::new("t", "/// @range\nfn t(a: array<u32, 6>, i: u32) { spawn_t(a, i); }");
        let worker = Worker::Subgroup { per_group: 4 };
        let target = Target { policy: Policy::Indirect, layer: Layer::Scoped, worker, lanes: 32 };
        let room =
            Room { resident: 1056, most_workgroups: 65_535, largest_binding: 1 << 31, can_spill: true };
        Geometry::plan(&Program::parse(source).unwrap(), &target, room, &options)
    }

    #[test]
    fn a_large_gpu_is_filled_by_default() {
        let geometry = plan(RunOptions::default()).unwrap();
        assert_eq!((geometry.workgroups, geometry.capacity), (1056, 2048));
    }

    #[test]
    fn little_memory_shrinks_a_default_launch_and_refuses_a_chosen_one() {
        let small = RunOptions::default().queue_memory(64 << 10);
        let geometry = plan(small.clone()).unwrap();
        assert_eq!((geometry.workgroups, geometry.capacity), (1, 256));
        assert!(geometry.bytes() <= 64 << 10);
        let refusal = plan(small.workgroups(8)).unwrap_err().to_string();
        assert!(
            refusal.contains("8 work-groups") && refusal.contains("the queue memory is 64.0 KiB"),
            "{refusal}"
        );
    }

    #[test]
    fn a_run_of_entries_wraps_with_the_ring() {
        let geometry = Geometry { capacity: 16, ..plan(RunOptions::default()).unwrap() };
        assert_eq!(geometry.ring(1, 0, u32::MAX - 1, 5).collect::<Vec<_>>(), [240..256, 128..152]);
    }
}
