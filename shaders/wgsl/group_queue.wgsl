// The work-group queue: slots in work-group memory, each of one chunk and a full/empty word.
//
// The status exchange pairs its nth donor with its nth idle worker at slot n. The donor fills the slot before an
// exchange's second barrier and its partner empties it after, so no slot is contended or outlives a step.
//
// Those barriers order only work-group memory. The word's release and acquire order storage, if there is any to order.
//
// Uses of the other files:
//   ordering.wgsl: group_slot_release, group_slot_acquire, sync_ops
//   state.wgsl: lane, faults

const ORDERS_GROUP_QUEUE = WRITES_STORAGE || IS_DIRECT;

var<workgroup> group_slots: array<Entry, GROUP_SLOTS * LANES>;
var<workgroup> group_slot_words: array<atomic<u32>, GROUP_SLOTS>;

fn fill_group_slot(slot: u32, chunk: Entry) {
    group_slots[slot * LANES + lane] = chunk;
    if ORDERS_GROUP_QUEUE && lane == 0u { group_slot_release(slot); }
    sync_ops += GROUP_QUEUE_OP;
}

// The lanes must meet before they run the chunk's tasks.
fn empty_group_slot(slot: u32) -> Entry {
    if ORDERS_GROUP_QUEUE && lane == 0u && group_slot_acquire(slot) != FULL { faults |= FAULT_PROTOCOL; }
    sync_ops += GROUP_QUEUE_OP;
    return group_slots[slot * LANES + lane];
}
