// One epoch of one work-group: steps of a few rounds each, with an exchange of tasks between them.

// The same in every invocation of the work-group.
struct Shift {
    // Ticks since the work-group started.
    ticks: u32,
    // Rounds in the next step.
    step_rounds: u32,
    has_worked: bool,
    // Exchanges in a row at which the work-group had no task, and at which none had.
    idle_polls: u32,
    quiet_polls: u32,
}

const STAY = 0u;
const LEAVE = 1u;
const LEAVE_IDLE = 2u;
const END_EPOCH = 3u;
const CALL_HOST = 4u;

@compute @workgroup_size(LANES * GROUP_WORKERS)
fn epoch(own_place: Place) {
    if !take_place(own_place) { return; }
    open_record();
    join_device();
    var shift = Shift(0u, params.shortest_step, false, 0u, 0u);
    var verdict = STAY;
    var step_ticks = open_buckets();
    var stocked = false;
    loop {
        exchange_mail();
        let shelf = peek_shelf();
        let census = take_census(status(shelf, stocked), step_ticks, shift.idle_polls);
        shift = advance(shift, census);
        verdict = decide(shift, census);

        stocked = donate(census, shelf);
        workgroupBarrier();
        receive(census, stocked, verdict == STAY);
        if verdict != STAY { break; }

        // A work-group that was idle first shares out what it has just taken, and says that it holds work.
        step_ticks = 0u;
        if is_busy(census) {
            let now = min(census.news.started + shift.ticks, params.budget);
            step_ticks = work(shift.step_rounds, params.budget - now);
            shift.has_worked = true;
        }
    }
    if is_leader() { leave_device(shift, verdict); }
    close_record();
}

// A surplus goes to an idle sibling, and then to the shelf. Returns whether the shelf is now stocked.
fn donate(census: Census, shelf: u32) -> bool {
    if is_among(census.donors) {
        let tray = rank_among(census.donors);
        turn_to(richest);
        if tray < countOneBits(census.idle) { fill_tray(tray, split_oldest()); }
        if is_settled(shelf, EMPTY) && tasks_at_least() > params.keep {
            stock_shelf(split_oldest());
            return true;
        }
    }
    return (shelf & STATE_MASK) == FULL;
}

// An idle worker takes a sibling's donation, or else its own shelf back, or else another's shelf.
fn receive(census: Census, stocked: bool, may_raid: bool) {
    if !is_among(census.idle) { return; }
    let tray = rank_among(census.idle);
    var chunk = Entry();
    if tray < countOneBits(census.donors) {
        chunk = empty_tray(tray);
    } else if may_raid {
        chunk = raid_shelves(stocked);
    }
    check_reconverged();
    if lanes_max(tasks_in(chunk)) != 0u {
        enqueue(chunk);
        release_held();
    }
}

// Steps are short while tasks are changing hands, and grow while they are not. They grow only a little while
// a worker is idle, since it can look for work only between them.
fn advance(before: Shift, census: Census) -> Shift {
    let in_demand = (census.idle != 0u && census.donors != 0u) || reports(census, RAIDED);
    let longest = select(params.longest_step, min(4u * params.shortest_step, params.longest_step), census.idle != 0u);
    let longer = min(2u * before.step_rounds, longest);
    return Shift(
        before.ticks + census.ticks + params.exchange_ticks,
        select(longer, params.shortest_step, in_demand || !is_busy(census)),
        before.has_worked,
        select(before.idle_polls + 1u, 0u, is_busy(census)),
        select(0u, before.quiet_polls + 1u, !is_busy(census) && census.news.holders == 0u),
    );
}

// Only a work-group that has run tasks, or needs the host, ends the epoch or moves the clock. So every
// submission makes progress, in whatever order the work-groups run.
fn decide(shift: Shift, census: Census) -> u32 {
    if reports(census, STUCK) { return CALL_HOST; }
    if (census.news.bulletin & BULLETIN_ENDED) != 0u || census.news.started >= params.budget { return LEAVE; }
    if shift.has_worked {
        if census.news.started + shift.ticks >= params.budget { return END_EPOCH; }
        if ONE_GENERATION { return LEAVE; }
        // Those that left idle can have this work-group's surplus only in a new epoch.
        let missed = (census.news.bulletin & BULLETIN_LEFT_IDLE) >= params.quorum;
        let has_spare = census.donors != 0u || reports(census, STOCKED);
        if missed && has_spare && shift.ticks >= params.stint { return END_EPOCH; }
    }
    let all_done = shift.quiet_polls > 2u;
    return select(STAY, LEAVE_IDLE, all_done || shift.idle_polls > params.patience);
}

fn leave_device(shift: Shift, verdict: u32) {
    atomicStore(&control[record_word(RECORD_IS_HOLDER)], is_holder);
    if shift.has_worked { atomicMax(&control[CLOCK], last_news.started + shift.ticks); }
    // This puts the clock past any budget, so the submission's other epochs do nothing.
    if verdict == CALL_HOST { atomicOr(&control[CLOCK], CLOCK_STOPPED); }
    let flags = select(0u, BULLETIN_WORKED, shift.has_worked) | select(0u, BULLETIN_ENDED, verdict >= END_EPOCH);
    if flags != 0u { atomicOr(&control[params.bulletin], flags); }
    if verdict == LEAVE_IDLE { atomicAdd(&control[params.bulletin], 1u); }
    if params.roll_call != 0u { end_roll_call(); }
}

// Until the first work-group has made way, all that have arrived are running at once.
fn end_roll_call() {
    let arrived = atomicLoad(&control[ARRIVED]);
    if (atomicOr(&control[params.bulletin], BULLETIN_ENDED) & BULLETIN_ENDED) == 0u {
        atomicStore(&control[RESIDENT], arrived);
    }
}
