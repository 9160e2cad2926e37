// Delta-stepping on a partitioned graph. An arc sends its target's owner a distance. If that shortens the vertex's
// own, the owner defers the vertex's arcs to the bucket of the new distance.
// It uses the graph of `rows.wgsl`, and `Length`, `along` and `bucket` of `whole.wgsl` or of `fractional.wgsl`.

// The first buckets span 2 to this power of distances.
@group(0) @binding(0) var<uniform> bucket_bits: i32;
/// @partition entries offsets
@group(0) @binding(1) var<storage> weights: array<Length>;
/// @partition rows offsets
@group(0) @binding(2) var<storage, read_write> distances: array<atomic<Length>>;
// The least distance that this device has sent to each vertex.
/// @cache
@group(0) @binding(3) var<storage, read_write> sent: array<atomic<Length>>;

/// @sum
fn relaxed(arcs: u32) {}

/// @task
/// @oldest_first
/// @affinity distances[vertex]
fn reach(vertex: u32, distance: Length) {
    if distance < atomicMin(&distances[vertex], distance) { defer_expand(bucket(distance), vertex, distance); }
}

/// @task
/// @oldest_first
/// @affinity distances[vertex]
fn expand(vertex: u32, distance: Length) {
    if distance == atomicLoad(&distances[vertex]) {
        relaxed(degrees[vertex]);
        spawn_relax(offsets[vertex], distance, degrees[vertex]);
    }
}

/// @range
/// @oldest_first
/// @affinity targets[first]
fn relax(first: u32, distance: Length, arc: u32) {
    let next = targets[first + arc];
    let further = along(first + arc, distance);
    if further < atomicLoad(&sent[next]) && further < atomicMin(&sent[next], further) {
        spawn_reach(next, further);
    }
}
