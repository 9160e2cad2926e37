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
pub(super) struct Bounds(Option<Arc<[CachePadded<AtomicU64>]>>);

impl Bounds {
    pub fn new<T: TaskTree>(options: &RunOptions) -> Result<Self> {
        let goals = T::OUTPUTS.iter().filter_map(|output| Some((output.name, output.goal?)));
        let (has_goals, mut seeds) = (goals.clone().next().is_some(), options.seed_keys(goals)?.into_iter());
        let bounds = T::OUTPUTS.iter().map(|output| output.goal.and_then(|_| seeds.next()?));
        let word = |seed: Option<u32>| AtomicU64::new(seed.map_or(0, |key| u64::from(key) + 1)).into();
        Ok(Self(has_goals.then(|| bounds.map(word).collect())))
    }

    #[inline]
    fn word(&self, output: usize) -> &AtomicU64 {
        &self.0.as_deref().unwrap_or_default()[output]
    }

    /// Whether the number with these `bits` beats every earlier one. If so it is now the bound.
    #[inline]
    pub fn raise(&self, output: usize, goal: Goal, bits: u32) -> bool {
        let (word, rank) = (self.word(output), goal.key(bits).map_or(0, |key| u64::from(key) + 1));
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
