//! The functions through which a program and the scheduler call each other.

use std::fmt::Write;

use crate::program::Join;
use crate::program::supplied::{ending, fork_name, join_name, list, numbers, parameters, signature, words};
use crate::unroll::Unrolling;
use crate::{Number, Program, Task, Values};

fn packed(values: &Values, stem: char) -> String {
    (0..)
        .zip(words(values, stem))
        .map(|(number, word)| format!("    tf_entry.w{number} = {word};\n"))
        .collect()
}

/// Declares `tf_entry`, from the parameters.
pub(super) fn new_entry(program: &Program, kind: usize, values: &Values, count: &str) -> String {
    let kind =
        if program.has_kind_word() { format!("    tf_entry.kind = {kind}u;\n") } else { String::new() };
    format!("    var tf_entry: tf_Entry;\n{}    tf_entry.end = {count};\n{kind}", packed(values, 'a'))
}

struct Writer<'a> {
    program: &'a Program,
    text: String,
}

pub(super) fn generate(program: &Program, unrolling: &Unrolling) -> String {
    let mut writer = Writer { program, text: String::new() };
    for (kind, task) in program.tasks.iter().enumerate() {
        writer.run(kind, task, unrolling);
        if task.origin.is_some() {
            continue;
        }
        writer.verb("spawn_", &format!("spawn_{}", task.name), kind, "    tf_stage(tf_entry);\n");
        if program.has_buckets {
            let action =
                "    tf_entry.next = tf_bucket;\n    tf_entry.end += tf_bucket;\n    tf_stage(tf_entry);\n";
            writer.verb("defer_", &format!("defer_{}", task.name), kind, action);
        }
    }
    program.joins.iter().enumerate().for_each(|(number, join)| writer.join(number, join));
    program
        .forked_ranges
        .iter()
        .enumerate()
        .for_each(|(number, &task)| writer.splitter(program.tasks.len() + number, task));

    let run = |kind| format!("tf_run{kind}(tf_entry, tf_index);");
    let cases = (0..program.kinds()).map(|kind| format!("    if tf_kind == {kind}u {{ {} }}\n", run(kind)));
    let body = if !program.has_kind_word() { format!("    {}\n", run(0)) } else { cases.collect() };
    writer.text + &format!("fn tf_run_task(tf_kind: u32, tf_entry: tf_Entry, tf_index: u32) {{\n{body}}}\n")
}

impl Writer<'_> {
    /// A function that makes an entry for the task of this `kind`, and then does `action`.
    fn verb(&mut self, verb: &str, name: &str, kind: usize, action: &str) {
        let (task, ty) = (&self.program.tasks[kind], |ty: &str| self.program.hidden.renamed(ty));
        let entry =
            new_entry(self.program, kind, &task.arguments, if task.is_range { "tf_count" } else { "1u" });
        let signature = signature(verb, task, ty).unwrap_or_default();
        _ = writeln!(self.text, "fn {name}{signature} {{\n{entry}{action}{}}}\n", ending(verb, task, ty));
    }

    fn run(&mut self, kind: usize, task: &Task, unrolling: &Unrolling) {
        let (hidden, mut body) = (&self.program.hidden, String::new());
        body.extend(
            parameters(&task.arguments, |ty| hidden.renamed(ty))
                .iter()
                .map(|local| format!("    var {local};\n")),
        );
        let unpack = |(word, (path, ty)): (_, (_, Number))| {
            format!("    {path} = {};\n", ty.value_of(&format!("tf_entry.w{word}")))
        };
        body.extend(numbers(&task.arguments, 'a').enumerate().map(unpack));
        if self.program.has_frames() {
            _ = writeln!(body, "    tf_begin_task(tf_entry, tf_index * {}u);", task.result.words());
        }
        let arguments = (0..task.arguments.types.len()).map(|number| format!("tf_a{number}"));
        let arguments = list(arguments.chain(task.is_range.then(|| "tf_index".into())));
        body += &match task.result.words() {
            0 => format!("    {}({arguments});\n", hidden.renamed(&task.name)),
            _ => {
                unrolling.call(kind, &arguments, |tasks| format!("tf_tasks_unrolled += {tasks};"))
                    + &stores(words(&task.result, 'r').into_iter())
            }
        };
        _ = writeln!(self.text, "fn tf_run{kind}(tf_entry: tf_Entry, tf_index: u32) {{\n{body}}}\n");
    }

    fn join(&mut self, number: usize, join: &Join) {
        let (tasks, continuation) = (&self.program.tasks, join.continuation.task);
        for (slot, ((_, fork), word)) in join.forks.iter().zip(self.program.words_of(join)).enumerate() {
            let action = match tasks[fork.task].is_range {
                true => format!(
                    "    if tf_count == 0u {{\n{}    }}\n    tf_fork_range{}(tf_entry, 0u, tf_count, {slot}u, {word}u);\n",
                    packed(&tasks[fork.task].result, 'r'),
                    fork.task
                ),
                false => format!("    tf_fork(tf_entry, {slot}u, {word}u);\n"),
            };
            self.verb("fork_", &fork_name(number, slot), fork.task, &action);
        }
        self.verb("join_", &join_name(number), continuation, "    tf_join(tf_entry);\n");
    }

    /// A forked range is halved until its parts are single tasks, whose results meet in pairs. So any associative
    /// function can reduce it, and the result never depends on the schedule.
    fn splitter(&mut self, kind: usize, task: usize) {
        let (range, first) = (&self.program.tasks[task], self.program.splitter_word(task));
        let (count, words, combine) = (first + 1, range.result.words(), range.combine.unwrap_or_default());
        let second = self.program.awaited_words(task);
        let empty = stores((0..words).map(|word| format!("entry.w{word}")));
        _ = writeln!(
            self.text,
            "fn tf_fork_range{task}(task: tf_Entry, first: u32, count: u32, slot: u32, word: u32) {{
    var entry = task;
    entry.w{first} = first;
    entry.w{count} = count;
    entry.next = select(0u, first, count == 1u);
    entry.end = entry.next + 1u;
    entry.kind = select({kind}u, {task}u, count == 1u);
    entry.frame = 0u;
    tf_fork(entry, slot, word);
}}

fn tf_run{kind}(entry: tf_Entry, index: u32) {{
    tf_begin_task(entry, 0u);
    let half = entry.w{count} / 2u;
    if half == 0u {{
{empty}        return;
    }}
    tf_fork_range{task}(entry, entry.w{first}, half, 0u, 0u);
    tf_fork_range{task}(entry, entry.w{first} + half, entry.w{count} - half, 1u, {second}u);
    var combine: tf_Entry;
    combine.end = 1u;
    combine.kind = {combine}u;
    tf_join(combine);
}}
"
        );
    }
}

fn stores(words: impl Iterator<Item = String>) -> String {
    let stores =
        words.enumerate().map(|(number, word)| format!("        tf_store_result({number}u, {word});\n"));
    format!("    if tf_is_result_wanted() {{\n{}    }}\n", stores.collect::<String>())
}
