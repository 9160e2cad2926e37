/// @task
fn any_factor(n: u64) -> u32 { return fork_trial(n, 1u << 20, 0); }

/// @range
/// @combine larger
/// @until is_found
fn trial(n: u64, i: u32) -> u32 { return select(0, i + 2, n % u64(i + 2) == 0); }

/// @task
fn larger(a: u32, b: u32) -> u32 { return max(a, b); }

fn is_found(factor: u32) -> bool { return factor != 0; }
