//! SHA-1 by x86's SHA instructions. Each does four rounds of one hash, and waits for the one before, so several
//! hashes take turns. A register's highest element is the first word.

use std::arch::x86_64::{
    __m128i, _mm_add_epi32, _mm_set_epi32, _mm_setzero_si128, _mm_sha1msg1_epu32, _mm_sha1msg2_epu32,
    _mm_sha1nexte_epu32, _mm_sha1rnds4_epu32, _mm_xor_si128,
};

use super::{INITIAL, MESSAGE_BITS, Words};

/// More would not fit in the 16 registers.
const TOGETHER: usize = 2;

struct Hash {
    abcd: __m128i,
    /// `abcd` four rounds ago, whose first word becomes `e`.
    before: __m128i,
    schedule: [__m128i; 4],
}

#[target_feature(enable = "sha,sse4.1")]
pub(super) fn hash(messages: &Words<6>, lanes: usize, states: &mut Words<5>) {
    let [a, b, c, d, e] = INITIAL;
    let (initial, initial_e) = (register([a, b, c, d]), register([e, 0, 0, 0]));
    for first in (0..lanes).step_by(TOGETHER) {
        let mut hashes: [Hash; TOGETHER] = std::array::from_fn(|turn| {
            let word = |word: usize| messages.0[word][first + turn];
            let (front, back) = ([word(0), word(1), word(2), word(3)], [word(4), word(5), 1 << 31, 0]);
            let schedule =
                [register(front), register(back), _mm_setzero_si128(), register([0, 0, 0, MESSAGE_BITS])];
            Hash { abcd: initial, before: register([e.rotate_right(30), 0, 0, 0]), schedule }
        });
        macro_rules! steps {
            ($($step:literal)+) => {$(
                for hash in &mut hashes {
                    step::<$step, { $step / 5 }>(hash);
                }
            )+};
        }
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        for (lane, hash) in (first..).zip(hashes) {
            let [d, c, b, a]: [u32; 4] = bytemuck::cast(_mm_add_epi32(hash.abcd, initial));
            let [.., e]: [u32; 4] = bytemuck::cast(_mm_sha1nexte_epu32(hash.before, initial_e));
            states.0.iter_mut().zip([a, b, c, d, e]).for_each(|(words, word)| words[lane] = word);
        }
    }
}

#[inline]
#[target_feature(enable = "sha,sse4.1")]
fn step<const STEP: usize, const STAGE: i32>(Hash { abcd, before, schedule }: &mut Hash) {
    if STEP >= 4 {
        let ago = |steps: usize| schedule[(STEP - steps) % 4];
        schedule[STEP % 4] =
            _mm_sha1msg2_epu32(_mm_xor_si128(_mm_sha1msg1_epu32(ago(4), ago(3)), ago(2)), ago(1));
    }
    let words = _mm_sha1nexte_epu32(*before, schedule[STEP % 4]);
    (*before, *abcd) = (*abcd, _mm_sha1rnds4_epu32::<STAGE>(*abcd, words));
}

#[inline]
#[target_feature(enable = "sse4.1")]
fn register([a, b, c, d]: [u32; 4]) -> __m128i {
    _mm_set_epi32(a as i32, b as i32, c as i32, d as i32)
}
