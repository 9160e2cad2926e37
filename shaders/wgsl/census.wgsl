// The census: what a work-group's workers tell each other between steps. All read the same answers, so
// they agree on who donates to whom, on the next step's length and on when to leave.

// Bits of a worker's status. The first two are shifted up by its seat.
const IDLE = 1u;
const DONOR = 1u << 8u;
const SEATS = 0xffu;
// Its shelf is full.
const STOCKED = 1u << 16u;
// It has a surplus, and a thief has emptied its shelf.
const RAIDED = 1u << 17u;
// It needs the host: it has no room or no frames for another round, or a task has ended the run.
const STUCK = 1u << 18u;

// Relaxed readings of the rest of the device. They steer the schedule; no result rests on them.
struct News {
    bulletin: u32,
    // Work-groups that hold tasks, whether they are running or not.
    holders: u32,
    // The time at which this work-group started.
    started: u32,
}

struct Census {
    // A bit for each seat.
    idle: u32,
    donors: u32,
    // Every worker's status, or-ed together.
    statuses: u32,
    // Of the worker that took longest over the last step.
    ticks: u32,
    news: News,
}

// Written before an exchange's first barrier, and read before its second.
var<workgroup> answers: array<vec2u, GROUP_WORKERS>;
var<workgroup> posted_news: News;

// The leader's: whether HOLDERS counts this work-group, and its last readings.
var<private> is_holder: u32;
var<private> last_news: News;

fn join_device() {
    if !is_leader() { return; }
    is_holder = atomicLoad(&control[record_word(RECORD_IS_HOLDER)]);
    last_news.started = atomicLoad(&control[CLOCK]);
    if params.roll_call != 0u { atomicAdd(&control[ARRIVED], 1u); }
}

fn status(shelf: u32, was_stocked: bool) -> u32 {
    let stocked = (shelf & STATE_MASK) == FULL;
    var bits = select(0u, STOCKED, stocked) | select(0u, STUCK, lanes_or(faults) != 0u || is_out_of_frames);
    if !turn_to_work() { return bits | (IDLE << seat); }
    if has_surplus() { bits |= (DONOR << seat) | select(0u, RAIDED, was_stocked && !stocked); }
    return bits | select(0u, STUCK, fronts_of_room() == 0u);
}

// The longer a work-group has been idle, the more rarely it reads the words that all work-groups share.
fn take_census(own_status: u32, ticks: u32, idle_polls: u32) -> Census {
    if lane == 0u { answers[seat] = vec2u(own_status, ticks); }
    if is_leader() {
        if idle_polls < 16u || idle_polls % 8u == 0u || last_news.holders == 0u {
            last_news.bulletin = atomicLoad(&control[params.bulletin]);
            last_news.holders = atomicLoad(&control[HOLDERS]);
        }
        posted_news = last_news;
    }
    workgroupBarrier();

    var census = Census(0u, 0u, 0u, 0u, posted_news);
    for (var other = 0u; other < GROUP_WORKERS; other++) {
        census.statuses |= answers[other].x;
        census.ticks = max(census.ticks, answers[other].y);
    }
    census.idle = census.statuses & SEATS;
    census.donors = (census.statuses / DONOR) & SEATS;
    let holds = u32(is_busy(census) || reports(census, STOCKED));
    if is_leader() && holds != is_holder {
        atomicAdd(&control[HOLDERS], holds - is_holder);
        is_holder = holds;
    }
    return census;
}

fn reports(census: Census, bit: u32) -> bool {
    return (census.statuses & bit) != 0u;
}

fn is_busy(census: Census) -> bool {
    return countOneBits(census.idle) != GROUP_WORKERS;
}

fn is_among(seats: u32) -> bool {
    return ((seats >> seat) & 1u) != 0u;
}

fn rank_among(seats: u32) -> u32 {
    return countOneBits(seats & ((1u << seat) - 1u));
}
