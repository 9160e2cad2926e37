//! What a user's program gave, as text and as JSON. Records are formatted only as they are printed.

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Map, Value, json};
use taskfront::{internals, team::Report};
use taskfront_files::numbers::{Typed, json_float};
use taskfront_shaders::{Output, Program, Shape, Values};

/// The most records of one output, or values of a range of roots, in the text.
const SHOWN: usize = 20;

/// A finished or interrupted run. It serialises as the fields that `run` adds to the JSON.
pub struct Results {
    pub program: Program,
    /// Its value is the bytes of the roots' results.
    pub report: Report<Vec<u8>>,
    /// The number of the roots' task.
    pub task: usize,
    /// Whether the roots are a range.
    pub has_range: bool,
    /// The outputs whose records went to files.
    pub saved: Vec<String>,
}

/// Any number of results or records. One that is a single value has no name.
pub fn list_of(values: &Values) -> Shape {
    let element = match &values.fields[..] {
        [(.., only)] => only.clone(),
        fields => Shape::Fields(fields.into()),
    };
    Shape::List(Box::new(element), values.bytes, None)
}

fn first_of_list(name: &str, bytes: &[u8], values: &Values) -> String {
    let shape = &list_of(values);
    let all = Typed { bytes, shape }.parts();
    let (count, more) = (all.len(), if all.len() > SHOWN { " and more" } else { "" });
    format!("{name} ({count}) = {}{more}\n", json!(Vec::from_iter(all.take(SHOWN))))
}

impl Results {
    fn records(&self, output: &Output) -> &[u8] {
        internals::output_bytes(&self.report, &output.name).expect("the program declares it")
    }

    /// Of an interrupted run only the best records so far mean anything.
    fn is_whole(&self) -> bool {
        self.report.interruption().is_none()
    }

    fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.program.outputs.iter().filter(|output| self.is_whole() && output.goal.is_none())
    }

    fn reductions(&self) -> impl Iterator<Item = (&String, Value)> {
        self.program.reductions.iter().filter(|_| self.is_whole()).map(|own| {
            let (name, report) = (&own.name, &self.report);
            (name, report.float_reduction(name).map_or_else(|| json!(report.reduction(name)), json_float))
        })
    }

    fn best_records(&self) -> impl Iterator<Item = (&String, Value)> {
        self.program.outputs.iter().filter(|output| output.goal.is_some()).map(|output| {
            let best =
                json!(Typed { bytes: self.records(output), shape: &list_of(&output.record) }.parts().next());
            (&output.name, best)
        })
    }

    pub fn text(&self) -> String {
        let (result, bytes) = (&self.program.tasks[self.task].result, &self.report.value);
        let mut lines = match &result.fields[..] {
            [] => String::new(),
            _ if self.has_range => first_of_list("values", bytes, result),
            [(.., shape), ..] => format!("value = {}\n", json!(Typed { bytes, shape })),
        };
        let standing = if self.report.was_stopped() { ", not proven" } else { "" };
        lines.extend(self.reductions().map(|(name, total)| format!("{name} = {total}\n")));
        lines.extend(self.best_records().map(|(name, best)| format!("{name} = {best}{standing}\n")));
        lines.extend(self.outputs().map(|own| first_of_list(&own.name, self.records(own), &own.record)));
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
        let (result, bytes) = (&self.program.tasks[self.task].result, &self.report.value);
        let shape = result
            .fields
            .first()
            .map(|(.., only)| if self.has_range { list_of(result) } else { only.clone() });
        let results: Map<_, _> =
            self.reductions().chain(self.best_records()).map(|(name, value)| (name.clone(), value)).collect();
        let lists: Vec<_> = self.outputs().map(|output| list_of(&output.record)).collect();
        let outputs = self.outputs().zip(&lists).map(|(output, shape)| {
            let all = Typed { bytes: self.records(output), shape };
            let records = (!self.saved.contains(&output.name)).then_some(all);
            (output.name.clone(), Records { count: all.parts().len(), records })
        });

        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("value", &shape.as_ref().map(|shape| Typed { bytes, shape }))?;
        fields.serialize_entry("results", &results)?;
        fields.serialize_entry("outputs", &Object(outputs.collect()))?;
        fields.serialize_entry("stopped", &self.report.was_stopped())?;
        fields.end()
    }
}
