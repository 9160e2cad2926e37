// The built-in functions on bits, for 64-bit integers. `src/ir/wide_calls.rs` puts calls of these in their place.

fn tf_count_ones(a: u64, is_signed: bool) -> u64 {
    let counts = countOneBits(vec2(u32(a), u32(a >> 32u)));
    return u64(counts.x + counts.y);
}

fn tf_count_leading_zeros(a: u64, is_signed: bool) -> u64 {
    let counts = countLeadingZeros(vec2(u32(a), u32(a >> 32u)));
    return u64(counts.y + select(0u, counts.x, counts.y == 32u));
}

fn tf_count_trailing_zeros(a: u64, is_signed: bool) -> u64 {
    let counts = countTrailingZeros(vec2(u32(a), u32(a >> 32u)));
    return u64(counts.x + select(0u, counts.y, counts.x == 32u));
}

fn tf_first_leading_bit(a: u64, is_signed: bool) -> u64 {
    return 63lu - tf_count_leading_zeros(select(a, ~a, is_signed & (i64(a) < 0li)), false);
}

fn tf_first_trailing_bit(a: u64, is_signed: bool) -> u64 {
    return select(tf_count_trailing_zeros(a, false), ~0lu, a == 0lu);
}

fn tf_reverse_bits(a: u64, is_signed: bool) -> u64 {
    return (u64(reverseBits(u32(a))) << 32u) | u64(reverseBits(u32(a >> 32u)));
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

// naga's SPIR-V extends an integer by the signedness of the type that it becomes, and not by its own. These keep the two the same.

fn tf_widen_unsigned(a: u32) -> u64 {
    return u64(a);
}

fn tf_widen_signed(a: i32) -> i64 {
    return i64(a);
}
