// The arithmetic of reductions, whose totals have 64 bits, as (low, high). It runs in one lane at a time.
//
// Uses of the other files:
//   state.wgsl: faults, hidden

// The narrow forms are for those that are only ever given 32 bits.

fn add_narrow(total: vec2u, value: u32) -> vec2u {
    let low = total.x + value;
    return vec2u(low, total.y + u32(low < value));
}

fn min_narrow(least: vec2u, value: u32) -> vec2u {
    return vec2u(min(least.x, value), 0u);
}

fn max_narrow(most: vec2u, value: u32) -> vec2u {
    return vec2u(max(most.x, value), 0u);
}

fn is_below(a: vec2u, b: vec2u) -> bool {
    return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn add_wide(total: vec2u, value: vec2u) -> vec2u {
    let sum = add_narrow(total, value.x) + vec2u(0u, value.y);
    faults |= select(0u, FAULT_OVERFLOW, is_below(sum, value));
    return sum;
}

fn add_signed(total: vec2u, value: vec2u) -> vec2u {
    let sum = add_narrow(total, value.x) + vec2u(0u, value.y);
    faults |= select(0u, FAULT_OVERFLOW, ((sum.y ^ total.y) & (sum.y ^ value.y)) >= 0x80000000u);
    return sum;
}

fn min_wide(least: vec2u, value: vec2u) -> vec2u {
    return select(least, value, is_below(value, least));
}

fn max_wide(most: vec2u, value: vec2u) -> vec2u {
    return select(most, value, is_below(most, value));
}

// A float sum is a float and what rounding has lost from it. A float minimum or maximum is that of a key.

// Hides a value from compilers, which may take floats for real numbers.
fn rounded(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ hidden(0u));
}

fn add_floats(total: vec2u, value: vec2u) -> vec2u {
    let a = bitcast<vec2f>(total);
    let b = bitcast<vec2f>(value);
    let sum = rounded(a.x + b.x);
    let from_b = rounded(sum - a.x);
    let lost = rounded(rounded(a.x - rounded(sum - from_b)) + rounded(b.x - from_b)) + a.y + b.y;
    let is_finite = (bitcast<u32>(sum) & 0x7f800000u) != 0x7f800000u;
    let high = rounded(sum + select(0.0, lost, is_finite));
    return bitcast<vec2u>(vec2f(high, select(0.0, lost - rounded(high - sum), is_finite)));
}

// A NaN of either sign gets the key that wins.
fn key_of(value: f32, winner: u32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits ^ select(0x80000000u, 0xffffffffu, bits >= 0x80000000u), winner, (bits << 1u) > 0xff000000u);
}

fn key_of_double(bits: vec2u, winner: u32) -> vec2u {
    let key = bits ^ select(vec2u(0u, 0x80000000u), vec2u(0xffffffffu), bits.y >= 0x80000000u);
    return select(key, vec2u(winner), is_below(vec2u(0u, 0x7ff00000u), vec2u(bits.x, bits.y & 0x7fffffffu)));
}
