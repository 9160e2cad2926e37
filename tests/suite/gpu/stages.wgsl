// Root i defers 8 tasks to the bucket of stage i % 6, and each of those a child to a bucket that has passed. A task
// fails unless every earlier stage has ended, and no later one has started.

@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>, 6>;

const BUCKETS = array(0u, 1u, 2u, 300u, 1u << 20u, 0xffffffffu);

/// @fail
fn out_of_turn(stage: u32) {}

/// @range
/// @oldest_first
fn step(stage: u32, whole: u32, generation: u32, index: u32) {
    if generation == 0 {
        defer_step(BUCKETS[index % 6], index % 6, whole, 1, 8);
    } else {
        for (var other = 0u; other < 6; other++) {
            if other != stage && atomicLoad(&counts[other]) != select(0, whole, other < stage) { out_of_turn(stage); }
        }
        atomicAdd(&counts[stage], 1);
        defer_step(0, stage, whole, 2, u32(generation == 1));
    }
}
