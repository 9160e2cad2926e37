//! What has been stolen from one owner in a run, and how long its thief has gone without.

use std::ops::Range;

use rangemap::RangeSet;
use web_time::Instant;

use super::access::Use;

/// A thief may spend one part in this many of its idle time on moving data. A move that no single job repays is then
/// still made once an imbalance has lasted.
const PATIENCE: f64 = 10.0;

#[derive(Default)]
pub(super) struct Thefts {
    /// By buffer and byte: what the last of the owner's jobs to write it wrote at the thief.
    stolen: RangeSet<(u64, usize)>,
    /// The seconds for which the thief has been idle beside a busy owner, since it last took new data.
    idle_seconds: f64,
    idle_since: Option<Instant>,
}

fn addresses(access: &Use) -> Range<(u64, usize)> {
    (access.storage.id, access.bytes.start)..(access.storage.id, access.bytes.end)
}

impl Thefts {
    /// Says whether the thief is idle from now on, while the owner works.
    pub fn set_idle(&mut self, is_idle: bool) {
        self.idle_seconds += self.idle_since.map_or(0.0, |since| since.elapsed().as_secs_f64());
        self.idle_since = is_idle.then(Instant::now);
    }

    /// The seconds of moving data that the thief's idleness has paid for.
    pub fn credit(&self) -> f64 {
        self.idle_seconds / PATIENCE
    }

    pub fn spend_credit(&mut self) {
        (self.idle_seconds, self.idle_since) = (0.0, None);
    }

    /// Enters one of the owner's jobs, which has been given a place.
    pub fn record(&mut self, uses: &[Use], is_stolen: bool) {
        for written in uses.iter().filter(|access| access.writes()).map(addresses) {
            if is_stolen { self.stolen.insert(written) } else { self.stolen.remove(written) }
        }
    }

    /// Whether a job of these `uses` reads what a stolen job wrote.
    pub fn are_read_by(&self, uses: &[Use]) -> bool {
        uses.iter().any(|access| access.reads() && self.stolen.overlaps(&addresses(access)))
    }
}
