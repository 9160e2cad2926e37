// Weak components, by uniting the ends of every arc. It uses `climb` of `union_find.wgsl`.

@group(0) @binding(0) var<storage> sources: array<u32>;
@group(0) @binding(1) var<storage> targets: array<u32>;
@group(0) @binding(2) var<storage, read_write> parents: array<atomic<u32>>;

/// @range
fn visit(arc: u32) {
    unite(sources[arc], targets[arc]);
}

/// @task
fn unite(a: u32, b: u32) {
    let end = climb(a, b);
    if !end.is_linked && end.low != end.high { spawn_unite(end.low, end.high); }
}
