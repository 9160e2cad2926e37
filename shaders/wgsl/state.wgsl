// The scheduler's bindings, and who this invocation is.
//
// A worker is LANES invocations that own a ring for each kind. Unless its comment says otherwise, every lane of a
// worker calls each function of the scheduler together, and holds the same value in each private variable.
// Upper-case constants that no file declares come from `src/layout.rs` and `src/glue/mod.rs`. The latter also generates
// `Entry` with its loads and stores, and `src/glue/calls.rs` generates `run_task`.

struct Params {
    epoch_number: u32,
    // Where in `control` this dispatch's word of flags is.
    flags_word: u32,
    workers: u32,
    // Entries in each ring: a power of two.
    capacity: u32,
    // The time on the clock at which the submission ends.
    budget: u32,
    // What an exchange costs on the clock.
    exchange_ticks: u32,
    // Rounds between two exchanges.
    shortest_step: u32,
    longest_step: u32,
    // The most taskfronts to pop at once.
    fronts: u32,
    // Tasks that a worker keeps to itself.
    keep: u32,
    // Fruitless polls after which an idle work-group leaves.
    patience: u32,
    // Once `quorum` work-groups have left idle, one that has run for `least_ticks` ticks and has work to spare
    // ends the epoch.
    quorum: u32,
    least_ticks: u32,
    // Loop trips allowed to one task.
    fuel: u32,
    // The number 2, where no compiler can see it.
    two: u32,
    // Not 0 in the dispatch that counts how many work-groups run at once.
    discover_occupancy: u32,
    // Where in `frames` the pool starts, and how many it holds.
    first_frame: u32,
    frame_capacity: u32,
}

@group(RUNTIME_GROUP) @binding(0) var<uniform> params: Params;
// Every atomic access to this buffer has device scope, but for the near rows of inboxes.
@group(RUNTIME_GROUP) @binding(1) var<storage, read_write> control: array<atomic<u32>>;
// Every worker's rings, then every worker's device slot.
@group(RUNTIME_GROUP) @binding(2) var<storage, read_write> entries: array<vec4u>;
// The roots' results, the top of each lane's free list, and then the pool of frames.
@group(RUNTIME_GROUP) @binding(3) var<storage, read_write> frames: array<u32>;

// This invocation's place in its worker.
var<private> lane: u32;
// The worker's place in its work-group, and on the device.
var<private> worker_in_group: u32;
var<private> worker: u32;
// Per lane: the FAULT_ bits that it has raised.
var<private> faults: u32;

fn is_leader() -> bool {
    return worker_in_group == 0u && lane == 0u;
}

fn device_slot_word(owner: u32) -> u32 {
    return DEVICE_SLOT_WORDS + owner;
}

fn record_word_of(owner: u32, field: u32) -> u32 {
    return DEVICE_SLOT_WORDS + params.workers + owner * RECORD_WORDS + field;
}

fn record_word(field: u32) -> u32 {
    return record_word_of(worker, field);
}
