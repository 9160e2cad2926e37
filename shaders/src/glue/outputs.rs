//! The functions behind `@emit`, `@argmin` and `@argmax`.

use std::fmt::Write;

use super::calls::{new_entry, parameters};
use super::{emit_name, list};
use crate::{Output, Program};

/// The runtime supplies a function of this and the name of each output that has a goal.
pub(crate) const BOUND_VERB: &str = "bound_";

fn bound_function(output: &Output, value: &str) -> String {
    let function = |ty| format!("fn {BOUND_VERB}{}() -> {ty} {{\n    return {value};\n}}\n\n", output.name);
    output.goal.map(|goal| function(goal.number.name())).unwrap_or_default()
}

/// The output's function that the runtime supplies, if it has one, with no effect.
pub(crate) fn bound_stand_in(output: &Output) -> String {
    bound_function(output, "0")
}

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
