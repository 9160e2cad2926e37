//! A taskfront: the tasks that a worker runs in one call.

use std::ops;

use super::range_stack::Range;

/// The most tasks in a front.
pub(super) const WIDEST: usize = 256;

/// Several ready tasks, each in a *lane*. There is at least one.
#[derive(Debug)]
pub struct Front<A> {
    ranges: Vec<Range<A>>,
    lanes: usize,
}

impl<A> Front<A> {
    pub(super) fn new() -> Self {
        Self { ranges: Vec::new(), lanes: 0 }
    }

    /// Takes the tasks of `ranges`, which fill this many `lanes`: at most `WIDEST`.
    #[inline]
    pub(super) fn fill(&mut self, ranges: &[Range<A>], lanes: usize)
    where
        A: Copy,
    {
        self.ranges.clear();
        self.ranges.extend_from_slice(ranges);
        self.lanes = lanes;
    }

    /// The number of tasks.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Each lane's arguments and index.
    #[inline]
    pub fn tasks(&self) -> impl Iterator<Item = (&A, u32)> {
        self.ranges().flat_map(|(arguments, indices)| indices.map(move |index| (arguments, index)))
    }

    /// The front's tasks in order, as runs of lanes that share their arguments. No range of indices is empty.
    #[inline]
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = (&A, ops::Range<u32>)> {
        self.ranges.iter().map(|range| (&range.arguments, range.first..range.first + range.count))
    }
}
