//! The names and signatures of the functions that the runtime supplies to a program. Each device's glue defines them.

use std::ops::Range;

use super::joins::Call;
use super::{Calls, Join, Output, Program, Task, Values};
use crate::Number;
pub(crate) use crate::split::{fork_name, join_name};

/// Starts every module-scope name of the runtime in a composed shader.
pub(crate) const PREFIX: &str = "tf_";

/// Starts a program's own name for a built-in function that the runtime uses.
pub(crate) const OWN_PREFIX: &str = "tf_own_";

pub(crate) const WAIT_FORKS: &str = "wait_forks";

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

/// The verb of a plain call. That of a range takes an index where the others take a count.
const CALL: &str = "";

fn has_value(verb: &str) -> bool {
    matches!(verb, "fork_" | "join_" | CALL)
}

/// A function's parameters and result, if the task has that verb. `ty` spells a type.
pub(crate) fn signature(verb: &str, task: &Task, ty: impl Fn(&str) -> String) -> Option<String> {
    let (result, mut parameters) =
        (task.result.types.first().map(|written| ty(written)), parameters(&task.arguments, &ty));
    if verb == "join_" && task.is_range {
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

/// A function of this `name` that would do `verb` to `task`, with no effect.
fn stand_in(name: &str, verb: &str, task: &Task, ty: impl Fn(&str) -> String) -> String {
    let function = |signature| format!("fn {name}{signature} {{\n{}}}\n", ending(verb, task, &ty));
    signature(verb, task, &ty).map(function).unwrap_or_default()
}

fn stand_ins_of_verbs(tasks: &[Task], verbs: &[&str], ty: impl Fn(&str) -> String) -> String {
    let of_task = |task| verbs.iter().map(move |&verb| (verb, task));
    tasks
        .iter()
        .flat_map(of_task)
        .map(|(verb, task)| stand_in(&format!("{verb}{}", task.name), verb, task, &ty))
        .collect()
}

/// The functions that the split takes out, with no effect.
pub(super) fn stand_ins_of_calls(tasks: &[Task], calls: &Calls, ty: impl Fn(&str) -> String) -> String {
    let called = tasks
        .iter()
        .zip(&calls.stand_ins)
        .filter_map(|(task, name)| Some(stand_in(name.as_ref()?, CALL, task, &ty)));
    let wait_forks = calls.has_wait_forks.then(|| format!("fn {WAIT_FORKS}() {{}}\n"));
    called.chain(wait_forks).chain([stand_ins_of_verbs(tasks, &["fork_"], &ty)]).collect()
}

/// All the functions that a program's own text can call, with no effect: enough to check it against.
pub(super) fn stand_ins_of_text(tasks: &[Task], outputs: &[Output], calls: &Calls) -> String {
    let verbs = stand_ins_of_verbs(tasks, &["spawn_", "defer_", "join_"], str::to_owned);
    let bounds = outputs.iter().map(|output| bound_function(output, "0"));
    bounds.chain([verbs, stand_ins_of_calls(tasks, calls, str::to_owned)]).collect()
}

/// The functions of a device's glue that the instrumented text calls, with no effect.
pub(super) fn stand_ins_of_glue(program: &Program) -> String {
    let ty = |ty: &str| program.hidden.renamed(ty);
    let mut text = stand_ins_of_verbs(&program.tasks, &["spawn_", "defer_"], ty)
        + "fn tf_out_of_fuel() -> bool { return false; }\nfn tf_stop() {}\nfn tf_fail(code: u32) {}\n";
    for (number, join) in program.joins.iter().enumerate() {
        let verbs = join.forks.iter().map(|_| "fork_").chain(["join_"]);
        text.extend(
            calls_of(number, join)
                .zip(verbs)
                .map(|((name, call), verb)| stand_in(&name, verb, &program.tasks[call.task], ty)),
        );
    }
    for (number, output) in program.outputs.iter().enumerate() {
        text += &format!(
            "fn {}({}) {{}}\n{}",
            emit_name(number),
            list(parameters(&output.record, ty)),
            bound_function(output, "0")
        );
    }
    for (number, reduction) in program.reductions.iter().enumerate() {
        text += &format!("fn {}(value: {}) {{}}\n", reduce_name(number), reduction.width.type_name());
    }
    text
}

/// The names of the functions for the forks of the join of this `number`, and then for the join itself.
pub(crate) fn calls_of(number: usize, join: &Join) -> impl Iterator<Item = (String, &Call)> {
    let forks = join.forks.iter().enumerate().map(move |(slot, (_, fork))| (fork_name(number, slot), fork));
    forks.chain([(join_name(number), &join.continuation)])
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

/// Each number of `values`, which are in `tf_{stem}0`, `tf_{stem}1`, …, with its type.
pub(crate) fn numbers(values: &Values, stem: char) -> impl Iterator<Item = (String, Number)> {
    values.fields.iter().enumerate().flat_map(move |(number, (.., shape))| {
        shape.paths(&format!("tf_{stem}{number}")).into_iter().zip(shape.numbers().map(|(_, ty)| ty))
    })
}

/// The word of each of those.
pub(crate) fn words(values: &Values, stem: char) -> Vec<String> {
    numbers(values, stem).map(|(path, ty)| ty.word_of(&path)).collect()
}
