//! The memory that the host and the shader share, in 32-bit words. Each constant here is declared to the
//! shader under the same name.
//!
//! `control` holds, in order: the summary, which is all that the host reads of a submission; the other device-wide words; a word
//! of flags and a current bucket for each dispatch of a submission; a full/empty word for each worker's device slot; each
//! worker's inbox; and any profile and printed lines. `entries` is counted in *quads* of four words. It holds the table of flows, and then the workers' records,
//! their rings, their device slots and the flows. `frames` holds a word that is not used, the roots' results, a word or two for each
//! lane, and then the pool of frames.

macro_rules! shared_constants {
    ($($(#[$doc:meta])+ $name:ident = $value:expr;)+) => {
        $($(#[$doc])+ pub const $name: u32 = $value;)+
        pub(crate) const SHARED_CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),+];
    };
}

shared_constants! {
    /// Every `FAULT_` bit that has been raised.
    FAULTS = 0;
    /// The greatest code that a task has failed with.
    FAILURE_CODE = 1;
    /// In occupancy discovery, the most work-groups that were seen to run at once.
    RESIDENT = 2;
    /// The frames that workers have taken from the pool.
    FRAMES_CLAIMED = 3;
    /// The complement of the earliest bucket that may be in a flow or on the host.
    HELD_BUCKET = 4;
    /// The complement of the earliest bucket that a worker held as the last submission ended.
    NEXT_BUCKET = 5;
    /// The ticks that the last submission used.
    TICKS_USED = 6;
    /// How many of its dispatches ran a task.
    EPOCHS_WORKED = 7;
    /// For each of up to [`MAX_BOUNDS`] goals: the best key so far, and whether key 0 has been given.
    BOUNDS = 8;
    /// The `AUDIT_` counts of the last submission.
    AUDITED = BOUNDS + 2 * MAX_BOUNDS;
    /// The head of each flow.
    FLOW_HEADS = AUDITED + AUDIT_RINGS + MAX_RINGS;
    /// How many lines tasks have printed, which stops soon after [`PRINTED_LINES`].
    PRINTED = FLOW_HEADS + 2 * MAX_RINGS;
    /// Not 0 once a task has failed.
    FAILURE_CLAIMED = PRINTED + 1;
    /// That task's line and fault, its code, its kind, its index, and the words of its entry.
    FAILURE = FAILURE_CLAIMED + 1;
    /// Each 64-bit [`Total`] over all workers, and then the program's reductions.
    SUMMED_TOTALS = FAILURE + 4 + MOST_QUEUED_WORDS as u32 + 4;
    /// How many work-groups hold tasks. The summary ends before this.
    HOLDERS = (SUMMED_TOTALS + 2 * (Total::COUNT + MAX_REDUCTIONS)).next_multiple_of(32);
    /// The ticks that this submission has used: the latest time at which a work-group has left.
    CLOCK = HOLDERS + 1;
    /// The `AUDIT_` counts, while they are being made.
    AUDITING = HOLDERS + 32;
    /// Each dispatch's word of flags, by its number from 1.
    DISPATCH_FLAGS = AUDITING + AUDIT_RINGS + MAX_RINGS;
    /// The complement of the earliest bucket that a worker holds as each dispatch starts. The last dispatch sets one more.
    CURRENT_BUCKETS = DISPATCH_FLAGS + MAX_DISPATCHES + 1;
    /// The first device slot's full/empty word.
    DEVICE_SLOT_WORDS = (CURRENT_BUCKETS + MAX_DISPATCHES + 2).next_multiple_of(32);

    /// The audit's count of the tasks in rings and device slots, which wraps.
    AUDIT_TASKS = 0;
    /// Its count of the entries in device slots.
    AUDIT_DONATED = 1;
    /// Its count of the messages in inboxes.
    AUDIT_MESSAGES = 2;
    /// Its count of the workers' frames that are free, or have been made into blocks.
    AUDIT_FREE_FRAMES = 3;
    /// Not 0 if a worker has found the pool of frames empty.
    AUDIT_OUT_OF_FRAMES = 4;
    /// Not 0 if a worker has missed an epoch, or has more in a ring than it holds.
    AUDIT_UNSOUND = 5;
    /// Its count of the workers that have no room for another round.
    AUDIT_FULL = 6;
    /// Its count of the work-groups that ran a task.
    AUDIT_BUSY = 7;
    /// Not 0 if a worker has found too little room in an output that returns an index.
    AUDIT_OUT_OF_RECORDS = 8;
    /// Its count of the entries in each ring of all the workers.
    AUDIT_RINGS = 9;

    /// A ring's outflow has the ring's number, and its inflow this much more.
    INFLOWS = MAX_RINGS;
    /// The quad after the table of flows, whose first word has a bit for each ring whose inflow may have entries.
    OPEN_INFLOWS = 2 * MAX_RINGS;
    /// The quad at which the first worker's record starts.
    FIRST_RECORD = OPEN_INFLOWS + 1;
    /// The quads of a record before those of its rings and its totals.
    RECORD_FIELDS = 4;
    /// The low bits of a ring's layout, which are the logarithm of its capacity.
    RING_SIZE_BITS = 5;
    /// The low bits of an entry's kind, which are its ring.
    RING_BITS = MAX_RINGS.ilog2();
    /// As the most entries to pack: all of them, and those of the device slots.
    PACK_ALL = u32::MAX;

    /// In the clock: a worker cannot go on without the host.
    CLOCK_STOPPED = 1 << 31;
    /// In a word of flags: how many work-groups have left for want of work.
    FLAGS_LEFT_IDLE = FLAG_WORKED - 1;
    /// In a word of flags: a task ran in this dispatch.
    FLAG_WORKED = 1 << 30;
    /// In a word of flags: all work-groups are to leave.
    FLAG_ENDED = 1 << 31;

    /// A work-group slot or device slot holds nothing.
    EMPTY = 0;
    /// It holds a chunk.
    FULL = 1;
    /// A taker is reading it.
    CLAIMED = 2;
    /// The low bits of a device slot's word are its state.
    STATE_BITS = 2;
    /// Those bits.
    STATE_MASK = (1 << STATE_BITS) - 1;

    /// The stamp of a frame's slot whose result has not come. Any stamp but this and the next is that of one which has.
    AWAITED = 0;
    /// The stamp of a slot that has no fork.
    UNUSED = 1;

    /// The words of a block before its arguments.
    BLOCK_HEADER = 4;

    /// The word of a scope that has its link to the scope that it is in.
    SCOPE_LINK = 0;
    /// The word of its flags.
    SCOPE_FLAGS = 1;
    /// The word that has a link to the next scope further out to be looked at, or else 0.
    SCOPE_CURSOR = 2;
    /// A flag: a result has satisfied the range's test.
    SCOPE_CUT = 1;
    /// A flag: a task in it has been cancelled from further out.
    SCOPE_DEAD = 2;
    /// In a link: both flags cancel the task. With no address, it is the link to a scope that is being opened.
    INSIDE_SCOPE = SCOPE_CUT | SCOPE_DEAD;
    /// How many scopes further out each task looks at.
    SCOPE_LOOKS = 4;

    /// The most lines that a run prints.
    PRINTED_LINES = 1000;
    /// The counts that a profile has for each task.
    PROFILE_COUNTS = 4;

    /// The most taskfronts that a worker pops at once.
    MOST_FRONTS = 8;

    /// A total is a sum.
    OPERATION_SUM = 0;
    /// A minimum.
    OPERATION_MIN = 1;
    /// A maximum.
    OPERATION_MAX = 2;
    /// A sum of floats.
    OPERATION_FLOAT_SUM = 3;
    /// A sum of signed integers.
    OPERATION_SIGNED_SUM = 4;
    /// A sum of doubles.
    OPERATION_DOUBLE_SUM = 5;

    /// An entry's port is 0 if nobody wants its result. In these bits: where the result goes, from its frame.
    PORT_WORD = (1 << PORT_SLOT_SHIFT) - 1;
    /// Above those, which of the frame's forks it is.
    PORT_SLOT_SHIFT = 6;
    /// That field's bits.
    PORT_SLOT = 15;
    /// The port of a root, whose frame is only a place for its result.
    PORT_ROOT = 1 << 10;
    /// In the port of a fork.
    PORT_FORK = 1 << 11;
    /// Above that, the worker that owns the frame.
    PORT_OWNER_SHIFT = 12;

    /// The driver did not make sub-groups of the width that the shader was composed for.
    FAULT_WIDTH = 1 << 0;
    /// Lanes did not meet again after a task.
    FAULT_DIVERGED = 1 << 1;
    /// The driver cut a loop short.
    FAULT_LOOP_CUT = 1 << 2;
    /// A full/empty word was in a state that the protocol rules out.
    FAULT_PROTOCOL = 1 << 3;
    /// A task ran out of fuel.
    FAULT_FUEL = 1 << 4;
    /// A task spawned more often than it declares.
    FAULT_SPAWNS = 1 << 5;
    /// A sum passed 64 bits.
    FAULT_OVERFLOW = 1 << 6;
    /// A task called a `@fail` function.
    FAULT_TASK = 1 << 7;
    /// A task called a `@stop` function.
    FAULT_STOP = 1 << 8;
    /// An `assert` failed.
    FAULT_ASSERTION = 1 << 9;
    /// In a checked run, an index was out of range.
    FAULT_INDEX = 1 << 10;
    /// In a checked run, an integer was divided by zero.
    FAULT_DIVISION = 1 << 11;
    /// A task touched an element of a partitioned buffer that its device does not own.
    FAULT_OWNER = 1 << 12;
    /// A task's failure is one word: its line, and in this many low bits the number of its fault's bit.
    FAULT_BITS = 4;
}

/// The most dispatches in one submission.
pub const MAX_DISPATCHES: u32 = 128;

/// The most words of arguments, or of a record, that an entry holds itself.
pub const MOST_QUEUED_WORDS: usize = 32;

/// The most forks of one join.
pub const MAX_FORKS: usize = PORT_SLOT as usize + 1;

/// The most outputs with a goal.
pub const MAX_BOUNDS: u32 = 8;

/// The most reductions. Each takes two registers in every lane.
pub const MAX_REDUCTIONS: u32 = 32;

/// The most rings of a worker. The scheduler keeps sets of them in one word.
pub const MAX_RINGS: u32 = 32;

/// The bindings that the scheduler takes, before the program's: `params`, `control`, `entries` and `frames`.
pub const RUNTIME_BINDINGS: u32 = 4;

/// The sums that the scheduler keeps for each worker, in the order of their quads in a record.
#[derive(Clone, Copy, Debug)]
pub enum Total {
    /// Tasks run from a queue.
    Run,
    /// Tasks spawned, and records emitted.
    Spawned,
    /// Tasks that have run inside others, and were never queued.
    Unrolled,
    /// Taskfronts run.
    Rounds,
    /// Queue operations at sub-group scope.
    SubgroupOps,
    /// At work-group scope.
    WorkgroupOps,
    /// At device scope.
    DeviceOps,
}

impl Total {
    /// How many there are.
    pub const COUNT: u32 = Self::DeviceOps as u32 + 1;
}

macro_rules! params {
    ($($field:ident),+) => {
        /// One dispatch's uniforms. `state.wgsl` explains each.
        #[allow(missing_docs)]
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
        pub struct Params { $(pub $field: u32,)+ pub ring_layouts: [u32; MAX_RINGS as usize] }

        #[cfg(test)]
        const PARAMS_OFFSETS: &[(&str, usize)] = &[
            $((stringify!($field), std::mem::offset_of!(Params, $field)),)+
            ("ring_layouts", std::mem::offset_of!(Params, ring_layouts)),
        ];
    };
}

params!(
    epoch_number,
    dispatch,
    workers,
    first_ring,
    first_device_slot,
    worker_quads,
    budget,
    exchange_ticks,
    light_bits,
    shortest_step,
    longest_step,
    fronts,
    keep,
    patience,
    longest_pause,
    quorum,
    least_ticks,
    fuel,
    two,
    discover_occupancy,
    first_frame,
    frame_capacity,
    packed_rings,
    most_packed
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn params_have_the_same_layout_in_rust_and_wgsl() {
        let state = include_str!("../wgsl/state.wgsl");
        let module = naga::front::wgsl::parse_str(state.split("@group").next().unwrap()).unwrap();
        let (_, params) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Params")).unwrap();
        let naga::TypeInner::Struct { members, span } = &params.inner else { panic!("Params is a struct") };
        let offsets: Vec<_> =
            members.iter().map(|m| (m.name.as_deref().unwrap(), m.offset as usize)).collect();
        assert_eq!(offsets, PARAMS_OFFSETS);
        assert_eq!(*span as usize, size_of::<Params>());
    }
}
