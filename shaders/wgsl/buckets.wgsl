// Buckets. A dispatch runs the tasks of one bucket, the current one. Those of later ones wait in the worker's last ring.
//
// As a worker leaves, it lowers the next dispatch's current bucket to the earliest bucket that it holds, and the host has
// done the same for its own. So buckets follow each other with no trip to the host, and always across a dispatch boundary.
//
// A bucket takes no room in an entry. A new range starts at index 0, so until it is due its `next` and `end` are both
// raised by its bucket.
//
// Uses of the other files:
//   exchange.wgsl: is_holder
//   kinds.wgsl: turn_to, enqueue, enqueue_in, release_held
//   lanes_*.wgsl: lanes_max
//   record.wgsl: read_record, write_record
//   state.wgsl: params, control, lane
//   worker_queue.wgsl: bottom, queued, tasks_in, only_if, column, oldest

const LATER = RINGS - 1u;

var<private> current_bucket: u32;
// Per lane: the earliest bucket that it has put in the later ring.
var<private> earliest: u32;

fn current_bucket_word(dispatches_ahead: u32) -> u32 {
    return CURRENT_BUCKETS + params.flags_word - DISPATCH_FLAGS + dispatches_ahead;
}

// Queues a new entry or none from each lane.
fn enqueue_by_bucket(entry: Entry) {
    if !HAS_BUCKETS { enqueue(entry); return; }
    let waits = entry.next > current_bucket;
    earliest = min(earliest, select(~0u, entry.next, waits && tasks_in(entry) != 0u));
    var moved = entry;
    moved.next = select(0u, entry.next, waits);
    moved.end = moved.next + tasks_in(entry);
    enqueue_in(select(kind_of(entry), LATER, waits), moved);
}

// Queues the later ring's entries again if any is due. The other rings have room for them all, since they were
// empty when the current bucket moved, and the host refills them no further than leaves that room. Returns the ticks it took.
fn open_buckets() -> u32 {
    if !HAS_BUCKETS { return 0u; }
    current_bucket = atomicLoad(&control[current_bucket_word(0u)]);
    earliest = read_record(RECORD_EARLIEST);
    if earliest > current_bucket { return 0u; }

    earliest = ~0u;
    turn_to(LATER);
    let waiting = queued();
    for (var done = 0u; done < waiting; done += LANES) {
        turn_to(LATER);
        let count = min(waiting - done, LANES);
        let entry = only_if(oldest(), column(bottom) < count);
        bottom += count;
        enqueue_by_bucket(entry);
    }
    release_held();
    return waiting / LANES * (KINDS + 4u);
}

// The leader speaks for the tasks that are due: those in its work-group's other rings and in its device slots.
fn close_buckets() {
    if !HAS_BUCKETS { return; }
    earliest = ~lanes_max(~earliest);
    write_record(RECORD_EARLIEST, earliest);
    let held_bucket = select(earliest, current_bucket, is_holder != 0u);
    if lane == 0u && held_bucket != ~0u { atomicMin(&control[current_bucket_word(1u)], held_bucket); }
}
