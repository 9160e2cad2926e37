// Many instances of one litmus test. `wgsl.rs` adds the constants, the registers and the threads.
//
// A work-group plays one of the test's work-groups for a batch of instances, and its sub-groups play that one's
// sub-groups. Each thread of each instance has a lane of its own.

@group(0) @binding(0) var<uniform> round: u32;
// The locations that have any atomic access.
@group(0) @binding(1) var<storage, read_write> atomics: array<atomic<i32>>;
// The other locations, then the registers, then whether each thread has ended.
@group(0) @binding(2) var<storage, read_write> words: array<i32>;

const ENDED = 0xffffffffu;
const GAVE_UP = 0xfffffffeu;

var<private> instance: u32;
// The thread's next instruction.
var<private> next: u32;
// Nothing promises that the thread that a loop waits for is running, so loops give up.
var<private> trips: u32;

// An instance's locations lie in different cache lines.
fn slot(number: i32) -> u32 {
    return u32(number) * INSTANCES + instance;
}

fn scramble(value: u32) -> u32 {
    let mixed = value * 0x9e3779b1u;
    return (mixed ^ (mixed >> 15u)) * 0x85ebca6bu;
}

@compute @workgroup_size(INVOCATIONS)
fn main(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    // Rounds vary which work-groups and sub-groups start first, and how far apart.
    let luck = scramble(round + 1u) >> 8u;
    let is_adjacent = (luck & 1u) == 0u;
    let role = (select(workgroup.x / BATCHES, workgroup.x, is_adjacent) + (luck >> 1u)) % WORKGROUPS;
    let batch = select(workgroup.x % BATCHES, workgroup.x / WORKGROUPS, is_adjacent);
    let position = select(subgroup, (subgroup + (luck >> 8u)) % SUBGROUPS, subgroup < SUBGROUPS);
    instance = batch * BATCH + lane / SHARERS;
    let thread = select(-1, thread_at(vec3u(role, position, lane % SHARERS)), lane / SHARERS < BATCH);

    var delay = scramble(luck + workgroup.x * 64u + subgroup);
    for (var left = delay >> 25u; left > 0u; left--) { delay = scramble(delay); }
    trips = u32(delay == 1u);

    for (var phase = 0u; phase < PHASES; phase++) {
        if phase > 0u { storageBarrier(); }
        run_to_a_barrier(thread);
    }
    report(thread);
}
