// Joins of several shapes: forks beside plain arguments, a forked range, a tail call and a struct as a result.
@group(0) @binding(0) var<storage, read_write> visits: array<atomic<u32>, 16>;

struct Tally { hash: u32, leaves: vec2u }

/// @emit
fn rare(path: u32, depth: i32) {}

/// @task
fn node(path: u32, depth: i32) -> Tally {
    atomicAdd(&visits[depth], 1);
    if path % 4099 == 0 { rare(path, depth); }
    if depth == 0 { return Tally(path, vec2u(1, path & 1)); }
    if path % 3 == 0 { return join_mix(path, fork_child(path, depth, 2 + path % 4, Tally()), fork_node(~path, 0)); }
    if path % 7 == 0 { return join_node(path + 1, depth - 1); }
    return join_mix(7, fork_node(5 * path + 1, depth - 1), fork_node(path * path + 2, depth - 1));
}

/// @range
/// @combine add
fn child(path: u32, depth: i32, i: u32) -> Tally { return join_node(31 * path + i, depth - 1); }

/// @task
fn add(a: Tally, b: Tally) -> Tally { return Tally(a.hash + b.hash, a.leaves + b.leaves); }

/// @task
fn mix(salt: u32, a: Tally, b: Tally) -> Tally { return Tally(a.hash * 33 + (b.hash ^ salt), a.leaves + b.leaves); }
