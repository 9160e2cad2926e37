// Weak components of a partitioned graph. Each device puts its own arcs through a union-find of its own, and so drops
// all but a forest of them. It sends each link of that forest to the owners, who keep one forest together.
// It uses the graph of `rows.wgsl`, and `climb` of `union_find.wgsl`.

// The forest of the links that this device has sent.
/// @cache
@group(0) @binding(0) var<storage, read_write> parents: array<atomic<u32>>;
// Each vertex's parent in the forest of all the links. It is never a greater vertex.
/// @partition rows offsets
@group(0) @binding(1) var<storage, read_write> links: array<atomic<u32>>;

// Links that are on their way take memory. So the vertices go in waves, each a bucket that has blocks from all the owners.
const WAVES = 256u;
const BLOCK = 256u;

/// @task
fn start(wave: u32) {
    spawn_deal(wave, (arrayLength(&links) + WAVES * BLOCK - 1) / (WAVES * BLOCK));
    if wave + 1 < WAVES && (wave + 1) * BLOCK < arrayLength(&links) { defer_start(wave + 1, wave + 1); }
}

/// @range
fn deal(wave: u32, number: u32) {
    let first = (number * WAVES + wave) * BLOCK;
    if first < arrayLength(&links) { spawn_visit_block(first, min(arrayLength(&links) - first, BLOCK)); }
}

// A block may have two owners.
/// @range
/// @affinity links[first]
fn visit_block(first: u32, place: u32) {
    if offsets[first + place] != offsets[first + place + 1] { spawn_visit(first + place); }
}

/// @task
/// @affinity links[vertex]
fn visit(vertex: u32) {
    spawn_follow(vertex, degrees[vertex]);
}

/// @range
/// @affinity links[vertex]
fn follow(vertex: u32, arc: u32) {
    unite(vertex, targets[offsets[vertex] + arc]);
}

/// @task
fn unite(a: u32, b: u32) {
    let end = climb(a, b);
    if end.is_linked {
        spawn_link(end.high, end.low);
    } else if end.low != end.high {
        spawn_unite(end.low, end.high);
    }
}

// `high` keeps the lesser of `low` and its parent, and those two are linked in turn. Both are less than it, so this ends.
/// @task
/// @affinity links[high]
fn link(high: u32, low: u32) {
    let parent = atomicMin(&links[high], low);
    if parent != high && parent != low { spawn_link(max(parent, low), min(parent, low)); }
}
