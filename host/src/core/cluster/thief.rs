//! Stealing between ranks, and how rank 0 knows that no task is left. It has no clock and no network of its own.
//!
//! A hungry rank asks a few others at random. Then it casts its *lifelines*, and is silent until one of those ranks
//! has tasks to spare (Saraswat and others, 2011).
//!
//! The end is found by Dijkstra and Scholten's method. Every message that may give a rank work is acknowledged: stolen tasks, tasks
//! for their owner, results, and the start of a bucket. A rank that owes an acknowledgement already gives the next at once. It gives its first
//! only when it is idle and its own messages are acknowledged. So each rank that has work, or has some on its way to it, hangs from
//! rank 0 by a chain of open messages, in whatever order they arrive.
//!
//! That last acknowledgement also says the earliest bucket that the rank, or any that hung from it, has deferred tasks to. Rank 0 starts each
//! bucket with a message to every rank, so it has heard from all when the bucket ends.

#![allow(missing_docs, reason = "it is public only for the benchmark's simulation")]

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

const RANDOM_TRIES: u32 = 2;
/// The `k` of the lifelines' k-ary d-cube.
const RADIX: u32 = 4;

/// The tasks of one rank, as its thief sees them.
pub trait LocalQueue {
    type Tasks;

    /// Whether the rank could use more tasks.
    fn is_hungry(&self) -> bool;
    /// Whether the rank has no task. Only [`Self::put`] and [`Self::open_bucket`] end that.
    fn is_idle(&self) -> bool;
    /// The tasks that the rank can spare for a `thief`, which is one of this many `thieves`.
    fn spare(&mut self, thief: u32, thieves: usize) -> Option<Self::Tasks>;
    fn put(&mut self, tasks: Self::Tasks, is_stolen: bool);
    /// What another rank is to be sent unasked, with that rank.
    fn next_post(&mut self) -> Option<(u32, Self::Tasks)>;
    /// The earliest bucket that it has deferred tasks to.
    fn next_bucket(&self) -> Option<u32>;
    fn open_bucket(&mut self, bucket: u32);
}

#[derive(Debug, Serialize, Deserialize)]
pub enum StealMessage<Tasks> {
    /// A request that is answered at once.
    Steal,
    Refusal,
    /// A request that is answered when there is something to spare.
    Lifeline,
    Stolen {
        tasks: Tasks,
        is_for_lifeline: bool,
    },
    /// Tasks for their owner, or results.
    Posted(Tasks),
    /// This bucket starts.
    Open(u32),
    /// Acknowledges one of the last three, with any earliest bucket.
    Done(Option<u32>),
}

#[derive(Debug)]
pub struct Thief {
    rank: u32,
    ranks: u32,
    random: fastrand::Rng,
    tries: u32,
    is_asking: bool,
    /// The ranks that this one asks last, and whether it is waiting for each.
    lifelines: Vec<(u32, bool)>,
    /// The ranks that have cast one to this.
    waiting: VecDeque<u32>,
    /// The rank that it owes an acknowledgement, and how many it is owed.
    parent: Option<u32>,
    unacknowledged: u64,
    /// The earliest bucket that it has heard of, and has yet to pass on.
    earliest: Option<u32>,
}

/// In each dimension, the next rank round the ring. A cube that is not full has shorter rings.
pub(super) fn lifelines(rank: u32, ranks: u32) -> impl Iterator<Item = u32> {
    let strides = std::iter::successors(Some(1), |stride| u32::checked_mul(*stride, RADIX));
    strides.take_while(move |&stride| stride < ranks).filter_map(move |stride| {
        let digit = rank / stride % RADIX;
        let next =
            if digit + 1 < RADIX && rank + stride < ranks { rank + stride } else { rank - digit * stride };
        (next != rank).then_some(next)
    })
}

impl Thief {
    /// Rank 0 starts with all the tasks, so the others start by waiting.
    pub fn new(rank: u32, ranks: u32, seed: u64) -> Self {
        Self {
            rank,
            ranks,
            random: fastrand::Rng::with_seed(seed << 32 | u64::from(rank)),
            tries: if rank == 0 && ranks > 1 { RANDOM_TRIES } else { 0 },
            is_asking: false,
            lifelines: lifelines(rank, ranks).map(|rank| (rank, false)).collect(),
            waiting: VecDeque::new(),
            parent: None,
            unacknowledged: 0,
            earliest: None,
        }
    }

    pub fn hear<Q: LocalQueue>(
        &mut self,
        from: u32,
        message: StealMessage<Q::Tasks>,
        queue: &mut Q,
        mut send: impl FnMut(u32, StealMessage<Q::Tasks>),
    ) {
        match message {
            StealMessage::Steal => {
                let stolen = queue.spare(from, 1 + self.waiting.len()).map(|tasks| self.lend(tasks, false));
                send(from, stolen.unwrap_or(StealMessage::Refusal));
            }
            StealMessage::Refusal => self.is_asking = false,
            StealMessage::Lifeline => self.waiting.push_back(from),
            StealMessage::Stolen { tasks, is_for_lifeline } => {
                queue.put(tasks, true);
                self.tries = RANDOM_TRIES;
                self.is_asking &= is_for_lifeline;
                self.lifelines
                    .iter_mut()
                    .for_each(|(to, is_cast)| *is_cast &= !(is_for_lifeline && *to == from));
                self.engage(from, send);
            }
            StealMessage::Posted(tasks) => {
                queue.put(tasks, false);
                self.engage(from, send);
            }
            StealMessage::Open(bucket) => {
                queue.open_bucket(bucket);
                self.engage(from, send);
            }
            StealMessage::Done(bucket) => {
                self.unacknowledged -= 1;
                self.earliest = self.earliest.into_iter().chain(bucket).min();
            }
        }
    }

    fn engage<Tasks>(&mut self, from: u32, mut send: impl FnMut(u32, StealMessage<Tasks>)) {
        match self.parent {
            None if self.rank > 0 => self.parent = Some(from),
            _ => send(from, StealMessage::Done(None)),
        }
    }

    /// To be called often, and after hearing. Returns whether this is rank 0, and no rank has a task.
    pub fn act<Q: LocalQueue>(
        &mut self,
        queue: &mut Q,
        mut send: impl FnMut(u32, StealMessage<Q::Tasks>),
    ) -> bool {
        while let Some(&thief) = self.waiting.front()
            && let Some(tasks) = queue.spare(thief, self.waiting.len())
        {
            self.waiting.pop_front();
            send(thief, self.lend(tasks, true));
        }
        while let Some((to, tasks)) = queue.next_post() {
            self.unacknowledged += 1;
            send(to, StealMessage::Posted(tasks));
        }
        if queue.is_idle() && self.unacknowledged == 0 && (self.parent.is_some() || self.rank == 0) {
            match (self.parent.take(), self.earliest.take().into_iter().chain(queue.next_bucket()).min()) {
                (Some(parent), earliest) => send(parent, StealMessage::Done(earliest)),
                (None, None) => return true,
                (None, Some(bucket)) => {
                    queue.open_bucket(bucket);
                    self.unacknowledged += u64::from(self.ranks - 1);
                    (1..self.ranks).for_each(|to| send(to, StealMessage::Open(bucket)));
                }
            }
        }
        if queue.is_hungry() && !self.is_asking {
            self.ask_for_tasks(send);
        }
        false
    }

    fn lend<Tasks>(&mut self, tasks: Tasks, is_for_lifeline: bool) -> StealMessage<Tasks> {
        self.unacknowledged += 1;
        StealMessage::Stolen { tasks, is_for_lifeline }
    }

    fn ask_for_tasks<Tasks>(&mut self, mut send: impl FnMut(u32, StealMessage<Tasks>)) {
        if self.tries > 0 {
            (self.tries, self.is_asking) = (self.tries - 1, true);
            return send((self.rank + self.random.u32(1..self.ranks)) % self.ranks, StealMessage::Steal);
        }
        for (to, is_cast) in &mut self.lifelines {
            if !std::mem::replace(is_cast, true) {
                send(*to, StealMessage::Lifeline);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lifelines_lead_from_every_rank_to_every_other() {
        for ranks in (1..70).chain([1000, 1024, 1025]) {
            let edges: Vec<_> =
                (0..ranks).flat_map(|rank| lifelines(rank, ranks).map(move |to| [rank, to])).collect();
            assert!(edges.len() as u32 <= ranks * (ranks.ilog(RADIX) + 1));
            for direction in [0, 1] {
                let mut is_reached: Vec<_> = (0..ranks).map(|rank| rank == 0).collect();
                for edge in edges.iter().cycle().take(edges.len() * 20) {
                    is_reached[edge[1 - direction] as usize] |= is_reached[edge[direction] as usize];
                }
                assert!(!is_reached.contains(&false), "{ranks} ranks");
            }
        }
    }
}
