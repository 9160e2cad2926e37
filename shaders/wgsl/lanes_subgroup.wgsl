// A sub-group as the worker: lanes talk through registers.
//
// Uses of the other files:
//   scan.wgsl: votes_from
//   state.wgsl: control, lane, worker_in_group, worker, faults, hidden

struct Place {
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_size) width: u32,
    @builtin(subgroup_invocation_id) invocation: u32,
}

// Fails, for the whole work-group alike, if the driver did not make full sub-groups of LANES lanes.
//
// Intel's compiler builds a shader at several widths, and keeps the widest that does not spill. If it could see the
// comparison, it would fold a wrong width to nothing, and so always choose that one.
fn take_place(place: Place) -> bool {
    lane = place.invocation;
    worker_in_group = place.subgroup;
    worker = place.workgroup.x * GROUP_WORKERS + worker_in_group;
    if place.width != hidden(LANES) || place.subgroups != hidden(GROUP_WORKERS) {
        atomicOr(&control[FAULTS], FAULT_WIDTH);
        return false;
    }
    return true;
}

// A value that all lanes hold, in a form that may steer the functions of this file.
fn agreed_on(value: u32) -> u32 {
    return value;
}

fn agreed(condition: bool) -> bool {
    return condition;
}

// `offer` a value once, then `fetch` it from any lanes.
fn offer(value: u32) {}

fn fetch(value: u32, source: u32) -> u32 {
    return subgroupShuffle(value, source);
}

fn gather(entry: Entry, source: u32) -> Entry {
    return fetch_words(entry, source);
}

fn ballot(vote: bool) -> vec4u {
    return subgroupBallot(vote);
}

// For up to 16 lanes. This and `assume_reconverged` stand in where ballots are slow: see `src/quirks.rs`.
fn ballot_by_shuffles(vote: bool) -> vec4u {
    var votes = u32(vote) << lane;
    votes |= subgroupShuffle(votes, lane ^ 1u);
    votes |= subgroupShuffle(votes, lane ^ 2u);
    if LANES > 4u { votes |= subgroupShuffle(votes, lane ^ 4u); }
    if LANES > 8u { votes |= subgroupShuffle(votes, lane ^ 8u); }
    return vec4u(votes, 0u, 0u, 0u);
}

fn lanes_sum(value: u32) -> u32 {
    return subgroupAdd(value);
}

fn lanes_max(value: u32) -> u32 {
    return subgroupMax(value);
}

fn lanes_or(bits: u32) -> u32 {
    return subgroupOr(bits);
}

// Vulkan does not promise that lanes which have parted, as they do in a task, meet again.
fn check_reconverged() {
    faults |= select(FAULT_DIVERGED, 0u, votes_from(subgroupBallot(true), 0u) == LANES);
}

fn assume_reconverged() {}

// Orders every lane's earlier accesses to storage before every lane's later ones. WGSL cannot say this, so the
// portable layer has sub-groups as workers only where no lane reads what another wrote.
/// @order barrier lanes
fn lanes_meet() {}
