/// @sum
fn checksum(value: u32) {}

// The tasks form a binary heap.
/// @range
fn visit(first: u32, index: u32) {
    checksum(steps_from(first + index));
    let child = 2u * (first + index) + 1u;
    spawn_visit(child, min(max(work.tasks, child) - child, 2u));
}
