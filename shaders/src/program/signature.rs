//! The signatures of tagged functions.

use naga::common::wgsl::TypeContext;
use naga::proc::{Layouter, TypeLayout};
use naga::{Handle, Module, Scalar, Type, TypeInner, VectorSize};

use super::supplied::PREFIX;
use super::tags::{Role, Tagged};
use super::{Operation, Output, Reduction, Task, Width};
use crate::layout::MOST_QUEUED_WORDS;
use crate::shape::{Extent, has_bool};
use crate::{CompileError, Goal, Number, Shape, Source, Values};

/// The most bytes of a task's arguments and of its result, and of an emitted record.
const MAX_BYTES: u32 = 4 << 10;
const MAX_RECORD_BYTES: u32 = 4 * MOST_QUEUED_WORDS as u32;

/// Reads the signatures of a module that has no bodies.
pub(super) struct Signatures<'a> {
    source: &'a Source,
    module: Module,
    layouts: Layouter,
}

impl<'a> Signatures<'a> {
    pub fn new(source: &'a Source, module: Module) -> Result<Self, CompileError> {
        let mut layouts = Layouter::default();
        layouts.update(module.to_ctx()).map_err(|error| source.error(error))?;
        Ok(Self { source, module, layouts })
    }

    pub fn refusal(&self, tagged: &Tagged, problem: &str) -> CompileError {
        self.source.error_at(tagged.function.name.start, format!("`{}` {problem}", tagged.function.name.text))
    }

    fn function(&self, tagged: &Tagged) -> Result<&naga::Function, CompileError> {
        let mut functions = self.module.functions.iter().map(|(_, function)| function);
        let found = functions.find(|function| function.name.as_deref() == Some(tagged.function.name.text));
        found.ok_or_else(|| self.refusal(tagged, "must be a plain function, not an entry point"))
    }

    /// A bind group that the text does not use.
    pub fn free_group(&self) -> u32 {
        let groups = Vec::from_iter(
            self.module.global_variables.iter().filter_map(|(_, global)| Some(global.binding?.group)),
        );
        (0..).find(|group| !groups.contains(group)).unwrap_or_default()
    }

    /// The types of the parameters of the function of this `name`, if it returns a `bool`.
    pub fn predicate(&self, name: &str) -> Option<Vec<String>> {
        let function = &self.module.functions[crate::ir::calls::find(&self.module, name)?];
        let returns_bool =
            self.module.types[function.result.as_ref()?.ty].inner == TypeInner::Scalar(Scalar::BOOL);
        returns_bool.then(|| function.arguments.iter().map(|argument| self.spelling(argument.ty)).collect())
    }

    fn queued(
        &self,
        tagged: &Tagged,
        what: &str,
        all: &[(&str, Handle<Type>)],
    ) -> Result<Values, CompileError> {
        // The tasks of a cut-off take a few words more than its range, or than two of its results.
        let is_generated = tagged.function.name.text.starts_with(PREFIX);
        let most =
            if !tagged.is_task() { MAX_RECORD_BYTES } else { MAX_BYTES << (2 * u32::from(is_generated)) };
        self.values(what, all, most)
            .map_err(|problem| self.refusal(tagged, &format!("cannot be queued: {problem}")))
    }

    /// `all`, which are `what`, and may have the `most` bytes. An error says why they cannot be packed.
    pub fn values(&self, what: &str, all: &[(&str, Handle<Type>)], most: u32) -> Result<Values, String> {
        let (mut values, mut alignment) = (Values::default(), 1);
        for &(name, ty) in all {
            let (layout, shape) = (self.extent(ty), Shape::of(&self.module, ty));
            let offset = values.bytes.next_multiple_of(layout.alignment);
            (values.bytes, alignment) = (offset.saturating_add(layout.size), alignment.max(layout.alignment));
            let shape = shape.filter(|_| self.module.types[ty].inner.is_constructible(&self.module.types));
            let shape = shape.ok_or_else(|| {
                format!("`{name}` is not made of numbers and `bool` alone; use a value or an index")
            })?;
            if values.bytes > most {
                return Err(format!(
                    "with `{name}`, its {what} would pass {most} bytes; keep the rest in a buffer"
                ));
            }
            for (at, number) in shape.numbers() {
                let starts = (offset as usize + at as usize..).step_by(4).take(number.words());
                values.offsets.extend(starts.map(|start| start..start + number.bytes().min(4)));
            }
            values.fields.push((name.into(), offset, shape));
            values.types.push(self.spelling(ty));
        }
        Ok(Values { bytes: values.bytes.next_multiple_of(alignment), ..values })
    }

    fn extent(&self, ty: Handle<Type>) -> Extent {
        let TypeLayout { size, alignment } = self.layouts[ty];
        if has_bool(&self.module, ty) {
            Extent::of(&self.module, ty)
        } else {
            Extent { size, alignment: alignment.round_up(1) }
        }
    }

    /// To naga, an array of an alias is a type of its own.
    fn spelling(&self, ty: Handle<Type>) -> String {
        match self.module.types[ty].inner {
            TypeInner::Array { base, size: naga::ArraySize::Constant(count), .. } => {
                format!(
                    "array<{}, {count}>",
                    self.module.types[base].name.clone().unwrap_or_else(|| self.spelling(base))
                )
            }
            _ => self.module.to_ctx().type_to_string(ty),
        }
    }

    fn parameters(&self, tagged: &Tagged) -> Result<Vec<(&str, Handle<Type>)>, CompileError> {
        Ok(self
            .function(tagged)?
            .arguments
            .iter()
            .map(|p| (p.name.as_deref().unwrap_or_default(), p.ty))
            .collect())
    }

    pub fn task(&self, tagged: &Tagged) -> Result<Task, CompileError> {
        let (mut parameters, is_range) = (self.parameters(tagged)?, tagged.role == Role::Range);
        let is_index =
            |(_, ty): (_, Handle<Type>)| self.module.types[ty].inner == TypeInner::Scalar(Scalar::U32);
        if is_range && !parameters.pop().is_some_and(is_index) {
            return Err(
                self.refusal(tagged, "is a `@range` task, so its last parameter is its index, a `u32`")
            );
        }
        let result = self.function(tagged)?.result.as_ref().map(|result| ("result", result.ty));
        Ok(Task {
            name: tagged.function.name.text.into(),
            is_range,
            arguments: self.queued(tagged, "arguments", &parameters)?,
            result: self.queued(tagged, "result", result.as_slice())?,
            is_oldest_first: tagged.is_oldest_first,
            affinity: None,
            combine: None,
            most_spawns: 0,
            origin: None,
            cut_off: None,
            shown_as: 0,
            arguments_at: None,
            line: 0,
        })
    }

    /// The parameters of a function whose body the runtime supplies.
    pub fn supplied(&self, tagged: &Tagged) -> Result<Values, CompileError> {
        let result = self.function(tagged)?.result.as_ref().map(|result| &self.module.types[result.ty].inner);
        if tagged.role == Role::Indexed && result != Some(&TypeInner::Scalar(Scalar::U32)) {
            return Err(self.refusal(tagged, "can return only the index of its record, a `u32`"));
        } else if tagged.role != Role::Indexed && (tagged.function.body.len() != 2 || result.is_some()) {
            return Err(
                self.refusal(tagged, "must have an empty body, which the runtime fills, and no result")
            );
        }
        let values = self.queued(tagged, "record", &self.parameters(tagged)?)?;
        let wanted = match (tagged.role, values.types.as_slice()) {
            (Role::Emit | Role::Indexed, []) => "at least one parameter",
            (Role::Stop, [_, ..]) => "nothing",
            (Role::Fail, types) if types != ["u32"] => "one `u32`",
            _ => return Ok(values),
        };
        Err(self.refusal(tagged, &format!("must take {wanted}")))
    }

    pub fn output(&self, tagged: &Tagged, record: Values) -> Result<Output, CompileError> {
        let goal = match (tagged.role, record.fields.first()) {
            (
                Role::Best { is_max },
                Some(&(.., Shape::Number(number @ (Number::Unsigned | Number::Signed | Number::Float)))),
            ) => Some(Goal { is_max, number }),
            (Role::Best { .. }, _) => {
                return Err(self.refusal(tagged, "must take its value first: a `u32`, an `i32` or an `f32`"));
            }
            _ => None,
        };
        Ok(Output { name: tagged.function.name.text.into(), record, goal })
    }

    pub fn reduction(&self, tagged: &Tagged, operation: Operation) -> Result<Reduction, CompileError> {
        let types: Vec<_> =
            self.parameters(tagged)?.iter().map(|&(_, ty)| &self.module.types[ty].inner).collect();
        let width = match types[..] {
            [&TypeInner::Scalar(Scalar::U32)] => Width::Narrow,
            [&TypeInner::Scalar(Scalar::F32 | Scalar::F16)] => Width::Float,
            [&TypeInner::Scalar(Scalar::I32 | Scalar::I64)] => Width::Signed,
            [&TypeInner::Scalar(Scalar::F64)] => Width::Double,
            [
                &TypeInner::Scalar(Scalar::U64)
                | &TypeInner::Vector { size: VectorSize::Bi, scalar: Scalar::U32 },
            ] => Width::Wide,
            _ => return Err(self.refusal(tagged, "must take one number, or one `vec2u` of (low, high)")),
        };
        Ok(Reduction { name: tagged.function.name.text.into(), operation, width })
    }
}
