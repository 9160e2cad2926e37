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

use crate::{
    Error, Result,
    measure::{self, Contestant, Timing},
};

/// The largest grain for one thread's task. It is within every GPU's allowance of loop trips.
pub const LARGEST_TASK: u32 = 1 << 14;
/// The largest grain for a dispatch, whose steps are shared among its invocations.
pub const LARGEST_DISPATCH: u32 = 1 << 30;
/// A run this long makes its start and end count for little.
const RUN_TIME: Duration = Duration::from_millis(25);

/// So many tasks of one grain. It is `Work` in `step.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Work {
    multiplier: u32,
    increment: u32,
    grain: u32,
    tasks: u32,
}

/// A way to run some [`Work`]. It checks its own answer.
pub type Runner<'a> = &'a dyn Fn(Work) -> Result<Duration>;

/// A runner's speed at one grain.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Steps in each task.
    pub grain: u32,
    /// The median of tasks a second.
    pub per_second: f64,
}

impl Work {
    fn new(grain: u32, tasks: u32) -> Self {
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

impl Point {
    /// Useful work a second.
    pub fn steps_per_second(&self) -> f64 {
        self.per_second * f64::from(self.grain)
    }
}

/// Times each runner at the powers of four up to its largest grain, all in alternating turns.
pub fn sweep(runners: &[(Runner, u32)], turns: u32) -> Result<Vec<Vec<Point>>> {
    let mut planned = Vec::new();
    for (row, &(runner, largest)) in runners.iter().enumerate() {
        // The first run may include a driver's compilation.
        runner(Work::new(1, 1))?;
        for grain in (0..=largest.ilog2()).step_by(2).map(|bits| 1 << bits) {
            let mut tasks = 1;
            while tasks < 1 << 30 && runner(Work::new(grain, tasks))? < RUN_TIME {
                tasks *= 4;
            }
            planned.push((row, Work::new(grain, tasks)));
            // A task that fills a run by itself is past any overhead, and larger ones only take longer.
            if tasks == 1 && grain >= LARGEST_TASK {
                break;
            }
        }
    }
    let contestant = |&(row, work): &(usize, Work)| -> Contestant {
        let timing = move |elapsed| Some(Timing { work: work.tasks.into(), elapsed, device_time: None });
        Box::new(move || runners[row].0(work).map(timing))
    };
    let turns = measure::alternate(&mut planned.iter().map(contestant).collect::<Vec<_>>(), turns)?;
    let mut rows = vec![Vec::new(); runners.len()];
    for ((row, work), turns) in planned.into_iter().zip(turns) {
        rows[row].push(Point { grain: work.grain, per_second: turns.wall_rates().median() });
    }
    Ok(rows)
}

/// The smallest grain at which `points` reach half of `peak` steps a second, interpolated on a log scale.
pub fn half_efficiency_grain(points: &[Point], peak: f64) -> Option<f64> {
    let reached = points.iter().position(|point| point.steps_per_second() >= peak / 2.0)?;
    let (before, after) = (points[reached.saturating_sub(1)], points[reached]);
    let (low, high) = (before.steps_per_second(), after.steps_per_second());
    let share = if reached == 0 { 0.0 } else { (peak / 2.0 - low) / (high - low) };
    Some(f64::from(before.grain) * (f64::from(after.grain) / f64::from(before.grain)).powf(share))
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

    #[test]
    fn half_efficiency_lies_between_the_points_around_it() {
        let points =
            [(1, 10.0), (4, 10.0), (16, 3.75)].map(|(grain, per_second)| Point { grain, per_second });
        assert_eq!(
            [20.0, 100.0, 121.0].map(|peak| half_efficiency_grain(&points, peak)),
            [Some(1.0), Some(8.0), None]
        );
    }
}
