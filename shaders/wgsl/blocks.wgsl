// Blocks, which hold the arguments of large kinds, so that those make no entry or frame longer. A block is BLOCK_FRAMES frames of the
// pool: a quad for its link, and then its words. One entry or one waiting continuation has each, and the task frees it as it ends.
//
// A block belongs to the worker that claimed it, as a frame does. Another worker returns it by a message, whose release puts that
// worker's reads before the block's next use. So no worker gathers blocks that another must claim anew.
//
// A task cannot talk to other lanes. So each is lent all the blocks that it could need, and gives back those that it has not used.
//
// Uses of the other files:
//   frame_pool.wgsl: FreeList, claim_frames, link_free, take_from, give_to
//   lanes_*.wgsl: agreed
//   state.wgsl: params, lane, worker
//   task.wgsl: lent_blocks, blocks_used, stage_uncounted

var<private> free_blocks: FreeList;
// The frames that this worker has made blocks of.
var<private> frames_in_blocks: u32;
// Per lane: the running task's block and its owner, and the block of its continuation. 0 is none.
var<private> own_block: vec2u;
var<private> continuation_block: u32;

// A task calls the next two, through the glue. One that asks for too many has spawned too often, and fails.

fn new_block() -> u32 {
    blocks_used++;
    return lent_blocks[min(blocks_used, max(BLOCKS_PER_TASK, 1u)) - 1u];
}

fn block_of_continuation() -> u32 {
    if continuation_block == 0u { continuation_block = new_block(); }
    return continuation_block;
}

// Whether there are blocks for a taskfront from this `ring`.
fn reserve_blocks(ring: u32) -> bool {
    while agreed(free_blocks.count < blocks_needed(ring) * LANES) {
        let first = claim_frames();
        if agreed(first == 0u) { return false; }
        link_free(&free_blocks, first + lane * BLOCK_FRAMES * FRAME_WORDS);
        free_blocks.count += LANES;
        frames_in_blocks += LANES * BLOCK_FRAMES;
    }
    return true;
}

fn lend_blocks(ring: u32) {
    for (var number = 0u; number < blocks_needed(ring); number++) { lent_blocks[number] = take_from(&free_blocks, true); }
    blocks_used = 0u;
    own_block = vec2u();
    continuation_block = 0u;
}

// The lanes have met since the tasks read their blocks.
fn free_blocks_of_round(ring: u32) {
    for (var number = 0u; number < blocks_needed(ring); number++) {
        give_to(&free_blocks, select(0u, lent_blocks[number], number >= blocks_used));
    }
    give_to(&free_blocks, select(0u, own_block.x, own_block.y == worker));
}

// Such a message names the last word of the block's first frame, which is no stamp.
fn return_foreign_block() {
    var message: Entry;
    message.kind = RINGS - 1u;
    message.end = 1u;
    message.frame = own_block.x + FRAME_WORDS - 1u;
    message.port = own_block.y << PORT_OWNER_SHIFT;
    if own_block.x != 0u && own_block.y != worker { stage_uncounted(message); }
}
