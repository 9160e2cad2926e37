//! A queue that gives the job of highest priority first, and the oldest among equals.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

use super::job::Job;
use super::sync::{Mutex, lock};

const EMPTY: i64 = i64::MIN;

pub(super) struct Ranked {
    jobs: Mutex<Jobs>,
    /// The highest priority, so that others can compare queues without writing to them. Set under the lock.
    best: AtomicI64,
}

#[derive(Default)]
struct Jobs {
    by_rank: BTreeMap<(i32, Reverse<u64>), Job>,
    pushed: u64,
}

impl Ranked {
    pub fn new() -> Self {
        Self { jobs: Mutex::default(), best: AtomicI64::new(EMPTY) }
    }

    pub fn best(&self) -> Option<i64> {
        Some(self.best.load(Ordering::Relaxed)).filter(|&best| best != EMPTY)
    }

    pub fn len(&self) -> usize {
        lock(&self.jobs).by_rank.len()
    }

    pub fn push(&self, priority: i32, job: Job) {
        self.change(|jobs| {
            jobs.pushed += 1;
            jobs.by_rank.insert((priority, Reverse(jobs.pushed)), job);
        });
    }

    pub fn pop(&self) -> Option<Job> {
        self.change(|jobs| Some(jobs.by_rank.pop_last()?.1))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Jobs) -> T) -> T {
        let mut jobs = lock(&self.jobs);
        let result = change(&mut jobs);
        let best = jobs.by_rank.last_key_value().map_or(EMPTY, |(&(priority, _), _)| priority.into());
        self.best.store(best, Ordering::Relaxed);
        result
    }
}
