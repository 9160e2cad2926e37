// The status exchange: what a work-group's workers tell each other between steps. All read the same answers, so
// they agree on who donates to whom, on the next step's length and on when to leave.
//
// Uses of the other files:
//   frame_pool.wgsl: is_out_of_frames
//   kinds.wgsl: fronts_of_room, turn_to_work, has_surplus
//   scan.wgsl: lanes_or
//   state.wgsl: params, control, lane, worker_in_group, faults, is_leader, record_word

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

// The leader's: whether HOLDERS counts this work-group, and its last readings.
var<private> is_holder: u32;
var<private> last_hints: Hints;

fn join_device() {
    if !is_leader() { return; }
    is_holder = atomicLoad(&control[record_word(RECORD_IS_HOLDER)]);
    last_hints.started = atomicLoad(&control[CLOCK]);
    if params.discover_occupancy != 0u { atomicAdd(&control[ARRIVED], 1u); }
}

fn status(device_slot: u32, was_slot_full: bool) -> u32 {
    let is_slot_full = (device_slot & STATE_MASK) == FULL;
    var bits = select(0u, SLOT_FULL, is_slot_full) | select(0u, STUCK, lanes_or(faults) != 0u || is_out_of_frames);
    if !turn_to_work() { return bits | (IDLE << worker_in_group); }
    if has_surplus() { bits |= (DONOR << worker_in_group) | select(0u, STOLEN_FROM, was_slot_full && !is_slot_full); }
    return bits | select(0u, STUCK, fronts_of_room() == 0u);
}

// The longer a work-group has been idle, the more rarely it reads the words that all work-groups share.
fn exchange_statuses(my_status: u32, ticks: u32, idle_polls: u32) -> GroupStatus {
    if lane == 0u { worker_statuses[worker_in_group] = vec2u(my_status, ticks); }
    if is_leader() {
        if idle_polls < 16u || idle_polls % 8u == 0u || last_hints.holders == 0u {
            last_hints.flags = atomicLoad(&control[params.flags_word]);
            last_hints.holders = atomicLoad(&control[HOLDERS]);
        }
        posted_hints = last_hints;
    }
    workgroupBarrier();

    var group = GroupStatus(0u, 0u, 0u, 0u, posted_hints);
    for (var other = 0u; other < GROUP_WORKERS; other++) {
        group.statuses |= worker_statuses[other].x;
        group.ticks = max(group.ticks, worker_statuses[other].y);
    }
    group.idle = group.statuses & WORKER_BITS;
    group.donors = (group.statuses / DONOR) & WORKER_BITS;
    let holds = u32(is_busy(group) || reports(group, SLOT_FULL));
    if is_leader() && holds != is_holder {
        atomicAdd(&control[HOLDERS], holds - is_holder);
        is_holder = holds;
    }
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
