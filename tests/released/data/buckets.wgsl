// Each bucket reads a row of cells that the one before it wrote.
override ROWS = 8u;
const WIDTH = 64u;
@group(0) @binding(0) var<storage> rule: array<u32, 3>;
@group(1) @binding(4) var<storage, read_write> cells: array<array<u32, WIDTH>, 2>;

/// @sum
fn total(value: vec2u) {}

/// @max
fn largest(value: u32) {}

/// @sum
fn halves(value: f32) {}

/// @emit
fn round_number(row: u32, column: u32) {}

/// @argmin
fn least(value: u32, row: u32, column: u32) {}

/// @range
/// @oldest_first
fn cell(row: u32, column: u32) {
    var value = column + row;
    for (var i = 0u; i < 3; i++) { value += rule[i] * cells[row % 2][(column + i) % WIDTH]; }
    cells[1 - row % 2][column] = value;
    total(vec2u(value, 0));
    largest(value);
    halves(0.5);
    if value % 5000 == 0 { round_number(row, column); }
    if row > 20 { least(value, row, column); }
    if column == 0 && row + 1 < ROWS { defer_cell(row + 1, row + 1, WIDTH); }
}
