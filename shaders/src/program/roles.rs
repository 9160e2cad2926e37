//! What a program's tagged functions are.

use super::{Affinity, CutOffRole};
use crate::{Goal, Number, Shape, Values};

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
    /// Where it is to run when devices share the run.
    pub affinity: Option<Affinity>,
    /// The task that reduces a forked range's results.
    pub(crate) combine: Option<usize>,
    /// The most that it spawns and emits.
    pub(crate) most_spawns: u32,
    /// If it is a part that the split has made, the program's own task that it is a part of.
    pub origin: Option<usize>,
    /// What it does, if it is one of those that a range with `@until` becomes.
    pub cut_off: Option<CutOffRole>,
    /// The user's task that errors and profiles name for it.
    pub shown_as: usize,
    /// The line of that task's name.
    pub line: u32,
    /// Where among its words, after any scope, it has that task's arguments and then any index. A range has its own index apart.
    pub(crate) arguments_at: Option<usize>,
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
    /// A `u64`, or a `vec2u` that stands for one.
    Wide,
    /// An `f32` or an `f16`.
    Float,
    /// An `i32` or an `i64`.
    Signed,
    /// An `f64`.
    Double,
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
    /// The type in which the runtime takes a value: its own, or else the two words of its 64 bits.
    pub(crate) fn type_name(self) -> &'static str {
        ["u32", "vec2u", "f32", "vec2u", "vec2u"][self as usize]
    }

    /// The WGSL that gives the runtime a `value` of the reduction's own type, which has this `shape`.
    pub(crate) fn passed(self, value: &str, shape: &Shape) -> String {
        match shape {
            Shape::Number(Number::Signed) => format!("bitcast<vec2u>(vec2({value}, {value} >> 31u))"),
            Shape::Number(number) if number.bytes() == 8 => {
                format!("vec2({})", number.words_of(value).join(", "))
            }
            _ => format!("{}({value})", self.type_name()),
        }
    }
}
