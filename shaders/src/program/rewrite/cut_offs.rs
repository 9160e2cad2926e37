//! A forked range with `@until`. Its fork goes to the first of four tasks:
//!
//! ```text
//! opener ──forks──► share ──forks──► share ──► … ──► a share of one index runs the range's own task, and tests its result
//!   │                 │
//! closer ◄────────── merge ◄── whichever results were finished
//! ```
//!
//! The opener's join makes a *scope*, which every task below it carries. `cut_offs.wgsl` says how a scope cancels them.

use std::fmt::Write;

use super::Rewrite;
use crate::program::calls::called_by;
use crate::program::signature::Signatures;
use crate::program::supplied::{list, parameters};
use crate::program::tags::Tagged;
use crate::tokens::Declaration;
use crate::{CompileError, Task};

/// What one of those tasks does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CutOffRole {
    /// Starts the range.
    Opener,
    /// Runs some of the range's indices. Its last argument is their count, and it is not forked if that is 0.
    Share,
    /// Combines the results of a share's own shares. The range's own cut-off does not cancel it.
    Merge,
    /// Combines the results of the opener's shares. While it waits, its first arguments are the scope.
    Closer,
}

const STEMS: [(CutOffRole, &str); 4] = [
    (CutOffRole::Opener, "tf_until_open_"),
    (CutOffRole::Share, "tf_until_share_"),
    (CutOffRole::Merge, "tf_until_merge_"),
    (CutOffRole::Closer, "tf_until_close_"),
];

/// If `name` is that of such a task, what it does, and the name of its range.
pub(in crate::program) fn role_of(name: &str) -> Option<(CutOffRole, &str)> {
    STEMS.iter().find_map(|&(role, stem)| Some((role, name.strip_prefix(stem)?)))
}

pub(super) fn rewrite(
    rewrite: &mut Rewrite,
    declarations: &[Declaration],
    tagged: &[Tagged],
    signatures: &Signatures,
) -> Result<(), CompileError> {
    for (tag, until) in tagged.iter().filter_map(|tag| Some((tag, tag.until?))) {
        let (task, fork) = (signatures.task(tag)?, format!("fork_{}", tag.function.name.text));
        let Some(combine) = tag.combine else {
            return Err(signatures.refusal(
                tag,
                "has `@until`, so it needs a result, and `/// @combine TASK` to reduce its results",
            ));
        };
        if declarations.iter().all(|declared| declared.name.text != until) {
            return Err(
                signatures.refusal(tag, &format!("has `@until {until}`, but there is no function `{until}`"))
            );
        }
        let offered = Vec::from_iter(
            task.result.types.iter().chain(&task.arguments.types).cloned().chain(["u32".into()]),
        );
        let Some(taken) =
            signatures.predicate(until).filter(|taken| !taken.is_empty() && offered.starts_with(taken))
        else {
            let wanted = offered[..offered.len() - 1].join(", ");
            return Err(signatures.refusal(tag, &format!("has `@until {until}`, so `{until}` must take its result and its arguments ({wanted}), and return a `bool`")));
        };
        let forks = Vec::from_iter(declarations.iter().flat_map(called_by).filter(|name| name.text == fork));
        if forks.is_empty() {
            return Err(signatures.refusal(
                tag,
                &format!("has `@until`, which cuts off only a forked range, but nothing calls `{fork}`"),
            ));
        }
        rewrite
            .edits
            .extend(forks.into_iter().map(|name| (name.span(), format!("fork_tf_until_open_{}", task.name))));
        rewrite.added += &tasks(&task, tag.spawns, combine, (until, taken.len()));
    }
    Ok(())
}

/// The function `until` takes so many of the result, the arguments and the index.
fn tasks(
    Task { name, arguments, result, .. }: &Task,
    spawns: Option<u32>,
    combine: &str,
    (until, taken): (&str, usize),
) -> String {
    let (ways, result) =
        (if arguments.words() <= 16 && result.words() <= 2 { 8 } else { 2 }, &result.types[0]);
    let own: String =
        parameters(arguments, str::to_owned).iter().map(|parameter| format!("{parameter}, ")).collect();
    let names = Vec::from_iter((0..arguments.types.len()).map(|place| format!("tf_a{place}")));
    let passed: String = names.iter().map(|name| format!("{name}, ")).collect();
    let tested = list(["tf_result".into()].into_iter().chain(names).chain(["tf_first".into()]).take(taken));

    // The first shares have one index more than the others.
    let starts: String = (0..=ways)
        .map(|way| format!("let tf_start{way} = tf_share_start(tf_count, {ways}u, {way}u); "))
        .collect();
    let forks = |first: &str| {
        list((0..ways).map(|way| {
            format!(
                "fork_tf_until_share_{name}({passed}{first} + tf_start{way}, tf_start{} - tf_start{way})",
                way + 1
            )
        }))
    };
    let shares = list((0..ways).map(|way| format!("tf_share{way}: tf_Share_{name}")));
    let mut merging = String::from("    var tf_all = tf_share0;\n");
    for way in 1..ways {
        _ = writeln!(
            merging,
            "    if (tf_count > {way}u) & tf_share{way}.is_finished {{
        if tf_all.is_finished {{ tf_all.value = {combine}(tf_all.value, tf_share{way}.value); }} else {{ tf_all = tf_share{way}; }}
    }}"
        );
    }
    format!(
        "// A task that is cancelled gives zeros.
struct tf_Share_{name} {{ value: {result}, is_finished: bool }}

/// @task
fn tf_until_open_{name}({own}tf_count: u32, tf_empty: {result}) -> {result} {{
    if tf_count == 0u {{ return tf_empty; }}
    {starts}
    return join_tf_until_close_{name}(0u, tf_scope_cursor(), tf_count, {});
}}

/// @task{}
fn tf_until_share_{name}({own}tf_first: u32, tf_count: u32) -> tf_Share_{name} {{
    if tf_count == 1u {{
        let tf_result = {name}({passed}tf_first);
        if {until}({tested}) {{ tf_cut_off(); }}
        return tf_Share_{name}(tf_result, true);
    }}
    {starts}
    return join_tf_until_merge_{name}(tf_count, {});
}}

/// @task
fn tf_until_merge_{name}(tf_count: u32, {shares}) -> tf_Share_{name} {{
{merging}    return tf_all;
}}

/// @task
fn tf_until_close_{name}(tf_flags: u32, tf_cursor: u32, tf_count: u32, {shares}) -> {result} {{
{merging}    return tf_all.value;
}}
",
        forks("0u"),
        spawns.map(|bound| format!("\n/// @spawns {bound}")).unwrap_or_default(),
        forks("tf_first"),
    )
}

/// The first index of each of a range's shares.
pub(crate) const SHARE_START: &str = "fn tf_share_start(count: u32, ways: u32, way: u32) -> u32 { return way * (count / ways) + min(way, count % ways); }\n";
