//! Stealing between ranks, and how rank 0 knows that no task is left. It has no clock and no network of its own.
//!
//! A hungry rank asks a few others at random. Then it casts its *lifelines*, and is silent until one of those ranks
//! has tasks to spare (Saraswat and others, 2011).
//!
//! The end is found by Dijkstra and Scholten's method. All loot is a *loan*. A rank that is in debt already settles a
//! new loan at once. It settles its first only when it is idle and its own loans are settled. So each rank that has
//! tasks, or has some on their way to it, hangs from rank 0 by a chain of open loans, in whatever order notes arrive.

#![allow(missing_docs, reason = "it is public only for the benchmark's simulation")]

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

const RANDOM_TRIES: u32 = 2;
/// The `k` of the lifelines' k-ary d-cube.
const RADIX: u32 = 4;

/// One rank's tasks.
pub trait Hoard {
    type Loot;

    /// Whether it could use more.
    fn is_hungry(&self) -> bool;
    /// Whether it has none. Only [`Self::put`] ends that.
    fn is_idle(&self) -> bool;
    /// What it can spare for one of this many `thieves`.
    fn spare(&mut self, thieves: usize) -> Option<Self::Loot>;
    fn put(&mut self, loot: Self::Loot);
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Note<Loot> {
    /// It is answered at once.
    Steal,
    Refusal,
    /// It is answered when there is something to spare.
    Lifeline,
    Loot {
        tasks: Loot,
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
    /// With whether each is cast.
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

    pub fn hear<H: Hoard>(
        &mut self,
        from: u32,
        note: Note<H::Loot>,
        hoard: &mut H,
        mut send: impl FnMut(u32, Note<H::Loot>),
    ) {
        match note {
            Note::Steal => {
                let loot = hoard.spare(1 + self.waiting.len()).map(|tasks| self.lend(tasks, false));
                send(from, loot.unwrap_or(Note::Refusal));
            }
            Note::Refusal => self.is_asking = false,
            Note::Lifeline => self.waiting.push_back(from),
            Note::Loot { tasks, is_for_lifeline } => {
                hoard.put(tasks);
                self.tries = RANDOM_TRIES;
                self.is_asking &= is_for_lifeline;
                self.lifelines
                    .iter_mut()
                    .for_each(|(to, is_cast)| *is_cast &= !(is_for_lifeline && *to == from));
                match self.creditor {
                    None if self.rank > 0 => self.creditor = Some(from),
                    _ => send(from, Note::Settled),
                }
            }
            Note::Settled => self.open_loans -= 1,
        }
    }

    /// To be called often, and after hearing. Returns whether this is rank 0, and no rank has a task.
    pub fn act<H: Hoard>(&mut self, hoard: &mut H, mut send: impl FnMut(u32, Note<H::Loot>)) -> bool {
        while let Some(&thief) = self.waiting.front()
            && let Some(tasks) = hoard.spare(self.waiting.len())
        {
            self.waiting.pop_front();
            send(thief, self.lend(tasks, true));
        }
        if hoard.is_idle() && self.open_loans == 0 {
            match self.creditor.take() {
                Some(creditor) => send(creditor, Note::Settled),
                None if self.rank == 0 => return true,
                None => {}
            }
        }
        if hoard.is_hungry() && !self.is_asking {
            self.beg(send);
        }
        false
    }

    fn lend<Loot>(&mut self, tasks: Loot, is_for_lifeline: bool) -> Note<Loot> {
        self.open_loans += 1;
        Note::Loot { tasks, is_for_lifeline }
    }

    fn beg<Loot>(&mut self, mut send: impl FnMut(u32, Note<Loot>)) {
        if self.tries > 0 {
            (self.tries, self.is_asking) = (self.tries - 1, true);
            return send((self.rank + self.random.u32(1..self.ranks)) % self.ranks, Note::Steal);
        }
        for (to, is_cast) in &mut self.lifelines {
            if !std::mem::replace(is_cast, true) {
                send(*to, Note::Lifeline);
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
