// One step of the stencil on the right half. `old` starts one cell before `next` does, and the last cell stays as it is.

@group(0) @binding(0) var<storage> old: array<u32>;
@group(0) @binding(1) var<storage, read_write> next: array<u32>;

@compute @workgroup_size(256)
fn step(@builtin(global_invocation_id) id: vec3u) {
    let cell = id.x;
    let last = arrayLength(&next) - 1;
    if cell < last { next[cell] = old[cell] + 3 * old[cell + 1] + old[cell + 2]; }
    if cell == last { next[cell] = old[cell + 1]; }
}
