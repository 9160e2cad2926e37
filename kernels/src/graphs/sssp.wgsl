// Shortest paths by Meyer and Sanders's delta-stepping. Whoever shortens a vertex's distance defers that vertex's arcs
// to the bucket of the new distance. Any order gives the right answer; this one keeps the work near Dijkstra's.
// It uses `Length`, `along` and `bucket` of `whole.wgsl`, or of `fractional.wgsl`.

// The first buckets span 2 to this power of distances.
@group(0) @binding(0) var<uniform> bucket_bits: i32;
@group(0) @binding(1) var<storage> offsets: array<u32>;
@group(0) @binding(2) var<storage> targets: array<u32>;
@group(0) @binding(3) var<storage> weights: array<Length>;
@group(0) @binding(4) var<storage, read_write> distances: array<atomic<Length>>;

// The arcs that one task tries.
const PIECE = 8u;

/// @sum
fn relaxed(arcs: u32) {}

/// @range
/// @oldest_first
/// @spawns 8
fn relax(vertex: u32, distance: Length, piece: u32) {
    if atomicLoad(&distances[vertex]) < distance { return; }
    let first = offsets[vertex] + piece * PIECE;
    let count = min(offsets[vertex + 1] - first, PIECE);
    relaxed(count);

    // Most arcs shorten nothing. Sifting them first keeps the lanes together for those that may.
    var hopeful = 0u;
    for (var arc = 0u; arc < count; arc++) {
        hopeful |= u32(along(first + arc, distance) < atomicLoad(&distances[targets[first + arc]])) << arc;
    }
    for (; hopeful != 0; hopeful &= hopeful - 1) {
        let arc = first + firstTrailingBit(hopeful);
        let next = targets[arc];
        let further = along(arc, distance);
        let pieces = (offsets[next + 1] - offsets[next] + PIECE - 1) / PIECE;
        if further < atomicMin(&distances[next], further) { defer_relax(bucket(further), next, further, pieces); }
    }
}
