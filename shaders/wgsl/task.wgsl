// What a task can call, through the glue. Unlike the rest of the scheduler, this runs in one lane at a
// time, touches only that lane's variables, and leaves all talk between lanes until the task has returned.
//
// Uses of the other files:
//   state.wgsl: params, faults
//   totals.wgsl: add_narrow
//   worker_queue.wgsl: tasks_in, only_if

// The entries that the running task has staged. A few are kept newest first, and shifted along as more come, so that
// every index is a constant and they stay in registers.
const SHIFTS_STAGED = SPAWNS <= 4u;
var<private> staged: array<Entry, SPAWNS>;
var<private> staged_count: u32;
// Loop trips that the running task has made.
var<private> fuel_used: u32;
var<private> tasks_spawned: vec2u;
// Those that have run inside other tasks, and so were never queued: see `src/unroll.rs`.
var<private> tasks_unrolled: u32;
// The records that it has added to outputs that return an index.
var<private> appended: u32;
// The blocks that it has been lent, and how many of those it has used: see `blocks.wgsl`.
var<private> lent_blocks: array<u32, max(BLOCKS_PER_TASK, 1u)>;
var<private> blocks_used: u32;

fn stage(entry: Entry) {
    stage_uncounted(entry);
    count_spawned(tasks_in(entry));
}

fn stage_uncounted(entry: Entry) {
    if SHIFTS_STAGED {
        if SPAWNS > 3u { staged[3u % SPAWNS] = staged[2u % SPAWNS]; }
        if SPAWNS > 2u { staged[2u % SPAWNS] = staged[1u % SPAWNS]; }
        if SPAWNS > 1u { staged[1u % SPAWNS] = staged[0]; }
        staged[0] = entry;
    } else {
        staged[min(staged_count, SPAWNS - 1u)] = entry;
    }
    staged_count++;
}

fn clear_staged() {
    if SHIFTS_STAGED { staged = array<Entry, SPAWNS>(); }
    staged_count = 0u;
}

// The staged entry of this `age`, or an empty one. The newest has age 0.
fn staged_at(age: u32) -> Entry {
    if !SHIFTS_STAGED { return only_if(staged[min(staged_count - 1u - age, SPAWNS - 1u)], age < staged_count); }
    var entry = staged[0];
    if SPAWNS > 1u && age == 1u { entry = staged[1u % SPAWNS]; }
    if SPAWNS > 2u && age == 2u { entry = staged[2u % SPAWNS]; }
    if SPAWNS > 3u && age == 3u { entry = staged[3u % SPAWNS]; }
    return entry;
}

// Emitted records count too, and a continuation counts from when it is named.
fn count_spawned(tasks: u32) {
    tasks_spawned = add_narrow(tasks_spawned, tasks);
}

fn count_record() {
    appended++;
}

// Every loop of the program starts with `if out_of_fuel(line) { blame_loop(line); break; }`.
fn out_of_fuel(line: u32) -> bool {
    fuel_used++;
    return fuel_used > params.fuel;
}

fn stop() {
    faults |= FAULT_STOP;
}
