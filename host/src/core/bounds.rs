//! The bounds that a run's tasks share on the host: one for each `@argmin` and `@argmax`.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use taskfront_shaders::Goal;

use super::results::Results;
use crate::{Result, RunOptions};

/// Has a bound for each output, if any of those has a goal. Clones share them.
#[derive(Clone, Debug)]
pub struct Bounds(Option<Arc<[CachePadded<Bound>]>>);

#[derive(Debug)]
struct Bound {
    goal: Option<Goal>,
    /// One more than the best key so far, or 0. Nothing is published through it.
    rank: AtomicU64,
}

#[inline]
fn rank(key: Option<u32>) -> u64 {
    key.map_or(0, |key| u64::from(key) + 1)
}

impl Bounds {
    /// Each starts at its seed in `options`, or at the best record in `results` if that is better.
    pub fn new(results: &Results, options: &RunOptions) -> Result<Self> {
        let goals = results.outputs.iter().filter_map(|output| Some((&*output.name, output.goal?)));
        let mut seeds = options.seed_keys(goals.clone())?.into_iter();
        let bounds = results.outputs.iter().map(|output| {
            let best = output.goal.zip(output.bytes.first_chunk());
            let best = best.and_then(|(goal, &value)| goal.key(u32::from_ne_bytes(value)));
            let seed = output.goal.and_then(|_| seeds.next()?);
            Bound { goal: output.goal, rank: rank(best.max(seed)).into() }.into()
        });
        Ok(Self((goals.count() > 0).then(|| bounds.collect())))
    }

    #[inline]
    fn all(&self) -> &[CachePadded<Bound>] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Raises a bound to a `key` that another device has reached, and returns the best key.
    pub fn exchange(&self, output: usize, key: Option<u32>) -> Option<u32> {
        let best = self.all()[output].rank.fetch_max(rank(key), Relaxed).max(rank(key));
        best.checked_sub(1).map(|key| key as u32)
    }

    /// Raises every output's bound to the key that another device has reached, and returns the best keys.
    pub fn exchange_all(&self, keys: &[Option<u32>]) -> Vec<Option<u32>> {
        (0..self.all().len())
            .map(|output| self.exchange(output, keys.get(output).copied().flatten()))
            .collect()
    }

    /// Whether the number with these `bits` beats every earlier one. If so it is now the bound.
    #[inline]
    pub fn improve(&self, output: usize, bits: u32) -> bool {
        let bound = &self.all()[output];
        let new = rank(bound.goal.and_then(|goal| goal.key(bits)));
        new > bound.rank.load(Relaxed) && new > bound.rank.fetch_max(new, Relaxed)
    }

    /// The best key of an `output`, or else the worst that there can be.
    #[inline(always)]
    pub fn key(&self, output: usize) -> u32 {
        self.all()[output].rank.load(Relaxed).saturating_sub(1) as u32
    }

    /// The bits of its best value, if it has one.
    pub fn get(&self, output: usize) -> Option<u32> {
        Some(self.all().get(output)?.goal?.bits(self.exchange(output, None)?))
    }
}
