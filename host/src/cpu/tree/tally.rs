//! A tree's named reductions and outputs, and what a job has gathered for them.

use bytemuck::Pod;
use taskfront_shaders::{Goal, Operation, Width};

use super::{Score, TaskTree};
use crate::core::bounds::Bounds;
use crate::core::results;
use crate::core::results::{Results, Total};
use crate::{Error, Result};

/// A result that all of a tree's tasks contribute to, and its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// As `@sum`. One that passes 64 bits ends the run with [`Error::Overflow`].
    Sum(&'static str),
    /// As `@min`.
    Min(&'static str),
    /// As `@max`.
    Max(&'static str),
    /// As `@sum` of an `f32`, in `f64`.
    FloatSum(&'static str),
    /// As `@min` of an `f32`.
    FloatMin(&'static str),
    /// As `@max` of an `f32`.
    FloatMax(&'static str),
}

/// A stream of records that a tree's tasks emit, as with `@emit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    pub(super) name: &'static str,
    record_bytes: usize,
    pub(super) goal: Option<Goal>,
}

impl Output {
    /// The output of this name, whose records are each a `T`.
    pub const fn of<T: Pod>(name: &'static str) -> Self {
        const { assert!(size_of::<T>() > 0, "a record has at least one byte") };
        Self { name, record_bytes: size_of::<T>(), goal: None }
    }

    /// As `@argmin`: of its records, each a `T` that starts with an `S`, only the one with the least `S` is kept.
    pub const fn argmin<S: Score, T: Pod>(name: &'static str) -> Self {
        Self::best::<S, T>(name, false)
    }

    /// As `@argmax`: the same for the greatest.
    pub const fn argmax<S: Score, T: Pod>(name: &'static str) -> Self {
        Self::best::<S, T>(name, true)
    }

    /// The output's name, the size of a record, and its goal.
    pub(crate) fn describe(self) -> (&'static str, usize, Option<Goal>) {
        (self.name, self.record_bytes, self.goal)
    }

    const fn best<S: Score, T: Pod>(name: &'static str, is_max: bool) -> Self {
        const { assert!(size_of::<T>() >= size_of::<S>(), "a record starts with its score") };
        Self { goal: Some(Goal { is_max, number: S::NUMBER }), ..Self::of::<T>(name) }
    }
}

impl Reduction {
    /// The reduction's name, its operation, and whether it is of floats.
    #[inline(always)]
    pub(crate) fn describe(self) -> (&'static str, Operation, bool) {
        match self {
            Self::Sum(name) => (name, Operation::Sum, false),
            Self::Min(name) => (name, Operation::Min, false),
            Self::Max(name) => (name, Operation::Max, false),
            Self::FloatSum(name) => (name, Operation::Sum, true),
            Self::FloatMin(name) => (name, Operation::Min, true),
            Self::FloatMax(name) => (name, Operation::Max, true),
        }
    }

    #[inline(always)]
    fn name(self) -> &'static str {
        self.describe().0
    }

    #[inline(always)]
    fn is_float(self) -> bool {
        self.describe().2
    }

    #[inline(always)]
    fn total(self, bits: u64) -> Total {
        if self.is_float() { Total::Float(f64::from_bits(bits)) } else { Total::Integer(bits) }
    }

    fn identity(self) -> u64 {
        Total::identity(self.describe().1, if self.is_float() { Width::Float } else { Width::Wide }).bits()
    }
}

#[derive(Default)]
pub(super) struct Tally {
    /// By reduction. A float is kept as its bits.
    totals: Vec<u64>,
    has_overflowed: bool,
    /// By output.
    records: Vec<Vec<u8>>,
}

impl Tally {
    pub fn new<T: TaskTree>() -> Self {
        let totals = T::REDUCTIONS.iter().map(|reduction| reduction.identity()).collect();
        Self { totals, has_overflowed: false, records: vec![Vec::new(); T::OUTPUTS.len()] }
    }

    /// The results of none of a tree's tasks. It fails if two of its reductions or outputs have one name.
    pub fn declared<T: TaskTree>() -> Result<Results> {
        let names = T::REDUCTIONS
            .iter()
            .map(|declared| declared.name())
            .chain(T::OUTPUTS.iter().map(|declared| declared.name));
        let repeated = names.clone().find(|&name| names.clone().filter(|&other| other == name).count() > 1);
        repeated.map_or_else(
            || Self::new::<T>().into_results::<T>(),
            |name| Err(Error::Invalid(format!("the tree has two reductions or outputs named {name:?}"))),
        )
    }

    #[inline(always)]
    #[track_caller]
    pub fn fold<T: TaskTree>(&mut self, name: &str, is_float: bool, value: u64) {
        let Some(place) = T::REDUCTIONS
            .iter()
            .position(|declared| declared.name() == name && declared.is_float() == is_float)
        else {
            panic!("the tree has no {} reduction named {name:?}", if is_float { "float" } else { "integer" });
        };
        let (declared, total) = (T::REDUCTIONS[place], &mut self.totals[place]);
        match declared.total(*total).combine(declared.total(value), declared.describe().1) {
            Some(combined) => *total = combined.bits(),
            None => self.has_overflowed = true,
        }
    }

    /// Returns by how many bytes it has grown.
    #[inline(always)]
    #[track_caller]
    pub fn emit<T: TaskTree>(&mut self, name: &str, record: &[u8], bounds: &Bounds) -> usize {
        let Some(place) = T::OUTPUTS
            .iter()
            .position(|declared| declared.name == name && declared.record_bytes == record.len())
        else {
            panic!("the tree has no output named {name:?} with records of {} bytes", record.len());
        };
        let records = &mut self.records[place];
        let before = records.len();
        match T::OUTPUTS[place].goal {
            None => records.extend_from_slice(record),
            Some(_) if bounds.improve(place, bytemuck::pod_read_unaligned(&record[..4])) => {
                record.clone_into(records)
            }
            Some(_) => {}
        }
        records.len() - before
    }

    pub fn merge<T: TaskTree>(&mut self, other: Self) {
        self.has_overflowed |= other.has_overflowed;
        T::REDUCTIONS
            .iter()
            .zip(other.totals)
            .for_each(|(declared, total)| self.fold::<T>(declared.name(), declared.is_float(), total));
        self.records.iter_mut().zip(other.records).for_each(|(records, more)| records.extend(more));
    }

    pub fn into_results<T: TaskTree>(self) -> Result<Results> {
        if self.has_overflowed {
            return Err(Error::Overflow);
        }
        let output = |(declared, bytes): (&Output, _)| {
            let mut output = results::Output {
                bytes,
                ..results::Output::new(declared.name.into(), declared.record_bytes, declared.goal)
            };
            output.keep_best();
            output
        };
        Ok(Results {
            reductions: T::REDUCTIONS
                .iter()
                .zip(self.totals)
                .map(|(declared, bits)| results::Reduction {
                    name: declared.name().into(),
                    operation: declared.describe().1,
                    total: declared.total(bits),
                })
                .collect(),
            outputs: T::OUTPUTS.iter().zip(self.records).map(output).collect(),
            ..Results::default()
        })
    }
}
