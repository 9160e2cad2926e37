//! What a user's program gave, as text and as JSON. Records are formatted only as they are printed.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use taskfront::Report;
use taskfront::dynamic::{Array, Interface, OutputInfo, Shape};
use taskfront_files::numbers::{Typed, json_float};

use super::profile::Profile;

/// The most records of one output, or values of a range of roots, in the text.
const SHOWN: usize = 20;

/// A finished or interrupted run. It serialises as the fields that `run` adds to the JSON.
pub struct Results {
    pub program: Interface,
    pub report: Report<super::Returned>,
    /// Whether the roots are a range.
    pub has_range: bool,
    /// The outputs whose records went to files.
    pub saved: Vec<String>,
}

fn first_of_list(name: &str, bytes: &[u8], shape: &Shape) -> String {
    let all = Typed { bytes, shape }.parts();
    let (count, more) = (all.len(), if all.len() > SHOWN { " and more" } else { "" });
    format!("{name} ({count}) = {}{more}\n", json!(Vec::from_iter(all.take(SHOWN))))
}

/// A line for each output that a run had added to before a task failed.
pub fn records_so_far(
    program: &Interface,
    results: &taskfront::run::Results,
) -> impl Iterator<Item = String> {
    let outputs =
        program.outputs.iter().filter_map(|output| Some((&output.name, results.records(&output.name).ok()?)));
    outputs.filter(|(_, records)| records.iter().len() > 0).map(|(name, records)| {
        format!("before the failure, {}", first_of_list(name, records.bytes(), &records.shape()).trim_end())
    })
}

impl Results {
    fn profile(&self) -> Option<Profile<'_>> {
        (!self.report.profile.is_empty())
            .then(|| Profile { tasks: &self.report.profile, calls: &self.program.calls })
    }

    fn records(&self, output: &OutputInfo) -> Array<'_> {
        self.report.records(&output.name).expect("the program declares it")
    }

    fn unused_indices(&self, output: &OutputInfo) -> Vec<u32> {
        self.report.unused_indices(&output.name).expect("the program declares it")
    }

    /// Of an interrupted run only the best records so far mean anything.
    fn is_whole(&self) -> bool {
        self.report.interruption().is_none()
    }

    fn outputs(&self) -> impl Iterator<Item = &OutputInfo> {
        self.program.outputs.iter().filter(|output| self.is_whole() && !output.keeps_best)
    }

    fn reductions(&self) -> impl Iterator<Item = (&String, Value)> {
        self.program.reductions.iter().filter(|_| self.is_whole()).map(|name| {
            let report = &self.report;
            let whole =
                || report.signed_reduction(name).map_or_else(|| json!(report.reduction(name)), Value::from);
            (name, report.float_reduction(name).map_or_else(whole, json_float))
        })
    }

    fn best_records(&self) -> impl Iterator<Item = (&String, Value)> {
        self.program.outputs.iter().filter(|output| output.keeps_best).map(|output| {
            let records = self.records(output);
            (&output.name, json!(Typed { bytes: records.bytes(), shape: &records.shape() }.parts().next()))
        })
    }

    pub fn text(&self) -> String {
        let mut lines = match &self.report.value {
            None => String::new(),
            Some((shape, bytes)) if self.has_range => first_of_list("values", bytes, shape),
            Some((shape, bytes)) => format!("value = {}\n", json!(Typed { bytes, shape })),
        };
        let standing = if self.report.was_stopped() { ", not proven" } else { "" };
        lines.extend(self.reductions().map(|(name, total)| format!("{name} = {total}\n")));
        lines.extend(self.best_records().map(|(name, best)| format!("{name} = {best}{standing}\n")));
        lines.extend(self.outputs().map(|output| {
            let records = self.records(output);
            let unused = match self.unused_indices(output).len() {
                0 => String::new(),
                count => format!(
                    "{count} of those are zeros, at indices that no device has used: --json lists them\n"
                ),
            };
            first_of_list(&output.name, records.bytes(), &records.shape()) + &unused
        }));
        lines.extend(self.profile().map(|profile| format!("\n{}\n", profile.text())));
        lines
            + if self.is_whole() && self.report.was_stopped() {
                "A task stopped the run early.\n"
            } else {
                ""
            }
    }
}

#[derive(Serialize)]
struct Records<'a> {
    count: usize,
    records: Option<Typed<'a>>,
    /// The places among the records that hold none. They are not counted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unused_indices: Vec<u32>,
}

/// Names and values, which serialise as an object.
struct Object<T>(Vec<(String, T)>);

impl<T: Serialize> Serialize for Object<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Serialize for Results {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let results: Map<_, _> =
            self.reductions().chain(self.best_records()).map(|(name, value)| (name.clone(), value)).collect();
        let lists: Vec<_> =
            self.outputs().map(|output| (self.records(output), self.records(output).shape())).collect();
        let outputs = self.outputs().zip(&lists).map(|(output, (records, shape))| {
            let all = Typed { bytes: records.bytes(), shape };
            let records = (!self.saved.contains(&output.name)).then_some(all);
            let unused_indices = self.unused_indices(output);
            (
                output.name.clone(),
                Records { count: all.parts().len() - unused_indices.len(), records, unused_indices },
            )
        });

        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(
            "value",
            &self.report.value.as_ref().map(|(shape, bytes)| Typed { bytes, shape }),
        )?;
        fields.serialize_entry("results", &results)?;
        fields.serialize_entry("outputs", &Object(outputs.collect()))?;
        fields.serialize_entry("stopped", &self.report.was_stopped())?;
        self.profile().map(|profile| fields.serialize_entry("profile", &profile.json())).transpose()?;
        fields.end()
    }
}
