// What a task can call, through the glue. Unlike the rest of the scheduler, this runs in one lane at a
// time, touches only that lane's variables, and leaves all talk between lanes until the task has returned.
//
// Uses of the other files:
//   state.wgsl: params, faults, hidden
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
var<private> failure_code: u32;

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

// Every loop of the program starts with `if out_of_fuel() { break; }`.
fn out_of_fuel() -> bool {
    fuel_used++;
    return fuel_used > params.fuel;
}

fn fail(code: u32) {
    faults |= FAULT_TASK;
    failure_code = max(failure_code, code);
}

fn stop() {
    faults |= FAULT_STOP;
}

// 64-bit reductions, as (low, high). The narrow forms are for those that are only ever given 32 bits.

fn add_narrow(total: vec2u, value: u32) -> vec2u {
    let low = total.x + value;
    return vec2u(low, total.y + u32(low < value));
}

fn min_narrow(least: vec2u, value: u32) -> vec2u {
    return vec2u(min(least.x, value), 0u);
}

fn max_narrow(most: vec2u, value: u32) -> vec2u {
    return vec2u(max(most.x, value), 0u);
}

fn is_below(a: vec2u, b: vec2u) -> bool {
    return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn add_wide(total: vec2u, value: vec2u) -> vec2u {
    let sum = add_narrow(total, value.x) + vec2u(0u, value.y);
    faults |= select(0u, FAULT_OVERFLOW, is_below(sum, value));
    return sum;
}

fn min_wide(least: vec2u, value: vec2u) -> vec2u {
    return select(least, value, is_below(value, least));
}

fn max_wide(most: vec2u, value: vec2u) -> vec2u {
    return select(most, value, is_below(most, value));
}

// A float sum is a float and what rounding has lost from it. A float minimum or maximum is that of a key.

// Hides a value from compilers, which may take floats for real numbers.
fn rounded(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ hidden(0u));
}

fn add_floats(total: vec2u, value: vec2u) -> vec2u {
    let a = bitcast<vec2f>(total);
    let b = bitcast<vec2f>(value);
    let sum = rounded(a.x + b.x);
    let from_b = rounded(sum - a.x);
    let lost = rounded(rounded(a.x - rounded(sum - from_b)) + rounded(b.x - from_b)) + a.y + b.y;
    let is_finite = (bitcast<u32>(sum) & 0x7f800000u) != 0x7f800000u;
    let high = rounded(sum + select(0.0, lost, is_finite));
    return bitcast<vec2u>(vec2f(high, select(0.0, lost - rounded(high - sum), is_finite)));
}

// A NaN of either sign gets the key that wins.
fn key_of(value: f32, winner: u32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits ^ select(0x80000000u, 0xffffffffu, bits >= 0x80000000u), winner, (bits << 1u) > 0xff000000u);
}
