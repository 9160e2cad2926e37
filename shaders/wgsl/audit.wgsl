// Counts the tasks that really are in each worker's rings and in its device slot. It runs after a submission's
// last epoch, for the host to check that every task spawned has either run or is queued.
//
// Uses of the other files:
//   buckets.wgsl: LATER
//   device_queue.wgsl: device_slot_address
//   state.wgsl: params, control, lane, worker, device_slot_word, record_word
//   task.wgsl: add_narrow
//   worker_queue.wgsl: ring, bottom, top, queued, tasks_in, ring_address

@compute @workgroup_size(LANES * GROUP_WORKERS)
fn audit(@builtin(global_invocation_id) invocation: vec3u) {
    worker = invocation.x / LANES;
    lane = invocation.x % LANES;

    var tasks = vec2u();
    if (atomicLoad(&control[device_slot_word(worker)]) & STATE_MASK) == FULL {
        tasks.x = tasks_in(load_entry(device_slot_address(worker)));
    }
    for (var number = 0u; number < KINDS + u32(HAS_BUCKETS); number++) {
        ring = select(number, LATER, number == KINDS);
        bottom = atomicLoad(&control[record_word(RECORD_RINGS + 2u * ring)]);
        top = atomicLoad(&control[record_word(RECORD_RINGS + 2u * ring + 1u)]);
        for (var offset = lane; offset < min(queued(), params.capacity); offset += LANES) {
            tasks = add_narrow(tasks, tasks_in(load_entry(ring_address(bottom + offset))));
        }
    }
    if any(tasks != vec2u()) {
        let low = atomicAdd(&control[record_word(RECORD_QUEUED)], tasks.x) + tasks.x;
        atomicAdd(&control[record_word(RECORD_QUEUED + 1u)], tasks.y + u32(low < tasks.x));
    }
}
