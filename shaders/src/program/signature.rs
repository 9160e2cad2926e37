//! The signatures of tagged functions.

use naga::common::wgsl::TypeContext;
use naga::proc::{Layouter, TypeLayout};
use naga::{Handle, Module, Scalar, Type, TypeInner, VectorSize};

use super::tags::{Role, Tagged};
use super::{Operation, Output, Reduction, Task, Width};
use crate::shape::{Extent, has_bool};
use crate::{CompileError, Goal, Number, Shape, Source, Value};

/// The most bytes of a task's arguments, of its result, and of an emitted record.
pub(super) const MAX_BYTES: u32 = 128;

/// Some values that travel together. The host has them as a WGSL struct of them would be, and a queue entry has
/// their numbers one after another.
#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Each one's name, offset and shape.
    pub fields: Vec<(String, u32, Shape)>,
    /// The size of the struct.
    pub bytes: u32,
    /// Each one's WGSL.
    pub(crate) types: Vec<String>,
    /// Of each number, in bytes.
    pub(crate) offsets: Vec<usize>,
}

impl Values {
    /// So many values of `u32`.
    pub(super) fn of_words(count: u32) -> Self {
        (0..count).fold(Self::default(), Self::with_word)
    }

    /// One array of so many `u32`, or no value if that would be empty.
    pub(super) fn of_array(count: u32) -> Self {
        let shape = Shape::List(Box::new(Shape::Number(Number::Unsigned)), 4, Some(count));
        let array = Self {
            fields: vec![("result".into(), 0, shape)],
            types: vec![format!("array<u32, {count}>")],
            ..Self::of_words(count)
        };
        if count == 0 { Self::default() } else { array }
    }

    /// With one more `u32`, which is called by its `number`.
    pub(super) fn with_word(mut self, number: u32) -> Self {
        self.fields.push((format!("word{number}"), self.bytes, Shape::Number(Number::Unsigned)));
        self.types.push("u32".into());
        self.offsets.push(self.bytes as usize);
        Self { bytes: self.bytes + 4, ..self }
    }

    /// How many numbers there are.
    pub fn words(&self) -> usize {
        self.offsets.len()
    }

    /// Whether its numbers lie where `other`'s do.
    pub fn has_layout_of(&self, other: &Self) -> bool {
        (self.bytes, &self.offsets) == (other.bytes, &other.offsets)
    }

    /// The numbers of the host's struct.
    pub fn pack(&self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        self.offsets.iter().map(|&offset| bytemuck::pod_read_unaligned(&bytes[offset..offset + 4]))
    }

    /// Where the host's struct has padding that is not 0.
    pub fn stray_byte(&self, bytes: &[u8]) -> Option<usize> {
        (0..bytes.len()).find(|at| bytes[*at] != 0 && self.offsets.binary_search(&(at & !3)).is_err())
    }

    /// Appends the host's struct of the first `words`. Its padding is 0.
    pub fn unpack(&self, words: &[u32], bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + self.bytes as usize, 0);
        self.offsets
            .iter()
            .zip(words)
            .for_each(|(&at, word)| bytes[start + at..][..4].copy_from_slice(&word.to_ne_bytes()));
    }

    /// The host's struct for each run of `words`, one after another.
    pub fn unpack_all(&self, words: &[u32]) -> Vec<u8> {
        let mut bytes = Vec::new();
        words.chunks(self.words().max(1)).for_each(|words| self.unpack(words, &mut bytes));
        bytes
    }

    /// The type of the only value, or else a struct of them all.
    pub fn shape(&self) -> Shape {
        if let [(.., only)] = &self.fields[..] { only.clone() } else { Shape::Fields(self.fields.clone()) }
    }

    /// The host's struct of these `values`, which are given by name. An error says what does not fit.
    pub fn encode(&self, values: &[(&str, Value)]) -> Result<Vec<u8>, String> {
        let members = values.iter().map(|(name, value)| ((*name).into(), value.clone())).collect();
        let mut bytes = Shape::Fields(self.fields.clone()).encode(&Value::Struct(members))?;
        bytes.resize(self.bytes as usize, 0);
        Ok(bytes)
    }

    /// As in `n: u32 at 0, place: vec3<f32> at 16`.
    pub fn describe(&self) -> String {
        let fields = self
            .fields
            .iter()
            .zip(&self.types)
            .map(|((name, offset, _), ty)| format!("{name}: {ty} at {offset}"));
        fields.collect::<Vec<_>>().join(", ")
    }
}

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

    fn refusal(&self, tagged: &Tagged, problem: &str) -> CompileError {
        self.source.error_at(tagged.function.name.start, format!("`{}` {problem}", tagged.function.name.text))
    }

    fn function(&self, tagged: &Tagged) -> Result<&naga::Function, CompileError> {
        let mut functions = self.module.functions.iter().map(|(_, function)| function);
        let found = functions.find(|function| function.name.as_deref() == Some(tagged.function.name.text));
        found.ok_or_else(|| self.refusal(tagged, "must be a plain function, not an entry point"))
    }

    fn values(
        &self,
        tagged: &Tagged,
        what: &str,
        all: &[(&str, Handle<Type>)],
    ) -> Result<Values, CompileError> {
        let (mut values, mut alignment) = (Values::default(), 1);
        for &(name, ty) in all {
            let (layout, shape) = (self.extent(ty), Shape::of(&self.module, ty));
            let offset = values.bytes.next_multiple_of(layout.alignment);
            (values.bytes, alignment) = (offset.saturating_add(layout.size), alignment.max(layout.alignment));
            let Some(shape) =
                shape.filter(|_| self.module.types[ty].inner.is_constructible(&self.module.types))
            else {
                let problem =
                    format!("cannot be queued: `{name}` is not made of `u32`, `i32`, `f32` and `bool` alone");
                return Err(self.refusal(tagged, &problem));
            };
            if values.bytes > MAX_BYTES {
                return Err(self.refusal(
                    tagged,
                    &format!("cannot be queued: with `{name}`, its {what} would pass {MAX_BYTES} bytes"),
                ));
            }
            values.offsets.extend(shape.numbers().map(|(at, _)| (u64::from(offset) + at) as usize));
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
            arguments: self.values(tagged, "arguments", &parameters)?,
            result: self.values(tagged, "result", result.as_slice())?,
            is_oldest_first: tagged.is_oldest_first,
            combine: None,
            most_spawns: 0,
            origin: None,
        })
    }

    /// The parameters of a function whose body the runtime supplies.
    pub fn supplied(&self, tagged: &Tagged) -> Result<Values, CompileError> {
        if tagged.function.body.len() != 2 || self.function(tagged)?.result.is_some() {
            return Err(
                self.refusal(tagged, "must have an empty body, which the runtime fills, and no result")
            );
        }
        let values = self.values(tagged, "record", &self.parameters(tagged)?)?;
        let wanted = match (tagged.role, values.types.as_slice()) {
            (Role::Emit, []) => "at least one parameter",
            (Role::Stop, [_, ..]) => "nothing",
            (Role::Fail, types) if types != ["u32"] => "one `u32`",
            _ => return Ok(values),
        };
        Err(self.refusal(tagged, &format!("must take {wanted}")))
    }

    pub fn output(&self, tagged: &Tagged, record: Values) -> Result<Output, CompileError> {
        let goal = match (tagged.role, record.fields.first()) {
            (Role::Best { is_max }, Some(&(.., Shape::Number(number)))) if number != Number::Bool => {
                Some(Goal { is_max, number })
            }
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
            [&TypeInner::Scalar(Scalar::F32)] => Width::Float,
            [&TypeInner::Vector { size: VectorSize::Bi, scalar: Scalar::U32 }] => Width::Wide,
            _ => {
                return Err(
                    self.refusal(tagged, "must take one `u32`, one `f32`, or one `vec2u` of (low, high)")
                );
            }
        };
        Ok(Reduction { name: tagged.function.name.text.into(), operation, width })
    }
}
