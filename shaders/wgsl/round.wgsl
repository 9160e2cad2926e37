// Running tasks. A round runs one taskfront and pushes what it spawned.
//
// Shaders have no clock, so time is counted in ticks: some for each round, and LANES for each loop trip of
// the slowest lane. That also bounds the trips that the sub-group has made, which some drivers limit.

// More than the scheduler's own trips in a round, and one for each of the program's loops that is skipped.
const ROUND_TICKS = LANES + LOOPS + select(0u, LANES + SPAWNS, SPAWNS > 1u);
// Enough to use up any budget, and too few to overflow the clock.
const MOST_TRIPS = 1u << 22u;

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

fn push_staged(number: u32, position: ptr<function, u32>) {
    var entry = staged[number];
    entry.next = 0u;
    entry.end = select(0u, entry.end, number < staged_count);
    let arrivals = count_arrivals(entry);
    place(entry, arrivals, *position);
    *position += arrivals.count;
}

// Queues the staged spawns at `*position`.
fn push(position: ptr<function, u32>) {
    push_staged(0u, position);
    if SPAWNS > 1u {
        let most = min(lanes_max(staged_count), SPAWNS);
        for (var number = 1u; number < most; number++) { push_staged(number, position); }
    }
    worker_queue_release();
    sync_ops += WORKER_QUEUE_OP;
}

// Runs the hand's taskfronts, with their spawns going to `*position`. Returns the ticks that they took.
fn play(hand: Hand, position: ptr<function, u32>) -> u32 {
    var trips = 0u;
    var number = lane;
    loop {
        run_lane(deal(hand, number));
        trips = min(trips + burnt, MOST_TRIPS);
        push(position);
        continuing {
            number += LANES;
            break if number >= hand.fronts * LANES;
        }
    }
    rounds_run += hand.fronts;
    // A child may run on another lane than its parent.
    if WRITES_STORAGE { lanes_meet(); }
    return hand.fronts * ROUND_TICKS + lanes_max(trips) * LANES;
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
        let took = play(hand, &spawns_end);
        if !ONE_GENERATION { top = spawns_end; }
        ticks += took;

        // A hand cannot be put back, so take several fronts only while they are cheap beside the allowance.
        let is_cheap = took < (allowance - min(ticks, allowance)) / MOST_FRONTS;
        fronts = min(select(1u, params.fronts, is_cheap), room(spawns_end));
        continuing {
            break if (rounds_run >= last_round) | (ticks >= allowance) | (queued() == 0u) | (fronts == 0u);
        }
    }
    if ONE_GENERATION { close_gap(old_top, spawns_end); }
    return ticks;
}
