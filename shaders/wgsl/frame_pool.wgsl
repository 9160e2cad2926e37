// A worker's free frames, and its free blocks. Each is a stack, of which position p is in a linked list of lane p % LANES. A free one's first
// word is its link. They come from the device's pool in claims of one size, and the host grows that before it runs out, or when it has.
//
// Uses of the other files:
//   blocks.wgsl: free_blocks, frames_in_blocks, reserve_blocks
//   joins.wgsl: stamp
//   lanes_*.wgsl: agreed
//   record.wgsl: read_record, write_record
//   scan.wgsl: shuffle, count_lanes
//   state.wgsl: params, control, lane, worker, needs_host, is_in
//   worker_queue.wgsl: column, arriving_at

struct FreeList {
    count: u32,
    // Per lane: the top of its list. Between epochs it is kept below the first frame.
    first: u32,
}

var<private> free_frames: FreeList;

fn top_word(list: u32) -> u32 {
    return params.first_frame - 1u - ((list * params.workers + worker) * LANES + lane);
}

fn open_joins() {
    let counts = read_record(RECORD_JOINS);
    free_frames = FreeList(counts.x, frame_word(top_word(0u)));
    stamp = counts.y;
    if HAS_BLOCKS {
        let blocks = read_record(RECORD_BLOCKS);
        frames_in_blocks = blocks.x;
        free_blocks = FreeList(blocks.y, frame_word(top_word(1u)));
    }
}

fn close_joins() {
    write_record(RECORD_JOINS, vec2u(free_frames.count, stamp));
    set_frame_word(top_word(0u), free_frames.first);
    if HAS_BLOCKS {
        write_record(RECORD_BLOCKS, vec2u(frames_in_blocks, free_blocks.count));
        set_frame_word(top_word(1u), free_blocks.first);
    }
}

fn link_free(list: ptr<private, FreeList>, address: u32) {
    set_frame_word(address, (*list).first);
    (*list).first = address;
}

fn frames_in_a_claim() -> u32 {
    return params.fronts * LANES * BLOCK_FRAMES;
}

// Whether there is a frame for each task of a batch of `kind`, and all the blocks that it could need.
fn reserve_frames(kind: u32) -> bool {
    if HAS_BLOCKS && !reserve_blocks(kind) { return false; }
    if !is_in(JOINING_KINDS, kind) || agreed(free_frames.count >= params.fronts * LANES) { return true; }
    let first = claim_frames();
    if agreed(first == 0u) { return false; }
    for (var number = lane; number < frames_in_a_claim(); number += LANES) { link_free(&free_frames, first + number * FRAME_WORDS); }
    free_frames.count += frames_in_a_claim();
    return true;
}

// The address of the first, or 0 if the pool is empty. That is a whole number of claims, so giving back one that failed never takes the
// count below it.
fn claim_frames() -> u32 {
    var first = 0u;
    if lane == 0u {
        first = atomicAdd(&control[FRAMES_CLAIMED], frames_in_a_claim());
        if first >= params.frame_capacity {
            atomicSub(&control[FRAMES_CLAIMED], frames_in_a_claim());
            atomicOr(&control[AUDITING + AUDIT_OUT_OF_FRAMES], 1u);
        }
    }
    first = shuffle(first, 0u);
    needs_host = first >= params.frame_capacity;
    return select(params.first_frame + first * FRAME_WORDS, 0u, needs_host);
}

// One for each lane that `wants` it. The lanes must meet before its first word is written.
fn take_from(list: ptr<private, FreeList>, wants: bool) -> u32 {
    let arrivals = count_lanes(wants);
    (*list).count -= arrivals.count;
    let taken = (*list).first;
    if column((*list).count) < arrivals.count { (*list).first = frame_word(taken); }
    return shuffle(taken, ((*list).count + arrivals.sums - 1u) & (LANES - 1u));
}

// Frees each lane's `address`, unless that is 0.
fn give_to(list: ptr<private, FreeList>, address: u32) {
    let arrivals = count_lanes(address != 0u);
    let moved = shuffle(address, arriving_at(arrivals, (*list).count));
    if column((*list).count) < arrivals.count { link_free(list, moved); }
    (*list).count += arrivals.count;
}
