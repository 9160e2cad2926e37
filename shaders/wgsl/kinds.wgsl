// A worker has a ring for each kind of task, so that a taskfront holds one kind. After those KINDS come a ring for
// each output, which only the host empties, and one for messages or for later buckets. `worker_queue.wgsl` acts on the
// ring last turned to.
//
// With one ring, all of this folds away.
//
// Uses of the other files:
//   scan.wgsl: lanes_or
//   state.wgsl: params
//   worker_queue.wgsl: ring, bottom, top, gap, held, queued, tasks_in, only_if, append, tasks_at_least, close_gap

// Each ring's (bottom, top, gap, held), as they were when it was last parked.
var<private> parked: array<vec4u, RINGS>;

const KIND_BITS = 5u;

// The kind with the most tasks, as of the last status exchange.
var<private> fullest_kind: u32;

// A loop's bound, hidden so that compilers leave the loop rolled.
fn rolled(trips: u32) -> u32 {
    return select(trips + params.two - 2u, trips, trips == 1u);
}

fn park_ring() {
    park(ring, vec4u(bottom, top, gap, held));
}

fn turn_to(other: u32) {
    if RINGS == 1u { return; }
    park_ring();
    ring = other;
    let ends = ends_of(other);
    bottom = ends.x;
    top = ends.y;
    if ONE_GENERATION {
        gap = ends.z;
        held = ends.w;
    }
}

fn is_in(kinds: u32, kind: u32) -> bool {
    return ((kinds >> kind) & 1u) != 0u;
}

// Queues an entry or none from each lane, each in its own ring.
fn enqueue(entry: Entry) {
    enqueue_in(kind_of(entry), entry);
}

fn enqueue_in(target_ring: u32, entry: Entry) {
    if RINGS == 1u { append(entry); return; }
    let ring_bit = select(0u, 1u << target_ring, tasks_in(entry) != 0u);
    for (var wanted = lanes_or(ring_bit); wanted != 0u; wanted &= wanted - 1u) {
        turn_to(firstTrailingBit(wanted));
        append(only_if(entry, is_in(ring_bit, ring)));
    }
}

// Brings all that has been queued within reach of `pop`.
fn release_held() {
    if !ONE_GENERATION { return; }
    for (var number = 0u; number < rolled(RINGS); number++) {
        turn_to(number);
        close_gap();
    }
}

fn extent(ends: vec4u) -> u32 {
    return ends.y - ends.x + select(0u, ends.z + ends.w, ONE_GENERATION);
}

// How many taskfronts' spawns fit, whatever their kinds.
fn fronts_of_room() -> u32 {
    park_ring();
    return (params.capacity - most_extent()) / (SPAWNS * LANES);
}

// A kind that fills a taskfront goes before one that does not. Among those, one that makes no more work is first,
// and then the longest ring, which keeps all of them in proportion to the tree's depth. Ranges count as nearly
// filling one. The low bits are the kind.
fn urgency(kind: u32, ends: vec4u) -> u32 {
    let entries = ends.y - ends.x;
    let is_first = is_in(LEAF_KINDS, kind) && entries >= LANES;
    let rank = max(entries, select(0u, LANES - 1u, is_in(RANGE_KINDS, kind))) + select(0u, params.capacity, is_first);
    return select(0u, (rank << KIND_BITS) | kind, entries != 0u);
}

// Turns to the kind to run next, unless there are no tasks.
fn turn_to_work() -> bool {
    if RINGS == 1u { return queued() != 0u; }
    park_ring();
    let most = most_urgency();
    turn_to(most % (1u << KIND_BITS));
    return most != 0u;
}

// Finds the fullest kind, and returns whether it has more tasks than the worker keeps.
fn has_surplus() -> bool {
    if RINGS == 1u { return tasks_at_least() > params.keep; }
    var best = vec2u();
    for (var kind = 0u; kind < rolled(KINDS); kind++) {
        turn_to(kind);
        if queued() == 0u { continue; }
        let tasks = tasks_at_least();
        best = select(best, vec2u(tasks, kind), tasks > best.x);
    }
    fullest_kind = best.y;
    return best.x > params.keep;
}
