// The length of the road from town a to town b is at `N * a + b`.
@group(0) @binding(0) var<storage> roads: array<u32>;
const N = 4u;

/// @argmin
fn shortest(length: u32, towns: u32) {}

// Goes on to `town`. `towns` has a hexadecimal digit for each so far, and `seen` a bit.
/// @range
fn drive(so_far: u32, towns: u32, seen: u32, town: u32) {
    let length = so_far + roads[N * (towns & 15) + town];
    if (seen >> town) % 2 == 1 || length >= bound_shortest() { return; }
    if countOneBits(seen) + 1 == N {
        shortest(length, towns * 16 + town);
    } else {
        spawn_drive(length, towns * 16 + town, seen | (1u << town), N);
    }
}
