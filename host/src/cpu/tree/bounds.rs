//! The bounds that a tree's tasks share: one for each output with a goal.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bytemuck::Pod;
use crossbeam_utils::CachePadded;
use taskfront_shaders::{Goal, Number};

use super::TaskTree;
use crate::{Result, RunOptions};

mod sealed {
    pub trait Sealed {
        const NUMBER: super::Number;
    }
}

/// What a best record is ranked by: `u32`, `i32` or `f32`.
pub trait Score: Pod + sealed::Sealed {}

macro_rules! scores {
    ($($ty:ty => $number:ident),+) => {$(
        impl Score for $ty {}
        impl sealed::Sealed for $ty {
            const NUMBER: Number = Number::$number;
        }
    )+};
}

scores!(u32 => Unsigned, i32 => Signed, f32 => Float);

/// By output: one more than the best key so far, or 0. Nothing is published through them.
#[derive(Clone)]
pub(crate) struct Bounds(Option<Arc<[CachePadded<AtomicU64>]>>);

#[inline]
fn rank(key: Option<u32>) -> u64 {
    key.map_or(0, |key| u64::from(key) + 1)
}

impl Bounds {
    /// `outputs` has each one's name and goal.
    pub fn seeded<'a>(
        outputs: impl Iterator<Item = (&'a str, Option<Goal>)> + Clone,
        options: &RunOptions,
    ) -> Result<Self> {
        let goals = outputs.clone().filter_map(|(name, goal)| Some((name, goal?)));
        let (has_goals, mut seeds) = (goals.clone().next().is_some(), options.seed_keys(goals)?.into_iter());
        let words = outputs.map(|(_, goal)| AtomicU64::new(rank(goal.and_then(|_| seeds.next()?))).into());
        Ok(Self(has_goals.then(|| words.collect())))
    }

    /// Raises a bound to a `key` that another device has reached, and returns the best key.
    pub fn exchange(&self, output: usize, key: Option<u32>) -> Option<u32> {
        let best = self.word(output).fetch_max(rank(key), Relaxed).max(rank(key));
        best.checked_sub(1).map(|key| key as u32)
    }

    #[inline]
    fn word(&self, output: usize) -> &AtomicU64 {
        &self.0.as_deref().unwrap_or_default()[output]
    }

    /// Whether the number with these `bits` beats every earlier one. If so it is now the bound.
    #[inline]
    pub fn raise(&self, output: usize, goal: Goal, bits: u32) -> bool {
        let (word, rank) = (self.word(output), rank(goal.key(bits)));
        rank > word.load(Relaxed) && rank > word.fetch_max(rank, Relaxed)
    }

    #[inline(always)]
    #[track_caller]
    pub fn read<T: TaskTree, S: Score>(&self, name: &str) -> S {
        let found = T::OUTPUTS.iter().enumerate().find(|(_, output)| output.name == name);
        match found.and_then(|(place, output)| Some((place, output.goal?))) {
            Some((place, goal)) if goal.number == S::NUMBER => {
                bytemuck::cast(goal.bits(self.word(place).load(Relaxed).saturating_sub(1) as u32))
            }
            _ => panic!("the tree has no argmin or argmax of `{}` named {name:?}", S::NUMBER.name()),
        }
    }
}
