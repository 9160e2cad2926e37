// Breadth-first search of a partitioned graph. An arc sends its target's owner a depth, in the bucket of that depth. If
// that lowers the vertex's own, the owner tries the vertex's arcs. It uses the graph of `rows.wgsl`.
//
// The first levels of a skewed graph are so wide that a task for each vertex would cost more than the arcs do. So there a
// device gathers its finds in its cache, and in a bucket between two levels it sends one task for each group of vertices.
//
// A snapshot may reset the cache, and lose what was gathered. But a `flush` is deferred each time that a group becomes due,
// and each `flush` clears one that is. So after a loss there are more of those tasks than due groups, and one finds its
// group clear. That one has all the level's arcs tried again, with nothing gathered, before the next level starts.

// For 128 consecutive vertices.
struct Group {
    // A bit for each that this device has gathered or sent, with a depth that none of its later tasks can beat.
    known: array<atomic<u32>, 4>,
    gathered: array<atomic<u32>, 4>,
    is_due: atomic<u32>,
}

struct Cache {
    // The greatest depth that this device has had sent again.
    repeated: atomic<u32>,
    groups: array<Group>,
}

/// @partition rows offsets
@group(0) @binding(0) var<storage, read_write> distances: array<atomic<u32>>;
/// @cache
@group(0) @binding(1) var<storage, read_write> cache: Cache;

const GROUP = 128u;
// The depths up to this are gathered.
const GATHERED = 16u;
// The depths below this have a bucket each. Later buckets double in width every 512, so a long path needs few.
const NARROW = 1024u;

/// @sum
fn relaxed(arcs: u32) {}

// It is even, which leaves the one before it for `flush`.
fn bucket(depth: u32) -> u32 {
    let doublings = firstLeadingBit(depth | (NARROW / 2)) - firstLeadingBit(NARROW / 2);
    return NARROW * doublings + 2 * (depth >> doublings);
}

/// @task
/// @oldest_first
/// @affinity distances[vertex]
fn reach(vertex: u32, depth: u32) {
    if depth < atomicMin(&distances[vertex], depth) {
        relaxed(degrees[vertex]);
        spawn_relax(offsets[vertex], depth + 1, depth < GATHERED, degrees[vertex]);
    }
}

/// @range
/// @affinity targets[first]
fn relax(first: u32, depth: u32, gathers: bool, arc: u32) {
    let next = targets[first + arc];
    let group = &cache.groups[next / GROUP];
    let word = next % GROUP / 32;
    let bit = 1u << (next % 32);
    if (atomicLoad(&group.known[word]) & bit) != 0 { return; }
    // In a wider bucket a task with a lesser depth may be yet to come.
    if depth <= NARROW && (atomicOr(&group.known[word], bit) & bit) != 0 { return; }
    if !gathers {
        defer_reach(bucket(depth), next, depth);
        return;
    }
    atomicOr(&group.gathered[word], bit);
    if atomicOr(&group.is_due, 1u) == 0 { defer_flush(bucket(depth) - 1, first, next / GROUP, depth); }
}

// `entry` brings it back to the device that has gathered.
/// @task
/// @affinity targets[entry]
fn flush(entry: u32, number: u32, depth: u32) {
    let group = &cache.groups[number];
    if atomicExchange(&group.is_due, 0u) != 0 {
        var bits = vec4u();
        for (var word = 0; word < 4; word++) { bits[word] = atomicExchange(&group.gathered[word], 0u); }
        defer_unpack(bucket(depth), number * GROUP, depth, bits, GROUP);
    } else if atomicMax(&cache.repeated, depth) < depth {
        spawn_repeat(depth, arrayLength(&distances));
    }
}

/// @range
/// @oldest_first
/// @affinity distances[first]
fn unpack(first: u32, depth: u32, bits: vec4u, place: u32) {
    if (bits[place / 32] >> (place % 32)) % 2 == 1 { spawn_reach(first + place, depth); }
}

/// @range
/// @affinity distances[vertex]
fn repeat(depth: u32, vertex: u32) {
    if atomicLoad(&distances[vertex]) == depth - 1 { spawn_relax(offsets[vertex], depth, false, degrees[vertex]); }
}
