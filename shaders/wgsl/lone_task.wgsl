// Runs one task with no scheduler, for the checker's walk of the task graph. It is in no shader for a device.
//
// The task is the first of entry 0. Entry 1 gets its continuation, and those after it what it has staged.
//
// Uses of the other files:
//   bounds.wgsl: refresh_bounds
//   joins.wgsl: continuation, forks
//   state.wgsl: params, control, faults
//   task.wgsl: staged, staged_count, fuel_used
//   worker_queue.wgsl: only_if

@compute @workgroup_size(1)
fn lone_task() {
    let entry = load_entry(0u);
    refresh_bounds();
    run_task(kind_of(entry), entry, entry.next);
    store_entry(1u, only_if(continuation, forks != 0u));
    for (var number = 0u; number < SPAWNS; number++) {
        store_entry(2u + number, only_if(staged[number], number < staged_count));
    }
    atomicStore(&control[FAULTS], faults | select(0u, FAULT_FUEL, fuel_used > params.fuel));
}
