// One of the worker's own queues: a ring of entries in storage. Tasks run from its top and are donated from its
// bottom. Spawns go on top, or at the bottom if their kind runs oldest first. An entry is a range of tasks, `next` up
// to `end`, that share their arguments.
//
// Position p is only ever read by lane p % LANES, so each load is one coalesced row. It is also written by that lane,
// which gets its entry by `gather`, and so the ring is private and needs no barrier. But where LANES_SHARE_STORAGE the
// lanes meet around each round anyway. There each lane stores its own entry, between two such meetings.
//
// Uses of the other files:
//   lanes_*.wgsl: agreed, offer, fetch, gather, lanes_sum, check_reconverged, lanes_meet
//   ordering.wgsl: worker_queue_acquire, sync_ops
//   scan.wgsl: Arrivals, count_lanes, lanes_with, mirror, scan, search
//   state.wgsl: params, lane, worker, is_in

var<private> ring: u32;
// Where it starts in `entries`, and one less than its capacity, which is a power of two.
var<private> ring_start: u32;
var<private> ring_mask: u32;
// Positions wrap. Every entry from `bottom` up to `top` holds at least one task.
var<private> bottom: u32;
var<private> top: u32;
// With ONE_GENERATION, a step's spawns are held out of reach of `pop`: above the gap that its pops have left, or below
// the bottom.
var<private> gap: u32;
var<private> held: u32;

// Tasks that have left the queue and are about to run, numbered from the newest.
struct Batch {
    // Per lane: the entry that holds the numbers below its `end`. A task's index is its number plus `next`.
    // Of a kind that has no ranges, it is this lane's own task.
    entry: Entry,
    newest: u32,
    fronts: u32,
}

struct Task {
    entry: Entry,
    index: u32,
    live: bool,
}

// `ring_layout` is the ring's word of `params.ring_layouts`.
fn locate_ring(ring_layout: u32) {
    ring_start = params.first_ring + worker * params.worker_quads + (ring_layout >> RING_SIZE_BITS) * QUEUED_QUADS;
    ring_mask = capacity_of(ring_layout) - 1u;
}

fn capacity_of(ring_layout: u32) -> u32 {
    return 1u << (ring_layout % (1u << RING_SIZE_BITS));
}

fn queued() -> u32 {
    return top - bottom;
}

fn tasks_in(entry: Entry) -> u32 {
    return entry.end - entry.next;
}

fn only_if(entry: Entry, is_wanted: bool) -> Entry {
    var result = entry;
    result.end = select(entry.next, entry.end, is_wanted);
    return result;
}

fn ring_address(position: u32) -> u32 {
    return ring_start + (position & ring_mask) * QUEUED_QUADS;
}

// How far above `position` this lane's next position is.
fn column(position: u32) -> u32 {
    return (lane - position) & (LANES - 1u);
}

fn is_oldest_first() -> bool {
    return is_in(OLDEST_FIRST_KINDS, ring);
}

// Whether an entry of this `kind` can hold several tasks.
fn has_ranges(kind: u32) -> bool {
    if RANGE_KINDS == 0u || RANGE_KINDS == ALL_KINDS { return RANGE_KINDS != 0u; }
    return is_in(RANGE_KINDS, kind);
}

// Takes the top tasks out of the ring, which is of this `kind`: a row of entries, or up to `most` full taskfronts of
// ranges. One load and one prefix sum then serve several rounds.
fn pop(kind: u32, most: u32) -> Batch {
    if IS_DIRECT { worker_queue_acquire(); }
    sync_ops += WORKER_QUEUE_OP;
    let newest = top - 1u;
    let age = mirror(newest, lane);
    let address = ring_address(newest - age);
    var entry = only_if(load_queued(address), age < queued());
    if !has_ranges(kind) {
        drop_top(min(queued(), LANES));
        return Batch(entry, newest, 1u);
    }

    let count = min(tasks_in(entry), most * LANES + 1u);
    let end = scan(count, newest);
    let start = end - count;
    offer(end);
    let total = fetch(end, mirror(newest, LANES - 1u));
    let fronts = clamp(total / LANES, 1u, most);
    let taken = min(total, fronts * LANES);
    drop_top(min(queued(), lanes_with(end <= taken)));
    if (start < taken) & (end > taken) { store_next(address, entry.next + taken - start); }

    entry.next -= start;
    entry.end = end;
    return Batch(entry, newest, fronts);
}

fn drop_top(count: u32) {
    top -= count;
    if ONE_GENERATION && !is_oldest_first() { gap += count; }
}

// Gives each lane the batch's task of the `number` that it asks for.
fn task_of(kind: u32, batch: Batch, number: u32) -> Task {
    if !has_ranges(kind) { return Task(batch.entry, 0u, tasks_in(batch.entry) != 0u); }
    let entry = gather(batch.entry, search(batch.entry.end, batch.newest, number));
    return Task(entry, entry.next + number, number < entry.end);
}

// The lane whose arrival is for this lane's column, if they go from `position` up. Ranks run down the lanes, so
// lane 0's, which came of the newest task, goes on top.
fn arriving_at(arrivals: Arrivals, position: u32) -> u32 {
    return search(arrivals.sums, LANES - 1u, column(position));
}

// Makes room for the `arrivals` where the ring's spawns go, and returns the first position.
fn extend(arrivals: Arrivals) -> u32 {
    let position = select(top + gap + held, bottom - held - arrivals.count, is_oldest_first());
    if ONE_GENERATION { held += arrivals.count; } else { move_end(arrivals.count); }
    return position;
}

fn move_end(count: u32) {
    if OLDEST_FIRST_KINDS == 0u { top += count; return; }
    bottom -= select(0u, count, is_oldest_first());
    top += select(count, 0u, is_oldest_first());
}

// Stores the lanes' entries from `position` up, leaving out the empty ones.
fn place(entry: Entry, arrivals: Arrivals, position: u32) {
    if LANES_SHARE_STORAGE {
        if tasks_in(entry) != 0u { store_queued(ring_address(position + arrivals.sums - 1u), entry); }
        return;
    }
    let moved = gather(entry, arriving_at(arrivals, position));
    if column(position) < arrivals.count { store_queued(ring_address(position + column(position)), moved); }
}

// Must come before and after a series of `place`s.
fn share_rings() {
    if LANES_SHARE_STORAGE { lanes_meet(); }
}

// Queues an entry or none from each lane.
fn append(entry: Entry) {
    let arrivals = count_lanes(tasks_in(entry) != 0u);
    place(entry, arrivals, extend(arrivals));
}

// Where few lanes share the cost of a store, the rounds of a batch collect their spawns in a row of registers.
const COLLECTS_SPAWNS = LANES <= 16u && RINGS == 1u && SPAWNS == 1u && RANGE_KINDS != 0u &&
    OLDEST_FIRST_KINDS == 0u && !LANES_SHARE_STORAGE && !ONE_GENERATION;
// The newest entries of the ring, which have yet to be stored. Each lane has that of its own column.
var<private> collected: Entry;
var<private> collected_count: u32;

// The same as `append`, once `store_collected` has followed.
fn collect(entry: Entry) {
    let arrivals = count_lanes(tasks_in(entry) != 0u);
    if agreed(collected_count + arrivals.count > LANES) { store_collected(); }
    let moved = gather(entry, arriving_at(arrivals, top));
    if column(top) < arrivals.count { collected = moved; }
    top += arrivals.count;
    collected_count += arrivals.count;
}

fn store_collected() {
    let position = top - collected_count;
    if column(position) < collected_count { store_queued(ring_address(position + column(position)), collected); }
    collected_count = 0u;
}

// This lane's one of the LANES entries at the bottom, which are the oldest in most rings, or an empty entry.
fn oldest() -> Entry {
    return only_if(load_queued(ring_address(bottom + column(bottom))), column(bottom) < queued());
}

fn replace_oldest(entry: Entry) {
    let arrivals = count_lanes(tasks_in(entry) != 0u);
    bottom += min(queued(), LANES) - arrivals.count;
    share_rings();
    place(entry, arrivals, bottom);
    share_rings();
}

// Enough of a count to tell whether there are more than the worker keeps.
fn tasks_at_least() -> u32 {
    if RANGE_KINDS == 0u { return queued(); }
    return lanes_sum(min(tasks_in(oldest()), params.keep + 1u)) + queued() - min(queued(), LANES);
}

// Takes half of each of the oldest ranges out, as a chunk. The oldest few hold most of a tree's work, so
// giving them whole would only make the donor the next to beg.
fn split_oldest() -> Entry {
    check_reconverged();
    // Ranks run down the lanes: turn the row so that `place` keeps its order.
    var kept = gather(oldest(), (bottom - 1u - lane) & (LANES - 1u));
    var given = kept;
    let count = tasks_in(kept);
    // In a ring that is kept in order, what stays must come before all that is given.
    kept.end -= count / 2u + (count & select(lane, 1u, HAS_CUT_OFFS) & 1u);
    given.next = kept.end;
    replace_oldest(kept);
    return given;
}

// Joins the held entries to the queue.
fn close_gap() {
    while agreed(gap != 0u && held != 0u) {
        let entry = load_queued(ring_address(top + gap + column(top + gap)));
        let moved = gather(entry, (top + gap + column(top)) & (LANES - 1u));
        let count = min(held, LANES);
        if column(top) < count { store_queued(ring_address(top + column(top)), moved); }
        top += count;
        held -= count;
    }
    move_end(held);
    gap = 0u;
    held = 0u;
}
