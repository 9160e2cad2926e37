// One epoch of one work-group: steps of a few rounds each, with an exchange of tasks between them.
//
// Uses of the other files:
//   buckets.wgsl: open_buckets
//   device_queue.wgsl: is_settled, fill_device_slot, steal
//   exchange.wgsl: SLOT_FULL, STOLEN_FROM, STUCK, EAGER_POLLS, GroupStatus, last_hints, hints_age, peek, status,
//       exchange_statuses, reports, is_busy, is_among, rank_among
//   flows.wgsl: open_inflows, open_flows, spill, refill
//   group_queue.wgsl: fill_group_slot, empty_group_slot
//   kinds.wgsl: fullest_kind, turn_to, admit
//   lanes_*.wgsl: Place, take_place, agreed, check_reconverged
//   messages.wgsl: exchange_messages
//   record.wgsl: open_record, close_record
//   round.wgsl: work
//   scan.wgsl: lanes_with
//   state.wgsl: params, control, worker_in_group, is_leader, from_leader, flags_word
//   worker_queue.wgsl: tasks_in, tasks_at_least, split_oldest, share_rings

// The same in every invocation of the work-group.
struct Schedule {
    // Ticks since the work-group started.
    ticks: u32,
    // Rounds in the next step.
    step_rounds: u32,
    has_worked: bool,
    // Exchanges in a row at which the work-group had no task.
    idle_polls: u32,
    // How many more exchanges at which none has a task mean that the run is over.
    quiet_polls_left: u32,
}

const STAY = 0u;
const LEAVE = 1u;
const LEAVE_IDLE = 2u;
const END_EPOCH = 3u;
const CALL_HOST = 4u;

const QUIET_POLLS = 3u;
// A worker that has just claimed roots from an inflow takes a while to say that it holds tasks.
const FIRST_QUIET_POLLS = 12u;

@compute @workgroup_size(LANES * GROUP_WORKERS)
fn epoch(place: Place) {
    if from_leader(u32(take_place(place))) == 0u { return; }
    open_record();
    open_flows();
    var schedule = Schedule(0u, params.shortest_step, false, 0u, select(QUIET_POLLS, FIRST_QUIET_POLLS, open_inflows != 0u));
    var decision = STAY;
    var step_ticks = open_buckets();
    var is_slot_full = false;
    loop {
        exchange_messages();
        step_ticks += spill(full_rings());
        let device_slot = peek(schedule.ticks == 0u, schedule.idle_polls, is_slot_full);
        let group = exchange_statuses(status(device_slot, is_slot_full), step_ticks);
        schedule = advance(schedule, group);

        is_slot_full = donate(group, device_slot);
        decision = from_leader(decide(schedule, group));
        step_ticks = receive(group, is_slot_full, decision == STAY, schedule.idle_polls);
        if decision != STAY { break; }

        // A work-group that was idle first shares out what it has just taken, and says that it holds work.
        if agreed(is_busy(group)) {
            let now = min(group.hints.started + schedule.ticks, params.budget);
            step_ticks += work(schedule.step_rounds, params.budget - now);
            schedule.has_worked = true;
            hints_age += schedule.step_rounds;
        }
    }
    if is_leader() { leave_device(schedule, decision); }
    if OUTPUT_RINGS != 0u { _ = spill(OUTPUT_RINGS); }
    close_record(schedule.has_worked);
}

// A surplus goes to an idle sibling, and then to the device slot. Returns whether the device slot is now full.
fn donate(group: GroupStatus, device_slot: u32) -> bool {
    if agreed(is_among(group.donors)) {
        let slot = rank_among(group.donors);
        turn_to(fullest_kind);
        if GROUP_WORKERS > 1u && agreed(slot < countOneBits(group.idle)) { fill_group_slot(slot, split_oldest()); }
        if agreed(is_settled(device_slot, EMPTY)) && agreed(tasks_at_least() > params.keep) {
            fill_device_slot(split_oldest());
            return true;
        }
    }
    return (device_slot & STATE_MASK) == FULL;
}

// An idle worker takes a sibling's donation, or else its own device slot back, or else what the host has sent, or else
// steals. Any other worker that has no surplus takes what the host has sent. With frames, so does one that has: a
// continuation or a message that has spilled keeps all its ancestors' frames waiting. Returns the ticks that it took.
fn receive(group: GroupStatus, is_slot_full: bool, is_staying: bool, idle_polls: u32) -> u32 {
    let is_idle = is_among(group.idle);
    let slot = rank_among(group.idle);
    let has_spare = is_among(group.donors);
    var chunk = Entry();
    if GROUP_WORKERS > 1u && agreed(is_idle && slot < countOneBits(group.donors)) {
        chunk = empty_group_slot(slot);
    } else if agreed(is_staying && open_inflows != 0u && (HAS_FRAMES || !has_spare) && !(is_idle && is_slot_full)) {
        return refill(has_spare);
    } else if agreed(is_staying && is_idle && (is_slot_full || worker_in_group == 0u || idle_polls < EAGER_POLLS)) {
        chunk = steal(is_slot_full);
    } else {
        return 0u;
    }
    check_reconverged();
    if agreed(lanes_with(tasks_in(chunk) != 0u) != 0u) {
        share_rings();
        admit(chunk);
    }
    return 0u;
}

// Steps are short while tasks are changing hands, and grow while they are not. They grow only a little while
// a worker is idle, since it can look for work only between them.
fn advance(before: Schedule, group: GroupStatus) -> Schedule {
    let in_demand = (group.idle != 0u && group.donors != 0u) || reports(group, STOLEN_FROM);
    let longest = select(params.longest_step, min(4u * params.shortest_step, params.longest_step), group.idle != 0u);
    let longer = min(2u * before.step_rounds, longest);
    return Schedule(
        before.ticks + group.ticks + params.exchange_ticks,
        select(longer, params.shortest_step, in_demand || !is_busy(group)),
        before.has_worked,
        select(before.idle_polls + 1u, 0u, is_busy(group)),
        select(QUIET_POLLS, before.quiet_polls_left - 1u, !is_busy(group) && group.hints.holders == 0u),
    );
}

// Only a work-group that has run tasks, or needs the host, ends the epoch or moves the clock. So every
// submission makes progress, in whatever order the work-groups run.
fn decide(schedule: Schedule, group: GroupStatus) -> u32 {
    if reports(group, STUCK) { return CALL_HOST; }
    if (group.hints.flags & FLAG_ENDED) != 0u || group.hints.started >= params.budget { return LEAVE; }
    if schedule.has_worked {
        if group.hints.started + schedule.ticks >= params.budget { return END_EPOCH; }
        if ONE_GENERATION { return LEAVE; }
        // Those that left idle can have this work-group's surplus only in a new epoch.
        let missed = (group.hints.flags & FLAGS_LEFT_IDLE) >= params.quorum;
        let has_spare = group.donors != 0u || reports(group, SLOT_FULL);
        if missed && has_spare && schedule.ticks >= params.least_ticks { return END_EPOCH; }
    }
    return select(STAY, LEAVE_IDLE, schedule.quiet_polls_left == 0u || schedule.idle_polls > params.patience);
}

fn leave_device(schedule: Schedule, decision: u32) {
    if schedule.has_worked { atomicMax(&control[CLOCK], last_hints.started + schedule.ticks); }
    // This puts the clock past any budget, so the submission's other epochs do nothing.
    if decision == CALL_HOST { atomicOr(&control[CLOCK], CLOCK_STOPPED); }
    let flags = select(0u, FLAG_WORKED, schedule.has_worked) | select(0u, FLAG_ENDED, decision >= END_EPOCH);
    if flags != 0u { atomicOr(&control[flags_word()], flags); }
    if decision == LEAVE_IDLE { atomicAdd(&control[flags_word()], 1u); }
    // In occupancy discovery, the holders are the work-groups that are running.
    if params.discover_occupancy != 0u {
        atomicMax(&control[RESIDENT], last_hints.holders);
        atomicSub(&control[HOLDERS], 1u);
    }
}
