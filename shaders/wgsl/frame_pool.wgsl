// A worker's free frames: a stack, of which position p is in a linked list of lane p % LANES. Frames come from the
// device's pool a block at a time, and the host grows that when it runs out.
//
// Uses of the other files:
//   joins.wgsl: stamp
//   kinds.wgsl: is_in
//   record.wgsl: read_record, write_record
//   scan.wgsl: shuffle
//   state.wgsl: params, control, frames, lane, worker
//   worker_queue.wgsl: column, count_lanes, arriving_at

var<private> free_frames: u32;
// Per lane: the top of its list. Between epochs it is kept just below the first frame.
var<private> first_free: u32;
var<private> is_out_of_frames: bool;

fn first_free_word() -> u32 {
    return params.first_frame - 1u - (worker * LANES + lane);
}

fn open_joins() {
    free_frames = read_record(RECORD_FREE_FRAMES);
    stamp = read_record(RECORD_STAMP);
    first_free = frames[first_free_word()];
}

fn close_joins() {
    write_record(RECORD_FREE_FRAMES, free_frames);
    write_record(RECORD_STAMP, stamp);
    frames[first_free_word()] = first_free;
}

fn link_free(frame: u32) {
    frames[frame] = first_free;
    first_free = frame;
}

// Whether there is a frame for each task of a batch of `kind`.
fn reserve_frames(kind: u32) -> bool {
    let block = params.fronts * LANES;
    if !is_in(JOINING_KINDS, kind) || free_frames >= block { return true; }
    var first = 0u;
    if lane == 0u { first = atomicAdd(&control[FRAMES_CLAIMED], block); }
    first = shuffle(first, 0u);
    is_out_of_frames = first + block > params.frame_capacity;
    if is_out_of_frames { return false; }
    for (var number = lane; number < block; number += LANES) {
        link_free(params.first_frame + (first + number) * FRAME_WORDS);
    }
    free_frames += block;
    return true;
}

// A frame for each lane that `wants` one.
fn take_frame(wants: bool) -> u32 {
    let arrivals = count_lanes(wants);
    free_frames -= arrivals.count;
    let taken = first_free;
    if column(free_frames) < arrivals.count { first_free = frames[taken]; }
    return shuffle(taken, (free_frames + arrivals.sums - 1u) & (LANES - 1u));
}

fn free_frame(has_one: bool, frame: u32) {
    let arrivals = count_lanes(has_one);
    let moved = shuffle(frame, arriving_at(arrivals, free_frames));
    if column(free_frames) < arrivals.count { link_free(moved); }
    free_frames += arrivals.count;
}
