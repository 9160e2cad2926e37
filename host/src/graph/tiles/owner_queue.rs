//! The jobs that could start and that prefer one place, in that owner's order and in a thief's.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::jobs::JobOrder;

#[derive(Default)]
pub(super) struct OwnerQueue {
    /// Each job, with the bytes that a thief would have had to fetch for it when it joined the queue.
    for_owner: BTreeMap<JobOrder, usize>,
    /// The same jobs. A thief first takes those whose data it has, so under a lasting imbalance the same tiles are
    /// stolen each time and do not move. Among equals it takes the job that the owner would reach last.
    for_thief: BTreeSet<(usize, Reverse<JobOrder>)>,
}

impl OwnerQueue {
    /// Adds a job, or replaces the count of bytes of one that is already here.
    pub fn insert(&mut self, job: JobOrder, bytes_to_steal: usize) {
        self.remove(job);
        self.for_owner.insert(job, bytes_to_steal);
        self.for_thief.insert((bytes_to_steal, Reverse(job)));
    }

    pub fn remove(&mut self, job: JobOrder) {
        if let Some(bytes) = self.for_owner.remove(&job) {
            self.for_thief.remove(&(bytes, Reverse(job)));
        }
    }

    pub fn len(&self) -> usize {
        self.for_owner.len()
    }

    pub fn in_owners_order(&self, after: Bound<JobOrder>) -> impl Iterator<Item = JobOrder> {
        self.for_owner.range((after, Bound::Unbounded)).map(|(&job, _)| job)
    }

    pub fn in_thiefs_order(&self) -> impl Iterator<Item = JobOrder> {
        self.for_thief.iter().map(|&(_, Reverse(job))| job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thief_takes_what_it_need_not_fetch_and_then_what_the_owner_would_reach_last() {
        let mut queue = OwnerQueue::default();
        for (id, bytes) in [(0, 64), (1, 64), (2, 64), (3, 64), (4, 64), (1, 0)] {
            queue.insert((Reverse(0), id), bytes);
        }
        queue.remove((Reverse(0), 3));
        assert!(queue.in_owners_order(Bound::Unbounded).map(|job| job.1).eq([0, 1, 2, 4]));
        assert!(queue.in_thiefs_order().map(|job| job.1).eq([1, 4, 2, 0]));
    }
}
