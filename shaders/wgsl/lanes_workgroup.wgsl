// A work-group as the worker: lanes talk through work-group memory. `lanes_subgroup.wgsl` says what each function is for.
//
// Uses of the other files:
//   state.wgsl: lane, worker, from_leader

struct Place {
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(local_invocation_index) invocation: u32,
}

// Offers alternate between two rows, so that one barrier serves each: no lane can write a row again
// before all have passed the next offer's barrier, and so have finished reading it.
var<workgroup> offers: array<u32, 2u * LANES>;
var<private> offer_row: u32;
var<workgroup> offered_entries: array<Entry, LANES>;

// Reductions take three rows in turn, so that one barrier serves each: while one row is read, the last is cleared.
const TALLY_WORDS = (LANES + 31u) / 32u;
var<workgroup> tallies: array<atomic<u32>, 3u * TALLY_WORDS>;
var<private> tally_row: u32;

fn take_place(place: Place) -> bool {
    lane = place.invocation;
    worker = place.workgroup.x;
    if lane < 3u * TALLY_WORDS { atomicStore(&tallies[lane], 0u); }
    return true;
}

fn agreed_on(value: u32) -> u32 {
    return from_leader(value);
}

fn agreed(condition: bool) -> bool {
    return from_leader(u32(condition)) != 0u;
}

fn offer(value: u32) {
    offer_row ^= LANES;
    offers[offer_row + lane] = value;
    workgroupBarrier();
}

fn fetch(value: u32, source: u32) -> u32 {
    return offers[offer_row + source];
}

// The lanes have passed some other barrier since the last call.
fn gather(entry: Entry, source: u32) -> Entry {
    offered_entries[lane] = entry;
    workgroupBarrier();
    return offered_entries[source];
}

fn tallied(word: u32) -> u32 {
    if word >= TALLY_WORDS { return 0u; }
    return atomicLoad(&tallies[tally_row + word]);
}

// The row to which the lanes have just added.
fn close_tally() -> vec4u {
    workgroupBarrier(); // Lets each lane read what all have added.
    let words = vec4u(tallied(0u), tallied(1u), tallied(2u), tallied(3u));
    if lane < TALLY_WORDS { atomicStore(&tallies[(tally_row + 2u * TALLY_WORDS) % (3u * TALLY_WORDS) + lane], 0u); }
    tally_row = (tally_row + TALLY_WORDS) % (3u * TALLY_WORDS);
    return words;
}

fn ballot(vote: bool) -> vec4u {
    if vote { atomicOr(&tallies[tally_row + lane / 32u], 1u << (lane % 32u)); }
    return close_tally();
}

fn lanes_sum(value: u32) -> u32 {
    if value != 0u { atomicAdd(&tallies[tally_row], value); }
    return close_tally().x;
}

fn lanes_max(value: u32) -> u32 {
    if value != 0u { atomicMax(&tallies[tally_row], value); }
    return close_tally().x;
}

fn lanes_or(bits: u32) -> u32 {
    if bits != 0u { atomicOr(&tallies[tally_row], bits); }
    return close_tally().x;
}

// Barriers hold the lanes together.
fn check_reconverged() {}

fn lanes_meet() {
    storageBarrier();
}
