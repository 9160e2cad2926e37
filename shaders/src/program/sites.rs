//! The places in a program's text at which a task can fail: its loops, and its calls of `assert` and of `@fail` functions. Each
//! gives the runtime its line.

use std::ops::Range;

use super::calls::called_by;
use super::tags::{Role, Tagged};
use crate::tokens::{Declaration, Token};

pub(super) const ASSERT: &str = "assert";

type Edits = Vec<(Range<usize>, String)>;

/// Where each line of a text starts.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(end, _)| end).collect())
    }

    /// The number of the line that `token` is on.
    pub fn of(&self, token: Token) -> u32 {
        self.0.partition_point(|&end| end < token.start) as u32 + 1
    }

    /// The edits that send the call of `name` in `function` to `callee`, with its line as the first argument.
    pub fn redirect(&self, function: &Declaration, name: Token, callee: &str) -> Edits {
        let open = function.body[function.body.partition_point(|token| token.start <= name.start)];
        vec![(name.span(), callee.into()), (open.span(), format!("({}u, ", self.of(name)))]
    }
}

/// The edits that make every loop stop when its task is out of fuel.
pub(super) fn fuel_checks(declarations: &[Declaration], lines: &Lines) -> Edits {
    let mut tokens = declarations.iter().flat_map(|function| &function.body);
    let mut edits = Vec::new();
    // No expression has braces, so a loop's body starts at the first one after its keyword.
    while let Some(&keyword) = tokens.find(|token| matches!(token.text, "loop" | "for" | "while")) {
        let check = format!(" if tf_out_of_fuel({0}u) {{ tf_blame_loop({0}u); break; }}", lines.of(keyword));
        edits.extend(tokens.find(|token| token.text == "{").map(|open| (open.end()..open.end(), check)));
    }
    edits
}

/// The edits that send the calls that can fail to the runtime.
pub(super) fn failures(declarations: &[Declaration], tagged: &[Tagged], lines: &Lines) -> Edits {
    let has_assert = declarations.iter().all(|declared| declared.name.text != ASSERT);
    let runtimes = |name: &str| match tagged.iter().find(|tag| tag.function.name.text == name) {
        Some(tag) => (tag.role == Role::Fail).then_some("tf_fail"),
        None => (has_assert && name == ASSERT).then_some("tf_assert"),
    };
    let mut edits = Vec::new();
    for function in declarations {
        for (name, callee) in called_by(function).filter_map(|name| Some((name, runtimes(name.text)?))) {
            edits.extend(lines.redirect(function, name, callee));
        }
    }
    edits
}
