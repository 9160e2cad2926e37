// The counts of a profile. Each of the user's tasks has PROFILE_COUNTS of 64 bits in `control`: its calls, the lanes that have run a part
// of it, the lanes of those taskfronts, and the operations of their slowest lanes.
//
// Uses of the other files:
//   lanes_*.wgsl: agreed_on, lanes_or, lanes_max, check_reconverged
//   scan.wgsl: lanes_with
//   state.wgsl: control, lane, extra_words
//   task.wgsl: fuel_used
//   worker_queue.wgsl: Task

fn add_to_profile(shown: u32, number: u32, more: u32) {
    let word = extra_words() + 2u * (PROFILE_COUNTS * shown + number);
    if atomicAdd(&control[word], more) + more < more { atomicAdd(&control[word + 1u], 1u); }
}

// Each of the user's tasks starts with this.
fn count_call(shown: u32) {
    add_to_profile(shown, 0u, 1u);
}

// Follows a taskfront from this `ring`.
fn profile_round(task: Task, ring: u32) {
    let facts = profile_facts(own_kind(task.entry, ring));
    let operations = facts.y + min(fuel_used, ~0u / 2u / facts.z) * facts.z;
    for (var left = agreed_on(lanes_or(u32(task.live) << facts.x)); left != 0u; left &= left - 1u) {
        let is_counted = task.live && facts.x == firstTrailingBit(left);
        let counts = vec3u(lanes_with(is_counted), LANES, lanes_max(select(0u, operations, is_counted)));
        if lane < 3u { add_to_profile(firstTrailingBit(left), lane + 1u, counts[lane % 3u]); }
        check_reconverged();
    }
}
