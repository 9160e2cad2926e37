//! The weights of arcs, which are whole or else fractional, and reading them.

use std::fmt::{Debug, Display};

use bytemuck::Pod;

use super::Sink;
use crate::text::{Cell, Lines, Separator};
use crate::{Error, Result};

/// The heaviest of whole weights. One more is the distance that stands for no path.
pub const HEAVIEST: u64 = u32::MAX as u64 - 1;
/// The heaviest of fractional weights. No path of such arcs can overflow.
pub const HEAVIEST_FRACTIONAL: f64 = 1e290;

/// A type of weight: `u32`, or an `f64` that is finite and not negative.
pub trait Weight: Pod + PartialOrd + From<u32> + Into<f64> + Debug + Display + Send + Sync {
    /// The integer that has its bits, and so its order.
    type Bits: Pod + Ord + Default + From<u32> + Send + Sync;

    /// A file's `weight`, which this type can hold.
    fn of_file(weight: f64) -> Self;
}

impl Weight for u32 {
    type Bits = u32;

    fn of_file(weight: f64) -> Self {
        weight as u32
    }
}

impl Weight for f64 {
    type Bits = u64;

    fn of_file(weight: f64) -> Self {
        weight
    }
}

/// Whether `weight` is no fraction, and is not above [`HEAVIEST`].
#[inline(always)]
pub fn is_whole(weight: f64) -> bool {
    f64::from((weight as u32).min(HEAVIEST as u32)) == weight
}

/// The weight of each arc.
#[derive(Clone, Debug, PartialEq)]
pub enum Weights {
    /// None is a fraction, or is above [`HEAVIEST`].
    Whole(Vec<u32>),
    /// Some are.
    Fractional(Vec<f64>),
}

impl Weights {
    #[inline(always)]
    pub(super) fn push(&mut self, weight: f64) {
        match self {
            Self::Whole(all) if is_whole(weight) => all.push(weight as u32),
            Self::Whole(all) => {
                *self = Self::Fractional(all.iter().map(|&whole| whole.into()).chain([weight]).collect())
            }
            Self::Fractional(all) => all.push(weight),
        }
    }
}

/// Reads a file's weights. Some cannot be judged until all have been read.
#[derive(Default)]
pub(super) struct WeightReader {
    has_fraction: bool,
    /// The error for the first weight that is too heavy unless the file has a fraction.
    too_heavy: Option<Error>,
    /// Of the point, and of the comma.
    marks: [Mark; 2],
}

/// What the weights show of a mark that may be a decimal one, or may part the thousands.
#[derive(Default)]
struct Mark {
    /// Whether it stands where only a decimal mark can, as in `1,5`.
    is_decimal: bool,
    /// The line and the text of the first weight in which it could be either, as in `1,500`.
    doubt: Option<(u64, String)>,
}

impl WeightReader {
    pub fn read(&mut self, lines: &Lines, cell: Cell) -> Result<f64> {
        let refuse = |problem: String| lines.error(format!("the weight {problem}"));
        let weight = match cell.decimal().filter(|weight| !weight.is_nan()) {
            None => return Err(refuse(cell.why_not_a_number())),
            Some(..0.0) => return Err(refuse(format!("{cell} is negative"))),
            Some(weight) if weight > HEAVIEST_FRACTIONAL => {
                return Err(refuse(format!("{cell} is past the limit of {HEAVIEST_FRACTIONAL:e}")));
            }
            Some(weight) => weight.abs(),
        };
        for (mark, byte) in self.marks.iter_mut().zip(*b".,").filter(|(_, byte)| cell.text.contains(byte)) {
            match cell.has_thousands(byte) {
                true => _ = mark.doubt.get_or_insert_with(|| (lines.number, cell.to_string())),
                false => mark.is_decimal = true,
            }
        }
        self.has_fraction |= weight.fract() != 0.0;
        if weight > HEAVIEST as f64 && self.too_heavy.is_none() {
            self.too_heavy =
                Some(refuse(format!("{cell} is past the limit of {HEAVIEST} for whole weights")));
        }
        Ok(weight)
    }

    /// Judges the weights of a file that has ended.
    pub fn finish(self, lines: &Lines, sink: &mut impl Sink) -> Result<()> {
        // Where semicolons part the cells, the comma is the usual decimal mark.
        let usual = usize::from(lines.row.separator == Separator::Semicolon);
        for (number, name) in ["point", "comma"].into_iter().enumerate() {
            let Mark { is_decimal: false, doubt: Some((line, cell)) } = &self.marks[number] else { continue };
            if number != usual || self.marks[1 - number].is_decimal {
                let problem = format!(
                    "the weight {cell} could be in thousands; write it with no {name}, or with another digit after it"
                );
                return Err(Error(lines.at(*line, problem)));
            } else if name == "comma" {
                sink.note(lines.at(
                    *line,
                    format!(
                        "the weight {cell} is taken to have a decimal comma, though it could be in thousands"
                    ),
                ));
            }
        }
        self.too_heavy.filter(|_| !self.has_fraction).map_or(Ok(()), Err)
    }
}
