// Every acquire and release of the three queues.
//
// `@order ORDER QUEUE` marks a function for the scoped layer, where the policy turns QUEUE into a scope.
// The function's atomic operation gets that order and scope; an empty function becomes a fence. Read as
// plain WGSL the atomics are relaxed and the fences are nothing, and the portable layer does without them.

/// @order acquire worker_queue
fn worker_queue_acquire() {}

/// @order release worker_queue
fn worker_queue_release() {}

// Publishes all that the donor wrote or acquired before the census to `tray_acquire`, at the policy's scope.
// The tray itself crosses at the exchange's second barrier.
/// @order release group_queue
fn tray_release(tray: u32) {
    atomicStore(&tray_words[tray], FULL);
}

/// @order acquire group_queue
fn tray_acquire(tray: u32) -> u32 {
    return atomicExchange(&tray_words[tray], EMPTY);
}

// FULL publishes the shelf, and all that the donor wrote or acquired, to `shelf_claim`.
// EMPTY publishes the taker's reads of the shelf to `shelf_acquire`.
/// @order release device_queue
fn shelf_release(owner: u32, state: u32) {
    atomicStore(&control[shelf_word(owner)], state);
}

/// @order acquire device_queue
fn shelf_claim(owner: u32, seen: u32) -> bool {
    return atomicCompareExchangeWeak(&control[shelf_word(owner)], seen, CLAIMED).exchanged;
}

/// @order acquire device_queue
fn shelf_acquire(owner: u32) -> u32 {
    return atomicLoad(&control[shelf_word(owner)]);
}

// The worker's acquires and releases at sub-group, work-group and device scope.
// Each queue's _OP constant is 1 at that queue's scope and 0 at the others.
var<private> sync_ops: vec3u;
