// A work-group as the worker: lanes talk through work-group memory.
//
// Uses of the other files:
//   state.wgsl: lane, worker

struct Place {
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(local_invocation_index) invocation: u32,
}

// Offers alternate between two rows, so that one barrier serves each: no lane can write a row again
// before all have passed the next offer's barrier, and so have finished reading it.
var<workgroup> offers: array<u32, 2u * LANES>;
var<private> offer_row: u32;
var<workgroup> offered_entries: array<Entry, LANES>;

fn take_place(place: Place) -> bool {
    lane = place.invocation;
    worker = place.workgroup.x;
    return true;
}

// `offer` a value once, then `fetch` it from any lanes.
fn offer(value: u32) {
    offer_row ^= LANES;
    offers[offer_row + lane] = value;
    workgroupBarrier();
}

fn fetch(value: u32, source: u32) -> u32 {
    return offers[offer_row + source];
}

fn gather(entry: Entry, source: u32) -> Entry {
    workgroupBarrier();
    offered_entries[lane] = entry;
    workgroupBarrier();
    return offered_entries[source];
}

fn lanes_sum(value: u32) -> u32 {
    offer(value);
    var sum = 0u;
    for (var source = 0u; source < LANES; source++) { sum += fetch(value, source); }
    return sum;
}

fn lanes_max(value: u32) -> u32 {
    offer(value);
    var most = 0u;
    for (var source = 0u; source < LANES; source++) { most = max(most, fetch(value, source)); }
    return most;
}

// Barriers hold the lanes together.
fn check_reconverged() {}

// Orders every lane's earlier accesses to storage before every lane's later ones.
fn lanes_meet() {
    if WRITES_STORAGE { storageBarrier(); }
}
