// Alpha-beta on a game of seeded scores. The eldest child is searched first, and its brothers at once.

fn child(seed: u32, nth: u32) -> u32 { return ((seed ^ (seed >> 15)) + nth) * 0x2c1b3c6d + 1; }

/// @task
fn search(depth: u32, seed: u32, low: i32, beta: i32) -> i32 {
    if depth == 0 { return i32(seed >> 22) - 512; }
    let alpha = max(low, -search(depth - 1, child(seed, 0), -beta, -low));
    if alpha >= beta { return alpha; }
    return fork_brother(beta, alpha, depth - 1, seed, (seed >> 16) % 12, alpha);
}

/// @range
/// @combine better
/// @until refutes
fn brother(beta: i32, alpha: i32, depth: u32, seed: u32, nth: u32) -> i32 {
    return max(alpha, -search(depth, child(seed, nth + 1), -beta, -alpha));
}

/// @task
fn better(a: i32, b: i32) -> i32 { return max(a, b); }

fn refutes(score: i32, beta: i32) -> bool { return score >= beta; }

/// @task
fn play(depth: u32, seed: u32) -> i32 { return search(depth, seed, -999, 999); }
