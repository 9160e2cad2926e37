// Running tasks. A round runs one taskfront and pushes what it spawned.
//
// Shaders have no clock, so time is counted in ticks: LANES for a round, and one more for each loop trip of
// each lane. That bounds the trips that the sub-group as a whole has made, which some drivers limit.

// Per lane.
var<private> tasks_run: u32;
var<private> rounds_run: u32;

// Runs the task, if this lane has one, and leaves its spawns staged.
fn run_lane(task: Task) {
    staged_count = 0u;
    burnt = 0u;
    if task.live { run_task(task.entry, task.index); }
    check_reconverged();
    tasks_run += u32(task.live);
    faults |= select(0u, FAULT_FUEL, burnt > params.fuel) | select(0u, FAULT_SPAWNS, staged_count > SPAWNS);
}

fn staged_entry(number: u32) -> Entry {
    var entry = staged[number];
    entry.next = 0u;
    entry.end = select(0u, entry.end, number < staged_count);
    return entry;
}

// Queues the staged spawns at `*position`. Returns the ticks that the round took.
fn push(position: ptr<function, u32>) -> u32 {
    let first = staged_entry(0u);
    let arrivals = count_arrivals(first, min(burnt, 0xffffu));
    place(first, arrivals, *position);
    *position += arrivals.count;
    var ticks = LANES + arrivals.rider;
    if SPAWNS > 1u {
        let most = min(lanes_max(staged_count), SPAWNS);
        for (var number = 1u; number < most; number++) {
            let entry = staged_entry(number);
            let more = count_arrivals(entry, 0u);
            place(entry, more, *position);
            *position += more.count;
        }
        ticks += most + LANES;
    }
    worker_queue_release();
    sync_ops += WORKER_QUEUE_OP;
    return ticks;
}

// Runs about `rounds` rounds, for about `allowance` ticks at most. Returns the ticks that they took.
//
// With ONE_GENERATION, spawns gather above a gap, out of reach of `pop`, until the step is over.
fn work(rounds: u32, allowance: u32) -> u32 {
    let last_round = rounds_run + rounds;
    let old_top = top;
    var spawns_end = top;
    var ticks = 0u;
    var fronts = 1u;
    if queued() == 0u || room(top) == 0u { return ticks; }
    loop {
        let hand = pop(fronts);
        if !ONE_GENERATION { spawns_end = top; }
        let before = ticks;
        var front = 0u;
        loop {
            run_lane(deal(hand, front));
            ticks += push(&spawns_end);
            continuing {
                front++;
                break if front == hand.fronts;
            }
        }
        if !ONE_GENERATION { top = spawns_end; }
        rounds_run += hand.fronts;
        // A child may run on another lane than its parent.
        if WRITES_STORAGE { lanes_meet(); }

        // A hand cannot be put back, so take several fronts only while they are cheap beside the allowance.
        let is_cheap = ticks - before < (allowance - min(ticks, allowance)) / MOST_FRONTS;
        fronts = min(select(1u, params.fronts, is_cheap), room(spawns_end));
        continuing {
            break if (rounds_run >= last_round) | (ticks >= allowance) | (queued() == 0u) | (fronts == 0u);
        }
    }
    if ONE_GENERATION { close_gap(old_top, spawns_end); }
    return ticks;
}
