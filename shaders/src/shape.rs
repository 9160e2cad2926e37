//! The layout of a value that the host and a shader share.

use naga::{ArraySize, Handle, Module, ScalarKind, StructMember, Type, TypeInner};

use crate::Number;

/// A type made of numbers. Offsets and strides are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A scalar or an atomic.
    Number(Number),
    /// A vector, matrix or array: its element, stride and count. One with no count fills its buffer.
    List(Box<Self>, u32, Option<u32>),
    /// A struct, or a function's parameters: each one's name, offset and shape.
    Fields(Vec<(String, u32, Self)>),
}

/// A type's size and alignment, in bytes. These are WGSL's, in which a `bool` takes four. To naga it takes one.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub size: u32,
    pub alignment: u32,
}

impl Extent {
    pub fn of(module: &Module, ty: Handle<Type>) -> Self {
        let width =
            module.types[ty].inner.scalar().and_then(Number::of).map_or(4, |number| number.bytes() as u32);
        let vector = |size: u32| Self { size: width * size, alignment: width * size.next_power_of_two() };
        let array = |element: Self, count: u32| Self {
            size: element.size.next_multiple_of(element.alignment).saturating_mul(count),
            ..element
        };
        match module.types[ty].inner {
            TypeInner::Vector { size, .. } => vector(size.into()),
            TypeInner::Matrix { columns, rows, .. } => array(vector(rows.into()), columns.into()),
            TypeInner::Array { base, size: ArraySize::Constant(count), .. } => {
                array(Self::of(module, base), count.get())
            }
            TypeInner::Array { base, .. } => array(Self::of(module, base), 1),
            TypeInner::Struct { ref members, span } => {
                let (_, natural) = Self::of_members(module, members);
                if has_bool(module, ty) { natural } else { Self { size: span, ..natural } }
            }
            _ => vector(1),
        }
    }

    /// Each member's offset, and the extent of them all. Only naga knows of attributes, so its offsets stand unless there is a `bool`.
    fn of_members(module: &Module, members: &[StructMember]) -> (Vec<u32>, Self) {
        let (is_natural, mut all) =
            (members.iter().any(|member| has_bool(module, member.ty)), Self { size: 0, alignment: 1 });
        let offset = |member: &StructMember| {
            let Self { size, alignment } = Self::of(module, member.ty);
            let offset = if is_natural { all.size.next_multiple_of(alignment) } else { member.offset };
            all = Self { size: offset.saturating_add(size), alignment: alignment.max(all.alignment) };
            offset
        };
        (members.iter().map(offset).collect(), Self { size: all.size.next_multiple_of(all.alignment), ..all })
    }
}

pub(crate) fn has_bool(module: &Module, ty: Handle<Type>) -> bool {
    match &module.types[ty].inner {
        TypeInner::Array { base, .. } => has_bool(module, *base),
        TypeInner::Struct { members, .. } => members.iter().any(|member| has_bool(module, member.ty)),
        other => other.scalar_kind() == Some(ScalarKind::Bool),
    }
}

impl Shape {
    /// `None` if the type has any other scalar.
    pub(crate) fn of(module: &Module, ty: Handle<Type>) -> Option<Self> {
        let number = |scalar| Number::of(scalar).map(Self::Number);
        let width =
            module.types[ty].inner.scalar().and_then(Number::of).map_or(4, |number| number.bytes() as u32);
        let list = |element, stride, count| Self::List(Box::new(element), stride, Some(count));
        Some(match module.types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => number(scalar)?,
            TypeInner::Vector { size, scalar } => list(number(scalar)?, width, size.into()),
            TypeInner::Matrix { columns, rows, scalar } => list(
                list(number(scalar)?, width, rows.into()),
                width * u32::from(rows).next_power_of_two(),
                columns.into(),
            ),
            TypeInner::Array { base, size: ArraySize::Constant(count), stride } => {
                let stride =
                    if has_bool(module, base) { Extent::of(module, ty).size / count } else { stride };
                list(Self::of(module, base)?, stride, count.get())
            }
            TypeInner::Array { base, size: ArraySize::Dynamic, stride } => {
                Self::List(Box::new(Self::of(module, base)?), stride, None)
            }
            TypeInner::Struct { ref members, .. } => {
                let field = |(member, offset): (&StructMember, _)| {
                    Some((member.name.clone()?, offset, Self::of(module, member.ty)?))
                };
                let (offsets, _) = Extent::of_members(module, members);
                Self::Fields(members.iter().zip(offsets).map(field).collect::<Option<_>>()?)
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

    /// The words that its numbers take in a queue.
    pub(crate) fn words(&self) -> usize {
        self.numbers().map(|(_, number)| number.words()).sum()
    }

    /// Whether it has numbers of less than a word.
    #[doc(hidden)]
    pub fn has_halves(&self) -> bool {
        match self {
            Self::Number(number) => number.bytes() < 4,
            Self::List(element, ..) => element.has_halves(),
            Self::Fields(fields) => fields.iter().any(|(.., shape)| shape.has_halves()),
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
