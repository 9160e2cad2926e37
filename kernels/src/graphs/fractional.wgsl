
// The lengths of `sssp.wgsl` where weights are fractional. Each is the bits of an `f64` that is not negative, and so has its order.

alias Length = u64;

fn along(arc: u32, distance: u64) -> u64 {
    return bitcast<u64>(bitcast<f64>(distance) + bitcast<f64>(weights[arc]));
}

// The exponent and the first nine bits of the fraction count buckets that double in width every 512.
fn bucket(distance: u64) -> u32 {
    let narrow = bitcast<f64>(distance) * bitcast<f64>(u64(1023 - bucket_bits) << 52);
    return u32(bitcast<u64>(narrow + 512) >> 43) - ((1023u + 9) << 9);
}
