//! The names and signatures of the functions that the runtime supplies to a program. Each device's glue defines them.

use std::ops::Range;

use super::joins::Call;
use super::rewrite::cut_offs::SHARE_START;
use super::sites::ASSERT;
use super::{Calls, CutOffRole, Join, Output, Program, Task, Values};
use crate::layout::{INSIDE_SCOPE, SCOPE_CUT};
pub(crate) use crate::split::{fork_name, join_name};
use crate::{Number, Shape};

/// Starts every module-scope name of the runtime in a composed shader.
pub(crate) const PREFIX: &str = "tf_";

/// Starts a program's own name for a built-in function that the runtime uses.
pub(crate) const OWN_PREFIX: &str = "tf_own_";

pub(crate) const WAIT_FORKS: &str = "wait_forks";

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Whether the runtime's function of this `name` does more than give a value.
pub(super) fn has_effect(name: &str) -> bool {
    let stems = [
        "tf_emit",
        "tf_reduce",
        "tf_stop",
        "tf_fail",
        "tf_assert",
        "tf_check_owner",
        "tf_print",
        "tf_cut_off",
        "tf_scope_cursor",
    ];
    name == ASSERT || stems.iter().any(|stem| name.starts_with(stem))
}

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
    let assert = calls.has_assert.then(|| format!("fn {ASSERT}(condition: bool) {{}}\n"));
    let shorthand =
        format!("{OF_SHORTHAND}fn tf_share_start(count: u32, ways: u32, way: u32) -> u32 {{ return 0u; }}\n");
    bounds.chain(assert).chain([shorthand, verbs, stand_ins_of_calls(tasks, calls, str::to_owned)]).collect()
}

/// The functions of a device's glue that the [rewritten](super::rewrite) text calls, with no effect.
const OF_SHORTHAND: &str = "fn tf_cut_off() {}\nfn tf_scope_cursor() -> u32 { return 0u; }\nfn tf_count_record() {}\nfn tf_check_index(line: u32, index: u32, length: u32) {}\nfn tf_check_owner(line: u32, is_owned: bool, index: u32) {}\n";

/// The signature of the function that prints, if the `program` does.
pub(crate) fn print_signature(program: &Program) -> Option<String> {
    (!program.prints.is_empty())
        .then(|| format!("tf_print(site: u32, words: array<u32, {}>)", program.printed_words()))
}

/// The functions of a device's glue that the instrumented text calls, with no effect.
pub(super) fn stand_ins_of_glue(program: &Program) -> String {
    let ty = |ty: &str| program.hidden.renamed(ty);
    let mut text = stand_ins_of_verbs(&program.tasks, &["spawn_", "defer_"], ty)
        + OF_SHORTHAND
        + SHARE_START
        + "fn tf_out_of_fuel(line: u32) -> bool { return false; }\nfn tf_blame_loop(line: u32) {}\nfn tf_stop() {}\nfn tf_count_call(task: u32) {}\n"
        + "fn tf_fail(line: u32, code: u32) {}\nfn tf_assert(line: u32, condition: bool) {}\n";
    text.extend(print_signature(program).map(|signature| format!("fn {signature} {{}}\n")));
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

/// Each number of a `value` of this `shape`, with its type.
fn numbers<'a>(value: &str, shape: &'a Shape) -> impl Iterator<Item = (String, Number)> + use<'a> {
    shape.paths(value).into_iter().zip(shape.numbers().map(|(_, ty)| ty))
}

/// The words of those.
pub(super) fn words_in(value: &str, shape: &Shape) -> Vec<String> {
    numbers(value, shape).flat_map(|(path, ty)| ty.words_of(&path)).collect()
}

/// The words of `values`, which are in `tf_{stem}0`, `tf_{stem}1`, …. They have no scope.
pub(crate) fn words(values: &Values, stem: char) -> Vec<String> {
    values
        .fields
        .iter()
        .enumerate()
        .flat_map(|(number, (.., shape))| words_in(&format!("tf_{stem}{number}"), shape))
        .collect()
}

/// The words of the arguments with which `verb` starts the task of this `kind`. They start with its scope, if tasks have those.
pub(crate) fn queued_words(program: &Program, verb: &str, kind: usize, within: Option<&Join>) -> Vec<String> {
    let role = |task: usize| program.tasks[task].cut_off;
    let scope = match (verb, within.and_then(|join| role(join.continuation.task))) {
        ("spawn_" | "defer_", _) => "0u".into(),
        ("fork_", Some(CutOffRole::Closer)) => format!("{INSIDE_SCOPE}u"),
        ("join_", Some(CutOffRole::Merge)) => format!("(tf_scope & ~{SCOPE_CUT}u)"),
        _ => "tf_scope".into(),
    };
    let arguments = &program.tasks[kind].arguments;
    std::iter::repeat_n(scope, arguments.scope_words).chain(words(arguments, 'a')).collect()
}

/// The statements that declare `tf_a0`, `tf_a1`, …, and give them the `values` that are in these `words`.
pub(crate) fn unpacked(
    values: &Values,
    ty: impl Fn(&str) -> String,
    words: impl Iterator<Item = String>,
) -> String {
    let (declared, mut words) = (
        parameters(values, ty).into_iter().map(|local| format!("    var {local};\n")),
        words.skip(values.scope_words),
    );
    let all = values
        .fields
        .iter()
        .enumerate()
        .flat_map(|(number, (.., shape))| numbers(&format!("tf_a{number}"), shape));
    declared.chain(all.map(|(path, ty)| format!("    {path} = {};\n", ty.value_of(&mut words)))).collect()
}
