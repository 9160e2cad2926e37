//! The scheduler's two ways of moving words between lanes, on the widest vectors that a path has.

#[cfg(target_arch = "x86_64")]
mod x86;

use crate::{Executable, PADDING, Rows};

/// Some lanes of words. Comparisons are of numbers below 2³¹.
trait Vector: Copy {
    const LANES: usize;
    fn splat(word: u32) -> Self;
    /// The first of `words`.
    fn load(words: &[u32]) -> Self;
    fn store(self, words: &mut [u32]);
    fn add(self, other: Self) -> Self;
    fn subtract(self, other: Self) -> Self;
    /// For each of `lanes`, this vector's word in the lane of that number, modulo the width.
    fn permute(self, lanes: Self) -> Self;
    /// This vector plus `more`, in the lanes where `a` is at most `b`.
    fn add_where(self, more: Self, a: Self, b: Self) -> Self;
    /// How many lanes are at most `limit`'s.
    fn count_up_to(self, limit: Self) -> usize;
    /// This vector, with the first lanes of `packed` in those of the low bits of `mask`.
    fn merge(self, packed: Self, mask: u32) -> Self;
}

const LANE_NUMBERS: [u32; PADDING] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Calls a function below on the vectors of an executable's path.
macro_rules! on_path {
    ($executable:expr, $function:ident($($argument:expr),*)) => {
        match $executable.path() {
            // SAFETY: an executable is made only for a path that the processor has, and every native path has AVX2.
            #[cfg(target_arch = "x86_64")]
            crate::Path::Avx512 => unsafe { x86::avx512::$function($($argument),*) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            crate::Path::Avx2 | crate::Path::Scalar => unsafe { x86::avx2::$function($($argument),*) },
            _ => $function::<u32>($($argument),*),
        }
    };
}

impl Executable {
    /// Makes a row of `batch`, whose columns are `stride` apart, for each task of some `ranges`. A range has so many
    /// `arguments`, its first index, and its count, which is not 0. A row has the arguments and an index. The ranges keep
    /// their order, and each has its indices from the last to the first.
    ///
    /// # Panics
    ///
    /// Unless every column has [`PADDING`] after it, and `batch` has one column more than that, to work in.
    pub fn expand(&self, ranges: Rows, arguments: usize, batch: &mut [u32], stride: usize) {
        on_path!(self, expand(ranges, arguments, batch, stride));
    }

    /// Stores `values` in turn to the words of `to` whose bits are set in `mask`.
    ///
    /// # Panics
    ///
    /// Unless `values` has [`PADDING`] after those, and `to` has a word for every bit.
    pub fn spread(&self, values: &[u32], mask: &[u32], to: &mut [u32]) {
        on_path!(self, spread(values, mask, to));
    }
}

#[inline(always)]
fn expand<V: Vector>(ranges: Rows, arguments: usize, batch: &mut [u32], stride: usize) {
    let (column, lanes) = (|number: usize| &ranges.words[number * ranges.stride..], V::load(&LANE_NUMBERS));
    let (batch, ends) = batch.split_at_mut((arguments + 1) * stride);
    let (counts, mut so_far) = (column(arguments + 1), V::splat(0));
    for range in (0..ranges.count).step_by(V::LANES) {
        let mut sums = V::load(&counts[range..]);
        for level in 0..V::LANES.ilog2() {
            let back = V::splat(1 << level);
            sums = sums.add_where(sums.permute(lanes.subtract(back)), back, lanes);
        }
        sums.add(so_far).store(&mut ends[range..]);
        so_far = so_far.add(sums.permute(V::splat(V::LANES as u32 - 1)));
    }
    let tasks = ends[ranges.count - 1] as usize;
    V::splat(i32::MAX as u32).store(&mut ends[ranges.count..]);

    // No range is empty, so a vector of tasks comes from one vector of ranges. Each lane finds its own by bisection.
    let (firsts, mut range, mut rows) = (column(arguments), 0, lanes);
    for row in (0..tasks).step_by(V::LANES) {
        let (window, mut owners) = (V::load(&ends[range..]), V::splat(0));
        for level in (0..V::LANES.ilog2()).rev() {
            owners = owners.add_where(
                V::splat(1 << level),
                window.permute(owners.add(V::splat((1 << level) - 1))),
                rows,
            );
        }
        for number in 0..arguments {
            V::load(&ranges.words[number * ranges.stride + range..])
                .permute(owners)
                .store(&mut batch[number * stride + row..]);
        }
        let past_indices = V::load(&firsts[range..]).add(window).permute(owners);
        past_indices.subtract(rows.add(V::splat(1))).store(&mut batch[arguments * stride + row..]);
        range += window.count_up_to(V::splat((row + V::LANES) as u32));
        rows = rows.add(V::splat(V::LANES as u32));
    }
}

#[inline(always)]
fn spread<V: Vector>(values: &[u32], mask: &[u32], to: &mut [u32]) {
    let mut taken = 0;
    for (&bits, to) in mask.iter().zip(to[..32 * mask.len()].as_chunks_mut::<32>().0) {
        for (part, to) in to.chunks_exact_mut(V::LANES).enumerate() {
            let bits = (bits >> (part * V::LANES)) & ((1 << V::LANES) - 1);
            V::load(to).merge(V::load(&values[taken..]), bits).store(to);
            taken += bits.count_ones() as usize;
        }
    }
}

impl Vector for u32 {
    const LANES: usize = 1;

    fn splat(word: u32) -> Self {
        word
    }

    fn load(words: &[u32]) -> Self {
        words[0]
    }

    fn store(self, words: &mut [u32]) {
        words[0] = self;
    }

    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    fn subtract(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    fn permute(self, _: Self) -> Self {
        self
    }

    fn add_where(self, more: Self, a: Self, b: Self) -> Self {
        if a <= b { self.add(more) } else { self }
    }

    fn count_up_to(self, limit: Self) -> usize {
        (self <= limit).into()
    }

    fn merge(self, packed: Self, mask: u32) -> Self {
        std::hint::select_unpredictable(mask == 1, packed, self)
    }
}
