// One epoch of one work-group: steps of a few rounds each, with an exchange of tasks between them.
//
// Uses of the other files:
//   buckets.wgsl: open_buckets
//   device_queue.wgsl: is_settled, peek_device_slot, fill_device_slot, steal
//   exchange.wgsl: SLOT_FULL, STOLEN_FROM, STUCK, GroupStatus, is_holder, last_hints, join_device, status,
//       exchange_statuses, reports, is_busy, is_among, rank_among
//   group_queue.wgsl: fill_group_slot, empty_group_slot
//   kinds.wgsl: fullest_kind, turn_to, enqueue, release_held
//   lanes_*.wgsl: Place, take_place, lanes_max, check_reconverged
//   messages.wgsl: exchange_messages
//   record.wgsl: open_record, close_record
//   round.wgsl: work
//   state.wgsl: params, control, is_leader, record_word
//   worker_queue.wgsl: tasks_in, tasks_at_least, split_oldest

// The same in every invocation of the work-group.
struct Schedule {
    // Ticks since the work-group started.
    ticks: u32,
    // Rounds in the next step.
    step_rounds: u32,
    has_worked: bool,
    // Exchanges in a row at which the work-group had no task, and at which none had.
    idle_polls: u32,
    quiet_polls: u32,
}

const STAY = 0u;
const LEAVE = 1u;
const LEAVE_IDLE = 2u;
const END_EPOCH = 3u;
const CALL_HOST = 4u;

@compute @workgroup_size(LANES * GROUP_WORKERS)
fn epoch(place: Place) {
    if !take_place(place) { return; }
    open_record();
    join_device();
    var schedule = Schedule(0u, params.shortest_step, false, 0u, 0u);
    var decision = STAY;
    var step_ticks = open_buckets();
    var is_slot_full = false;
    loop {
        exchange_messages();
        let device_slot = peek_device_slot();
        let group = exchange_statuses(status(device_slot, is_slot_full), step_ticks, schedule.idle_polls);
        schedule = advance(schedule, group);
        decision = decide(schedule, group);

        is_slot_full = donate(group, device_slot);
        workgroupBarrier();
        receive(group, is_slot_full, decision == STAY);
        if decision != STAY { break; }

        // A work-group that was idle first shares out what it has just taken, and says that it holds work.
        step_ticks = 0u;
        if is_busy(group) {
            let now = min(group.hints.started + schedule.ticks, params.budget);
            step_ticks = work(schedule.step_rounds, params.budget - now);
            schedule.has_worked = true;
        }
    }
    if is_leader() { leave_device(schedule, decision); }
    close_record();
}

// A surplus goes to an idle sibling, and then to the device slot. Returns whether the device slot is now full.
fn donate(group: GroupStatus, device_slot: u32) -> bool {
    if is_among(group.donors) {
        let slot = rank_among(group.donors);
        turn_to(fullest_kind);
        if slot < countOneBits(group.idle) { fill_group_slot(slot, split_oldest()); }
        if is_settled(device_slot, EMPTY) && tasks_at_least() > params.keep {
            fill_device_slot(split_oldest());
            return true;
        }
    }
    return (device_slot & STATE_MASK) == FULL;
}

// An idle worker takes a sibling's donation, or else its own device slot back, or else steals from another's.
fn receive(group: GroupStatus, is_slot_full: bool, may_steal: bool) {
    if !is_among(group.idle) { return; }
    let slot = rank_among(group.idle);
    var chunk = Entry();
    if slot < countOneBits(group.donors) {
        chunk = empty_group_slot(slot);
    } else if may_steal {
        chunk = steal(is_slot_full);
    }
    check_reconverged();
    if lanes_max(tasks_in(chunk)) != 0u {
        enqueue(chunk);
        release_held();
    }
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
        select(0u, before.quiet_polls + 1u, !is_busy(group) && group.hints.holders == 0u),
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
    let all_done = schedule.quiet_polls > 2u;
    return select(STAY, LEAVE_IDLE, all_done || schedule.idle_polls > params.patience);
}

fn leave_device(schedule: Schedule, decision: u32) {
    atomicStore(&control[record_word(RECORD_IS_HOLDER)], is_holder);
    if schedule.has_worked { atomicMax(&control[CLOCK], last_hints.started + schedule.ticks); }
    // This puts the clock past any budget, so the submission's other epochs do nothing.
    if decision == CALL_HOST { atomicOr(&control[CLOCK], CLOCK_STOPPED); }
    let flags = select(0u, FLAG_WORKED, schedule.has_worked) | select(0u, FLAG_ENDED, decision >= END_EPOCH);
    if flags != 0u { atomicOr(&control[params.flags_word], flags); }
    if decision == LEAVE_IDLE { atomicAdd(&control[params.flags_word], 1u); }
    if params.discover_occupancy != 0u { end_discovery(); }
}

// Until the first work-group has made way, all that have arrived are running at once.
fn end_discovery() {
    let arrived = atomicLoad(&control[ARRIVED]);
    if (atomicOr(&control[params.flags_word], FLAG_ENDED) & FLAG_ENDED) == 0u {
        atomicStore(&control[RESIDENT], arrived);
    }
}
