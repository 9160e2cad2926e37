// As `mix` in `mod.rs`.

@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage> b: array<u32>;
@group(0) @binding(2) var<storage, read_write> cells: array<u32>;
// A salt, and a factor for what the cells hold.
@group(0) @binding(3) var<uniform> parameters: vec2u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= arrayLength(&cells) { return; }
    let sum = cells[i] * parameters.y + 3 * a[i % arrayLength(&a)] + 5 * b[i % arrayLength(&b)] + parameters.x + i;
    cells[i] = sum ^ (sum >> 7);
}
