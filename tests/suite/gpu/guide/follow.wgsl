/// @partition blocks
@group(0) @binding(0) var<storage> next: array<u32>;

/// @task
/// @affinity next[cell]
fn follow(cell: u32, steps: u32) -> u32 {
    if steps == 0 { return cell; }
    return follow(next[cell], steps - 1);
}
