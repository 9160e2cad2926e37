//! The ceiling: how fast the CPU computes UTS's hash, a whole front at a time, with no tree and no scheduler.

use std::hint::black_box;
use std::thread;

use sha1::{Digest, Sha1};
use web_time::Instant;

use super::hash::{LANES, WithHash, Words};
use super::{HashPath, hash};
use crate::{Error, Result};
use taskfront_measure::Timing;

/// Fronts for each thread: some tens of milliseconds.
const FRONTS: u32 = 1 << 15;

/// Threads that only hash, with the search's own SHA-1.
#[derive(Clone, Copy, Debug)]
pub struct CpuCeiling {
    threads: u32,
    path: HashPath,
}

impl CpuCeiling {
    /// Fails if the processor lacks `path`.
    pub fn new(threads: u32, path: HashPath) -> Result<Self> {
        Ok(Self { threads, path: path.checked()? })
    }

    /// Hashes on every thread at once, and checks each thread's last front against the `sha1` crate.
    pub fn run(&self) -> Result<Timing> {
        let hash = || {
            let (started, mut states) = (Instant::now(), Words([[0; _]; 5]));
            match self.path {
                HashPath::Single => Fronts(&mut states).run(one_by_one),
                path => path.run(Fronts(&mut states)),
            }
            (started, started.elapsed(), states)
        };
        let threads: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads).map(|_| scope.spawn(hash)).collect();
            threads.into_iter().map(|thread| thread.join().expect("hashing does not panic")).collect()
        });

        let is_right = |states: &Words<5>, lane: usize| {
            let message = [[0; 4]; 5].into_iter().chain([(lane as u32).to_be_bytes()]);
            let expected = message.fold(Sha1::new(), Sha1::chain_update).finalize();
            states.0.iter().flat_map(|words| words[lane].to_be_bytes()).eq(expected)
        };
        if !threads.iter().all(|(.., states)| (0..LANES).all(|lane| is_right(states, lane))) {
            return Err(Error::WrongAnswer(format!(
                "the {} SHA-1 differs from the `sha1` crate's",
                self.path
            )));
        }
        let first = threads.iter().map(|&(started, ..)| started).min();
        let elapsed = threads.iter().filter_map(|&(started, took, _)| Some(started + took - first?)).max();
        let work = u64::from(self.threads) * u64::from(FRONTS) * LANES as u64;
        Ok(Timing { work, elapsed: elapsed.unwrap_or_default(), device_time: None })
    }
}

struct Fronts<'a>(&'a mut Words<5>);

impl WithHash for Fronts<'_> {
    #[inline(always)]
    fn run(self, hash: impl Fn(&Words<6>, usize, &mut Words<5>)) {
        let mut messages = Words([[0; _]; 6]);
        messages.0[5] = std::array::from_fn(|lane| lane as u32);
        for _ in 0..FRONTS {
            hash(black_box(&messages), LANES, black_box(&mut *self.0));
        }
    }
}

fn one_by_one(messages: &Words<6>, lanes: usize, states: &mut Words<5>) {
    for lane in 0..lanes {
        let state = hash::single(messages.0.each_ref().map(|words| words[lane]));
        states.0.iter_mut().zip(state).for_each(|(words, word)| words[lane] = word);
    }
}
