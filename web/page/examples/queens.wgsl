// Counts the ways to put n queens on a board of n by n squares, so that none attacks another.

/// @task
fn queens(n: u32) -> u32 {
    assert(n < 32);
    // Columns that are off the board count as attacked.
    return place(~0u << n, 0, 0);
}

// The arguments are the squares of this row that earlier queens attack: down, and along each diagonal.
/// @task
fn place(down: u32, left: u32, right: u32) -> u32 {
    if down == ~0u { return 1; }
    var count = 0u;
    for (var safe = ~(down | left | right); safe != 0; safe &= safe - 1) {
        let queen = safe & (0 - safe);
        count += place(down | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}
