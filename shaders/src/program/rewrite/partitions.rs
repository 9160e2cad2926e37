//! The form of a program in which a device holds only its part of each partitioned buffer. Each index into such a buffer goes through a
//! function, which gives the element's place in that part, or fails the task.
//!
//! The uniform `tf_parts` has four words for each of those buffers: the first element of the device's part, the elements in each of its
//! runs, the elements from the start of one run to that of the next, and the length of the whole buffer.

use std::fmt::Write;

use super::Rewrite;
use crate::program::locality::{self, Scheme, Sharing};
use crate::program::sites::Lines;
use crate::tokens::{self, Declaration, Token};
use crate::{CompileError, Source};

/// The name of that uniform.
const PARTS: &str = "tf_parts";

/// The function that says whether a device owns an element of the buffer of this `name`. An index past the end stands for the last.
pub(crate) fn owns_name(name: &str) -> String {
    format!("tf_owns_{name}")
}

/// Checks how the partitioned buffers are used, and returns the text for the devices that share them.
pub(in crate::program) fn rewritten(
    source: &Source,
    declarations: &[Declaration],
    free_group: u32,
) -> Result<String, CompileError> {
    let (mut rewrite, lines, mut count) = (Rewrite::default(), Lines::new(&source.text), 0);
    for variable in declarations.iter().filter(|declared| declared.body.is_empty()) {
        let Sharing::Partitioned(scheme) = locality::sharing_of(source, variable)? else { continue };
        for function in declarations.iter().filter(|declared| !declared.body.is_empty()) {
            redirect(&mut rewrite, (source, &lines), function, (variable.name.text, count))?;
        }
        rewrite.added += &functions(variable.name.text, count, &scheme);
        count += 1;
    }
    _ = writeln!(
        rewrite.added,
        "@group({free_group}) @binding(0) var<uniform> {PARTS}: array<vec4u, {count}>;"
    );
    Ok(tokens::edit(&source.text, rewrite.edits) + "\n" + &rewrite.added)
}

/// Adds the edits for the uses in `function` of the buffer that has this `name`, and this `number` among those that are partitioned.
fn redirect(
    rewrite: &mut Rewrite,
    (source, lines): (&Source, &Lines),
    function: &Declaration,
    (name, number): (&str, usize),
) -> Result<(), CompileError> {
    let (body, refuse) = (&function.body, |at, problem: &str| {
        Err(source.error_at(at, format!("`{name}` is partitioned, so {problem}")))
    });
    let hidden = "no parameter or local variable can have its name";
    let signature = tokens::tokenize(&source.text[function.name.end()..body[0].start]);
    if let Some(parameter) = signature.iter().find(|token| token.text == name) {
        return refuse(function.name.end() + parameter.start, hidden);
    }
    for (place, token) in body.iter().enumerate().filter(|(_, token)| token.text == name) {
        let beside = |offset| body.get(place.wrapping_add_signed(offset)).map_or("", |token| token.text);
        match [beside(-3), beside(-2), beside(-1), beside(1)] {
            [_, _, ".", _] => {}
            [_, _, "let" | "var" | "const", _] | ["<", "function", ">", _] => {
                return refuse(token.start, hidden);
            }
            ["arrayLength", "(", "&", ")"] => {
                rewrite.edits.push((body[place - 3].span(), String::new()));
                rewrite.edits.push((body[place - 1].span(), String::new()));
                rewrite.edits.push((token.span(), format!("{PARTS}[{number}].w")));
            }
            [_, _, _, "["] if let Some(close) = closing_bracket(&body[place + 1..]) => {
                let opening = format!("[tf_local_{name}({}u, u32(", lines.of(*token));
                rewrite.edits.extend([(body[place + 1].span(), opening), (close.span(), "))]".into())]);
            }
            _ => {
                return refuse(
                    token.start,
                    &format!("a task can only index it, or take `arrayLength(&{name})`"),
                );
            }
        }
    }
    Ok(())
}

/// The bracket that closes the one that `tokens` start with.
fn closing_bracket<'a>(tokens: &[Token<'a>]) -> Option<Token<'a>> {
    let mut depth = 0;
    tokens.iter().copied().find(|token| {
        depth += i32::from(token.text == "[") - i32::from(token.text == "]");
        depth == 0
    })
}

fn functions(name: &str, number: usize, scheme: &Scheme) -> String {
    let (local, is_owned) = match scheme {
        Scheme::Cyclic(block) => (
            format!("tf_offset / tf_part.z * {block}u + tf_offset % {block}u"),
            format!("(tf_index >= tf_part.x) & (tf_index < tf_part.w) & (tf_offset % tf_part.z < {block}u)"),
        ),
        _ => ("tf_offset".into(), "tf_offset < tf_part.y".into()),
    };
    let start = format!("let tf_part = {PARTS}[{number}];\n    let tf_offset = tf_index - tf_part.x;");
    format!(
        "fn tf_local_{name}(tf_line: u32, tf_index: u32) -> u32 {{
    {start}
    tf_check_owner(tf_line, {is_owned}, tf_index);
    return {local};
}}

fn {}(tf_given: u32) -> bool {{
    var tf_index = tf_given;
    if tf_index >= {PARTS}[{number}].w {{ tf_index = {PARTS}[{number}].w - 1u; }}
    {start}
    return {is_owned};
}}

",
        owns_name(name)
    )
}
