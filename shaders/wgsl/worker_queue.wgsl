// One of the worker's own queues: a ring of entries in storage. Tasks run from its top and are donated from its
// bottom. Spawns go on top, or at the bottom if their kind runs oldest first. An entry is a range of tasks, `next` up
// to `end`, that share their arguments.
//
// Position p is only ever touched by lane p % LANES, and entries change lanes by `gather`. So the queue
// itself needs no barrier, and each access is one coalesced row.
//
// Uses of the other files:
//   kinds.wgsl: is_in
//   lanes_*.wgsl: offer, fetch, gather, lanes_sum, check_reconverged
//   ordering.wgsl: worker_queue_acquire, sync_ops
//   scan.wgsl: shuffle, mirror, scan, search
//   state.wgsl: params, lane, worker

var<private> ring: u32;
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
    entry: Entry,
    newest: u32,
    fronts: u32,
}

struct Task {
    entry: Entry,
    index: u32,
    live: bool,
}

// Which lanes bring an entry to be queued.
struct Arrivals {
    sums: u32,
    count: u32,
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
    return (worker * RINGS + ring) * params.capacity + (position & (params.capacity - 1u));
}

// How far above `position` this lane's next position is.
fn column(position: u32) -> u32 {
    return (lane - position) & (LANES - 1u);
}

fn is_oldest_first() -> bool {
    return is_in(OLDEST_FIRST_KINDS, ring);
}

// Takes the top tasks out: up to `most` full taskfronts, or else all that there are. One load and one
// prefix sum then serve several rounds.
fn pop(most: u32) -> Batch {
    worker_queue_acquire();
    sync_ops += WORKER_QUEUE_OP;
    let newest = top - 1u;
    let age = mirror(newest, lane);
    let address = ring_address(newest - age);
    var entry = load_entry(address);
    let count = select(0u, min(tasks_in(entry), most * LANES + 1u), age < queued());
    let end = scan(count, newest);
    let start = end - count;
    offer(end);
    let total = fetch(end, mirror(newest, LANES - 1u));
    let fronts = clamp(total / LANES, 1u, most);
    let taken = min(total, fronts * LANES);
    let emptied = select(search(end, newest, taken), min(queued(), LANES), taken == total);
    top -= emptied;
    if ONE_GENERATION && !is_oldest_first() { gap += emptied; }
    if (start < taken) & (end > taken) { store_next(address, entry.next + taken - start); }

    entry.next -= start;
    entry.end = end;
    return Batch(entry, newest, fronts);
}

// Gives each lane the batch's task of the `number` that it asks for.
fn task_of(batch: Batch, number: u32) -> Task {
    offer(batch.entry.end);
    let entry = gather(batch.entry, mirror(batch.newest, search(batch.entry.end, batch.newest, number)));
    return Task(entry, entry.next + number, number < entry.end);
}

// Leaves its sums on offer, for `arriving_at`.
fn count_lanes(arrives: bool) -> Arrivals {
    let sums = scan(u32(arrives), LANES - 1u);
    return Arrivals(sums, shuffle(sums, 0u));
}

// The lane whose arrival is for this lane's column, if they go from `position` up. Ranks run down the lanes, so
// lane 0's, which came of the newest task, goes on top.
fn arriving_at(arrivals: Arrivals, position: u32) -> u32 {
    return mirror(LANES - 1u, search(arrivals.sums, LANES - 1u, column(position)));
}

// Stores the lanes' entries from `position` up, leaving out the empty ones.
fn place(entry: Entry, arrivals: Arrivals, position: u32) {
    let moved = gather(entry, arriving_at(arrivals, position));
    if column(position) < arrivals.count { store_entry(ring_address(position + column(position)), moved); }
}

// Queues an entry or none from each lane.
fn append(entry: Entry) {
    let arrivals = count_lanes(tasks_in(entry) != 0u);
    place(entry, arrivals, select(top + gap + held, bottom - held - arrivals.count, is_oldest_first()));
    if ONE_GENERATION { held += arrivals.count; } else { extend(arrivals.count); }
}

fn extend(count: u32) {
    bottom -= select(0u, count, is_oldest_first());
    top += select(count, 0u, is_oldest_first());
}

// This lane's one of the LANES entries at the bottom, which are the oldest in most rings, or an empty entry.
fn oldest() -> Entry {
    return only_if(load_entry(ring_address(bottom + column(bottom))), column(bottom) < queued());
}

fn replace_oldest(entry: Entry) {
    let arrivals = count_lanes(tasks_in(entry) != 0u);
    bottom += min(queued(), LANES) - arrivals.count;
    place(entry, arrivals, bottom);
}

// Enough of a count to tell whether there are more than the worker keeps.
fn tasks_at_least() -> u32 {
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
    kept.end -= count / 2u + (count & lane & 1u);
    given.next = kept.end;
    replace_oldest(kept);
    return given;
}

// Joins the held entries to the queue.
fn close_gap() {
    while gap != 0u && held != 0u {
        let entry = load_entry(ring_address(top + gap + column(top + gap)));
        let moved = gather(entry, (top + gap + column(top)) & (LANES - 1u));
        let count = min(held, LANES);
        if column(top) < count { store_entry(ring_address(top + column(top)), moved); }
        top += count;
        held -= count;
    }
    extend(held);
    gap = 0u;
    held = 0u;
}
