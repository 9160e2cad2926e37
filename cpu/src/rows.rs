//! What kernels are given to read and write.

use std::sync::atomic::AtomicU32;

use taskfront_shaders::batch::Table;

/// Some rows of words, which are stored column by column.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    /// The words, from the first row's first.
    pub words: &'a [u32],
    /// The words from the start of one column to that of the next.
    pub stride: usize,
    /// How many rows there are.
    pub count: usize,
}

impl<'a> Rows<'a> {
    /// The words of one column.
    #[inline]
    pub fn column(&self, number: usize) -> &'a [u32] {
        &self.words[number * self.stride..][..self.count]
    }

    /// The words of one row in the first so many `columns`.
    pub fn row(self, number: usize, columns: usize) -> impl Iterator<Item = u32> + 'a {
        (0..columns).map(move |column| self.words[column * self.stride + number])
    }

    /// The rows of this range.
    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self { words: &self.words[range.start..], stride: self.stride, count: range.len() }
    }
}

/// The memory that is bound to one of a program's variables.
#[derive(Clone, Copy, Debug)]
pub enum Buffer<'a> {
    /// Nothing writes to it while the program runs.
    ReadOnly(&'a [u32]),
    /// Tasks on any threads may write to it.
    Writable(&'a [AtomicU32]),
}

impl Buffer<'_> {
    pub(crate) fn words(&self) -> usize {
        match self {
            Self::ReadOnly(words) => words.len(),
            Self::Writable(cells) => cells.len(),
        }
    }
}

/// Takes the rows that tasks have appended to a table.
pub type Sink<'a> = dyn FnMut(Table, Rows) + 'a;
