// Running tasks. A round runs one taskfront and pushes what it spawned.
//
// Shaders have no clock, so time is counted in ticks: some for each round, and LANES for each loop trip of
// the slowest lane. That also bounds the trips that the sub-group has made, which some drivers limit.
//
// Uses of the other files:
//   bounds.wgsl: refresh_bounds
//   buckets.wgsl: enqueue_by_bucket
//   frame_pool.wgsl: reserve_frames
//   joins.wgsl: conclude, linked
//   kinds.wgsl: release_held, fronts_of_room, turn_to_work
//   lanes_*.wgsl: lanes_max, check_reconverged, lanes_meet
//   ordering.wgsl: worker_queue_release, sync_ops
//   state.wgsl: params, lane, faults
//   task.wgsl: staged, staged_count, fuel_used
//   worker_queue.wgsl: ring, Batch, Task, only_if, pop, task_of

// More than the scheduler's own trips in a round, and one for each of the program's loops that is skipped.
const ROUND_TICKS = LANES + LOOPS + select(0u, LANES + SPAWNS, SPAWNS > 1u || RINGS > 1u) + RING_TICKS;
const RING_TICKS = select(0u, (SPAWNS + 3u) * (RINGS + 1u) + 2u * SLOTS + MOST_FRONTS, RINGS > 1u);
// Enough to use up any budget, and too few to overflow the clock.
const MOST_TRIPS = 1u << 22u;

// Per lane.
var<private> tasks_run: u32;
var<private> rounds_run: u32;

// Runs the task, if this lane has one, and leaves its spawns staged.
fn run_lane(task: Task, kind: u32) {
    staged_count = 0u;
    fuel_used = 0u;
    if task.live { run_task(kind, task.entry, task.index); }
    check_reconverged();
    conclude(task, kind);
    tasks_run += u32(task.live);
    faults |= select(0u, FAULT_FUEL, fuel_used > params.fuel) | select(0u, FAULT_SPAWNS, staged_count > SPAWNS);
}

fn push_staged(number: u32) {
    enqueue_by_bucket(only_if(linked(staged[number]), number < staged_count));
}

// Queues the staged spawns.
fn push() {
    if RINGS == 1u { push_staged(0u); }
    if RINGS > 1u || SPAWNS > 1u {
        let most = min(lanes_max(staged_count), SPAWNS);
        for (var number = u32(RINGS == 1u); number < most; number++) { push_staged(number); }
    }
    worker_queue_release();
    sync_ops += WORKER_QUEUE_OP;
}

// Runs the taskfronts of a batch from the ring that is turned to. Returns the ticks that they took.
fn run_batch(batch: Batch) -> u32 {
    let kind = ring;
    var trips = 0u;
    var number = lane;
    loop {
        run_lane(task_of(batch, number), kind);
        trips = min(trips + fuel_used, MOST_TRIPS);
        push();
        continuing {
            number += LANES;
            break if number >= batch.fronts * LANES;
        }
    }
    rounds_run += batch.fronts;
    // A child may run on another lane than its parent.
    if WRITES_STORAGE { lanes_meet(); }
    return batch.fronts * ROUND_TICKS + lanes_max(trips) * LANES;
}

// Runs about `rounds` rounds, for about `allowance` ticks at most. Returns the ticks that they took.
fn work(rounds: u32, allowance: u32) -> u32 {
    let last_round = rounds_run + rounds;
    refresh_bounds();
    var ticks = 0u;
    var fronts = min(1u, fronts_of_room());
    while fronts != 0u && turn_to_work() && reserve_frames(ring) {
        let took = run_batch(pop(fronts));
        ticks += took;

        // A batch cannot be put back, so take several fronts only while they are cheap beside the allowance.
        let is_cheap = took < (allowance - min(ticks, allowance)) / MOST_FRONTS;
        fronts = min(select(1u, params.fronts, is_cheap), fronts_of_room());
        fronts = select(fronts, 0u, (rounds_run >= last_round) | (ticks >= allowance));
    }
    release_held();
    return ticks;
}
