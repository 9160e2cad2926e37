// The bound of each `@argmin` and `@argmax`: the key of its best value so far. A better value has a greater key.
//
// Only a task that raises a bound emits its record, so the best record is always among those emitted. Tasks read
// a copy, which may be a step old. That costs some pruning, and never the optimum.
//
// Uses of the other files:
//   state.wgsl: control

// Per lane.
var<private> known_bounds: array<u32, max(BOUND_COUNT, 1u)>;

fn refresh_bounds() {
    if BOUND_COUNT == 0u { return; }
    for (var number = 0u; number < BOUND_COUNT; number++) {
        known_bounds[number] = atomicLoad(&control[BOUNDS + 2u * number]);
    }
}

// Runs in one lane, as `task.wgsl` does.
fn raise_bound(number: u32, key: u32) -> bool {
    let word = BOUNDS + 2u * number;
    // The worst key is also that of no value, so a second word says whether it has been given.
    if key == 0u { return known_bounds[number] == 0u && atomicExchange(&control[word + 1u], 1u) == 0u; }
    if key <= known_bounds[number] { return false; }
    let before = atomicMax(&control[word], key);
    known_bounds[number] = max(before, key);
    return key > before;
}

// Undoes `key_of`.
fn float_of(key: u32) -> f32 {
    return bitcast<f32>(key ^ select(0xffffffffu, 0x80000000u, key >= 0x80000000u));
}
