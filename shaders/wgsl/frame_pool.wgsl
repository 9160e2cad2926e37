// A worker's free frames: a stack, of which position p is in a linked list of lane p % LANES. A free frame's first word is
// its link. Frames come from the device's pool a block at a time, and the host grows that before it runs out, or when it has.
//
// Uses of the other files:
//   joins.wgsl: stamp
//   lanes_*.wgsl: agreed
//   record.wgsl: read_record, write_record
//   scan.wgsl: shuffle, count_lanes
//   state.wgsl: params, control, frames, lane, worker, is_in
//   worker_queue.wgsl: column, arriving_at

var<private> free_frames: u32;
// Per lane: the top of its list. Between epochs it is kept just below the first frame.
var<private> first_free: u32;
var<private> is_out_of_frames: bool;

// This and the next are for stamps and links, which only the frame's owner touches.
/// @reach worker
fn frame_word(address: u32) -> u32 {
    return frames[address / 4u][address % 4u];
}

/// @reach worker
fn set_frame_word(address: u32, value: u32) {
    frames[address / 4u][address % 4u] = value;
}

fn first_free_word() -> u32 {
    return params.first_frame - 1u - (worker * LANES + lane);
}

fn open_joins() {
    let counts = read_record(RECORD_JOINS);
    free_frames = counts.x;
    stamp = counts.y;
    first_free = frame_word(first_free_word());
}

fn close_joins() {
    write_record(RECORD_JOINS, vec2u(free_frames, stamp));
    set_frame_word(first_free_word(), first_free);
}

fn link_free(frame: u32) {
    set_frame_word(frame, first_free);
    first_free = frame;
}

// Whether there is a frame for each task of a batch of `kind`.
fn reserve_frames(kind: u32) -> bool {
    let block = params.fronts * LANES;
    if !is_in(JOINING_KINDS, kind) || agreed(free_frames >= block) { return true; }
    var first = 0u;
    if lane == 0u { first = claim_block(block); }
    first = shuffle(first, 0u);
    is_out_of_frames = first >= params.frame_capacity;
    if agreed(is_out_of_frames) { return false; }
    for (var number = lane; number < block; number += LANES) {
        link_free(params.first_frame + (first + number) * FRAME_WORDS);
    }
    free_frames += block;
    return true;
}

// Runs in one lane. The pool is a whole number of blocks, so giving back a claim that failed never takes the count below it.
fn claim_block(block: u32) -> u32 {
    let first = atomicAdd(&control[FRAMES_CLAIMED], block);
    if first >= params.frame_capacity {
        atomicSub(&control[FRAMES_CLAIMED], block);
        atomicOr(&control[AUDITING + AUDIT_OUT_OF_FRAMES], 1u);
    }
    return first;
}

// A frame for each lane that `wants` one. The lanes must meet before one is written.
fn take_frame(wants: bool) -> u32 {
    let arrivals = count_lanes(wants);
    free_frames -= arrivals.count;
    let taken = first_free;
    if column(free_frames) < arrivals.count { first_free = frame_word(taken); }
    return shuffle(taken, (free_frames + arrivals.sums - 1u) & (LANES - 1u));
}

// Frees each lane's `frame`, unless that is 0.
fn free_frame(frame: u32) {
    let arrivals = count_lanes(frame != 0u);
    let moved = shuffle(frame, arriving_at(arrivals, free_frames));
    if column(free_frames) < arrivals.count { link_free(moved); }
    free_frames += arrivals.count;
}
