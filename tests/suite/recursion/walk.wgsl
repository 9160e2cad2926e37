// A wait of each kind: in a loop that accumulates, in order, and for tasks with no result.

/// @sum
fn visited(count: u32) {}

/// @range
fn mark(depth: u32, i: u32) { if i == 1 && depth > 0 { visit(depth - 1); } }

/// @task
fn visit(depth: u32) {
    visited(1);
    fork_mark(depth, 3);
}

/// @task
fn walk(depth: u32, seed: u32) -> u32 {
    if depth == 0 { return seed; }
    var total = walk(depth - 1, seed + 1);
    if total % 3 == 0 { visit(depth); }
    let next = total % 16;
    for (var i = 0u; i < 5; i++) {
        if (next + i) % 3 != 0 { total += (i + 1) * walk(depth - 1, next + i); }
    }
    return total;
}
