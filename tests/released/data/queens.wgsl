override N = 8u;

/// @sum
fn tried(squares: u32) {}

/// @emit
fn solution(columns: u32) {}

/// @stop
fn enough() {}

// Tries one square of a row. `columns` has a hexadecimal digit for each earlier queen.
/// @range
fn place(row: u32, columns: u32, wants_all: u32, column: u32) {
    tried(1);
    for (var back = 1u; back <= row; back++) {
        let other = (columns >> (4 * back - 4)) & 15;
        if other == column || other + back == column || column + back == other { return; }
    }
    if row + 1 < N {
        spawn_place(row + 1, columns * 16 + column, wants_all, N);
    } else {
        solution(columns * 16 + column);
        if wants_all == 0 { enough(); }
    }
}
