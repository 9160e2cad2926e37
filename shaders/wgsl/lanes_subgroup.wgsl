// A sub-group as the worker: lanes talk through registers.
//
// Uses of the other files:
//   state.wgsl: control, lane, worker_in_group, worker, faults

struct Place {
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_size) width: u32,
    @builtin(subgroup_invocation_id) invocation: u32,
}

// Fails, for the whole work-group alike, if the driver did not make full sub-groups of LANES lanes.
fn take_place(place: Place) -> bool {
    lane = place.invocation;
    worker_in_group = place.subgroup;
    worker = place.workgroup.x * GROUP_WORKERS + worker_in_group;
    if place.width != LANES || place.subgroups != GROUP_WORKERS {
        atomicOr(&control[FAULTS], FAULT_WIDTH);
        return false;
    }
    return true;
}

// `offer` a value once, then `fetch` it from any lanes.
fn offer(value: u32) {}

fn fetch(value: u32, source: u32) -> u32 {
    return subgroupShuffle(value, source);
}

fn gather(entry: Entry, source: u32) -> Entry {
    return fetch_words(entry, source);
}

fn lanes_sum(value: u32) -> u32 {
    return subgroupAdd(value);
}

fn lanes_max(value: u32) -> u32 {
    return subgroupMax(value);
}

// Vulkan does not promise that lanes which have parted, as they do in a task, meet again.
fn check_reconverged() {
    let present = countOneBits(subgroupBallot(true));
    faults |= select(FAULT_DIVERGED, 0u, present.x + present.y + present.z + present.w == LANES);
}

// Orders every lane's earlier accesses before every lane's later ones. WGSL cannot say this, so the
// portable layer has sub-groups as workers only where no lane reads what another wrote.
/// @order barrier lanes
fn lanes_meet() {}
