@group(0) @binding(0) var<storage, read_write> cells: array<u32>;

/// @range
fn square(i: u32) { cells[i] *= cells[i]; }

/// @task
fn sum(first: u32, end: u32) -> u32 {
    if end - first == 1 { return cells[first]; }
    let middle = (first + end) / 2;
    return sum(first, middle) + sum(middle, end);
}

/// @task
fn sum_of_squares() -> u32 {
    fork_square(arrayLength(&cells));
    wait_forks();
    return sum(0, arrayLength(&cells));
}
