// Running tasks. A round runs one taskfront and pushes what it spawned.
//
// Shaders have no clock, so time is counted in ticks: some for each round, and LANES for each loop trip of the slowest
// lane. That also bounds the trips that the sub-group has made, which some drivers limit. A kind whose rounds or trips
// have many operations pays that many times over.
//
// Uses of the other files:
//   bounds.wgsl: refresh_bounds
//   buckets.wgsl: enqueue_by_bucket
//   failures.wgsl: failure, blame, record_failure
//   frame_pool.wgsl: reserve_frames
//   joins.wgsl: begin_round, conclude, linked, end_round
//   kinds.wgsl: turn_to, release_held, fronts_of_room, turn_to_work
//   lanes_*.wgsl: agreed, agreed_on, lanes_max, check_reconverged
//   ordering.wgsl: worker_queue_release, sync_ops
//   profile.wgsl: profile_round
//   scan.wgsl: Arrivals, scan, shuffle, lanes_with
//   state.wgsl: params, control, lane, faults, needs_host
//   task.wgsl: staged_count, fuel_used, appended, clear_staged, staged_at
//   worker_queue.wgsl: ring, Task, pop, task_of, share_rings, COLLECTS_SPAWNS, collect, store_collected,
//       tasks_in, only_if, extend, ring_address

// More than the scheduler's own trips in a round, and one for each of the program's loops that is skipped.
const ROUND_TICKS = LANES + LOOPS + select(0u, LANES + SPAWNS, SPAWNS > 1u || RINGS > 1u) + RING_TICKS + OTHER_TICKS;
const OTHER_TICKS = 3u * BLOCKS_PER_TASK + select(0u, 2u * (SPAWNS + SCOPE_LOOKS), HAS_CUT_OFFS) + select(0u, LANES, IS_PROFILED);
const RING_TICKS = select(0u, (SPAWNS + 3u) * (RINGS + 1u) + 2u * SLOTS + MOST_FRONTS, RINGS > 1u);
// Enough to use up any budget, and too few to overflow the clock.
const MOST_TRIPS = 1u << 22u;
const NO_KIND = KINDS;

// Per lane.
var<private> tasks_run: u32;
var<private> rounds_run: u32;

// Runs the task, if this lane has one, and leaves its spawns staged.
fn run_lane(task: Task, kind: u32) {
    clear_staged();
    begin_round(kind);
    fuel_used = 0u;
    appended = 0u;
    failure = 0u;
    if task.live { run_task(kind, task.entry, task.index); }
    check_reconverged();
    conclude(task, kind);
    tasks_run += u32(task.live);
    faults |= select(0u, FAULT_SPAWNS, staged_count > SPAWNS);
    if CAN_FAIL {
        if staged_count > SPAWNS || appended > MOST_APPENDED { blame(FAULT_SPAWNS, 0u); }
        if LOOPS != 0u { faults |= select(0u, FAULT_FUEL, fuel_used > params.fuel); }
        if failure != 0u { record_failure(task, kind); }
        check_reconverged();
    }
    profile_round(task, kind);
}

// Puts what each lane has staged for the first ring together, with its first fork on top. Lane 0 has run the top task, and its go on top of all.
// So that ring stays in the order in which serial code would run its tasks.
fn push_in_order() {
    let most = agreed_on(min(lanes_max(staged_count), SPAWNS));
    var count = 0u;
    for (var age = 0u; age < most; age++) { count += u32(is_kept_in_order(staged_at(age))); }
    let sums = scan(count, LANES - 1u);
    turn_to(0u);
    var position = extend(Arrivals(sums, shuffle(sums, 0u))) + sums - count;
    var has_others = false;
    for (var age = 0u; age < most; age++) {
        let entry = linked(staged_at(age));
        if is_kept_in_order(entry) { store_queued(ring_address(position), entry); }
        position += u32(is_kept_in_order(entry));
        has_others |= tasks_in(entry) != 0u && kind_of(entry) != 0u;
    }
    check_reconverged();
    for (var left = agreed_on(select(0u, most, lanes_with(has_others) != 0u)); left != 0u; left--) {
        let entry = linked(staged_at(left - 1u));
        enqueue_by_bucket(only_if(entry, kind_of(entry) != 0u));
    }
}

fn is_kept_in_order(entry: Entry) -> bool {
    return tasks_in(entry) != 0u && kind_of(entry) == 0u;
}

// Whether each output that returns an index has room for what a taskfront of every worker could add.
fn reserve_records() -> bool {
    if MOST_APPENDED == 0u { return true; }
    var is_short = false;
    if lane == 0u { is_short = !have_room_for(params.workers * LANES * MOST_APPENDED); }
    if is_short { atomicOr(&control[AUDITING + AUDIT_OUT_OF_RECORDS], 1u); }
    needs_host = lanes_with(is_short) != 0u;
    return agreed(!needs_host);
}

// Queues the staged spawns.
fn push() {
    if HAS_CUT_OFFS { push_in_order(); return; }
    if COLLECTS_SPAWNS { collect(staged_at(0u)); return; }
    if RINGS == 1u && SPAWNS == 1u { enqueue_by_bucket(linked(staged_at(0u))); return; }
    var most = SPAWNS;
    if SPAWNS > 2u { most = agreed_on(min(lanes_max(staged_count), SPAWNS)); }
    for (var left = most; left != 0u; left--) { enqueue_by_bucket(linked(staged_at(left - 1u))); }
}

// The ticks of this many `fronts` of `kind`, in which this lane made this many `trips`.
fn ticks_of(kind: u32, fronts: u32, trips: u32) -> u32 {
    let weights = max(operation_bits(kind), vec2u(params.light_bits)) - params.light_bits;
    var ticks = fronts * (ROUND_TICKS + (LANES << weights.x) - LANES);
    if LOOPS != 0u { ticks += (min(lanes_max(trips), MOST_TRIPS >> weights.y) << weights.y) * LANES; }
    return ticks;
}

// Runs up to `most` taskfronts from the ring that is turned to, which is of this `kind`. Returns the ticks that they took.
fn run_batch(kind: u32, most: u32) -> u32 {
    let batch = pop(kind, most);
    // With frames, the lanes meet in `conclude` and in `end_round`.
    if !HAS_FRAMES { share_rings(); }
    var fronts = 1u;
    if RANGE_KINDS != 0u { fronts = agreed_on(batch.fronts); }
    var trips = 0u;
    var front = 0u;
    loop {
        run_lane(task_of(kind, batch, front * LANES + lane), kind);
        trips = min(trips + fuel_used, MOST_TRIPS);
        push();
        end_round(kind);
        continuing {
            front++;
            break if RANGE_KINDS == 0u || front >= fronts;
        }
    }
    if COLLECTS_SPAWNS { store_collected(); }
    // A child may run on another lane than its parent, so this also publishes what the tasks wrote.
    if !HAS_FRAMES { share_rings(); }
    if IS_DIRECT { worker_queue_release(); }
    sync_ops += WORKER_QUEUE_OP;
    rounds_run += fronts;
    return ticks_of(kind, fronts, trips);
}

// Runs about `rounds` rounds, for about `allowance` ticks at most. Returns the ticks that they took.
fn work(rounds: u32, allowance: u32) -> u32 {
    let last_round = rounds_run + rounds;
    refresh_bounds();
    var ticks = 0u;
    var fronts = min(1u, fronts_of_room());
    loop {
        let has_work = turn_to_work();
        let kind = agreed_on(select(NO_KIND, ring, has_work & (fronts != 0u)));
        if kind == NO_KIND || !reserve_records() || !reserve_frames(kind) { break; }
        let took = run_batch(kind, fronts);
        ticks += took;

        // A batch cannot be put back, so take several fronts only while they are cheap beside the allowance.
        let is_cheap = took < (allowance - min(ticks, allowance)) / MOST_FRONTS;
        fronts = min(select(1u, params.fronts, is_cheap), fronts_of_room());
        fronts = select(fronts, 0u, (rounds_run >= last_round) | (ticks >= allowance));
    }
    release_held();
    return ticks;
}
