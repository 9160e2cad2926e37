//! A taskfront: the tasks that a worker runs in one call.

/// The most tasks in a front.
pub(super) const WIDEST: usize = 256;
/// A range's lanes are marked this many at a time, so that most ranges take one store and no branch.
const STRIDE: usize = 16;

/// Several ready tasks, each in a *lane*. There is at least one.
#[derive(Debug)]
pub struct Front<A> {
    /// The arguments of each range that has tasks here, and what turns a lane's number into an index in it.
    ranges: Vec<(A, u32)>,
    range_of_lane: [u8; WIDEST + STRIDE],
    lanes: usize,
}

impl<A> Front<A> {
    pub(super) fn new() -> Self {
        Self { ranges: Vec::new(), range_of_lane: [0; _], lanes: 0 }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.ranges.clear();
        self.lanes = 0;
    }

    /// Adds `count` tasks, which is at least 1, with the indices from `first`.
    #[inline]
    pub(super) fn push(&mut self, arguments: A, first: u32, count: usize) {
        let (range, mut lane) = (self.ranges.len() as u8, self.lanes);
        self.ranges.push((arguments, first.wrapping_sub(lane as u32)));
        self.lanes += count;
        loop {
            self.range_of_lane[lane..lane + STRIDE].fill(range);
            lane += STRIDE;
            if lane >= self.lanes {
                return;
            }
        }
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
            let (arguments, offset) = &self.ranges[usize::from(range)];
            (arguments, offset.wrapping_add(lane as u32))
        })
    }
}
