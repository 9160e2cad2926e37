//! Throughput against task size: how small a task each way of running one can afford.
//!
//! A task's *grain* is its number of steps, and a step is one multiply-add that depends on the last. Steps compose
//! in closed form, so every run's checksum is checked without doing its work again.

mod cpu;
mod gpu;

use std::time::Duration;

use bytemuck::{Pod, Zeroable};
pub use cpu::{by_procedures, by_tree};
pub use gpu::{Dispatches, GpuTasks};

use crate::{Error, Result};

/// The largest grain for one thread's task. It is within every GPU's allowance of loop trips.
pub const LARGEST_TASK: u32 = 1 << 14;
/// The largest grain for a dispatch, whose steps are shared among its invocations.
pub const LARGEST_DISPATCH: u32 = 1 << 30;

/// So many tasks of one grain. It is `Work` in `step.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Work {
    multiplier: u32,
    increment: u32,
    grain: u32,
    tasks: u32,
}

impl Work {
    /// This many `tasks`, each of `grain` steps.
    pub fn new(grain: u32, tasks: u32) -> Self {
        // Hidden, or a compiler would compose the steps too.
        std::hint::black_box(Self { multiplier: 1_664_525, increment: 1_013_904_223, grain, tasks })
    }

    fn steps_from(&self, start: u32) -> u32 {
        (0..self.grain).fold(start, |x, _| x.wrapping_mul(self.multiplier).wrapping_add(self.increment))
    }

    /// The sum of `steps_from` over the tasks' numbers.
    fn checksum(&self) -> u32 {
        let then =
            |(a, b): (u32, u32), (c, d): (u32, u32)| (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d));
        let doubled = |all, bit: u32| match then(all, all) {
            twice if self.grain >> bit & 1 == 1 => then(twice, (self.multiplier, self.increment)),
            twice => twice,
        };
        let (multiplier, increment) = (0..u32::BITS).rev().fold((1, 0), doubled);
        let numbers = u64::from(self.tasks) * u64::from(self.tasks - 1) / 2;
        multiplier.wrapping_mul(numbers as u32).wrapping_add(increment.wrapping_mul(self.tasks))
    }

    /// The tasks form a binary heap. This is the first child of `task`, and how many it has.
    fn children_of(&self, task: u32) -> (u32, u32) {
        (2 * task + 1, self.tasks.saturating_sub(2 * task + 1).min(2))
    }
}

fn checked(found: u32, expected: u32, elapsed: Duration) -> Result<Duration> {
    let wrong = || Error::WrongAnswer(format!("the tasks' checksum is {found:#x}, not {expected:#x}"));
    (found == expected).then_some(elapsed).ok_or_else(wrong)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closed_form_is_the_sum_of_the_steps() {
        for work in [Work::new(1, 1), Work::new(1000, 77), Work::new(5, 100_001)] {
            assert_eq!(
                work.checksum(),
                (0..work.tasks).map(|task| work.steps_from(task)).fold(0, u32::wrapping_add)
            );
        }
    }
}
