// The worker's record: its quads of `entries`, which carry its state and totals from epoch to epoch. During an epoch
// only lane 0 touches them. A run starts with every record 0.
//
// Uses of the other files:
//   buckets.wgsl: earliest, close_buckets
//   exchange.wgsl: is_holder
//   failures.wgsl: failure_code
//   frame_pool.wgsl: open_joins, close_joins
//   kinds.wgsl: turn_to
//   lanes_*.wgsl: agreed
//   ordering.wgsl: sync_ops
//   round.wgsl: tasks_run, rounds_run
//   scan.wgsl: shuffle
//   state.wgsl: params, control, entries, lane, worker, faults, rolled
//   task.wgsl: tasks_spawned, tasks_unrolled
//   totals.wgsl: add_wide, add_signed, min_wide, max_wide, add_floats
//   worker_queue.wgsl: bottom, top

// The epochs that the worker has seen to their end, and the last in which its work-group ran a task.
const RECORD_EPOCHS = 0u;
// `is_holder`, and `earliest`.
const RECORD_HOLDING = 1u;
// The count of `free_frames`, and `stamp`.
const RECORD_JOINS = 2u;
// `frames_in_blocks`, and the count of `free_blocks`.
const RECORD_BLOCKS = 3u;
// Each ring's bottom and top.
const RECORD_RINGS = RECORD_FIELDS;
// Each total, exclusive-or its operation's identity.
const RECORD_TOTALS = RECORD_RINGS + RINGS;

/// @reach lane
fn record_of(owner: u32, field: u32) -> vec2u {
    return entries[FIRST_RECORD + owner * RECORD_QUADS + field].xy;
}

/// @reach lane
fn set_record(field: u32, value: vec2u) {
    entries[FIRST_RECORD + worker * RECORD_QUADS + field] = vec4u(value, 0u, 0u);
}

fn read_record(field: u32) -> vec2u {
    var value = vec2u();
    if lane == 0u { value = record_of(worker, field); }
    return vec2u(shuffle(value.x, 0u), shuffle(value.y, 0u));
}

fn write_record(field: u32, value: vec2u) {
    if lane == 0u { set_record(field, value); }
}

fn open_record() {
    unpark_ring();
    for (var number = 0u; number < rolled(RINGS); number++) {
        turn_to(number);
        let ends = read_record(RECORD_RINGS + number);
        bottom = ends.x;
        top = ends.y;
    }
    let holding = read_record(RECORD_HOLDING);
    is_holder = holding.x;
    earliest = holding.y;
    open_joins();
}

fn close_record(has_worked: bool) {
    if agreed(rounds_run != 0u || any(sync_ops != vec3u())) { add_totals(); }
    for (var number = 0u; number < rolled(RINGS); number++) {
        turn_to(number);
        write_record(RECORD_RINGS + number, vec2u(bottom, top));
    }
    close_joins();
    close_buckets();
    write_record(RECORD_HOLDING, vec2u(is_holder, earliest));
    check_loops_ran();
    if faults != 0u {
        atomicOr(&control[FAULTS], faults);
        atomicMax(&control[FAILURE_CODE], failure_code);
    }
    if lane == 0u {
        let before = record_of(worker, RECORD_EPOCHS);
        set_record(RECORD_EPOCHS, vec2u(before.x + 1u, select(before.y, params.epoch_number, has_worked)));
    }
}

fn combine(operation: u32, a: vec2u, b: vec2u) -> vec2u {
    if operation == OPERATION_SUM { return add_wide(a, b); }
    if SUMS_FLOATS && operation == OPERATION_FLOAT_SUM { return add_floats(a, b); }
    if SUMS_SIGNED && operation == OPERATION_SIGNED_SUM { return add_signed(a, b); }
    if SUMS_DOUBLES && operation == OPERATION_DOUBLE_SUM { return add_doubles(a, b); }
    return select(max_wide(a, b), min_wide(a, b), operation == OPERATION_MIN);
}

fn identity_of(operation: u32) -> vec2u {
    return vec2u(select(0u, ~0u, operation == OPERATION_MIN));
}

// Reduces each total over the lanes, and then into the record.
fn add_totals() {
    let once = select(vec4u(), vec4u(rounds_run, sync_ops), lane == 0u);
    for (var number = 0u; number < rolled(TOTALS); number++) {
        let operation = operation_of(number);
        var total = total_of(number, vec2u(tasks_run, tasks_unrolled), tasks_spawned, once);
        for (var stride = 1u; stride < rolled(LANES); stride *= 2u) {
            let other = vec2u(shuffle(total.x, lane ^ stride), shuffle(total.y, lane ^ stride));
            total = combine(operation, total, other);
        }
        if lane == 0u {
            let before = record_of(worker, RECORD_TOTALS + number) ^ identity_of(operation);
            set_record(RECORD_TOTALS + number, combine(operation, before, total) ^ identity_of(operation));
        }
    }
}

// A driver that has begun to cut loops short (see `quirks.rs`) cuts this one too.
fn check_loops_ran() {
    var witness = 0u;
    for (var trip = 0u; trip < params.two; trip++) { witness = witness * 3u + 1u; }
    faults |= select(FAULT_LOOP_CUT, 0u, witness == 4u);
}
