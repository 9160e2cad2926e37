//! The functions through which a program starts tasks: its spawns, forks and joins.

use std::fmt::Write;

use super::arguments::{filled, new_entry};
use crate::program::Join;
use crate::program::supplied::{ending, fork_name, join_name, queued_words, signature, words};
use crate::{CutOffRole, Program};

struct Writer<'a> {
    program: &'a Program,
    text: String,
}

pub(super) fn generate(program: &Program) -> String {
    let mut writer = Writer { program, text: String::new() };
    for (kind, task) in program.unsplit_tasks().iter().enumerate() {
        let spawn = match program.is_large(kind as u32) && task.is_range {
            true => "    tf_entry.w3 = tf_count;\n    tf_entry.end = 1u;\n    tf_stage(tf_entry);\n",
            false => "    tf_stage(tf_entry);\n",
        };
        writer.verb("spawn_", &format!("spawn_{}", task.name), (kind, None), spawn);
        if program.has_buckets {
            let action =
                "    tf_entry.next = tf_bucket;\n    tf_entry.end += tf_bucket;\n    tf_stage(tf_entry);\n";
            writer.verb("defer_", &format!("defer_{}", task.name), (kind, None), action);
        }
    }
    program.joins.iter().enumerate().for_each(|(number, join)| writer.join(number, join));
    writer.text
}

/// The statements that fork `tf_entry` into a `slot`, for the arguments of the `continuation` from this `word` on. `fork` starts the call.
pub(super) fn forking(
    program: &Program,
    fork: &str,
    slot: usize,
    (continuation, word): (usize, usize),
) -> String {
    match program.is_large(continuation as u32) {
        true => format!(
            "    tf_entry.place = tf_block_of_continuation() + tf_BLOCK_HEADER + {word}u;\n    {fork}, {slot}u, 0u);\n"
        ),
        false => format!("    {fork}, {slot}u, {word}u);\n"),
    }
}

/// The statements that make `tf_entry` the running task's continuation.
pub(super) fn joining(program: &Program) -> &'static str {
    if program.has_blocks() {
        "    tf_entry.place = tf_result_place;\n    tf_join(tf_entry);\n"
    } else {
        "    tf_join(tf_entry);\n"
    }
}

impl Writer<'_> {
    /// A function that makes an entry for the task of this `kind`, which may be `within` a join, and then does `action`.
    fn verb(&mut self, verb: &str, name: &str, (kind, within): (usize, Option<&Join>), action: &str) {
        let (program, task, ty) =
            (self.program, &self.program.tasks[kind], |ty: &str| self.program.hidden.renamed(ty));
        let (signature, ending) = (signature(verb, task, ty).unwrap_or_default(), ending(verb, task, ty));
        let is_empty = match (verb, task.cut_off) {
            ("fork_", Some(CutOffRole::Share)) => Some(format!("tf_a{}", task.arguments.types.len() - 1)),
            ("spawn_", _) if task.is_range && program.is_large(kind as u32) => Some("tf_count".into()),
            _ => None,
        };
        let entry = new_entry(program, kind, &queued_words(program, verb, kind, within), verb == "join_");
        let body =
            format!("{entry}{}{action}", if task.is_range { "    tf_entry.end = tf_count;\n" } else { "" });
        let body = is_empty.map_or(body.clone(), |count| format!("    if {count} != 0u {{\n{body}    }}\n"));
        _ = writeln!(self.text, "fn {name}{signature} {{\n{body}{ending}}}\n");
    }

    fn join(&mut self, number: usize, join: &Join) {
        let (program, continuation) = (self.program, join.continuation.task);
        for (slot, (word, fork)) in join.forks.iter().enumerate() {
            let (task, forking) =
                (&program.tasks[fork.task], |call: &str| forking(program, call, slot, (continuation, *word)));
            let action = match task.is_range {
                true => format!(
                    "    if tf_count == 0u {{\n{}    }}\n{}",
                    filled(program.is_large(fork.task as u32), &words(&task.result, 'r')),
                    forking(&format!("tf_fork_range{}(tf_entry, 0u, tf_count", fork.task))
                ),
                false => forking("tf_fork(tf_entry"),
            };
            self.verb("fork_", &fork_name(number, slot), (fork.task, Some(join)), &action);
        }
        self.verb("join_", &join_name(number), (continuation, Some(join)), joining(program));
    }
}
