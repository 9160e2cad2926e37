// One step of the stencil on one tile, as `step` in `hints.rs`. `old` has one cell more than `next` at each end.

@group(0) @binding(0) var<storage> old: array<u32>;
@group(0) @binding(1) var<storage, read_write> next: array<u32>;
@group(0) @binding(2) var<uniform> rounds: u32;

@compute @workgroup_size(256)
fn step(@builtin(global_invocation_id) id: vec3u) {
    let cell = id.x;
    if cell >= arrayLength(&next) { return; }
    var value = old[cell] + 3 * old[cell + 1] + old[cell + 2];
    for (var round = 0u; round < rounds; round++) { value = (value ^ (value >> 15)) * 0x2c1b3c6du; }
    next[cell] = value;
}
