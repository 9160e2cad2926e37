// Prefix sums over a worker's lanes, and searches in them, unrolled for up to 128 lanes.
//
// Both take the lanes in the order `last`, `last - 1`, … (modulo LANES), which is the order in which they
// hold a queue's newest entries. A lane's rank is its place in that order.
//
// Uses of the other files:
//   lanes_*.wgsl: offer, fetch
//   state.wgsl: lane

fn shuffle(value: u32, source: u32) -> u32 {
    offer(value);
    return fetch(value, source);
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

fn search_stride(sums: u32, last: u32, item: u32, rank: u32, stride: u32) -> u32 {
    if stride >= LANES { return rank; }
    return rank + select(0u, stride, fetch(sums, mirror(last, rank + stride - 1u)) <= item);
}

// The rank that holds `item`: the lowest whose offered sum is above it, or else the highest.
fn search(sums: u32, last: u32, item: u32) -> u32 {
    var rank = search_stride(sums, last, item, 0u, 64u);
    rank = search_stride(sums, last, item, rank, 32u);
    rank = search_stride(sums, last, item, rank, 16u);
    rank = search_stride(sums, last, item, rank, 8u);
    rank = search_stride(sums, last, item, rank, 4u);
    rank = search_stride(sums, last, item, rank, 2u);
    return search_stride(sums, last, item, rank, 1u);
}

fn or_stride(bits: u32, stride: u32) -> u32 {
    if stride >= LANES { return bits; }
    return bits | shuffle(bits, lane ^ stride);
}

fn lanes_or(bits: u32) -> u32 {
    let low = or_stride(or_stride(or_stride(bits, 1u), 2u), 4u);
    return or_stride(or_stride(or_stride(or_stride(low, 8u), 16u), 32u), 64u);
}
