//! The releases that one rank knows of in an interval, in an order that happens-before allows.
//!
//! A rank numbers its own releases, and a *vector clock* says how many of each rank's someone has. A rank passes on all that the receiver
//! may lack, in the log's order, and messages between two ranks keep their order. So no release comes before one that it has seen.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::diff::Diff;

/// What one device had written since its last release.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Release {
    rank: u32,
    /// How many releases that rank had made before it.
    number: u32,
    /// The device that made it, on that rank only.
    #[serde(skip)]
    pub device: Option<usize>,
    /// Each with its buffer's place among the writable ones.
    pub diffs: Vec<(usize, Diff)>,
}

/// What a message says of memory.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// The sender's vector clock.
    clock: Vec<u32>,
    releases: Vec<Arc<Release>>,
}

/// What another rank is known to have: the start of this log, and all that its last clock covers.
#[derive(Debug, Default)]
struct Peer {
    sent: usize,
    clock: Vec<u32>,
}

#[derive(Debug)]
pub(crate) struct Log {
    rank: u32,
    pub(super) releases: Vec<Arc<Release>>,
    clock: Vec<u32>,
    peers: HashMap<u32, Peer>,
    pub(super) bytes: usize,
}

impl Log {
    pub(super) fn new(rank: u32, ranks: u32) -> Self {
        Self { rank, releases: Vec::new(), clock: vec![0; ranks as usize], peers: HashMap::new(), bytes: 0 }
    }

    pub(super) fn release(&mut self, device: usize, diffs: Vec<(usize, Diff)>) {
        self.add(Arc::new(Release {
            rank: self.rank,
            number: self.clock[self.rank as usize],
            device: Some(device),
            diffs,
        }));
    }

    fn add(&mut self, release: Arc<Release>) {
        let count = &mut self.clock[release.rank as usize];
        assert!(release.number <= *count, "a release has overtaken an earlier one of its rank");
        if release.number == *count {
            *count += 1;
            self.bytes += release.diffs.iter().map(|(_, diff)| diff.bytes()).sum::<usize>();
            self.releases.push(release);
        }
    }

    /// What to send to a `rank`. Only a message that `synchronises` has the releases which that may lack.
    pub fn changes_for(&mut self, rank: u32, synchronises: bool) -> Changes {
        let peer = self.peers.entry(rank).or_default();
        let end = if synchronises { self.releases.len() } else { peer.sent };
        let unsent = &self.releases[std::mem::replace(&mut peer.sent, end)..end];
        let is_lacking = |release: &&Arc<Release>| {
            peer.clock.get(release.rank as usize).is_none_or(|&count| release.number >= count)
        };
        Changes { clock: self.clock.clone(), releases: unsent.iter().filter(is_lacking).cloned().collect() }
    }

    /// Takes in the `changes` that a `rank` has sent.
    pub fn absorb(&mut self, rank: u32, changes: Changes) {
        changes.releases.into_iter().for_each(|release| self.add(release));
        self.peers.entry(rank).or_default().clock = changes.clock;
    }
}

impl Changes {
    /// About how many bytes of differences it has.
    pub fn bytes(&self) -> u64 {
        self.releases.iter().flat_map(|release| &release.diffs).map(|(_, diff)| diff.bytes() as u64).sum()
    }
}
