//! The types of scalars, and their bits.

use half::f16;
use naga::Scalar;

use crate::Value;

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// `u32`
    Unsigned,
    /// `i32`
    Signed,
    /// `f32`
    Float,
    /// `bool`, as 0 or 1 in four bytes. No buffer can hold one.
    Bool,
    /// `u64`
    Unsigned64,
    /// `i64`
    Signed64,
    /// `f64`
    Float64,
    /// `f16`
    Float16,
}

const ALL: [(Number, Scalar, &str); 8] = [
    (Number::Unsigned, Scalar::U32, "u32"),
    (Number::Signed, Scalar::I32, "i32"),
    (Number::Float, Scalar::F32, "f32"),
    (Number::Bool, Scalar::BOOL, "bool"),
    (Number::Unsigned64, Scalar::U64, "u64"),
    (Number::Signed64, Scalar::I64, "i64"),
    (Number::Float64, Scalar::F64, "f64"),
    (Number::Float16, Scalar::F16, "f16"),
];

impl Number {
    pub(crate) fn of(scalar: Scalar) -> Option<Self> {
        ALL.iter().find(|(_, known, _)| *known == scalar).map(|(number, ..)| *number)
    }

    /// Its name in WGSL.
    pub fn name(self) -> &'static str {
        ALL[self as usize].2
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        if self == Self::Bool { 4 } else { ALL[self as usize].1.width.into() }
    }

    /// Whether it is one of the three types of float.
    pub fn is_float(self) -> bool {
        ALL[self as usize].1.kind == naga::ScalarKind::Float
    }

    /// The words that it takes in a queue.
    pub(crate) fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }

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
                unless_overflowed(f16::from_f64(double).to_bits().into(), f16::from_f64(double).is_finite())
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

    /// The WGSL for each word of a `value` of this type.
    pub(crate) fn words_of(self, value: &str) -> Vec<String> {
        match self.bytes() {
            _ if self == Self::Bool => vec![format!("u32({value})")],
            8 => ["x", "y"].map(|half| format!("bitcast<vec2u>({value}).{half}")).into(),
            2 => vec![format!("bitcast<u32>(vec2({value}, 0))")],
            _ => vec![format!("bitcast<u32>({value})")],
        }
    }

    /// The WGSL for the value of this type that the next of some `words` have.
    pub(crate) fn value_of(self, words: &mut impl Iterator<Item = String>) -> String {
        let (name, words) = (self.name(), Vec::from_iter(words.take(self.words())).join(", "));
        match self.bytes() {
            _ if self == Self::Bool => format!("({words} != 0u)"),
            8 => format!("bitcast<{name}>(vec2u({words}))"),
            2 => format!("bitcast<vec2h>({words}).x"),
            _ => format!("bitcast<{name}>({words})"),
        }
    }
}
