/// @sum
fn solutions(count: u32) {}

// Puts a queen on one of the safe squares of a row. The arguments are the squares that earlier queens attack: down,
// and along each diagonal. Columns that are off the board count as attacked.
/// @range
fn place(down: u32, left: u32, right: u32, choice: u32) {
    var safe = ~(down | left | right);
    for (var skipped = 0u; skipped < choice; skipped++) { safe &= safe - 1; }
    let queen = safe & (0u - safe);
    let next = vec3u(down | queen, (left | queen) << 1, (right | queen) >> 1);
    solutions(u32(next.x == ~0u));
    spawn_place(next.x, next.y, next.z, countOneBits(~(next.x | next.y | next.z)));
}
