// Joins of ranges, some of them empty, with spawns beside them. A value is the map x -> a x + b as (a, b), so that a
// result in the wrong place shows. As `Braid` in `moves.rs`.

/// @emit
fn seen(seed: u32) {}

/// @sum
fn weight(grams: f32) {}

/// @task
fn compose(f: vec2u, g: vec2u) -> vec2u { return vec2u(f.x * g.x, f.y * g.x + g.y); }

/// @range
/// @combine compose
fn grow(family: u32, depth: u32, index: u32) -> vec2u {
    let seed = ((family ^ (family >> 15)) + index) * 0x2c1b3c6du + 1;
    let own = vec2u(seed | 1, seed >> 8);
    if depth == 0 {
        if seed >> 26 == 0 { seen(seed); }
        weight(0.5);
        return own;
    }
    if seed >> 29 == 0 { spawn_grow(~seed, depth - 1, 2); }
    return join_compose(fork_grow(seed, depth - 1, (seed >> 16) % 7, own), own.yx | vec2u(1));
}
