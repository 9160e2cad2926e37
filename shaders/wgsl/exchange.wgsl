// The status exchange: what a work-group's workers tell each other between steps. All read the same answers, so
// they agree on who donates to whom, on the next step's length and on when to leave.
//
// Uses of the other files:
//   kinds.wgsl: fronts_of_room, turn_to_work, has_surplus
//   lanes_*.wgsl: agreed, offer, fetch
//   scan.wgsl: lanes_with
//   state.wgsl: params, control, lane, worker_in_group, worker, faults, needs_host, is_leader, hidden, flags_word, device_slot_word

// Bits of a worker's status. The first two are shifted up by its place in the work-group.
const IDLE = 1u;
const DONOR = 1u << 8u;
const WORKER_BITS = 0xffu;
// Its device slot is full.
const SLOT_FULL = 1u << 16u;
// It has a surplus, and a thief has emptied its device slot.
const STOLEN_FROM = 1u << 17u;
// It needs the host: it has no room or no frames for another round, or a task has ended the run.
const STUCK = 1u << 18u;

// Once a work-group has been idle for this many polls it backs off: only its first worker looks for work, and that one
// pauses for longer and longer between two looks.
const EAGER_POLLS = 4u;

// Relaxed readings of the rest of the device. They steer the schedule; no result rests on them.
struct Hints {
    flags: u32,
    // Work-groups that hold tasks, whether they are running or not.
    holders: u32,
    // The time at which this work-group started.
    started: u32,
}

struct GroupStatus {
    // A bit for each worker of the work-group.
    idle: u32,
    donors: u32,
    // Every worker's status, or-ed together.
    statuses: u32,
    // Of the worker that took longest over the last step.
    ticks: u32,
    hints: Hints,
}

// Written before an exchange's first barrier, and read before its second.
var<workgroup> worker_statuses: array<vec2u, GROUP_WORKERS>;
var<workgroup> posted_hints: Hints;

// The first worker's: whether HOLDERS counts this work-group, and its last readings.
var<private> is_holder: u32;
var<private> last_hints: Hints;
// The rounds and the idle polls since those.
var<private> hints_age: u32;

// Every work-group reads the same words, so it does so more rarely, the longer it has been idle. One that has little
// patience reads them every time, and so does one that has yet to see any holder.
fn are_hints_due(idle_polls: u32) -> bool {
    return hints_age >= min(clamp(idle_polls / 2u, 8u, 32u), params.patience / 4u) || last_hints.holders == 0u;
}

// Returns a relaxed reading of the word of the worker's own device slot. Other lanes of the first worker read the hints
// with the same load, when those are due.
//
// A shader cannot sleep. So a pause is a chain of loads of that word, for which nothing contends, while the other workers
// wait at a barrier. It takes hardly any of the issue slots that busy workers need.
fn peek(is_first: bool, idle_polls: u32, was_slot_full: bool) -> u32 {
    let is_backing_off = idle_polls > EAGER_POLLS;
    // A slot that is not full may still have a thief reading it, so one that has not been looked at must not be filled.
    if agreed(is_backing_off && worker_in_group != 0u && !was_slot_full) { return CLAIMED; }
    let reads_hints = worker_in_group == 0u && are_hints_due(idle_polls);
    hints_age = select(hints_age + 1u, 0u, reads_hints);
    let readers = select(1u, select(3u, 4u, is_first), reads_hints);
    let hint = select(select(CLOCK, HOLDERS, lane == 2u), flags_word(), lane == 1u);
    let address = select(hint, device_slot_word(worker), lane == 0u);

    var word = 0u;
    let pause = select(0u, min(idle_polls / 2u, params.longest_pause), is_backing_off && last_hints.holders != 0u);
    for (var left = pause + 1u; left != 0u; left--) {
        if lane < select(1u, readers, left == 1u) { word = atomicLoad(&control[address + (word & hidden(0u))]); }
    }
    offer(word);
    if reads_hints {
        last_hints = Hints(fetch(word, 1u), fetch(word, 2u), select(last_hints.started, fetch(word, 3u), is_first));
    }
    return fetch(word, 0u);
}

fn status(device_slot: u32, was_slot_full: bool) -> u32 {
    let is_slot_full = (device_slot & STATE_MASK) == FULL;
    let has_faults = lanes_with(faults != 0u) != 0u;
    var bits = select(0u, SLOT_FULL, is_slot_full) | select(0u, STUCK, has_faults || needs_host);
    if !agreed(turn_to_work()) { return bits | (IDLE << worker_in_group); }
    if has_surplus() { bits |= (DONOR << worker_in_group) | select(0u, STOLEN_FROM, was_slot_full && !is_slot_full); }
    return bits | select(0u, STUCK, fronts_of_room() == 0u);
}

fn exchange_statuses(my_status: u32, ticks: u32) -> GroupStatus {
    if lane == 0u { worker_statuses[worker_in_group] = vec2u(my_status, ticks); }
    if is_leader() { posted_hints = last_hints; }
    workgroupBarrier();

    var group = GroupStatus(0u, 0u, 0u, 0u, posted_hints);
    for (var other = 0u; other < GROUP_WORKERS; other++) {
        group.statuses |= worker_statuses[other].x;
        group.ticks = max(group.ticks, worker_statuses[other].y);
    }
    group.idle = group.statuses & WORKER_BITS;
    group.donors = (group.statuses / DONOR) & WORKER_BITS;
    let holds = u32(worker_in_group == 0u && (is_busy(group) || reports(group, SLOT_FULL) || params.discover_occupancy != 0u));
    if lane == 0u && holds != is_holder { atomicAdd(&control[HOLDERS], holds - is_holder); }
    is_holder = holds;
    return group;
}

fn reports(group: GroupStatus, bit: u32) -> bool {
    return (group.statuses & bit) != 0u;
}

fn is_busy(group: GroupStatus) -> bool {
    return countOneBits(group.idle) != GROUP_WORKERS;
}

fn is_among(workers: u32) -> bool {
    return ((workers >> worker_in_group) & 1u) != 0u;
}

fn rank_among(workers: u32) -> u32 {
    return countOneBits(workers & ((1u << worker_in_group) - 1u));
}
