// A tree of tasks that talk only through ordinary stores. Task n writes cell n, and then walks to the root
// by the cells that its ancestors wrote, on whatever lanes and work-groups they ran.

// Of a task that has run: (its parent + 1, its seal). Zero before that.
@group(0) @binding(0) var<storage, read_write> cells: array<vec2u>;

/// @sum
fn stale(count: u32) {}

/// @sum
fn ancestors_seen(count: u32) {}

fn seal(id: u32) -> u32 {
    return (id * 0x9e3779b1u) | 1u;
}

// The tasks from `id` up to `id + size` are this one and its descendants.
/// @task
fn relay(id: u32, size: u32, parent: u32, depth: u32) {
    cells[id] = vec2u(parent + 1u, seal(id));

    var ancestor = parent;
    var seen = 0u;
    for (; seen < depth; seen++) {
        let cell = cells[ancestor];
        if cell.y != seal(ancestor) || cell.x == 0u { break; }
        ancestor = cell.x - 1u;
    }
    ancestors_seen(seen);
    stale(u32(seen != depth));

    // An uneven split keeps workers running dry, and so keeps tasks moving.
    let small = (size - 1u) / 3u;
    let large = size - 1u - small;
    if large != 0u { spawn_relay(id + 1u, large, id, depth + 1u); }
    if small != 0u { spawn_relay(id + 1u + large, small, id, depth + 1u); }
}
