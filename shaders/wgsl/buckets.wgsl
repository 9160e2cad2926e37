// Buckets. A dispatch runs the tasks of one bucket, the current one. Those of later ones wait in the worker's last ring.
//
// As a worker leaves, it lowers the next dispatch's current bucket to the earliest bucket that it holds. HELD_BUCKET does the
// same for all that is in a flow or on the host. So buckets follow each other with no trip to the host, and always across a
// dispatch boundary. These words hold a bucket's complement, so that 0 means none.
//
// A bucket takes no room in an entry. A new range starts at index 0, so until it is due its `next` and `end` are both
// raised by its bucket.
//
// Uses of the other files:
//   exchange.wgsl: is_holder
//   kinds.wgsl: turn_to, enqueue_in, release_held
//   lanes_*.wgsl: agreed, agreed_on, lanes_max
//   state.wgsl: params, control, lane, is_in
//   worker_queue.wgsl: ring, bottom, queued, tasks_in, only_if, column, oldest, share_rings

const LATER = RINGS - 1u;

var<private> current_bucket: u32;
// Per lane: the earliest bucket that it has put in the later ring.
var<private> earliest: u32;

// Queues a new entry or none from each lane.
fn enqueue_by_bucket(entry: Entry) {
    if !HAS_BUCKETS { enqueue_in(kind_of(entry), entry); return; }
    let waits = entry.next > current_bucket;
    earliest = min(earliest, select(~0u, entry.next, waits && tasks_in(entry) != 0u));
    var moved = entry;
    moved.next = select(0u, entry.next, waits);
    moved.end = moved.next + tasks_in(entry);
    enqueue_in(select(kind_of(entry), LATER, waits), moved);
}

// Queues the later ring's entries again if any is due. The other rings have room for them all, since they are no shorter,
// and were empty when the current bucket moved. Returns the ticks that it took.
fn open_buckets() -> u32 {
    if !HAS_BUCKETS { return 0u; }
    // Workers that spill lower HELD_BUCKET meanwhile, but never below the current bucket.
    var word = 0u;
    if lane < 2u { word = atomicLoad(&control[select(HELD_BUCKET, CURRENT_BUCKETS + params.dispatch, lane == 0u)]); }
    current_bucket = ~lanes_max(word);
    if agreed(earliest > current_bucket) { return 0u; }

    earliest = ~0u;
    turn_to(LATER);
    let waiting = agreed_on(queued());
    for (var done = 0u; done < waiting; done += LANES) {
        turn_to(LATER);
        let count = min(waiting - done, LANES);
        let entry = only_if(oldest(), column(bottom) < count);
        bottom += count;
        share_rings();
        enqueue_by_bucket(entry);
        share_rings();
    }
    release_held();
    return waiting / LANES * (KINDS + 4u);
}

// Follows a spill of the ring that is turned to.
fn hold_bucket() {
    if !HAS_BUCKETS || is_in(OUTPUT_RINGS, ring) { return; }
    atomicMax(&control[HELD_BUCKET], ~select(current_bucket, earliest, ring == LATER));
}

// The leader speaks for the tasks that are due: those in its work-group's other rings and in its device slots.
fn close_buckets() {
    if !HAS_BUCKETS { return; }
    earliest = ~lanes_max(~earliest);
    let held_bucket = select(earliest, current_bucket, is_holder != 0u);
    if lane == 0u && held_bucket != ~0u { atomicMax(&control[CURRENT_BUCKETS + params.dispatch + 1u], ~held_bucket); }
}
