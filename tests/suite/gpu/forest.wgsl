// Every verb at once. A value is the map x -> a x + b as (a, b), so that the order of two values shows in their join.

/// @emit
fn seen(seed: u32, depth: u32) {}

/// @sum
fn weight(grams: f32) {}

/// @max
fn heaviest(grams: f32) {}

fn hash(x: u32) -> u32 {
    let y = (x ^ (x >> 15)) * 0x2c1b3c6du + 1;
    return y ^ (y >> 13);
}

/// @task
fn compose(f: vec2u, g: vec2u) -> vec2u { return vec2u(f.x * g.x, f.y * g.x + g.y); }

/// @task
fn compose_three(f: vec2u, g: vec2u, h: vec2u) -> vec2u { return join_compose(compose(f, g), h); }

/// @task
fn chain(depth: u32) -> vec2u {
    if depth == 0 { return vec2u(1, 0); }
    return join_compose_three(vec2u(1, depth), fork_chain(0), fork_chain(depth - 1));
}

/// @task
fn leaves(count: u32) -> vec2u { return join_compose(vec2u(1, 0), fork_leaf(count, vec2u(1, 7))); }

/// @range
/// @combine compose
fn leaf(index: u32) -> vec2u { return vec2u(1, index); }

/// @range
/// @combine compose
fn grow(family: u32, depth: u32, index: u32) -> vec2u {
    let seed = hash(family + index);
    let own = vec2u(seed | 1, seed >> 8);
    if depth == 0 {
        seen(seed, depth);
        weight(f32(seed % 1000) - 0.25);
        heaviest(-f32(seed % 1000000));
        return own;
    }
    if seed % 8 == 0 { spawn_grow(~seed, depth - 1, 2); }
    if seed % 3 == 0 {
        return join_compose_three(fork_chain(seed % 4), fork_grow(seed, depth - 1, 1, own), fork_grow(seed + 9, depth - 1, 2, own));
    }
    return join_compose(fork_grow(seed, depth - 1, seed % 7, own), own);
}
