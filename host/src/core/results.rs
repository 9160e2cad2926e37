//! What a run's tasks leave besides the roots' values, on any device.

use std::borrow::Cow;
use std::fmt::Debug;
use std::mem::discriminant;

use bytemuck::Pod;
use taskfront_shaders::{Array, Goal, Operation, Program, Shape, Width};

use super::indexed::Gap;
use crate::{Error, Result};

/// The name and the contents of each writable buffer that was given as data on the host.
pub(crate) type Buffers = Vec<(String, Vec<u32>)>;

/// A run's reductions, outputs and writable buffers. A [`Report`](crate::Report) dereferences to its own.
#[derive(Clone, Default)]
pub struct Results {
    pub(crate) reductions: Vec<Reduction>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) buffers: Buffers,
    /// The unused indices of the outputs that are still among the buffers.
    pub(crate) gaps: Vec<Gap>,
    pub(crate) was_stopped: bool,
    pub(crate) interruption: Option<Error>,
}

/// What an `@argmin` or an `@argmax` has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Best<T> {
    /// The best record. `None` if no task gave one, or none beat the [seed](crate::RunOptions::bound).
    pub record: Option<T>,
    /// Whether the run went to its end. If not, a better record may exist.
    pub is_proven: bool,
}

#[derive(Clone)]
pub(crate) struct Reduction {
    pub name: Cow<'static, str>,
    pub operation: Operation,
    pub total: Total,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Total {
    Integer(u64),
    Float(f64),
    Signed(i64),
}

#[derive(Clone)]
pub(crate) struct Output {
    pub name: Cow<'static, str>,
    pub record_bytes: usize,
    /// The type of a record, if the output is a program's.
    pub shape: Option<Shape>,
    pub goal: Option<Goal>,
    pub bytes: Vec<u8>,
    pub gaps: Vec<Gap>,
}

impl Total {
    /// `None` if an integer sum overflows, or the types differ. A NaN spreads.
    #[inline(always)]
    pub fn combine(self, other: Self, operation: Operation) -> Option<Self> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => operation.combine(a, b).map(Self::Integer),
            (Self::Float(a), Self::Float(b)) => Some(Self::Float(match operation {
                _ if a.is_nan() || b.is_nan() => f64::NAN,
                Operation::Sum => a + b,
                Operation::Min => std::cmp::min_by(a, b, f64::total_cmp),
                Operation::Max => std::cmp::max_by(a, b, f64::total_cmp),
            })),
            (Self::Signed(a), Self::Signed(b)) => match operation {
                Operation::Sum => a.checked_add(b).map(Self::Signed),
                Operation::Min => Some(Self::Signed(a.min(b))),
                Operation::Max => Some(Self::Signed(a.max(b))),
            },
            _ => None,
        }
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        match self {
            Self::Integer(total) => total,
            Self::Float(total) => total.to_bits(),
            Self::Signed(total) => total.cast_unsigned(),
        }
    }

    /// The total of the same type that has these `bits`.
    pub fn with_bits(self, bits: u64) -> Self {
        match self {
            Self::Integer(_) => Self::Integer(bits),
            Self::Float(_) => Self::Float(f64::from_bits(bits)),
            Self::Signed(_) => Self::Signed(bits.cast_signed()),
        }
    }

    /// The result of no values of this `width`.
    pub fn identity(operation: Operation, width: Width) -> Self {
        match width {
            Width::Narrow | Width::Wide => Self::Integer(operation.identity()),
            Width::Signed => Self::Signed([0, i64::MAX, i64::MIN][operation as usize]),
            Width::Float | Width::Double => {
                Self::Float([0.0, f64::INFINITY, f64::NEG_INFINITY][operation as usize])
            }
        }
    }
}

impl Reduction {
    /// The reduction before any task has given it a value.
    pub fn new(name: Cow<'static, str>, operation: Operation, width: Width) -> Self {
        Self { name, operation, total: Total::identity(operation, width) }
    }
}

impl Results {
    /// The results of no tasks of `program`.
    pub(crate) fn of(program: &Program) -> Self {
        let reductions = program
            .reductions
            .iter()
            .map(|declared| Reduction::new(declared.name.clone().into(), declared.operation, declared.width));
        let outputs = program.outputs.iter().map(|declared| Output {
            shape: Some(declared.record.shape()),
            ..Output::new(declared.name.clone().into(), declared.record.bytes as usize, declared.goal)
        });
        Self { reductions: reductions.collect(), outputs: outputs.collect(), ..Self::default() }
    }

    /// The results of no tasks of the same program, with no buffers.
    pub(crate) fn blank(&self) -> Self {
        let reductions = self.reductions.iter().map(|Reduction { name, operation, total }| {
            let width = match total {
                Total::Integer(_) => Width::Wide,
                Total::Float(_) => Width::Double,
                Total::Signed(_) => Width::Signed,
            };
            Reduction::new(name.clone(), *operation, width)
        });
        let outputs = self.outputs.iter().map(|output| Output {
            shape: output.shape.clone(),
            ..Output::new(output.name.clone(), output.record_bytes, output.goal)
        });
        Self { reductions: reductions.collect(), outputs: outputs.collect(), ..Self::default() }
    }

    /// Adds the results of other tasks of the same program. Their buffers, if they have any, replace these.
    pub(crate) fn merge(&mut self, other: Self) -> Result<()> {
        other.reductions.iter().try_for_each(|more| self.fold(&more.name, more.total))?;
        for (output, mut more) in self.outputs.iter_mut().zip(other.outputs) {
            if output.bytes.len() < more.bytes.len() {
                std::mem::swap(&mut output.bytes, &mut more.bytes);
            }
            output.bytes.extend(more.bytes);
            output.keep_best();
        }
        if !other.buffers.is_empty() {
            self.buffers = other.buffers;
        }
        self.gaps.extend(other.gaps);
        self.was_stopped |= other.was_stopped;
        Ok(())
    }

    fn fold(&mut self, name: &str, value: Total) -> Result<()> {
        let is_meant = |reduction: &&mut Reduction| {
            reduction.name == name && discriminant(&reduction.total) == discriminant(&value)
        };
        let missing =
            || Error::Invalid(format!("the program has no reduction `{name}` that takes {value:?}"));
        let Reduction { total, operation, .. } =
            self.reductions.iter_mut().find(is_meant).ok_or_else(missing)?;
        total.combine(value, *operation).map(|sum| *total = sum).ok_or(Error::Overflow)
    }

    /// For a [device](crate::device::Device): folds `value` into the integer reduction of this name.
    pub fn reduce(&mut self, name: &str, value: u64) -> Result<()> {
        self.fold(name, Total::Integer(value))
    }

    /// For a device: folds `value` into the signed reduction of this name.
    pub fn reduce_signed(&mut self, name: &str, value: i64) -> Result<()> {
        self.fold(name, Total::Signed(value))
    }

    /// For a device: folds `value` into the float reduction of this name.
    pub fn reduce_float(&mut self, name: &str, value: f64) -> Result<()> {
        self.fold(name, Total::Float(value))
    }

    /// For a device: adds `record` to the output of this name. `T` must have a record's size.
    pub fn emit<T: Pod>(&mut self, name: &str, record: T) -> Result<()> {
        let place = self.find_typed_output::<T>(name)?;
        self.outputs[place].bytes.extend(bytemuck::bytes_of(&record));
        self.outputs[place].keep_best();
        Ok(())
    }

    /// The bytes of all the records.
    pub(crate) fn bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.bytes.len() as u64).sum()
    }

    pub(crate) fn total(&self, name: &str) -> Option<Total> {
        self.reductions.iter().find(|reduction| reduction.name == name).map(|reduction| reduction.total)
    }

    /// The unsigned reduction of this name, if there is one. If no task called it, it is 0, or `u64::MAX` for a minimum.
    pub fn reduction(&self, name: &str) -> Option<u64> {
        if let Total::Integer(total) = self.total(name)? { Some(total) } else { None }
    }

    /// The reduction of `i32` or `i64` of this name, if there is one. If no task called it, a sum is 0, a minimum is `i64::MAX`, and
    /// a maximum is `i64::MIN`.
    pub fn signed_reduction(&self, name: &str) -> Option<i64> {
        if let Total::Signed(total) = self.total(name)? { Some(total) } else { None }
    }

    /// The float reduction of this name, if there is one. If no task called it, a sum is 0 and the others are infinite.
    pub fn float_reduction(&self, name: &str) -> Option<f64> {
        if let Total::Float(total) = self.total(name)? { Some(total) } else { None }
    }

    pub(crate) fn find_output(&self, name: &str) -> Result<&Output> {
        let found = self.outputs.iter().find(|output| output.name == name);
        found.ok_or_else(|| Error::Invalid(format!("the program has no output `{name}`")))
    }

    /// The place of the output of this name, if a `T` has the size of its records.
    fn find_typed_output<T>(&self, name: &str) -> Result<usize> {
        let (host, size, record) =
            (std::any::type_name::<T>(), size_of::<T>(), self.find_output(name)?.record_bytes);
        let place = self.outputs.iter().position(|output| output.name == name).filter(|_| size == record);
        place.ok_or_else(|| {
            Error::Invalid(format!("a record of `{name}` takes {record} bytes, but `{host}` has {size}"))
        })
    }

    /// The records emitted to the output of this name, in no fixed order. `T` must have a record's size.
    pub fn output<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(&self.outputs[self.find_typed_output::<T>(name)?].bytes))
    }

    /// An output's records, with the type that the program gives them. An `@argmin` or `@argmax` has at most one.
    pub fn records(&self, name: &str) -> Result<Array<'_>> {
        let Output { record_bytes, shape, bytes, .. } = self.find_output(name)?;
        let untyped =
            || Error::Invalid(format!("`{name}` is an output of a task tree, so only Rust knows its type"));
        Ok(Array::new(shape.clone().ok_or_else(untyped)?, *record_bytes as u32, bytes))
    }

    /// What the writable buffer of this name holds after the run, if it was [given as data](crate::Run::bind_data).
    pub fn buffer<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        let found = self.buffers.iter().find(|(other, _)| other == name);
        let missing = || Error::Invalid(format!("no writable buffer `{name}` was given as data"));
        Ok(bytemuck::pod_collect_to_vec(&found.ok_or_else(missing)?.1))
    }

    /// For a device: the words of the writable buffer of this name, to change.
    pub fn buffer_mut(&mut self, name: &str) -> Option<&mut [u32]> {
        self.buffers.iter_mut().find(|(other, _)| other == name).map(|(_, words)| &mut words[..])
    }

    /// The best record of the `@argmin` or `@argmax` of this name. `T` must have a record's size.
    pub fn best<T: Pod>(&self, name: &str) -> Result<Best<T>> {
        if self.find_output(name)?.goal.is_none() {
            return Err(Error::Invalid(format!("`{name}` is not an argmin or an argmax")));
        }
        Ok(Best { record: self.output(name)?.pop(), is_proven: !self.was_stopped })
    }

    /// Whether the run ended early, at a task's wish or by an [interruption](Self::interruption). The results are
    /// then those of the tasks that had run.
    pub fn was_stopped(&self) -> bool {
        self.was_stopped
    }

    /// The timeout or cancellation that ended a run [with partial results](crate::RunOptions::keep_partial_results).
    pub fn interruption(&self) -> Option<&Error> {
        self.interruption.as_ref()
    }

    /// Notes how the run ended. If that was early, roots that were to have values have none.
    pub(crate) fn interrupt(&mut self, interruption: Option<Error>, has_values: bool) -> Result<()> {
        self.was_stopped |= interruption.is_some();
        if self.was_stopped && has_values {
            return Err(interruption.unwrap_or(Error::Stopped));
        }
        self.interruption = interruption;
        Ok(())
    }
}

impl Output {
    pub fn new(name: Cow<'static, str>, record_bytes: usize, goal: Option<Goal>) -> Self {
        Self { name, record_bytes, shape: None, goal, bytes: Vec::new(), gaps: Vec::new() }
    }

    /// If it has a goal, drops every record but the best.
    pub fn keep_best(&mut self) {
        let Some(goal) = self.goal else { return };
        let key = |record: &&[u8]| goal.key(bytemuck::pod_read_unaligned(&record[..4]));
        self.bytes = self.bytes.chunks(self.record_bytes).max_by_key(key).unwrap_or_default().to_vec();
    }

    /// The part of each record that is the same in every run. Ties for the best may fall either way.
    pub fn sorted(&self) -> Vec<&[u8]> {
        let fixed = self.goal.map_or(self.record_bytes, |_| 4);
        let unused = self.unused_indices();
        let used = (0..)
            .zip(self.bytes.chunks(self.record_bytes))
            .filter(|(index, _)| unused.binary_search(index).is_err());
        let mut records = Vec::from_iter(used.map(|(_, record)| &record[..fixed]));
        records.sort_unstable();
        records
    }
}

impl Debug for Results {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let counts =
            self.outputs.iter().map(|output| (&output.name, output.bytes.len() / output.record_bytes));
        f.debug_struct("Results")
            .field(
                "reductions",
                &Vec::from_iter(self.reductions.iter().map(|reduction| (&reduction.name, reduction.total))),
            )
            .field("records", &Vec::from_iter(counts))
            .field("was_stopped", &self.was_stopped)
            .finish_non_exhaustive()
    }
}

/// Results as one rank sends them to another. What arrives lacks its types, and is fit only to be merged into others.
pub mod sent {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Gap, Operation, Output, Reduction, Results, Total};

    pub fn serialize<S: Serializer>(results: &Results, serializer: S) -> Result<S::Ok, S::Error> {
        let totals =
            Vec::from_iter(results.reductions.iter().map(|reduction| (&reduction.name, reduction.total)));
        let records = Vec::from_iter(results.outputs.iter().map(|output| &output.bytes));
        (totals, records, &results.gaps, results.was_stopped).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Results, D::Error> {
        let (totals, records, gaps, was_stopped) =
            <(Vec<(String, Total)>, Vec<Vec<u8>>, Vec<Gap>, bool)>::deserialize(deserializer)?;
        let reductions = totals.into_iter().map(|(name, total)| Reduction {
            name: name.into(),
            operation: Operation::Sum,
            total,
        });
        let outputs = records.into_iter().map(|bytes| Output { bytes, ..Output::new("".into(), 1, None) });
        Ok(Results {
            reductions: reductions.collect(),
            outputs: outputs.collect(),
            gaps,
            was_stopped,
            ..Results::default()
        })
    }
}
