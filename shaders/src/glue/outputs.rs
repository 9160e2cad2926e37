//! The functions behind `@emit`, `@argmin`, `@argmax` and `print`.

use std::fmt::Write;

use super::arguments::{blank_entry, filled};
use crate::Program;
use crate::program::buffer_name;
use crate::program::supplied::{bound_function, emit_name, list, parameters, print_signature, words};

pub(super) fn generate(program: &Program) -> String {
    let (mut text, mut bounds) = (String::new(), 0);
    for (number, output) in program.outputs.iter().enumerate() {
        let mut body = blank_entry(program, program.task_rings() + number as u32)
            + &filled(false, &words(&output.record, 'a'));
        if let Some(goal) = output.goal {
            let (has_key, key) = goal.key_wgsl("tf_a0");
            body.insert_str(
                0,
                &format!("    if !({has_key} && tf_raise_bound({bounds}u, {key})) {{ return; }}\n"),
            );
            text += &bound_function(output, &goal.value_wgsl(&format!("tf_known_bounds[{bounds}]")));
            bounds += 1;
        }
        let parameters = list(parameters(&output.record, |ty| program.hidden.renamed(ty)));
        _ = writeln!(text, "fn {}({parameters}) {{\n{body}    tf_stage(tf_entry);\n}}\n", emit_name(number));
    }
    text + &room_for_records(program) + &printing(program)
}

/// Only a read-modify-write is sure to see the newest count.
fn room_for_records(program: &Program) -> String {
    let fits = |buffer: String| {
        format!(" & (atomicAdd(&{buffer}.count, 0u) + more * {buffer}.step <= arrayLength(&{buffer}.words))")
    };
    let all: String = (0..program.indexed.len()).map(buffer_name).map(fits).collect();
    format!("fn tf_have_room_for(more: u32) -> bool {{\n    return true{all};\n}}\n\n")
}

/// A line is the number of its call, and then its words. A task that has failed goes on, so nothing is printed after that.
fn printing(program: &Program) -> String {
    let ([skipped, _], length) = (program.extra_words(), program.printed_words());
    let stores: String = (0..length)
        .map(|word| format!("    atomicStore(&tf_control[at + {}u], words[{word}]);\n", word + 1))
        .collect();
    let function = |signature| {
        format!(
            "fn {signature} {{
    if tf_failure != 0u || atomicLoad(&tf_control[tf_FAILURE_CLAIMED]) != 0u {{ return; }}
    if atomicLoad(&tf_control[tf_PRINTED]) > tf_PRINTED_LINES {{ return; }}
    let line = atomicAdd(&tf_control[tf_PRINTED], 1u);
    if line >= tf_PRINTED_LINES {{ return; }}
    let at = tf_extra_words() + {skipped}u + line * {}u;
    atomicStore(&tf_control[at], site);
{stores}}}\n",
            length + 1
        )
    };
    print_signature(program).map(function).unwrap_or_default()
}
