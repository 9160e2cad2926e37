// Counts of votes and prefix sums over a worker's lanes, and searches in them, unrolled for up to 128 lanes.
//
// Sums and searches take the lanes in the order `last`, `last - 1`, … (modulo LANES), which is the order in which they
// hold a queue's newest entries. A lane's rank is its place in that order.
//
// Uses of the other files:
//   lanes_*.wgsl: offer, fetch, ballot
//   state.wgsl: lane

// The lanes that bring something, ranked from the highest lane down.
struct Arrivals {
    // Per lane: how many there are, from this lane up.
    sums: u32,
    count: u32,
}

fn shuffle(value: u32, source: u32) -> u32 {
    offer(value);
    return fetch(value, source);
}

// The votes of the lanes from `first` up.
fn votes_from(votes: vec4u, first: u32) -> u32 {
    if LANES <= 32u { return countOneBits(votes.x >> first); }
    let starts = vec4u(0u, 32u, 64u, 96u);
    let shifts = max(vec4u(first), starts) - starts;
    let counts = select(vec4u(), countOneBits(votes >> shifts), shifts < vec4u(32u));
    return counts.x + counts.y + select(0u, counts.z + counts.w, LANES > 64u);
}

fn count_lanes(arrives: bool) -> Arrivals {
    let votes = ballot(arrives);
    return Arrivals(votes_from(votes, lane), votes_from(votes, 0u));
}

fn lanes_with(vote: bool) -> u32 {
    return votes_from(ballot(vote), 0u);
}

// Turns a lane into its rank, and a rank into its lane.
fn mirror(last: u32, place: u32) -> u32 {
    return (last - place) & (LANES - 1u);
}

fn scan_stride(sum: u32, rank: u32, stride: u32) -> u32 {
    if stride >= LANES { return sum; }
    return sum + select(0u, shuffle(sum, (lane + stride) & (LANES - 1u)), rank >= stride);
}

// The sum of `value` over this lane and those of lower rank.
fn scan(value: u32, last: u32) -> u32 {
    let rank = mirror(last, lane);
    var sum = scan_stride(value, rank, 1u);
    sum = scan_stride(sum, rank, 2u);
    sum = scan_stride(sum, rank, 4u);
    sum = scan_stride(sum, rank, 8u);
    sum = scan_stride(sum, rank, 16u);
    sum = scan_stride(sum, rank, 32u);
    return scan_stride(sum, rank, 64u);
}

// `passed` is the last lane whose sum is known to be at most `item`.
fn search_stride(sums: u32, item: u32, passed: u32, stride: u32) -> u32 {
    if stride >= LANES { return passed; }
    let further = mirror(passed, stride);
    return select(passed, further, fetch(sums, further) <= item);
}

// The lane that holds `item`: that of lowest rank whose sum is above it, or else that of highest rank.
fn search(sums: u32, last: u32, item: u32) -> u32 {
    offer(sums);
    var passed = search_stride(sums, item, last + 1u, 64u);
    passed = search_stride(sums, item, passed, 32u);
    passed = search_stride(sums, item, passed, 16u);
    passed = search_stride(sums, item, passed, 8u);
    passed = search_stride(sums, item, passed, 4u);
    passed = search_stride(sums, item, passed, 2u);
    return mirror(search_stride(sums, item, passed, 1u), 1u);
}
