//! Sharing a browser's one thread with its events. No timer can stop the CPU there, so its job reads the clock between
//! batches, and hands all its tasks back at the end of each time slice. The run loop then checks the run's limits.

use std::time::Duration;

use web_time::Instant;

use crate::core::blocking::IS_IN_A_BROWSER;
use crate::core::signals::Signals;

pub const SHORTEST_SLICE: Duration = Duration::from_millis(20);
/// A slice is this many times as long as it took to import its tasks, so that a deep recursion is not copied too often.
const OVER_IMPORT: u32 = 16;

/// When a slice ends. It never does outside a browser.
pub struct TimeSlice(Option<Instant>);

impl TimeSlice {
    pub const ENDLESS: Self = Self(None);

    /// The slice that starts once `import` has run, and what that gives.
    pub fn after<T>(import: impl FnOnce() -> T) -> (Self, T) {
        let (started, imported) = (IS_IN_A_BROWSER.then(Instant::now), import());
        (
            Self(started.map(|started| Instant::now() + SHORTEST_SLICE.max(OVER_IMPORT * started.elapsed()))),
            imported,
        )
    }

    /// Tells the jobs to return, if the slice has ended.
    #[inline(always)]
    pub fn check(&self, signals: &Signals) {
        if IS_IN_A_BROWSER && self.0.is_some_and(|end| end <= Instant::now()) {
            signals.end_time_slice();
        }
    }
}
