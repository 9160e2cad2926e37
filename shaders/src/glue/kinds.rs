//! The functions through which the scheduler runs each kind of task.

use std::fmt::Write;

use super::arguments::{filled, given, new_entry};
use super::calls::{forking, joining};
use crate::layout::RING_BITS;
use crate::program::owns_name;
use crate::program::supplied::{list, unpacked, words};
use crate::unroll::Unrolling;
use crate::{CutOffRole, Program};

pub(super) fn generate(program: &Program, unrolling: &Unrolling) -> String {
    let mut text: String = (0..program.tasks.len()).map(|kind| run(program, kind, unrolling)).collect();
    text.extend(
        program
            .forked_ranges
            .iter()
            .enumerate()
            .map(|(number, &task)| splitter(program, program.tasks.len() + number, task)),
    );

    let run = |kind: usize| format!("tf_run{kind}(tf_entry, tf_index);");
    let in_ring = |ring: u32| match Vec::from_iter(program.kinds_in(ring))[..] {
        [only] => run(only),
        ref several => several
            .iter()
            .map(|&kind| {
                format!(
                    "\n        if tf_entry.kind == {}u {{ {} }}",
                    program.kind_word(kind as u32),
                    run(kind)
                )
            })
            .collect(),
    };
    let cases =
        (0..program.task_rings()).map(|ring| format!("    if tf_kind == {ring}u {{ {} }}\n", in_ring(ring)));
    let body = if !program.has_kind_word() { format!("    {}\n", run(0)) } else { cases.collect() };
    let kind = if program.shares_rings() { format!("entry.kind >> {RING_BITS}u") } else { "ring".into() };
    _ = writeln!(text, "fn tf_run_task(tf_kind: u32, tf_entry: tf_Entry, tf_index: u32) {{\n{body}}}\n");
    text + &format!(
        "// The kind of an `entry` that came from this `ring`.\nfn tf_own_kind(entry: tf_Entry, ring: u32) -> u32 {{\n    return {kind};\n}}\n"
    )
}

/// Notes where the result goes. `offset` is that of a root's among those of its range.
fn beginning(program: &Program, offset: &str) -> String {
    let place = if program.has_blocks() { "    tf_result_place = tf_given.place;\n" } else { "" };
    if program.has_frames() {
        format!("    tf_begin_task(tf_given, {offset});\n{place}")
    } else {
        String::new()
    }
}

/// Whether the task that has these `words` may run. A scope that is new is in the frame that waits for the task.
fn entering(program: &Program, role: Option<CutOffRole>, words: &[String]) -> String {
    let mut new_scope = "tf_given.frame + tf_FRAME_ARGUMENTS".to_owned();
    if program.has_blocks() {
        new_scope = format!(
            "select({new_scope}, tf_frame_word({new_scope}) + tf_BLOCK_HEADER, tf_given.place != 0u)"
        );
    }
    match role {
        Some(CutOffRole::Share) => {
            format!("tf_enter_scope({0} | select(0u, {new_scope}, {0} == tf_INSIDE_SCOPE), 0u)", words[0])
        }
        Some(CutOffRole::Closer) => format!("tf_enter_scope({}, {})", words[0], words[1]),
        _ => format!("tf_enter_scope({}, 0u)", words[0]),
    }
}

fn run(program: &Program, kind: usize, unrolling: &Unrolling) -> String {
    let (task, ty) = (&program.tasks[kind], |ty: &str| program.hidden.renamed(ty));
    let (mut body, given) = given(program.is_large(kind as u32), task.arguments.words());
    if program.halves_itself(kind) {
        body += &halving(&given);
    }
    body += &unpacked(&task.arguments, ty, given.iter().cloned());
    body += &beginning(program, &format!("tf_index * {}u", task.result.words()));
    body += &straying(program, kind, &given);
    let arguments = (0..task.arguments.types.len()).map(|number| format!("tf_a{number}"));
    let arguments = list(arguments.chain(task.is_range.then(|| "tf_index".into())));
    let may_run = program.has_cut_offs().then(|| entering(program, task.cut_off, &given));
    body += &unrolling.call(kind, &arguments, may_run, |tasks| format!("tf_tasks_unrolled += {tasks};"));
    if task.result.words() > 0 {
        body += &stores(&words(&task.result, 'r'));
    }
    format!("fn tf_run{kind}(tf_given: tf_Entry, tf_index: u32) {{\n{body}}}\n\n")
}

/// Sends a task of this `kind`, which has these `words`, to the host if another device owns its element. Its result is still to come.
fn straying(program: &Program, kind: usize, words: &[String]) -> String {
    let Some((affinity, ring)) = program.tasks[kind].pinned().zip(program.stray_ring()) else {
        return String::new();
    };
    let index = program.stray_index_word(kind).map(|word| format!("tf_entry.w{word} = tf_index; "));
    let waiting = program.has_frames().then_some("tf_has_joined = true; ");
    let block = program.is_large(kind as u32).then_some("tf_own_block = vec2u(); ");
    format!(
        "    if !{}({}) {{
        var tf_entry = tf_given;
        tf_entry.next = 0u; tf_entry.end = 1u; tf_entry.kind = {}u; {}{}{}
        tf_stage(tf_entry);
        return;
    }}\n",
        owns_name(&program.bindings[affinity.binding].name),
        affinity.word.map_or("tf_index", |word| &words[word]),
        ring | (kind as u32) << RING_BITS,
        index.unwrap_or_default(),
        waiting.unwrap_or_default(),
        block.unwrap_or_default(),
    )
}

/// Gives `tf_entry` a block of its own, with these `words`.
fn copied(words: &[String]) -> String {
    format!("    tf_entry.w0 = tf_new_block();\n    tf_entry.w1 = tf_worker;\n{}", filled(true, words))
}

/// No two tasks share a block. So a large range's entry is one task, which queues the rest of its range in two halves.
fn halving(words: &[String]) -> String {
    format!(
        "    for (var tf_half = 0u; tf_half < tf_rolled(2u); tf_half++) {{
    var tf_entry = tf_given;
    tf_entry.w3 = (tf_given.w3 - tf_half) / 2u;
    tf_entry.next = tf_index + 1u + tf_half * (tf_given.w3 / 2u);
    tf_entry.end = tf_entry.next + 1u;
    if tf_entry.w3 == 0u {{ continue; }}
{}    tf_stage(tf_entry);
    }}\n",
        copied(words)
    )
}

/// A forked range is halved until its parts are single tasks, whose results meet in pairs. So any associative
/// function can reduce it, and the result never depends on the schedule.
fn splitter(program: &Program, kind: usize, task: usize) -> String {
    let (range, is_large, first) =
        (&program.tasks[task], program.is_large(kind as u32), program.queued_splitter_word(task));
    let (count, combine, (loads, given)) =
        (first + 1, range.combine.unwrap_or_default(), given(is_large, program.splitter_word(task)));
    let (scope, [own_word, task_word]) =
        (&given[..range.arguments.scope_words], [kind, task].map(|kind| program.kind_word(kind as u32)));
    let half = |slot: usize, first: &str, count: &str| {
        let block = if is_large { copied(&given[..range.arguments.words()]) } else { String::new() };
        let place = if program.has_blocks() { "    tf_entry.place = 0u;\n" } else { "" };
        let word = scope.len() + slot * program.awaited_words(task);
        let fork = forking(
            program,
            &format!("tf_fork_range{task}(tf_entry, {first}, {count}"),
            slot,
            (combine, word),
        );
        format!("    {{\n    var tf_entry = tf_given;\n{block}{place}{fork}    }}\n")
    };
    let cancelled = if scope.is_empty() {
        String::new()
    } else {
        format!("    if !{} {{ return; }}\n", entering(program, None, &given))
    };
    format!(
        "fn tf_fork_range{task}(task: tf_Entry, first: u32, count: u32, slot: u32, word: u32) {{
    var entry = task;
    entry.w{first} = first;
    entry.w{count} = count;
    entry.next = select(0u, first, count == 1u);
    entry.end = entry.next + 1u;
    entry.kind = select({own_word}u, {task_word}u, count == 1u);
    entry.frame = 0u;
    tf_fork(entry, slot, word);
}}

fn tf_run{kind}(tf_given: tf_Entry, tf_index: u32) {{
{loads}{}    let tf_half = tf_given.w{count} / 2u;
    if tf_half == 0u {{
{}        return;
    }}
{cancelled}{}{}{}{}}}

",
        beginning(program, "0u"),
        stores(&given[..range.result.words()]),
        half(0, &format!("tf_given.w{first}"), "tf_half"),
        half(1, &format!("tf_given.w{first} + tf_half"), &format!("tf_given.w{count} - tf_half")),
        new_entry(program, combine, scope, true),
        joining(program),
    )
}

fn stores(words: &[String]) -> String {
    let stores = words
        .iter()
        .enumerate()
        .map(|(number, word)| format!("        tf_store_result(tf_result_address() + {number}u, {word});\n"));
    format!("    if tf_is_result_wanted() {{\n{}    }}\n", stores.collect::<String>())
}
