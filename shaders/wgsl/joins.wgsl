// Fork and join. A frame is a continuation that waits for its arguments, and a forked task's `frame` and `port` say
// which argument its result is. A frame belongs to the worker that opened it, and only that worker stamps its
// slots, so a join within a worker takes no atomic operation. A task that has moved stores its result in the frame
// all the same, and has the owner stamp the slot by a message: see `messages.wgsl`.
//
// A frame's words are a link in a free list, a stamp for each of SLOTS forks, and then the continuation's entry.
//
// Uses of the other files:
//   frame_pool.wgsl: take_frame, free_frame
//   kinds.wgsl: is_in
//   lanes_*.wgsl: check_reconverged, lanes_meet
//   messages.wgsl: message_from
//   state.wgsl: params, frames, worker
//   task.wgsl: stage, stage_uncounted, count_spawned
//   worker_queue.wgsl: Task, tasks_in

const AWAITED = 0u;
const UNUSED = 1u;

// Per lane: where the running task's result goes, and the continuation that it has named instead.
var<private> result_frame: u32;
var<private> result_port: u32;
var<private> has_joined: bool;
var<private> continuation: Entry;
var<private> forks: u32;
// Per lane: the frame that it has just opened.
var<private> opened: u32;
// Counts calls of `settle`.
var<private> stamp: u32;

// ---- What a task can call, through the glue. ----

// `offset` is that of this root's result among those of its range.
fn begin_task(entry: Entry, offset: u32) {
    result_frame = entry.frame + select(0u, offset, entry.port == PORT_ROOT);
    result_port = entry.port;
}

fn is_result_wanted() -> bool {
    return result_port != 0u && !has_joined;
}

fn store_result(word: u32, value: u32) {
    frames[result_frame + (result_port & PORT_WORD) + word] = value;
}

// The result of `task` is to be the continuation's words from `word` on. Its frame is not known yet.
fn fork(task: Entry, slot: u32, word: u32) {
    var entry = task;
    entry.port = PORT_FORK | (worker << PORT_OWNER_SHIFT) | (slot << PORT_SLOT_SHIFT) | (1u + SLOTS + word);
    stage(entry);
}

fn join(task: Entry, slots: u32) {
    continuation = task;
    continuation.frame = result_frame;
    continuation.port = result_port;
    has_joined = true;
    forks = slots;
    // With nothing to wait for it is a tail call.
    if slots == 0u { stage(continuation); } else { count_spawned(1u); }
}

// ---- What the scheduler calls. ----

// Follows a taskfront of `kind`. Each lane opens a frame, or passes its result on, or does neither.
fn conclude(task: Task, kind: u32) {
    if is_in(JOINING_KINDS, kind) { open_frame(); }
    if is_in(RETURNING_KINDS, kind) {
        let returns = task.live && !has_joined && (task.entry.port & PORT_FORK) != 0u;
        let is_home = owner_of(task.entry) == worker;
        let ready = settle(select(0u, stamp_word(task.entry), returns && is_home));
        if tasks_in(ready) != 0u { stage_uncounted(ready); }
        if returns && !is_home { stage_uncounted(message_from(task.entry)); }
    }
    has_joined = false;
    forks = 0u;
}

fn open_frame() {
    opened = take_frame(forks != 0u);
    if forks != 0u {
        store_frame(opened + 1u + SLOTS, continuation);
        for (var slot = 0u; slot < SLOTS; slot++) { frames[opened + 1u + slot] = select(UNUSED, AWAITED, slot < forks); }
    }
    check_reconverged();
}

// Gives a staged fork its frame.
fn linked(staged_entry: Entry) -> Entry {
    var entry = staged_entry;
    entry.frame = select(entry.frame, opened, entry.frame == 0u);
    return entry;
}

fn owner_of(entry: Entry) -> u32 {
    return entry.port >> PORT_OWNER_SHIFT;
}

fn stamp_word(entry: Entry) -> u32 {
    return entry.frame + 1u + ((entry.port >> PORT_SLOT_SHIFT) & PORT_SLOT);
}

// Each lane stamps the slot at `word`, unless that is 0. If that completes a frame, one lane frees it and returns
// its continuation: of those that stamped it together, the one with the last slot.
fn settle(word: u32) -> Entry {
    let frame = word - (word - params.first_frame) % FRAME_WORDS;
    stamp = max(stamp + 1u, UNUSED + 1u);
    if word != 0u { frames[word] = stamp; }
    // Publishes the stamps, the results and all that the tasks wrote to the lane that completes a frame.
    lanes_meet();

    var completes = word != 0u;
    for (var other = frame + 1u; completes && other <= frame + SLOTS; other++) {
        let seen = frames[other];
        completes = seen != AWAITED && (seen != stamp || other <= word);
    }
    var ready = Entry();
    if completes { ready = load_frame(frame + 1u + SLOTS); }
    // These reads come before the next stamps, and before the frame is used again.
    lanes_meet();
    check_reconverged();
    free_frame(completes, frame);
    return ready;
}
