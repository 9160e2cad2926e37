//! The two types that a path's length can have. Each does in Rust what its file of WGSL does for `sssp.wgsl`.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use taskfront_files::graph::Weight;

/// A distance, which has the type of the graph's weights.
pub trait Length: Weight {
    /// That of a vertex to which there is no path.
    const UNREACHED: Self;
    /// The powers of 2 that a first bucket can span.
    const BUCKET_BITS: RangeInclusive<i32>;
    /// The WGSL that gives a program this type as `Length`, with `along` and `bucket`.
    const WGSL: &str;

    /// An atomic variable that has one.
    type Cell: Sync;

    /// This distance and a `weight`, or [`Self::UNREACHED`] if the type cannot hold that.
    fn along(self, weight: Self) -> Self;

    /// This distance's bucket, if the first ones span 2 to the power of `bits`. Later ones double in width every 512.
    fn bucket(self, bits: i32) -> u32;

    /// This distance as a float, which is infinite if it is [`Self::UNREACHED`].
    fn to_f64(self) -> f64 {
        if self == Self::UNREACHED { f64::INFINITY } else { self.into() }
    }

    /// A cell that has this distance.
    fn cell(self) -> Self::Cell;

    /// The distance in `cell`.
    fn load(cell: &Self::Cell) -> Self;

    /// Puts this distance in `cell` if it is less than what that has. Returns whether it was.
    fn lowers(self, cell: &Self::Cell) -> bool;
}

impl Length for u32 {
    const UNREACHED: Self = u32::MAX;
    const BUCKET_BITS: RangeInclusive<i32> = 0..=31;
    const WGSL: &str = include_str!("whole.wgsl");

    type Cell = AtomicU32;

    #[inline]
    fn along(self, weight: Self) -> Self {
        self.saturating_add(weight)
    }

    #[inline]
    fn bucket(self, bits: i32) -> u32 {
        let doublings = (self >> bits | 512).ilog2() - 9;
        512 * doublings + (self >> bits >> doublings)
    }

    fn cell(self) -> AtomicU32 {
        self.into()
    }

    #[inline]
    fn load(cell: &AtomicU32) -> Self {
        cell.load(Relaxed)
    }

    #[inline]
    fn lowers(self, cell: &AtomicU32) -> bool {
        self < cell.load(Relaxed) && self < cell.fetch_min(self, Relaxed)
    }
}

/// A sum is rounded, but never falls as a term grows. So every order of the tasks ends with the bits that Dijkstra's algorithm gives.
impl Length for f64 {
    const UNREACHED: Self = f64::INFINITY;
    const BUCKET_BITS: RangeInclusive<i32> = -1000..=1000;
    const WGSL: &str = include_str!("fractional.wgsl");

    type Cell = AtomicU64;

    #[inline]
    fn along(self, weight: Self) -> Self {
        self + weight
    }

    #[inline]
    fn bucket(self, bits: i32) -> u32 {
        let narrow = self * f64::from_bits(((1023 - bits) as u64) << 52);
        (((narrow + 512.0).to_bits() - 512_f64.to_bits()) >> 43) as u32
    }

    fn cell(self) -> AtomicU64 {
        self.to_bits().into()
    }

    #[inline]
    fn load(cell: &AtomicU64) -> Self {
        f64::from_bits(cell.load(Relaxed))
    }

    #[inline]
    fn lowers(self, cell: &AtomicU64) -> bool {
        self.to_bits() < cell.load(Relaxed) && self.to_bits() < cell.fetch_min(self.to_bits(), Relaxed)
    }
}
