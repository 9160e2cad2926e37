//! The signatures of tagged functions, and how a task's arguments become the words of a queue entry.

use naga::{Handle, Module, Scalar, Type, TypeInner, VectorSize, common::wgsl::TypeContext, proc::Layouter};

use super::{
    Task,
    tags::{Role, TaggedTask},
};
use crate::{CompileError, Source, tokens::Declaration};

/// The most bytes of a task's arguments.
const MAX_ARGUMENT_BYTES: u32 = 128;

/// One 32-bit scalar of a task's arguments.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// The WGSL that names it, given that parameter n is called `a{n}`.
    pub path: String,
    pub scalar: &'static str,
    /// Where the host has it, in bytes.
    pub offset: u32,
}

fn find<'a>(
    source: &Source,
    module: &'a Module,
    function: &Declaration,
) -> Result<&'a naga::Function, CompileError> {
    let name = function.name;
    let found = module.functions.iter().find(|(_, f)| f.name.as_deref() == Some(name.text));
    match found {
        Some((_, function)) if function.result.is_none() => Ok(function),
        _ => {
            Err(source
                .error_at(name.start, format!("`{}` must be a plain function with no result", name.text)))
        }
    }
}

pub(super) fn task(source: &Source, module: &Module, tagged: &TaggedTask) -> Result<Task, CompileError> {
    let name = tagged.function.name;
    let refuse = |message: String| source.error_at(name.start, message);
    let mut parameters = find(source, module, tagged.function)?.arguments.as_slice();
    if tagged.is_range {
        parameters = match parameters.split_last() {
            Some((index, rest)) if module.types[index.ty].inner == TypeInner::Scalar(Scalar::U32) => rest,
            _ => return Err(refuse("the last parameter of a `@range` task is its index, a `u32`".into())),
        };
    }

    let mut layouts = Layouter::default();
    layouts.update(module.to_ctx()).map_err(|error| refuse(error.to_string()))?;
    let (mut words, mut end, mut alignment) = (Vec::new(), 0, naga::proc::Alignment::ONE);
    for (number, parameter) in parameters.iter().enumerate() {
        let layout = layouts[parameter.ty];
        let offset = layout.alignment.round_up(end);
        (end, alignment) = (offset.saturating_add(layout.size), alignment.max(layout.alignment));
        if end > MAX_ARGUMENT_BYTES {
            return Err(refuse(format!("the arguments of `{}` pass {MAX_ARGUMENT_BYTES} bytes", name.text)));
        }
        flatten(module, parameter.ty, format!("a{number}"), offset, &mut words).ok_or_else(|| {
            let parameter = parameter.name.as_deref().unwrap_or_default();
            refuse(format!(
                "`{parameter}` is not made of `u32`, `i32` and `f32` alone, so it cannot be queued"
            ))
        })?;
    }
    Ok(Task {
        name: name.text.into(),
        is_range: tagged.is_range,
        argument_bytes: alignment.round_up(end),
        spawns: 1,
        parameter_types: parameters.iter().map(|p| module.to_ctx().type_to_string(p.ty)).collect(),
        words,
    })
}

/// Appends the scalars of the value at `path`. `None` if one of them is not a 32-bit number.
fn flatten(
    module: &Module,
    ty: Handle<Type>,
    path: String,
    offset: u32,
    words: &mut Vec<Word>,
) -> Option<()> {
    let mut push = |scalar: Scalar, path: String, offset: u32| {
        let scalar = match scalar {
            Scalar::U32 => "u32",
            Scalar::I32 => "i32",
            Scalar::F32 => "f32",
            _ => return None,
        };
        words.push(Word { path, scalar, offset });
        Some(())
    };
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) => push(scalar, path, offset),
        TypeInner::Vector { size, scalar } => {
            (0..size as u32).try_for_each(|i| push(scalar, format!("{path}[{i}]"), offset + 4 * i))
        }
        TypeInner::Matrix { columns, rows, scalar } => {
            let stride = 4 * (rows as u32).next_power_of_two();
            let mut cells = (0..columns as u32).flat_map(|c| (0..rows as u32).map(move |r| (c, r)));
            cells
                .try_for_each(|(c, r)| push(scalar, format!("{path}[{c}][{r}]"), offset + stride * c + 4 * r))
        }
        TypeInner::Array { base, size: naga::ArraySize::Constant(len), stride } => (0..len.get())
            .try_for_each(|i| flatten(module, base, format!("{path}[{i}]"), offset + stride * i, words)),
        TypeInner::Struct { ref members, .. } => members.iter().try_for_each(|member| {
            flatten(
                module,
                member.ty,
                format!("{path}.{}", member.name.as_ref()?),
                offset + member.offset,
                words,
            )
        }),
        _ => None,
    }
}

/// The parameter's name in a function whose body the runtime supplies, and whether it has 64 bits.
pub(super) fn supplied(
    source: &Source,
    module: &Module,
    function: &Declaration,
    role: Role,
) -> Result<(String, bool), CompileError> {
    let name = function.name;
    let refuse = |problem: &str| Err(source.error_at(name.start, format!("`{}` must {problem}", name.text)));
    if function.body.len() != 2 {
        return refuse("have an empty body, which the runtime fills");
    }
    let wide = TypeInner::Vector { size: VectorSize::Bi, scalar: Scalar::U32 };
    if let [naga::FunctionArgument { name: Some(parameter), ty, .. }] =
        &*find(source, module, function)?.arguments
    {
        let ty = &module.types[*ty].inner;
        if *ty == TypeInner::Scalar(Scalar::U32) || (*ty == wide && role != Role::Fail) {
            return Ok((parameter.clone(), *ty == wide));
        }
    }
    refuse(if role == Role::Fail {
        "take one `u32`"
    } else {
        "take one `u32`, or one `vec2u` of (low, high)"
    })
}
