//! A worker's own stack of tasks that have yet to run. Newest first keeps it in proportion to the depth.

use super::Front;

/// Tasks that share their arguments. There is at least one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range<A> {
    pub arguments: A,
    pub first: u32,
    pub count: u32,
}

pub(super) struct RangeStack<A> {
    ranges: Vec<Range<A>>,
    tasks: u64,
}

impl<A> Default for RangeStack<A> {
    fn default() -> Self {
        Self { ranges: Vec::new(), tasks: 0 }
    }
}

impl<A> From<Vec<Range<A>>> for RangeStack<A> {
    fn from(ranges: Vec<Range<A>>) -> Self {
        Self { tasks: ranges.iter().map(|range| u64::from(range.count)).sum(), ranges }
    }
}

impl<A: Copy> RangeStack<A> {
    #[inline]
    pub fn tasks(&self) -> u64 {
        self.tasks
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(self.ranges.as_slice())
    }

    #[inline]
    pub fn push(&mut self, arguments: A, count: u32) {
        if count > 0 {
            self.ranges.push(Range { arguments, first: 0, count });
            self.tasks += u64::from(count);
        }
    }

    /// The lowest index of the newest range.
    #[inline]
    pub fn pop(&mut self) -> Option<(A, u32)> {
        let top = self.ranges.last_mut()?;
        let task = (top.arguments, top.first);
        (top.first, top.count) = (top.first + 1, top.count - 1);
        self.tasks -= 1;
        if top.count == 0 {
            self.ranges.pop();
        }
        Some(task)
    }

    /// Takes everything out, oldest first.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = Range<A>> {
        self.tasks = 0;
        self.ranges.drain(..)
    }

    /// Replaces the tasks of `front` with the newest `width` here, or all if there are fewer. There is one.
    #[inline]
    pub fn fill_front(&mut self, front: &mut Front<A>, width: usize) {
        let (mut oldest, mut found) = (self.ranges.len(), 0);
        while found < width as u64 && oldest > 0 {
            oldest -= 1;
            found += u64::from(self.ranges[oldest].count);
        }
        // The oldest range that is reached may keep its first tasks.
        let (whole, kept) = (self.ranges[oldest], found.saturating_sub(width as u64) as u32);
        self.ranges[oldest] = Range { first: whole.first + kept, count: whole.count - kept, ..whole };
        front.fill(&self.ranges[oldest..], width.min(found as usize));
        self.ranges[oldest] = Range { count: kept, ..whole };
        self.ranges.truncate(oldest + usize::from(kept > 0));
        self.tasks -= front.lanes() as u64;
    }

    pub fn append(&mut self, mut newer: Self) {
        self.ranges.append(&mut newer.ranges);
        self.tasks += newer.tasks;
    }

    /// For running oldest first: if this is empty, takes all of `spawns`, with the oldest on top.
    #[inline]
    pub fn turn_over(&mut self, spawns: &mut Self) {
        if self.tasks == 0 {
            std::mem::swap(self, spawns);
            self.ranges.reverse();
        }
    }

    /// Splits off the top half of the tasks, of which there are at least two. Neighbours stay together.
    pub fn split_top(&mut self) -> Self {
        let (tasks, mut place, mut found) = (self.tasks / 2, self.ranges.len(), 0);
        while found < tasks {
            place -= 1;
            found += u64::from(self.ranges[place].count);
        }
        let (mut ranges, kept) = (self.ranges.split_off(place), (found - tasks) as u32);
        self.ranges.extend((kept > 0).then_some(Range { count: kept, ..ranges[0] }));
        ranges[0].first += kept;
        ranges[0].count -= kept;
        self.tasks -= tasks;
        Self { ranges, tasks }
    }

    /// Splits off half of the tasks, evenly by age: in most trees the oldest hold nearly all the work.
    pub fn halve(&mut self) -> Self {
        let (mut half, mut odd) = (Self::default(), 0);
        self.ranges.retain_mut(|range| {
            // A short range moves whole, every other time, so that ranges do not crumble into single tasks.
            let count = match self.tasks > 1024 && range.count < 16 {
                true => range.count * odd,
                false => range.count / 2 + (range.count & odd),
            };
            odd ^= u32::from(self.tasks > 1024) | (range.count & 1);
            range.count -= count;
            if count > 0 {
                half.ranges.push(Range { first: range.first + range.count, count, ..*range });
                half.tasks += u64::from(count);
            }
            range.count > 0
        });
        self.tasks -= half.tasks;
        half
    }
}
