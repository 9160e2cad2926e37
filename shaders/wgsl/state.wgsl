// The scheduler's bindings, and who this invocation is.
//
// A worker is LANES invocations that own a ring for each kind. Unless its comment says otherwise, every lane of a
// worker calls each function of the scheduler together, and holds the same value in each private variable.
// Upper-case constants that no file declares come from `src/layout.rs` and `src/glue/`. The latter also generates
// `Entry`, the loads and stores of entries and frames, the code that is unrolled for each ring, and `run_task`.
//
// `@reach` marks a function whose plain accesses to storage need not be seen by the whole device: see `src/reach.rs`.

struct Params {
    // Counts the dispatches of a run from 1, and those of a submission from 1.
    epoch_number: u32,
    dispatch: u32,
    workers: u32,
    // Where in `entries` the rings and the device slots start, and how many quads a worker's rings have.
    first_ring: u32,
    first_device_slot: u32,
    worker_quads: u32,
    // The time on the clock at which the submission ends.
    budget: u32,
    // What an exchange costs on the clock.
    exchange_ticks: u32,
    // A round or a loop trip of up to 2 to this power operations costs the least on the clock.
    light_bits: u32,
    // Rounds between two exchanges.
    shortest_step: u32,
    longest_step: u32,
    // The most taskfronts to pop at once.
    fronts: u32,
    // Tasks that a worker keeps to itself.
    keep: u32,
    // Fruitless polls after which an idle work-group leaves, and the most loads for which it pauses between two.
    patience: u32,
    longest_pause: u32,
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
    // For `pack`: a bit for each ring to take from, and the most entries that a donor gives, or else PACK_ALL.
    packed_rings: u32,
    most_packed: u32,
    // A word for each ring: the entries before it in its worker, and in RING_SIZE_BITS the logarithm of its capacity.
    ring_layouts: array<vec4u, 8>,
}

@group(RUNTIME_GROUP) @binding(0) var<uniform> params: Params;
// Every atomic access to this buffer has device scope, but for the near rows of inboxes.
@group(RUNTIME_GROUP) @binding(1) var<storage, read_write> control: array<atomic<u32>>;
// The table of flows, and then the workers' records, their rings, their device slots and the flows.
@group(RUNTIME_GROUP) @binding(2) var<storage, read_write> entries: array<vec4u>;
// The roots' results, the top of each lane's free lists, and then the pool of frames.
@group(RUNTIME_GROUP) @binding(3) var<storage, read_write> frames: array<Quad>;

// This invocation's place in its worker.
var<private> lane: u32;
// The worker's place in its work-group, and on the device.
var<private> worker_in_group: u32;
var<private> worker: u32;
// Per lane: the FAULT_ bits that it has raised.
var<private> faults: u32;
// Whether it cannot go on until the host has grown the pool of frames, or an output.
var<private> needs_host: bool;

var<workgroup> leaders_value: u32;

fn is_leader() -> bool {
    return worker_in_group == 0u && lane == 0u;
}

// The leader's `value`, for the whole work-group, which meets here. WGSL lets only such a value steer a barrier.
fn from_leader(value: u32) -> u32 {
    if is_leader() { leaders_value = value; }
    return workgroupUniformLoad(&leaders_value);
}

// `value`, where no compiler can see it.
fn hidden(value: u32) -> u32 {
    return value + params.two - 2u;
}

// A loop's bound, hidden so that compilers leave the loop rolled.
fn rolled(trips: u32) -> u32 {
    return select(hidden(trips), trips, trips == 1u);
}

fn is_in(members: u32, member: u32) -> bool {
    return ((members >> member) & 1u) != 0u;
}

fn flags_word() -> u32 {
    return DISPATCH_FLAGS + params.dispatch;
}

fn device_slot_word(owner: u32) -> u32 {
    return DEVICE_SLOT_WORDS + owner;
}

// Where any profile and printed lines start, after the inboxes.
fn extra_words() -> u32 {
    return DEVICE_SLOT_WORDS + params.workers * select(1u, 1u + 2u * LANES, HAS_FRAMES);
}
