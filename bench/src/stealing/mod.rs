//! The ranks' real code for stealing, lending and termination, driven by a seeded simulation of many ranks and a slow network.

mod tree;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use taskfront::device::{Destination, Pending};
use taskfront::internals::{Lender, LocalQueue, Queues, StealMessage, Thief};
use taskfront_kernels::{Error, Result};

use self::tree::{Device, Node, Tree};

/// A rank looks at the network after this many tasks. Times are in tasks.
const SLICE: u64 = 64;
/// Its device gives its work up after one slice in this many, as a real one does for cut-offs.
const SLICES_IN_A_TURN: u32 = 4;
const ROOTS: u32 = 8;

struct Rank<'a> {
    queues: Queues<'a>,
    lender: Arc<Lender>,
    device: Option<Device<'a>>,
}

impl LocalQueue for Rank<'_> {
    type Tasks = Pending;

    fn is_hungry(&self) -> bool {
        self.device.is_none() && !self.queues.has_movable()
    }

    fn is_idle(&self) -> bool {
        self.device.is_none() && self.queues.is_idle()
    }

    fn spare(&mut self, thief: u32, thieves: usize) -> Option<Pending> {
        (self.device.is_some() && self.queues.has_movable()).then(|| self.queues.spare(thief, thieves))
    }

    fn put(&mut self, work: Pending, is_stolen: bool) {
        self.queues.received(work, is_stolen);
    }

    fn next_post(&mut self) -> Option<(u32, Pending)> {
        self.queues.next_post()
    }

    fn next_bucket(&self) -> Option<u32> {
        self.queues.next_bucket()
    }

    fn open_bucket(&mut self, bucket: u32) {
        self.queues.open_bucket(bucket);
    }
}

impl<'a> Rank<'a> {
    /// Works for one slice. Returns how many tasks it has taken, and how many of those were not cancelled.
    fn work(&mut self, tree: &'a Tree, gives_up: bool) -> Result<[u64; 2]> {
        let taken =
            || self.queues.has_movable().then(|| Device::new(tree, self.queues.take(0, 1, usize::MAX)));
        let (Some(mut device), mut counts) = (self.device.take().or_else(taken), [0; 2]) else {
            return Ok([0; 2]);
        };
        while counts[0] < SLICE && device.has_tasks() {
            counts = [counts[0] + 1, counts[1] + u64::from(device.step()?)];
        }
        if !self.queues.has_movable() {
            self.queues.offered(Some(0), device.lend(&self.lender));
        }
        match gives_up || !device.has_tasks() {
            true => self.queues.gave_up(0, device.give_up()),
            false => self.device = Some(device),
        }
        Ok(counts)
    }
}

/// What a simulation found.
#[derive(Debug)]
pub struct Simulated {
    /// The tasks that ran.
    pub tasks: u64,
    /// Those that would have with no cut-offs.
    pub whole_tree: u64,
    /// The share of the ranks' time, up to when rank 0 saw the end, that went to tasks.
    pub efficiency: f64,
    /// Of all kinds.
    pub messages: u64,
}

/// One in so many nodes is one of the `choices`, or none if that is 0. Each message takes up to `delay`, so they overtake each other. Fails if
/// a task or a result is lost, or the end is seen early.
pub fn simulate(ranks: u32, (depth, choices): (u32, u32), delay: u64, seed: u64) -> Result<Simulated> {
    let (mut random, tree, mut first) =
        (fastrand::Rng::with_seed(seed), Tree::new(choices)?, Pending::default());
    let roots = Vec::from_iter((0..ROOTS).map(|_| Node { seed: random.u32(..), depth }));
    first.ready.extend(
        (0..).zip(&roots).map(|(number, &root)| tree.task(root, 0, 0, Destination::Root(2 * number))),
    );
    first.values = vec![0; 2 * roots.len()];
    let rank = |rank| {
        let lender = Arc::new(Lender::new(rank));
        let queues = Queues::new(&tree.program, lender.clone(), 1, Vec::new(), std::mem::take(&mut first));
        (Thief::new(rank, ranks, seed), Rank { queues, lender, device: None })
    };
    let mut all = Vec::from_iter((0..ranks).map(rank));

    // An event is a rank's turn, or the arrival of the message of some number. An idle rank has no turn to come.
    let mut events: BinaryHeap<_> = (0..ranks).map(|rank| Reverse((0, rank, None))).collect();
    let (mut on_the_way, mut inboxes) = (HashMap::new(), Vec::from_iter((0..ranks).map(|_| Vec::new())));
    let (mut has_turn, mut tasks, mut messages) = (vec![true; ranks as usize], 0, 0);
    let end = loop {
        let Some(Reverse((now, rank, arrival))) = events.pop() else {
            return Err(Error::WrongAnswer(format!("the end was never seen, after {tasks} tasks")));
        };
        let index = rank as usize;
        if let Some(number) = arrival {
            inboxes[index].extend(on_the_way.remove(&number));
            events.extend(
                (!std::mem::replace(&mut has_turn[index], true)).then_some(Reverse((now, rank, None))),
            );
            continue;
        }
        let (thief, own) = &mut all[index];
        let mut send = |to, note: StealMessage<_>| {
            on_the_way.insert(messages, (rank, note));
            events.push(Reverse((now + random.u64(1..=delay), to, Some(messages))));
            messages += 1;
        };
        inboxes[index].drain(..).for_each(|(from, note)| thief.hear(from, note, own, &mut send));
        if thief.act(own, &mut send) {
            break now;
        }
        let [taken, run] = own.work(&tree, choices > 0 && random.u32(..SLICES_IN_A_TURN) == 0)?;
        (tasks, has_turn[index]) = (tasks + run, taken > 0);
        events.extend((taken > 0).then_some(Reverse((now + taken, rank, None))));
    };

    let (mut left, is_busy) = (Pending::default(), all.iter().any(|(_, rank)| rank.device.is_some()));
    all.into_iter().for_each(|(_, rank)| left.append(rank.queues.into_pending()));
    let (left, expected) =
        (left.reunited(&tree.program)?, Vec::from_iter(roots.into_iter().map(|root| tree.serially(root))));
    let whole_tree = expected.iter().map(|(_, tasks)| tasks).sum();
    if is_busy || !left.is_empty() || (choices == 0 && tasks != whole_tree) {
        return Err(Error::WrongAnswer(format!("the end was seen after {tasks} of {whole_tree} tasks")));
    } else if !left.values.iter().step_by(2).copied().eq(expected.iter().map(|(bit, _)| bit + 1)) {
        return Err(Error::WrongAnswer(format!("the roots' results are {:?}", left.values)));
    }
    Ok(Simulated { tasks, whole_tree, efficiency: tasks as f64 / (end * u64::from(ranks)) as f64, messages })
}

/// Prints a table.
pub fn report() -> Result<()> {
    println!("SIMULATED: 1,024 ranks. Delays are in the time of one task; every result checked");
    println!("  whole tree   tasks run  longest delay  efficiency   messages");
    for (shape, delay) in [((10, 0), 100), ((12, 0), 100), ((12, 0), 1000), ((10, 8), 100)] {
        let Simulated { tasks, whole_tree, efficiency, messages } = simulate(1024, shape, delay, 1)?;
        println!("  {whole_tree:10} {tasks:11} {delay:14} {efficiency:11.3} {messages:10}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_result_is_lost_and_the_end_is_never_seen_early() {
        for seed in 0..300 {
            let (ranks, shape) =
                ([1, 2, 3, 7, 20][seed as usize % 5], (seed as u32 % 7, [0, 1, 2, 5][seed as usize % 4]));
            simulate(ranks, shape, [1, 30, 3000][seed as usize % 3], seed).unwrap();
        }
        for (seed, choices, delay) in [(1, 0, 10), (2, 0, 5000), (3, 6, 10), (4, 6, 5000)] {
            let simulated = simulate(1024, (9, choices), delay, seed).unwrap();
            assert!(
                simulated.messages > 10_000 && (simulated.tasks < simulated.whole_tree) == (choices > 0),
                "{simulated:?}"
            );
        }
    }
}
