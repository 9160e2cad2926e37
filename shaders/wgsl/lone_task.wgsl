// Runs one task with no scheduler, for the checker's walk of the task graph. It is in no shader for a device.
//
// The task is the first of entry 0. Entry 1 gets its continuation, and those after it what it has staged.
// Each quad after those has a block to lend it.
//
// Uses of the other files:
//   bounds.wgsl: refresh_bounds
//   failures.wgsl: failure
//   joins.wgsl: continuation, forks
//   state.wgsl: control, entries, faults
//   task.wgsl: lent_blocks, blocks_used, staged_at
//   worker_queue.wgsl: only_if

@compute @workgroup_size(1)
fn lone_task() {
    let entry = load_entry(0u);
    refresh_bounds();
    for (var number = 0u; number < BLOCKS_PER_TASK; number++) { lent_blocks[number] = entries[(2u + SPAWNS) * ENTRY_QUADS + number].x; }
    run_task(kind_of(entry), entry, entry.next);
    store_entry(ENTRY_QUADS, only_if(continuation, forks != 0u));
    for (var number = 0u; number < SPAWNS; number++) {
        store_entry((2u + number) * ENTRY_QUADS, staged_at(SPAWNS - 1u - number));
    }
    atomicStore(&control[FAULTS], faults | failure);
    atomicStore(&control[FRAMES_CLAIMED], blocks_used);
}
