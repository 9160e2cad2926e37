//! The functions behind `@emit`, `@argmin` and `@argmax`.

use std::fmt::Write;

use super::calls::new_entry;
use crate::Program;
use crate::program::supplied::{bound_function, emit_name, list, parameters};

pub(super) fn generate(program: &Program) -> String {
    let (mut text, mut bounds) = (String::new(), 0);
    for (number, output) in program.outputs.iter().enumerate() {
        let mut body = new_entry(program, program.kinds() as usize + number, &output.record, "1u");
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
    text
}
