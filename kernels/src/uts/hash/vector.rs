//! SHA-1 as straight-line code for one lane, in a loop over lanes that the compiler turns into vectors.

use super::{INITIAL, LANES, MESSAGE_BITS, ROUND_CONSTANTS, Words};

/// `VECTOR` is the lanes in one of the caller's vectors.
#[inline(always)]
pub(super) fn hash<const VECTOR: usize>(messages: &Words<6>, lanes: usize, states: &mut Words<5>) {
    for lane in 0..lanes.min(LANES).div_ceil(VECTOR) * VECTOR {
        let m = &messages.0;
        let state = one([m[0][lane], m[1][lane], m[2][lane], m[3][lane], m[4][lane], m[5][lane]]);
        let [a, b, c, d, e] = &mut states.0;
        [a[lane], b[lane], c[lane], d[lane], e[lane]] = state;
    }
}

#[inline(always)]
fn one([m0, m1, m2, m3, m4, m5]: [u32; 6]) -> [u32; 5] {
    let mut schedule = [m0, m1, m2, m3, m4, m5, 1 << 31, 0, 0, 0, 0, 0, 0, 0, 0, MESSAGE_BITS];
    let mut state = INITIAL;
    macro_rules! rounds {
        ($($first:literal)+) => {$(
            state = round::<$first>(state, &mut schedule);
            state = round::<{ $first + 1 }>(state, &mut schedule);
            state = round::<{ $first + 2 }>(state, &mut schedule);
            state = round::<{ $first + 3 }>(state, &mut schedule);
        )+};
    }
    rounds!(0 4 8 12 16 20 24 28 32 36 40 44 48 52 56 60 64 68 72 76);
    let sum = |word: usize| state[word].wrapping_add(INITIAL[word]);
    [sum(0), sum(1), sum(2), sum(3), sum(4)]
}

/// `schedule` holds the last 16 words.
#[inline(always)]
fn round<const ROUND: usize>([a, b, c, d, e]: [u32; 5], schedule: &mut [u32; 16]) -> [u32; 5] {
    if ROUND >= 16 {
        let ago = |rounds: usize| schedule[(ROUND - rounds) % 16];
        schedule[ROUND % 16] = (ago(3) ^ ago(8) ^ ago(14) ^ ago(16)).rotate_left(1);
    }
    let mixed = match ROUND / 20 {
        0 => d ^ (b & (c ^ d)),
        2 => (b & c) | (d & (b | c)),
        _ => b ^ c ^ d,
    };
    let early = e.wrapping_add(schedule[ROUND % 16]).wrapping_add(ROUND_CONSTANTS[ROUND / 20]);
    [early.wrapping_add(mixed).wrapping_add(a.rotate_left(5)), a, b.rotate_left(30), c, d]
}
