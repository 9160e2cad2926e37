//! A taskfront: the tasks that a worker runs in one call.

use super::pending::Range;

/// The most tasks in a front.
pub(super) const WIDEST: usize = 256;
/// A range's lanes are marked this many at a time, so that most ranges take one store and no branch.
const STRIDE: usize = 16;

/// Several ready tasks, each in a *lane*. There is at least one.
#[derive(Debug)]
pub struct Front<A> {
    /// Each range that has tasks here. Its `first` is that of lane 0, as if the range began there.
    ranges: Vec<Range<A>>,
    range_of_lane: [u8; WIDEST + STRIDE],
    lanes: usize,
}

impl<A> Front<A> {
    pub(super) fn new() -> Self {
        Self { ranges: Vec::new(), range_of_lane: [0; _], lanes: 0 }
    }

    /// Takes the tasks of `ranges`, of which there are at most `WIDEST`.
    #[inline]
    pub(super) fn fill(&mut self, ranges: &[Range<A>])
    where
        A: Copy,
    {
        self.ranges.clear();
        self.ranges.extend_from_slice(ranges);
        let mut lanes = 0;
        for (place, range) in self.ranges.iter_mut().enumerate() {
            let mut lane = lanes;
            range.first = range.first.wrapping_sub(lane as u32);
            lanes += range.count as usize;
            while lane < lanes {
                self.range_of_lane[lane..lane + STRIDE].fill(place as u8);
                lane += STRIDE;
            }
        }
        self.lanes = lanes;
    }

    /// The number of tasks.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Each lane's arguments and index.
    #[inline]
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = (&A, u32)> {
        self.range_of_lane[..self.lanes].iter().enumerate().map(|(lane, &range)| {
            let Range { arguments, first, .. } = &self.ranges[usize::from(range)];
            (arguments, first.wrapping_add(lane as u32))
        })
    }
}
