// What a task can call, through the glue. Unlike the rest of the scheduler, this runs in one lane at a
// time, touches only that lane's variables, and leaves all talk between lanes until the task has returned.

var<private> staged: array<Entry, SPAWNS>;
var<private> staged_count: u32;
// Loop trips that the running task has made.
var<private> burnt: u32;
var<private> tasks_spawned: vec2u;
var<private> failure_code: u32;

fn stage(entry: Entry) {
    // A constant index keeps a lone entry in registers.
    if SPAWNS == 1u { staged[0] = entry; } else { staged[min(staged_count, SPAWNS - 1u)] = entry; }
    staged_count++;
    tasks_spawned = add_narrow(tasks_spawned, entry.end);
}

// Every loop of the program starts with `if out_of_fuel() { break; }`.
fn out_of_fuel() -> bool {
    burnt++;
    return burnt > params.fuel;
}

fn fail(code: u32) {
    faults |= FAULT_TASK;
    failure_code = max(failure_code, code);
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
