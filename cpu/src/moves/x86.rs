//! AVX2's and AVX-512's vectors, for the scheduler's moves.

/// For each mask of eight lanes, a byte for each lane: how many of the mask's lanes come before it, with the top bit set if
/// it is one of them.
static RANKS: [[u8; 8]; 256] = {
    let (mut ranks, mut entry) = ([[0; 8]; 256], 0);
    while entry < 256 * 8 {
        let (mask, lane) = (entry / 8_usize, entry % 8);
        ranks[mask][lane] = (mask % (1 << lane)).count_ones() as u8 | ((mask >> lane) << 7) as u8;
        entry += 1;
    }
    ranks
};

/// A module that has the moves, compiled for a vector type with these methods.
macro_rules! moves {
    ($name:ident, $features:literal, $inner:ty, $(fn $method:ident($($parameters:tt)*) -> $result:ty { $body:expr })+) => {
        pub mod $name {
            use std::arch::x86_64::*;

            use crate::Rows;
            use crate::moves::Vector;

            #[derive(Clone, Copy)]
            struct Lanes($inner);

            impl Vector for Lanes {
                const LANES: usize = size_of::<Self>() / 4;

                #[inline(always)]
                fn load(words: &[u32]) -> Self {
                    // SAFETY: the slice has the bytes of a vector, and any bytes are one.
                    Self(unsafe { words[..Self::LANES].as_ptr().cast::<$inner>().read_unaligned() })
                }

                #[inline(always)]
                fn store(self, words: &mut [u32]) {
                    // SAFETY: the slice has room for a vector.
                    unsafe { words[..Self::LANES].as_mut_ptr().cast::<$inner>().write_unaligned(self.0) }
                }

                $(#[inline(always)]
                fn $method($($parameters)*) -> $result {
                    // SAFETY: the type is private to this module, whose two functions need the features that this does.
                    unsafe { $body }
                })+
            }

            #[target_feature(enable = $features)]
            pub fn expand(ranges: Rows, arguments: usize, batch: &mut [u32], stride: usize) {
                crate::moves::expand::<Lanes>(ranges, arguments, batch, stride);
            }

            #[target_feature(enable = $features)]
            pub fn spread(values: &[u32], mask: &[u32], to: &mut [u32]) {
                crate::moves::spread::<Lanes>(values, mask, to);
            }
        }
    };
}

moves! {
    avx2, "avx2,popcnt", __m256i,
    fn splat(word: u32) -> Self { Self(_mm256_set1_epi32(word as i32)) }
    fn add(self, other: Self) -> Self { Self(_mm256_add_epi32(self.0, other.0)) }
    fn subtract(self, other: Self) -> Self { Self(_mm256_sub_epi32(self.0, other.0)) }
    fn permute(self, lanes: Self) -> Self { Self(_mm256_permutevar8x32_epi32(self.0, lanes.0)) }
    fn add_where(self, more: Self, a: Self, b: Self) -> Self {
        self.add(Self(_mm256_andnot_si256(_mm256_cmpgt_epi32(a.0, b.0), more.0)))
    }
    fn count_up_to(self, limit: Self) -> usize {
        8 - _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(self.0, limit.0))).count_ones() as usize
    }
    fn merge(self, packed: Self, mask: u32) -> Self {{
        let ranks = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(super::RANKS[mask as usize])));
        Self(_mm256_blendv_epi8(self.0, packed.permute(Self(ranks)).0, ranks))
    }}
}

moves! {
    avx512, "avx512f,popcnt", __m512i,
    fn splat(word: u32) -> Self { Self(_mm512_set1_epi32(word as i32)) }
    fn add(self, other: Self) -> Self { Self(_mm512_add_epi32(self.0, other.0)) }
    fn subtract(self, other: Self) -> Self { Self(_mm512_sub_epi32(self.0, other.0)) }
    fn permute(self, lanes: Self) -> Self { Self(_mm512_permutexvar_epi32(lanes.0, self.0)) }
    fn add_where(self, more: Self, a: Self, b: Self) -> Self {
        Self(_mm512_mask_add_epi32(self.0, _mm512_cmple_epu32_mask(a.0, b.0), self.0, more.0))
    }
    fn count_up_to(self, limit: Self) -> usize { _mm512_cmple_epu32_mask(self.0, limit.0).count_ones() as usize }
    fn merge(self, packed: Self, mask: u32) -> Self { Self(_mm512_mask_expand_epi32(self.0, mask as u16, packed.0)) }
}
