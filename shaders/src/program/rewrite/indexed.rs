//! Outputs that return their records' indices. Each is a buffer of the runtime's: the next index, the step from one index to
//! the next, and then the records' words. Devices that share a run take turns at the indices. A device grows the buffer before it can fill.

use std::fmt::Write;

use super::Rewrite;
use crate::program::calls::called_by;
use crate::program::signature::Signatures;
use crate::program::sites::Lines;
use crate::program::supplied::{list, parameters, unpacked, words};
use crate::program::tags::{Role, Tagged};
use crate::tokens::Declaration;
use crate::{CompileError, Source, Values};

/// A function tagged `@emit` that returns a `u32`.
#[derive(Clone, Debug)]
pub struct IndexedOutput {
    /// The function's name.
    pub name: String,
    /// Its parameters.
    pub record: Values,
    /// The place of its buffer among the program's bindings.
    pub binding: usize,
}

/// The name of the buffer of the indexed output of this `number`.
pub(crate) fn buffer_name(number: usize) -> String {
    format!("tf_records{number}")
}

pub(super) fn rewrite(
    rewrite: &mut Rewrite,
    source: &Source,
    declarations: &[Declaration],
    tagged: &[Tagged],
    signatures: &Signatures,
) -> Result<(), CompileError> {
    for (number, tag) in tagged.iter().filter(|tag| tag.role == Role::Indexed).enumerate() {
        if tag.function.body.len() != 2 {
            return Err(signatures.refusal(tag, "must have an empty body, which the runtime fills"));
        }
        let (name, record, buffer) = (tag.function.name.text, signatures.supplied(tag)?, buffer_name(number));
        let (names, open) =
            (list(record.fields.iter().map(|(name, ..)| name.clone())), tag.function.body[0].end());
        rewrite.edits.push((open..open, format!(" return tf_append{number}({names}); ")));

        let (text, size, group) = (&mut rewrite.added, record.words(), signatures.free_group());
        _ = writeln!(
            text,
            "struct tf_Records{number} {{ count: atomic<u32>, step: u32, words: array<array<u32, {size}>> }}
@group({group}) @binding({number}) var<storage, read_write> {buffer}: tf_Records{number};

fn tf_append{number}({}) -> u32 {{
    tf_count_record();
    let tf_index = atomicAdd(&{buffer}.count, {buffer}.step);
    {buffer}.words[tf_index] = array({});
    return tf_index;
}}
",
            list(parameters(&record, str::to_owned)),
            list(words(&record, 'a'))
        );
        let reader = format!("{name}_at");
        if declarations.iter().all(|declared| declared.name.text != reader) {
            let members =
                list(record.fields.iter().zip(&record.types).map(|((name, ..), ty)| format!("{name}: {ty}")));
            let ty = if let [only] = &record.types[..] { only.clone() } else { format!("tf_Record{number}") };
            _ = writeln!(
                text,
                "struct tf_Record{number} {{ {members} }}

fn {reader}(tf_index: u32) -> {ty} {{ return tf_record{number}(tf_index); }}

fn tf_record{number}(tf_index: u32) -> {ty} {{
    let tf_words = &{buffer}.words[tf_index];
{}    return {}({});
}}
",
                unpacked(&record, str::to_owned, (0..).map(|word| format!("(*tf_words)[{word}]"))),
                if record.types.len() == 1 { "" } else { &ty },
                list((0..record.types.len()).map(|place| format!("tf_a{place}")))
            );
            if source.is_checked {
                check_reads(rewrite, source, declarations, (&reader, &ty), number);
            }
        }
    }
    Ok(())
}

/// Holds each call of a `reader`, which gives this type, to the count of records. The buffer's length is only their room, but it is
/// all that a device knows of the records of others.
fn check_reads(
    rewrite: &mut Rewrite,
    source: &Source,
    declarations: &[Declaration],
    (reader, ty): (&str, &str),
    number: usize,
) {
    let lines = Lines::new(&source.text);
    for function in declarations {
        for name in called_by(function).filter(|name| name.text == reader) {
            rewrite.edits.extend(lines.redirect(function, name, &format!("tf_record{number}_checked")));
        }
    }
    _ = writeln!(
        rewrite.added,
        "fn tf_record{number}_checked(tf_line: u32, tf_index: u32) -> {ty} {{
    var tf_length = atomicLoad(&{0}.count);
    if {0}.step != 1u {{ tf_length = arrayLength(&{0}.words); }}
    tf_check_index(tf_line, tf_index, tf_length);
    return tf_record{number}(tf_index);
}}",
        buffer_name(number)
    );
}
