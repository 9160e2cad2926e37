//! Keeping a run to a share of its devices' time.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs, io};

use web_time::Instant;

use crate::{Error, Result};

/// The devices stop when they are this many seconds over their share, and start again when they are level.
const SLACK: f64 = 0.005;
const PROBE_PERIOD: Duration = Duration::from_millis(100);

type Probe = Arc<dyn Fn() -> io::Result<f64> + Send + Sync>;

/// A goal for how hard a [run](crate::RunOptions::governor) works. It parks the CPU's workers and spaces the GPUs' epochs.
#[derive(Clone)]
#[must_use]
pub struct Governor {
    share: f64,
    ceiling: Option<(f64, Probe)>,
}

impl Default for Governor {
    fn default() -> Self {
        Self { share: 1.0, ceiling: None }
    }
}

impl Governor {
    /// The least share. A run keeps this much even above its ceiling, so that it ends.
    pub const LEAST_SHARE: f64 = 0.01;

    /// The share of the time for which the devices work, from [`Self::LEAST_SHARE`] to 1.
    pub fn share(self, share: f64) -> Self {
        Self { share, ..self }
    }

    /// Reads `probe` ten times a second. Each reading above `ceiling` cuts the share by a tenth of itself, and any
    /// other gives back a point. A probe that fails interrupts the run.
    pub fn ceiling(self, ceiling: f64, probe: impl Fn() -> io::Result<f64> + Send + Sync + 'static) -> Self {
        Self { ceiling: Some((ceiling, Arc::new(probe))), ..self }
    }

    /// A probe: the hottest of Linux's thermal zones, in degrees Celsius.
    pub fn temperature() -> io::Result<f64> {
        hottest_zone(Path::new("/sys/class/thermal"))
    }

    /// Whether it never holds a run back.
    pub(super) fn is_unlimited(&self) -> bool {
        self.share == 1.0 && self.ceiling.is_none()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (share, least) = (self.share, Self::LEAST_SHARE);
        match self.ceiling {
            _ if !(least..=1.0).contains(&share) => {
                Err(Error::Invalid(format!("a governor's share is from {least} to 1, not {share}")))
            }
            Some((ceiling, _)) if ceiling.is_nan() => {
                Err(Error::Invalid("a ceiling must be a number".into()))
            }
            _ => Ok(()),
        }
    }
}

/// A zone's `temp` is in thousandths of a degree. One whose device is off fails to read.
fn hottest_zone(folder: &Path) -> io::Result<f64> {
    let zones = fs::read_dir(folder).into_iter().flatten().flatten();
    let readings =
        zones.filter_map(|zone| fs::read_to_string(zone.path().join("temp")).ok()?.trim().parse().ok());
    let none =
        || io::Error::new(io::ErrorKind::NotFound, format!("{} has no thermal zone", folder.display()));
    readings.max().map(|hottest: i32| f64::from(hottest) / 1000.0).ok_or_else(none)
}

impl fmt::Debug for Governor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ceiling = self.ceiling.as_ref().map(|(ceiling, _)| ceiling);
        f.debug_struct("Governor").field("share", &self.share).field("ceiling", &ceiling).finish()
    }
}

/// A governor at work. While it is engaged, devices are given no work and the CPU's workers pause.
pub(super) struct Throttle<'a> {
    goal: &'a Governor,
    share: f64,
    /// The seconds of work beyond the share.
    debt: f64,
    is_engaged: bool,
    probed: Option<Instant>,
}

impl<'a> Throttle<'a> {
    pub fn new(goal: &'a Governor) -> Self {
        Self { goal, share: goal.share, debt: 0.0, is_engaged: false, probed: None }
    }

    /// Lets `time` pass, during which a GPU may have been busy in spite of it. Returns whether it is now engaged.
    pub fn advance(&mut self, time: Duration, was_gpu_busy: bool) -> Result<bool> {
        if let Some((ceiling, probe)) = &self.goal.ceiling
            && self.probed.is_none_or(|last| last.elapsed() >= PROBE_PERIOD)
        {
            let reading = probe()
                .map_err(|error| Error::Unsupported(format!("the governor's probe failed: {error}")))?;
            self.steer(reading <= *ceiling);
            self.probed = Some(Instant::now());
        }
        // The process may have been suspended.
        let seconds = time.as_secs_f64().min(0.1);
        self.debt =
            (self.debt + seconds * (f64::from(was_gpu_busy || !self.is_engaged) - self.share)).max(-SLACK);
        self.is_engaged = self.debt > if self.is_engaged { 0.0 } else { SLACK };
        Ok(self.is_engaged)
    }

    fn steer(&mut self, is_within: bool) {
        let share = if is_within { self.share + 0.01 } else { 0.9 * self.share };
        self.share = share.clamp(Governor::LEAST_SHARE, self.goal.share);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(2);

    #[test]
    fn a_share_holds_though_an_epoch_runs_on_after_the_throttle_has_engaged() {
        for (share, epoch_ticks) in [(0.5, 0), (0.5, 12), (0.1, 12), (0.9, 40), (1.0, 12)] {
            let goal = Governor::default().share(share);
            let (mut throttle, mut left, mut worked) = (Throttle::new(&goal), 0, 0);
            for _ in 0..10_000 {
                left = if left == 0 && !throttle.is_engaged { epoch_ticks } else { left };
                worked += u32::from(left > 0 || !throttle.is_engaged);
                throttle.advance(TICK, left > 0).unwrap();
                left -= u32::from(left > 0);
            }
            assert!((f64::from(worked) / 10_000.0 - share).abs() < 0.01, "{worked} for {share}");
        }
    }

    #[test]
    fn a_chip_that_heats_slowly_settles_at_the_ceiling() {
        let goal = Governor::default();
        let (mut throttle, mut temperature) = (Throttle::new(&goal), 40.0);
        for step in 0..3000 {
            throttle.steer(temperature <= 70.0);
            temperature += (40.0 + 60.0 * throttle.share - temperature) / 50.0;
            assert!(step < 600 || (66.0..72.0).contains(&temperature), "{temperature} at {step}");
        }
    }

    #[test]
    fn the_probe_takes_the_hottest_zone_that_can_be_read() {
        let folder = tempfile::tempdir().unwrap();
        assert!(hottest_zone(folder.path()).unwrap_err().to_string().contains("no thermal zone"));
        for (zone, temp) in [("thermal_zone0", "9000\n"), ("thermal_zone1", "61500\n"), ("thermal_zone2", "")]
        {
            fs::create_dir(folder.path().join(zone)).unwrap();
            fs::write(folder.path().join(zone).join("temp"), temp).unwrap();
        }
        assert_eq!(hottest_zone(folder.path()).unwrap(), 61.5);
    }
}
