//! Whether two runs agree in all that is deterministic.

use std::{fmt::Debug, ops::Deref};

use crate::{
    Error, Report, Result, Results, cpu,
    results::{Output, Total},
    team,
};

/// A [`Report`], a [`cpu::Report`] or a [`team::Report`].
pub trait AnyReport: Deref<Target = Results> {
    /// What its roots give.
    type Value;

    /// What they gave.
    fn value(&self) -> &Self::Value;
}

macro_rules! any_report {
    ($($report:ty),+) => {$(
        impl<T> AnyReport for $report {
            type Value = T;

            fn value(&self) -> &T {
                &self.value
            }
        }
    )+};
}

any_report!(Report<T>, cpu::Report<T>, team::Report<T>);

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
    compare(first, second, tolerance)
}

fn differ(what: &str, first: &dyn Debug, second: &dyn Debug) -> Result<()> {
    Err(Error::Disagreement(format!("{what}: {first:?} in the first, and {second:?} in the second")))
}

/// As [`agree`], without the values.
pub fn compare(first: &Results, second: &Results, tolerance: f64) -> Result<()> {
    if first.was_stopped || second.was_stopped {
        return Err(Error::Invalid("a run that was stopped early cannot be compared".into()));
    }
    for (name, _) in first.reductions.iter().chain(&second.reductions) {
        let is_close =
            |a: f64, b: f64| (a - b).is_finite() && (a - b).abs() <= tolerance * a.abs().max(b.abs());
        match (first.total(name), second.total(name)) {
            (a, b) if a == b => {}
            (Some(Total::Float(a)), Some(Total::Float(b)))
                if is_close(a, b) || (a.is_nan() && b.is_nan()) => {}
            (a, b) => return differ(&format!("the reduction `{name}`"), &a, &b),
        }
    }
    for Output { name, .. } in first.outputs.iter().chain(&second.outputs) {
        let [a, b] = [first, second].map(|results| results.find_output(name).ok().map(Output::sorted));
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

/// Only their best values, which are all that is fixed when tasks prune by a bound.
pub fn best_values(results: &Results) -> Results {
    let outputs = results.outputs.iter().filter(|output| output.goal.is_some()).cloned().collect();
    Results { outputs, was_stopped: results.was_stopped, ..Results::default() }
}
