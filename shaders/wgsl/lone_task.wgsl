// Runs one task with no scheduler, for the checker's walk of the task graph. It is in no shader for a device.
//
// The task is the first of entry 0. Entry 1 gets its continuation, and those after it what it has staged.

@compute @workgroup_size(1)
fn lone_task() {
    let entry = load_entry(0u);
    refresh_bounds();
    run_task(kind_of(entry), entry, entry.next);
    store_entry(1u, only_if(continuation, forks != 0u));
    for (var number = 0u; number < SPAWNS; number++) {
        store_entry(2u + number, only_if(staged[number], number < staged_count));
    }
    atomicStore(&control[FAULTS], faults | select(0u, FAULT_FUEL, burnt > params.fuel));
}
