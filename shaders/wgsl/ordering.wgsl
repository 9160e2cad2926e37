// Every acquire and release of the three queues.
//
// `@order ORDER QUEUE` marks a function for the scoped layer, where the policy turns QUEUE into a scope.
// The function's atomic operation gets that order and scope; an empty function becomes a fence. Read as
// plain WGSL the atomics are relaxed and the fences are nothing, and the portable layer does without them.
//
// Uses of the other files:
//   group_queue.wgsl: group_slot_words
//   state.wgsl: control, device_slot_word

// These two are made only under HRF-direct, whose queues have device scope. At sub-group scope they would order nothing.
/// @order acquire worker_queue
fn worker_queue_acquire() {}

/// @order release worker_queue
fn worker_queue_release() {}

// Publishes all that the donor wrote or acquired before the status exchange to `group_slot_acquire`, at the policy's scope.
/// @order release group_queue
fn group_slot_release(slot: u32) {
    atomicStore(&group_slot_words[slot], FULL);
}

/// @order acquire group_queue
fn group_slot_acquire(slot: u32) -> u32 {
    return atomicExchange(&group_slot_words[slot], EMPTY);
}

// FULL publishes the device slot, and all that the donor wrote or acquired, to `device_slot_claim`.
// EMPTY publishes the taker's reads of the device slot to `device_slot_acquire`.
/// @order release device_queue
fn device_slot_release(owner: u32, state: u32) {
    atomicStore(&control[device_slot_word(owner)], state);
}

/// @order acquire device_queue
fn device_slot_claim(owner: u32, seen: u32) -> bool {
    return atomicCompareExchangeWeak(&control[device_slot_word(owner)], seen, CLAIMED).exchanged;
}

// Follows the owner's relaxed `peek` of EMPTY.
/// @order acquire device_queue
fn device_slot_acquire() {}

// The worker's operations on its queues, by the scope that the policy gives each: sub-group, work-group and device.
// Each queue's _OP constant is 1 at that queue's scope and 0 at the others.
var<private> sync_ops: vec3u;
