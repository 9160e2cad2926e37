//! The layout of a value that the host and a shader share.

use naga::{ArraySize, Handle, Module, Scalar, Type, TypeInner};

/// A 32-bit number's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// `u32`
    Unsigned,
    /// `i32`
    Signed,
    /// `f32`
    Float,
}

/// A type made of 32-bit numbers. Offsets and strides are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A scalar or an atomic.
    Number(Number),
    /// A vector, matrix or array: its element, stride and count. One with no count fills its buffer.
    List(Box<Self>, u32, Option<u32>),
    /// A struct, or a function's parameters: each one's name, offset and shape.
    Fields(Vec<(String, u32, Self)>),
}

impl Number {
    /// As WGSL has it.
    pub fn name(self) -> &'static str {
        ["u32", "i32", "f32"][self as usize]
    }
}

impl Shape {
    /// `None` if the type has any other scalar.
    pub(crate) fn of(module: &Module, ty: Handle<Type>) -> Option<Self> {
        let number = |scalar| {
            let numbers = [
                (Scalar::U32, Number::Unsigned),
                (Scalar::I32, Number::Signed),
                (Scalar::F32, Number::Float),
            ];
            numbers.into_iter().find_map(|(known, number)| (known == scalar).then_some(Self::Number(number)))
        };
        let list = |element, stride, count| Self::List(Box::new(element), stride, Some(count));
        Some(match module.types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => number(scalar)?,
            TypeInner::Vector { size, scalar } => list(number(scalar)?, 4, size.into()),
            TypeInner::Matrix { columns, rows, scalar } => list(
                list(number(scalar)?, 4, rows.into()),
                4 * u32::from(rows).next_power_of_two(),
                columns.into(),
            ),
            TypeInner::Array { base, size: ArraySize::Constant(count), stride } => {
                list(Self::of(module, base)?, stride, count.get())
            }
            TypeInner::Array { base, size: ArraySize::Dynamic, stride } => {
                Self::List(Box::new(Self::of(module, base)?), stride, None)
            }
            TypeInner::Struct { ref members, .. } => {
                let field = |member: &naga::StructMember| {
                    Some((member.name.clone()?, member.offset, Self::of(module, member.ty)?))
                };
                Self::Fields(members.iter().map(field).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Each number's offset and type, in order. It never ends if a list has no count.
    pub fn numbers(&self) -> Box<dyn Iterator<Item = (u64, Number)> + '_> {
        let from =
            |start: u64, shape| Self::numbers(shape).map(move |(offset, number)| (start + offset, number));
        match self {
            Self::Number(number) => Box::new([(0, *number)].into_iter()),
            Self::List(element, stride, count) => Box::new(
                (0..count.map_or(u64::MAX, u64::from))
                    .flat_map(move |index| from(index * u64::from(*stride), element)),
            ),
            Self::Fields(fields) => {
                Box::new(fields.iter().flat_map(move |(_, start, shape)| from((*start).into(), shape)))
            }
        }
    }

    /// How many numbers it has, leaving out a list with no count.
    pub fn count(&self) -> u64 {
        match self {
            Self::Number(_) => 1,
            Self::List(element, _, count) => element.count() * u64::from(count.unwrap_or(0)),
            Self::Fields(fields) => fields.iter().map(|(.., shape)| shape.count()).sum(),
        }
    }

    /// The offset, stride and element of the list with no count that it ends with, if it has one.
    pub fn open_end(&self) -> Option<(u64, u64, &Self)> {
        match self {
            Self::List(element, stride, None) => Some((0, (*stride).into(), element)),
            Self::Fields(fields) => fields.last().and_then(|(_, offset, last)| {
                last.open_end().map(|(start, stride, element)| (start + u64::from(*offset), stride, element))
            }),
            _ => None,
        }
    }

    /// The WGSL that reaches each number of `value`.
    pub(crate) fn paths(&self, value: &str) -> Vec<String> {
        match self {
            Self::Number(_) => vec![value.into()],
            Self::List(element, _, count) => (0..count.unwrap_or(0))
                .flat_map(|index| element.paths(&format!("{value}[{index}]")))
                .collect(),
            Self::Fields(fields) => {
                fields.iter().flat_map(|(name, _, shape)| shape.paths(&format!("{value}.{name}"))).collect()
            }
        }
    }
}
