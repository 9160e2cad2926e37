// How a task fails. The first to do so leaves a record of itself in `control`, from which the host names it.
//
// Uses of the other files:
//   state.wgsl: control, faults, rolled
//   worker_queue.wgsl: Task

// Per lane: the running task's first failure, as its line above the number of its FAULT_ bit, and the code that came with that.
var<private> failure: u32;
var<private> first_code: u32;
// The greatest code that any task has given.
var<private> failure_code: u32;

// A task calls the next four.

fn blame_loop(line: u32) {
    blame(FAULT_FUEL, line);
}

fn fail(line: u32, code: u32) {
    first_code = select(first_code, code, failure == 0u);
    failure_code = max(failure_code, code);
    faults |= FAULT_TASK;
    blame(FAULT_TASK, line);
}

fn assert(line: u32, condition: bool) {
    if !condition { blame(FAULT_ASSERTION, line); }
}

fn check_owner(line: u32, is_owned: bool, index: u32) {
    if is_owned { return; }
    first_code = select(first_code, index, failure == 0u);
    blame(FAULT_OWNER, line);
}

// A `line` of 0 stands for that of the task.
fn blame(fault: u32, line: u32) {
    failure = select(failure, (line << FAULT_BITS) | firstTrailingBit(fault), failure == 0u);
}

// Runs in each lane whose `task`, from this `ring`, has failed. Only the host reads the record.
fn record_failure(task: Task, ring: u32) {
    faults |= 1u << (failure % (1u << FAULT_BITS));
    if atomicExchange(&control[FAILURE_CLAIMED], 1u) != 0u { return; }
    atomicStore(&control[FAILURE], failure);
    atomicStore(&control[FAILURE + 1u], first_code);
    atomicStore(&control[FAILURE + 2u], own_kind(task.entry, ring));
    atomicStore(&control[FAILURE + 3u], task.index);
    for (var word = 0u; word < rolled(ARGUMENT_WORDS); word++) {
        atomicStore(&control[FAILURE + 4u + word], quad_of(task.entry, word / 4u)[word % 4u]);
    }
}
