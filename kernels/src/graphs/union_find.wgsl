
// A concurrent union-find in the buffer `parents`. A vertex's parent is never a greater vertex, so the links make trees,
// and each tree's root is its least vertex.

// A path may be as long as the graph, so a task climbs this far and then leaves the rest to another.
const CLIMB = 64u;

// Where a climb has ended. Unless it has linked the two vertices, or they are the same, they are still to be united.
struct Climb { low: u32, high: u32, is_linked: bool }

fn climb(a: u32, b: u32) -> Climb {
    var low = min(a, b);
    var high = max(a, b);
    for (var step = 0u; step < CLIMB && low != high; step++) {
        var above = atomicLoad(&parents[high]);
        if above == high {
            if atomicCompareExchangeWeak(&parents[high], high, low).exchanged { return Climb(low, high, true); }
        } else {
            // Halves the path. Any vertex of the same tree that is less than this one will do as its parent.
            let parent = above;
            above = atomicLoad(&parents[parent]);
            if above != parent { atomicStore(&parents[high], above); }
        }
        high = max(above, low);
        low = min(above, low);
    }
    return Climb(low, high, false);
}
