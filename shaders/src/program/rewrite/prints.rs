//! `print(values…)`. WGSL has no function that takes any types, so each call becomes a block that names its values:
//!
//! ```text
//! print(n, a + b)    ⇒    { let tf_shown0_0 = n; let tf_shown0_1 = a + b; tf_print0(); }
//! ```
//!
//! Once naga has found their types, the last call is given their words.

use std::collections::HashMap;
use std::ops::Range;

use naga::Module;
use naga::valid::ModuleInfo;

use super::Rewrite;
use crate::diagnostics::line_of;
use crate::program::calls::called_by;
use crate::program::signature::Signatures;
use crate::program::supplied::{list, words_in};
use crate::tokens::{Declaration, Token};
use crate::{CompileError, Source, Values};

/// The most bytes that one call prints.
const MOST_BYTES: u32 = 1 << 10;

/// Some bytes of a text, and what is to stand there.
type Edit = (Range<usize>, String);

/// One call of `print`.
#[derive(Clone, Debug)]
pub struct Print {
    /// The line that it is on.
    pub line: u32,
    /// What it prints. Each is named by its expression.
    pub values: Values,
}

impl Print {
    /// Its values in these `words`, as in `n = 3, a + b = 7`.
    pub fn show(&self, words: &[u32]) -> String {
        self.values.show(words)
    }
}

pub(super) fn rewrite(
    rewrite: &mut Rewrite,
    source: &Source,
    declarations: &[Declaration],
) -> Result<(), CompileError> {
    if declarations.iter().any(|declared| declared.name.text == "print") {
        return Ok(());
    }
    let calls = declarations.iter().flat_map(|function| {
        called_by(function).filter(|name| name.text == "print").map(move |name| (function, name))
    });
    for (number, (function, name)) in calls.enumerate() {
        let place = function.body.partition_point(|token| token.start < name.start);
        let (before, rest) = (function.body[place - 1].text, &function.body[place + 1..]);
        let marks =
            separators(rest).filter(|_| matches!(before, "{" | "}" | ";") || before.starts_with("///"));
        let marks = marks
            .ok_or_else(|| source.error_at(name.start, "`print(values)` must be a statement by itself"))?;
        rewrite.edits.push((name.span(), "{".into()));
        for (place, pair) in marks.windows(2).enumerate() {
            let (end, is_empty) = (if place == 0 { "" } else { ";" }, pair[0] + 1 == pair[1]);
            let start = if is_empty { String::new() } else { format!(" let tf_shown{number}_{place} = ") };
            rewrite.edits.push((rest[pair[0]].span(), format!("{end}{start}")));
        }
        rewrite.edits.push((rest[marks[marks.len() - 1]].span(), format!("; tf_print{number}(); }}")));
        rewrite.added += &format!("fn tf_print{number}() {{}}\n");
    }
    Ok(())
}

/// The places of the brackets and the commas of the arguments that `tokens` start with, if a semicolon follows those.
fn separators(tokens: &[Token]) -> Option<Vec<usize>> {
    let (mut open, mut marks) = (Vec::new(), vec![0]);
    for (place, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" => open.push(token.text),
            "<" if tokens[place - 1].text == "array" || open.last() == Some(&"<") => open.push("<"),
            ">" if open.last() == Some(&"<") => _ = open.pop(),
            ")" | "]" => _ = open.pop(),
            "," if open.len() == 1 => marks.push(place),
            _ => {}
        }
        if open.is_empty() {
            marks.push(place);
            return (tokens.get(place + 1)?.text == ";").then_some(marks);
        }
    }
    None
}

/// Each call in a rewritten text, and the edits that give the runtime its words.
pub(in crate::program) fn read(
    source: &Source,
    declarations: &[Declaration],
    (module, info): (&Module, &ModuleInfo),
) -> Result<(Vec<Print>, Vec<Edit>), CompileError> {
    let body = Vec::from_iter(declarations.iter().flat_map(|function| &function.body));
    if !body.iter().any(|token| token.text.starts_with("tf_print")) {
        return Ok(Default::default());
    }
    let (mut typed, mut types) = (module.clone(), HashMap::new());
    for (handle, function) in module.functions.iter() {
        for (&value, name) in &function.named_expressions {
            let inner = info[handle][value].ty.inner_with(&module.types).clone();
            types.insert(&**name, typed.types.insert(naga::Type { name: None, inner }, Default::default()));
        }
    }
    let (signatures, mut shown, mut calls) = (Signatures::new(source, typed)?, Vec::new(), Vec::new());
    for (place, token) in body.iter().enumerate() {
        if token.text.starts_with("tf_shown") {
            let end = body[place..].iter().find(|token| token.text == ";").expect("it was put there");
            let expression = source.text[body[place + 1].end()..end.start]
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            shown.push((token.text, expression));
        } else if token.text.starts_with("tf_print") {
            let fields = Vec::from_iter(shown.iter().map(|(name, expression)| (&**expression, types[name])));
            let values = signatures.values("values", &fields, MOST_BYTES);
            let values = values.map_err(|problem| {
                source.error_at(token.start, format!("`print` cannot show this: {problem}"))
            })?;
            let words = Vec::from_iter(
                shown
                    .drain(..)
                    .zip(&values.fields)
                    .flat_map(|((name, _), (.., shape))| words_in(name, shape)),
            );
            calls.push((
                Print { line: line_of(&source.text[..token.start]) as u32, values },
                token.start..body[place + 2].end(),
                words,
            ));
        }
    }
    let length = calls.iter().map(|(.., words)| words.len()).fold(1, usize::max);
    let with_words = |(number, (print, span, mut words)): (usize, (_, _, Vec<String>))| {
        words.resize(length, "0u".into());
        (print, (span, format!("tf_print({number}u, array({}))", list(words))))
    };
    Ok(calls.into_iter().enumerate().map(with_words).unzip())
}
