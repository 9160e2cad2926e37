// The worker's own queue: a ring of entries in storage. Tasks run from its top and are donated from its
// bottom. An entry is a range of tasks, `next` up to `end`, that share their arguments.
//
// Position p is only ever touched by lane p % LANES, and entries change lanes by `gather`. So the queue
// itself needs no barrier, and each access is one coalesced row.

// Positions wrap. Every entry from `bottom` up to `top` holds at least one task.
var<private> bottom: u32;
var<private> top: u32;

struct Task {
    entry: Entry,
    index: u32,
    live: bool,
}

// Which lanes bring an entry to be queued.
struct Arrivals {
    sums: u32,
    count: u32,
    // The sum over the lanes of a small number that rode along with the count.
    rider: u32,
}

fn queued() -> u32 {
    return top - bottom;
}

fn tasks_in(entry: Entry) -> u32 {
    return entry.end - entry.next;
}

fn ring_slot(position: u32) -> u32 {
    return worker * params.capacity + (position & (params.capacity - 1u));
}

// How far above `position` this lane's next position is.
fn column(position: u32) -> u32 {
    return (lane - position) & (LANES - 1u);
}

// Whether the spawns of one more taskfront fit above `position`.
fn has_room(position: u32) -> bool {
    return position - bottom + SPAWNS * LANES <= params.capacity;
}

// Deals the newest tasks out, one to a lane.
fn pop() -> Task {
    worker_queue_acquire();
    sync_ops += WORKER_QUEUE_OP;
    let newest = top - 1u;
    let age = mirror(newest, lane);
    let slot = ring_slot(newest - age);
    var own = load_entry(slot);
    let count = select(0u, min(tasks_in(own), LANES + 1u), age < queued());
    let end = scan(count, newest);
    let start = end - count;
    if start < LANES && end > LANES { store_next(slot, own.next + LANES - start); }

    // Lanes `start` up to `end` run this entry. Shift it so that each finds its index from its lane.
    own.next -= start;
    own.end = end;
    offer(end);
    let source_age = search(end, newest, lane);
    let entry = gather(own, mirror(newest, source_age));
    top -= min(shuffle(source_age + u32(entry.end <= LANES), LANES - 1u), queued());
    return Task(entry, entry.next + lane, lane < entry.end);
}

fn count_arrivals(entry: Entry, rider: u32) -> Arrivals {
    let sums = scan(u32(tasks_in(entry) != 0u) | (rider << 8u), LANES - 1u);
    let totals = shuffle(sums, 0u);
    return Arrivals(sums & 0xffu, totals & 0xffu, totals >> 8u);
}

// Stores the lanes' entries from `position` up, leaving out the empty ones.
fn place(entry: Entry, arrivals: Arrivals, position: u32) {
    // Ranks run down the lanes, so this puts lane 0's entry, which came of the newest task, on top.
    let offset = column(position);
    offer(arrivals.sums);
    let moved = gather(entry, mirror(LANES - 1u, search(arrivals.sums, LANES - 1u, offset)));
    if offset < arrivals.count { store_entry(ring_slot(position + offset), moved); }
}

// Queues a chunk (an entry or none from each lane) that came from another queue.
fn accept(chunk: Entry) {
    let arrivals = count_arrivals(chunk, 0u);
    place(chunk, arrivals, top);
    top += arrivals.count;
}

// This lane's one of the LANES oldest entries, or an empty entry.
fn oldest() -> Entry {
    var entry = load_entry(ring_slot(bottom + column(bottom)));
    entry.end = select(entry.next, entry.end, column(bottom) < queued());
    return entry;
}

fn has_surplus() -> bool {
    let younger = queued() - min(queued(), LANES);
    return lanes_sum(min(tasks_in(oldest()), params.keep + 1u)) + younger > params.keep;
}

// Takes half of each of the oldest ranges out, as a chunk. The oldest few hold most of a tree's work, so
// giving them whole would only make the donor the next to beg.
fn split_oldest() -> Entry {
    // Ranks run down the lanes: turn the row so that `place` keeps its order.
    var kept = gather(oldest(), (bottom - 1u - lane) & (LANES - 1u));
    var given = kept;
    let count = tasks_in(kept);
    kept.end -= count / 2u + (count & lane & 1u);
    given.next = kept.end;
    let arrivals = count_arrivals(kept, 0u);
    bottom += min(queued(), LANES) - arrivals.count;
    place(kept, arrivals, bottom);
    return given;
}

// Moves the entries from `first` up to `end` down to the top of the queue.
fn close_gap(first: u32, end: u32) {
    for (var position = first; position != end; position += min(end - position, LANES)) {
        let entry = load_entry(ring_slot(position + column(position)));
        let moved = gather(entry, (position + column(top)) & (LANES - 1u));
        let count = min(end - position, LANES);
        if column(top) < count { store_entry(ring_slot(top + column(top)), moved); }
        top += count;
    }
}
