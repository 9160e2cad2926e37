//! The 0-1 knapsack by branch and bound, with a bound that all tasks share.

mod core;
mod search;

use std::fmt;

use bytemuck::{Pod, Zeroable};
use taskfront::cpu::Executor;
use taskfront::run::Results;
use taskfront::{Program, RunOptions, Source, cpu};

use taskfront_files::knapsack::{Instance, LARGEST, MOST_ITEMS};

use self::core::Core;
pub use self::core::MOST_UNDECIDED;
use self::search::{FLIPS, GAIN, INNER, OUTER, SLACK, Search};
use crate::{Comparable, Error, Problem, Result, Solving, problem};

/// Something that may be packed.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Item {
    /// What it is worth.
    pub profit: u32,
    /// What it takes of the capacity.
    pub weight: u32,
}

/// Some items and a capacity.
#[derive(Clone, Debug)]
pub struct Knapsack {
    items: Vec<Item>,
    capacity: u64,
    core: Core,
}

/// Items that fit together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packing {
    /// The sum of their profits.
    pub value: u64,
    /// The sum of their weights.
    pub weight: u64,
    /// The packed items' places, from 0, in rising order.
    pub items: Vec<usize>,
    /// Why a better packing may exist. `None` if this one is proven to be best.
    pub doubt: Option<Error>,
}

impl Comparable for Packing {
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        self.doubt.clone().map_or(Ok(problem::difference("the value", &self.value, &other.value)), Err)
    }
}

/// Gives `$body` the constant `N`: the words of a node.
macro_rules! with_node_size {
    ($knapsack:expr, $body:expr) => {
        with_node_size!($knapsack, $body, 6, 12, 32)
    };
    ($knapsack:expr, $body:expr, $($words:literal),+) => {
        match $knapsack.root().len() {
            $($words => {
                const N: usize = $words;
                $body
            })+
            _ => unreachable!("`root` chooses among these"),
        }
    };
}

/// The task program, for sets of items of this many `words`.
pub(crate) fn source(words: usize) -> Source {
    Source::new("knapsack.wgsl", format!("{}\nconst WORDS = {words};\n", include_str!("knapsack.wgsl")))
}

impl Knapsack {
    /// The knapsack of a file.
    pub fn of_file(file: &Instance) -> Result<Self> {
        Self::new(file.items.iter().map(|&[profit, weight]| Item { profit, weight }).collect(), file.capacity)
    }

    /// Fails if there are more than [`MOST_ITEMS`], or one has a number past [`LARGEST`].
    pub fn new(items: Vec<Item>, capacity: u64) -> Result<Self> {
        if items.len() > MOST_ITEMS as usize
            || items.iter().any(|item| item.profit.max(item.weight) > LARGEST)
        {
            let limits = format!(
                "a knapsack has at most {MOST_ITEMS} items, with profits and weights of at most {LARGEST}"
            );
            return Err(Error::Parameter(limits));
        }
        Ok(Self { core: Core::new(&items, capacity), items, capacity })
    }

    /// The most that may be packed.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The words of the arguments of the task `flip`. Few items take few.
    pub fn root(&self) -> Vec<i32> {
        let flips =
            [2, 8, MOST_UNDECIDED / 32].into_iter().find(|words| 32 * words >= self.core.searched.len());
        let mut root = vec![0; FLIPS + flips.unwrap_or_default()];
        (root[SLACK], root[INNER], root[OUTER]) =
            (self.core.slack, self.core.inner as i32, self.core.inner as i32);
        root
    }

    /// The size of its first range.
    pub fn first_flips(&self) -> u32 {
        (self.core.searched.len() - self.core.inner) as u32
    }

    /// What the buffer `items` holds.
    pub fn searched(&self) -> Vec<Item> {
        let items = self.core.searched.iter().map(|&place| self.items[place]);
        items.chain(self.core.searched.is_empty().then(Item::zeroed)).collect()
    }

    /// `options`, with the greedy packing as the bound to beat.
    pub fn seeded(&self, options: &RunOptions) -> RunOptions {
        options.clone().bound("best", self.core.greedy_gain)
    }

    /// The packing that a run's best record stands for, after checking that it fits and gains what it claims.
    pub fn packing(&self, results: &Results) -> Result<Packing> {
        let best = with_node_size!(self, results.best::<[i32; N]>("best")?.record.map(Vec::from));
        self.unpack(best.as_deref(), results.interruption().cloned().map(Error::from))
    }

    fn unpack(&self, best: Option<&[i32]>, doubt: Option<Error>) -> Result<Packing> {
        let (core, mut is_packed) = (&self.core, vec![false; self.items.len()]);
        let (gain, flips) = best.map_or((core.greedy_gain, core.greedy.clone()), |node| {
            let flipped = core
                .searched
                .iter()
                .enumerate()
                .filter(|(bit, _)| node[FLIPS + bit / 32] >> (bit % 32) & 1 == 1);
            (node[GAIN], flipped.map(|(_, &place)| place).collect())
        });
        core.packed.iter().chain(&flips).for_each(|&place| is_packed[place] ^= true);
        let items: Vec<_> = (0..self.items.len()).filter(|&place| is_packed[place]).collect();
        let sum = |places: &[usize], of: fn(&Item) -> u32| {
            places.iter().map(|&place| u64::from(of(&self.items[place]))).sum()
        };
        let (value, weight): (u64, u64) = (sum(&items, |item| item.profit), sum(&items, |item| item.weight));
        if weight > self.capacity
            || value.checked_signed_diff(sum(&core.packed, |item| item.profit)) != Some(gain.into())
        {
            return Err(Error::WrongAnswer(
                "the best packing does not fit, or is not worth what it claims".into(),
            ));
        }
        let past_limit = format!("the bound leaves more items undecided than the limit of {MOST_UNDECIDED}");
        let doubt = doubt.or((core.gain_outside > i64::from(gain)).then_some(Error::Limit(past_limit)));
        Ok(Packing { value, weight, items, doubt })
    }

    fn root_of<const N: usize>(&self) -> [i32; N] {
        self.root().try_into().expect("it has that size")
    }
}

/// A timeout or a cancellation gives the best packing so far, with its [`Packing::doubt`].
impl Problem<Packing> for Knapsack {
    fn source(&self) -> Source {
        let words = self.root().len() - FLIPS;
        source(words)
    }

    fn in_rust(&self, executor: &Executor, options: &RunOptions) -> Option<Result<cpu::Report<Packing>>> {
        let (items, count, options) =
            (self.searched(), self.first_flips(), self.seeded(options).keep_partial_results());
        let report = with_node_size!(
            self,
            executor.tree(&Search::<N>(&items)).run_range(self.root_of(), count).options(&options).wait()
        );
        Some(
            report
                .map_err(Error::from)
                .and_then(|report| self.packing(&report).map(|packing| report.map(|_| packing))),
        )
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, Packing> {
        Box::pin(async move {
            let (items, options) = (self.searched(), self.seeded(options).keep_partial_results());
            let report = with_node_size!(self, {
                let run = program.task::<[i32; N], ()>("flip")?.run_range(self.root_of(), self.first_flips());
                run.named(self).bind_data("items", &items).options(&options).wait_async().await?
            });
            self.packing(&report).map(|packing| report.map(|_| packing))
        })
    }

    fn serially(&self, options: &RunOptions) -> Result<(Packing, u64)> {
        let items = &self.searched()[..self.core.searched.len()];
        let (best, (tried, ending)) = with_node_size!(self, {
            let mut best = None;
            let ended =
                Search::<N>(items).serially(self.root_of(), self.core.greedy_gain, &mut best, options);
            (best.map(Vec::from), ended)
        });
        Ok((self.unpack(best.as_deref(), ending.err())?, tried))
    }

    fn unit(&self) -> &'static str {
        "flips"
    }
}

impl fmt::Display for Knapsack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "knapsack of {} items", self.items.len())
    }
}
