//! Comparing throughputs on a noisy machine: contestants take turns, and ratios pair neighbouring turns.

#![forbid(unsafe_code)]

use std::time::Duration;

/// A turn repeats its work for at least this long, so that a short run is not lost in the clock's noise.
const SHORTEST_TURN: Duration = Duration::from_millis(100);

/// One run of a contestant, whose answer has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The nodes, tasks or hashes that it got through.
    pub work: u64,
    /// The turn's time by the host's clock.
    pub elapsed: Duration,
    /// The turn's time by the GPU's timestamps, if it ran on one that has them.
    pub device_time: Option<Duration>,
}

impl<T> From<&taskfront::Report<T>> for Timing {
    fn from(report: &taskfront::Report<T>) -> Self {
        Self { work: report.tasks, elapsed: report.elapsed, device_time: report.device_time }
    }
}

impl<T> From<&taskfront::cpu::Report<T>> for Timing {
    fn from(report: &taskfront::cpu::Report<T>) -> Self {
        Self { work: report.tasks, elapsed: report.elapsed, device_time: None }
    }
}

/// Something to time. `None` sits a turn out.
pub type Contestant<'a, E> = Box<dyn FnMut() -> Result<Option<Timing>, E> + 'a>;

/// A contestant's turns, in order.
#[derive(Clone, Debug, Default)]
pub struct Turns(Vec<Timing>);

impl Turns {
    /// Work a second in each turn, by the host's clock.
    pub fn wall_rates(&self) -> Sample {
        Sample(self.0.iter().map(|turn| turn.work as f64 / turn.elapsed.as_secs_f64()).collect())
    }

    /// Work a second in each turn by the GPU's timestamps, if every turn has them.
    pub fn device_rates(&self) -> Option<Sample> {
        let rate = |turn: &Timing| Some(turn.work as f64 / turn.device_time?.as_secs_f64());
        self.0.iter().map(rate).collect::<Option<_>>().map(Sample)
    }
}

/// Gives each contestant this many `turns`, in an order that reverses each time so that drift favours none.
pub fn alternate<E>(contestants: &mut [Contestant<E>], turns: u32) -> Result<Vec<Turns>, E> {
    let mut all = vec![Turns::default(); contestants.len()];
    let mut order: Vec<usize> = (0..contestants.len()).collect();
    for _ in 0..turns {
        for &number in &order {
            all[number].0.extend(take_turn(&mut contestants[number])?);
        }
        order.reverse();
    }
    Ok(all)
}

fn take_turn<E>(contestant: &mut Contestant<E>) -> Result<Option<Timing>, E> {
    let Some(mut total) = contestant()? else { return Ok(None) };
    while total.elapsed < SHORTEST_TURN
        && let Some(next) = contestant()?
    {
        total.work += next.work;
        total.elapsed += next.elapsed;
        total.device_time = total.device_time.zip(next.device_time).map(|(sum, time)| sum + time);
    }
    Ok(Some(total))
}

/// Positive measurements, one for each turn. The statistics of an empty sample are NaN.
#[derive(Clone, Debug)]
pub struct Sample(Vec<f64>);

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Sample {
    /// The middle value.
    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        match sorted.len() {
            0 => f64::NAN,
            len => sorted[(len - 1) / 2].midpoint(sorted[len / 2]),
        }
    }

    /// The least value.
    pub fn min(&self) -> f64 {
        self.0.iter().copied().fold(f64::NAN, f64::min)
    }

    /// The greatest value.
    pub fn max(&self) -> f64 {
        self.0.iter().copied().fold(f64::NAN, f64::max)
    }

    /// Each turn's value over that of `other` in the same turn.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(value, other)| value / other).collect())
    }

    /// The geometric mean, which is the mean for ratios.
    pub fn geometric_mean(&self) -> f64 {
        (self.0.iter().map(|value| value.ln()).sum::<f64>() / self.0.len() as f64).exp()
    }

    /// Student's 95% confidence interval for the geometric mean. It takes two turns.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let count = Some(self.0.len() as f64).filter(|&count| count >= 2.0)?;
        let quantile = distrs::StudentsT::ppf(0.975, count - 1.0);
        let mean = self.geometric_mean();
        let variance = self.0.iter().map(|value| (value / mean).ln().powi(2)).sum::<f64>() / (count - 1.0);
        let factor = (quantile * (variance / count).sqrt()).exp();
        Some((mean / factor, mean * factor))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn statistics_match_a_worked_example() {
        let sample = Sample(vec![4.0, 1.0, 2.0, 8.0]);
        assert_eq!((sample.min(), sample.median(), sample.max()), (1.0, 3.0, 8.0));
        // In powers of two: mean 1.5, standard error 0.6455, and t = 3.182.
        let (low, high) = sample.interval().unwrap();
        assert!((low.log2() + 0.554).abs() < 1e-3 && (high.log2() - 3.554).abs() < 1e-3, "{low} to {high}");
        assert_eq!(Sample(vec![1.0]).interval(), None);
    }

    #[test]
    fn contestants_alternate_and_short_runs_repeat() {
        let log = RefCell::new(String::new());
        let contestant = |name: char, millis: u64| -> Contestant<()> {
            let log = &log;
            Box::new(move || {
                log.borrow_mut().push(name);
                Ok(Some(Timing { work: 1, elapsed: Duration::from_millis(millis), device_time: None }))
            })
        };
        let turns = alternate(&mut [contestant('a', 200), contestant('b', 50)], 2).unwrap();
        assert_eq!(*log.borrow(), "abbbba");
        assert_eq!(turns[1].wall_rates().over(&turns[0].wall_rates()).median(), 4.0);
    }
}
