//! Whether two runs agree in all that is deterministic.

use std::fmt::Debug;
use std::ops::Deref;

use super::results::{Output, Reduction, Results, Total};
use crate::{Error, Report, Result};

/// A report that [`agree`] can compare: that of a program's run, or of a run on the executor.
pub trait AnyReport: Deref<Target = Results> {
    /// The type of the roots' results.
    type Value;

    /// The roots' results.
    fn value(&self) -> &Self::Value;
}

impl<T> AnyReport for Report<T> {
    type Value = T;

    fn value(&self) -> &T {
        &self.value
    }
}

/// Tests that two runs, as of a program's two forms, gave the same value, reductions, sets of records and best values.
///
/// Float reductions may differ by `tolerance` times the larger. Everything else must be equal, or the result is an
/// [`Error::Disagreement`] that names the first difference. A run that stopped early has nothing fixed to compare.
pub fn agree<T: PartialEq + Debug>(
    first: &impl AnyReport<Value = T>,
    second: &impl AnyReport<Value = T>,
    tolerance: f64,
) -> Result<()> {
    if first.value() != second.value() && !(first.was_stopped || second.was_stopped) {
        return differ("the value", first.value(), second.value());
    }
    first.agrees_with(second, tolerance)
}

fn differ(what: &str, first: &dyn Debug, second: &dyn Debug) -> Result<()> {
    Err(Error::Disagreement(format!("{what}: {first:?} in the first, and {second:?} in the second")))
}

impl Results {
    /// Does what [`agree`] does for the reductions and outputs alone.
    fn agrees_with(&self, other: &Self, tolerance: f64) -> Result<()> {
        if self.was_stopped || other.was_stopped {
            return Err(Error::Invalid("a run that was stopped early cannot be compared".into()));
        }
        for Reduction { name, .. } in self.reductions.iter().chain(&other.reductions) {
            let is_close =
                |a: f64, b: f64| (a - b).is_finite() && (a - b).abs() <= tolerance * a.abs().max(b.abs());
            match (self.total(name), other.total(name)) {
                (a, b) if a == b => {}
                (Some(Total::Float(a)), Some(Total::Float(b)))
                    if is_close(a, b) || (a.is_nan() && b.is_nan()) => {}
                (a, b) => return differ(&format!("the reduction `{name}`"), &a, &b),
            }
        }
        for Output { name, .. } in self.outputs.iter().chain(&other.outputs) {
            let [a, b] = [self, other].map(|results| results.find_output(name).ok().map(Output::sorted));
            let counts = [&a, &b].map(|records| records.as_ref().map(Vec::len));
            if counts[0] != counts[1] {
                return differ(&format!("the count of `{name}`"), &counts[0], &counts[1]);
            }
            if let Some((a, b)) = a.iter().flatten().zip(b.iter().flatten()).find(|(a, b)| a != b) {
                return differ(&format!("a record of `{name}`, in bytes"), a, b);
            }
        }
        Ok(())
    }

    /// Only the best records. Their values are all that is the same in every run when tasks prune by a bound.
    #[must_use]
    pub fn best_records(&self) -> Self {
        let outputs = self.outputs.iter().filter(|output| output.goal.is_some()).cloned().collect();
        Self { outputs, was_stopped: self.was_stopped, ..Self::default() }
    }
}
