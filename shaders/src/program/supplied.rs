//! The names and signatures of the functions that the runtime supplies to a program. Each device's glue defines them.

use std::ops::Range;

use super::joins::Call;
use super::{Join, Output, Task, Values};

/// Starts every module-scope name of the runtime in a composed shader.
pub(crate) const PREFIX: &str = "tf_";

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub(crate) const FUEL_CHECK: &str = " if tf_out_of_fuel() { break; }";

pub(crate) fn reduce_name(number: usize) -> String {
    format!("tf_reduce{number}")
}

pub(crate) fn emit_name(number: usize) -> String {
    format!("tf_emit{number}")
}

/// The runtime supplies a function for each of these and a task's name.
pub(crate) const VERBS: [&str; 4] = ["spawn_", "defer_", "fork_", "join_"];

fn has_value(verb: &str) -> bool {
    matches!(verb, "fork_" | "join_")
}

/// A function's parameters and result, if the task has that verb. `ty` spells a type.
pub(crate) fn signature(verb: &str, task: &Task, ty: impl Fn(&str) -> String) -> Option<String> {
    let (result, mut parameters) =
        (task.result.types.first().map(|written| ty(written)), parameters(&task.arguments, &ty));
    if (verb == "fork_" && result.is_none()) || (verb == "join_" && task.is_range) {
        return None;
    }
    parameters.splice(..0, (verb == "defer_").then(|| "tf_bucket: u32".into()));
    parameters.extend(task.is_range.then(|| "tf_count: u32".into()));
    parameters.extend(
        result.iter().filter(|_| task.is_range && verb == "fork_").map(|written| format!("tf_r0: {written}")),
    );
    let result = result.filter(|_| has_value(verb)).map(|written| format!(" -> {written}"));
    Some(format!("({}){}", list(parameters), result.unwrap_or_default()))
}

pub(crate) fn parameters(values: &Values, ty: impl Fn(&str) -> String) -> Vec<String> {
    values
        .types
        .iter()
        .enumerate()
        .map(|(number, written)| format!("tf_a{number}: {}", ty(written)))
        .collect()
}

/// The value of a fork or a join, which nothing uses.
pub(crate) fn ending(verb: &str, task: &Task, ty: impl Fn(&str) -> String) -> String {
    task.result
        .types
        .first()
        .filter(|_| has_value(verb))
        .map(|written| format!("    return {}();\n", ty(written)))
        .unwrap_or_default()
}

/// A task's functions, with no effect: enough to check a program's own text against.
pub(crate) fn stand_ins(task: &Task) -> String {
    let ty = str::to_owned;
    let function = |verb| {
        Some(format!(
            "fn {verb}{}{} {{\n{}}}\n",
            task.name,
            signature(verb, task, ty)?,
            ending(verb, task, ty)
        ))
    };
    VERBS.into_iter().filter_map(function).collect()
}

/// Each fork and join in the text gets a function of its own, which knows its slot. These are the names for the join of this `number`.
pub(crate) fn calls_of(number: usize, join: &Join) -> impl Iterator<Item = (String, &Call)> {
    let forks = join
        .forks
        .iter()
        .enumerate()
        .map(move |(slot, (_, fork))| (format!("{PREFIX}fork{number}_{slot}"), fork));
    forks.chain([(format!("{PREFIX}join{number}"), &join.continuation)])
}

pub(crate) fn join_edits(joins: &[Join]) -> impl Iterator<Item = (Range<usize>, String)> {
    let calls = joins.iter().enumerate().flat_map(|(number, join)| calls_of(number, join));
    calls.map(|(name, call)| (call.name.clone(), name))
}

/// The runtime supplies a function of this and the name of each output that has a goal.
pub(crate) const BOUND_VERB: &str = "bound_";

pub(crate) fn bound_function(output: &Output, value: &str) -> String {
    let function = |ty| format!("fn {BOUND_VERB}{}() -> {ty} {{\n    return {value};\n}}\n\n", output.name);
    output.goal.map(|goal| function(goal.number.name())).unwrap_or_default()
}

/// The output's function that the runtime supplies, if it has one, with no effect.
pub(crate) fn bound_stand_in(output: &Output) -> String {
    bound_function(output, "0")
}

/// Each number of `values`, which are in `tf_{stem}0`, `tf_{stem}1`, …, with its type.
pub(crate) fn numbers(values: &Values, stem: char) -> impl Iterator<Item = (String, &'static str)> {
    values.fields.iter().enumerate().flat_map(move |(number, (.., shape))| {
        shape.paths(&format!("tf_{stem}{number}")).into_iter().zip(shape.numbers().map(|(_, ty)| ty.name()))
    })
}
