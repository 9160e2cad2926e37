//! A program's text, and errors that point into it.

use std::{borrow::Cow, fmt::Display};

/// The WGSL text of a program, with the name that error messages call it by.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: Cow<'static, str>,
    pub(crate) text: Cow<'static, str>,
}

impl Source {
    /// `name` is usually the file's path.
    pub fn new(name: impl Into<Cow<'static, str>>, text: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// An error at the byte `offset` of the text.
    pub(crate) fn error_at(&self, offset: usize, message: impl Display) -> CompileError {
        let before = self.text.get(..offset).unwrap_or(&self.text);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        CompileError(format!("{}:{line}:{column}: {message}", self.name))
    }

    /// An error about the program as a whole.
    pub(crate) fn error(&self, message: impl Display) -> CompileError {
        CompileError(format!("{}: {message}", self.name))
    }

    /// Parses `text`, which must have this source's lines where this source has them.
    pub(crate) fn parse(&self, text: &str) -> Result<naga::Module, CompileError> {
        naga::front::wgsl::parse_str(text)
            .map_err(|error| CompileError(error.emit_to_string_with_path(text, &self.name)))
    }

    /// Validates the `module` that was parsed from `text`.
    pub(crate) fn validate(
        &self,
        text: &str,
        module: &naga::Module,
        capabilities: naga::valid::Capabilities,
    ) -> Result<naga::valid::ModuleInfo, CompileError> {
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities)
            .validate(module)
            .map_err(|error| CompileError(error.emit_to_string_with_path(text, &self.name)))
    }
}

/// Why a program cannot be compiled. The message names the file, and the line and column where it can.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.trim_start_matches("error: ").trim_end())]
pub struct CompileError(pub(crate) String);
