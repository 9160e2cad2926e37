//! One device's side of the plain buffers that it shares.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::diff::Diff;
use super::log::Log;
use crate::Result;
use crate::core::indexed;
use crate::core::panics::lock;

/// A buffer as it was at the device's last release or acquire.
#[derive(Debug)]
pub(crate) struct Twin {
    /// The buffer's place among the program's bindings, and among the writable ones.
    pub binding: usize,
    pub place: usize,
    pub words: Vec<u32>,
    pub(super) has_halves: bool,
    /// Whether it is an indexed output, whose header each device keeps to itself.
    pub has_records: bool,
}

#[derive(Debug)]
pub(crate) struct Replica {
    pub(super) log: Arc<Mutex<Log>>,
    pub(super) device: usize,
    /// How many of the log's releases it has applied.
    pub(super) applied: usize,
    pub(super) twins: Vec<Twin>,
}

impl Replica {
    /// Whether the buffer at this place among the bindings is one of those that it merges.
    pub fn merges(&self, binding: usize) -> bool {
        self.twins.iter().any(|twin| twin.binding == binding)
    }

    /// How many words a release compares.
    pub fn words(&self) -> usize {
        self.twins.iter().map(|twin| twin.words.len()).sum()
    }

    /// Publishes what the device has written. `read` gives the words of a buffer, as far as the device has used it.
    ///
    /// Tasks may still be running. What they have written so far is then published early, which no task without a race can tell.
    pub async fn release<I: ExactSizeIterator<Item = u32>>(
        &mut self,
        mut read: impl AsyncFnMut(&Twin) -> Result<I>,
    ) -> Result<()> {
        let mut diffs = Vec::new();
        for twin in &mut self.twins {
            let (now, length) = (read(twin).await?, twin.words.len());
            let diff = Diff::between(
                &mut twin.words,
                now,
                if twin.has_records { indexed::HEADER } else { 0 },
                twin.has_halves,
            );
            diffs.extend((!diff.changes_nothing(length)).then_some((twin.place, diff)));
        }
        if !diffs.is_empty() {
            lock(&self.log).release(self.device, diffs);
        }
        Ok(())
    }

    /// Applies what others have published to the twins. The device has released all that it wrote, so it is to copy these words of each twin,
    /// and to make its buffer at least as long.
    pub fn acquire(&mut self) -> impl Iterator<Item = (&Twin, Range<usize>)> {
        let releases = lock(&self.log).releases[self.applied..].to_vec();
        self.applied += releases.len();
        let mut changed = vec![None::<Range<usize>>; self.twins.len()];
        for (place, diff) in releases
            .iter()
            .filter(|release| release.device != Some(self.device))
            .flat_map(|release| &release.diffs)
        {
            let number = self.twins.partition_point(|twin| twin.place < *place);
            diff.apply(&mut self.twins[number].words);
            let extents = changed[number].take().into_iter().chain(diff.extent());
            changed[number] = extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        }
        self.twins.iter().zip(changed).map(|(twin, words)| (twin, words.unwrap_or_default()))
    }
}
