//! A program's text, and errors that point into it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;

use naga::Module;
use naga::valid::ModuleInfo;

use crate::ir::{nesting, returns};
use crate::{Quirks, ir, tokens};

/// The WGSL text of a program, with the name that error messages call it by.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: Cow<'static, str>,
    pub(crate) text: Cow<'static, str>,
    pub(crate) overrides: BTreeMap<String, f64>,
}

impl Source {
    /// `name` is usually the file's path.
    pub fn new(name: impl Into<Cow<'static, str>>, text: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), text: text.into(), overrides: BTreeMap::new() }
    }

    /// Gives a value to the `override` of this name. A `bool` takes 0 or 1.
    #[must_use]
    pub fn with_override(mut self, name: impl Into<String>, value: impl Into<f64>) -> Self {
        self.overrides.insert(name.into(), value.into());
        self
    }

    /// Fails unless each value has its `override` and fits it, and each `override` has a value.
    pub(crate) fn check_overrides(&self, module: &Module) -> Result<(), CompileError> {
        let is_declared = |name: &&String| {
            module.overrides.iter().any(|(_, declared)| declared.name.as_ref() == Some(name))
        };
        if let Some(name) = self.overrides.keys().find(|name| !is_declared(name)) {
            return Err(self.error(format!("the program has no override `{name}`")));
        }
        for (handle, declared) in module.overrides.iter() {
            let (name, at) =
                (declared.name.as_deref().unwrap_or_default(), ir::offset(module.overrides.get_span(handle)));
            let fits = |value: f64| match module.types[declared.ty].inner.scalar_kind() {
                Some(naga::ScalarKind::Float) => (value as f32).is_finite(),
                Some(naga::ScalarKind::Uint) => f64::from(value as u32) == value,
                Some(naga::ScalarKind::Sint) => f64::from(value as i32) == value,
                _ => value == 0.0 || value == 1.0,
            };
            match self.overrides.get(name) {
                None if declared.init.is_none() => {
                    return Err(self.error_at(at, format!("the override `{name}` has no value")));
                }
                Some(&value) if !fits(value) => {
                    return Err(self.error_at(at, format!("the override `{name}` cannot be {value}")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes each `override` a constant. `renamed` gives a name as the module has it.
    pub(crate) fn apply_overrides(
        &self,
        module: Module,
        info: ModuleInfo,
        renamed: impl Fn(&str) -> String,
    ) -> Result<(Module, ModuleInfo), CompileError> {
        if module.overrides.is_empty() {
            return Ok((module, info));
        }
        let constant = |(name, &value): (&String, &f64)| {
            let (_, declared) =
                module.overrides.iter().find(|(_, declared)| declared.name == Some(renamed(name)))?;
            Some((declared.id.map_or_else(|| renamed(name), |id| id.to_string()), value))
        };
        let constants = self.overrides.iter().filter_map(constant).collect();
        let applied = naga::back::pipeline_constants::process_overrides(&module, &info, None, &constants);
        let (module, info) =
            applied.map_err(|error| self.error(format!("cannot apply the overrides: {error}")))?;
        Ok((module.into_owned(), info.into_owned()))
    }

    /// An error at the byte `offset` of the text.
    pub(crate) fn error_at(&self, offset: usize, message: impl Display) -> CompileError {
        let before = self.text.get(..offset).unwrap_or(&self.text);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        CompileError(format!("{}:{line}:{column}: {message}", self.name))
    }

    /// An error at the byte `offset` of another `text`, which has this source's lines.
    pub(crate) fn error_at_line(&self, text: &str, offset: usize, message: impl Display) -> CompileError {
        CompileError(format!("{}:{}: {message}", self.name, text[..offset].matches('\n').count() + 1))
    }

    /// An error about the program as a whole.
    pub(crate) fn error(&self, message: impl Display) -> CompileError {
        CompileError(format!("{}: {message}", self.name))
    }

    /// Parses `text`, which must have this source's lines where this source has them. An error quotes `shown`, which
    /// has the same offsets.
    pub(crate) fn parse_as_written(&self, text: &str, shown: &str) -> Result<Module, CompileError> {
        // `ir::legalised` supplies this extension, which naga lacks. One that it has takes its place, byte for byte.
        let (wanted, known) = ("unrestricted_pointer_parameters", "pointer_composite_access       ");
        let required = tokens::tokenize(text).into_iter().take_while(|token| token.text != "{");
        let edits = required.filter(|token| token.text == wanted).map(|token| (token.span(), known.into()));
        naga::front::wgsl::parse_str(&tokens::edit(text, edits.collect()))
            .map_err(|error| CompileError(error.emit_to_string_with_path(shown, &self.name)))
    }

    /// Parses `text`, which starts with this source, byte for byte but for some names. Checks what naga does not.
    pub(crate) fn parse(&self, text: &str, shown: &str) -> Result<Module, CompileError> {
        let module = self.parse_as_written(text, shown)?;
        self.check_inlined_size(&module)?;
        if let Some((handle, function)) =
            module.functions.iter().find(|(_, function)| returns::lacks_a_return(function))
        {
            let name = function.name.as_deref().unwrap_or_default();
            let problem = format!("`{name}` can reach its end without returning a value");
            return Err(self.error_at(ir::offset(module.functions.get_span(handle)), problem));
        }
        Ok(ir::legalised(module))
    }

    /// Shapes a validated `module` for a driver with these `quirks`. The user's part of its `text` ends at `users_end`.
    pub(crate) fn fit_driver(
        &self,
        (module, info): (&mut Module, &mut ModuleInfo),
        (text, users_end): (&str, usize),
        quirks: Quirks,
    ) -> Result<(), CompileError> {
        let has_changed = nesting::fit(module, info, users_end, quirks).map_err(|(span, limit)| {
            let (name, line) = (&self.name, span.location(text).line_number);
            CompileError(format!(
                "{name}:{line}: more than {limit} loops are nested from here, which this driver would get wrong"
            ))
        })?;
        if has_changed {
            *info = self.validate(text, module, naga::valid::Capabilities::all())?;
        }
        Ok(())
    }

    /// Validates the `module` that was parsed from `text`.
    pub(crate) fn validate(
        &self,
        text: &str,
        module: &naga::Module,
        capabilities: naga::valid::Capabilities,
    ) -> Result<naga::valid::ModuleInfo, CompileError> {
        let info = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities)
            .validate(module)
            .map_err(|error| CompileError(error.emit_to_string_with_path(text, &self.name)))?;
        self.check_value_sizes(module, &info).map(|()| info)
    }
}

/// Why a program cannot be compiled. The message names the file, and the line and column where it can.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.trim_start_matches("error: ").trim_end())]
pub struct CompileError(pub(crate) String);
