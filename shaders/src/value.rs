//! WGSL values that have no Rust type, and their bytes.

use std::borrow::Cow;
use std::fmt;

use half::f16;

use crate::{Number, Shape};

/// A value of a WGSL type that is known only at run time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A whole number. It can also stand for a float.
    Integer(i128),
    /// A float. It is rounded to the nearest that its type has, and stands for an integer only if it is whole.
    Float(f64),
    /// A `bool`.
    Bool(bool),
    /// A vector, an array, or a matrix as its columns.
    List(Vec<Self>),
    /// A struct's members by name, in any order. With none, it is the result of a task that returns nothing.
    Struct(Vec<(String, Self)>),
}

macro_rules! value_from {
    ($($ty:ty => $variant:ident),+) => {$(
        impl From<$ty> for Value {
            fn from(number: $ty) -> Self {
                Self::$variant(number.into())
            }
        }
    )+};
}

value_from!(u32 => Integer, i32 => Integer, u64 => Integer, i64 => Integer, f32 => Float, f64 => Float, bool => Bool);

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(elements: [T; N]) -> Self {
        Self::List(elements.map(Into::into).into())
    }
}

/// As in `{place: [1, 2.5], is_open: true}`. A float that an `f32` can hold has the fewest digits that give it back as one.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |parts: Vec<String>| parts.join(", ");
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) if f64::from(*number as f32) == *number => write!(f, "{:?}", *number as f32),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::List(elements) => write!(f, "[{}]", listed(elements.iter().map(Self::to_string).collect())),
            Self::Struct(members) => write!(
                f,
                "{{{}}}",
                listed(members.iter().map(|(name, value)| format!("{name}: {value}")).collect())
            ),
        }
    }
}

impl Number {
    /// The number that `bytes` start with.
    ///
    /// # Panics
    ///
    /// If there are too few.
    pub fn decode(self, bytes: &[u8]) -> Value {
        let mut all = [0; 8];
        all[..self.bytes()].copy_from_slice(&bytes[..self.bytes()]);
        let bits = u64::from_le_bytes(all);
        match self {
            Self::Unsigned | Self::Unsigned64 => bits.into(),
            Self::Signed => (bits as i32).into(),
            Self::Signed64 => bits.cast_signed().into(),
            Self::Bool => (bits != 0).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Float64 => f64::from_bits(bits).into(),
            Self::Float16 => f16::from_bits(bits as u16).to_f64().into(),
        }
    }

    /// The bits of `value`, which are the low ones of a number that has fewer than 64. An error says why it does not fit.
    #[inline]
    #[doc(hidden)]
    pub fn bits_of(self, value: &Value) -> Result<u64, String> {
        let (whole, double, single) = match *value {
            Value::Bool(truth) if self == Self::Bool => return Ok(truth.into()),
            _ if self == Self::Bool => return Err("expected true or false".into()),
            Value::Integer(number) => (Some(number), number as f64, number as f32),
            Value::Float(number) => {
                ((number.fract() == 0.0).then_some(number as i128), number, number as f32)
            }
            _ => return Err("expected a number".into()),
        };
        let unless_overflowed =
            |bits: u64, is_finite: bool| (is_finite || !double.is_finite()).then_some(bits);
        let bits = match self {
            Self::Float64 => Some(double.to_bits()),
            Self::Float => unless_overflowed(single.to_bits().into(), single.is_finite()),
            Self::Float16 => {
                let half = nearest_half(double);
                unless_overflowed(half.to_bits().into(), half.is_finite())
            }
            Self::Unsigned64 => whole.and_then(|whole| whole.try_into().ok()),
            Self::Signed64 => whole.and_then(|whole| whole.try_into().ok()).map(i64::cast_unsigned),
            Self::Signed => {
                whole.and_then(|whole| whole.try_into().ok()).map(|whole: i32| whole.cast_unsigned().into())
            }
            _ => whole.and_then(|whole| u32::try_from(whole).ok()).map(u64::from),
        };
        bits.ok_or_else(|| format!("the type `{}` cannot hold {value}", self.name()))
    }
}

/// `half` would round twice. Rounding first to an odd `f32` keeps all that the second rounding needs.
fn nearest_half(double: f64) -> f16 {
    let single = double as f32;
    let is_inexact = f64::from(single) != double && single.is_finite();
    let toward_zero = single.to_bits() - u32::from(is_inexact && f64::from(single).abs() > double.abs());
    f16::from_f32(f32::from_bits(toward_zero | u32::from(is_inexact)))
}

impl Shape {
    /// The value in `bytes`, which are laid out as WGSL has this type. A list ends early if they do.
    ///
    /// # Panics
    ///
    /// If they end inside a number or a struct.
    pub fn decode(&self, bytes: &[u8]) -> Value {
        match self {
            Self::Number(number) => number.decode(bytes),
            Self::List(element, stride, count) => {
                let elements =
                    bytes.chunks(*stride as usize).take(count.map_or(usize::MAX, |count| count as usize));
                Value::List(elements.map(|bytes| element.decode(bytes)).collect())
            }
            Self::Fields(fields) => {
                let member = |(name, offset, shape): &(String, u32, Self)| {
                    (name.clone(), shape.decode(&bytes[*offset as usize..]))
                };
                Value::Struct(fields.iter().map(member).collect())
            }
        }
    }

    /// The bytes of `value` as WGSL lays this type out, with zeros for padding. An error says what does not fit.
    pub fn encode(&self, value: &Value) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        self.write(value, 0, &mut bytes).map(|()| bytes)
    }

    /// Adds `value` at `offset`, which is not before the end of `bytes`.
    fn write(&self, value: &Value, offset: usize, bytes: &mut Vec<u8>) -> Result<(), String> {
        bytes.resize(offset, 0);
        match (self, value) {
            (Self::Number(number), _) => {
                bytes.extend(&number.bits_of(value)?.to_le_bytes()[..number.bytes()])
            }
            (Self::List(element, stride, count), Value::List(elements)) => {
                if let Some(count) = count.filter(|&count| count as usize != elements.len()) {
                    return Err(format!("expected {count} elements, not {}", elements.len()));
                }
                for (index, value) in elements.iter().enumerate() {
                    let written = element.write(value, offset + index * *stride as usize, bytes);
                    written.map_err(|problem| format!("element {index}: {problem}"))?;
                }
                bytes.resize(offset + elements.len() * *stride as usize, 0);
            }
            (Self::Fields(fields), Value::Struct(members)) => {
                for (place, (name, _)) in members.iter().enumerate() {
                    if fields.iter().all(|(field, ..)| field != name) {
                        return Err(format!("there is no `{name}`"));
                    } else if members[..place].iter().any(|(earlier, _)| earlier == name) {
                        return Err(format!("`{name}` is given twice"));
                    }
                }
                for (name, start, shape) in fields {
                    let (_, value) = members
                        .iter()
                        .find(|(given, _)| given == name)
                        .ok_or(format!("`{name}` is missing"))?;
                    shape
                        .write(value, offset + *start as usize, bytes)
                        .map_err(|problem| format!("`{name}`: {problem}"))?;
                }
            }
            (Self::List(..), _) => return Err("expected a list".into()),
            (Self::Fields(_), _) => return Err("expected a struct".into()),
        }
        Ok(())
    }
}

/// Any number of values of one type, kept as their bytes: the results of a range of roots, or an output's records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array<'a> {
    element: Shape,
    stride: u32,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Array<'a> {
    /// The values of type `element` that start every `stride` of the `bytes`.
    pub fn new(element: Shape, stride: u32, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { element, stride, bytes: bytes.into() }
    }

    /// The type of the whole array.
    pub fn shape(&self) -> Shape {
        Shape::List(Box::new(self.element.clone()), self.stride, None)
    }

    /// The bytes of the whole array, as WGSL lays it out.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The values, each of which is decoded only when it is reached.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> {
        self.bytes.chunks_exact(self.stride.max(1) as usize).map(|bytes| self.element.decode(bytes))
    }
}
