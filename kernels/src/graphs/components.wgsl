// Weak components by a concurrent union-find. A vertex's parent is never a greater vertex, so the links make trees,
// and each tree's root is its least vertex.

@group(0) @binding(0) var<storage> sources: array<u32>;
@group(0) @binding(1) var<storage> targets: array<u32>;
@group(0) @binding(2) var<storage, read_write> parents: array<atomic<u32>>;

// A path may be as long as the graph, so a task climbs this far and then leaves the rest to another.
const CLIMB = 64u;

/// @range
fn visit(arc: u32) {
    unite(sources[arc], targets[arc]);
}

/// @task
fn unite(a: u32, b: u32) {
    var low = min(a, b);
    var high = max(a, b);
    for (var step = 0u; step < CLIMB && low != high; step++) {
        var above = atomicLoad(&parents[high]);
        if above == high {
            if atomicCompareExchangeWeak(&parents[high], high, low).exchanged { return; }
        } else {
            // Halves the path. Any vertex of the same tree that is less than this one will do as its parent.
            let parent = above;
            above = atomicLoad(&parents[parent]);
            if above != parent { atomicStore(&parents[high], above); }
        }
        high = max(above, low);
        low = min(above, low);
    }
    if low != high { spawn_unite(low, high); }
}
