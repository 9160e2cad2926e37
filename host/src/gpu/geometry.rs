//! How many workers a run has, how long their rings and flows are, and where each thing lies in their buffers.

use std::ops::Range;

use bytesize::ByteSize;
use taskfront_shaders::layout::{INFLOWS, MAX_RINGS, Params};
use taskfront_shaders::{EntryPoint, Program, Ring, Target, layout};

use crate::{Error, Result, RunOptions};

/// A ring has room for the spawns of at least this many taskfronts, so that a spill of half makes room for one.
const FEWEST_FRONTS: u32 = 2;
/// Spills go by way of the host, so a default launch shrinks before its deep rings fall below this.
const FAIR_FRONTS: u32 = 16;
/// By default they have room for this many: a depth-first search queues about one for each level.
pub const USUAL_FRONTS: u32 = 64;
/// The other rings have this many times less.
const SHALLOWER: u32 = 4;
/// But they are no shallower than this, if the deep ones are not. A continuation that spills keeps its ancestors waiting.
const SHALLOWEST_FRONTS: u32 = 8;
/// A worker's rings grow to at most this many rows in all, which the audit walks.
const MOST_ROWS: u32 = 2048;
/// Few workers get longer queues, up to this much in all.
const AMPLE_BYTES: u64 = 8 << 20;
/// A flow of tasks grows to this many entries, or to four for each lane of the launch if that is more.
const AMPLE_FLOW: u32 = 1 << 16;
/// A flow of records is this many times as long, since every record leaves by it.
const RECORD_FLOW_WEIGHT: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub workgroups: u32,
    pub workers_per_group: u32,
    pub lanes: u32,
    /// A deep ring has room for the spawns of about this many taskfronts.
    pub depth: u32,
    needs: Vec<Ring>,
    /// By flow: its first entry among those of all flows, and its capacity, which is 0 or a power of two.
    flows: Vec<(u32, u32)>,
    pub entry_words: u32,
    queued_words: u32,
    record_quads: u32,
    inbox_words: u32,
    extra_words: [usize; 2],
    /// The most taskfronts that a worker may pop at once.
    pub most_fronts: u32,
    totals: u32,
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
    /// Workers with rings of this `depth`, and no flows.
    pub fn new(program: &Program, target: &Target, workgroups: u32, depth: u32) -> Self {
        Self {
            workgroups,
            workers_per_group: target.workers_per_group(),
            lanes: target.lanes,
            depth,
            needs: program.ring_needs(),
            flows: vec![(0, 0); 2 * MAX_RINGS as usize],
            entry_words: program.entry_words(),
            queued_words: program.queued_words(),
            record_quads: program.record_quads(),
            inbox_words: if program.has_frames() { 2 * target.lanes } else { 0 },
            extra_words: program.extra_words(),
            // Blocks and room for records are found for one taskfront at a time, and a ring's order is kept for one.
            most_fronts: if program.has_blocks() || program.has_cut_offs() || !program.indexed.is_empty() {
                1
            } else {
                layout::MOST_FRONTS
            },
            totals: program.totals(),
        }
    }

    /// The launch that `options` ask for, with the longest useful queues that they allow. If that is less than the device
    /// runs at once, and they have not asked for it, a warning says why.
    pub fn plan(
        program: &Program,
        target: &Target,
        room: Room,
        options: &RunOptions,
    ) -> Result<(Self, Option<String>)> {
        let mut plan = Self::new(program, target, options.workgroups.unwrap_or(room.resident), FAIR_FRONTS);
        if !(1..=room.most_workgroups).contains(&plan.workgroups) {
            let (most, asked) = (room.most_workgroups, plan.workgroups);
            return Err(Error::Launch(format!("a launch has 1 to {most} work-groups, not {asked}")));
        }
        if !room.can_spill {
            // Nothing can relieve a ring of tasks that has been misjudged.
            let of_tasks =
                (0..).zip(&mut plan.needs).filter(|(ring, _)| !program.output_rings().contains(ring));
            of_tasks.for_each(|(_, need)| *need = Ring { spawns: program.spawns, is_deep: true });
        }
        // The rest of the memory limit is left for the flows, and for the host to spill into.
        let largest = room.largest_binding.min(u32::MAX.into());
        let (allowed, source) = [
            (options.queue_memory.unwrap_or(u64::MAX), "the queue memory"),
            (options.memory_limit / 2, "half of the memory limit"),
            (largest - largest / 8, "what this adapter's largest buffer leaves for them"),
        ]
        .into_iter()
        .min()
        .unwrap_or_default();

        // Each lane also holds blocks as it goes down the tree, and needs room for records.
        let blocks = FAIR_FRONTS * program.blocks_per_task() * program.block_frames() * program.frame_words();
        let records = program
            .indexed
            .iter()
            .map(|output| 2 * program.most_appended() * output.record.words() as u32)
            .sum::<u32>();
        let needed = |plan: &Self| {
            plan.queue_bytes() + 4 * u64::from(plan.workers() * plan.lanes) * u64::from(blocks + records)
        };
        let (whole, wanted) = (plan.workgroups, ByteSize(needed(&plan)));
        while options.workgroups.is_none() && plan.workgroups > 1 && needed(&plan) > allowed {
            plan.workgroups -= 1;
        }
        let warning = (plan.workgroups < whole && options.queue_memory != Some(allowed)).then(|| {
            let (launched, allowed) = (plan.workgroups, ByteSize(allowed));
            format!(
                "only {launched} of the {whole} work-groups that the GPU runs at once were launched: \
                 the queues of all need {wanted}, but {source} is {allowed} for this device"
            )
        });

        plan.depth = FEWEST_FRONTS;
        if plan.queue_bytes() > allowed {
            let (workgroups, needed, allowed) =
                (plan.workgroups, ByteSize(plan.queue_bytes()), ByteSize(allowed));
            let launch =
                if workgroups == 1 { "one work-group".into() } else { format!("{workgroups} work-groups") };
            return Err(Error::Launch(format!(
                "the queues of {launch} need {needed}, but {source} is {allowed}"
            )));
        }
        let plan = plan.deepened(allowed, !room.can_spill && options.queue_memory.is_some());
        let spare = largest.saturating_sub(plan.bytes()).min(allowed).min(options.memory_limit / 8);
        let plan = match room.can_spill {
            true => plan.with_flows_within(program, spare),
            false => plan.with_recorded_flows(program, spare),
        };
        Ok((plan, warning))
    }

    /// With rings as deep as is useful within the `allowed` bytes. If it `is_greedy`, any depth is useful.
    fn deepened(self, allowed: u64, is_greedy: bool) -> Self {
        let deeper = Self { depth: 2 * self.depth, ..self.clone() };
        let is_useful = is_greedy || deeper.depth <= USUAL_FRONTS || deeper.bytes() <= AMPLE_BYTES;
        let fits = deeper.queue_bytes() <= allowed && deeper.worker_entries() <= MOST_ROWS * self.lanes;
        if is_useful && fits { deeper.deepened(allowed, is_greedy) } else { self }
    }

    /// With the longest useful flows that take at most these `bytes`, or else the shortest. Those of tasks choose first,
    /// from three quarters of them.
    fn with_flows_within(self, program: &Program, bytes: u64) -> Self {
        let longest = |most: u32, bytes: u64, lengths: &dyn Fn(u32) -> [u32; 2]| {
            let fits = |&entries: &u32| {
                let [tasks, records] = lengths(entries);
                self.clone().with_flows(program, tasks, records).bytes() - self.bytes() <= bytes
            };
            let halves = |&entries: &u32| (entries > self.lanes).then_some(entries / 2);
            std::iter::successors(Some(most), halves).find(fits).unwrap_or(self.lanes)
        };
        let ample = 1 << (4 * self.workers() * self.lanes).max(AMPLE_FLOW).ilog2();
        let tasks = longest(ample, bytes - bytes / 4, &|entries| [entries, self.lanes]);
        let records = longest(RECORD_FLOW_WEIGHT * ample, bytes, &|entries| [tasks, entries]);
        self.with_flows(program, tasks, records)
    }

    /// With flows of this many entries of `tasks` or messages, and of this many `records`. Both are powers of two.
    pub fn with_flows(mut self, program: &Program, tasks: u32, records: u32) -> Self {
        let mut end = 0;
        for ring in 0..self.rings() {
            let output = ring
                .checked_sub(program.task_rings())
                .and_then(|number| program.outputs.get(number as usize));
            let is_later = program.has_buckets && ring + 1 == self.rings();
            let outflow = if output.is_some_and(|output| output.goal.is_none()) { records } else { tasks };
            let inflow = if output.is_some() || is_later { 0 } else { tasks };
            self.flows[ring as usize] = (end, outflow);
            self.flows[(INFLOWS + ring) as usize] = (end + outflow, inflow);
            end += outflow + inflow;
        }
        self
    }

    /// With the flows of a recorded run, within the `spare` bytes: one inflow that all kinds share, since only the roots'
    /// is used, and an outflow for each output. One of those takes all that a dispatch's workers could queue.
    fn with_recorded_flows(mut self, program: &Program, spare: u64) -> Self {
        let deep = (self.workers() * self.capacity(0)).next_power_of_two();
        let room = spare / (4 * u64::from(self.entry_words)) / (1 + program.output_rings().len() as u64);
        let capacity = deep.min(1 << room.clamp(1, u32::MAX.into()).ilog2());
        let inflow = (capacity / 2).max(1);
        (0..program.task_rings()).for_each(|kind| self.flows[(INFLOWS + kind) as usize] = (0, inflow));
        for (number, ring) in (0..).zip(program.output_rings()) {
            self.flows[ring as usize] = (inflow + number * capacity, capacity);
        }
        self
    }

    pub fn workers(&self) -> u32 {
        self.workgroups * self.workers_per_group
    }

    pub fn rings(&self) -> u32 {
        self.needs.len() as u32
    }

    /// The launch size of `kernel`.
    pub fn workgroups_of(&self, kernel: EntryPoint) -> u32 {
        if kernel == EntryPoint::Summarise { self.workgroups.min(self.totals) } else { self.workgroups }
    }

    /// The entries in one of a worker's rings: a power of two.
    pub fn capacity(&self, ring: u32) -> u32 {
        let Ring { spawns, is_deep } = self.needs[ring as usize];
        let rows = spawns
            * if is_deep {
                self.depth
            } else {
                (self.depth / SHALLOWER).max(self.depth.min(SHALLOWEST_FRONTS))
            };
        let least =
            if self.depth == 0 { 0 } else { (FEWEST_FRONTS * spawns * self.lanes).next_power_of_two() };
        least.max(1 << (rows * self.lanes).max(1).ilog2())
    }

    fn worker_entries(&self) -> u32 {
        (0..self.rings()).map(|ring| self.capacity(ring)).sum()
    }

    /// How many words at the start of `control` the host reads of each submission.
    pub fn summary_words(&self) -> usize {
        (layout::SUMMED_TOTALS + 2 * self.totals) as usize
    }

    /// The words of `control` that are the workers' inboxes.
    pub fn inboxes(&self) -> Range<usize> {
        let first = (layout::DEVICE_SLOT_WORDS + self.workers()) as usize;
        first..first + self.workers() as usize * self.inbox_words as usize
    }

    /// The words of any profile, and those of any printed lines, with which `control` ends.
    pub fn extras(&self) -> [Range<usize>; 2] {
        let (first, [profile, lines]) = (self.inboxes().end, self.extra_words);
        [first..first + profile, first + profile..first + profile + lines]
    }

    /// The words of `entries` that are the workers' records, and the word of each at which its totals start.
    pub fn records(&self) -> (Range<usize>, usize) {
        let (first, words) = (4 * layout::FIRST_RECORD as usize, 4 * self.record_quads as usize);
        (first..first + self.workers() as usize * words, words - 4 * self.totals as usize)
    }

    /// The word of `entries` at which the records end, and the rings start. It starts a cache line.
    pub fn first_ring(&self) -> usize {
        self.records().0.end.next_multiple_of(32)
    }

    fn first_device_slot(&self) -> usize {
        self.first_ring()
            + self.workers() as usize * self.worker_entries() as usize * self.queued_words as usize
    }

    fn first_flow(&self) -> usize {
        self.first_device_slot() + (self.workers() * self.lanes) as usize * self.entry_words as usize
    }

    /// The sizes of `control` and `entries`.
    pub fn buffer_words(&self) -> [usize; 2] {
        let flows = self.flows.iter().map(|&(first, capacity)| first as usize + capacity as usize).max();
        [self.extras()[1].end, self.first_flow() + flows.unwrap_or(0) * self.entry_words as usize]
    }

    pub fn bytes(&self) -> u64 {
        self.buffer_words().map(|words| 4 * words as u64).iter().sum()
    }

    /// The bytes of the workers' own records, rings and slots.
    pub fn queue_bytes(&self) -> u64 {
        let shared = layout::DEVICE_SLOT_WORDS + 4 * layout::FIRST_RECORD;
        4 * (self.inboxes().end + self.first_flow() - shared as usize) as u64
    }

    /// The uniforms that say where things are. The others are 0.
    pub fn params(&self) -> Params {
        let (mut ring_layouts, mut before) = ([0; MAX_RINGS as usize], 0);
        for ring in 0..self.rings() {
            ring_layouts[ring as usize] = before << layout::RING_SIZE_BITS | self.capacity(ring).ilog2();
            before += self.capacity(ring);
        }
        Params {
            workers: self.workers(),
            first_ring: (self.first_ring() / 4) as u32,
            first_device_slot: (self.first_device_slot() / 4) as u32,
            worker_quads: before * self.queued_words / 4,
            two: 2,
            ring_layouts,
            ..Params::default()
        }
    }

    /// How often the outputs' rings must be packed and drained, for them to be empty however full they were.
    pub fn packs_to_empty(&self, program: &Program) -> u32 {
        let packs = |ring| (self.workers() * self.capacity(ring)).div_ceil(self.flow_capacity(ring));
        program.output_rings().map(packs).max().unwrap_or(0)
    }

    pub fn flow_capacity(&self, flow: u32) -> u32 {
        self.flows[flow as usize].1
    }

    /// The table of flows, which `entries` starts with, given each one's end and the rings whose inflows are `open`.
    pub fn flow_table(&self, end: impl Fn(u32) -> u32, open: u32) -> Vec<u32> {
        let row = |(flow, &(first, capacity)): (u32, &(u32, u32))| {
            let word = self.first_flow() + first as usize * self.entry_words as usize;
            [(word / 4) as u32, capacity.saturating_sub(1), end(flow), 0]
        };
        (0..).zip(&self.flows).flat_map(row).chain([open]).collect()
    }

    /// The words of `entries` that hold `count` entries of a `flow` from `position` up: one range, or two where it wraps.
    pub fn in_flow(
        &self,
        flow: u32,
        position: u32,
        count: u32,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let ((first, capacity), words) = (self.flows[flow as usize], self.entry_words as usize);
        let (base, start) = (self.first_flow() + first as usize * words, position % capacity.max(1));
        let before_wrap = count.min(capacity - start);
        [start..start + before_wrap, 0..count - before_wrap]
            .into_iter()
            .filter(|slots| !slots.is_empty())
            .map(move |slots| base + slots.start as usize * words..base + slots.end as usize * words)
    }
}

#[cfg(test)]
mod tests {
    use taskfront_shaders::{Layer, Policy, Source, Worker};

    use super::*;

    const TREE: &str = "/// @range\nfn t(a: array<u32, 6>, i: u32) { spawn_t(a, i); }";

    /// It runs 1,056 work-groups of four 32-lane sub-groups at once.
    const LARGE_GPU: Room =
        Room { resident: 1056, most_workgroups: 65_535, largest_binding: 1 << 31, can_spill: true };

    fn plan(wgsl: &'static str, options: RunOptions) -> Result<(Geometry, Option<String>)> {
        plan_in(LARGE_GPU, wgsl, options)
    }

    fn plan_in(room: Room, wgsl: &'static str, options: RunOptions) -> Result<(Geometry, Option<String>)> {
        let worker = Worker::Subgroup { per_group: 4 };
        let target = Target { policy: Policy::Indirect, layer: Layer::Scoped, worker, lanes: 32 };
        Geometry::plan(&Program::parse(Source::new("t", wgsl)).unwrap(), &target, room, &options)
    }

    #[test]
    fn a_large_gpu_is_filled_by_default() {
        let (geometry, warning) = plan(TREE, RunOptions::default()).unwrap();
        assert_eq!((geometry.workgroups, geometry.capacity(0), warning), (1056, 2048, None));
    }

    #[test]
    fn each_ring_has_the_capacity_that_its_kind_needs() {
        let wgsl = "
            /// @emit\nfn seen(n: u32) {}
            /// @task\nfn leaf() {}
            /// @task\nfn node() { seen(1); spawn_node(); spawn_node(); spawn_leaf(); }";
        let (geometry, _) = plan(wgsl, RunOptions::default()).unwrap();
        assert_eq!([0, 1, 2].map(|ring| geometry.capacity(ring) / 32), [16, 128, 16]);
    }

    #[test]
    fn a_memory_limit_that_shrinks_a_default_launch_says_so() {
        let (geometry, warning) = plan(TREE, RunOptions::default().memory_limit(64 << 20)).unwrap();
        let (warning, launched) = (warning.unwrap(), format!("only {} of the 1056", geometry.workgroups));
        assert!(
            warning.starts_with(&launched) && warning.contains("half of the memory limit is 32.0 MiB"),
            "{warning}"
        );
        assert!(geometry.bytes() <= 40 << 20);
    }

    #[test]
    fn little_queue_memory_shrinks_a_default_launch_and_refuses_a_chosen_one() {
        let small = RunOptions::default().queue_memory(64 << 10);
        let (geometry, warning) = plan(TREE, small.clone()).unwrap();
        assert_eq!((geometry.workgroups, geometry.capacity(0), warning), (1, 256, None));
        assert!(geometry.bytes() <= 128 << 10);
        let refusal = plan(TREE, small.workgroups(8)).unwrap_err().to_string();
        assert!(
            refusal.contains("8 work-groups") && refusal.contains("the queue memory is 64.0 KiB"),
            "{refusal}"
        );
    }

    #[test]
    fn a_recorded_run_keeps_to_the_memory_limit() {
        let wgsl = "/// @emit\nfn seen(n: u32) {}\n/// @range\nfn t(i: u32) { seen(i); spawn_t(i); }";
        let (geometry, _) =
            plan_in(Room { can_spill: false, ..LARGE_GPU }, wgsl, RunOptions::default()).unwrap();
        assert!(geometry.bytes() - geometry.queue_bytes() <= 129 << 20, "{geometry:?}");
    }

    #[test]
    fn a_run_of_entries_wraps_with_its_flow() {
        let (geometry, _) = plan(TREE, RunOptions::default()).unwrap();
        let (first, end) =
            (geometry.first_flow(), geometry.first_flow() + 8 * geometry.flow_capacity(0) as usize);
        assert_eq!(Vec::from_iter(geometry.in_flow(0, u32::MAX - 1, 5)), [end - 16..end, first..first + 24]);
    }
}
