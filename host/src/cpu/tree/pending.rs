//! A worker's own stack of tasks that have yet to run. Newest first keeps it in proportion to the depth.

use super::Front;

/// Tasks that share their arguments. There is at least one.
#[derive(Clone, Copy)]
struct Range<A> {
    arguments: A,
    first: u32,
    count: u32,
}

pub(super) struct Pending<A> {
    ranges: Vec<Range<A>>,
    tasks: u64,
}

impl<A> Default for Pending<A> {
    fn default() -> Self {
        Self { ranges: Vec::new(), tasks: 0 }
    }
}

impl<A: Copy> Pending<A> {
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

    #[inline]
    pub fn pop(&mut self) -> Option<(A, u32)> {
        let top = self.ranges.last_mut()?;
        top.count -= 1;
        self.tasks -= 1;
        let task = (top.arguments, top.first + top.count);
        if top.count == 0 {
            self.ranges.pop();
        }
        Some(task)
    }

    /// Replaces the tasks of `front` with the newest `width` here, or all if there are fewer.
    #[inline]
    pub fn deal(&mut self, front: &mut Front<A>, width: usize) {
        front.clear();
        let (mut room, mut kept) = (width as u32, self.ranges.len());
        for range in self.ranges.iter_mut().rev() {
            if range.count > room {
                range.count -= room;
                if room > 0 {
                    front.push(range.arguments, range.first + range.count, room as usize);
                }
                break;
            }
            front.push(range.arguments, range.first, range.count as usize);
            (room, kept) = (room - range.count, kept - 1);
        }
        self.ranges.truncate(kept);
        self.tasks -= front.lanes() as u64;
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
