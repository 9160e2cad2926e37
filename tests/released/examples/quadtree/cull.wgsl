// Walks the quadtree of a map. A cell outside the view's circle is culled, one that is small enough for its distance
// from the eye is emitted, and any other is split. All of it is in integers, so that a CPU can get the same set.

struct View {
    eye: vec2i,
    range: i32,
    // A cell is split while it is nearer than this many of its own sides.
    detail: i32,
}

struct Cell { corner: vec2i, side: i32 }

@group(0) @binding(0) var<uniform> view: View;

/// @emit
fn tile(cell: Cell) {}

/// @range
fn visit(parent: Cell, quarter: u32) {
    let side = parent.side / 2;
    let cell = Cell(parent.corner + side * vec2i(i32(quarter % 2), i32(quarter / 2)), side);
    let gap = view.eye - clamp(view.eye, cell.corner, cell.corner + side);
    if dot(gap, gap) > view.range * view.range { return; }
    if side > 8 && max(abs(gap.x), abs(gap.y)) < view.detail * side { spawn_visit(cell, 4); } else { tile(cell); }
}

// The application's list of chunks is a buffer of these arguments.
/// @task
fn chunk(cell: Cell) {
    spawn_visit(cell, 4);
}
