// A worker has a ring for each kind of task, so that a taskfront holds one kind. Where kinds share a ring
// (see `src/rings.rs`), the scheduler takes them for one. After those KINDS come a ring for
// each output, and one for messages or for later buckets. `worker_queue.wgsl` acts on the ring last turned to.
//
// With one ring, all of this folds away.
//
// Uses of the other files:
//   lanes_*.wgsl: agreed, agreed_on, lanes_or
//   scan.wgsl: count_lanes
//   state.wgsl: params, is_in, rolled
//   worker_queue.wgsl: ring, queued, tasks_in, only_if, capacity_of, ring_address, extend, share_rings, append,
//       tasks_at_least, close_gap

// Each ring's (bottom, top, gap, held), as they were when it was last parked.
var<private> parked: array<vec4u, RINGS>;

const KIND_BITS = 5u;
// More than any ring holds.
const FIRST_IN_LINE = 1u << 24u;

// The kind with the most tasks, as of the last status exchange.
var<private> fullest_kind: u32;

fn turn_to(other: u32) {
    if RINGS == 1u { return; }
    park_ring();
    ring = other;
    unpark_ring();
}

// Queues an entry or none from each lane, each in its `target_ring`.
fn enqueue_in(target_ring: u32, entry: Entry) {
    if RINGS == 1u { append(entry); return; }
    let ring_bit = select(0u, 1u << target_ring, tasks_in(entry) != 0u);
    var address = 0u;
    for (var wanted = agreed_on(lanes_or(ring_bit)); wanted != 0u; wanted &= wanted - 1u) {
        turn_to(firstTrailingBit(wanted));
        let arrives = ring_bit == 1u << ring;
        if LANES_SHARE_STORAGE {
            // One store then serves all the rings.
            let arrivals = count_lanes(arrives);
            address = select(address, ring_address(extend(arrivals) + arrivals.sums - 1u), arrives);
        } else {
            append(only_if(entry, arrives));
        }
    }
    if LANES_SHARE_STORAGE && ring_bit != 0u { store_queued(address, entry); }
}

// Queues entries between steps, each in its own ring and within reach of `pop`. The lanes have met since they last
// read a ring.
fn admit(entry: Entry) {
    enqueue_in(kind_of(entry), entry);
    share_rings();
    release_held();
}

// Brings all that has been queued within reach of `pop`.
fn release_held() {
    if !ONE_GENERATION { return; }
    for (var number = 0u; number < rolled(RINGS); number++) {
        turn_to(number);
        close_gap();
    }
}

// How many taskfronts' spawns fit in a ring, if a task puts up to this many `spawns` in it.
fn fronts_fitting(ends: vec4u, ring_layout: u32, spawns: u32) -> u32 {
    var extent = ends.y - ends.x;
    if ONE_GENERATION { extent += ends.z + ends.w; }
    return (capacity_of(ring_layout) - extent) / (spawns * LANES);
}

// How many fit in every ring.
fn fronts_of_room() -> u32 {
    park_ring();
    return fewest_fronts_fitting();
}

// A kind that fills a taskfront goes before one that does not. Among those, one that makes no more work is first,
// and then the longest ring, which keeps all of them in proportion to the tree's depth. Spawned ranges count as nearly
// filling one. The low bits are the kind.
fn urgency(kind: u32, ends: vec4u) -> u32 {
    let length = ends.y - ends.x;
    var rank = length;
    if is_in(SPAWNED_RANGE_KINDS, kind) { rank = max(rank, LANES - 1u); }
    if is_in(LEAF_KINDS, kind) { rank += select(0u, FIRST_IN_LINE, length >= LANES); }
    return select(0u, (rank << KIND_BITS) | kind, length != 0u);
}

// Turns to the kind to run next, unless there are no tasks.
fn turn_to_work() -> bool {
    if RINGS == 1u { return queued() != 0u; }
    park_ring();
    let most = most_urgency();
    ring = most % (1u << KIND_BITS);
    unpark_ring();
    return most != 0u;
}

// Finds the fullest kind, and returns whether it has more tasks than the worker keeps.
fn has_surplus() -> bool {
    if RINGS == 1u { return tasks_at_least() > params.keep; }
    var best = vec2u();
    for (var kind = 0u; kind < rolled(KINDS); kind++) {
        turn_to(kind);
        if RANGE_KINDS != 0u && agreed(queued() == 0u) { continue; }
        let tasks = tasks_at_least();
        best = select(best, vec2u(tasks, kind), tasks > best.x);
    }
    fullest_kind = best.y;
    return best.x > params.keep;
}
