//! What a job's tasks have given to the program's reductions and outputs.

use taskfront_cpu::Rows;
use taskfront_shaders::lower::joined;
use taskfront_shaders::{Operation, Program, Width};

use crate::core::bounds::Bounds;
use crate::core::report::TaskProfile;
use crate::core::results::{Results, Total};
use crate::{Error, Result};

pub struct Tally {
    results: Results,
    pub profile: Vec<TaskProfile>,
    has_overflowed: bool,
    /// For each float sum that has had a finite value, the exact sum of the significands that have each exponent. So no
    /// sum depends on the order of its values, or on which thread had them.
    significands: Vec<Vec<i128>>,
}

impl Tally {
    pub fn new(program: &Program) -> Self {
        Self {
            results: Results::of(program),
            profile: TaskProfile::blank(program),
            has_overflowed: false,
            significands: vec![Vec::new(); program.reductions.len()],
        }
    }

    fn fold(&mut self, number: usize, value: Total) {
        let reduction = &mut self.results.reductions[number];
        match reduction.total.combine(value, reduction.operation) {
            Some(total) => reduction.total = total,
            None => self.has_overflowed = true,
        }
    }

    /// Adds a `table` of values to the reduction of this `number`.
    #[inline]
    pub fn reduce(&mut self, program: &Program, number: usize, table: Rows) {
        let (declared, words) = (&program.reductions[number], table.column(0).iter().copied());
        let wide = || words.clone().zip(table.column(1)).map(|(low, &high)| joined([low, high]));
        let total = match (declared.width, declared.operation) {
            (Width::Narrow, Operation::Sum) => words.map(u64::from).sum(),
            (Width::Narrow, Operation::Min) => words.fold(u32::MAX, u32::min).into(),
            (Width::Narrow, Operation::Max) => words.fold(0, u32::max).into(),
            (Width::Wide, _) => return wide().for_each(|value| self.fold(number, Total::Integer(value))),
            (Width::Signed, _) => {
                return wide().for_each(|value| self.fold(number, Total::Signed(value.cast_signed())));
            }
            (Width::Float, operation) => {
                return words.for_each(|bits| self.add_float(number, operation, f32::from_bits(bits).into()));
            }
            (Width::Double, operation) => {
                return wide().for_each(|bits| self.add_float(number, operation, f64::from_bits(bits)));
            }
        };
        self.fold(number, Total::Integer(total));
    }

    #[inline]
    fn add_float(&mut self, number: usize, operation: Operation, value: f64) {
        if operation != Operation::Sum || !value.is_finite() {
            return self.fold(number, Total::Float(value));
        }
        let (bits, sums) = (value.to_bits(), &mut self.significands[number]);
        let exponent = (bits >> 52 & 0x7ff) as usize;
        if sums.len() <= exponent.max(1) {
            sums.resize(exponent + 2, 0);
        }
        let magnitude = i128::from(bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52);
        sums[exponent.max(1)] += if bits >> 63 == 0 { magnitude } else { -magnitude };
    }

    /// Adds a `table` of records to the output of this `number`. Returns by how many bytes that has grown.
    pub fn emit(&mut self, program: &Program, number: usize, table: Rows, bounds: &Bounds) -> usize {
        let (declared, bytes) = (&program.outputs[number], &mut self.results.outputs[number].bytes);
        let (before, mut words) = (bytes.len(), [0; 32]);
        for row in 0..table.count {
            if declared.goal.is_some() {
                if !bounds.improve(number, table.words[row]) {
                    continue;
                }
                bytes.clear();
            }
            words.iter_mut().zip(table.row(row, declared.record.words())).for_each(|(to, word)| *to = word);
            declared.record.unpack(&words, bytes);
        }
        bytes.len() - before
    }

    pub fn merge(&mut self, other: Self) {
        TaskProfile::add_all(&mut self.profile, &other.profile);
        self.has_overflowed |= other.has_overflowed | self.results.merge(other.results).is_err();
        for (sums, more) in self.significands.iter_mut().zip(other.significands) {
            sums.resize(sums.len().max(more.len()), 0);
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        }
    }

    /// Takes the results out of it.
    pub fn finish(&mut self) -> Result<Results> {
        for (number, sums) in std::mem::take(&mut self.significands)
            .into_iter()
            .enumerate()
            .filter(|(_, sums)| !sums.is_empty())
        {
            // Large values may cancel, so they go first.
            let parts = sums.into_iter().enumerate().rev().map(|(exponent, sum)| {
                sum as f64 * f64::EPSILON * f64::from_bits((exponent.min(0x7fe) as u64) << 52)
            });
            self.fold(number, Total::Float(parts.fold(0.0, |total, part| total + part)));
        }
        if self.has_overflowed { Err(Error::Overflow) } else { Ok(std::mem::take(&mut self.results)) }
    }
}
