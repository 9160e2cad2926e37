//! A program's text, and naga's steps on it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use naga::Module;
use naga::valid::ModuleInfo;

use crate::ir::{nesting, returns};
use crate::{Number, Quirks, ir, tokens};

/// Why a program cannot be compiled. The message names the file, and the line and column where it can.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", message.trim_start_matches("error: ").trim_end())]
pub struct CompileError {
    pub(crate) message: String,
    pub(crate) line: Option<u32>,
}

impl CompileError {
    /// The line at fault, counting from 1, unless the error is about the program as a whole.
    pub fn line(&self) -> Option<u32> {
        self.line
    }
}

/// The WGSL text of a program, with the name that error messages call it by.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: Cow<'static, str>,
    /// As the user has it, and as it is compiled. The second has the first's lines where that has them.
    pub(crate) written: Cow<'static, str>,
    pub(crate) text: Cow<'static, str>,
    pub(crate) overrides: BTreeMap<String, f64>,
    pub(crate) is_checked: bool,
    pub(crate) is_profiled: bool,
    /// Whether each device is to hold only its part of a partitioned buffer.
    pub(crate) is_partitioned: bool,
}

impl Source {
    /// `name` is usually the file's path.
    pub fn new(name: impl Into<Cow<'static, str>>, text: impl Into<Cow<'static, str>>) -> Self {
        let mut text = text.into();
        if let Some(rest) = text.strip_prefix('\u{feff}') {
            text = rest.to_owned().into();
        }
        Self {
            name: name.into(),
            written: text.clone(),
            text,
            overrides: BTreeMap::new(),
            is_checked: false,
            is_profiled: false,
            is_partitioned: false,
        }
    }

    /// Makes a task fail at an index that is out of range, or at a division of integers by zero. Only the CPU runs such a program.
    #[must_use]
    pub fn checked(self) -> Self {
        Self { is_checked: true, ..self }
    }

    /// Makes each device count what each task does, for its report's `profile`. That slows the run.
    #[must_use]
    pub fn profiled(self) -> Self {
        Self { is_profiled: true, ..self }
    }

    /// Gives a value to the `override` of this name. A `bool` takes 0 or 1.
    #[must_use]
    pub fn with_override(mut self, name: impl Into<String>, value: impl Into<f64>) -> Self {
        self.overrides.insert(name.into(), value.into());
        self
    }

    /// The name of each `override` that the text declares, with the text of any default. The program need not compile.
    #[doc(hidden)]
    pub fn declared_overrides(&self) -> Vec<(&str, Option<&str>)> {
        let tokens = tokens::tokenize(&self.written);
        let declared = tokens.split_inclusive(|token| token.text == ";").filter_map(|statement| {
            let name = statement.iter().skip_while(|token| token.text != "override").nth(1)?;
            let value = statement.iter().find(|token| token.start > name.start && token.text == "=");
            let end = statement.last()?.start;
            Some((name.text, value.and_then(|equals| self.written.get(equals.start + 1..end)).map(str::trim)))
        });
        declared.collect()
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
            let fits = |value: f64| match module.types[declared.ty].inner.scalar().and_then(Number::of) {
                Some(Number::Bool) | None => value == 0.0 || value == 1.0,
                Some(number) => value.is_finite() && number.bits_of(&value.into()).is_ok(),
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

    /// Parses `text`, which must have this source's lines where this source has them.
    pub(crate) fn parse_as_written(&self, text: &str) -> Result<Module, CompileError> {
        // `ir::legalised` supplies this extension, which naga lacks. One that it has takes its place, byte for byte.
        let (wanted, known) = ("unrestricted_pointer_parameters", "pointer_composite_access       ");
        let required = tokens::tokenize(text).into_iter().take_while(|token| token.text != "{");
        let edits = required.filter(|token| token.text == wanted).map(|token| (token.span(), known.into()));
        naga::front::wgsl::parse_str(&tokens::edit(text, edits.collect()))
            .map_err(|error| self.parse_error(text, &error))
    }

    /// Parses `text`, which starts with this source, byte for byte but for some names. Checks what naga does not.
    pub(crate) fn parse(&self, text: &str) -> Result<Module, CompileError> {
        let module = self.parse_as_written(text)?;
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
            let message = format!(
                "{name}:{line}: more than {limit} loops are nested from here, which this driver would get wrong"
            );
            CompileError { message, line: Some(line) }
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
            .map_err(|error| self.validation_error(text, &error))?;
        self.check_value_sizes(module, &info).map(|()| info)
    }
}
