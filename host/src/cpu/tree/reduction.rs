//! Named 64-bit reductions.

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
}

impl Reduction {
    #[inline(always)]
    fn name(self) -> &'static str {
        let (Self::Sum(name) | Self::Min(name) | Self::Max(name)) = self;
        name
    }
}

/// The value so far of each of a list of reductions.
pub(super) struct Totals {
    values: Vec<u64>,
    has_overflowed: bool,
}

impl Totals {
    pub fn new(reductions: &[Reduction]) -> Self {
        let identity =
            |reduction: &Reduction| if matches!(reduction, Reduction::Min(_)) { u64::MAX } else { 0 };
        Self { values: reductions.iter().map(identity).collect(), has_overflowed: false }
    }

    pub fn check(reductions: &[Reduction]) -> Result<()> {
        let is_repeated =
            |&place: &usize| reductions[..place].iter().any(|r| r.name() == reductions[place].name());
        (0..reductions.len()).find(is_repeated).map_or(Ok(()), |place| {
            Err(Error::Invalid(format!("the tree has two reductions named {:?}", reductions[place].name())))
        })
    }

    #[inline(always)]
    #[track_caller]
    pub fn fold(&mut self, reductions: &[Reduction], name: &str, value: u64) {
        let Some(place) = reductions.iter().position(|reduction| reduction.name() == name) else {
            panic!("the tree has no reduction named {name:?}");
        };
        let total = &mut self.values[place];
        *total = match reductions[place] {
            Reduction::Min(_) => value.min(*total),
            Reduction::Max(_) => value.max(*total),
            Reduction::Sum(_) => total.checked_add(value).unwrap_or_else(|| {
                self.has_overflowed = true;
                0
            }),
        };
    }

    pub fn merge(&mut self, reductions: &[Reduction], other: &Self) {
        self.has_overflowed |= other.has_overflowed;
        reductions.iter().zip(&other.values).for_each(|(r, &value)| self.fold(reductions, r.name(), value));
    }

    pub fn results(&self, reductions: &[Reduction]) -> Result<Vec<(&'static str, u64)>> {
        if self.has_overflowed {
            return Err(Error::Overflow);
        }
        Ok(reductions.iter().map(|reduction| reduction.name()).zip(self.values.iter().copied()).collect())
    }
}
