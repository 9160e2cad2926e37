// The device queue: a slot for each worker, of one chunk and a full/empty word.
//
//     EMPTY --(the owner fills it)--> FULL --(anyone claims it)--> CLAIMED --(the claimer)--> EMPTY
//
// Owners keep their slots full, so a thief never waits for a donor, and there is no head or tail for
// thousands of workers to fight over. Nobody waits for a state to change: a worker that loses a race goes on.
//
// The bits above the state say in which epoch it was set. The portable layer has no acquire, so there a
// worker leaves alone what another has set in this epoch.
//
// Uses of the other files:
//   lanes_*.wgsl: agreed, lanes_max, check_reconverged, lanes_meet
//   ordering.wgsl: device_slot_release, device_slot_claim, device_slot_acquire, sync_ops
//   scan.wgsl: lanes_with
//   state.wgsl: params, control, lane, worker, rolled, device_slot_word

// Counts polls, to scatter them.
var<private> probes: u32;

fn device_slot_address(owner: u32) -> u32 {
    return params.first_device_slot + (owner * LANES + lane) * ENTRY_QUADS;
}

fn store_chunk(address: u32, chunk: Entry) {
    for (var quad = 0u; quad < rolled(ENTRY_QUADS); quad++) { store_donated(address + quad, quad_of(chunk, quad)); }
}

fn stamped(state: u32, epoch_number: u32) -> u32 {
    return state | (epoch_number << STATE_BITS);
}

fn is_settled(word: u32, state: u32) -> bool {
    return (word & STATE_MASK) == state && (SCOPED || word != stamped(state, params.epoch_number));
}

// The device slot has been seen EMPTY, which only its owner can change.
fn fill_device_slot(chunk: Entry) {
    device_slot_acquire();
    lanes_meet();
    store_chunk(device_slot_address(worker), chunk);
    lanes_meet();
    if lane == 0u { device_slot_release(worker, stamped(FULL, params.epoch_number)); }
    sync_ops += 2u * DEVICE_QUEUE_OP;
}

// The first of the LANES device slots to look at next.
fn next_probe() -> u32 {
    probes++;
    let mixed = (worker * 0x9e3779b1u + params.epoch_number * 0x85ebca6bu + probes) * 0xc2b2ae35u;
    return (mixed ^ (mixed >> 15u)) % params.workers;
}

// One attempt to take a chunk, from the worker's own slot if `is_slot_full`. Returns this lane's entry
// of it, which is empty on failure.
fn steal(is_slot_full: bool) -> Entry {
    let first = select(next_probe(), worker, is_slot_full);
    let watched = (first + lane) % params.workers;
    let word = atomicLoad(&control[device_slot_word(watched)]);
    let ready = is_settled(word, FULL) || (watched == worker && (word & STATE_MASK) == FULL);
    let finder = LANES - lanes_max(select(0u, LANES - lane, ready));
    if agreed(finder == LANES) { return Entry(); }

    var claimed = false;
    if lane == finder { claimed = device_slot_claim(watched, word); }
    sync_ops += DEVICE_QUEUE_OP;
    check_reconverged();
    if agreed(lanes_with(claimed) == 0u) { return Entry(); }

    let owner = (first + finder) % params.workers;
    lanes_meet();
    let chunk = load_donated(device_slot_address(owner));
    lanes_meet();
    // An owner may refill at once what it has itself taken back.
    if lane == finder { device_slot_release(owner, stamped(EMPTY, params.epoch_number - u32(owner == worker))); }
    sync_ops += DEVICE_QUEUE_OP;
    return chunk;
}
