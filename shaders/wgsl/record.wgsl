// The worker's record: its words of `control`, which carry its state and totals from epoch to epoch and to
// the host. During an epoch only lane 0 touches them, but for the inbox.
//
// Uses of the other files:
//   buckets.wgsl: close_buckets
//   frame_pool.wgsl: open_joins, close_joins
//   kinds.wgsl: rolled, turn_to
//   ordering.wgsl: sync_ops
//   round.wgsl: tasks_run, rounds_run
//   scan.wgsl: shuffle
//   state.wgsl: params, control, lane, faults, record_word
//   task.wgsl: tasks_spawned, failure_code, add_wide, min_wide, max_wide, add_floats
//   worker_queue.wgsl: bottom, top

fn read_record(field: u32) -> u32 {
    var word = 0u;
    if lane == 0u { word = atomicLoad(&control[record_word(field)]); }
    return shuffle(word, 0u);
}

fn write_record(field: u32, word: u32) {
    if lane == 0u { atomicStore(&control[record_word(field)], word); }
}

fn open_record() {
    for (var number = 0u; number < rolled(RINGS); number++) {
        turn_to(number);
        bottom = read_record(RECORD_RINGS + 2u * number);
        top = read_record(RECORD_RINGS + 2u * number + 1u);
    }
    open_joins();
}

fn close_record() {
    if rounds_run != 0u || any(sync_ops != vec3u()) { add_totals(); }
    for (var number = 0u; number < rolled(RINGS); number++) {
        turn_to(number);
        write_record(RECORD_RINGS + 2u * number, bottom);
        write_record(RECORD_RINGS + 2u * number + 1u, top);
    }
    close_joins();
    close_buckets();
    check_loops_ran();
    if faults != 0u {
        atomicOr(&control[FAULTS], faults);
        atomicMax(&control[FAILURE_CODE], failure_code);
    }
    write_record(RECORD_QUEUED, 0u);
    write_record(RECORD_QUEUED + 1u, 0u);
    if lane == 0u { atomicAdd(&control[record_word(RECORD_EPOCHS)], 1u); }
}

fn combine(operation: u32, a: vec2u, b: vec2u) -> vec2u {
    if operation == OPERATION_SUM { return add_wide(a, b); }
    if SUMS_FLOATS && operation == OPERATION_FLOAT_SUM { return add_floats(a, b); }
    return select(max_wide(a, b), min_wide(a, b), operation == OPERATION_MIN);
}

// Reduces each total over the lanes, and then into the record.
fn add_totals() {
    let once = select(vec4u(), vec4u(rounds_run, sync_ops), lane == 0u);
    var totals = with_reductions(
        vec2u(tasks_run, 0u), tasks_spawned, vec2u(once.x, 0u), vec2u(once.y, 0u), vec2u(once.z, 0u), vec2u(once.w, 0u),
    );
    var operations = TOTAL_OPERATIONS;
    for (var number = 0u; number < rolled(TOTALS); number++) {
        var total = totals[number];
        for (var stride = 1u; stride < LANES; stride *= 2u) {
            let other = vec2u(shuffle(total.x, lane ^ stride), shuffle(total.y, lane ^ stride));
            total = combine(operations[number], total, other);
        }
        if lane == 0u {
            let low = record_word(RECORD_TOTALS + 2u * number);
            let before = vec2u(atomicLoad(&control[low]), atomicLoad(&control[low + 1u]));
            total = combine(operations[number], before, total);
            atomicStore(&control[low], total.x);
            atomicStore(&control[low + 1u], total.y);
        }
    }
}

// A driver that has begun to cut loops short (see `quirks.rs`) cuts this one too.
fn check_loops_ran() {
    var witness = 0u;
    for (var trip = 0u; trip < params.two; trip++) { witness = witness * 3u + 1u; }
    faults |= select(FAULT_LOOP_CUT, 0u, witness == 4u);
}
