// One dispatch is one task, cut into `work.tasks` chains of `work.grain` steps.

@group(0) @binding(1) var<storage, read_write> checksums: array<atomic<u32>, 4096>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < work.tasks {
        atomicAdd(&checksums[id.x % 4096u], steps_from(id.x));
    }
}
