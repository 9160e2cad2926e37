// Packs the workers' queues into the outflows between epochs, for the host to read in one piece: for a snapshot, for other
// devices, or for the last records. What does not fit stays, and the audit says so.
//
// Uses of the other files:
//   audit.wgsl: INVOCATIONS, inspect_ring, is_slot_full
//   device_queue.wgsl: device_slot_address, store_chunk
//   flows.wgsl: flow_row, flow_address, claim_alone, move_out
//   kinds.wgsl: turn_to
//   record.wgsl: set_record
//   state.wgsl: params, lane, worker, rolled, is_in
//   worker_queue.wgsl: bottom, top, queued, tasks_in, only_if

// The most workers that give to one donation. Their oldest entries hold far more than the CPU has threads for.
const DONORS = 64u;

// For each worker: the ends of its ring, and the span that it has claimed of the outflow.
var<workgroup> packing: array<vec4u, GROUP_WORKERS>;

// A donation is up to half of a ring. The donors take turns, and a lone entry goes from every other one.
fn entries_to_pack() -> u32 {
    if params.most_packed == PACK_ALL { return queued(); }
    let turn = (worker + params.epoch_number * DONORS) % params.workers;
    return select(0u, min((queued() + turn % 2u) / 2u, params.most_packed), turn < DONORS);
}

@compute @workgroup_size(INVOCATIONS)
fn pack(@builtin(global_invocation_id) invocation: vec3u) {
    worker = invocation.x / LANES;
    lane = invocation.x % LANES;
    unpark_ring();
    for (var number = 0u; number < rolled(RINGS); number++) {
        if !is_in(params.packed_rings, number) { continue; }
        if lane == 0u { packing[worker % GROUP_WORKERS] = claim_for_ring(number); }
        workgroupBarrier();
        let plan = packing[worker % GROUP_WORKERS];
        turn_to(number);
        bottom = plan.x;
        move_out(plan.zw);
        workgroupBarrier();
    }
    if params.most_packed == PACK_ALL && is_slot_full() { pack_device_slot(); }
}

// Runs in one lane.
fn claim_for_ring(number: u32) -> vec4u {
    inspect_ring(number);
    if entries_to_pack() == 0u { return vec4u(); }
    let span = claim_alone(number, entries_to_pack());
    set_record(RECORD_RINGS + number, vec2u(bottom + span.y, top));
    return vec4u(bottom, top, span);
}

// Each lane moves its own entry. The device slot stays FULL, of empty entries.
fn pack_device_slot() {
    let entry = load_donated(device_slot_address(worker));
    if tasks_in(entry) == 0u || !is_in(params.packed_rings, kind_of(entry)) { return; }
    let span = claim_alone(kind_of(entry), 1u);
    if span.y == 0u { return; }
    store_entry(flow_address(flow_row(kind_of(entry)), span.x), entry);
    store_chunk(device_slot_address(worker), only_if(entry, false));
}
