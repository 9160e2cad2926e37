//! SHA-1 of a parent's state and a child's index on the CPU: one at a time, or a whole taskfront at once.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod sha_ni;
mod vector;

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

pub(super) const INITIAL: [u32; 5] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476, 0xc3d2_e1f0];
pub(super) const ROUND_CONSTANTS: [u32; 4] = [0x5a82_7999, 0x6ed9_eba1, 0x8f1b_bcdc, 0xca62_c1d6];
/// Five words of state and the index.
pub(super) const MESSAGE_BITS: u32 = 6 * 32;
/// The most hashes in one call.
pub(super) const LANES: usize = 128;

/// The lanes that one store fills. A wider one would always straddle two cache lines.
pub(super) const SPLAT: usize = 8;
/// Any lane can start such a store, and each row starts a line.
pub(super) const ROOM: usize = (LANES + SPLAT).next_multiple_of(16);

/// `N` words for each lane, word by word so that neighbouring lanes make a vector.
#[repr(align(64))]
pub(super) struct Words<const N: usize>(pub [[u32; ROOM]; N]);

/// A way to compute the hashes of a search on the CPU. All give the same tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HashPath {
    /// 16 at once.
    Avx512,
    /// 8 at once.
    Avx2,
    /// x86's SHA instructions, on several hashes in turn.
    ShaNi,
    /// Whatever vectors the build's target always has, such as SSE2 or Neon.
    Portable,
    /// One at a time by the `sha1` crate, with no taskfronts.
    Single,
}

/// What to do with a path's hash function. It is compiled for each path, with that path's instructions.
pub(super) trait WithHash {
    /// `hash(messages, lanes, states)` sets the states of at least that many lanes. Mark this `inline(always)`.
    fn run(self, hash: impl Fn(&Words<6>, usize, &mut Words<5>));
}

impl HashPath {
    /// All of them, fastest first.
    pub const ALL: [Self; 5] = [Self::Avx512, Self::Avx2, Self::ShaNi, Self::Portable, Self::Single];

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::ALL.into_iter().find(|path| path.is_available()).unwrap_or(Self::Portable)
    }

    /// Whether this processor has it.
    #[inline]
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            let has_bits = is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi1");
            match self {
                Self::Avx512 => return has_bits && is_x86_feature_detected!("avx512bw"),
                Self::Avx2 => return has_bits && is_x86_feature_detected!("avx2"),
                Self::ShaNi => return is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1"),
                Self::Portable | Self::Single => {}
            }
        }
        matches!(self, Self::Portable | Self::Single)
    }

    pub(super) fn checked(self) -> Result<Self> {
        let refusal = || taskfront::Error::Unsupported(format!("this processor has no {self} instructions"));
        Ok(self.is_available().then_some(self).ok_or_else(refusal)?)
    }

    /// Runs `work` with this path's hash function, or the portable one if the processor lacks it.
    #[allow(clippy::redundant_closure, reason = "only a closure inherits its function's target features")]
    pub(super) fn run(self, work: impl WithHash) {
        #[cfg(target_arch = "x86_64")]
        if self.is_available() {
            #[target_feature(enable = "avx512bw,popcnt,bmi1")]
            fn avx512(work: impl WithHash) {
                work.run(|messages, lanes, states| vector::hash::<16>(messages, lanes, states));
            }
            #[target_feature(enable = "avx2,popcnt,bmi1")]
            fn avx2(work: impl WithHash) {
                work.run(|messages, lanes, states| vector::hash::<8>(messages, lanes, states));
            }
            #[target_feature(enable = "sha,sse4.1")]
            fn sha_ni(work: impl WithHash) {
                work.run(|messages, lanes, states| sha_ni::hash(messages, lanes, states));
            }
            // SAFETY: `is_available` has found each of the path's features.
            unsafe {
                match self {
                    Self::Avx512 => return avx512(work),
                    Self::Avx2 => return avx2(work),
                    Self::ShaNi => return sha_ni(work),
                    Self::Portable | Self::Single => {}
                }
            }
        }
        work.run(vector::hash::<4>);
    }
}

impl fmt::Display for HashPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::ShaNi => "sha-ni",
            Self::Portable => "portable",
            Self::Single => "single",
        })
    }
}

impl FromStr for HashPath {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|path| path.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::Parameter(format!("the paths are {}", Self::ALL.map(|path| path.to_string()).join(", ")))
        })
    }
}

/// The state of one child, from its parent's state and its index, by the `sha1` crate.
#[inline]
pub fn single(message: [u32; 6]) -> [u32; 5] {
    let mut block = [0; 16];
    block[..6].copy_from_slice(&message);
    (block[6], block[15]) = (1 << 31, MESSAGE_BITS);
    let mut state = INITIAL;
    sha1::compress(&mut state, &[bytemuck::cast::<_, [u8; 64]>(block.map(u32::to_be)).into()]);
    state
}
