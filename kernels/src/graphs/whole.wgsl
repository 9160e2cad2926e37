
// The lengths of `sssp.wgsl` where weights are whole.

alias Length = u32;

// It saturates at the mark of no path, which shortens nothing.
fn along(arc: u32, distance: u32) -> u32 {
    return distance + min(weights[arc], ~distance);
}

// After the first 1,024, buckets double in width every 512. So no weights can make more than 12,288 of them.
fn bucket(distance: u32) -> u32 {
    let narrow = distance >> u32(bucket_bits);
    let doublings = firstLeadingBit(narrow | 512) - 9;
    return 512 * doublings + (narrow >> doublings);
}
