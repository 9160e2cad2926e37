//! The ranks' real stealing and termination code, driven by a seeded simulation of many ranks and a slow network.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use taskfront::internals::{LocalQueue, StealMessage, Thief};
use taskfront_kernels::{Error, Result};

/// A rank looks at the network after this many tasks. Times are in tasks.
const SLICE: u64 = 64;

/// A node's seed, and the levels below it.
type Task = (u64, u32);

/// Each node has 0 to 8 children, down to a fixed depth.
fn expand((seed, depth): Task, stack: &mut Vec<Task>) {
    let mut random = fastrand::Rng::with_seed(seed);
    stack.extend((0..if depth > 0 { random.u32(..9) } else { 0 }).map(|_| (random.u64(..), depth - 1)));
}

struct Stack(Vec<Task>);

impl LocalQueue for Stack {
    type Tasks = Vec<Task>;

    fn is_hungry(&self) -> bool {
        self.0.is_empty()
    }

    fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    /// A worker's stock is every other one of its tasks.
    fn spare(&mut self, thieves: usize) -> Option<Vec<Task>> {
        let mut places = 0..;
        let stolen: Vec<_> =
            self.0.extract_if(.., |_| places.next().is_some_and(|at| at % (2 * thieves) == 1)).collect();
        (!stolen.is_empty()).then_some(stolen)
    }

    fn put(&mut self, stolen: Vec<Task>) {
        self.0.extend(stolen);
    }
}

/// What a simulation found.
#[derive(Debug)]
pub struct Simulated {
    /// In the tree.
    pub tasks: u64,
    /// The share of the ranks' time, up to when rank 0 saw the end, that went to tasks.
    pub efficiency: f64,
    /// Of all kinds.
    pub messages: u64,
}

/// Each message takes up to `delay`, so they overtake each other. Fails if a task is lost, or the end is seen early.
pub fn simulate(ranks: u32, depth: u32, delay: u64, seed: u64) -> Result<Simulated> {
    let mut random = fastrand::Rng::with_seed(seed);
    let roots: Vec<_> = (0..8).map(|_| (random.u64(..), depth)).collect();
    let (mut pending, mut expected) = (roots.clone(), 0);
    while let Some(task) = pending.pop() {
        expand(task, &mut pending);
        expected += 1;
    }

    let mut all: Vec<_> = (0..ranks).map(|rank| (Thief::new(rank, ranks, seed), Stack(Vec::new()))).collect();
    all[0].1.put(roots);
    // An event is a rank's turn, or the arrival of the message of some number. An idle rank has no turn to come.
    let mut events: BinaryHeap<_> = (0..ranks).map(|rank| Reverse((0, rank, None))).collect();
    let (mut on_the_way, mut inboxes) = (HashMap::new(), Vec::from_iter((0..ranks).map(|_| Vec::new())));
    let (mut has_turn, mut tasks, mut messages) = (vec![true; ranks as usize], 0, 0);
    while let Some(Reverse((now, rank, arrival))) = events.pop() {
        let index = rank as usize;
        if let Some(number) = arrival {
            inboxes[index].extend(on_the_way.remove(&number));
            events.extend(
                (!std::mem::replace(&mut has_turn[index], true)).then_some(Reverse((now, rank, None))),
            );
            continue;
        }
        let (thief, stack) = &mut all[index];
        let mut send = |to, note: StealMessage<_>| {
            on_the_way.insert(messages, (rank, note));
            events.push(Reverse((now + random.u64(1..=delay), to, Some(messages))));
            messages += 1;
        };
        inboxes[index].drain(..).for_each(|(from, note)| thief.hear(from, note, stack, &mut send));
        if thief.act(stack, &mut send) {
            let efficiency = tasks as f64 / (now * u64::from(ranks)) as f64;
            let wrong = || Error::WrongAnswer(format!("the end was seen after {tasks} of {expected} tasks"));
            return (tasks == expected)
                .then_some(Simulated { tasks, efficiency, messages })
                .ok_or_else(wrong);
        }
        let run =
            (0..SLICE).map_while(|_| stack.0.pop().map(|task| expand(task, &mut stack.0))).count() as u64;
        (tasks, has_turn[index]) = (tasks + run, run > 0);
        events.extend((run > 0).then_some(Reverse((now + run, rank, None))));
    }
    Err(Error::WrongAnswer(format!("the end was never seen, after {tasks} of {expected} tasks")))
}

/// Prints a table.
pub fn report() -> Result<()> {
    println!("SIMULATED: 1,024 ranks. Delays are in the time of one task; every count checked");
    println!("       tasks  longest delay  efficiency   messages");
    for (depth, delay) in [(10, 100), (12, 100), (12, 1000), (13, 1000)] {
        let Simulated { tasks, efficiency, messages } = simulate(1024, depth, delay, 1)?;
        println!("  {tasks:10} {delay:14} {efficiency:11.3} {messages:10}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_task_is_lost_and_the_end_is_never_seen_early() {
        for seed in 0..200 {
            let ranks = [1, 2, 3, 7, 20][seed as usize % 5];
            simulate(ranks, seed as u32 % 4, [1, 30, 3000][seed as usize % 3], seed).unwrap();
        }
        for (seed, delay) in [(1, 10), (2, 5000)] {
            let simulated = simulate(1024, 9, delay, seed).unwrap();
            assert!(simulated.messages > 10_000, "{simulated:?}");
        }
    }
}
