// Walks from each cell along the links, and counts the visits to each cell. Every step is a call to the owner of the next cell.

/// @partition blocks
@group(0) @binding(0) var<storage> links: array<u32>;
/// @partition blocks
@group(0) @binding(1) var<storage, read_write> visits: array<atomic<u32>>;
/// @partition blocks
@group(0) @binding(2) var<storage, read_write> ends: array<u32>;

/// @task
/// @affinity links[cell]
fn walk(steps: u32, cell: u32) -> u32 {
    if steps == 0 { return cell; }
    let end = walk(steps - 1, links[cell]);
    // This runs with the owner too, once the call has come back.
    atomicAdd(&visits[cell], 1);
    return end;
}

/// @task
/// @affinity ends[cell]
fn note(cell: u32, end: u32) { ends[cell] = end + arrayLength(&ends); }

/// @range
/// @combine add
/// @affinity links[cell]
fn start(steps: u32, cell: u32) -> u32 {
    let end = walk(steps, links[cell]);
    spawn_note(arrayLength(&links) - 1 - cell, end);
    return end;
}

/// @task
fn add(a: u32, b: u32) -> u32 { return a * 3 + b; }

/// @task
fn all(steps: u32) -> u32 { return fork_start(steps, arrayLength(&links), 0); }
