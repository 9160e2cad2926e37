// The built-in functions on bits, for 64-bit integers. `src/ir/wide_bits.rs` puts calls of these in their place.

fn tf_count_ones(a: u64, is_signed: bool) -> u64 {
    let counts = countOneBits(bitcast<vec2u>(a));
    return u64(counts.x + counts.y);
}

fn tf_count_leading_zeros(a: u64, is_signed: bool) -> u64 {
    let counts = countLeadingZeros(bitcast<vec2u>(a));
    return u64(counts.y + select(0u, counts.x, counts.y == 32u));
}

fn tf_count_trailing_zeros(a: u64, is_signed: bool) -> u64 {
    let counts = countTrailingZeros(bitcast<vec2u>(a));
    return u64(counts.x + select(0u, counts.y, counts.x == 32u));
}

fn tf_first_leading_bit(a: u64, is_signed: bool) -> u64 {
    return 63lu - tf_count_leading_zeros(select(a, ~a, is_signed & (i64(a) < 0li)), false);
}

fn tf_first_trailing_bit(a: u64, is_signed: bool) -> u64 {
    return select(tf_count_trailing_zeros(a, false), ~0lu, a == 0lu);
}

fn tf_reverse_bits(a: u64, is_signed: bool) -> u64 {
    return bitcast<u64>(reverseBits(bitcast<vec2u>(a).yx));
}

fn tf_extract_bits(a: u64, offset: u32, count: u32, is_signed: bool) -> u64 {
    let width = min(count, 64u - min(offset, 64u));
    let raised = a << ((64u - width - offset) & 63u);
    let spare = (64u - width) & 63u;
    return select(select(raised >> spare, u64(i64(raised) >> spare), is_signed), 0lu, width == 0u);
}

fn tf_insert_bits(a: u64, field: u64, offset: u32, count: u32, is_signed: bool) -> u64 {
    let width = min(count, 64u - min(offset, 64u));
    let mask = select((~0lu >> ((64u - width) & 63u)) << (offset & 63u), 0lu, width == 0u);
    return (a & ~mask) | ((field << (offset & 63u)) & mask);
}
