//! What a run's tasks leave besides the roots' values, on any device.

use std::fmt::Debug;

use bytemuck::Pod;
use taskfront_shaders::{Goal, Operation, Program, Width};

use crate::{Error, Result};

/// A run's reductions and outputs. Every kind of report dereferences to its own.
#[derive(Clone, Debug, Default)]
pub struct Results {
    pub(crate) reductions: Vec<(String, Total)>,
    pub(crate) outputs: Vec<Output>,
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Total {
    Integer(u64),
    Float(f64),
}

#[derive(Clone)]
pub(crate) struct Output {
    pub name: String,
    pub record_bytes: usize,
    pub goal: Option<Goal>,
    pub bytes: Vec<u8>,
}

impl Total {
    /// An integer sum that overflows has none. A NaN spreads.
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
            _ => None,
        }
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        match self {
            Self::Integer(total) => total,
            Self::Float(total) => total.to_bits(),
        }
    }

    /// The result of no values.
    pub fn identity(operation: Operation, is_float: bool) -> Self {
        match operation {
            _ if !is_float => Self::Integer(operation.identity()),
            Operation::Sum => Self::Float(0.0),
            Operation::Min => Self::Float(f64::INFINITY),
            Operation::Max => Self::Float(f64::NEG_INFINITY),
        }
    }
}

impl Results {
    /// Those of no tasks.
    pub(crate) fn empty(program: &Program) -> Self {
        let reductions = program
            .reductions
            .iter()
            .map(|own| (own.name.clone(), Total::identity(own.operation, own.width == Width::Float)));
        let outputs =
            program.outputs.iter().map(|own| Output::new(&own.name, own.record.bytes as usize, own.goal));
        Self { reductions: reductions.collect(), outputs: outputs.collect(), ..Self::default() }
    }

    /// Adds those of other tasks of `program`, to what began as [`Self::empty`].
    pub(crate) fn merge(&mut self, other: Self, program: &Program) -> Result<()> {
        for ((name, total), own) in self.reductions.iter_mut().zip(&program.reductions) {
            *total = other
                .total(name)
                .and_then(|more| total.combine(more, own.operation))
                .ok_or(Error::Overflow)?;
        }
        for (output, more) in self.outputs.iter_mut().zip(other.outputs) {
            output.bytes.extend(more.bytes);
            output.keep_best();
        }
        self.was_stopped |= other.was_stopped;
        Ok(())
    }

    /// Those of its records.
    pub(crate) fn bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.bytes.len() as u64).sum()
    }

    pub(crate) fn total(&self, name: &str) -> Option<Total> {
        self.reductions.iter().find(|(own, _)| own == name).map(|&(_, total)| total)
    }

    /// The integer reduction of this name, if there is one. If no task called it, it is 0, or `u64::MAX` for a minimum.
    pub fn reduction(&self, name: &str) -> Option<u64> {
        if let Total::Integer(total) = self.total(name)? { Some(total) } else { None }
    }

    /// The float reduction of this name, if there is one. If no task called it, a sum is 0 and the others are infinite.
    pub fn float_reduction(&self, name: &str) -> Option<f64> {
        if let Total::Float(total) = self.total(name)? { Some(total) } else { None }
    }

    pub(crate) fn find_output(&self, name: &str) -> Result<&Output> {
        let found = self.outputs.iter().find(|output| output.name == name);
        found.ok_or_else(|| Error::Invalid(format!("the program has no output `{name}`")))
    }

    /// The records emitted to the output of this name, in no fixed order. `T` must have a record's size.
    pub fn output<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        let Output { record_bytes, bytes, .. } = self.find_output(name)?;
        let (host, size) = (std::any::type_name::<T>(), size_of::<T>());
        if size != *record_bytes {
            return Err(Error::Invalid(format!(
                "a record of `{name}` takes {record_bytes} bytes, but `{host}` has {size}"
            )));
        }
        Ok(bytemuck::pod_collect_to_vec(bytes))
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
    pub fn new(name: &str, record_bytes: usize, goal: Option<Goal>) -> Self {
        Self { name: name.into(), record_bytes, goal, bytes: Vec::new() }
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
        let mut records: Vec<_> =
            self.bytes.chunks(self.record_bytes).map(|record| &record[..fixed]).collect();
        records.sort_unstable();
        records
    }
}

impl Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {} records", self.name, self.bytes.len() / self.record_bytes)
    }
}
