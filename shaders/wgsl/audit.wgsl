// What follows a submission's epochs, so that the host reads a few words however many workers there are. `audit` counts
// what really is in the queues, for the host to check that every task spawned has either run or is queued. `summarise`
// reduces the workers' totals, and readies the device for the next submission.
//
// A driver may give these another width than the epoch, so they use no sub-group operations.
//
// Uses of the other files:
//   device_queue.wgsl: device_slot_address
//   kinds.wgsl: turn_to
//   messages.wgsl: messages_for_lane
//   record.wgsl: record_of, combine, identity_of
//   state.wgsl: params, control, lane, worker, faults, rolled, is_in, device_slot_word
//   worker_queue.wgsl: ring_mask, bottom, top, queued, tasks_in, ring_address

const INVOCATIONS = LANES * GROUP_WORKERS;

var<workgroup> partial_totals: array<vec2u, INVOCATIONS>;

fn count(what: u32, how_many: u32) {
    if how_many != 0u { atomicAdd(&control[AUDITING + what], how_many); }
}

// Turns to this ring as the worker's record has it.
fn inspect_ring(number: u32) {
    turn_to(number);
    let ends = record_of(worker, RECORD_RINGS + number);
    bottom = ends.x;
    top = ends.y;
}

fn is_slot_full() -> bool {
    return (atomicLoad(&control[device_slot_word(worker)]) & STATE_MASK) == FULL;
}

// Counts of tasks wrap at 32 bits.
@compute @workgroup_size(INVOCATIONS)
fn audit(@builtin(global_invocation_id) invocation: vec3u) {
    worker = invocation.x / LANES;
    lane = invocation.x % LANES;
    unpark_ring();

    var tasks = 0u;
    if is_slot_full() { tasks = tasks_in(load_donated(device_slot_address(worker))); }
    count(AUDIT_DONATED, u32(tasks != 0u));
    count(AUDIT_MESSAGES, messages_for_lane());
    for (var number = 0u; number < rolled(RINGS); number++) {
        inspect_ring(number);
        if is_in(RANGE_KINDS | LATER_RINGS, number) {
            for (var offset = lane; offset < min(queued(), ring_mask + 1u); offset += LANES) {
                tasks += tasks_in(load_queued(ring_address(bottom + offset)));
            }
        } else if lane == 0u && number < KINDS {
            tasks += queued();
        }
        if lane == 0u {
            count(AUDIT_RINGS + number, queued());
            count(AUDIT_UNSOUND, u32(queued() > ring_mask + 1u));
        }
    }
    count(AUDIT_TASKS, tasks);
    if lane == 0u { audit_record(); }
}

fn audit_record() {
    let epochs = record_of(worker, RECORD_EPOCHS);
    count(AUDIT_UNSOUND, u32(epochs.x != params.epoch_number));
    count(AUDIT_BUSY, u32(worker % GROUP_WORKERS == 0u && params.epoch_number - epochs.y < params.dispatch));
    count(AUDIT_FULL, u32(full_rings() != 0u));
    count(AUDIT_FREE_FRAMES, record_of(worker, RECORD_JOINS).x + record_of(worker, RECORD_BLOCKS).x);
}

// It has a work-group for each total, or as many as the epoch if those are fewer.
@compute @workgroup_size(INVOCATIONS)
fn summarise(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) invocation: u32) {
    for (var number = workgroup.x; number < TOTALS; number += min(params.workers / GROUP_WORKERS, TOTALS)) {
        let operation = operation_of(number);
        var total = identity_of(operation);
        for (var owner = invocation; owner < params.workers; owner += INVOCATIONS) {
            total = combine(operation, total, record_of(owner, RECORD_TOTALS + number) ^ identity_of(operation));
        }
        partial_totals[invocation] = total;
        workgroupBarrier();
        if invocation == 0u {
            for (var other = 1u; other < min(params.workers, INVOCATIONS); other++) {
                total = combine(operation, total, partial_totals[other]);
            }
            atomicStore(&control[SUMMED_TOTALS + 2u * number], total.x);
            atomicStore(&control[SUMMED_TOTALS + 2u * number + 1u], total.y);
        }
        workgroupBarrier();
    }
    if faults != 0u { atomicOr(&control[FAULTS], faults); }
    if workgroup.x == 0u { end_submission(invocation); }
}

fn end_submission(invocation: u32) {
    for (var word = invocation; word < AUDIT_RINGS + RINGS; word += INVOCATIONS) {
        atomicStore(&control[AUDITED + word], atomicExchange(&control[AUDITING + word], 0u));
    }
    if invocation != 0u { return; }
    var worked = 0u;
    var next_bucket = atomicLoad(&control[CURRENT_BUCKETS + 1u]);
    for (var dispatch = 1u; dispatch <= params.dispatch; dispatch++) {
        worked += u32((atomicExchange(&control[DISPATCH_FLAGS + dispatch], 0u) & FLAG_WORKED) != 0u);
        if HAS_BUCKETS { next_bucket = atomicExchange(&control[CURRENT_BUCKETS + dispatch + 1u], 0u); }
    }
    atomicStore(&control[CURRENT_BUCKETS + 1u], next_bucket);
    atomicStore(&control[NEXT_BUCKET], next_bucket);
    atomicStore(&control[EPOCHS_WORKED], worked);
    // After a fault, a submission that is already on its way does nothing.
    let clock = select(0u, CLOCK_STOPPED, atomicLoad(&control[FAULTS]) != 0u);
    atomicStore(&control[TICKS_USED], atomicExchange(&control[CLOCK], clock) & ~CLOCK_STOPPED);
}
