//! A module-scope name holds for the whole module, the scheduler included. So a program's own `min` is renamed.

use std::collections::HashSet;
use std::ops::Range;

use super::supplied::{OWN_PREFIX, PREFIX};
use crate::tokens::Declaration;
use crate::{CompileError, Source, scheduler, tokens};

const TYPES_AND_SPACES: [&str; 13] = [
    "bool",
    "i32",
    "u32",
    "f32",
    "array",
    "atomic",
    "ptr",
    "uniform",
    "storage",
    "private",
    "workgroup",
    "function",
    "read_write",
];

/// The built-in functions that a program hides.
#[derive(Clone, Debug)]
pub(crate) struct Hidden(HashSet<String>);

impl Hidden {
    pub(super) fn find(source: &Source, declarations: &[Declaration]) -> Result<Self, CompileError> {
        if let Some(name) = tokens::tokenize(&source.text).iter().find(|token| token.text.starts_with(PREFIX))
        {
            return Err(source.error_at(name.start, format!("names that start `{PREFIX}` are the runtime's")));
        }
        let mut hidden = HashSet::new();
        for name in declarations.iter().map(|declaration| declaration.name) {
            let is_built_in =
                naga::keywords::wgsl::BUILTIN_IDENTIFIERS.contains(&name.text) || name.text == "bitcast";
            if TYPES_AND_SPACES.contains(&name.text)
                || (is_built_in && ["vec", "mat"].iter().any(|stem| name.text.starts_with(stem)))
            {
                return Err(source.error_at(
                    name.start,
                    format!("`{}` would hide WGSL's own type or address space", name.text),
                ));
            }
            hidden.extend((is_built_in && scheduler::runtime_uses(name.text)).then(|| name.text.to_owned()));
        }
        Ok(Self(hidden))
    }

    /// The edits that rename them in some of the program's `text`. Members and attributes keep their names.
    pub(super) fn edits(&self, text: &str) -> Vec<(Range<usize>, String)> {
        let (tokens, mut is_in_struct) = (tokens::tokenize(text), false);
        let mut edits = Vec::new();
        for (number, token) in tokens.iter().enumerate() {
            let beside =
                |offset| tokens.get(number.wrapping_add_signed(offset)).map_or("", |token| token.text);
            is_in_struct = token.text == "struct" || (is_in_struct && token.text != "}");
            if self.0.contains(token.text)
                && !matches!(beside(-1), "." | "@")
                && !(is_in_struct && beside(1) == ":")
            {
                edits.push((token.span(), format!("{OWN_PREFIX}{}", token.text)));
            }
        }
        edits
    }

    pub(crate) fn renamed(&self, text: &str) -> String {
        tokens::edit(text, self.edits(text))
    }
}
