//! The types that only some GPUs have, and where a program first uses each.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, MathFunction as M, Module, Scalar};

use crate::tokens::Token;
use crate::{CompileError, Source, tokens};

/// A type that the CPU has, and a GPU may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideType {
    /// `u64` and `i64`
    Integer64,
    /// `f64`
    Float64,
    /// `f16`
    Float16,
    /// `atomic<u64>` and `atomic<i64>`
    Atomic64,
    /// `atomic<f32>`
    FloatAtomic,
    /// A function such as `sin` or `pow` of an `f64`, which does not run on a GPU.
    Float64Function,
}

const ALL: [(WideType, Capabilities); 5] = [
    (WideType::Integer64, Capabilities::SHADER_INT64),
    (WideType::Float64, Capabilities::FLOAT64),
    (WideType::Float16, Capabilities::SHADER_FLOAT16),
    (WideType::Atomic64, Capabilities::SHADER_INT64_ATOMIC_ALL_OPS),
    (WideType::FloatAtomic, Capabilities::SHADER_FLOAT32_ATOMIC),
];

/// All that a task may use.
pub(crate) fn capabilities() -> Capabilities {
    ALL.iter().fold(Capabilities::default(), |all, &(_, more)| all | more)
}

/// The type that some tokens start with, or that the first is a literal of, with its name.
fn named_by(tokens: &[Token]) -> Option<(WideType, String)> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_literal =
        |suffix| text(0).starts_with(|first: char| first.is_ascii_digit()) && text(0).ends_with(suffix);
    let is_half =
        matches!(text(0).as_bytes(), [b'v', b'e', b'c', _, b'h'] | [b'm', b'a', b't', _, b'x', _, b'h']);
    let scalars = [
        ("u64", "lu", WideType::Integer64),
        ("i64", "li", WideType::Integer64),
        ("f64", "lf", WideType::Float64),
        ("f16", "h", WideType::Float16),
    ];
    match [text(0), text(1), text(2)] {
        ["atomic", "<", "f32"] => Some((WideType::FloatAtomic, "atomic<f32>".into())),
        ["atomic", "<", scalar @ ("u64" | "i64")] => Some((WideType::Atomic64, format!("atomic<{scalar}>"))),
        _ if is_half => Some((WideType::Float16, "f16".into())),
        [first, ..] => scalars
            .into_iter()
            .find(|&(name, suffix, _)| first == name || is_literal(suffix))
            .map(|(name, _, ty)| (ty, name.into())),
    }
}

/// The extensions that naga needs for the floats in `text`.
pub(super) fn floats_named_in(text: &str) -> impl Iterator<Item = &'static str> + use<> {
    let all = tokens::tokenize(text);
    let named = Vec::from_iter((0..all.len()).filter_map(|at| named_by(&all[at..])));
    let extensions = [(WideType::Float16, "f16"), (WideType::Float64, "wgpu_f64")].into_iter();
    extensions
        .filter(move |(ty, _)| named.iter().any(|(other, _)| other == ty))
        .map(|(_, extension)| extension)
}

/// The first call of a function that SPIR-V has only for narrower floats, or of `modf`, which lavapipe gets wrong.
fn function_of_double(
    source: &Source,
    module: &Module,
    info: &ModuleInfo,
) -> Option<(WideType, CompileError)> {
    let lacked = [
        M::Sin,
        M::Cos,
        M::Tan,
        M::Asin,
        M::Acos,
        M::Atan,
        M::Atan2,
        M::Sinh,
        M::Cosh,
        M::Tanh,
        M::Asinh,
        M::Acosh,
        M::Atanh,
        M::Pow,
        M::Exp,
        M::Exp2,
        M::Log,
        M::Log2,
        M::Radians,
        M::Degrees,
        M::Modf,
    ];
    module.functions.iter().find_map(|(handle, function)| {
        let is_double = |value: naga::Handle<Expression>| info[handle][value].ty.inner_with(&module.types).scalar() == Some(Scalar::F64);
        let call = function.expressions.fetch_if(|expression| matches!(expression, Expression::Math { fun, arg, .. } if lacked.contains(fun) && is_double(*arg)))?;
        let problem = "this function of an `f64` does not run on a GPU: run the program on the CPU, or give the function an `f32`";
        Some((WideType::Float64Function, source.error_at(crate::ir::offset(function.expressions.get_span(call)), problem)))
    })
}

/// Each such type that a valid `module` uses, with the error for a GPU that lacks it.
pub(super) fn find(source: &Source, module: &Module, info: &ModuleInfo) -> Vec<(WideType, CompileError)> {
    let is_valid_with =
        |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(module).is_ok();
    if is_valid_with(Capabilities::default()) {
        return Vec::new();
    }
    let all = tokens::tokenize(&source.text);
    let refusal = |&(ty, _): &(WideType, _)| {
        let uses = (0..all.len()).filter(|&at| at == 0 || all[at - 1].text != "enable");
        let mut uses = uses.filter_map(|at| {
            Some((all[at].start, named_by(&all[at..]).filter(|(named, _)| *named == ty)?.1))
        });
        let (at, name) = uses.next().unwrap_or((0, "this type of atomic".into()));
        (
            ty,
            source.error_at(
                at,
                format!("this GPU has no `{name}`: run the program on the CPU, or use a type of 32 bits"),
            ),
        )
    };
    ALL.iter()
        .filter(|&&(_, needed)| !is_valid_with(capabilities() - needed))
        .map(refusal)
        .chain(function_of_double(source, module, info))
        .collect()
}
