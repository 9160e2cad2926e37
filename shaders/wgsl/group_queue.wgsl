// The work-group queue: slots in work-group memory, each of one chunk and a full/empty word.
//
// The status exchange pairs its nth donor with its nth idle worker at slot n. The donor fills the slot before an
// exchange's second barrier and its partner empties it after, so no slot is contended or outlives a step.
//
// Uses of the other files:
//   lanes_*.wgsl: lanes_meet
//   ordering.wgsl: group_slot_release, group_slot_acquire, sync_ops
//   state.wgsl: lane, faults

var<workgroup> group_slots: array<Entry, GROUP_SLOTS * LANES>;
var<workgroup> group_slot_words: array<atomic<u32>, GROUP_SLOTS>;

fn fill_group_slot(slot: u32, chunk: Entry) {
    group_slots[slot * LANES + lane] = chunk;
    if lane == 0u { group_slot_release(slot); }
    sync_ops += GROUP_QUEUE_OP;
}

fn empty_group_slot(slot: u32) -> Entry {
    if lane == 0u && group_slot_acquire(slot) != FULL { faults |= FAULT_PROTOCOL; }
    sync_ops += GROUP_QUEUE_OP;
    lanes_meet();
    return group_slots[slot * LANES + lane];
}
