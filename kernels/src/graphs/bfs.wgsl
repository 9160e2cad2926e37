// Breadth-first search. Whoever lowers a vertex's depth defers that vertex to the bucket of its new depth. A bucket of
// one level is a level-synchronous search. Within a wider one a depth may be lowered again, and its arcs tried again.

// A bucket spans 2 to this power of levels.
@group(0) @binding(0) var<uniform> bucket_bits: u32;
@group(0) @binding(1) var<storage> offsets: array<u32>;
@group(0) @binding(2) var<storage> targets: array<u32>;
@group(0) @binding(3) var<storage, read_write> distances: array<atomic<u32>>;

// A task tries up to PIECE arcs. A row of more than SHORT is left to a range, so that short rows share taskfronts.
const PIECE = 32u;
const SHORT = 8u;

/// @sum
fn relaxed(arcs: u32) {}

// `found` has a bit for each arc, from the arc `place` on, that has led to a vertex, and a task takes one of those
// vertices. So all that a task finds is one queue entry. If it has no bits, a task takes a piece of the vertex `place`.
/// @range
/// @oldest_first
fn relax(place: u32, found: u32, number: u32) {
    var vertex = place;
    var piece = number;
    if found != 0 {
        var bits = found;
        for (; piece != 0; piece--) { bits &= bits - 1; }
        vertex = targets[place + firstTrailingBit(bits)];
    }
    let first = offsets[vertex] + piece * PIECE;
    let left = offsets[vertex + 1] - first;
    if found != 0 && left > SHORT {
        spawn_relax(vertex, 0, (left + PIECE - 1) / PIECE);
    } else {
        try_arcs(first, min(left, PIECE), atomicLoad(&distances[vertex]) + 1);
    }
}

// Most arcs lower nothing. Sifting them first keeps the lanes together for those that may.
fn try_arcs(first: u32, count: u32, depth: u32) {
    relaxed(count);
    var found = 0u;
    for (var arc = 0u; arc < count; arc++) {
        found |= u32(depth < atomicLoad(&distances[targets[first + arc]])) << arc;
    }
    for (var bits = found; bits != 0; bits &= bits - 1) {
        let arc = firstTrailingBit(bits);
        found ^= u32(atomicMin(&distances[targets[first + arc]], depth) <= depth) << arc;
    }
    defer_relax(depth >> bucket_bits, first, found, countOneBits(found));
}
