// Flows, by which entries leave the device and come to it while it runs. Each ring has an outflow and an inflow: circular
// buffers that all workers share, and that the host reads and writes in one piece.
//
// A flow's head is in `control`, and workers claim positions by adding to it. Its end is in the table of flows, and
// only the host moves that, between dispatches. So a position has one lane in any dispatch, and nothing is ordered.
//
// Uses of the other files:
//   buckets.wgsl: hold_bucket
//   kinds.wgsl: turn_to
//   lanes_*.wgsl: agreed_on
//   scan.wgsl: shuffle
//   state.wgsl: params, control, entries, lane, is_in
//   worker_queue.wgsl: ring, ring_mask, bottom, top, queued, ring_address, column, is_oldest_first

// A bit for each ring whose inflow may have entries left, and how many to ask for next.
var<private> open_inflows: u32;
var<private> refill_entries: u32;

// A flow's row of the table is where it starts in `entries`, one less than its capacity, and its end.
/// @reach lane
fn flow_row(flow: u32) -> vec4u {
    return entries[flow];
}

fn flow_address(row: vec4u, position: u32) -> u32 {
    return row.x + (position & row.y) * ENTRY_QUADS;
}

fn open_flows() {
    open_inflows = flow_row(OPEN_INFLOWS).x;
    // An epoch of one step has no second chance to ask.
    refill_entries = select(1u, params.longest_step, ONE_GENERATION) * LANES;
}

// Runs in one lane. Claims up to `wanted` positions, and returns the first and their count. Giving back only what was
// past the end never takes the head below it.
fn claim_alone(flow: u32, wanted: u32) -> vec2u {
    let first = atomicAdd(&control[FLOW_HEADS + flow], wanted);
    let count = min(wanted, u32(max(i32(flow_row(flow).z - first), 0)));
    if count != wanted { atomicSub(&control[FLOW_HEADS + flow], wanted - count); }
    return vec2u(first, count);
}

fn claim(flow: u32, wanted: u32) -> vec2u {
    var span = vec2u();
    if lane == 0u && wanted != 0u { span = claim_alone(flow, wanted); }
    return vec2u(shuffle(span.x, 0u), shuffle(span.y, 0u));
}

// Moves the entries at the ring's bottom to the `span` that has been claimed of its outflow.
fn move_out(span: vec2u) {
    let row = flow_row(ring);
    for (var number = column(bottom); number < span.y; number += LANES) {
        store_entry(flow_address(row, span.x + number), load_queued(ring_address(bottom + number)));
    }
    bottom += span.y;
}

// Spills each of these `rings`: the half that would run last, or all of one whose entries are not due to run. Returns
// the ticks that it took.
fn spill(rings: u32) -> u32 {
    var ticks = 0u;
    for (var left = agreed_on(rings); left != 0u; left &= left - 1u) {
        turn_to(firstTrailingBit(left));
        let kept = select((ring_mask + 1u) / 2u, 0u, is_in(OUTPUT_RINGS | LATER_RINGS, ring));
        let span = claim(ring, queued() - min(queued(), kept));
        move_out(span);
        if span.y != 0u { hold_bucket(); }
        ticks += 2u * (span.y / LANES + 2u);
    }
    return ticks;
}

// Fills each ring from its inflow, to half full at most. A worker asks for more each time, so that few roots are spread
// and many are cheap. One that `has_spare` tasks fills only the rings that are under a quarter full. Returns the ticks
// that it took.
fn refill(has_spare: bool) -> u32 {
    var ticks = 0u;
    for (var left = agreed_on(open_inflows); left != 0u; left &= left - 1u) {
        turn_to(firstTrailingBit(left));
        let half = (ring_mask + 1u) / 2u;
        let wanted = select(min(refill_entries, half - min(queued(), half)), 0u, has_spare && 2u * queued() >= half);
        let span = claim(INFLOWS + ring, wanted);
        if span.y != wanted { open_inflows &= ~(1u << ring); }

        // They are older than what the ring holds, so they go where its oldest are. The first is to run first.
        let position = select(bottom - span.y, top, is_oldest_first());
        let row = flow_row(INFLOWS + ring);
        for (var number = column(position); number < span.y; number += LANES) {
            store_queued(ring_address(position + number), load_entry(flow_address(row, span.x + span.y - 1u - number)));
        }
        if is_oldest_first() { top += span.y; } else { bottom = position; }
        refill_entries = max(refill_entries, 2u * span.y);
        ticks += 2u * (span.y / LANES + 2u);
    }
    return ticks;
}
