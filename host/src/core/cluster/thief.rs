//! Stealing between ranks, and how rank 0 knows that no task is left. It has no clock and no network of its own.
//!
//! A hungry rank asks a few others at random. Then it casts its *lifelines*, and is silent until one of those ranks
//! has tasks to spare (Saraswat and others, 2011).
//!
//! The end is found by Dijkstra and Scholten's method. Every batch of stolen tasks is a *loan*. A rank that is in debt already settles a
//! new loan at once. It settles its first only when it is idle and its own loans are settled. So each rank that has
//! tasks, or has some on their way to it, hangs from rank 0 by a chain of open loans, in whatever order messages arrive.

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
    /// Whether the rank has no task. Only [`Self::put`] ends that.
    fn is_idle(&self) -> bool;
    /// The tasks that the rank can spare for one of this many `thieves`.
    fn spare(&mut self, thieves: usize) -> Option<Self::Tasks>;
    fn put(&mut self, tasks: Self::Tasks);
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
    Settled,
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
    creditor: Option<u32>,
    open_loans: u64,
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
            creditor: None,
            open_loans: 0,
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
                let stolen = queue.spare(1 + self.waiting.len()).map(|tasks| self.lend(tasks, false));
                send(from, stolen.unwrap_or(StealMessage::Refusal));
            }
            StealMessage::Refusal => self.is_asking = false,
            StealMessage::Lifeline => self.waiting.push_back(from),
            StealMessage::Stolen { tasks, is_for_lifeline } => {
                queue.put(tasks);
                self.tries = RANDOM_TRIES;
                self.is_asking &= is_for_lifeline;
                self.lifelines
                    .iter_mut()
                    .for_each(|(to, is_cast)| *is_cast &= !(is_for_lifeline && *to == from));
                match self.creditor {
                    None if self.rank > 0 => self.creditor = Some(from),
                    _ => send(from, StealMessage::Settled),
                }
            }
            StealMessage::Settled => self.open_loans -= 1,
        }
    }

    /// To be called often, and after hearing. Returns whether this is rank 0, and no rank has a task.
    pub fn act<Q: LocalQueue>(
        &mut self,
        queue: &mut Q,
        mut send: impl FnMut(u32, StealMessage<Q::Tasks>),
    ) -> bool {
        while let Some(&thief) = self.waiting.front()
            && let Some(tasks) = queue.spare(self.waiting.len())
        {
            self.waiting.pop_front();
            send(thief, self.lend(tasks, true));
        }
        if queue.is_idle() && self.open_loans == 0 {
            match self.creditor.take() {
                Some(creditor) => send(creditor, StealMessage::Settled),
                None if self.rank == 0 => return true,
                None => {}
            }
        }
        if queue.is_hungry() && !self.is_asking {
            self.ask_for_tasks(send);
        }
        false
    }

    fn lend<Tasks>(&mut self, tasks: Tasks, is_for_lifeline: bool) -> StealMessage<Tasks> {
        self.open_loans += 1;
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
