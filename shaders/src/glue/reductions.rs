//! The functions behind `@sum`, `@min` and `@max`. Each total has 64 bits. A least or greatest number that is not unsigned is kept
//! as a key, which is.

use std::fmt::Write;

use super::chosen;
use crate::number::Number;
use crate::program::supplied::reduce_name;
use crate::{Operation, Program, Width};

/// Whether `program` has a sum of this `width`.
pub(super) fn sums(program: &Program, width: Width) -> bool {
    program
        .reductions
        .iter()
        .any(|reduction| (reduction.operation, reduction.width) == (Operation::Sum, width))
}

/// A variable and an update for each reduction, and each total by its number.
pub(super) fn generate(program: &Program) -> String {
    let sum = if sums(program, Width::Double) {
        let [a, b] = ["a", "b"].map(|name| {
            Number::Float64.value_of(&mut ["x", "y"].map(|half| format!("{name}.{half}")).into_iter())
        });
        format!("let sum = {a} + {b};\n    return vec2({});", Number::Float64.words_of("sum").join(", "))
    } else {
        "return a;".into()
    };
    let mut text = format!("fn tf_add_doubles(a: vec2u, b: vec2u) -> vec2u {{\n    {sum}\n}}\n\n");
    let counts = ["x", "y", "z", "w"].map(|count| format!("vec2u(counts.{count}, 0u)"));
    let mut totals = Vec::from_iter(
        ["vec2u(run.x, 0u)".into(), "spawned".into(), "vec2u(run.y, 0u)".into()].into_iter().chain(counts),
    );
    let mut operations = vec!["tf_OPERATION_SUM".to_owned(); totals.len()];
    for (n, reduction) in program.reductions.iter().enumerate() {
        let (verb, constant, winner) = match reduction.operation {
            Operation::Sum => ("add", "SUM", ""),
            Operation::Min => ("min", "MIN", "0u"),
            Operation::Max => ("max", "MAX", "~0u"),
        };
        let (noun, value, constant) = match (reduction.width, reduction.operation) {
            (Width::Narrow, _) => ("narrow", "value".into(), constant),
            (Width::Wide, _) => ("wide", "value".into(), constant),
            (Width::Float, Operation::Sum) => {
                ("floats", "vec2u(bitcast<u32>(value), 0u)".into(), "FLOAT_SUM")
            }
            (Width::Signed, Operation::Sum) => ("signed", "value".into(), "SIGNED_SUM"),
            (Width::Double, Operation::Sum) => ("doubles", "value".into(), "DOUBLE_SUM"),
            (Width::Float, _) => ("narrow", format!("tf_key_of(value, {winner})"), constant),
            (Width::Signed, _) => ("wide", "value ^ vec2u(0u, 1u << 31u)".into(), constant),
            (Width::Double, _) => ("wide", format!("tf_key_of_double(value, {winner})"), constant),
        };
        _ = writeln!(
            text,
            "var<private> tf_reduction{n} = vec2u({}u);\n\n\
             fn {}(value: {}) {{\n    tf_reduction{n} = tf_{verb}_{noun}(tf_reduction{n}, {value});\n}}\n",
            reduction.operation.identity() as u32,
            reduce_name(n),
            reduction.width.type_name(),
        );
        totals.push(format!("tf_reduction{n}"));
        operations.push(format!("tf_OPERATION_{constant}"));
    }
    let parameters = "number: u32, run: vec2u, spawned: vec2u, counts: vec4u";
    _ = writeln!(text, "fn tf_total_of({parameters}) -> vec2u {{\n{}}}\n", chosen("number", totals));
    _ = writeln!(text, "fn tf_operation_of(number: u32) -> u32 {{\n{}}}", chosen("number", operations));
    text
}
