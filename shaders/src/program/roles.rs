//! What a program's tagged functions are.

use crate::{Goal, Values};

/// A function tagged `@task` or `@range`, or a part of one that waits.
#[derive(Clone, Debug)]
pub struct Task {
    /// The function's name.
    pub name: String,
    /// Whether its last parameter is an index into a range.
    pub is_range: bool,
    /// Its other parameters.
    pub arguments: Values,
    /// One value, or none.
    pub result: Values,
    /// Whether it is tagged `@oldest_first`.
    pub is_oldest_first: bool,
    /// The task that reduces a forked range's results.
    pub(crate) combine: Option<usize>,
    /// The most that it spawns and emits.
    pub(crate) most_spawns: u32,
    /// If it is a part that the split has made, the program's own task that it is a part of.
    pub origin: Option<usize>,
}

/// A function tagged `@emit`, `@argmin` or `@argmax`.
#[derive(Clone, Debug)]
pub struct Output {
    /// The function's name.
    pub name: String,
    /// Its parameters.
    pub record: Values,
    /// If it has one, only the record with the best first number is kept.
    pub goal: Option<Goal>,
}

/// A function tagged `@sum`, `@min` or `@max`.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// The function's name.
    pub name: String,
    /// How its values combine.
    pub operation: Operation,
    /// What it is given.
    pub width: Width,
}

/// What a reduction is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// A `u32`.
    Narrow,
    /// 64 bits.
    Wide,
    /// An `f32`.
    Float,
}

/// How a reduction's values combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `@sum`
    Sum,
    /// `@min`
    Min,
    /// `@max`
    Max,
}

impl Operation {
    /// The result of no values.
    pub fn identity(self) -> u64 {
        if self == Self::Min { u64::MAX } else { 0 }
    }

    /// `None` if a sum overflows.
    #[inline]
    pub fn combine(self, a: u64, b: u64) -> Option<u64> {
        match self {
            Self::Sum => a.checked_add(b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
        }
    }
}

impl Width {
    /// The type of the reduction's parameter.
    pub(crate) fn type_name(self) -> &'static str {
        ["u32", "vec2u", "f32"][self as usize]
    }
}
