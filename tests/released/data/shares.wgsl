@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;

/// @max
fn largest(percent: u32) {}

/// @range
fn count(i: u32) {
    atomicAdd(&total, i);
    defer_divide(1, i);
}

// Every `count` has ended by now.
/// @task
fn divide(i: u32) { largest(100 * i / atomicLoad(&total)); }
