// Hashes, and nothing else. Each invocation follows one chain of children.

@group(0) @binding(0) var<uniform> steps: u32;
// The first invocation's last state, which the host checks, and a word that keeps the others' work alive.
@group(0) @binding(1) var<storage, read_write> result: array<u32, 6>;

@compute @workgroup_size(128)
fn hash_only(@builtin(global_invocation_id) id: vec3u) {
    var state = State(id.x, 0u, 0u, 0u, 0u);
    for (var index = 0u; index < steps; index++) { state = sha1_child(state, index); }
    if id.x == 0u {
        for (var word = 0u; word < 5u; word++) { result[word] = state[word]; }
    } else if (state[0] | state[1] | state[2] | state[3] | state[4]) == 0u {
        result[5] = id.x;
    }
}
