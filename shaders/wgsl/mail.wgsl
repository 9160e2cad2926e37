// Letters, by which a task that has moved tells its frame's owner that its result is there.
//
// A letter waits in its sender's outbox, which is a ring like any other, until it finds an empty cell in the owner's
// inbox. It is one word, the address of the stamp, so posting is one compare-and-swap and taking one exchange.
// Nobody waits: a letter that finds its cell full is tried again at the next exchange.
//
// An inbox has two rows. In the scoped layer one is for the owner's work-group and one for the device. In the
// portable layer they alternate by epoch, so that a letter is taken only in a later dispatch than it was posted.

const NEAR = 0u;
const FAR = 1u;

fn letter_from(task: Entry) -> Entry {
    var letter = task;
    letter.kind = RINGS - 1u;
    letter.next = 0u;
    letter.end = 1u;
    return letter;
}

fn inbox_cell(owner: u32, row: u32, cell: u32) -> u32 {
    return record_word_of(owner, RECORD_INBOX + row * LANES + (cell & (LANES - 1u)));
}

fn exchange_mail() {
    send_mail();
    for (var row = 0u; row < rolled(2u); row++) {
        if SCOPED || row != params.epoch_number % 2u { take_mail(row); }
    }
}

fn count_mail(rows: u32) {
    sync_ops += select(vec3u(), GROUP_QUEUE_OP, is_in(rows, NEAR)) + select(vec3u(), DEVICE_QUEUE_OP, is_in(rows, FAR));
}

fn send_mail() {
    turn_to(RINGS - 1u);
    if queued() == 0u { return; }
    probes++;
    let letter = oldest();
    let is_near = SCOPED && owner_of(letter) / GROUP_WORKERS == worker / GROUP_WORKERS;
    let row = select(params.epoch_number % 2u, select(FAR, NEAR, is_near), SCOPED);
    let cell = inbox_cell(owner_of(letter), row, lane + probes);
    var is_posted = false;
    if tasks_in(letter) != 0u {
        if is_near { is_posted = near_post(cell, stamp_word(letter)); }
        if !is_near { is_posted = far_post(cell, stamp_word(letter)); }
    }
    check_reconverged();
    count_mail(lanes_or(u32(is_posted) << select(FAR, NEAR, is_near)));
    replace_oldest(only_if(letter, !is_posted));
}

fn take_mail(row: u32) {
    let is_near = SCOPED && row == NEAR;
    let cell = inbox_cell(worker, row, lane);
    var word = 0u;
    if is_near { word = near_peek(cell); } else { word = atomicLoad(&control[cell]); }
    if lanes_or(word) == 0u || fronts_of_room() == 0u { return; }

    if word != 0u && is_near { word = near_take(cell); }
    if word != 0u && !is_near { word = far_take(cell); }
    check_reconverged();
    count_mail(1u << select(FAR, NEAR, is_near));
    enqueue(settle(word));
    release_held();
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
