//! How long codelets and transfers have taken, in seconds.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Place;

/// Transfers of less than this say more about latency than about bandwidth.
const LARGE_BYTES: u64 = 256 << 10;

/// The last five measurements of something.
#[derive(Clone, Debug, Default)]
pub(super) struct Samples {
    recent: Vec<f64>,
    median: Option<f64>,
}

impl Samples {
    pub fn add(&mut self, seconds: f64) {
        self.recent.truncate(4);
        self.recent.insert(0, seconds);
        let mut sorted = self.recent.clone();
        sorted.sort_by(f64::total_cmp);
        self.median = Some(sorted[(sorted.len() - 1) / 2]);
    }

    /// The lower median. Outliers are slow, so one has no effect once there is another sample.
    pub fn typical(&self) -> Option<f64> {
        self.median
    }

    pub fn count(&self) -> usize {
        self.recent.len()
    }
}

/// One kind of codelet at one place.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub samples: Samples,
    /// The codelet's jobs that have been placed here, and have not ended.
    pub under_way: usize,
    /// The time that its jobs have had at the other place since one came here.
    pub passed_over: f64,
}

#[derive(Default)]
pub(super) struct Estimates {
    /// By a codelet's name and the bytes of its tiles.
    kinds: HashMap<(Cow<'static, str>, usize), usize>,
    /// By kind and place.
    pub histories: Vec<[History; 2]>,
    /// The threads' time that trials on a software adapter have lost, less what has been earned since.
    pub trial_debt: f64,
    latency: Samples,
    per_byte: Samples,
}

impl Estimates {
    pub fn kind(&mut self, name: Cow<'static, str>, bytes: usize) -> usize {
        *self.kinds.entry((name, bytes)).or_insert_with(|| {
            self.histories.push(Default::default());
            self.histories.len() - 1
        })
    }

    pub fn history(&mut self, kind: usize, place: Place) -> &mut History {
        &mut self.histories[kind][place as usize]
    }

    /// A trip to the GPU and back. Until they are measured, this and the bandwidth are those of a PCIe card.
    pub fn latency(&self) -> f64 {
        self.latency.typical().unwrap_or(1e-4)
    }

    pub fn transfer(&self, bytes: usize) -> f64 {
        bytes as f64 * self.per_byte.typical().unwrap_or(2e-10)
    }

    /// A submission that moved these `bytes` took this much longer than its dispatches.
    pub fn observe_overhead(&mut self, bytes: u64, seconds: f64) {
        if bytes < LARGE_BYTES {
            self.latency.add(seconds)
        } else {
            self.per_byte.add(seconds / bytes as f64)
        }
    }
}
