//! Timing each way to run tasks at each grain.

use std::time::Duration;

use taskfront_kernels::grain::{LARGEST_TASK, Work};
use taskfront_kernels::{Error, Result};
use taskfront_measure::{Contestant, Timing};

/// A run this long makes its start and end count for little.
const RUN_TIME: Duration = Duration::from_millis(25);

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
            planned.push((row, grain, tasks));
            // A task that fills a run by itself is past any overhead, and larger ones only take longer.
            if tasks == 1 && grain >= LARGEST_TASK {
                break;
            }
        }
    }
    let contestant = |&(row, grain, tasks): &(usize, u32, u32)| -> Contestant<Error> {
        let timing = move |elapsed| Some(Timing { work: tasks.into(), elapsed, device_time: None });
        Box::new(move || runners[row].0(Work::new(grain, tasks)).map(timing))
    };
    let turns = taskfront_measure::alternate(&mut planned.iter().map(contestant).collect::<Vec<_>>(), turns)?;
    let mut rows = vec![Vec::new(); runners.len()];
    for ((row, grain, _), turns) in planned.into_iter().zip(turns) {
        rows[row].push(Point { grain, per_second: turns.wall_rates().median() });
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
    fn half_efficiency_lies_between_the_points_around_it() {
        let points =
            [(1, 10.0), (4, 10.0), (16, 3.75)].map(|(grain, per_second)| Point { grain, per_second });
        assert_eq!(
            [20.0, 100.0, 121.0].map(|peak| half_efficiency_grain(&points, peak)),
            [Some(1.0), Some(8.0), None]
        );
    }
}
