//! The jobs that have been issued and have not finished, and what each still waits for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use web_time::Instant;

use super::hazards::Hazards;
use super::{Place, TilePlan};

/// A job's place in program order.
pub(super) type JobId = u64;

/// Jobs go in the order of this: highest priority first, and then the oldest.
pub(super) type JobOrder = (Reverse<i32>, JobId);

/// Part of a tile that a pinned job will read: the job, the number of its use, and the bytes.
pub(super) type Feed = (JobId, usize, Range<usize>);

pub(super) struct TileJob {
    pub codelet: usize,
    pub priority: i32,
    /// What it waits for: its tokens, and unfinished jobs. It can run on the CPU at 0.
    pub unmet: u32,
    /// What it waits for, apart from jobs in the GPU's stream. It can follow those there at 0.
    pub unstreamed: u32,
    successors: Vec<JobId>,
    /// What it writes last, of all that pinned jobs read.
    feeds: Vec<Feed>,
    pub place: Option<Place>,
    /// The time that it was expected to take there.
    pub expected: f64,
    pub started: Option<Instant>,
}

/// How far one codelet has got.
#[derive(Clone, Default)]
struct JobCounts {
    fired: u64,
    issued: u64,
    finished: u64,
    newest: Option<JobId>,
    /// The jobs that have been issued ahead of their firings.
    unfired: std::collections::VecDeque<JobId>,
}

pub(super) struct TileJobs {
    pub unfinished: BTreeMap<JobId, TileJob>,
    issued: JobId,
    hazards: Hazards,
    /// By codelet.
    progress: Vec<JobCounts>,
    /// The firings that have no job yet.
    pub early_firings: u64,
    /// The jobs whose counts have reached 0, and the feeds that are ready, for the schedule to take.
    pub released: Vec<JobId>,
    pub ready_feeds: Vec<Feed>,
}

impl TileJobs {
    pub fn new(plan: &TilePlan) -> Self {
        let (hazards, progress) =
            (Hazards::new(&plan.cells), vec![JobCounts::default(); plan.codelets.len()]);
        let (unfinished, released, ready_feeds) = Default::default();
        Self { unfinished, issued: 0, hazards, progress, early_firings: 0, released, ready_feeds }
    }

    pub fn get(&mut self, job: JobId) -> &mut TileJob {
        self.unfinished.get_mut(&job).expect("it has not finished")
    }

    /// The firings of a codelet whose jobs have not finished.
    pub fn backlog(&self, codelet: usize) -> u64 {
        self.progress[codelet].fired - self.progress[codelet].finished
    }

    pub fn issue(&mut self, plan: &TilePlan, codelet: usize, priority: i32) {
        let (id, declared) = (self.issued, &plan.codelets[codelet]);
        let found =
            self.hazards.enter(&plan.cells, id, &declared.uses, |job| self.unfinished.contains_key(&job));
        let by_arcs =
            declared.after.iter().chain([&codelet]).filter_map(|&other| self.progress[other].newest);
        let (successors, feeds) = Default::default();
        let mut job = TileJob {
            codelet,
            priority,
            unmet: 1,
            unstreamed: 1,
            successors,
            feeds,
            place: None,
            expected: 0.0,
            started: None,
        };
        for earlier in found.earlier.into_iter().chain(by_arcs) {
            if let Some(earlier) = self.unfinished.get_mut(&earlier) {
                earlier.successors.push(id);
                job.unmet += 1;
                job.unstreamed += u32::from(earlier.place != Some(Place::Gpu));
            }
        }
        for (number, bytes, writer) in found.sources.into_iter().filter(|_| declared.pin.is_some()) {
            let writer = writer
                .and_then(|writer| self.unfinished.get_mut(&writer))
                .filter(|job| job.place != Some(Place::Gpu));
            writer.map_or(&mut self.ready_feeds, |writer| &mut writer.feeds).push((id, number, bytes));
        }
        self.unfinished.insert(id, job);
        self.issued += 1;

        let progress = &mut self.progress[codelet];
        (progress.issued, progress.newest) = (progress.issued + 1, Some(id));
        if progress.issued > progress.fired {
            progress.unfired.push_back(id);
        } else {
            self.early_firings -= 1;
            self.meet(id, 1, 1);
        }
    }

    /// A codelet has taken its next tokens.
    pub fn fire(&mut self, codelet: usize) {
        self.progress[codelet].fired += 1;
        match self.progress[codelet].unfired.pop_front() {
            Some(job) => self.meet(job, 1, 1),
            None => self.early_firings += 1,
        }
    }

    /// A job has gone into the GPU's stream.
    pub fn streamed(&mut self, id: JobId) {
        let job = self.get(id);
        let (successors, feeds) = (job.successors.clone(), std::mem::take(&mut job.feeds));
        successors.into_iter().for_each(|successor| self.meet(successor, 0, 1));
        self.ready_feeds.extend(feeds);
    }

    pub fn finish(&mut self, id: JobId) -> usize {
        let TileJob { codelet, successors, feeds, place, .. } =
            self.unfinished.remove(&id).expect("it finishes once");
        successors
            .into_iter()
            .for_each(|successor| self.meet(successor, 1, u32::from(place == Some(Place::Cpu))));
        self.ready_feeds.extend(feeds);
        self.progress[codelet].finished += 1;
        codelet
    }

    fn meet(&mut self, id: JobId, unmet: u32, unstreamed: u32) {
        let job = self.get(id);
        (job.unmet, job.unstreamed) = (job.unmet - unmet, job.unstreamed - unstreamed);
        if job.unstreamed == 0 && job.place.is_none() {
            self.released.push(id);
        }
    }
}
