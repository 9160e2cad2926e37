//! A parallel merge sort of 32-bit keys, in which every task but the leaves reads what other tasks wrote.

mod cpu;

use std::fmt;

use taskfront::cpu::Executor;
use taskfront::{Program, RunOptions, Source, include_wgsl};

use self::cpu::{Call, Halves};
use crate::{Error, Problem, Result, Solving, cells, words};

/// The most keys: twice that many fill the 128 MiB that every adapter can bind.
pub const MOST_KEYS: u32 = 1 << 24;

/// How the keys start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keys {
    /// Uniform, and the same in every run.
    Random,
    /// All one value.
    Equal,
    /// Already in order.
    Sorted,
    /// In the opposite order.
    Reversed,
}

/// Some keys to sort. The answer is their count, once they are found to be as the standard library sorts them.
pub struct Sort {
    keys: Vec<u32>,
    sorted: Vec<u32>,
}

impl Sort {
    /// Fails unless `count` is from 1 to [`MOST_KEYS`].
    pub fn new(count: u32, order: Keys) -> Result<Self> {
        if !(1..=MOST_KEYS).contains(&count) {
            return Err(Error::Parameter(format!("N must be from 1 to {MOST_KEYS}, not {count}")));
        }
        let mut random = fastrand::Rng::with_seed(count.into());
        let keys: Vec<_> =
            (0..count).map(|_| if order == Keys::Equal { u32::MAX } else { random.u32(..) }).collect();
        let mut sorted = keys.clone();
        sorted.sort_unstable();
        let keys = match order {
            Keys::Random | Keys::Equal => keys,
            Keys::Sorted => sorted.clone(),
            Keys::Reversed => sorted.iter().rev().copied().collect(),
        };
        Ok(Self { keys, sorted })
    }

    /// The arguments of the task `sort`.
    pub fn root(&self) -> [u32; 3] {
        [0, self.keys.len() as u32, 0]
    }

    /// What the buffer `keys` starts with.
    pub fn halves(&self) -> Vec<u32> {
        [&self.keys[..], &vec![0; self.keys.len()]].concat()
    }

    /// The count of keys, if a run's `halves` start with them in order.
    pub fn checked(&self, halves: &[u32]) -> Result<u64> {
        match (0..self.sorted.len()).find(|&place| halves.get(place) != Some(&self.sorted[place])) {
            Some(place) => Err(Error::WrongAnswer(format!("key {place} is not the standard library's"))),
            None => Ok(self.sorted.len() as u64),
        }
    }
}

impl Problem for Sort {
    fn source(&self) -> Source {
        include_wgsl!("sort.wgsl")
    }

    fn format_1_source(&self) -> Source {
        include_wgsl!("format1.wgsl")
    }

    fn in_rust(
        &self,
        executor: &Executor,
        options: &RunOptions,
    ) -> Option<Result<taskfront::cpu::Report<u64>>> {
        let keys = cells(self.halves());
        let report =
            executor.tree(&Halves { keys: &keys }).run(Call::Sort(self.root())).options(options).wait();
        Some(
            report
                .map_err(Error::from)
                .and_then(|report| self.checked(&words(keys)).map(|count| report.map(|_| count))),
        )
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, u64> {
        Box::pin(async move {
            let keys = cells(self.halves());
            let [first, count, half] = self.root().map(Into::into);
            let run = program.call("sort", &[("first", first), ("count", count), ("half", half)]).named(self);
            let report = run.bind_writable("keys", &keys).options(options).wait_async().await?;
            self.checked(&words(keys)).map(|count| report.map(|_| count))
        })
    }

    /// By the standard library, which cannot be interrupted.
    fn serially(&self, options: &RunOptions) -> Result<(u64, u64)> {
        let (watch, mut keys) = (options.watch(), self.keys.clone());
        keys.sort_unstable();
        watch.check(0)?;
        self.checked(&keys).map(|count| (count, count))
    }

    fn unit(&self) -> &'static str {
        "keys"
    }

    fn work(&self, _: u64) -> u64 {
        self.keys.len() as u64
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sort({})", self.keys.len())
    }
}

impl fmt::Debug for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
