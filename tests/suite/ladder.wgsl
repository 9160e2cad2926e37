// A thin chain that opens into a wide tree, and then does so again in a later bucket. As `Ladder` in `ladder.rs`.

/// @sum
fn total(part: u32) {}

/// @emit
fn rung(number: u32) {}

/// @argmax
fn highest(score: u32, bucket: u32) {}

/// @task
fn climb(left: u32, length: u32, bucket: u32) {
    if left > 0 {
        spawn_climb(left - 1, length, bucket);
    } else {
        rung(bucket);
        spawn_fan(bucket, 7, 5);
        if bucket < 2 { defer_climb(bucket + 1, length, length, bucket + 1); }
    }
}

/// @range
fn fan(path: u32, depth: u32, i: u32) {
    let own = 5 * path + i;
    if depth > 0 {
        spawn_fan(own, depth - 1, 5);
    } else {
        total(own);
        highest(own * 2654435761u, path);
    }
}
