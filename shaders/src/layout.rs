//! The memory that the host and the shader share, in 32-bit words. Each constant here is declared to the
//! shader under the same name.
//!
//! `control` holds, in order: the device-wide words, a word of flags and a current bucket for each dispatch of a submission, a
//! full/empty word for each worker's device slot, and each worker's record. `entries` holds each worker's rings,
//! then each worker's device slot. `frames` holds a word that is not used, the roots' results, a word for each lane, and
//! then the pool of frames.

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
    /// How many work-groups hold tasks.
    HOLDERS = 2;
    /// In occupancy discovery, how many work-groups have started.
    ARRIVED = 3;
    /// In occupancy discovery, how many had started when the first left.
    RESIDENT = 4;
    /// The frames that workers have asked the pool for.
    FRAMES_CLAIMED = 5;
    /// For each of up to [`MAX_BOUNDS`] goals: the best key so far, and whether key 0 has been given.
    BOUNDS = 6;
    /// The ticks that this submission has used: the latest time at which a work-group has left.
    CLOCK = 31;
    /// The first dispatch's word of flags.
    DISPATCH_FLAGS = CLOCK + 1;
    /// The bucket that the first dispatch runs. The last dispatch sets one more.
    CURRENT_BUCKETS = DISPATCH_FLAGS + MAX_DISPATCHES;
    /// The first device slot's full/empty word.
    DEVICE_SLOT_WORDS = (CURRENT_BUCKETS + MAX_DISPATCHES + 1).next_multiple_of(32);

    /// In the clock: a queue is full, and only the host can empty it.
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

    /// In a record: the worker's free frames.
    RECORD_FREE_FRAMES = 0;
    /// The last stamp that it gave a slot.
    RECORD_STAMP = 1;
    /// Of a work-group's first worker: whether [`HOLDERS`] counts the work-group.
    RECORD_IS_HOLDER = 2;
    /// The dispatches that the worker has seen to their end.
    RECORD_EPOCHS = 3;
    /// The audit's 64-bit count of tasks in the rings and on the device slot.
    RECORD_QUEUED = 4;
    /// No entry of its later ring has an earlier bucket than this.
    RECORD_EARLIEST = 6;
    /// The first 64-bit [`Total`]. The program's reductions follow them, then each ring's ends, then the inbox.
    RECORD_TOTALS = 7;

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
}

/// The most dispatches in one submission.
pub const MAX_DISPATCHES: u32 = 128;

/// The most outputs with a goal.
pub const MAX_BOUNDS: u32 = 8;
const _: () = assert!(BOUNDS + 2 * MAX_BOUNDS <= CLOCK);

/// The bindings that the scheduler takes, before the program's: `params`, `control`, `entries` and `frames`.
pub const RUNTIME_BINDINGS: u32 = 4;

/// The sums that the scheduler keeps for each worker, in the order of `add_totals` in `record.wgsl`.
#[derive(Clone, Copy, Debug)]
pub enum Total {
    /// Tasks run.
    Run,
    /// Tasks spawned, and records emitted.
    Spawned,
    /// Taskfronts run.
    Rounds,
    /// Acquires and releases at sub-group scope.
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
        pub struct Params { $(pub $field: u32),+ }

        #[cfg(test)]
        const PARAMS_OFFSETS: &[(&str, usize)] = &[$((stringify!($field), std::mem::offset_of!(Params, $field))),+];
    };
}

params!(
    epoch_number,
    flags_word,
    workers,
    capacity,
    budget,
    exchange_ticks,
    shortest_step,
    longest_step,
    fronts,
    keep,
    patience,
    quorum,
    least_ticks,
    fuel,
    two,
    discover_occupancy,
    first_frame,
    frame_capacity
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
