//! Deferred tasks. A job gathers its own, and hands them in as it ends. The last job of a bucket starts the next.

use std::collections::BTreeMap;

use crossbeam_utils::CachePadded;

use super::range_stack::{Range, RangeStack};
use crate::cpu::counter::Counter;
use crate::cpu::sync::{Mutex, lock};

/// The buckets just ahead, which take most deferrals, are found by index.
const NEAR: usize = 256;

/// One job's.
pub(super) struct Deferred<A> {
    /// The bucket that the job belongs to.
    pub current_bucket: u32,
    /// From the one after the current bucket.
    near: Vec<RangeStack<A>>,
    far: BTreeMap<u32, RangeStack<A>>,
    ranges: usize,
}

impl<A: Copy> Deferred<A> {
    pub fn new(current_bucket: u32) -> Self {
        Self { current_bucket, near: Vec::new(), far: BTreeMap::new(), ranges: 0 }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.ranges * size_of::<Range<A>>()
    }

    /// `bucket` is past the current bucket.
    #[inline]
    pub fn push(&mut self, bucket: u32, arguments: A, count: u32) {
        self.ranges += usize::from(count > 0);
        match self.near.get_mut((bucket - self.current_bucket - 1) as usize) {
            Some(pending) => pending.push(arguments, count),
            None => self.open(bucket).push(arguments, count),
        }
    }

    #[cold]
    fn open(&mut self, bucket: u32) -> &mut RangeStack<A> {
        let ahead = (bucket - self.current_bucket - 1) as usize;
        if ahead >= NEAR {
            return self.far.entry(bucket).or_default();
        }
        self.near.resize_with(ahead + 1, RangeStack::default);
        &mut self.near[ahead]
    }

    pub fn into_buckets(self) -> impl Iterator<Item = (u32, RangeStack<A>)> {
        let near = self
            .near
            .into_iter()
            .zip(1..)
            .map(move |(pending, ahead)| (self.current_bucket + ahead, pending));
        near.chain(self.far).filter(|(_, pending)| pending.tasks() > 0)
    }
}

/// The whole run's.
pub(super) struct Buckets<A> {
    /// The jobs of the current bucket that are queued or running.
    jobs: CachePadded<Counter>,
    /// Each bucket has at most a part for each thread, so that a thread tends to go on with the tasks that it made.
    waiting: Mutex<BTreeMap<u32, Vec<RangeStack<A>>>>,
    threads: usize,
}

impl<A: Copy> Buckets<A> {
    /// The roots are one job.
    pub fn new(threads: usize) -> Self {
        Self { jobs: Counter::new(1).into(), waiting: Mutex::new(BTreeMap::new()), threads }
    }

    /// Whether some thread has no job.
    #[inline]
    pub fn wants_a_job(&self) -> bool {
        (self.jobs.unmet() as usize) < self.threads
    }

    /// For a running job, before it queues another.
    pub fn start_job(&self) {
        self.jobs.add_condition();
    }

    /// If this was the bucket's last job, returns the next bucket and a part for each of its jobs, the caller's last.
    pub fn end_job(&self, deferred: Deferred<A>) -> Option<(u32, Vec<RangeStack<A>>)> {
        if deferred.ranges > 0 {
            let mut waiting = lock(&self.waiting);
            for (bucket, part) in deferred.into_buckets() {
                let parts = waiting.entry(bucket).or_default();
                match parts.len() < self.threads {
                    true => parts.push(part),
                    false => parts
                        .iter_mut()
                        .min_by_key(|part| part.tasks())
                        .expect("there is a thread")
                        .append(part),
                }
            }
        }
        // Publishes this job's writes to the last job's, and so to every task of a later bucket.
        if !self.jobs.signal() {
            return None;
        }
        let (bucket, parts) = lock(&self.waiting).pop_first()?;
        self.jobs.set(parts.len() as i32);
        Some((bucket, parts))
    }
}
