//! Naming the types that a task cannot use, of which naga says only that a cast failed or a capability is missing.

use crate::tokens::Token;
use crate::{CompileError, Source, tokens};

/// The type that `token` names or is a literal of, if that has other than 32 bits.
fn wide_type(before: &str, token: &str, after: &str) -> Option<&'static str> {
    const SUFFIXES: [(&str, &str); 4] = [("lu", "u64"), ("li", "i64"), ("lf", "f64"), ("h", "f16")];
    if token.starts_with(|first: char| first.is_ascii_digit()) {
        return SUFFIXES.into_iter().find(|(suffix, _)| token.ends_with(suffix)).map(|(_, ty)| ty);
    }
    let is_half =
        matches!(token.as_bytes(), [b'v', b'e', b'c', _, b'h'] | [b'm', b'a', b't', _, b'x', _, b'h']);
    match token {
        _ if !(matches!(before, ":" | "<" | ">" | "=") || after == "(") => None,
        _ if is_half => Some("f16"),
        _ => ["u64", "i64", "f64", "f16", "u16", "i16"].into_iter().find(|&ty| ty == token),
    }
}

/// The error for the first such type in a program that has failed to compile.
pub(super) fn explain(source: &Source) -> Option<CompileError> {
    let all = tokens::tokenize(&source.text);
    let text = |at: usize| all.get(at).map_or("", |token: &Token| token.text);
    // A program may have a struct, a variable or a member of its own with such a name.
    let declares = |at: usize| {
        matches!(text(at.wrapping_sub(1)), "struct" | "alias" | "fn" | "const" | "let" | "var")
            || text(at + 1) == ":"
    };
    let declared: std::collections::HashSet<_> =
        (0..all.len()).filter(|&at| declares(at)).map(text).collect();
    (0..all.len()).filter(|&at| !declared.contains(text(at))).find_map(|at| {
        let is_float_atomic = [text(at), text(at + 1), text(at + 2)] == ["atomic", "<", "f32"];
        let problem = match wide_type(text(at.wrapping_sub(1)), text(at), text(at + 1)) {
            Some(ty) => format!("a task cannot use `{ty}`: its numbers are `u32`, `i32` and `f32`"),
            None if is_float_atomic => "a task cannot use `atomic<f32>`: add floats with a `@sum`".into(),
            None => return None,
        };
        Some(source.error_at(all[at].start, problem))
    })
}
