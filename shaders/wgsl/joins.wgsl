// Fork and join. A frame is a continuation that waits for its arguments, and a forked task's `frame` and `port` say
// which argument its result is. A frame belongs to the worker that opened it, and only that worker stamps its
// slots, so a join within a worker takes no atomic operation. A task that has moved stores its result in the frame
// all the same, and has the owner stamp the slot by a message: see `messages.wgsl`.
//
// A frame is whole quads. Its words are a stamp for each of SLOTS forks, the continuation's frame, port and kind, and then
// its arguments. So no quad has both a stamp, which is read while forks run, and a result. A large continuation's
// arguments are in a block, and the `place` of each of its forks is the address there for the result.
//
// Uses of the other files:
//   blocks.wgsl: own_block, lend_blocks, return_foreign_block, free_blocks_of_round
//   failures.wgsl: failure
//   frame_pool.wgsl: free_frames, take_from, give_to
//   lanes_*.wgsl: check_reconverged, lanes_meet
//   messages.wgsl: message_from
//   state.wgsl: worker, is_in
//   task.wgsl: stage, stage_uncounted, count_spawned
//   worker_queue.wgsl: Task, tasks_in

// Per lane: where the running task's result goes, and the continuation that it has named instead.
var<private> result_frame: u32;
var<private> result_port: u32;
var<private> result_place: u32;
var<private> has_joined: bool;
var<private> continuation: Entry;
// A bit for each slot that has a fork.
var<private> forks: u32;
// Per lane: the frame that it has just opened, and the one that it has just completed. 0 is none.
var<private> opened: u32;
var<private> completed: u32;
// Counts calls of `settle`.
var<private> stamp: u32;

// A task calls the next five, through the glue.

// `offset` is that of this root's result among those of its range.
fn begin_task(entry: Entry, offset: u32) {
    result_frame = entry.frame + select(0u, offset, entry.port == PORT_ROOT);
    result_port = entry.port;
}

fn is_result_wanted() -> bool {
    return result_port != 0u && !has_joined;
}

fn result_address() -> u32 {
    if HAS_BLOCKS && result_place != 0u { return result_place; }
    return result_frame + (result_port & PORT_WORD);
}

// The result of `task` is to be the continuation's words from `word` on. Its frame is not known yet.
fn fork(task: Entry, slot: u32, word: u32) {
    var entry = task;
    entry.port = PORT_FORK | (worker << PORT_OWNER_SHIFT) | (slot << PORT_SLOT_SHIFT) | (FRAME_ARGUMENTS + word);
    stage(entry);
    forks |= 1u << slot;
}

fn join(task: Entry) {
    continuation = task;
    continuation.frame = result_frame;
    continuation.port = result_port;
    has_joined = true;
    // With nothing to wait for it is a tail call.
    if forks == 0u { stage(continuation); } else { count_spawned(1u); }
}

// The scheduler calls the rest, in the order of a round.

// This also tells compilers that none of these lives from one round to the next.
fn begin_round(kind: u32) {
    if HAS_BLOCKS { lend_blocks(kind); }
    has_joined = false;
    continuation = Entry();
    forks = 0u;
    opened = 0u;
    completed = 0u;
}

// Follows a taskfront of `kind`. Each lane opens a frame, or passes its result on, or does neither.
fn conclude(task: Task, kind: u32) {
    if is_in(JOINING_KINDS, kind) { opened = take_from(&free_frames, forks != 0u); }
    let returns = task.live && !has_joined && (task.entry.port & PORT_FORK) != 0u;
    let is_home = owner_of(task.entry) == worker;
    var next_up = settle(select(0u, task.entry.frame, returns & is_home), slot_of(task.entry));
    if returns & !is_home { next_up = message_from(task.entry); }
    if tasks_in(next_up) != 0u { stage_uncounted(next_up); }
    if HAS_BLOCKS {
        // The host reads the arguments of a task that has failed.
        own_block = select(own_block, vec2u(), failure != 0u);
        return_foreign_block();
    }
    if forks != 0u { store_frame(opened / 4u, continuation, forks); }
    check_reconverged();
}

// Gives a staged fork its frame.
fn linked(staged_entry: Entry) -> Entry {
    var entry = staged_entry;
    entry.frame = select(entry.frame, opened, entry.frame == 0u);
    return entry;
}

// The lanes meet, so that their reads come before the next stamps and before a frame is used again, and their new
// frames and entries before the next round.
fn end_round(kind: u32) {
    lanes_meet();
    if is_in(RETURNING_KINDS, kind) { give_to(&free_frames, completed); }
    if HAS_BLOCKS { free_blocks_of_round(kind); }
}

fn owner_of(entry: Entry) -> u32 {
    return entry.port >> PORT_OWNER_SHIFT;
}

fn slot_of(entry: Entry) -> u32 {
    return (entry.port >> PORT_SLOT_SHIFT) & PORT_SLOT;
}

// Each lane stamps a `slot` of a `frame`, unless that is 0. If that completes the frame, one lane returns its
// continuation, and is to free it: of those that stamped it together, the one with the last slot.
fn settle(frame: u32, slot: u32) -> Entry {
    stamp = max(stamp + 1u, UNUSED + 1u);
    if frame != 0u { set_frame_word(frame + slot, stamp); }
    // Publishes the stamps, the results and all that the tasks wrote to the lane that completes a frame.
    lanes_meet();

    var ready = Entry();
    completed = 0u;
    if frame != 0u && stamps_allow(frame / 4u, slot) {
        ready = load_frame(frame / 4u);
        completed = frame;
    }
    return ready;
}

// Whether the stamp that is `seen` in an `other` slot lets the lane that has stamped `slot` complete the frame.
fn stamp_allows(seen: u32, other: u32, slot: u32) -> bool {
    return (seen != AWAITED) & ((seen != stamp) | (other <= slot));
}
