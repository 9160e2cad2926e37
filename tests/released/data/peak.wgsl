@group(0) @binding(0) var<storage> heights: array<f32>;

struct Peak { height: f32, place: u32 }

/// @task
fn highest() -> Peak {
    return join_higher(Peak(0, 0), fork_sample(arrayLength(&heights), Peak()));
}

/// @range
/// @combine higher
fn sample(place: u32) -> Peak { return Peak(heights[place], place); }

/// @task
fn higher(a: Peak, b: Peak) -> Peak {
    if b.height > a.height { return b; }
    return a;
}
