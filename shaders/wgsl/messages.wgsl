// Completion messages, by which a task that has moved tells its frame's owner that its result is there. A message can also
// return a block.
//
// A message waits in its sender's outbox, which is a ring like any other, until it finds an empty cell in the owner's
// inbox. It is one word, the address of the stamp, so posting is one compare-and-swap and taking one exchange.
// Nobody waits: a message that finds its cell full is tried again at the next exchange.
//
// An inbox has two rows. In the scoped layer one is for the owner's work-group and one for the device. In the
// portable layer they alternate by epoch, so that a message is taken only in a later dispatch than it was posted.
//
// Uses of the other files:
//   blocks.wgsl: free_blocks
//   device_queue.wgsl: probes
//   frame_pool.wgsl: free_frames, give_to
//   joins.wgsl: completed, owner_of, slot_of, settle
//   kinds.wgsl: turn_to, admit, fronts_of_room
//   lanes_*.wgsl: agreed, lanes_or, check_reconverged
//   ordering.wgsl: sync_ops
//   scan.wgsl: lanes_with
//   state.wgsl: params, control, lane, worker, rolled, is_in
//   worker_queue.wgsl: queued, tasks_in, only_if, oldest, replace_oldest

const NEAR = 0u;
const FAR = 1u;

fn message_from(task: Entry) -> Entry {
    var message = task;
    message.kind = RINGS - 1u;
    message.next = 0u;
    message.end = 1u;
    return message;
}

fn inbox_cell(owner: u32, row: u32, cell: u32) -> u32 {
    return DEVICE_SLOT_WORDS + params.workers + (2u * owner + row) * LANES + (cell & (LANES - 1u));
}

// For the audit: the messages in this lane's cells of the inbox. No epoch is running.
fn messages_for_lane() -> u32 {
    let cells = vec2u(inbox_cell(worker, NEAR, lane), inbox_cell(worker, FAR, lane));
    return u32(atomicLoad(&control[cells.x]) != 0u) + u32(atomicLoad(&control[cells.y]) != 0u);
}

fn exchange_messages() {
    send_messages();
    for (var row = 0u; row < rolled(2u); row++) {
        if SCOPED || row != params.epoch_number % 2u { take_messages(row); }
    }
}

fn count_messages(rows: u32) {
    sync_ops += select(vec3u(), GROUP_QUEUE_OP, is_in(rows, NEAR)) + select(vec3u(), DEVICE_QUEUE_OP, is_in(rows, FAR));
}

fn send_messages() {
    turn_to(RINGS - 1u);
    if agreed(queued() == 0u) { return; }
    probes++;
    let message = oldest();
    let is_near = SCOPED && owner_of(message) / GROUP_WORKERS == worker / GROUP_WORKERS;
    let row = select(params.epoch_number % 2u, select(FAR, NEAR, is_near), SCOPED);
    let cell = inbox_cell(owner_of(message), row, lane + probes);
    var is_posted = false;
    if tasks_in(message) != 0u {
        if is_near { is_posted = near_post(cell, message.frame + slot_of(message)); }
        if !is_near { is_posted = far_post(cell, message.frame + slot_of(message)); }
    }
    check_reconverged();
    count_messages(lanes_or(u32(is_posted) << select(FAR, NEAR, is_near)));
    replace_oldest(only_if(message, !is_posted));
}

fn take_messages(row: u32) {
    let is_near = SCOPED && row == NEAR;
    let cell = inbox_cell(worker, row, lane);
    var word = 0u;
    if is_near { word = near_peek(cell); } else { word = atomicLoad(&control[cell]); }
    if agreed(lanes_with(word != 0u) == 0u || fronts_of_room() == 0u) { return; }

    if word != 0u && is_near { word = near_take(cell); }
    if word != 0u && !is_near { word = far_take(cell); }
    check_reconverged();
    count_messages(1u << select(FAR, NEAR, is_near));
    let slot = (word - params.first_frame) % FRAME_WORDS;
    let is_block = HAS_BLOCKS && slot == FRAME_WORDS - 1u;
    admit(settle(select(0u, word - slot, word != 0u && !is_block), slot));
    give_to(&free_frames, completed);
    if HAS_BLOCKS { give_to(&free_blocks, select(0u, word - slot, word != 0u && is_block)); }
}

// The marks are those of `ordering.wgsl`.

// Publishes the result, and all that the sender wrote or acquired, to `near_take`.
/// @order release group_queue
fn near_post(cell: u32, word: u32) -> bool {
    return atomicCompareExchangeWeak(&control[cell], 0u, word).exchanged;
}

/// @order relaxed group_queue
fn near_peek(cell: u32) -> u32 {
    return atomicLoad(&control[cell]);
}

/// @order acquire group_queue
fn near_take(cell: u32) -> u32 {
    return atomicExchange(&control[cell], 0u);
}

// The same, to `far_take`.
/// @order release device_queue
fn far_post(cell: u32, word: u32) -> bool {
    return atomicCompareExchangeWeak(&control[cell], 0u, word).exchanged;
}

/// @order acquire device_queue
fn far_take(cell: u32) -> u32 {
    return atomicExchange(&control[cell], 0u);
}
